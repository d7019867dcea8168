"""Layers that summarise neighbouring positions."""

import math
from dataclasses import replace
from typing import ClassVar, Literal

from layerloom.layers.base import Family, Layer, Plan, Site, code
from layerloom.layers.faults import Change, Dissolve, Fault, Remedy
from layerloom.layers.tensor_type import TensorType
from layerloom.layers.windows import compact, each_side, resampling, slide, spans, window_summary
from layerloom.project.schema import format_shape
from layerloom.project.settings import setting

Sizes = tuple[int, ...]


class _Pool(Layer):
    family = Family.POOLING
    keeps_width = True
    wraps = True
    torch_name: ClassVar[str]

    size: int = setting(2, "The size of the window along each side.", high=255)
    stride: int | Literal["auto"] = setting(
        "auto", "How far the window moves each time. Auto moves it by its size.", high=255
    )
    padding: int = setting(0, "Positions added at each edge.", low=0, high=127, advanced=True)
    sides: tuple[int, ...] | Literal["equal"] = setting(
        "equal", "A size for each side, such as 2×1, in place of the one size.", high=255,
        advanced=True,
    )  # fmt: skip
    dilation: int = setting(
        1, "The distance between the values in a window.", high=64, advanced=True
    )
    round_up: bool = setting(False, "Keep a last window that overhangs the edge.", advanced=True)

    def plan(self, site: Site) -> Plan:
        window = each_side(site, self.size, self.sides)
        dimensions, least = len(window), min(window)
        strides = window if self.stride == "auto" else (self.stride,) * dimensions
        if self.padding > least // 2:
            raise Fault(
                f"can pad by at most half its window: {self.padding} is more than {least} ÷ 2.",
                Change(f"Set padding to {least // 2}", {"padding": least // 2}),
            )
        reach = tuple(self.dilation * (side - 1) + 1 for side in window)
        if dimensions == 3 or self.dilation > 1:
            # In 3D torch does not count padding, and a spread window could hold nothing else.
            slide(site, reach, strides, [0] * dimensions, Dissolve())
        sizes, rounding = slide(site, reach, strides, [2 * self.padding] * dimensions, Dissolve())
        rounded = self._rounded(site.input.spatial, sizes, reach, strides)
        plan = Plan(
            site.input.with_spatial(rounded),
            summary=f"{self.title} {window_summary(window, strides[0], window[0])}",
            rounding=rounding if rounded == sizes else None,
            spans=spans(reach, strides),
        )
        return self._with_source(plan, window, strides, overhangs=rounded != sizes)

    def _with_source(self, plan: Plan, window: Sizes, strides: Sizes, *, overhangs: bool) -> Plan:
        module = code(
            f"nn.{self.torch_name}{len(window)}d",
            compact(window),
            stride=(compact(strides), compact(window)),
            padding=(self.padding, 0),
            dilation=(self.dilation, 1),
            ceil_mode=(overhangs, False),
            **self._options(),
        )
        return replace(plan, module=module)

    def _options(self) -> dict[str, tuple[object, object]]:
        return {}

    def _rounded(self, given: Sizes, sizes: Sizes, window: Sizes, strides: Sizes) -> Sizes:
        if not self.round_up:
            return sizes
        # A further window counts only if it starts within the input.
        return tuple(
            count
            + ((size + 2 * self.padding - side) % step > 0 and count * step < size + self.padding)
            for size, count, side, step in zip(given, sizes, window, strides, strict=True)
        )


class MaxPool(_Pool):
    """Keeps the largest value in each window. The image shrinks, and a small shift of a pattern
    hardly changes the result."""

    key = "max_pool"
    synonyms = ("pool", "downsample")
    title = "Max pool"
    stem = "pool"
    formula = "y[c, p] = max x[c, stride · p + k]"
    torch_name = "MaxPool"


class AveragePool(_Pool):
    """Takes the mean of each window. The image shrinks smoothly."""

    key = "average_pool"
    synonyms = ("avg pool", "mean pool", "subsample")
    title = "Average pool"
    stem = "pool"
    formula = "y[c, p] = mean x[c, stride · p + k]"
    torch_name = "AvgPool"

    counts_padding: bool = setting(
        True, "Count the padding as zeros. Otherwise the mean is of real values.", advanced=True
    )

    def _options(self) -> dict[str, tuple[object, object]]:
        return {"count_include_pad": (self.counts_padding or not self.padding, True)}

    def _with_source(self, plan: Plan, window: Sizes, strides: Sizes, *, overhangs: bool) -> Plan:
        if self.dilation == 1:
            return super()._with_source(plan, window, strides, overhangs=overhangs)
        if overhangs or (self.padding and not self.counts_padding):
            raise Fault(
                "has a dilation, so it can only take the mean of whole windows.",
                Change("Count whole windows", {"round_up": None, "counts_padding": None}),
            )
        # torch's average pooling has no dilation, but a convolution of each channel does.
        channels = plan.output.width
        call = code(
            f"F.conv{len(window)}d",
            "{0}",
            f"{{0}}.new_full({(channels, 1, *window)}, 1 / {math.prod(window)})",
            stride=(compact(strides), 1),
            padding=(self.padding, 0),
            dilation=(self.dilation, 1),
            groups=(channels, 1),
        )
        return replace(plan, call=call)


class AdaptivePool(Layer):
    """Averages windows that are chosen to give a fixed size, whatever comes in. It lets one network
    take images of several sizes."""

    key = "adaptive_pool"
    synonyms = ("adaptive avg pool",)
    title = "Adaptive pool"
    stem = "pool"
    family = Family.POOLING
    formula = "C × H × W → C × size × size"
    keeps_width = True
    wraps = True

    size: int = setting(4, "The size that comes out along each side.", high=1024)

    def plan(self, site: Site) -> Plan:
        given = site.spatial_input()
        sizes = (self.size,) * len(given.spatial)
        module = code(f"nn.AdaptiveAvgPool{len(sizes)}d", self.size)
        return Plan(
            given.with_spatial(sizes),
            module,
            summary=f"to {format_shape(sizes)}",
            spans=resampling(site, sizes, 1),
        )


class GlobalPool(Layer):
    """Reduces each feature map to one number. In place of Flatten it saves many weights and
    ignores where a pattern is."""

    key = "global_pool"
    synonyms = ("gap", "global average pool", "global avg pool")
    title = "Global pool"
    skips_padding = True
    family = Family.POOLING
    formula = "y[c] = mean x[c, p]"
    wraps = True

    summary: Literal["average", "max"] = setting("average", "What to keep of each feature map.")

    def plan(self, site: Site) -> Plan:
        given = site.spatial_input()
        function = "torch.mean" if self.summary == "average" else "torch.amax"
        call = f"{function}({{0}}, dim={tuple(range(2, len(given.shape) + 1))})"
        if given.padding and self.summary == "average":
            call = "({0} * {mask}[:, None]).sum(2) / {mask}.sum(1, keepdim=True)"
        elif given.padding:
            call = "{0}.masked_fill(~{mask}[:, None], -torch.inf).amax(2)"
        return Plan(TensorType((given.width,)), call=call, summary=self.summary)

    def against_looking_ahead(self) -> Remedy | None:
        return Dissolve()

    def wants(self, wanted: TensorType | None) -> TensorType | None:
        return wanted

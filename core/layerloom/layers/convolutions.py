"""Convolutions. The 1D, 2D or 3D variant follows from the input."""

import math
from typing import Literal

from layerloom.layers.base import Family, Plan, Site, Width, code
from layerloom.layers.faults import Change, Fault, Remedy
from layerloom.layers.weights import Affine
from layerloom.layers.windows import compact, each_side, even_spans, slide, spans, window_summary
from layerloom.project.settings import setting
from layerloom.runtime.base.errors import counted

_CHANNELS = "How many feature maps come out. Auto takes that from the target."
_KERNEL = "The size of each filter along each side."


def _summary(channels: int, kernel: tuple[int, ...], stride: int) -> str:
    return f"{counted(channels, 'filter')} {window_summary(kernel, stride, 1)}"


class Convolution(Affine):
    """Slides small learned filters over an image or signal, so that a pattern is found wherever it
    is. Each filter gives one feature map."""

    key = "conv"
    synonyms = ("cnn", "filter")
    title = "Convolution"
    skips_padding = True
    family = Family.CONVOLUTION
    formula = "y[o, p] = b[o] + Σ W[o, c, k] · x[c, stride · p + k]"
    width_setting = "channels"

    channels: Width = setting(16, _CHANNELS)
    kernel: int = setting(3, _KERNEL, high=255)
    stride: int = setting(1, "How far the filter moves each time; 2 halves the size.", high=64)
    padding: int | Literal["same"] = setting(
        "same", "Zeros added at each edge. Same keeps the size, divided by the stride.", low=0,
        high=255,
    )  # fmt: skip
    dilation: int = setting(1, "The spacing of the filter's taps.", high=1024, advanced=True)
    groups: int = setting(1, "Filter this many groups of channels apart.", advanced=True)
    sides: tuple[int, ...] | Literal["equal"] = setting(
        "equal", "A size for each side, such as 1×7, in place of the kernel.", high=255,
        advanced=True,
    )  # fmt: skip

    def plan(self, site: Site) -> Plan:
        given, channels = site.spatial_input(), site.width(self.channels)
        dimensions = len(given.spatial)
        if given.width % self.groups or channels % self.groups:
            groups = math.gcd(given.width, channels, self.groups)
            raise Fault(
                f"cannot divide {given.width} channels in and {channels} out into {self.groups} "
                "equal groups.",
                Change(f"Set groups to {groups}", {"groups": groups}),
            )
        if given.padding and (self.stride, self.padding) != (1, "same"):
            raise Fault(
                f"must keep the length of {site.inputs[0]}, whose texts differ in length.",
                Change("Use stride 1 and same padding", {"stride": None, "padding": None}),
            )
        kernel = each_side(site, self.kernel, self.sides)
        windows = [self.dilation * (size - 1) + 1 for size in kernel]
        totals = [each - 1 if self.padding == "same" else 2 * self.padding for each in windows]
        keep_size = Change("Pad to keep the size", {"padding": None})
        sizes, rounding = slide(site, windows, [self.stride] * dimensions, totals, keep_size)
        weights = channels * (given.width // self.groups) * math.prod(kernel)
        # An even window needs one more zero on one side, which torch cannot add with a stride.
        argument = "{0} * {mask}[:, None]" if given.padding else "{0}"
        extra = tuple(edge for total in reversed(totals) for edge in (0, total % 2))
        argument = f"F.pad({argument}, {extra})" if any(extra) else argument
        return Plan(
            given.with_width(channels).with_spatial(tuple(sizes)),
            code(
                f"nn.Conv{dimensions}d",
                given.width,
                channels,
                kernel_size=(compact(kernel), None),
                stride=(self.stride, 1),
                padding=(compact([total // 2 for total in totals]), 0),
                dilation=(self.dilation, 1),
                groups=(self.groups, 1),
                bias=(self.bias, True),
            ),
            call=f"{{module}}({argument})",
            parameters=weights + (channels if self.bias else 0),
            multiply_adds=weights * math.prod(sizes),
            summary=_summary(channels, kernel, self.stride),
            rounding=rounding,
            spans=spans(windows, [self.stride] * dimensions),
        )

    def against_looking_ahead(self) -> Remedy | None:
        pointwise = Change("Set the kernel to 1", {"kernel": 1, "sides": None})
        return None if (self.kernel, self.sides) == (1, "equal") else pointwise


class TransposedConvolution(Affine):
    """Spreads each position over a patch through learned filters, which enlarges the image.
    Decoders use it to undo a strided convolution; the default settings double the size."""

    key = "conv_transpose"
    synonyms = ("deconvolution", "upconv")
    title = "Transposed convolution"
    stem = "deconv"
    family = Family.CONVOLUTION
    formula = "size out = (size − 1) · stride + kernel − 2 · padding"
    width_setting = "channels"

    channels: Width = setting(16, _CHANNELS)
    kernel: int = setting(4, _KERNEL, high=255)
    stride: int = setting(2, "How many times larger the image becomes.", high=64)
    padding: int = setting(1, "Positions trimmed from each edge of the result.", low=0, high=255)
    output_padding: int = setting(
        0, "Positions added back at the far edges of the result.", low=0, high=63, advanced=True
    )

    def plan(self, site: Site) -> Plan:
        given, channels = site.spatial_input(), site.width(self.channels)
        dimensions = len(given.spatial)
        sizes = [(n - 1) * self.stride + self.kernel - 2 * self.padding for n in given.spatial]
        if self.output_padding >= self.stride:
            raise Fault(
                f"needs an output padding below its stride of {self.stride}.",
                Change("Remove the output padding", {"output_padding": None}),
            )
        if min(sizes) < 1:
            raise Fault(
                f"trims {site.inputs[0]} to nothing: ({min(given.spatial)} − 1) × {self.stride} + "
                f"{self.kernel} − 2 × {self.padding} = {min(sizes)}.",
                Change("Set padding to 0", {"padding": 0}),
            )
        sizes = [size + self.output_padding for size in sizes]
        weights = channels * given.width * self.kernel**dimensions
        return Plan(
            given.with_width(channels).with_spatial(tuple(sizes)),
            code(
                f"nn.ConvTranspose{dimensions}d",
                given.width,
                channels,
                kernel_size=(self.kernel, None),
                stride=(self.stride, 1),
                padding=(self.padding, 0),
                output_padding=(self.output_padding, 0),
                bias=(self.bias, True),
            ),
            parameters=weights + (channels if self.bias else 0),
            multiply_adds=weights * math.prod(given.spatial),
            summary=_summary(channels, (self.kernel,) * dimensions, self.stride),
            spans=even_spans(site, math.ceil(self.kernel / self.stride), 1 / self.stride),
        )

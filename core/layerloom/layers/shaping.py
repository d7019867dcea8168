"""Layers that rearrange or resample values and have no weights."""

from typing import Literal

from layerloom.layers.base import Family, Layer, Plan, Site, code
from layerloom.layers.faults import Change, Fault, MatchTarget
from layerloom.layers.tensor_type import TensorType
from layerloom.project.schema import MAX_RANK, format_shape
from layerloom.project.settings import setting

_SMOOTH_MODES = {1: '"linear"', 2: '"bilinear"', 3: '"trilinear"'}


class Flatten(Layer):
    """Lays all the values of a sample out in one list. It leads from convolutions to Linear
    layers."""

    key = "flatten"
    title = "Flatten"
    family = Family.SHAPE
    formula = "C × H × W → C · H · W"
    wraps = True

    def plan(self, site: Site) -> Plan:
        return Plan(TensorType((site.input.size,)), call="torch.flatten({0}, 1)")


class Reshape(Layer):
    """Arranges the same values in another shape. A decoder uses it to turn a list back into
    feature maps."""

    key = "reshape"
    title = "Reshape"
    family = Family.SHAPE
    formula = "C · H · W → C × H × W"

    shape: tuple[int, ...] | Literal["auto"] = setting(
        "auto", "The new shape, such as 16×7×7. Auto takes it from the target."
    )

    def plan(self, site: Site) -> Plan:
        result = site.target() if self.shape == "auto" else TensorType(self.shape)
        if len(result.shape) > MAX_RANK:
            raise Fault(f"can make a shape of at most {MAX_RANK} sizes, not {result}.")
        if result.size != site.input.size:
            raise Fault(
                f"cannot arrange the {site.input.size:,} values of {site.inputs[0]} as {result}, "
                f"which holds {result.size:,}.",
                None if site.input.spatial else MatchTarget(result.size),
            )
        return Plan(result, call=code("{0}.reshape", -1, *result.shape))

    def wants(self, wanted: TensorType | None) -> TensorType | None:
        result = wanted if self.shape == "auto" else TensorType(self.shape)
        return TensorType((result.size,)) if result else None


class Upsample(Layer):
    """Enlarges an image or signal by a whole factor. Followed by a convolution, it avoids the
    chequered look of transposed convolution."""

    key = "upsample"
    title = "Upsample"
    stem = "up"
    family = Family.SHAPE
    formula = "size out = factor · size"
    keeps_width = True
    wraps = True

    factor: int = setting(2, "How many times larger each side becomes.", high=64)
    smooth: bool = setting(False, "Interpolate between values instead of repeating them.")

    def plan(self, site: Site) -> Plan:
        given = site.spatial_input()
        mode = _SMOOTH_MODES[len(given.spatial)] if self.smooth else None
        return Plan(
            given.with_spatial(tuple(size * self.factor for size in given.spatial)),
            code("nn.Upsample", scale_factor=(self.factor, None), mode=(mode, None)),
            summary=f"× {self.factor}",
        )


class Resize(Layer):
    """Interpolates an image or signal to an exact size. It makes two branches, or a decoder and
    its target, agree."""

    key = "resize"
    title = "Resize"
    family = Family.SHAPE
    formula = "C × H × W → C × size"
    keeps_width = True

    size: tuple[int, ...] | Literal["auto"] = setting(
        "auto", "The new size without the channels, such as 28×28. Auto takes it from the target."
    )

    def plan(self, site: Site) -> Plan:
        given = site.spatial_input()
        size = site.target().spatial if self.size == "auto" else self.size
        if len(size) != len(given.spatial):
            raise Fault(
                f"needs a size for {' × '.join(given.axes[1:])} of {site.inputs[0]}, not "
                f"{format_shape(size) or 'none'}.",
                Change(f"Set the size to {format_shape(given.spatial)}", {"size": given.spatial}),
            )
        call = f"F.interpolate({{0}}, size={size}, mode={_SMOOTH_MODES[len(size)]})"
        return Plan(given.with_spatial(size), call=call)

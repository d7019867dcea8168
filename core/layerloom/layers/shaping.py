"""Layers that rearrange or resample values and have no weights."""

from dataclasses import replace
from typing import Literal

from layerloom.layers.base import Family, Layer, Plan, Site, code
from layerloom.layers.faults import Change, Dissolve, Fault, MatchTarget
from layerloom.layers.tensor_type import TensorType
from layerloom.layers.windows import each_side, even_spans, resampling
from layerloom.project.schema import MAX_RANK, format_shape
from layerloom.project.settings import setting

_SMOOTH_MODES = {1: '"linear"', 2: '"bilinear"', 3: '"trilinear"'}
_EDGES = "Which edges of each side."


_INTERPOLATE = '''
def interpolate(x: Tensor, size: tuple[int, ...], corners: bool, nearest: bool) -> Tensor:
    """Resize so that the first positions coincide, and with `corners` the last ones too."""
    for axis, count in enumerate(size, 2):
        old = x.shape[axis]
        above, below = (old - 1, max(1, count - 1)) if corners else (old, count)
        places = torch.arange(count, device=x.device) * above
        if nearest:
            x = x.index_select(axis, (2 * places + below) // (2 * below))
            continue
        left = places // below
        right = (left + 1).clamp(max=old - 1)
        share = (places / below - left).view(-1, *[1] * (x.dim() - axis - 1))
        x = x.index_select(axis, left) * (1 - share) + x.index_select(axis, right) * share
    return x
'''


def _at_edges(amount: int, edges: str) -> tuple[int, int]:
    return (0 if edges == "end" else amount), (0 if edges == "start" else amount)


class Flatten(Layer):
    """Lays all the values of a sample out in one list. It leads from convolutions to Linear
    layers."""

    key = "flatten"
    synonyms = ("vectorise",)
    title = "Flatten"
    arrangement = "shown"
    family = Family.SHAPE
    formula = "C × H × W → C · H · W"
    wraps = True

    def plan(self, site: Site) -> Plan:
        return Plan(TensorType((site.input.size,)), call="torch.flatten({0}, 1)")


class Reshape(Layer):
    """Arranges the same values in another shape. A decoder uses it to turn a list back into
    feature maps."""

    key = "reshape"
    synonyms = ("view", "unflatten")
    title = "Reshape"
    arrangement = "shown"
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
    synonyms = ("unpool",)
    title = "Upsample"
    stem = "up"
    family = Family.SHAPE
    formula = "size out = factor · size"
    keeps_width = True
    wraps = True

    factor: int = setting(2, "How many times larger each side becomes.", high=64)
    smooth: bool = setting(False, "Interpolate between values instead of repeating them.")
    align_corners: bool = setting(
        False, "Interpolate so that the corners keep their values.", advanced=True
    )

    def plan(self, site: Site) -> Plan:
        given = site.spatial_input()
        mode = _SMOOTH_MODES[len(given.spatial)] if self.smooth else None
        return Plan(
            given.with_spatial(tuple(size * self.factor for size in given.spatial)),
            code(
                "nn.Upsample",
                scale_factor=(self.factor, None),
                mode=(mode, None),
                align_corners=(self.smooth and self.align_corners, False),
            ),
            idle_settings=() if self.smooth else ("align_corners",),
            summary=f"× {self.factor}",
            spans=even_spans(site, 1 + self.smooth, 1 / self.factor),
        )


class Resize(Layer):
    """Interpolates an image or signal to an exact size. It makes two branches, or a decoder and
    its target, agree."""

    key = "resize"
    synonyms = ("interpolate",)
    title = "Resize"
    family = Family.SHAPE
    formula = "C × H × W → C × size"
    keeps_width = True

    size: tuple[int, ...] | Literal["auto"] = setting(
        "auto", "The new size without the channels, such as 28×28. Auto takes it from the target."
    )
    method: Literal["linear", "nearest", "cubic"] = setting(
        "linear", "How a new value follows from the old ones around it.", advanced=True
    )
    aligns: Literal["centres", "corners", "starts"] = setting(
        "centres",
        "What coincides in the old and the new: the centres of the two, their corner values, or "
        "their first values.",
        advanced=True,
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
        is_nearest, corners = self.method == "nearest", self.aligns == "corners"
        if self.method == "cubic" and (len(size) != 2 or self.aligns == "starts"):
            raise Fault(
                "can be cubic only on images, and aligned at their centres or corners.",
                Change("Make it linear", {"method": None}),
            )
        reach = {"nearest": 1, "linear": 2, "cubic": 4}[self.method]
        plan = Plan(given.with_spatial(size), spans=resampling(site, size, reach))
        if self.aligns == ("corners" if is_nearest else "starts"):  # torch has neither.
            call = f"interpolate({{0}}, {size}, corners={corners}, nearest={is_nearest})"
            return replace(plan, call=call, definition=_INTERPOLATE)
        mode = {
            "linear": _SMOOTH_MODES[len(size)],
            "nearest": '"nearest"' if self.aligns == "starts" else '"nearest-exact"',
            "cubic": '"bicubic"',
        }[self.method]
        options = {"size": (size, None), "mode": (mode, None), "align_corners": (corners, False)}
        return replace(plan, call=code("F.interpolate", "{0}", **options))


class PixelShuffle(Layer):
    """Enlarges an image by spreading groups of its channels over neighbouring pixels, as networks
    for super-resolution do. Reversed, it shrinks an image and loses nothing."""

    key = "pixel_shuffle"
    synonyms = ("depth to space", "space to depth", "sub-pixel", "unshuffle")
    title = "Pixel shuffle"
    stem = "shuffle"
    family = Family.SHAPE
    formula = "C · factor² × H × W → C × H · factor × W · factor"
    wraps = True

    factor: int = setting(2, "How many times larger each side becomes.", high=64)
    reversed: bool = setting(False, "Gather neighbouring pixels into channels instead.")

    def plan(self, site: Site) -> Plan:
        if len(site.spatial_input().spatial) != 2:
            raise Fault(f"works on images but gets {site.inputs[0]}.")
        (channels, *sides), factor = site.input.shape, self.factor
        for size, parts in (
            [(s, factor) for s in sides] if self.reversed else [(channels, factor**2)]
        ):
            if size % parts:
                what = "sides" if self.reversed else "channels"
                raise Fault(
                    f"cannot divide the {what} of {site.inputs[0]} by {parts}: {size} ÷ {parts} "
                    f"leaves {size % parts}."
                )
        if self.reversed:
            return Plan(
                TensorType((channels * factor**2, *(side // factor for side in sides))),
                call=code("F.pixel_unshuffle", "{0}", factor),
                summary=f"÷ {factor}",
                spans=even_spans(site, factor, factor),
            )
        return Plan(
            TensorType((channels // factor**2, *(side * factor for side in sides))),
            call=code("F.pixel_shuffle", "{0}", factor),
            summary=f"× {factor}",
            spans=even_spans(site, 1, 1 / factor),
        )

    def wants(self, wanted: TensorType | None) -> TensorType | None:
        if wanted is None or self.reversed:
            return None
        sides = tuple(max(1, side // self.factor) for side in wanted.spatial)
        return TensorType((wanted.width * self.factor**2, *sides))


class ChannelShuffle(Layer):
    """Deals the channels of several groups out in turn. Between grouped convolutions it lets the
    groups hear from each other, as in ShuffleNet."""

    key = "channel_shuffle"
    synonyms = ("shufflenet", "interleave")
    title = "Channel shuffle"
    stem = "shuffle"
    family = Family.SHAPE
    formula = "a₁ a₂ b₁ b₂ → a₁ b₁ a₂ b₂"
    skips_padding = True
    keeps_width = True

    groups: int = setting(2, "How many groups the channels come in.")

    def plan(self, site: Site) -> Plan:
        given = site.input
        size, rest = divmod(given.width, self.groups)
        if rest:
            raise Fault(
                f"cannot divide the {given.width} {given.axes[0]} of {site.inputs[0]} into "
                f"{self.groups} equal groups."
            )
        call = f"{{0}}.unflatten(1, ({self.groups}, {size})).transpose(1, 2).flatten(1, 2)"
        return Plan(given, call=call, summary=f"{self.groups} groups", spans=even_spans(site))


class Slice(Layer):
    """Keeps a run of neighbouring features or channels. The rest are dropped."""

    key = "slice"
    title = "Slice"
    skips_padding = True
    family = Family.SHAPE
    formula = "y = x[start : start + count]"

    start: int = setting(0, "The first one to keep, counted from 0.", low=0)
    count: int = setting(1, "How many to keep.")

    def plan(self, site: Site) -> Plan:
        given, end = site.input, self.start + self.count
        if end > given.width:
            raise Fault(
                f"reaches {self.start} + {self.count} = {end}, but {site.inputs[0]} has "
                f"{given.width} {given.axes[0]}."
            )
        span = f"{self.start}:{end}"
        return Plan(
            given.with_width(self.count),
            call=f"{{0}}[:, {span}]",
            summary=f"Slice {span}",
            spans=even_spans(site),
        )


class Permute(Layer):
    """Puts the axes in another order. Whichever comes first then counts as the channels."""

    key = "permute"
    synonyms = ("transpose",)
    title = "Permute"
    arrangement = "any"
    family = Family.SHAPE
    formula = "2×1 turns A × B into B × A"

    order: tuple[int, ...] | Literal["reverse"] = setting(
        "reverse", "The old axes in their new order, counted from 1, such as 1×3×2.", high=MAX_RANK
    )

    def plan(self, site: Site) -> Plan:
        shape = site.spatial_input().shown
        axes = list(range(1, len(shape) + 1))
        order = axes[::-1] if self.order == "reverse" else self.order
        if sorted(order) != axes:
            raise Fault(
                f"must list each of the {len(axes)} axes of {site.inputs[0]} once, not "
                f"{format_shape(order)}.",
                Change("Reverse the axes", {"order": None}),
            )
        result = TensorType(tuple(shape[axis - 1] for axis in order))
        stored = list(order[::-1] if site.input.layout == "signal" else order)
        return Plan(result, call="{0}" if stored == axes else code("{0}.permute", 0, *stored))


class Pad(Layer):
    """Adds zeros, or a mirror image, at the edges of an image or signal. The channels stay as they
    are."""

    key = "pad"
    title = "Pad"
    family = Family.SHAPE
    formula = "size out = size + 2 · amount"
    keeps_width = True

    amount: int = setting(1, "Positions to add at each edge.", high=1024)
    edges: Literal["both", "start", "end"] = setting("both", _EDGES, advanced=True)
    fill: Literal["zeros", "reflect", "replicate"] = setting(
        "zeros", "Reflect mirrors the values at the edge, and replicate repeats the last one.",
        advanced=True,
    )  # fmt: skip
    sides: tuple[int, ...] | Literal["equal"] = setting(
        "equal", "An amount for each side, such as 0×2, in place of the one amount.", low=0,
        high=1024, advanced=True,
    )  # fmt: skip

    def plan(self, site: Site) -> Plan:
        amounts, given = each_side(site, self.amount, self.sides), site.input
        sides = list(zip(amounts, given.spatial, strict=True))
        if self.fill == "reflect" and any(amount >= size for amount, size in sides):
            raise Fault(
                f"cannot mirror {max(amounts)} positions of {site.inputs[0]}.",
                Change("Fill with zeros", {"fill": None}),
            )
        edges = tuple(edge for each in reversed(amounts) for edge in _at_edges(each, self.edges))
        return Plan(
            given.with_spatial(tuple(size + sum(_at_edges(n, self.edges)) for n, size in sides)),
            call=code("F.pad", "{0}", edges, mode=(f'"{self.fill}"', '"zeros"')),
            summary=f"Pad {self.amount if self.sides == 'equal' else format_shape(amounts)}",
            spans=even_spans(site),
        )


class Crop(Layer):
    """Trims every edge of an image or signal. It matches a skip connection to a branch of unpadded
    convolutions."""

    key = "crop"
    title = "Crop"
    family = Family.SHAPE
    formula = "size out = size − 2 · amount"
    keeps_width = True

    amount: int = setting(1, "Positions to remove at each edge.", high=1024)
    edges: Literal["both", "start", "end"] = setting("both", _EDGES, advanced=True)

    def plan(self, site: Site) -> Plan:
        given, amount = site.spatial_input(), self.amount
        start, end = _at_edges(amount, self.edges)
        sizes = tuple(size - start - end for size in given.spatial)
        if min(sizes) < 1:
            raise Fault(
                f"trims {site.inputs[0]} to nothing: {min(given.spatial)} − {start + end} = "
                f"{min(sizes)}.",
                Dissolve(),
            )
        span = f"{start or ''}:{-end or ''}"
        call = f"{{0}}[:, :, {', '.join([span] * len(sizes))}]"
        return Plan(
            given.with_spatial(sizes), call=call, summary=f"Crop {amount}", spans=even_spans(site)
        )

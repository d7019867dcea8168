"""Texts, lines, boxes and images on white paper."""

from collections.abc import Iterable

from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.patches import FancyBboxPatch

from layerloom.figures.kinds import MUTED, STRONG
from layerloom.figures.layout import INK, MUTED_INK, printable
from layerloom.figures.pixels import CLASS_COLOURS, paint
from layerloom.figures.schematic import ACCENT, RAISED, Box, Colour, Image, Line, Shape, Text

_INKS = {MUTED: MUTED_INK, STRONG: INK, ACCENT: "#3468dd", RAISED: "#ffffff"}
_POINTS_PER_INCH = 72


def draw_shapes(axes: Axes, shapes: Iterable[Shape]) -> None:
    """The axes must have their limits and their place on the paper, which give the type's size."""
    limits, aspect = axes.axis(), axes.get_aspect()
    inches = axes.get_window_extent().width / axes.figure.dpi
    for depth, shape in enumerate(shapes, 1):
        _draw(axes, shape, depth, _POINTS_PER_INCH * inches / (limits[1] - limits[0]))
    axes.set(xlim=limits[:2], ylim=limits[2:], aspect=aspect)


def _draw(axes: Axes, shape: Shape, depth: int, points: float) -> None:
    """`points` are those in a unit of the sheet."""
    match shape:
        case Text():
            axes.text(
                *shape.at, printable(shape.text), size=shape.size * points * 0.92,
                color=_ink(shape.colour),
                ha=shape.align, va="center_baseline", weight="bold" if shape.bold else "normal",
                zorder=depth,
            )  # fmt: skip
        case Line():
            axes.plot(
                *zip(*shape.points, strict=True), color=_ink(shape.colour),
                lw=shape.thickness * points,
                alpha=shape.opacity, solid_capstyle="round", zorder=depth,
            )  # fmt: skip
        case Box(area=area):
            fill = "none" if shape.fill is None else to_rgba(_ink(shape.fill), shape.opacity)
            patch = FancyBboxPatch(
                area[:2], area.width, area.height, f"round,pad=0,rounding_size={shape.radius}",
                fc=fill, ec=_ink(shape.colour), lw=shape.thickness * points, zorder=depth,
            )  # fmt: skip
            axes.add_patch(patch)
        case Image(area=area):
            ends = area.left, area.right, area.bottom, area.top
            pixels = paint(shape.picture)
            axes.imshow(pixels, extent=ends, aspect="auto", interpolation="none", zorder=depth)


def _ink(colour: Colour | None) -> str:
    if isinstance(colour, int):
        return _INKS.get(colour) or CLASS_COLOURS[colour % len(CLASS_COLOURS)]
    return colour or "none"

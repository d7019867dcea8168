"""A schematic as a drawing on white."""

from dataclasses import replace

from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure as Paper
from matplotlib.patches import FancyBboxPatch

from layerloom.figures.drawing import on_paper
from layerloom.figures.kinds import MUTED, STRONG
from layerloom.figures.layout import INK, MUTED_INK, Layout, printable
from layerloom.figures.pixels import CLASS_COLOURS, paint
from layerloom.figures.schematic import (
    ACCENT,
    HEIGHT,
    RAISED,
    WIDTH,
    Box,
    Colour,
    Image,
    Line,
    Schematic,
    Shape,
    Text,
)

_INKS = {MUTED: MUTED_INK, STRONG: INK, ACCENT: "#3468dd", RAISED: "#ffffff"}
_HEADING = 36
_POINTS_PER_MILLIMETRE = 72 / 25.4


def drawn(schematic: Schematic, format: str, layout: Layout | None = None) -> bytes:
    """As pdf, svg or png. Its height and the size of its type follow from the layout's width."""
    layout = layout or Layout()
    heading = " · ".join(filter(None, (schematic.title, schematic.caption)))
    heading = heading if layout.title is None else layout.title

    def draw(paper: Paper) -> None:
        paper.set_layout_engine("none")
        axes = paper.add_axes((0, 0, 1, 1))
        axes.set_axis_off()
        title = Text((12, -_HEADING / 2), heading, 16, align="left", bold=True)
        for depth, shape in enumerate([title, *schematic.shapes]):
            _draw(axes, shape, depth, layout.width * _POINTS_PER_MILLIMETRE / WIDTH)
        axes.set(xlim=(0, WIDTH), ylim=(HEIGHT, -_HEADING))

    height = layout.width * (HEIGHT + _HEADING) / WIDTH
    return on_paper(draw, format, replace(layout, height=height))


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

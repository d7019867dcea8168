"""A schematic as a drawing on white."""

from dataclasses import replace

from matplotlib.figure import Figure as Paper

from layerloom.figures.drawing import on_paper
from layerloom.figures.layout import Layout
from layerloom.figures.paper_shapes import draw_shapes
from layerloom.figures.schematic import HEIGHT, WIDTH, Schematic, Text

_HEADING = 36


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
        axes.set(xlim=(0, WIDTH), ylim=(HEIGHT, -_HEADING))
        draw_shapes(axes, [title, *schematic.shapes])

    height = layout.width * (HEIGHT + _HEADING) / WIDTH
    return on_paper(draw, format, replace(layout, height=height))

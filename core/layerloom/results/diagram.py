"""A project's graph for the report, laid out as on the canvas."""

from functools import partial

from matplotlib.figure import Figure as Paper
from matplotlib.patches import FancyArrowPatch, FancyBboxPatch, PathPatch
from matplotlib.path import Path

from layerloom.analysis.geometry import WIDTH, Outline, Point
from layerloom.analysis.result import Analysis
from layerloom.analysis.routing import Course, Router, strokes
from layerloom.figures.drawing import on_paper
from layerloom.figures.layout import INK, MUTED_INK, RULE, Layout, printable
from layerloom.figures.pages import inline
from layerloom.project.graph import Wire

_MARGIN = 24
_LETTERS = 20
_PIXELS_PER_INCH = 96
_CODES = {1: Path.LINETO, 2: Path.CURVE3, 3: Path.CURVE4}  # by the number of points in a stroke


def diagram(analysis: Analysis, title: str) -> str:
    return inline(on_paper(partial(_draw, analysis), "svg", Layout()), title)


def _draw(analysis: Analysis, paper: Paper) -> None:
    outlines = {
        step.node.id: Outline(
            step.layer.inputs, step.layer.outputs, {wire.target_port for wire in step.wires}
        )
        for step in analysis.network
    }
    courses = _courses(analysis, outlines)
    points = [point for course in courses.values() for point in course]
    for node in (step.node for step in analysis.network):
        points += [(node.x, node.y), (node.x + WIDTH, node.y + outlines[node.id].height)]
    left, top = (min(values) - _MARGIN for values in zip(*points, strict=True))
    right, bottom = (max(values) + _MARGIN for values in zip(*points, strict=True))
    paper.set_layout_engine("none")
    paper.set_size_inches((right - left) / _PIXELS_PER_INCH, (bottom - top) / _PIXELS_PER_INCH)
    axes = paper.add_axes((0, 0, 1, 1), xlim=(left, right), ylim=(bottom, top))
    axes.set_axis_off()
    for course in courses.values():
        if len(course) > 2:  # A casing, so that a detour bridges what it crosses.
            axes.add_artist(PathPatch(_path(course[1:-1]), fill=False, ec="white", lw=4))
        axes.add_artist(
            FancyArrowPatch(path=_path(course), arrowstyle="->", mutation_scale=8, color=MUTED_INK)
        )
    for step in analysis.network:
        x, y, plan = step.node.x, step.node.y, step.plan
        size = WIDTH, outlines[step.node.id].height
        fill = "#e3edff" if plan.parameters else "#f4f6f9"
        axes.add_artist(
            FancyBboxPatch((x, y), *size, "round,pad=0,rounding_size=6", ec=RULE, fc=fill)
        )
        count = f" · {plan.parameters:,}" if plan.parameters else ""
        axes.text(x + 8, y + 19, _cut(step.node.name), color=INK, weight="bold")
        axes.text(x + 8, y + 37, _cut(plan.summary or step.layer.title), color=MUTED_INK)
        axes.text(x + 8, y + 54, _cut(f"{plan.output}{count}"), color=MUTED_INK)


def _courses(analysis: Analysis, outlines: dict[str, Outline]) -> dict[Wire, Course]:
    corners = {step.node.id: (step.node.x, step.node.y) for step in analysis.network}

    def port(node_id: str, name: str, *, output: bool) -> Point:
        return outlines[node_id].port_place(name, output=output, corner=corners[node_id])

    ends = {
        wire: (
            port(wire.source, wire.source_port, output=True),
            port(wire.target, wire.target_port, output=False),
        )
        for step in analysis.network
        for wire in step.wires
    }
    boxes = (outlines[node_id].box(corner) for node_id, corner in corners.items())
    return Router(boxes).route(ends, ends)


def _path(course: Course) -> Path:
    points, codes = [course[0]], [Path.MOVETO]
    for stroke in strokes(course):
        points += stroke
        codes += [_CODES[len(stroke)]] * len(stroke)
    return Path(points, codes)


def _cut(words: str) -> str:
    return printable(words if len(words) <= _LETTERS else f"{words[: _LETTERS - 1]}…")

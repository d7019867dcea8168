"""A project's graph for the report, laid out as on the canvas."""

from functools import partial

from matplotlib.figure import Figure as Paper
from matplotlib.patches import FancyArrowPatch, FancyBboxPatch
from matplotlib.path import Path

from layerloom.analysis.result import Analysis
from layerloom.figures.drawing import on_paper
from layerloom.figures.layout import INK, MUTED_INK, RULE, Layout, printable
from layerloom.figures.pages import inline
from layerloom.project.graph import Node

_WIDTH, _HEIGHT, _MARGIN = 144, 60, 32
_LETTERS = 22
_PIXELS_PER_INCH = 96


def diagram(analysis: Analysis, title: str) -> str:
    return inline(on_paper(partial(_draw, analysis), "svg", Layout()), title)


def _draw(analysis: Analysis, paper: Paper) -> None:
    nodes = {step.node.id: step.node for step in analysis.network}
    left, top = (min(getattr(n, axis) for n in nodes.values()) - _MARGIN for axis in "xy")
    right = max(node.x for node in nodes.values()) + _WIDTH + _MARGIN
    bottom = max(node.y for node in nodes.values()) + _HEIGHT + _MARGIN
    paper.set_layout_engine("none")
    paper.set_size_inches((right - left) / _PIXELS_PER_INCH, (bottom - top) / _PIXELS_PER_INCH)
    axes = paper.add_axes((0, 0, 1, 1), xlim=(left, right), ylim=(bottom, top))
    axes.set_axis_off()
    for step in analysis.network:
        x, y, plan = step.node.x, step.node.y, step.plan
        for wire in step.wires:
            course = _course(nodes[wire.source], step.node)
            axes.add_artist(
                FancyArrowPatch(path=course, arrowstyle="->", mutation_scale=8, color=MUTED_INK)
            )
        fill = "#e3edff" if plan.parameters else "#f4f6f9"
        axes.add_artist(
            FancyBboxPatch((x, y), _WIDTH, _HEIGHT, "round,pad=0,rounding_size=6", ec=RULE, fc=fill)
        )
        count = f" · {plan.parameters:,}" if plan.parameters else ""
        axes.text(x + 8, y + 18, _cut(step.node.name), color=INK, weight="bold")
        axes.text(x + 8, y + 35, _cut(plan.summary or step.layer.title), color=MUTED_INK)
        axes.text(x + 8, y + 51, _cut(f"{plan.output}{count}"), color=MUTED_INK)


def _course(source: Node, target: Node) -> Path:
    x, y = source.x + _WIDTH, source.y + _HEIGHT / 2
    end_x, end_y = target.x, target.y + _HEIGHT / 2
    if end_x < x or (end_y == y and end_x - x > _WIDTH):  # to another row, or over other nodes
        above, before = target.y - (16 if end_x < x else 8), end_x - 16
        turns = (x + 12, y), (x + 12, above), (before, above), (before, end_y)
        return Path([(x, y), *turns, (end_x, end_y)])
    middle = (x + end_x) / 2
    points = (x, y), (middle, y), (middle, end_y), (end_x, end_y)
    return Path(points, [Path.MOVETO, *[Path.CURVE4] * 3])


def _cut(words: str) -> str:
    return printable(words if len(words) <= _LETTERS else f"{words[: _LETTERS - 1]}…")

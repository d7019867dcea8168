"""A project's graph as SVG, laid out as on the canvas."""

from layerloom.analysis.result import Analysis
from layerloom.figures.svg import INK, MUTED_INK, RULE, document, text
from layerloom.project.graph import Node

_WIDTH, _HEIGHT, _MARGIN = 144, 60, 32
_LETTERS = 22


def diagram(analysis: Analysis, title: str) -> str:
    steps = analysis.network
    nodes = {step.node.id: step.node for step in steps}
    left, top = (min(getattr(n, axis) for n in nodes.values()) - _MARGIN for axis in "xy")
    width = max(node.x for node in nodes.values()) + _WIDTH + _MARGIN - left
    height = max(node.y for node in nodes.values()) + _HEIGHT + _MARGIN - top
    parts = [f'<g transform="translate({-left} {-top})">']
    parts += [_wire(nodes[wire.source], step.node) for step in steps for wire in step.wires]
    for step in steps:
        x, y, plan = step.node.x, step.node.y, step.plan
        count = f" · {plan.parameters:,}" * bool(plan.parameters)
        parts += [
            f'<rect x="{x}" y="{y}" width="{_WIDTH}" height="{_HEIGHT}" rx="6" stroke="{RULE}" '
            f'fill="{"#e3edff" if plan.parameters else "#f4f6f9"}"/>',
            text(x + 8, y + 18, _cut(step.node.name), f'font-weight="600" fill="{INK}"'),
            text(x + 8, y + 35, _cut(plan.summary or step.layer.title)),
            text(x + 8, y + 51, _cut(f"{plan.output}{count}")),
        ]
    return document(width, height, title, [*parts, "</g>"])


def _wire(source: Node, target: Node) -> str:
    x, y = source.x + _WIDTH, source.y + _HEIGHT / 2
    end_x, end_y = target.x, target.y + _HEIGHT / 2
    course = f"C{(x + end_x) / 2} {y} {(x + end_x) / 2} {end_y} {end_x} {end_y}"
    if end_x < x:  # back to the start of another row
        course = f"h12V{target.y - 16}H{end_x - 16}V{end_y}H{end_x}"
    elif end_y == y and end_x - x > _WIDTH:  # over the nodes between
        course = f"h10V{source.y - 8}H{end_x - 14}V{end_y}H{end_x}"
    arrow = f"M{end_x - 6} {end_y - 4}l6 4l-6 4"
    return f'<path d="M{x} {y}{course}{arrow}" fill="none" stroke="{MUTED_INK}"/>'


def _cut(words: str) -> str:
    return words if len(words) <= _LETTERS else f"{words[: _LETTERS - 1]}…"

"""Message passing: what one node hears from its neighbours, and how far it can see."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from layerloom.figures.kinds import MUTED, STRONG, Table
from layerloom.figures.schematic import (
    ACCENT,
    RAISED,
    Area,
    Box,
    Explanation,
    Line,
    Point,
    Schematic,
    Spot,
    Text,
    arrow,
    factor,
    number,
    paragraph,
)
from layerloom.runtime.base.errors import counted
from layerloom.runtime.model.source import Array

_GRAPH, _LEFT = Area(24, 20, 440, 380), 510
_MOST_ROWS = 8
_ROUNDING = 1e-4
_COLUMNS = {"sends": 735, "× share": 835, "= message": 946}  # where each ends


@dataclass(frozen=True, eq=False)
class Node:
    name: str
    about: str  # its label and prediction
    colour: int
    place: Point  # from -1 to 1
    senders: Array  # each message's node, as the whole graph numbers it
    sender_names: Sequence[str]
    messages: Array  # senders × units
    shares: Array  # of its sender's values, for each message and unit; NaN if it is no share
    reach: Sequence[Array]  # the nodes within one edge of it, within two, and so on
    result: Array  # what the layer gives for it


@dataclass(frozen=True, eq=False)
class Messages(Explanation):
    name: str
    sample: str
    nodes: dict[int, Node]  # those that are drawn, by their numbers; the sample's is first
    links: Array  # pairs of them
    summary: Literal["sum", "mean", "max"]
    adds_the_rest: bool  # whether the layer only adds to what the messages come to
    biases: Array  # of each unit; zeros without any

    @property
    def steps(self) -> int:
        return len(self.nodes) * self._units

    @property
    def _units(self) -> int:
        return int(next(iter(self.nodes.values())).messages.shape[1])

    def draw(self, step: int) -> Schematic:
        unit, index = divmod(step, len(self.nodes))
        key, node = list(self.nodes.items())[index]
        title, caption = f"Messages in {self.name}", f"unit {unit + 1} · {self.sample}"
        values, shares = node.messages[:, unit], node.shares[:, unit]
        total = float(getattr(np, self.summary)(values)) if len(values) else 0.0
        rows = [
            [name, "" if np.isnan(share) else f"{share:.7g}", f"{value:.7g}"]
            for name, share, value in zip(node.sender_names, shares, values, strict=True)
        ]
        rows += [[self.summary, "", f"{total:.7g}"]]
        if self.adds_the_rest:
            rest = self._rest(node, unit, total) | {"new value": node.result[unit]}
            rows += [[name, "", f"{value:.7g}"] for name, value in rest.items()]
        sheet = Schematic(title, caption, Table(title, caption, ["from", "share", "message"], rows))
        self._draw_graph(sheet, key, unit)
        self._draw_sum(sheet, node, unit, total)
        for other in range(self._units):
            area = Area(_LEFT + 44 + 30 * other, 410, 26, 24)
            sheet.add(Box(area, ACCENT if other == unit else MUTED, RAISED, 5))
            sheet.add(Text(area.centre, str(other + 1), 13, bold=other == unit))
            sheet.spots.append(Spot(area, other * len(self.nodes) + index))
        sheet.add(Text((_LEFT, 422), "Unit", 13, MUTED, "left"))
        return sheet

    def _rest(self, node: Node, unit: int, total: float) -> dict[str, float]:
        """What the layer adds to the messages."""
        bias = float(self.biases[unit])
        own = float(node.result[unit]) - total - bias
        parts = {"its own share": own if abs(own) > _ROUNDING * abs(total) else 0, "bias": bias}
        return {name: value for name, value in parts.items() if value}

    def _at(self, key: int) -> Point:
        (x, y), (middle, level) = self.nodes[key].place, _GRAPH.centre
        return middle + x * _GRAPH.width / 2, level + y * _GRAPH.height / 2

    def _draw_graph(self, sheet: Schematic, chosen: int, unit: int) -> None:
        node = self.nodes[chosen]
        seen = {chosen, *node.reach[-1].tolist()}
        for ends in self.links.tolist():
            opacity = 0.8 if seen.issuperset(ends) else 0.2
            sheet.add(Line([self._at(end) for end in ends], MUTED, 1, opacity))
        sizes = np.nan_to_num(np.abs(node.messages[:, unit]))
        for sender, size in zip(node.senders.tolist(), sizes, strict=True):
            if sender in self.nodes and sender != chosen:
                start, end = np.array(self._at(sender)), np.array(self._at(chosen))
                end = end + (start - end) * 13 / max(13, np.hypot(*start - end))
                thickness = 1.2 + 3 * size / (sizes.max() or 1)
                sheet.add(*arrow(tuple(start), tuple(end), colour=ACCENT, thickness=thickness))
        for index, (key, each) in enumerate(self.nodes.items()):
            radius = 10 if key == chosen else 7 if key in seen else 4.5
            area = Area.around(*self._at(key), 2 * radius, 2 * radius)
            outline = STRONG if key == chosen else None
            sheet.add(Box(area, outline, each.colour, radius, 2.5, 1 if key in seen else 0.4))
            tip = " · ".join(filter(None, (each.name, each.about)))
            target = Area.around(*self._at(key), 16, 16)
            sheet.spots.append(Spot(target, unit * len(self.nodes) + index, tip=tip))
        hint = "Click a node. The bright ones have reached it by this layer."
        sheet.add(Text((_GRAPH.centre[0], 426), hint, 13, MUTED))

    def _draw_sum(self, sheet: Schematic, node: Node, unit: int, total: float) -> None:
        sheet.add(Text((_LEFT, 18), node.name[:50], 16, align="left", bold=True))
        sheet.add(Text((_LEFT, 40), node.about[:60], 13, MUTED, "left"))
        values, shares = node.messages[:, unit], node.shares[:, unit]
        order = np.argsort(-np.abs(values), kind="stable")
        rows = [("from", *_COLUMNS)]
        for index in order[:_MOST_ROWS]:
            share = shares[index]
            parts = (number(values[index] / share), number(share)) if abs(share) > 0 else ("", "")
            rows.append((node.sender_names[index][:18], *parts, number(values[index])))
        if len(rest := values[order[_MOST_ROWS:]]):
            rows.append(
                (f"{len(rest):,} more", "", "", number(rest.sum()) if self.summary == "sum" else "")
            )
        for index, (name, *cells) in enumerate(rows):
            y, colour = 70 + 20 * index, STRONG if index else MUTED
            sheet.add(Text((_LEFT, y), name, 14, colour, "left"))
            for right, cell in zip(_COLUMNS.values(), cells, strict=True):
                sheet.add(Text((right, y), cell, 14, colour, "right"))
        y = 62 + 20 * len(rows)
        sheet.add(Line([(_LEFT, y), (946, y)], thickness=1))
        sheet.add(Text((_LEFT, y + 14), self.summary, align="left", bold=True))
        sheet.add(Text((946, y + 14), number(total), align="right", bold=True))
        lines = ["The layer passes that, with the node's own values, through its weights."]
        if self.adds_the_rest:
            added = self._rest(node, unit, total)
            terms = " + ".join([number(total), *map(factor, added.values())])
            names = " + ".join([self.summary, *added])
            lines = [f"New value = {names}", f"= {terms} = {number(node.result[unit])}"]
        counts = (f"{counted(len(e), 'node')} after layer {n}" for n, e in enumerate(node.reach, 1))
        lines.append(f"It has heard from {', '.join(counts)}.")
        sheet.add(*paragraph((_LEFT, y + 42), 440, lines))

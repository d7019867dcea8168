"""Tidy places for the nodes: columns from left to right, wrapped into rows like text."""

import itertools
import math
from collections import Counter, defaultdict
from typing import NamedTuple

import fast_sugiyama

from layerloom.project.edits import COLUMN_PITCH, ROW_PITCH
from layerloom.project.graph import NOTE, Graph

Cells = dict[int, tuple[int, int]]  # the column and row of each node, by its number
Edges = list[tuple[int, int]]

_FEWEST_COLUMNS = 5
_WIDEST_U = 48


class _Wrapping(NamedTuple):
    cells: Cells
    tangles: int  # the wires that go back to the left, besides one for each band


def tidy(graph: Graph, aspect: float = 2.2) -> Graph:
    """`aspect` is the width ÷ height to aim for. Loose nodes, and then notes, go below."""
    numbers = {node.id: n for n, node in enumerate(graph.nodes) if node.type != NOTE}
    pairs = ((numbers.get(w.source, -1), numbers.get(w.target, -1)) for w in graph.wires)
    edges = list(dict.fromkeys((a, b) for a, b in pairs if a != b and min(a, b) >= 0))
    places: Cells = {}
    for columns in _layered(edges):
        cells, top = _in_lanes(columns, edges), _extent(places)[1]
        wrapped = _as_a_u(columns, edges) or _best_wrapping(cells, edges, aspect)
        places |= {n: (column, top + row) for n, (column, row) in wrapped.items()}
    loose = [n for n in numbers.values() if n not in places]
    wide, top = _extent(places)
    wide = max(wide, _FEWEST_COLUMNS, math.isqrt(len(loose)))
    places |= {n: (index % wide, top + index // wide) for index, n in enumerate(loose)}
    notes = [n for n in range(len(graph.nodes)) if n not in places]
    places |= {n: (0, row) for row, n in enumerate(notes, _extent(places)[1])}
    nodes = (
        node.replace(x=places[n][0] * COLUMN_PITCH, y=places[n][1] * ROW_PITCH)
        for n, node in enumerate(graph.nodes)
    )
    return graph.replace(nodes=tuple(nodes))


def _layered(edges: Edges) -> list[list[list[int]]]:
    """The columns of each connected part, ordered within so that few wires cross."""
    parts = []
    for positions, *_ in fast_sugiyama.from_edges(edges, dummy_vertices=False) if edges else []:
        levels: dict[float, list[int]] = defaultdict(list)
        for number, (_, level) in sorted(positions, key=lambda each: each[1]):
            levels[level].append(int(number))
        parts.append([levels[level] for level in sorted(levels, reverse=True)])
    return sorted(parts, key=lambda columns: (-len(columns), columns[0]))


def _in_lanes(columns: list[list[int]], edges: Edges) -> Cells:
    """Chains stay straight, and the longest has the top lane."""
    feeders, readers = defaultdict(list), defaultdict(list)
    for source, target in edges:
        feeders[target].append(source)
        readers[source].append(target)
    remaining: dict[int, int] = {}
    for number in itertools.chain(*reversed(columns)):
        remaining[number] = 1 + max((remaining.get(each, 0) for each in readers[number]), default=0)
    cells: Cells = {}
    for column, numbers in enumerate(columns):
        wishes = {
            n: min(
                (cells[each][1] for each in feeders[n] if each in cells), default=len(numbers) - 1
            )
            for n in numbers
        }
        row = -1
        for number in sorted(numbers, key=lambda n: (wishes[n], -remaining[n])):
            row = max(row + 1, wishes[number] if feeders[number] else 0)
            cells[number] = column, row
    return cells


def _as_a_u(columns: list[list[int]], edges: Edges) -> Cells | None:
    """A chain whose skip connections lie one within another, each over a row that is free."""
    if len(columns) > _WIDEST_U or any(len(numbers) > 1 for numbers in columns):
        return None
    places = {numbers[0]: column for column, numbers in enumerate(columns)}
    spans = ((places[source], places[target]) for source, target in edges if source in places)
    skips = [(start, end) for start, end in spans if end - start > 1]
    if any(a < c < b < d for a, b in skips for c, d in skips):
        return None
    rows = {n: sum(start < column < end for start, end in skips) for n, column in places.items()}
    return {n: (places[n], row) for n, row in rows.items()} if max(rows.values()) > 1 else None


def _best_wrapping(cells: Cells, edges: Edges, aspect: float) -> Cells:
    crossings: Counter[int] = Counter()  # the wires that enter each column or pass over it
    for source, target in edges:
        if source in cells:
            crossings.update(range(cells[source][0] + 1, cells[target][0] + 1))
    columns, rows = _extent(cells)
    shape = aspect * ROW_PITCH / COLUMN_PITCH
    most = min(columns, math.ceil(1.5 * math.sqrt(columns * rows * shape)))
    widths = range(max(_FEWEST_COLUMNS, most // 3), max(_FEWEST_COLUMNS, most) + 1)
    options = (_wrapped(cells, crossings, width) for width in widths)
    return min(options, key=lambda each: _size(each.cells, shape) + each.tangles).cells


def _size(cells: Cells, shape: float) -> float:
    """The columns that a view needs to show them, if it has `shape` columns to a row."""
    columns, rows = _extent(cells)
    return max(columns, rows * shape)


def _wrapped(cells: Cells, crossings: Counter[int], width: int) -> _Wrapping:
    """Each band ends where the fewest wires have to go back to the left."""
    ordered = sorted(cells, key=cells.__getitem__, reverse=True)
    wrapped: Cells = {}
    start = top = tangles = 0
    while ordered:
        end = min(range(start + width, start + width // 2, -1), key=crossings.__getitem__)
        band = []
        while ordered and cells[ordered[-1]][0] < end:
            band.append(ordered.pop())
        lanes = sorted({cells[n][1] for n in band})
        wrapped |= {n: (cells[n][0] - start, top + lanes.index(cells[n][1])) for n in band}
        start, top = end, top + len(lanes)
        tangles += max(0, crossings[end] - 1)
    return _Wrapping(wrapped, tangles)


def _extent(cells: Cells) -> tuple[int, int]:
    columns, rows = zip((-1, -1), *cells.values(), strict=True)
    return max(columns) + 1, max(rows) + 1

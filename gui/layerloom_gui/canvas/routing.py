"""The course of a wire: a curve, or a detour between the rows of nodes."""

from collections import defaultdict
from collections.abc import Iterable

from PySide6.QtCore import QPointF
from PySide6.QtGui import QPainterPath

from layerloom.project.edits import COLUMN_PITCH, ROW_PITCH
from layerloom_gui.canvas.node_item import HEIGHT, WIDTH

Place = tuple[float, float]

_TURN = 16
_LANE = 10
# From a port to the middle of the gap between two rows of nodes.
_TO_GAP_ABOVE, _TO_GAP_BELOW = 66, 46


class Obstacles:
    """The nodes by the cells of a grid, so that a wire need only look at those along it."""

    def __init__(self, corners: Iterable[tuple[int, int]]) -> None:
        self._cells: dict[tuple[float, float], list[tuple[int, int]]] = defaultdict(list)
        for x, y in corners:
            for column in {x // COLUMN_PITCH, (x + WIDTH) // COLUMN_PITCH}:
                for row in {y // ROW_PITCH, (y + HEIGHT) // ROW_PITCH}:
                    self._cells[column, row].append((x, y))

    def cross(self, start: Place, end: Place) -> bool:
        """Whether the curve between these ports runs through a node."""
        across, down = end[0] - start[0], end[1] - start[1]
        count = int(min(200, 4 * across // WIDTH))
        for t in (step / count for step in range(1, count)):
            x = start[0] + across * t * (1.5 - 1.5 * t + t * t)
            y = start[1] + down * t * t * (3 - 2 * t)
            for left, top in self._cells.get((x // COLUMN_PITCH, y // ROW_PITCH), ()):
                if left < x < left + WIDTH and top < y < top + HEIGHT:
                    return True
        return False


def course(start: Place, end: Place, *, around: bool = False) -> QPainterPath:
    return _detour(start, end) if around or end[0] <= start[0] - _TURN else _curve(start, end)


def _curve(start: Place, end: Place) -> QPainterPath:
    path, reach = QPainterPath(QPointF(*start)), max(_TURN, (end[0] - start[0]) / 2)
    if start[1] == end[1]:
        path.lineTo(*end)
    else:
        path.cubicTo(start[0] + reach, start[1], end[0] - reach, end[1], *end)
    return path


def _detour(start: Place, end: Place) -> QPainterPath:
    """Backwards in the middle of the gap between rows, and forwards beside that."""
    path, drop = QPainterPath(QPointF(*start)), end[1] - start[1]
    if abs(drop) < _TO_GAP_ABOVE + _TURN:
        lane = max(start[1], end[1]) + _TO_GAP_BELOW
    else:
        lane = end[1] + (-_TO_GAP_ABOVE if drop > 0 else _TO_GAP_BELOW)
    lane -= _LANE * (end[0] > start[0])
    # One that passes other rows swings wider, by an amount that differs from row to row.
    swing = _TURN + (abs(drop) > 1.5 * ROW_PITCH) * (24 - 8 * (start[1] // ROW_PITCH % 3))
    right, left = start[0] + swing, end[0] - _TURN
    points = [start, (right, start[1]), (right, lane), (left, lane), (left, end[1]), end]
    for before, corner, after in zip(points, points[1:], points[2:], strict=False):
        path.lineTo(*_towards(corner, before))
        path.quadTo(*corner, *_towards(corner, after))
    path.lineTo(*end)
    return path


def _towards(corner: Place, other: Place) -> Place:
    across, down = other[0] - corner[0], other[1] - corner[1]
    share = min(0.5, _TURN / length) if (length := abs(across) + abs(down)) else 0
    return corner[0] + across * share, corner[1] + down * share

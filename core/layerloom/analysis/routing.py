"""The course of a wire: a curve, or a detour between the nodes on tracks that no other wire has."""

import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping, Sequence

from layerloom.analysis.geometry import WIDTH, Box, Point
from layerloom.project.edits import COLUMN_PITCH, ROW_PITCH
from layerloom.project.graph import Wire

Course = tuple[Point, ...]  # two ends for a curve, or every corner of a detour

_MERGE_SLACK = 6  # how far from the middle of a port that merges a wire may arrive
_TURN = 12
_SPACING = 6  # the least distance between wires that run side by side
_CLEARANCE = 6  # of a wire from a node that it passes
_TO_LANE_ABOVE, _TO_LANE_BELOW = 64, 36  # from a port
_MOST_TRIES = 48
# In tracks outwards from the best lane. A few of those are tried before any inwards.
_LANE_ORDER = sorted(range(-_MOST_TRIES, _MOST_TRIES), key=lambda n: n if n >= 0 else 3.5 - n)


class _Obstacles:
    """The nodes by the cells of a grid, so that a wire need only look at those along it."""

    def __init__(self, areas: Iterable[Box]) -> None:
        self._cells: dict[tuple[int, int], list[Box]] = defaultdict(list)
        for area in areas:
            for cell in _cells(*area):
                self._cells[cell].append(area)

    def cross(self, start: Point, end: Point) -> bool:
        """Whether the curve between these ports runs through a node."""
        across, down = end[0] - start[0], end[1] - start[1]
        count = int(min(200, 4 * across // WIDTH))
        for t in (step / count for step in range(1, count)):
            x = start[0] + across * t * (1.5 - 1.5 * t + t * t)
            y = start[1] + down * t * t * (3 - 2 * t)
            cell = int(x // COLUMN_PITCH), int(y // ROW_PITCH)
            for left, top, right, bottom in self._cells.get(cell, ()):
                if left < x < right and top < y < bottom:
                    return True
        return False

    def block(self, one: Point, other: Point) -> bool:
        """Whether a level or upright line between these places touches a node."""
        (x0, x1), (y0, y1) = sorted((one[0], other[0])), sorted((one[1], other[1]))
        x0, y0, x1, y1 = x0 - _CLEARANCE, y0 - _CLEARANCE, x1 + _CLEARANCE, y1 + _CLEARANCE
        return any(
            left < x1 and x0 < right and top < y1 and y0 < bottom
            for cell in _cells(x0, y0, x1, y1)
            for left, top, right, bottom in self._cells.get(cell, ())
        )


def _cells(left: float, top: float, right: float, bottom: float) -> Iterator[tuple[int, int]]:
    columns = range(int(left // COLUMN_PITCH), int(right // COLUMN_PITCH) + 1)
    return itertools.product(columns, range(int(top // ROW_PITCH), int(bottom // ROW_PITCH) + 1))


class _Tracks:
    """The stretches of level lines, or of upright ones, that wires have taken."""

    def __init__(self) -> None:
        self._taken: dict[int, list[tuple[Hashable, float, float, float]]] = defaultdict(list)

    def is_free(self, line: float, one: float, other: float) -> bool:
        low, high = sorted((one, other))
        band = int(line // _SPACING)
        # Two that nearly meet end to end would read as one wire.
        return not any(
            abs(at - line) < _SPACING and start - _TURN < high and low < end + _TURN
            for near in (band - 1, band, band + 1)
            for _, at, start, end in self._taken.get(near, ())
        )

    def take(self, wire: Hashable, line: float, one: float, other: float) -> None:
        self._taken[int(line // _SPACING)].append((wire, line, min(one, other), max(one, other)))

    def release(self, wires: Collection[Hashable]) -> None:
        for stretches in self._taken.values():
            stretches[:] = [each for each in stretches if each[0] not in wires]


class Router:
    """Leads wires round the nodes that cover `areas`, and remembers the tracks that they take."""

    def __init__(self, areas: Iterable[Box] = ()) -> None:
        self._obstacles, self._level, self._upright = _Obstacles(areas), _Tracks(), _Tracks()

    def route(
        self, ends: Mapping[Wire, tuple[Point, Point]], wires: Iterable[Wire]
    ) -> dict[Wire, Course]:
        """New courses for those of a graph's `wires` whose `ends` are given."""
        self._level.release(ends)
        self._upright.release(ends)
        courses, detours = {}, []
        for wire, (start, end) in ends.items():
            if self.needs_detour(start, end):
                detours.append(wire)
            else:
                courses[wire] = self._direct(wire, start, end)
        merging = Counter((wire.target, wire.target_port) for wire in wires) if detours else {}
        arrived: Counter[tuple[str, str]] = Counter()
        highest: dict[str, float] = {}  # of each node's ports at which a wire arrives
        for wire, (_, (_, y)) in ends.items():
            highest[wire.target] = min(y, highest.get(wire.target, y))
        # The short ones first, so that a long one goes round the outside of them.
        for wire in sorted(detours, key=lambda each: (math.dist(*ends[each]), ends[each])):
            port = wire.target, wire.target_port
            slack = max(_MERGE_SLACK - 5 * arrived[port], -_MERGE_SLACK) if merging[port] > 1 else 0
            arrived[port] += 1
            start, end = ends[wire]
            is_lower = end[1] > highest[wire.target]
            courses[wire] = self.detour(wire, start, end, slack, from_below=is_lower)
        return courses

    def needs_detour(self, start: Point, end: Point) -> bool:
        across = end[0] - start[0]
        # A long, shallow curve would run along other wires at both of its ends.
        is_shallow = across > 2 * COLUMN_PITCH and abs(end[1] - start[1]) > ROW_PITCH / 2
        if across <= -_TURN or is_shallow:
            return True
        return across > WIDTH and self._obstacles.cross(start, end)

    def _direct(self, wire: Hashable, start: Point, end: Point) -> Course:
        if start[1] == end[1] and end[0] - start[0] > WIDTH:
            self._level.take(wire, start[1], start[0], end[0])
        return start, end

    def detour(
        self,
        wire: Hashable,
        start: Point,
        end: Point,
        slack: float = 0,
        *,
        from_below: bool = False,
    ) -> Course:
        """With `slack`, it arrives that far above or below `end`, clear of other wires there.
        `from_below` keeps it off the wires into the ports above its own."""
        right, left = start[0] + _TURN, end[0] - _TURN
        lane = _first_free(
            _lanes(start[1], end[1], from_below),
            lambda y: self._level.is_free(y, right, left),
            lambda y: not self._obstacles.block((right, y), (left, y)),
        )
        self._level.take(wire, lane, right, left)
        end = end[0], end[1] + (slack if lane > end[1] else -slack)
        right = self._riser(wire, right, _SPACING, start[1], lane)
        left = self._riser(wire, left, -_SPACING, end[1], lane)
        return start, (right, start[1]), (right, lane), (left, lane), (left, end[1]), end

    def _riser(self, wire: Hashable, nearest: float, step: int, port: float, lane: float) -> float:
        """Where it climbs between a port and its lane."""
        x = _first_free(
            [nearest + step * number for number in range(_MOST_TRIES)],
            lambda x: self._upright.is_free(x, port, lane),
            lambda x: (
                abs(x - nearest) < 5 * _SPACING and not self._obstacles.block((x, port), (x, lane))
            ),
        )
        self._upright.take(wire, x, port, lane)
        return x


def _lanes(start: float, end: float, from_below: bool) -> list[float]:
    """The heights at which a detour might run, best first: beside its target's row, and then
    further from it, so that wires to one place nest."""
    if end - start > ROW_PITCH / 2 and not from_below:
        best, outwards = end - _TO_LANE_ABOVE, -_SPACING
    else:
        best, outwards = (
            (end if start - end > ROW_PITCH / 2 else max(start, end)) + _TO_LANE_BELOW,
            _SPACING,
        )
    best = round(best / _SPACING) * _SPACING
    return [best + outwards * each for each in _LANE_ORDER]


def _first_free(
    options: Sequence[float], is_free: Callable[[float], bool], is_clear: Callable[[float], bool]
) -> float:
    """In a crowd, passing behind a node is better than sharing a track."""
    best = next((each for each in options if is_free(each) and is_clear(each)), None)
    return next(filter(is_free, options), options[0]) if best is None else best


def loose_course(start: Point, end: Point) -> Course:
    """For a wire that is being dragged."""
    router = Router()
    return router.detour(None, start, end) if router.needs_detour(start, end) else (start, end)


def strokes(course: Course) -> Iterator[tuple[Point, ...]]:
    """What follows its start: Bézier curves as their further points, so one point is a line."""
    start, end = course[0], course[-1]
    for before, corner, after in zip(course, course[1:], course[2:], strict=False):
        yield (_towards(corner, before),)
        yield corner, _towards(corner, after)
    if len(course) > 2 or start[1] == end[1]:
        yield (end,)
    else:
        reach = max(16, (end[0] - start[0]) / 2)
        yield (start[0] + reach, start[1]), (end[0] - reach, end[1]), end


def _towards(corner: Point, other: Point) -> Point:
    across, down = other[0] - corner[0], other[1] - corner[1]
    share = min(0.5, _TURN / length) if (length := abs(across) + abs(down)) else 0
    return corner[0] + across * share, corner[1] + down * share

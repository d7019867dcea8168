"""Recordings of several channels, held in one long table and cut into windows."""

from collections.abc import Sequence

import numpy as np

from ...model.source import Array
from ..table.table import Table
from ..table.windows import Windows

FILE = "file"
_MOSTLY = 3  # times as often


def segments(
    table: Table, by: Sequence[str], breaks: Sequence[str] = (), clock: str = ""
) -> tuple[Array, Array]:
    """The rows with each recording's together, and where among them each segment starts.

    The columns `by` tell recordings apart, and so does a `clock` that starts again. A segment also
    ends where one of `breaks` changes.
    """
    owners = table.groups([name for name in by if table.has(name)], gaps_apart=False)
    order = np.argsort(owners, kind="stable")
    changes = np.diff(owners[order]) != 0
    if clock and table.has(clock):
        moments = table.moments(clock)
        steps = np.diff(moments[order])[~changes]
        if (steps < 0).sum() > _MOSTLY * (steps > 0).sum():  # The newest row is first.
            order = np.lexsort((-np.arange(table.count), owners))
        steps = np.diff(moments[order])
        # A time that keeps jumping back is a measurement, and no clock.
        if _MOSTLY * (steps[~changes] < 0).sum() < (steps[~changes] > 0).sum():
            changes |= steps < 0
    for name in breaks:
        changes |= np.diff(table.labels(name).codes[order]) != 0
    return order, np.flatnonzero(np.append(True, changes))


class Recordings(Windows):
    """Windows that overlap by half, each anchored at its first row."""

    def __init__(
        self,
        table: Table,
        by: Sequence[str],
        window: int,
        breaks: Sequence[str] = (),
        clock: str = "",
    ) -> None:
        order, starts = segments(table, by, breaks, clock)
        lengths = np.diff(starts, append=table.count)
        stride = max(1, window // 2)
        counts = -(-np.maximum(lengths - window, 0) // stride) + 1
        owners = np.repeat(np.arange(len(starts)), counts)
        ranks = np.arange(len(owners)) - np.repeat(counts.cumsum() - counts, counts)
        # The last window ends with its recording, and a short recording repeats its last row.
        offsets = np.minimum(ranks * stride, np.maximum(lengths - window, 0)[owners])
        steps = np.minimum(offsets[:, None] + np.arange(window), lengths[owners, None] - 1)
        self.rows: Array = order[starts[owners, None] + steps]
        super().__init__(table, self.rows[:, 0])
        self.pools = owners
        self.parts = None if table.parts is None else table.parts[self.anchors]
        if named := [self.labels(name).texts() for name in by if table.has(name)]:
            names = [" ".join(each) for each in zip(*named, strict=True)]
            self.files, self.ids = (names, None) if list(by) == [FILE] else (None, names)

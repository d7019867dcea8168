"""Recordings of several channels, held in one long table and cut into windows."""

from collections.abc import Sequence

import numpy as np

from ...model.source import Array, Outputs, Source
from ..table import dates  # noqa: F401  A clock may need it, and an export copies what is imported.
from ..table.table import FILE, Table

_MOSTLY = 3  # times as often


def segments(
    table: Table, by: Sequence[str], breaks: Sequence[str] = (), clock: str = ""
) -> tuple[Array, Array]:
    """The rows with each recording's together, and where among them each segment starts.

    The columns `by` tell recordings apart, and so does a `clock` that starts again. A segment also
    ends where one of `breaks` changes.
    """
    owners = table.groups([name for name in by if table.has(name)], missing_apart=False)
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


class Recordings(Source):
    """Windows that overlap by half. In `table`, each has its first row."""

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
        super().__init__(table.path, len(owners))
        self.steps, self.table, self.notes = table, table.take(self.rows[:, 0]), table.notes
        self.pools, self._owners, self._is_short = owners, owners, lengths[owners] < window
        if named := [self.table.cells(name).written.texts() for name in by if table.has(name)]:
            names = [" ".join(each) for each in zip(*named, strict=True)]
            self.keys["file" if list(by) == [FILE] else "id"] = names

    def leave_out(self, classes: Sequence[str], *, short: bool) -> None:
        """Windows have no label if it changes within them. Padding might tell a `short` one's."""
        for name in classes:
            codes = self.steps.labels(name).codes[self.rows]
            is_mixed = (codes != codes[:, :1]).any(axis=1)
            self.lost |= dict.fromkeys(np.flatnonzero(is_mixed).tolist(), "its label changes")
        if short:
            self.lost |= dict.fromkeys(np.flatnonzero(self._is_short).tolist(), "it is too short")

    def pooled(self, outputs: Outputs) -> Outputs:
        if self.pools is None:
            yield from outputs
            return
        answers = map(np.concatenate, zip(*(each for _, each in outputs), strict=True))
        yield np.unique(self.pools, return_index=True)[1], [pooled(e, self.pools) for e in answers]

    def digests(self, columns: Sequence[str]) -> Array:
        """Equal only for the same window of equal recordings."""
        windows = self.steps.digests(columns)[self.rows].sum(axis=1)
        firsts = np.flatnonzero(np.diff(self._owners, prepend=-1))
        return np.asarray(np.add.reduceat(windows, firsts)[self._owners] + windows)


def pooled(values: Array, pools: Array) -> Array:
    """The mean answer over the windows of each recording."""
    _, firsts, sizes = np.unique(pools, return_index=True, return_counts=True)
    return np.asarray((np.add.reduceat(values, firsts).T / sizes).T)

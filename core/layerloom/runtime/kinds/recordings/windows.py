"""Recordings of several channels, held in one long table and cut into windows."""

from collections.abc import Sequence

import numpy as np

from ...model.source import Array, Outputs, Source
from ..table import dates  # noqa: F401  A clock may need it, and an export copies what is imported.
from ..table.table import FILE, Table

_MOSTLY = 3  # times as often


def segments(
    table: Table, by: Sequence[str], breaks: Sequence[str] = (), clock: str = "", sort: bool = False
) -> tuple[Array, Array]:
    """The rows with each recording's together, and where among them each segment starts.

    The columns `by` tell recordings apart, and so does a `clock` that starts again. A segment also
    ends where one of `breaks` changes. A time that keeps jumping back may be a measurement, so it
    orders the rows only with `sort`, and if it never repeats.
    """
    owners = table.groups([name for name in by if table.has(name)], missing_apart=False)
    order = np.argsort(owners, kind="stable")
    changes = np.diff(owners[order]) != 0
    if clock and table.has(clock):
        moments, ranked = table.moments(clock), owners[order]

        def count(marked: Array) -> Array:
            return np.bincount(ranked[1:], marked & ~changes, ranked[-1] + 1)

        rises, falls = count(np.diff(moments[order]) > 0), count(np.diff(moments[order]) < 0)
        is_newest_first = falls > _MOSTLY * rises
        is_jumbled = ~is_newest_first & (_MOSTLY * falls >= rises)
        order = np.lexsort(
            (np.where(is_newest_first, -1, 1)[owners] * np.arange(table.count), owners)
        )
        if sort:
            by_time = np.lexsort((moments, owners))
            is_clear = count(~(np.diff(moments[by_time]) > 0)) == 0
            order = np.where((is_jumbled & is_clear)[ranked], by_time, order)
        changes |= (np.diff(moments[order]) < 0) & ~is_jumbled[ranked[1:]]
    for name in breaks:
        changes |= np.diff(table.labels(name).codes[order]) != 0
    return order, np.flatnonzero(np.append(True, changes))


def usual_steps(table: Table, clock: str, order: Array, starts: Array) -> Array:
    """Each segment's median. It is -1 where the time goes back, and NaN where there is none."""
    steps = map(np.diff, np.split(table.moments(clock)[order], starts[1:]))
    known = (each[~np.isnan(each)] for each in steps)
    return np.array([np.nan if not len(e) else -1 if e.min() < 0 else np.median(e) for e in known])


class Recordings(Source):
    """Windows that overlap by half. In `table`, each has its first row, or `at_end` its last."""

    def __init__(
        self, table: Table, by: Sequence[str], window: int, parts: tuple[Array, Array], at_end: bool
    ) -> None:
        order, starts = parts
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
        self.own_rows = self.rows[:, -1 if at_end else 0]
        self.steps, self.table, self.notes = table, table.take(self.own_rows), table.notes
        self.pools, self.owners, self.lengths = owners, owners, lengths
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
            is_short = self.lengths[self.owners] < self.rows.shape[1]
            self.lost |= dict.fromkeys(np.flatnonzero(is_short).tolist(), "it is too short")

    def pooled(self, outputs: Outputs) -> Outputs:
        if self.pools is None:
            yield from outputs
            return
        answers = map(np.concatenate, zip(*(each for _, each in outputs), strict=True))
        yield np.unique(self.pools, return_index=True)[1], [pooled(e, self.pools) for e in answers]

    def digests(self, columns: Sequence[str]) -> Array:
        """Equal only for the same window of equal recordings."""
        windows = self.steps.digests(columns)[self.rows].sum(axis=1)
        firsts = np.flatnonzero(np.diff(self.owners, prepend=-1))
        return np.asarray(np.add.reduceat(windows, firsts)[self.owners] + windows)


def pooled(values: Array, pools: Array) -> Array:
    """The mean answer over the windows of each recording."""
    _, firsts, sizes = np.unique(pools, return_index=True, return_counts=True)
    return np.asarray((np.add.reduceat(values, firsts).T / sizes).T)

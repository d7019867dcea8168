"""The windows that a forecast is made from. None reaches into another series or over a hole."""

import numpy as np

from ...base.errors import Caution, UserError, counted, listed
from ...model.encoding import Targets
from ...model.source import Array, Source
from .timeline import LONGEST_FILLED, Timeline

_MOST_MISSING = 0.25  # of a window


def missing_steps(timeline: Timeline, step: float) -> Array:
    """How many are missing after each row but the last, where they are few enough to fill."""
    spans = np.nan_to_num(timeline.steps / step).round()
    return np.where(spans > LONGEST_FILLED, 0, spans - 1).clip(0).astype(np.int64)


class Series(Source):
    """There is a sample for every `window` steps in a row; those that are not whole are lost.

    With a regular `step`, the row before a missing step stands in for it. No window spans a time
    longer than `hole`. Either may be 0, for none. A whole sample has `ahead` more steps after it.
    """

    def __init__(
        self, timeline: Timeline, window: int, step: float, hole: float, ahead: int = 0
    ) -> None:
        table, holes = timeline.table, timeline.steps > (hole or np.inf)
        if step and not 2 / 3 < (timeline.usual_step or step) / step < 3 / 2:
            raise UserError(
                f"{table.path}: the steps in {listed(timeline.clock)} are "
                f"{timeline.usual_step / step:.3g} times as long as those of the training data."
            )
        copies = np.append(1 + missing_steps(timeline, step), 1) if step else 1
        places = np.repeat(np.arange(len(timeline.order)), copies)
        self.timeline, self.window, self.rows = timeline, window, timeline.order[places]
        self._is_real = np.diff(places, prepend=-1) > 0
        self.stretches = np.append(0, (holes | (np.diff(timeline.owners) != 0)).cumsum())[places]
        ends = np.arange(window - 1, len(places))
        self._is_whole = self._is_real[ends] & (self.stretches[ends] == self.stretches[: len(ends)])
        later = np.pad(self.stretches, (0, ahead), constant_values=-1)[ends + ahead]
        self._is_whole &= later == self.stretches[ends]
        if not self._is_whole.any():
            raise UserError(
                f"{table.path} has {counted(int(np.bincount(self.stretches).max()), 'row')}"
                f"{' in its longest unbroken stretch' if self.stretches[-1] else ''}, which is too "
                f"short for windows of {window}{f' and {ahead} steps ahead' if ahead else ''}."
            )
        super().__init__(table.path, len(ends))
        self.steps, self.table, self.notes = table, table.take(self.rows[ends]), table.notes
        self.lost = dict.fromkeys(np.flatnonzero(~self._is_whole).tolist(), "it is not whole")
        self._ranks = places - np.searchsorted(timeline.owners, timeline.owners[places])
        self._places = places
        self._ends = np.flatnonzero(np.diff(timeline.owners, append=-1))  # to be forecast from
        if filled := len(places) - len(timeline.order):
            self.notes.append(
                f"{listed(timeline.clock)} lacks {counted(filled, 'step')}. The row before each "
                "stands in for it as an input, and it is never a target."
            )

    def answered(self, count: int) -> Array:
        return np.flatnonzero(self._is_whole)

    def times(self) -> Array:
        """Of each sample's last step: seconds if there are dates, or else a row of its series."""
        times = self.timeline.moments[self._places] if self.timeline.is_dated else self._ranks + 1.0
        return np.asarray(times[self.window - 1 :])

    def lasts(self) -> Array:
        """Whether each sample is the last whole one of its series."""
        whole, lasts = np.flatnonzero(self._is_whole), np.zeros(self.count, bool)
        owners = self.timeline.owners[self._places[self.window - 1 :]][whole]
        lasts[whole[np.diff(owners, append=-1) != 0]] = True
        return lasts

    def missing(self, column: str) -> Array:
        """The share of each sample's steps in which an earlier value stands in for the column's."""
        is_known = self._is_real & ~np.isnan(self.steps.numbers(column).values[self.rows])
        counts = np.append(0, (~is_known).cumsum())
        return np.asarray((counts[self.window :] - counts[: -self.window]) / self.window)

    def end_at_last_value(self, column: str, ahead: int) -> None:
        """The rows after a series' last value are its future, and no forecast starts from them."""
        has_value = ~np.isnan(self.steps.numbers(column).values[self.rows])
        owners = self.timeline.owners[self._places]
        np.maximum.at(
            ends := np.full(owners[-1] + 1, -1), owners[has_value], has_value.nonzero()[0]
        )
        is_future = (np.arange(len(owners)) > ends[owners])[self.window - 1 :]
        self._is_whole &= ~is_future
        self.lost |= dict.fromkeys(np.flatnonzero(is_future).tolist(), "it is not whole")
        if ahead and not np.isin(ends - self.window + 1, np.flatnonzero(self._is_whole)).all():
            self.notes.append(
                Caution(
                    f"To forecast past the last {column!r}, add {counted(ahead, 'row')} after it, "
                    "with the time and the columns that are known in advance filled in."
                )
            )
        if (share := self.missing(column)[self.lasts()].max(initial=0)) > _MOST_MISSING:
            text = f"{column!r} is missing in {share:.0%} of the {self.window} steps before the end"
            self.notes.append(Caution(f"{text}, so the forecast past it is unreliable."))
        self._ends = self._places[ends[ends >= 0]] if not ahead else ends[:0]

    def name_samples(self) -> None:
        """Say what each prediction follows, and which series has none beyond its end."""
        timeline, ends = self.timeline, self._places[self.window - 1 :]
        self.keys["id"] = timeline.written(timeline.by, ends)
        self.keys["after"] = timeline.written(timeline.clock, ends)
        self.keys["after_row"] = list(map(str, self._ranks[self.window - 1 :] + 1))
        if len(short := np.setdiff1d(self._ends, ends[self._is_whole])):
            names = listed(timeline.written(timeline.by, short), 5) or "the series"
            self.notes.append(
                Caution(
                    f"There is no forecast past the end of {names}: that needs {self.window} "
                    "steps in a row, without a hole."
                )
            )

    def with_targets(self, targets: Targets) -> tuple[Array, Array, Array]:
        is_known, horizon = self._is_real.copy(), targets.horizon
        for column in targets.numbers:
            is_known &= ~np.isnan(self.steps.numbers(column).values[self.rows])
        samples = np.flatnonzero(self._is_whole[: max(0, self.count - horizon)])
        firsts, lasts = samples + self.window, samples + self.window + horizon - 1
        known = is_known.cumsum()
        kept = known[lasts] - known[firsts - 1] == horizon
        kept &= self.stretches[lasts] == self.stretches[samples]
        # Several series are cut at one moment, so that none trains on another's future.
        moments, times = self.timeline.moments[self._places], self._ranks
        if self.timeline.by and len(dated := np.flatnonzero(~np.isnan(moments))):
            times = np.interp(np.arange(len(moments)), dated, moments[dated])
        return samples[kept], times[firsts[kept]], times[lasts[kept]]

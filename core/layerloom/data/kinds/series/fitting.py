"""Tables to forecast: one series in time, or several."""

from dataclasses import replace

import numpy as np

from layerloom.data.assembly import Draft
from layerloom.data.dataset import ColumnReading
from layerloom.data.kinds.series.time_columns import clock_and_series, is_named_as_time
from layerloom.data.kinds.table.fitting import fit_features
from layerloom.data.splitting import split, targets_of
from layerloom.project.data_settings import DataSettings
from layerloom.runtime.base.errors import Caution, counted, listed
from layerloom.runtime.kinds.series.timeline import Timeline
from layerloom.runtime.kinds.series.windows import LONGEST_FILLED, Series, missing_steps
from layerloom.runtime.kinds.table.table import Table
from layerloom.runtime.model.encoders import Encoder, FutureEncoder, WindowEncoder

_USUAL_PAST = 30
_MOST_FILLED = 0.1  # of the rows. More are the data's own rhythm, as weekends are for prices.
_FEWEST_WINDOWS = 0.25  # of those without holes. Nights in opening hours would leave none.


def to_forecast(table: Table, readings: list[ColumnReading], settings: DataSettings) -> Draft:
    timeline = Timeline(table, *clock_and_series(table, readings, settings))
    table.notes.append(_order_note(timeline, readings))
    if settings.split_by.method not in ("auto", "time"):
        table.notes.append("A forecast is always split by time.")
    window, horizon = settings.series.window, settings.series.horizon
    if window == "auto":
        window = max(1, min(_USUAL_PAST, int(np.median(np.bincount(timeline.owners))) // 5))
    step, hole = _regular_step(timeline), _shortest_hole(timeline, window + horizon)
    series = Series(timeline, window, step, hole)
    _note_short_stretches(series, window + horizon)
    targets = replace(
        targets_of(readings), window=window, horizon=horizon, method="time", by=timeline.clock
    )
    splits = split(series, targets, settings)
    begun = np.bincount(splits.train, minlength=len(series.rows)).cumsum()
    seen = np.unique(series.rows[begun > np.pad(begun, (window, 0))[:-window]])
    # A target's own past is an input too. A trend would only lead beyond what training saw.
    used = [each for each in readings if each.is_feature or each.is_target]
    past = fit_features(table, used, seen, trend=False, gaps="its last known value")
    future = [column for column in past if column.name in targets.numbers]
    inputs: dict[str, Encoder] = {"past": WindowEncoder(past, window, timeline.by, step, hole)}
    outputs: dict[str, Encoder] = {
        ", ".join(targets.numbers): FutureEncoder(future, window, horizon)
    }
    return Draft("series", series, splits, targets, inputs, outputs, table, readings)


def _order_note(timeline: Timeline, readings: list[ColumnReading]) -> str:
    count = timeline.owners[-1] + 1
    several = f"There are {count:,} series, by {listed(timeline.by)}. " * bool(timeline.by)
    if timeline.clock:
        return f"{several}The rows are steps in {listed(timeline.clock)}, oldest first."
    unused = (each.name for each in readings if each.role in ("identifier", "ignore"))
    if unread := list(filter(is_named_as_time, unused)):
        return Caution(
            f"{several}{listed(unread, 3)} gives no order in time, so the first row is taken as "
            "the oldest. If it is not, write the times as 2026-01-31 13:00, or sort the rows."
        )
    return (
        f"{several}The rows are taken as equal steps in time, oldest first. To order them by a "
        "column, split by time in that column."
    )


def _note_short_stretches(series: Series, length: int) -> None:
    is_short = np.bincount(series.stretches)[series.stretches] < length
    if len(rows := np.unique(series.rows[is_short])):
        series.notes.append(
            Caution(
                f"Left out {counted(len(rows), 'row')}, from row {rows[0] + 1} on, in series or "
                f"between holes with fewer than the {length} steps that a sample needs."
            )
        )


def _regular_step(timeline: Timeline) -> float:
    """0 if the rows do not keep to one."""
    table, step, name = timeline.table, timeline.usual_step, listed(timeline.clock)
    if not step:
        return 0
    most = _MOST_FILLED * table.count
    if timeline.shares_times:
        table.notes.append(
            Caution(
                f"Many rows share a time in {name}, and are taken as one step after another. If "
                "they belong to several series, give the role identifier to the column that says "
                "which."
            )
        )
    elif missing_steps(timeline, step).sum() + (timeline.steps < step / 2).sum() > most:
        table.notes.append(f"The steps in {name} differ in length, and each counts as one.")
    else:
        return step
    return 0


def _shortest_hole(timeline: Timeline, length: int) -> float:
    """The time that a sample of `length` steps may not span; 0 if it has to."""
    hole = (LONGEST_FILLED + 0.5) * timeline.usual_step
    holes, ends = timeline.steps > hole, np.diff(timeline.owners) != 0
    if not hole or not holes.any():
        return hole
    without, within = (
        (np.bincount(np.append(0, breaks.cumsum())) - length + 1).clip(0).sum()
        for breaks in (ends, ends | holes)
    )
    longest = int(np.nanargmax(timeline.steps))
    start, end = timeline.written(timeline.clock, np.array([longest, longest + 1]))
    found = (
        f"{listed(timeline.clock)} has {counted(int(holes.sum()), 'hole')}; the longest, of "
        f"{timeline.steps[longest] / timeline.usual_step:,.0f} steps, is from {start} to {end}."
    )
    if within >= _FEWEST_WINDOWS * without:
        timeline.table.notes.append(f"{found} No window spans one.")
        return hole
    timeline.table.notes.append(
        Caution(
            f"{found} They come too often to leave out, so each counts as one step. A shorter "
            "window would fit between them."
        )
    )
    return 0

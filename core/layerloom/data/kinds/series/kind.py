"""Tables to forecast: one series in time, or several."""

from dataclasses import replace

import numpy as np

from layerloom.data.advice.notes import Guess, answer
from layerloom.data.dataset import ColumnReading, Dataset
from layerloom.data.found import Found
from layerloom.data.kinds.base import Draft, Kind
from layerloom.data.kinds.series.doubts import ask_for_order, ask_if_in_order
from layerloom.data.kinds.series.leakage import ask_if_future
from layerloom.data.kinds.series.seasons import find_seasons, window_for
from layerloom.data.kinds.series.time_columns import clock_and_series
from layerloom.data.kinds.table.chart import line_of
from layerloom.data.kinds.table.choices import chosen_roles
from layerloom.data.kinds.table.fitting import fit_features
from layerloom.data.kinds.table.targets import find_column, with_targets
from layerloom.data.splitting import split, targets_of
from layerloom.data.suggestions import Suggestion, recipe_for
from layerloom.figures.kinds import Axis, Chart
from layerloom.project.data_settings import DataSettings
from layerloom.runtime.base.errors import Caution, UserError, counted, listed
from layerloom.runtime.kinds.series.encoders import LEAST_SPREAD, FutureEncoder, WindowEncoder
from layerloom.runtime.kinds.series.timeline import LONGEST_FILLED, Timeline, files_follow_on
from layerloom.runtime.kinds.series.windows import Series, missing_steps
from layerloom.runtime.kinds.table.table import Table
from layerloom.runtime.model.encoding import Encoder
from layerloom.runtime.model.source import Array, Source

_LEAST_RATE = 1e-5
_FULL_RATE, _ENOUGH = 0.003, 3000  # the learning rate, from so many independent windows on
_MOST_FILLED = 0.1  # of the rows. More are the data's own rhythm, as weekends are for prices.
_FEWEST_WINDOWS = 0.25  # of those without holes. Nights in opening hours would leave none.


class Forecasts(Kind):
    name, rank, task, is_in_order = "series", 40, "forecast", True

    def recognises(self, found: Found) -> bool:
        """With nothing to predict it from, a column of numbers can only be a series."""
        if found.settings.task != "auto" or found.table.recording_column:
            return found.settings.task == "forecast"
        used = sorted(each.role for each in found.columns if each.is_input or each.is_prose)
        return used in (["number"], ["date", "number"])

    def read(self, found: Found) -> Draft:
        table, settings = found.table, found.settings
        question = settings.task == "auto" and ask_if_in_order(table, found.columns)
        table.notes += [question] if question else []
        try:
            return _read(table, found.columns, settings.replace(task="forecast"))
        except UserError as error:
            if not question:
                raise
            raise UserError(f"{table.path}: {question.with_options()}") from error

    def suggest(self, dataset: Dataset) -> Suggestion:
        """With little to learn from or to check on, the network stays near its linear start."""
        train, validation, _ = (len(e) / dataset.encoding.targets.horizon for e in dataset.splits)
        rate = _FULL_RATE * min(1, min(train, 5 * validation + 1) / _ENOUGH) ** 2
        rate = max(rate, _LEAST_RATE)
        recipe = recipe_for(dataset, 1000, (8, 20), (32, 256), learning_rate=float(f"{rate:.1g}"))
        return Suggestion("forecast", recipe=recipe)

    def shown_table(self, source: Source) -> Table | None:
        assert isinstance(source, Series)
        return source.steps

    def chart(self, dataset: Dataset) -> Chart | None:
        """The longest series, as far as windows reach."""
        (past, *_), past_name = dataset.encoding.inputs, dataset.schema.fields[0].name
        assert isinstance(past, WindowEncoder)
        windows, times = dataset.fields[past_name], dataset.fields[f"{past_name}.times"]
        parts = np.split(np.arange(len(times)), np.flatnonzero(np.diff(times) < 0) + 1)
        rows = max(parts, key=len)
        values, times = windows[rows, -1, 0], times[rows]
        if not rows[0] and len(rows) > 1:  # The steps before the first window's last.
            step = np.nanmedian(np.diff(times[: past.window + 1]))
            values = np.append(windows[0, :-1, 0], values)
            times = np.append(times[0] + step * np.arange(1 - past.window, 0), times)
        line = line_of(values, 0)
        x = Axis(dates=True) if past.is_dated else Axis("row")
        return Chart("", "", x, Axis(past.columns[0].name), [replace(line, x=times[line.x])])

    def roles(self, column: ColumnReading) -> list[str]:
        return ["number"] if column.is_target else super().roles(column)

    def option_groups(self, dataset: Dataset) -> dict[str, list[str]]:
        return {"series": []}


KIND = Forecasts()


def _read(table: Table, columns: list[ColumnReading], settings: DataSettings) -> Draft:
    readings = with_targets(table, columns, settings)
    clock, by = clock_and_series(table, readings, settings)
    files = table.recording_column
    may_join = bool(clock) and by == [files] and files not in chosen_roles(table.columns, settings)
    if joins_files := may_join and files_follow_on(table, clock):
        by, undo = [], answer("Each file is a series", f"roles.{files}=identifier")
        table.notes.append(Guess("The files' times follow on, so they are one series.", undo))
    if not clock and settings.split_by.method != "time":
        table.notes += filter(None, [ask_for_order(table, readings, by)])
    # Among the names of series, 999 is one more and no code for a missing value.
    for name in by:
        table.restate(name, missing=[])
    readings = [replace(each, notes=()) if each.name in by else each for each in readings]
    timeline = Timeline(table, clock, by)
    table.notes.append(_order_note(timeline))
    if settings.split_by.method not in ("auto", "time"):
        table.notes.append("A forecast is always split by time.")
    window, horizon = settings.series.window, settings.series.horizon
    names = targets_of(readings).numbers
    seasons, known = find_seasons(timeline, names[0]), _known_ahead(table, readings, settings)
    if window == "auto":
        window = window_for(seasons, horizon, int(np.median(np.bincount(timeline.owners))))
        window = max(window, horizon) if known else window
    if known and window < horizon:
        raise UserError(f"To see {listed(known)} ahead, make the window at least {horizon} rows.")
    if seasons := [each for each in seasons if each <= window]:
        table.notes.append(f"A window has {window} steps, to show any season of {seasons[0]}.")
    step, hole = _regular_step(timeline), _shortest_hole(timeline, window + horizon)
    series = Series(timeline, window, step, hole, horizon if known else 0)
    series.end_at_last_value(names[0], horizon if known else 0)
    _note_short_stretches(series, window + horizon)
    table.notes += ask_if_future(series, readings, known, settings)
    targets = replace(
        targets_of(readings), window=window, horizon=horizon, method="time", by=timeline.clock
    )
    splits = split(series, targets, settings)
    begun = np.bincount(splits.train, minlength=len(series.rows)).cumsum()
    seen = np.unique(series.rows[begun > np.pad(begun, (window, 0))[:-window]])
    # A target's own past is an input too. A trend would only lead beyond what training saw.
    used = [each for each in readings if each.is_feature or each.is_target]
    used.sort(key=lambda each: not each.is_target)
    past = fit_features(table, used, seen, trend=False, gaps="its last known value")
    future = [column for column in past if column.name in targets.numbers]
    encoder = WindowEncoder(
        past, window, timeline.by, step, hole, series=len(future), horizon=horizon, seasons=seasons,
        is_dated=timeline.is_dated, series_count=int(timeline.owners[-1]) + 1, known=known,
        joins_files=joins_files,
    )  # fmt: skip
    inputs: dict[str, Encoder] = {"past": encoder}
    least = [_least_spread(series, column.name, seen) for column in future]
    outputs: dict[str, Encoder] = {
        ", ".join(targets.numbers): FutureEncoder(future, window, horizon, least)
    }
    return Draft(series, splits, targets, inputs, outputs, {table: readings})


def _least_spread(series: Series, column: str, seen: Array) -> float:
    """A share of the usual step in training, so that a flat window still gets an interval."""
    steps = np.abs(np.diff(series.steps.numbers(column).values[series.rows]))
    counts = np.isin(series.rows[1:], seen) & (np.diff(series.stretches) == 0) & (steps >= 0)
    usual = steps[counts].mean() if counts.any() else 0
    return float(f"{LEAST_SPREAD * usual:.3g}") or 1.0


def _known_ahead(table: Table, readings: list[ColumnReading], settings: DataSettings) -> list[str]:
    typed = filter(None, map(str.strip, settings.series.known.split("|")))
    known = list(dict.fromkeys(find_column(table, name) for name in typed))
    inputs = [each.name for each in readings if each.is_feature and not each.is_target]
    if others := [name for name in known if name not in inputs]:
        raise UserError(f"Only an input can be known in advance, and {listed(others)} is none.")
    return known


def _order_note(timeline: Timeline) -> str:
    count = timeline.owners[-1] + 1
    several = f"There are {count:,} series, by {listed(timeline.by)}. " if timeline.by else ""
    if timeline.clock:
        return f"{several}The rows are steps in {listed(timeline.clock)}, oldest first."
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

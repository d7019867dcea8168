"""Tables that hold a series in each row, or labelled recordings."""

import math
import re
from collections import Counter
from dataclasses import replace

import numpy as np

from layerloom.data.advice.notes import Guess, Question, answer
from layerloom.data.dataset import ColumnReading, Dataset
from layerloom.data.found import Found
from layerloom.data.kinds.base import Draft, Kind
from layerloom.data.kinds.series.clocks import steady_directions
from layerloom.data.kinds.table.chart import chart_of, line_of, some_samples
from layerloom.data.kinds.table.choices import chosen_roles
from layerloom.data.kinds.table.fitting import fit_features, fit_outputs
from layerloom.data.kinds.table.roles import names_individual
from layerloom.data.kinds.table.targets import usual_targets, with_targets
from layerloom.data.splitting import split_with_copies, targets_of, with_rule
from layerloom.data.suggestions import ANSWER, Suggestion, autoencoder, recipe_for, summary_of
from layerloom.figures.kinds import Chart
from layerloom.project.data_settings import DataSettings, Rows, Task
from layerloom.runtime.base.errors import Caution, UserError, counted, listed
from layerloom.runtime.kinds.recordings.encoders import RecordingEncoder, RowSeriesEncoder
from layerloom.runtime.kinds.recordings.opening import cut
from layerloom.runtime.kinds.recordings.windows import Recordings, segments, usual_steps
from layerloom.runtime.kinds.table.spelling import name_key
from layerloom.runtime.kinds.table.table import Table
from layerloom.runtime.model.encoding import Encoder, Targets
from layerloom.runtime.model.source import Array, Source

_USUAL_WINDOW, _LONGEST_WHOLE = 128, 1024
_FEWEST_STEPS, _FEWEST_RESTARTS = 16, 4
_MOST_VALUES, _MOST_DRAWN = 2**31, 12
_TIME = re.compile(
    r"(t|time|timestamp|time ?step|step|frame|sample|seconds?|ms|tick)( ?[(\[]?m?s[)\]]?)?"
)


class Signals(Kind):
    name, rank = "recordings", 50

    def recognises(self, found: Found) -> bool:
        return found.once(_rows) != "samples"

    def read(self, found: Found) -> Draft:
        table, settings, stored = found.table, found.settings, found.settings.stored_reading
        if (
            table.reading.axes
            and settings.task == "auto"
            and not (settings.targets or usual_targets(table))
        ):
            readings = with_targets(table, found.columns, settings.replace(task="reconstruct"))
        else:
            readings = found.columns_with_targets
        rows = (stored and stored.files.get("rows")) or found.once(_rows)
        draft = (_row_series if rows == "series" else _recordings)(table, readings, settings)
        if settings.rows == "auto" and not table.recording_column:
            table.notes[-1] = Guess(table.notes[-1], answer("Each row is a sample", "rows=samples"))
        return replace(draft, files={"rows": rows})

    def suggest(self, dataset: Dataset) -> Suggestion:
        if not dataset.schema.find("", "target"):
            return autoencoder(dataset)
        recipe = recipe_for(
            dataset, steps=1000, epochs=(12, 150), batch=(16, 128), learning_rate=0.005
        )
        return Suggestion(parts=[*summary_of(dataset.schema.fields[0]), *ANSWER], recipe=recipe)

    def shown_table(self, source: Source) -> Table | None:
        return source.steps if isinstance(source, Recordings) else source.table

    def chart(self, dataset: Dataset) -> Chart | None:
        signals, (rows, _, classes) = dataset.schema.fields[0], some_samples(dataset)
        shown = zip(rows[:_MOST_DRAWN], classes, strict=False)
        lines = [
            line_of(dataset.fields[signals.name][row, :, 0], int(index)) for row, index in shown
        ]
        name = next(each.name for each in dataset.columns if each.is_feature)
        return chart_of("step", name if signals.shape[1] > 1 else "value", lines)

    def tasks(self, dataset: Dataset) -> tuple[Task, ...]:
        return "classify", "regress", "reconstruct"

    def option_groups(self, dataset: Dataset) -> dict[str, list[str]]:
        return {} if dataset.facts.rows == "series" else {"series": ["horizon", "known"]}


KIND = Signals()


def _rows(found: Found) -> Rows:
    """What the rows of a table with a target are, or seem to be."""
    if found.settings.rows != "auto":
        return found.settings.rows
    if found.table.recording_column or _are_recordings(found.table, found.columns_with_targets):
        return "recordings"
    return "series" if _are_series(found.table, found.columns_with_targets) else "samples"


def _row_series(table: Table, readings: list[ColumnReading], settings: DataSettings) -> Draft:
    readings = _numbers_alone(readings, "a series holds only numbers")
    targets = with_rule(table, readings, settings)
    splits, targets = split_with_copies(table, targets, readings, settings)
    features = [each for each in readings if each.is_feature]
    steps = fit_features(table, features, splits.train, shifts=False)
    inputs: dict[str, Encoder] = {"series": RowSeriesEncoder(steps)}
    outputs = fit_outputs(table, readings)
    table.notes.append(f"Each row is taken as one series of {counted(len(steps), 'step')}.")
    return Draft(table, splits, targets, inputs, outputs, {table: readings}, rows="series")


def _recordings(table: Table, readings: list[ColumnReading], settings: DataSettings) -> Draft:
    by, chosen = _recording_columns(table, readings), chosen_roles(table.columns, settings)
    clocks = _clocks_by_values(table, [each for each in readings if each.name not in chosen], by)
    clock = _clock(readings) or next(iter(clocks), "")
    order, starts = segments(table, by, (), clock)
    count = len(starts)
    if not by and count < _FEWEST_RESTARTS:
        raise UserError(
            f"{table.path}: to read recordings, give the column that names each row's recording "
            "the role identifier."
        )
    readings = [
        replace(each, role="ignore", reason="it is the time within a recording")
        if each.name in clocks or (_is_time(each) and each.name not in chosen)
        else replace(each, role="ignore", reason="a recording holds no text")
        if each.role == "text"
        else each
        for each in readings
    ]
    targets = with_rule(table, readings, settings)
    if by and settings.split_by.method == "auto" and not _spans_recordings(table, targets.by, by):
        targets = replace(targets, method="group", by=by)
    whole, runs = (
        np.diff(segments(table, by, breaks, clock)[1], append=table.count)
        for breaks in ((), targets.classes)
    )
    labels_change, is_auto = len(runs) > count, settings.series.window == "auto"
    window = _window(whole, runs) if settings.series.window == "auto" else settings.series.window
    at_end = _has_changing_values(table, targets, order, starts)
    if at_end and is_auto:
        window = min(window, max(2, int(np.median(whole)) // 8))
    features = [each for each in readings if each.is_feature]
    if (2 * table.count + count * window) * len(features) > _MOST_VALUES:
        raise UserError(f"{table.path}: windows of {window:,} need over {_MOST_VALUES:,} values.")
    steps = usual_steps(table, clock, order, starts) if clock else np.full(1, np.nan)
    ends = np.quantile(steps[steps >= 0], [0, 1]).tolist() if np.mean(steps >= 0) > 0.5 else []
    encoder = RecordingEncoder(
        [], window, by, labels_change or at_end, clock, pads=not is_auto, at_end=at_end, steps=ends
    )
    windows = cut(table, encoder, targets.classes)
    splits, targets = split_with_copies(windows, targets, readings, settings)
    seen = np.zeros(table.count, bool)
    seen[windows.rows[splits.train]] = True
    encoder = replace(encoder, columns=fit_features(table, features, np.flatnonzero(seen)))
    outputs = fit_outputs(table, readings)
    _require_every_class(windows, targets.classes)
    for reason, left_out in Counter(windows.lost.values()).items():
        table.notes.append(Caution(f"Left out {counted(left_out, 'window')}: for each, {reason}."))
    if not is_auto and (short := int((whole < window).sum())):
        text = f"{counted(short, 'recording')} shorter than the window repeat their last row"
        table.notes.append(Caution(f"{text}, so the network can tell their length."))
    table.notes.append(
        f"{counted(count, 'recording')}, in {counted(windows.count, 'window')} of {window:,} steps."
    )
    rows: Rows = "auto" if table.recording_column else "recordings"
    return Draft(
        windows, splits, targets, {"signal": encoder}, outputs, {table: readings}, rows=rows
    )


def _window(lengths: Array, runs: Array) -> int:
    """No longer than a recording, since padding could tell the label. `runs` are of one label."""
    if len(runs) > len(lengths):  # Most windows should then lie within one run.
        lengths = np.minimum(lengths, max(2, int(np.quantile(runs, 0.25)) // 2))
    shortest = int(lengths[lengths >= np.median(lengths) / 8].min())
    if np.ptp(lengths) == 0 and shortest <= _LONGEST_WHOLE:
        return shortest
    return min(
        shortest, max(_USUAL_WINDOW, min(_LONGEST_WHOLE, int(np.quantile(lengths, 0.25)) // 16))
    )


def _clocks_by_values(table: Table, readings: list[ColumnReading], by: list[str]) -> list[str]:
    """As a channel, a clock would tell which recording a window is from."""
    numbers = [each for each in readings if each.is_feature and each.role == "number"]
    signs = steady_directions(table, [each.name for each in numbers], by)
    way = signs.get(_clock(readings)) or max(signs.values(), default=0)
    others = [each.name for each in numbers if not _is_time(each)]
    if (clocks := [name for name in others if signs.get(name) == way]) == others:
        return []
    for name in clocks:
        text = f"{name!r} {'rises' if way > 0 else 'falls'} steadily in every recording"
        undo = answer("It is a channel", f"roles.{name}=number")
        table.notes.append(Guess(f"{text}, so it is taken as a clock.", undo))
    return clocks


def _has_changing_values(table: Table, targets: Targets, order: Array, starts: Array) -> bool:
    """Whether a target other than a class changes within recordings. If so, the user is told."""
    values = {name: table.numbers(name).values[order] for name in targets.numbers}
    values |= {name: table.labels(name).codes[order] for name in targets.labels}
    names = [
        name
        for name, each in values.items()
        if (np.fmax.reduceat(each, starts) > np.fmin.reduceat(each, starts)).any()
    ]
    if names:
        text = (
            f"{listed(names, 3)} changes within recordings, so a window's target is its last row's."
        )
        answers = (
            answer("Each row is a sample", "rows=samples"),
            answer("Forecast it", "task=forecast"),
        )
        table.notes.append(Guess(text, *answers))
    return bool(names)


def _require_every_class(windows: Recordings, classes: list[str]) -> None:
    kept = np.setdiff1d(np.arange(windows.count), list(windows.lost))
    for name in classes:
        present = set(windows.table.labels(name).take(kept).texts())
        if absent := [each for each in windows.steps.labels(name).values if each not in present]:
            length = windows.rows.shape[1]
            text = f"In {name!r}, {listed(absent, 3)} never holds for a whole window of {length}."
            answers = (
                answer("Each row is a sample", "rows=samples"),
                answer("Use windows of one row", "series.window=1"),
            )
            windows.notes.append(
                Question(f"{text} How should it be learned?", *answers, blocks=True)
            )


def _numbers_alone(readings: list[ColumnReading], reason: str) -> list[ColumnReading]:
    return [
        replace(each, role="ignore", reason=reason)
        if each.is_input and each.role != "number"
        else each
        for each in readings
    ]


def _is_time(reading: ColumnReading) -> bool:
    is_named_so = reading.role == "date" or _TIME.fullmatch(name_key(reading.name))
    return reading.is_feature and bool(is_named_so)


def _clock(readings: list[ColumnReading]) -> str:
    return next((each.name for each in readings if _is_time(each)), "")


def _recording_columns(table: Table, readings: list[ColumnReading]) -> list[str]:
    if table.recording_column:
        return [table.recording_column]
    return [each.name for each in readings if each.repeats]


def _spans_recordings(table: Table, groups: list[str], by: list[str]) -> bool:
    """Whether each recording lies within one of the groups, as a subject's do."""
    if not groups or not (len(by) == 1 or any(names_individual(table, name) for name in groups)):
        return False
    return bool(table.groups([*by, *groups]).max() == table.groups(by, missing_apart=False).max())


def _are_recordings(table: Table, readings: list[ColumnReading]) -> bool:
    by, targets = _recording_columns(table, readings), targets_of(readings)
    clock = _clock(readings)
    names = [each.name for each in readings if each.is_target]
    if not names or any(each.role == "text" for each in readings):
        return False
    is_timed = any(each.name == clock and each.role == "number" for each in readings)
    if not by and not (is_timed and _starts_again(table, clock)):
        return False
    order, starts = segments(table, by, names, clock)
    lengths = np.diff(starts, append=table.count)
    # A label that holds for only a row or two marks an event, as in a log of failures.
    kinds = table.groups(targets.classes, missing_apart=False)[order[starts]]
    if min(np.median(lengths[kinds == each]) for each in np.unique(kinds)) < _FEWEST_STEPS:
        return False
    if clock:
        return True
    # Rows in time resemble their neighbours more than they do the rest of their recording.
    smoothness = []
    for each in [each for each in readings if each.is_feature and each.role == "number"][:20]:
        values = table.numbers(each.name).values[order[:50_000]]
        near, far = (np.nansum(np.abs(values[n:] - values[:-n])) for n in (1, 7))
        smoothness.append(near < 0.7 * far)
    return bool(smoothness) and np.mean(smoothness) >= 0.5


def _starts_again(table: Table, clock: str) -> bool:
    """From one value. Survival times that are sorted within groups start anywhere."""
    order, starts = segments(table, [], (), clock)
    return len(starts) >= _FEWEST_RESTARTS and np.ptp(table.moments(clock)[order[starts]]) == 0


def _are_series(table: Table, readings: list[ColumnReading]) -> bool:
    """Many numbered columns, each much like the one before it."""
    inputs = [each for each in readings if each.is_input]
    stems = {re.sub(r"[\d.,]+", "", each.name) for each in inputs}
    if len(inputs) < 2 * _FEWEST_STEPS or len(stems) > 1 or {r.role for r in inputs} != {"number"}:
        return False
    rows = slice(None, None, 1 + table.count // 300)
    values = np.nan_to_num(np.column_stack([table.numbers(r.name).values[rows] for r in inputs]))
    is_picture = math.isqrt(len(inputs)) ** 2 == len(inputs) and not (values % 1).any()
    near, far = (np.abs(values[:, n:] - values[:, :-n]).mean() for n in (1, 7))
    return bool(near < 0.6 * far and not is_picture)

"""Tables that hold a series in each row, or labelled recordings."""

import math
import re
from dataclasses import replace

import numpy as np

from layerloom.data.assembly import Draft
from layerloom.data.dataset import ColumnReading
from layerloom.data.kinds.table.fitting import fit_features, fit_outputs
from layerloom.data.kinds.table.roles import names_individual
from layerloom.data.splitting import split, targets_of, with_rule
from layerloom.project.data_settings import DataSettings, Rows
from layerloom.runtime.base.errors import UserError, counted
from layerloom.runtime.kinds.recordings.windows import Recordings, segments
from layerloom.runtime.kinds.table.spelling import name_key
from layerloom.runtime.kinds.table.table import Table
from layerloom.runtime.model import encoders
from layerloom.runtime.model.encoders import Encoder
from layerloom.runtime.model.source import Array

_USUAL_WINDOW, _LONGEST_WHOLE = 128, 1024
_FEWEST_STEPS, _FEWEST_RESTARTS = 16, 4
_MOST_VALUES = 2**31
_TIME = re.compile(
    r"(t|time|timestamp|time ?step|step|frame|sample|seconds?|ms|tick)( ?[(\[]?m?s[)\]]?)?"
)


def rows_of(table: Table, readings: list[ColumnReading]) -> Rows:
    """What the rows of a table with a target seem to be."""
    if table.recording_column or _are_recordings(table, readings):
        return "recordings"
    return "series" if _are_series(table, readings) else "samples"


def from_row_series(table: Table, readings: list[ColumnReading], settings: DataSettings) -> Draft:
    readings = _numbers_alone(readings, "a series holds only numbers")
    targets = with_rule(targets_of(readings), table, readings, settings)
    splits = split(table, targets, settings)
    features = [each for each in readings if each.is_feature]
    steps = fit_features(table, features, splits.train, shifts=False)
    table.notes.append(f"Each row is taken as one series of {counted(len(steps), 'step')}.")
    inputs: dict[str, Encoder] = {"series": encoders.RowSeriesEncoder(steps)}
    outputs = fit_outputs(table, readings)
    return Draft("recordings", table, splits, targets, inputs, outputs, table, readings, "series")


def from_recordings(table: Table, readings: list[ColumnReading], settings: DataSettings) -> Draft:
    by, clock = _recording_columns(table, readings), _clock(readings)
    count = len(segments(table, by, (), clock)[1])
    if not by and count < _FEWEST_RESTARTS:
        raise UserError(
            f"{table.path}: to read recordings, give the column that names each row's recording "
            "the role identifier."
        )
    readings = [
        replace(each, role="ignore", reason="it is the time within a recording")
        if _is_time(each) and each.name not in settings.roles
        else replace(each, role="ignore", reason="a recording holds no text")
        if each.role == "text"
        else each
        for each in readings
    ]
    targets = with_rule(targets_of(readings), table, readings, settings)
    if by and settings.split_by.method == "auto" and not _spans_recordings(table, targets.by, by):
        targets = replace(targets, method="group", by=by)
    lengths = np.diff(segments(table, by, targets.classes, clock)[1], append=table.count)
    window = _window(lengths) if settings.series.window == "auto" else settings.series.window
    features = [each for each in readings if each.is_feature]
    if (2 * table.count + len(lengths) * window) * len(features) > _MOST_VALUES:
        raise UserError(f"{table.path}: windows of {window:,} need over {_MOST_VALUES:,} values.")
    windows = Recordings(table, by, window, targets.classes, clock)
    splits = split(windows, targets, settings)
    seen = np.zeros(table.count, bool)
    seen[windows.rows[splits.train]] = True
    channels = fit_features(table, features, np.flatnonzero(seen))
    padded = f"; {(lengths < window).sum():,} shorter ones repeat their last row"
    table.notes.append(
        f"{counted(count, 'recording')}, in {counted(windows.count, 'window')} of {window:,} "
        f"steps{padded * bool(lengths.min() < window)}."
    )
    encoder = encoders.RecordingEncoder(channels, window, by, len(lengths) > count, clock)
    outputs = fit_outputs(table, readings)
    inputs: dict[str, Encoder] = {"signal": encoder}
    rows: Rows = "auto" if table.recording_column else "recordings"
    return Draft("recordings", windows, splits, targets, inputs, outputs, table, readings, rows)


def _window(lengths: Array) -> int:
    if np.ptp(lengths) == 0 and lengths[0] <= _LONGEST_WHOLE:
        return int(lengths[0])
    usual = int(np.quantile(lengths, 0.25))
    return min(usual, max(_USUAL_WINDOW, min(_LONGEST_WHOLE, usual // 16)))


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
    return bool(table.groups([*by, *groups]).max() == table.groups(by, gaps_apart=False).max())


def _are_recordings(table: Table, readings: list[ColumnReading]) -> bool:
    by, targets = _recording_columns(table, readings), targets_of(readings)
    clock = _clock(readings)
    if not targets.columns or any(each.role == "text" for each in readings):
        return False
    is_timed = any(each.name == clock and each.role == "number" for each in readings)
    if not by and not (is_timed and _starts_again(table, clock)):
        return False
    order, starts = segments(table, by, targets.columns, clock)
    if np.median(np.diff(starts, append=table.count)) < _FEWEST_STEPS:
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

"""Which columns give a table's time, and which tell its series apart."""

import re
from itertools import combinations

import numpy as np

from layerloom.data.dataset import ColumnReading
from layerloom.data.kinds.table.choices import chosen_roles
from layerloom.data.splitting import with_rule
from layerloom.project.data_settings import DataSettings
from layerloom.runtime.kinds.series.timeline import PARTS, moments_of, part_in
from layerloom.runtime.kinds.table.spelling import name_key
from layerloom.runtime.kinds.table.table import Table
from layerloom.runtime.model.source import Array

_CALENDAR = re.compile(r"(.* )?(year|yr|date|datetime|timestamp|epoch|unix|m?jd)( .*)?")
# These could be measurements too, so they count only if the rows already follow them.
_STEPS = re.compile(
    r"(.* )?(t|time|step|period|cycle|quarter|month|week|day|hour|minute|second)s?( .*)?"
)
_FEW_REPEATS = 0.02  # of the rows, as when clocks go back
_MOST_KEYS_TRIED = 8
_SHORTEST_SERIES = 16


def clock_and_series(
    table: Table, readings: list[ColumnReading], settings: DataSettings
) -> tuple[list[str], list[str]]:
    """The time is the column that the user named, the first with dates, or one named as a time."""
    others = [each for each in readings if not each.is_target]
    if settings.split_by.method == "time" and settings.split_by.columns:
        return _completed(table, others, with_rule(table, readings, settings).by)
    if dated := [each.name for each in others if each.role == "date"]:
        return _completed(table, others, dated[:1])
    chosen = chosen_roles(table.columns, settings)
    # A year that is also to be an input still orders the rows.
    names = [each.name for each in others if each.name not in chosen or _is_calendar(each.name)]
    for name in sorted(filter(is_named_as_time, names), key=_is_calendar, reverse=True):
        if np.isnan(table.numbers(name).values).mean() < 0.5:
            clock, by = _completed(table, others, [name])
            if _gives_order(table, clock, by):
                return clock, by
    return [], _named_series(table, others)


def is_named_as_time(name: str) -> bool:
    return _is_calendar(name) or bool(_STEPS.fullmatch(name_key(name)))


def _is_calendar(name: str) -> bool:
    return bool(_CALENDAR.fullmatch(name_key(name)))


def _completed(
    table: Table, readings: list[ColumnReading], clock: list[str]
) -> tuple[list[str], list[str]]:
    """Where a time repeats, either other columns name the series or finer ones go on with it."""
    finer = _finer_columns(table, readings, clock[0])
    named = _named_series(table, readings)
    while True:
        moments = moments_of(table, clock)
        if _is_single(table, moments, named):
            return clock, named
        if by := _series_columns(table, readings, moments):
            return clock, by
        if not finer:
            return clock + _numbering_column(table, readings, clock, named), named
        clock = [*clock, finer.pop(0)]


def _finer_columns(table: Table, readings: list[ColumnReading], first: str) -> list[str]:
    found = {part_in(table, each.name): each.name for each in reversed(readings)}
    parts = ["time"] if "time" in found else ["hour", "minute"]
    if table.syntax(first).role != "date":
        if not re.fullmatch("year|yr|yyyy", name_key(first)):
            return []
        within = ["month", "day"] if "month" in found else ["day"] if "day" in found else PARTS
        parts = [part for part in within if part not in ("hour", "minute")] + parts
    return [found[part] for part in parts if part in found]


def _numbering_column(
    table: Table, readings: list[ColumnReading], clock: list[str], by: list[str]
) -> list[str]:
    """One that numbers the rows of each time, as a period does within a year."""
    most = np.bincount(table.groups([*by, *clock], missing_apart=False)).max()
    for name in (each.name for each in readings if is_named_as_time(each.name)):
        recurs = not part_in(table, name) and len(table.labels(name).values) <= most
        if recurs and _is_single(table, moments_of(table, [*clock, name]), by):
            return [name]
    return []


def _named_series(table: Table, readings: list[ColumnReading]) -> list[str]:
    if table.recording_column:
        return [table.recording_column]
    by = [each.name for each in readings if each.repeats]
    return by if _mean_length(table, by) >= _SHORTEST_SERIES else []


def _mean_length(table: Table, by: list[str]) -> float:
    return table.count / int(table.groups(by, missing_apart=False).max() + 1)


def _series_columns(table: Table, readings: list[ColumnReading], moments: Array) -> list[str]:
    """The first column, or else the first two or three, that leave one row for each time."""
    most = 3 * np.unique(moments, return_counts=True)[1].max()
    names = [
        each.name
        for each in sorted(readings, key=lambda each: each.role == "number")
        if not (each.role == "date" or is_named_as_time(each.name) or part_in(table, each.name))
        and not (each.role == "number" and (table.numbers(each.name).values % 1 > 0).any())
        and 1 < len(table.cells(each.name).written.values) <= min(most, table.count / 3)
    ][:_MOST_KEYS_TRIED]
    options = (list(each) for size in (1, 2, 3) for each in combinations(names, size))
    return next(
        (by for by in options if _is_single(table, moments, by) and _mean_length(table, by) >= 3),
        [],
    )


def _is_single(table: Table, moments: Array, by: list[str]) -> bool:
    """Whether each series has one row for each time."""
    owners = table.groups(by, missing_apart=False)
    order = np.lexsort((moments, owners))
    repeats = (np.diff(moments[order]) == 0) & (np.diff(owners[order]) == 0)
    return bool(repeats.sum() <= _FEW_REPEATS * table.count)


def _gives_order(table: Table, clock: list[str], by: list[str]) -> bool:
    moments, owners = moments_of(table, clock), table.groups(by, missing_apart=False)
    order = np.argsort(owners, kind="stable")
    steps = np.nan_to_num(np.diff(moments[order])[np.diff(owners[order]) == 0])
    is_sortable = _is_calendar(clock[0]) and _is_single(table, moments, by)
    return bool(steps.any() and ((steps >= 0).all() or (steps <= 0).all() or is_sortable))

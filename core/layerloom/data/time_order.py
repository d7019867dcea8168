"""Which column puts a series in order of time, and what is irregular about it."""

import re

import numpy as np

from layerloom.data.dataset import ColumnReading
from layerloom.data.splitting import with_rule
from layerloom.project.data_settings import DataSettings
from layerloom.runtime.cells import name_key
from layerloom.runtime.errors import Caution, counted, listed
from layerloom.runtime.sampling import Targets
from layerloom.runtime.tables import Table

_CALENDAR = re.compile(r"(.* )?(year|yr|date|datetime|timestamp|epoch|m?jd)( .*)?")
# These could be measurements too, so they count only if the rows already follow them.
_STEPS = re.compile(r"(.* )?(t|time|step|period|quarter|month|week|day|hour|minute|second)s?( .*)?")
_HOLE = 5  # usual steps; a long weekend is none


def order_column(table: Table, readings: list[ColumnReading], settings: DataSettings) -> list[str]:
    """The one that the user named, or the first with dates, or numbers named as a time; or none."""
    if settings.split_by.method == "time" and settings.split_by.columns:
        return with_rule(Targets([], []), table, readings, settings).by
    others = [each for each in readings if not each.is_target]
    names = [each.name for each in others if each.role == "date"]
    unruled = [each.name for each in others if each.name not in settings.roles]
    return names[:1] or [name for name in unruled if _gives_order(table, name)][:1]


def in_time_order(table: Table, by: list[str], readings: list[ColumnReading]) -> Table:
    if by:
        table = table.oldest_first(by[0])
        table.notes.append(f"The rows are taken as equal steps in {by[0]!r}, oldest first.")
        is_date = any(each.name == by[0] and each.role == "date" for each in readings)
        _note_holes(table, by[0], is_date)
        return table
    unread = [
        each.name
        for each in readings
        if each.role in ("identifier", "ignore") and _is_named_as_time(each.name)
    ]
    if unread:
        table.notes.append(
            Caution(
                f"{listed(unread, 3)} gives no order in time, so the first row is taken as the "
                "oldest. If it is not, write the times as 2026-01-31 13:00, or sort the rows."
            )
        )
    else:
        table.notes.append(
            "The rows are taken as equal steps in time, oldest first. To order them by a column, "
            "split by time in that column."
        )
    return table


def _is_named_as_time(name: str) -> bool:
    return any(each.fullmatch(name_key(name)) for each in (_CALENDAR, _STEPS))


def _gives_order(table: Table, name: str) -> bool:
    if table.holds_dates(name):
        return True
    if not _is_named_as_time(name):
        return False
    values = table.numbers(name).values
    steps = np.diff(values[~np.isnan(values)])
    if len(steps) < table.count / 2 or not steps.any():
        return False
    is_sortable = _CALENDAR.fullmatch(name_key(name)) and len(np.unique(values)) == table.count
    return bool((steps >= 0).all() or (steps <= 0).all() or is_sortable)


def _note_holes(table: Table, name: str, is_date: bool) -> None:
    steps = np.diff(table.dates(name).seconds if is_date else table.moments(name))
    if not (steps > 0).any():
        return
    usual = np.median(steps[steps > 0])
    if holes := np.count_nonzero(steps > _HOLE * usual):
        row, labels = int(np.nanargmax(steps)), table.labels(name)
        table.notes.append(
            Caution(
                f"{name!r} has {counted(int(holes), 'hole')}; the longest, of "
                f"{steps[row] / usual:,.0f} steps, is from {labels.at(row)} to "
                f"{labels.at(row + 1)}. Windows take the rows on either side as neighbours, unless "
                "each missing step has a row with an empty target."
            )
        )

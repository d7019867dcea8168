"""The rows of one series or several, in order of time."""

import re
from collections.abc import Sequence

import numpy as np

from ...base.errors import UserError, listed
from ...model.source import Array
from ..table.dates import DAY
from ..table.spelling import name_key
from ..table.table import Table

# Parts of a time that have columns of their own, coarse to fine, with their names.
PARTS = {
    "quarter": "quarter|qtr",
    "month": "month|mo|mon|mnth|mm",
    "week": "week|wk",
    "day": "day|dy|dd|doy|day of (the )?(year|month)",
    "hour": "hour|hr|hh",
    "minute": "minute|min",
}
_SECONDS = {"week": 7 * DAY, "day": DAY, "hour": 3600, "minute": 60}
_MOST_SHARED = 0.1  # of the rows
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")


def part_in(table: Table, column: str) -> str:
    """One of PARTS, "time" for a time of day, or nothing."""
    if table.shown(column).duration in ("hours", "minutes"):
        return "time"
    return next(
        (part for part, names in PARTS.items() if re.fullmatch(names, name_key(column))), ""
    )


def moments_of(table: Table, clock: Sequence[str]) -> Array:
    """`clock` is one column; or a year or a date followed by finer parts, which give seconds."""
    is_date = _is_date(table, clock[0])
    moments = table.dates(clock[0]) if is_date else table.moments(clock[0]).astype(float)
    parts = {part_in(table, name): _counts(table, name) for name in clock[1:]}
    if parts and not is_date:
        within = parts.get("month", 3 * parts.get("quarter", np.ones(1)) - 2)
        months = 12 * (moments - 1970) + within - 1
        moments = np.nan_to_num(months).astype("M8[M]").astype("M8[s]").astype(float) + 0 * months
    finer = (parts[part] * size for part, size in (_SECONDS | {"time": 1}).items() if part in parts)
    return sum(finer, moments)


class Timeline:
    """The columns `by` tell the series apart. Without a `clock`, the first row is the oldest."""

    def __init__(self, table: Table, clock: Sequence[str], by: Sequence[str]) -> None:
        self.table, self.clock, self.by = table, list(clock), list(by)
        owners = table.groups(by, missing_apart=False)
        self.order = np.argsort(owners, kind="stable")
        self.owners = owners[self.order]
        self.moments = np.full(table.count, np.nan)
        self.is_dated = bool(clock) and (_is_date(table, clock[0]) or len(clock) > 1)
        if clock:
            moments = moments_of(table, clock)
            self.order = self._oldest_first(moments, self.is_dated)
            self.moments = moments[self.order]
        # The time from each row to the next of its series; NaN where that is not known.
        self.steps: Array = np.where(np.diff(self.owners) == 0, np.diff(self.moments), np.nan)

    @property
    def usual_step(self) -> float:
        forwards = self.steps[self.steps > 0]
        return float(np.median(forwards)) if len(forwards) else 0.0

    @property
    def shares_times(self) -> bool:
        """Whether times repeat more than clocks going back, or a few copied rows, explain."""
        return bool((self.steps == 0).sum() > _MOST_SHARED * self.table.count)

    def written(self, columns: Sequence[str], places: Array) -> list[str]:
        cells = (
            self.table.cells(name).written.take(self.order[places]).texts() for name in columns
        )
        return [" ".join(each) for each in zip(*cells, strict=True)]

    def _oldest_first(self, moments: Array, are_seconds: bool) -> Array:
        """Rows of one time keep their sequence."""
        table, name = self.table, listed(self.clock)
        known = np.flatnonzero(~np.isnan(moments[self.order]))
        steps = np.diff(moments[self.order[known]]) * (np.diff(self.owners[known]) == 0)
        if (steps >= 0).all():
            return self.order
        if (steps <= 0).all():
            table.notes.append(f"The rows ran backwards in {name}, so they are reversed.")
            return self.order[np.lexsort((-self.order, self.owners))]
        ordered: Array = self.order[np.lexsort((moments[self.order], self.owners))]
        is_new = (np.diff(moments[ordered]) != 0) | (np.diff(self.owners) != 0)
        if len(known) == table.count and is_new.all():
            table.notes.append(f"The rows are sorted by {name}.")
            return ordered
        if are_seconds and (steps < 0).sum() <= 0.001 * len(steps) and steps.min() >= -3600:
            return self.order  # Clocks go back in autumn.
        place = known[[np.argmax(steps < 0) + 1]]
        raise UserError(
            f"{table.path}, row {self.order[place[0]] + 1} of the data: {name} goes back to "
            f"{self.written(self.clock, place)[0]}, and times repeat or are missing, so the order "
            "is unclear. A forecast needs one row for each step in time of each series."
        )


def _is_date(table: Table, column: str) -> bool:
    """A year such as 1990 stays a number, whatever its role."""
    return (
        table.syntax(column).role == "date"
        and not np.fmax.reduce(table.numbers(column).values) < 10_000
    )


def _counts(table: Table, column: str) -> Array:
    """Numbers, also where they are written as March or Q1."""
    values = table.numbers(column)
    if not values.unreadable.any():
        return values.values.astype(float)
    labels = table.labels(column)
    months = {name: number for number, name in enumerate(_MONTHS, 1)}
    counts = [
        months.get(label[:3].lower(), float(re.sub(r"\D", "", label) or "nan"))
        for label in labels.values
    ]
    return np.array([*counts, np.nan])[labels.codes]

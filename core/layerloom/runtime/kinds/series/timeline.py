"""The rows of one series or several, in order of time."""

import re
from collections.abc import Sequence

import numpy as np

from ...base.errors import UserError, counted, listed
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
LONGEST_FILLED = 5  # usual steps from one row to the next; a long weekend is within it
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
    """`clock` is one column; or a year or a date followed by finer parts, which give seconds.

    A last part of no known length, such as a period, gives only the order, and so ranks.
    """
    if clock[1:] and not part_in(table, clock[-1]):
        coarse, fine = moments_of(table, clock[:-1]), np.nan_to_num(_counts(table, clock[-1]))
        ranks = np.unique(np.column_stack([coarse, fine]), axis=0, return_inverse=True)[1]
        return np.where(np.isnan(coarse), np.nan, ranks.ravel())
    is_date = _is_date(table, clock[0])
    moments = table.dates(clock[0]) if is_date else table.moments(clock[0]).astype(float)
    parts = {part_in(table, name): _counts(table, name) for name in clock[1:]}
    hours = parts.get("hour", np.zeros(0))
    if (hours >= 100).any() and not (hours % 100 >= 60).any():
        parts["hour"] = hours // 100 + hours % 100 / 60  # 2330 is half past eleven.
    if parts and not is_date:
        within = parts.get("month", 3 * parts.get("quarter", np.ones(1)) - 2)
        months = 12 * (moments - 1970) + within - 1
        moments = np.nan_to_num(months).astype("M8[M]").astype("M8[s]").astype(float) + 0 * months
    finer = (parts[part] * size for part, size in (_SECONDS | {"time": 1}).items() if part in parts)
    return sum(finer, moments)


def files_follow_on(table: Table, clock: Sequence[str]) -> bool:
    """Whether each file starts where another ends, as the years of one series do."""
    moments, files = moments_of(table, clock), table.groups([table.recording_column])
    order = np.lexsort((files, moments))[: np.count_nonzero(~np.isnan(moments))]
    steps, is_seam = np.diff(moments[order]), np.diff(files[order]) != 0
    return bool(
        0 < is_seam.sum() == len(np.unique(files[order])) - 1
        and np.median(steps[is_seam]) <= LONGEST_FILLED * np.median(steps)
    )


class Timeline:
    """The columns `by` tell the series apart. Without a `clock`, the first row is the oldest."""

    def __init__(self, table: Table, clock: Sequence[str], by: Sequence[str]) -> None:
        self.table, self.clock, self.by = table, list(clock), list(by)
        owners = table.groups(by, missing_apart=False)
        self.order = np.argsort(owners, kind="stable")
        self.owners = owners[self.order]
        self.moments = np.full(table.count, np.nan)
        self.is_dated = bool(
            part_in(table, clock[-1]) if clock[1:] else clock and _is_date(table, clock[0])
        )
        if clock:
            moments = moments_of(table, clock)
            self.order = self._oldest_first(moments)
            self.moments, self.owners = moments[self.order], owners[self.order]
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

    def _oldest_first(self, moments: Array) -> Array:
        """Rows of one time keep their sequence, but for the copies that joined exports have."""
        table, name = self.table, listed(self.clock)
        known = np.flatnonzero(~np.isnan(moments[self.order]))
        steps = np.diff(moments[self.order[known]]) * (np.diff(self.owners[known]) == 0)
        is_newest_first = (steps < 0).sum() > (steps > 0).sum()
        slips = np.flatnonzero(steps > 0 if is_newest_first else steps < 0)
        if len(slips) and len(known) == table.count:
            ordered: Array = self.order[np.lexsort((moments[self.order], self.owners))]
            repeats = (np.diff(moments[ordered]) == 0) & (np.diff(self.owners) == 0)
            used = [n for n in table.columns if table.syntax(n).role in ("number", "category")]
            if not np.diff(table.digests(used)[ordered])[repeats].any():
                copies = f", without {counted(int(repeats.sum()), 'repeated row')}"
                table.notes.append(
                    f"The rows are sorted by {name}{copies if repeats.any() else ''}."
                )
                return np.delete(ordered, np.flatnonzero(repeats) + 1)
        back = abs(steps[slips])  # Clocks go back in autumn, by an hour less one step.
        most = max(0.001 * len(steps), self.owners[-1] + 1 if (back >= 1800).all() else 0)
        if not len(back) or (self.is_dated and len(back) <= most and back.max() <= 3600):
            if not is_newest_first:
                return self.order
            table.notes.append(f"The rows ran backwards in {name}, so they are reversed.")
            return self.order[np.lexsort((-self.order, self.owners))]
        place = known[slips[:1] + 1]
        raise UserError(
            f"{table.path}, row {self.order[place[0]] + 1} of the data: {name} turns back to "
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

"""Rows that are the sums of other rows, whatever they are called."""

import numpy as np

from layerloom.runtime.kinds.table.table import Table
from layerloom.runtime.model.source import Array

_ROWS, _MOST_COLUMNS, _NEAR_ROWS = range(10, 50_000), 8, 100
_ROUNDING, _FEWEST_CELLS = 1e-3, 20
_LEVELS = np.array([1, 2, 3])[:, None, None]  # Above a grand total, subtotals double the sum.


def total_rows(table: Table, rows: Array) -> list[int]:
    """Those of the rows that are totals and subtotals, below their samples or above them."""
    names = [n for n in table.columns if table.syntax(n).role == "number"][-_MOST_COLUMNS:]
    if not names or len(rows) not in _ROWS:
        return []
    values = np.nan_to_num([table.numbers(name).values[rows].astype(float) for name in names])
    for order, columns in ((rows, values), (rows[::-1], values[:, ::-1])):
        usual = np.median(abs(columns[:, -_NEAR_ROWS:]), axis=1)
        for last in range(len(rows) - 1, len(rows) - (4 if order is rows else 2), -1):
            is_large = 2 * sum(abs(columns[:, last]) > 1.5 * usual) >= sum(columns[:, last] != 0)
            if is_large and (totals := _totals_up_from(last, columns)):
                return order[totals].tolist()  # type: ignore[no-any-return]
    return []


def _totals_up_from(last: int, columns: Array) -> list[int]:
    """Chance may give one sum, but not sums that account for every row up to the first."""
    before = np.cumsum(columns, axis=1) - columns
    totals, row, matches = list[int](), last, np.zeros(len(columns))
    while row > 0 and len(totals) < 5 + (last - row) / 2.5:  # Rows in pairs are only copies.
        if not (found := _summed(row, columns, before)):
            return []
        totals.append(row)
        row = found[0] - 1
        matches[found[1]] += 1
    if row >= 0 or len(totals) > last / 2.5:
        return []
    # Small counts do add up by chance, so the totals must be large or the values varied.
    sizes = abs(columns[matches > 0.8 * len(totals), : last + 1])
    samples = np.delete(sizes, totals, axis=1)
    outgrows = np.median(sizes[:, totals], axis=1) > 2 * samples.max(axis=1)
    is_varied = sum(len(np.unique(each)) > 20 for each in samples) > 1
    return totals if (outgrows.any() or is_varied) and samples.size >= _FEWEST_CELLS else []


def _summed(row: int, columns: Array, before: Array) -> tuple[int, Array] | None:
    """The row below the next total up, and the columns that add up, if half of them do."""
    if not (used := columns[:, row] != 0).any():
        return None
    for top in dict.fromkeys((max(0, row - _NEAR_ROWS), 0)):  # Most subtotals need only the first.
        shares = (before[used, row, None] - before[used, top:row]) / columns[used, row, None]
        errors = np.minimum(abs(shares - _LEVELS), _ROUNDING).round(9)
        level, start = divmod(int(errors.sum(axis=1).argmin()), row - top)
        if np.mean(errors[level, :, start] == 0) >= 0.5:
            break
    adding = np.flatnonzero(used)[errors[level, :, start] < _ROUNDING]
    return (row if level else top + start, adding) if 2 * len(adding) >= used.sum() else None

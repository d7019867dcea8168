"""Columns that tell the time, whatever they are called."""

import numpy as np

from layerloom.runtime.kinds.table.table import Table

_FEWEST_TICKS, _TICKS_PER_RESTART = 4, 15
_ROWS_TRIED = 200_000


def steady_directions(table: Table, names: list[str], by: list[str]) -> dict[str, int]:
    """1 for each column that rises steadily in the series that `by` tell apart, -1 if it falls.

    A clock may stand still for some rows, pause, and now and then start again.
    """
    owners = table.groups(by, missing_apart=False)
    order = np.argsort(owners, kind="stable")[:_ROWS_TRIED]
    owners, found = owners[order], {}
    for name in names:
        steps = np.nan_to_num(np.diff(table.numbers(name).values[order])) * (np.diff(owners) == 0)
        sign = 1 if (steps > 0).sum() >= (steps < 0).sum() else -1
        is_tick = sign * steps > 0
        ticks = sign * steps[is_tick]
        in_each = np.bincount(owners[1:], is_tick, owners[-1] + 1)
        if (
            np.mean(in_each >= _FEWEST_TICKS) >= 0.9
            and len(ticks) >= _TICKS_PER_RESTART * (sign * steps < 0).sum()
            and np.mean(abs(ticks / np.median(ticks) - 1) < 0.5) > 2 / 3
        ):
            found[name] = sign
    return found

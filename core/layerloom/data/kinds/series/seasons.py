"""How many steps a series takes to repeat itself, and the window that follows from that."""

import numpy as np

from layerloom.runtime.kinds.series.timeline import Timeline
from layerloom.runtime.kinds.table.dates import PERIODS
from layerloom.runtime.model.source import Array

_LONGEST = 200  # steps. A longer cycle, such as the days of a year, is left to the date's waves.
_SEEN = 0.7  # Only the start of a series is looked at, since its end is for testing.
_LEAST_WINDOW, _LONGEST_WINDOW, _SEASONS_IN_WINDOW = 30, 340, 4
_FEWEST_CYCLES, _CHANCE = 4, 1e-6  # for a season that the calendar does not suggest


def find_seasons(timeline: Timeline, column: str) -> list[int]:
    """Those of the calendar, or else any that the values show. The strongest comes first."""
    longest = timeline.owners == np.bincount(timeline.owners).argmax()
    values = timeline.table.numbers(column).values[timeline.order[longest]]
    values = values[: round(_SEEN * len(values))].astype(float)
    known = np.flatnonzero(~np.isnan(values))
    most = min(_LONGEST, len(known) // 2)
    if most < 2:
        return []
    values = np.interp(np.arange(len(values)), known, values[known])
    step = timeline.usual_step if timeline.is_dated else 0
    seasons = [round(period / step) for period in PERIODS.values()] if step else []
    seasons = [each for each in seasons if 2 <= each <= most]
    shown = _strongest_cycle(values, min(most, len(values) // _FEWEST_CYCLES))
    if shown and not any(abs(each - shown) <= each // 50 for each in seasons):
        seasons.append(shown)
    return sorted(seasons, key=lambda each: np.var(values[each:] - values[:-each]))


def window_for(seasons: list[int], horizon: int, length: int) -> int:
    """Some whole seasons, if a series of this length leaves enough windows to learn from."""
    season = max(seasons, default=1)
    wanted = max(_LEAST_WINDOW, min(_SEASONS_IN_WINDOW * season, _LONGEST_WINDOW), 2 * horizon)
    room = (length - horizon) // (3 if seasons else 5)
    # A trend and a season can only be told apart from noise in more than one season.
    needed = max(season + 1, min(2 * season + 1, (length - horizon) // 2)) if seasons else 1
    return min(wanted, max(room, needed))


def _strongest_cycle(values: Array, most: int) -> int:
    """The period whose average pattern explains the most beyond chance, or 0."""
    from scipy.special import fdtrc

    changes = np.diff(values)
    changes = changes.clip(*np.quantile(changes, [0.01, 0.99]))
    ratios = {period: _variance_ratio(changes, period) for period in range(2, most + 1)}
    # A multiple of the period explains as much, but with more numbers.
    best = max(ratios, key=lambda period: (ratios[period] - 1) * (period - 1) ** 0.5, default=0)
    return best if best and fdtrc(best - 1, len(changes) - best, ratios[best]) < _CHANCE else 0


def _variance_ratio(changes: Array, period: int) -> float:
    """Between the places in the cycle, over that within them: the F of an analysis of variance."""
    phases = np.arange(len(changes)) % period
    means = np.bincount(phases, changes) / np.bincount(phases)
    within = np.square(changes - means[phases]).sum() / (len(changes) - period)
    between = np.square(means[phases] - changes.mean()).sum() / (period - 1)
    return float(between / (within + 1e-12 * between or 1))

"""How far a score might move on other samples like these: 95% intervals."""

import math

import numpy as np

from layerloom.scoring.metrics import Classified
from layerloom.training.scorer import Evaluation

_Z = 1.959964
_MOST_RESAMPLES, _FEWEST_RESAMPLES, _SAMPLES_DRAWN = 1000, 200, 1_000_000


def intervals(evaluation: Evaluation) -> dict[str, tuple[float, float]]:
    """Percentiles of the bootstrap; for accuracy Wilson's interval, which holds at 100% too."""
    count, random = len(evaluation.rows), np.random.default_rng(0)
    resamples = min(max(_SAMPLES_DRAWN // count, _FEWEST_RESAMPLES), _MOST_RESAMPLES)
    draws = (np.bincount(random.integers(count, size=count), None, count) for _ in range(resamples))
    scores = [evaluation.scores(weights) for weights in draws]
    found = {}
    for name in list(scores[0])[1:]:
        if values := [each[name] for each in scores if math.isfinite(each[name])]:
            low, high = np.quantile(values, [0.025, 0.975]).tolist()
            found[name] = low, high
    for output, outcome in evaluation.outcomes.items():
        if isinstance(outcome, Classified):
            name = f"{output}.accuracy" if len(evaluation.outcomes) > 1 else "accuracy"
            found[name] = _wilson(int(outcome.tally.hits.sum()), count)
    return found


def _wilson(hits: int, count: int) -> tuple[float, float]:
    centre = (hits + _Z**2 / 2) / (count + _Z**2)
    reach = _Z * math.sqrt(hits * (count - hits) / count + _Z**2 / 4) / (count + _Z**2)
    return max(centre - reach, 0), min(centre + reach, 1)

"""The scores of all Outputs on some samples, and their 95% intervals."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from layerloom.runtime.model.source import Array

_Z = 1.959964
_MOST_RESAMPLES, _FEWEST_RESAMPLES, _SAMPLES_DRAWN = 1000, 200, 1_000_000


@dataclass(frozen=True, eq=False)
class Evaluation:
    rows: Array
    loss: float
    outcomes: dict[str, Any]  # by the Output's name, the Outcome of its kind of target

    def scores(self, weights: Array | None = None) -> dict[str, float]:
        """The loss, then the metric to lead with, then the others."""
        scores = {"loss": self.loss}
        for output, outcome in self.outcomes.items():
            scores |= {self.named(output, n): v for n, v in outcome.scores(weights).items()}
        return scores

    def named(self, output: str, metric: str) -> str:
        return f"{output}.{metric}" if len(self.outcomes) > 1 else metric


def intervals(evaluation: Evaluation) -> dict[str, tuple[float, float]]:
    """Percentiles of the bootstrap; for a share of samples Wilson's, which holds at 100% too."""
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
        for name, hits in outcome.hits().items():
            found[evaluation.named(output, name)] = _wilson(hits, count)
    return found


def _wilson(hits: int, count: int) -> tuple[float, float]:
    centre = (hits + _Z**2 / 2) / (count + _Z**2)
    reach = _Z * math.sqrt(hits * (count - hits) / count + _Z**2 / 4) / (count + _Z**2)
    return max(centre - reach, 0), min(centre + reach, 1)

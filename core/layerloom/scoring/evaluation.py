"""The scores of all Outputs on some samples, and their 95% intervals."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from itertools import islice
from typing import Any

import numpy as np

from layerloom.runtime.model.source import Array
from layerloom.scoring.target import Outcome

_FEWEST_BLOCKS = 5
_FEWEST_SAMPLES = 3  # Resampling fewer would show hardly any of the doubt.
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
    count = len(evaluation.rows)
    scores = [evaluation.scores(weights) for weights in resamples(evaluation)]
    found = {}
    for name in list(scores[0])[1:] if scores else ():
        if span := middle_of([each[name] for each in scores]):
            found[name] = span
    for output, outcome in evaluation.outcomes.items():
        for name, hits in outcome.hits().items():
            found[evaluation.named(output, name)] = _wilson(hits, count)
    return found


def resamples(evaluation: Evaluation) -> Iterator[Array]:
    """How often each sample counts in each. Samples that share their luck are drawn in blocks."""
    count, random = len(evaluation.rows), np.random.default_rng(0)
    if count < _FEWEST_SAMPLES:
        return
    block = max(getattr(each, "block", 1) for each in evaluation.outcomes.values())
    block = max(1, min(block, count // _FEWEST_BLOCKS))
    for _ in range(min(max(_SAMPLES_DRAWN // count, _FEWEST_RESAMPLES), _MOST_RESAMPLES)):
        starts = random.integers(count, size=-(-count // block))
        drawn = (starts[:, None] + np.arange(block)).ravel()[:count] % count
        yield np.bincount(drawn, None, count)


def interval_within(evaluation: Evaluation, members: Array) -> tuple[float, float] | None:
    """Of the first score, among some of the samples."""
    outcome, count = next(iter(evaluation.outcomes.values())), int(members.sum())
    if next(iter(outcome.scores())) in outcome.hits():
        return _wilson(round(count * outcome.leading(members.astype(int))), count)
    drawn = (weights * members for weights in islice(resamples(evaluation), _FEWEST_RESAMPLES))
    return middle_of([outcome.leading(each) for each in drawn if each.any()]) if count > 1 else None


def middle_of(values: Sequence[float]) -> tuple[float, float] | None:
    """The ends of the middle 95%."""
    if not (finite := list(filter(math.isfinite, values))):
        return None
    low, high = np.quantile(finite, [0.025, 0.975]).tolist()
    return low, high


def pooled(parts: Sequence[Evaluation]) -> Evaluation:
    """As if the samples of all the parts had been scored together."""
    sizes = [len(each.rows) for each in parts]
    loss = float(np.average([each.loss for each in parts], weights=sizes))
    outcomes = {name: _joined([e.outcomes[name] for e in parts]) for name in parts[0].outcomes}
    return Evaluation(np.concatenate([each.rows for each in parts]), loss, outcomes)


def _joined(values: list[Any]) -> Any:
    """An outcome's arrays and lists have an entry for each sample. The rest is the first one's."""
    if any(each is None for each in values):
        return None
    match first := values[0]:
        case np.ndarray() if first.ndim == 2 and first.dtype.kind == "i":
            # Each part's sequences are as long as its longest, with -1 after their ends.
            longest = max(each.shape[1] for each in values)
            return np.concatenate([_filled_up(each, longest) for each in values])
        case np.ndarray():
            return np.concatenate(values)
        case list():
            return [entry for each in values for entry in each]
        case Outcome():
            names = (field.name for field in fields(values[0]))
            joined = {name: _joined([getattr(each, name) for each in values]) for name in names}
            return replace(values[0], **joined)
    return first


def _filled_up(rows: Array, length: int) -> Array:
    return np.pad(rows, [(0, 0), (0, length - rows.shape[1])], constant_values=-1)


def _wilson(hits: int, count: int) -> tuple[float, float]:
    centre = (hits + _Z**2 / 2) / (count + _Z**2)
    reach = _Z * math.sqrt(hits * (count - hits) / count + _Z**2 / 4) / (count + _Z**2)
    return max(centre - reach, 0), min(centre + reach, 1)

"""The scores of all Outputs on some samples, and their 95% intervals."""

import math
from collections.abc import Iterable, Iterator, Sequence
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
    groups: Array | None = None  # equal for samples that share their luck, as one subject's do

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
    scores = [evaluation.scores(weights) for weights in resamples(evaluation)]
    everyone = np.ones(len(evaluation.rows), bool)
    found = {}
    for name in list(scores[0])[1:] if scores else ():
        if span := middle_of([each[name] for each in scores]):
            found[name] = span
    for output, outcome in evaluation.outcomes.items():
        for name, hits in outcome.hits().items():
            drawn = [each[evaluation.named(output, name)] for each in scores]
            found[evaluation.named(output, name)] = _of_share(evaluation, everyone, hits, drawn)
    return found


def resamples(evaluation: Evaluation) -> Iterator[Array]:
    """How often each sample counts in each. Those that share their luck are drawn together."""
    count, random = len(evaluation.rows), np.random.default_rng(0)
    if count < _FEWEST_SAMPLES:
        return
    block = max(getattr(each, "block", 1) for each in evaluation.outcomes.values())
    block = max(1, min(block, count // _FEWEST_BLOCKS))
    units = _units(evaluation)
    size = int(units.max()) + 1
    for _ in range(min(max(_SAMPLES_DRAWN // count, _FEWEST_RESAMPLES), _MOST_RESAMPLES)):
        starts = random.integers(size, size=-(-size // block))
        drawn = (starts[:, None] + np.arange(block)).ravel()[:size] % size
        yield np.bincount(drawn, None, size)[units]


def _units(evaluation: Evaluation) -> Array:
    """Each sample's group, numbered from 0; or its own number, if the groups are too few."""
    groups = evaluation.groups
    units = None if groups is None else np.unique(groups, return_inverse=True)[1]
    if units is None or not _FEWEST_SAMPLES <= units.max() + 1 < len(units):
        return np.arange(len(evaluation.rows))
    return units


def _of_share(
    evaluation: Evaluation, members: Array, hits: int, drawn: Iterable[float]
) -> tuple[float, float]:
    """Wilson's, for as many independent samples as would vary like the share in its resamples."""
    count, groups = int(members.sum()), len(np.unique(_units(evaluation)[members]))
    share, worth = hits / count, float(groups)
    if 1 < groups < count and (variance := np.var(list(drawn)) * groups / (groups - 1)):
        worth = min(max(groups, share * (1 - share) / variance), count)
    return _wilson(share * worth, worth)


def interval_within(evaluation: Evaluation, members: Array) -> tuple[float, float] | None:
    """Of the first score, among some of the samples."""
    outcome, count = next(iter(evaluation.outcomes.values())), int(members.sum())
    drawn = (weights * members for weights in islice(resamples(evaluation), _FEWEST_RESAMPLES))
    scores = (outcome.leading(each) for each in drawn if each.any())
    if next(iter(outcome.scores())) in outcome.hits():
        hits = round(count * outcome.leading(members.astype(int)))
        return _of_share(evaluation, members, hits, scores)
    return middle_of(list(scores)) if count > 1 else None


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
    rows, groups = (_joined([getattr(e, name) for e in parts]) for name in ("rows", "groups"))
    return Evaluation(rows, loss, outcomes, groups)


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


def _wilson(hits: float, count: float) -> tuple[float, float]:
    centre = (hits + _Z**2 / 2) / (count + _Z**2)
    reach = _Z * math.sqrt(max(0, hits * (count - hits)) / count + _Z**2 / 4) / (count + _Z**2)
    return max(centre - reach, 0), min(centre + reach, 1)

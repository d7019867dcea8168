"""How one Output did on some samples, and the scores that follow.

They are NumPy and not scikit-learn, whose import takes longer than a short run; tests hold them to
it. `weights` says how often each sample counts, which is how intervals resample.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from layerloom.runs.history import Scores
from layerloom.runtime.model.source import Array


@dataclass(frozen=True, eq=False)
class Tally:
    """For each class: how often it was the truth, was chosen, and was both."""

    true: Array
    chosen: Array
    hits: Array

    @classmethod
    def of(cls, truth: Array, chosen: Array, classes: int, weights: Array | None = None) -> "Tally":
        hits = (truth == chosen) * (1 if weights is None else weights)
        counted = (truth, weights), (chosen, weights), (truth, hits)
        return cls(*(np.bincount(labels, each, classes) for labels, each in counted))

    @property
    def precision(self) -> Array:
        return _share(self.hits, self.chosen)

    @property
    def recall(self) -> Array:
        return _share(self.hits, self.true)

    def scores(self) -> Scores:
        return {
            "accuracy": float(self.hits.sum() / self.true.sum()),
            "balanced_accuracy": float(self.recall[self.true > 0].mean()),
        }


class Ranking:
    """One class against the rest, at each threshold from the highest down."""

    def __init__(self, is_member: Array, probabilities: Array) -> None:
        negated, self._levels = np.unique(-probabilities, return_inverse=True)
        self.thresholds: Array = -negated
        self._is_member = is_member

    def counts(self, weights: Array | None = None) -> tuple[Array, Array]:
        """How many members, and how many others, reach each threshold."""
        sides = (self._is_member, ~self._is_member)
        members, others = (
            np.bincount(self._levels, side if weights is None else side * weights).cumsum()
            for side in sides
        )
        return members, others

    def roc(self, weights: Array | None = None) -> tuple[Array, Array]:
        """The false and the true positive rate."""
        members, others = (np.append(0, each) for each in self.counts(weights))
        return _share(others, others[-1]), _share(members, members[-1])

    def precision_recall(self) -> tuple[Array, Array]:
        members, others = self.counts()
        return _share(members, members + others), _share(members, members[-1])

    def auc(self, weights: Array | None = None) -> float:
        false, true = self.roc(weights)
        return float(np.trapezoid(true, false))


@dataclass(frozen=True, eq=False)
class Classified:
    """One class for each sample."""

    truth: Array
    chosen: Array
    classes: int
    probabilities: Array | None

    @property
    def tally(self) -> Tally:
        return Tally.of(self.truth, self.chosen, self.classes)

    @property
    def errors(self) -> Array:
        """How sure each wrong answer was; zero for a right one."""
        assert self.probabilities is not None
        doubt: Array = 1 - self.probabilities[np.arange(len(self.truth)), self.truth]
        return np.where(self.truth == self.chosen, 0, doubt)

    @cached_property
    def rankings(self) -> dict[int, Ranking]:
        """By class. With two classes, the second says everything."""
        assert self.probabilities is not None
        present = [1] if self.classes == 2 else np.unique(self.truth).tolist()
        return {each: Ranking(self.truth == each, self.probabilities[:, each]) for each in present}

    def scores(self, weights: Array | None = None) -> Scores:
        scores = Tally.of(self.truth, self.chosen, self.classes, weights).scores()
        if self.probabilities is None:
            return scores
        areas = [area for each in self.rankings.values() if (area := each.auc(weights)) >= 0]
        return scores | {"auc": sum(areas) / len(areas) if areas else math.nan}


@dataclass(frozen=True, eq=False)
class Segmented:
    """A class at each position of each sample: a mask's pixels, or a text's characters."""

    counts: Array  # samples × (true, chosen, hits) × classes

    @property
    def tally(self) -> Tally:
        return Tally(*self.counts.sum(axis=0))

    @property
    def errors(self) -> Array:
        """The share of each sample's positions that are wrong."""
        true, _, hits = self.counts.sum(axis=2).T
        return 1 - _share(hits, true)

    def scores(self, weights: Array | None = None) -> Scores:
        tally = self.tally if weights is None else Tally(*np.tensordot(weights, self.counts, 1))
        return tally.scores()


@dataclass(frozen=True, eq=False)
class Estimated:
    """Numbers. The values themselves are kept only where a sample has few."""

    squared: Array
    absolute: Array
    truth: Array | None
    predicted: Array | None

    @property
    def errors(self) -> Array:
        errors: Array = np.sqrt(self.squared)
        return errors

    def scores(self, weights: Array | None = None) -> Scores:
        squared, absolute = (
            float(np.average(each.astype(float), weights=weights))
            for each in (self.squared, self.absolute)
        )
        return {"rmse": math.sqrt(squared), "mae": absolute}


Outcome = Classified | Segmented | Estimated


def _share(part: Array, whole: Array) -> Array:
    """NaN where there is no whole."""
    with np.errstate(invalid="ignore"):
        share: Array = part / whole
    return share

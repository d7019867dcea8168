"""Counts that the scores of classes and labels follow from.

They are NumPy and not scikit-learn, whose import takes longer than a short run; tests hold them to
it. `weights` says how often each sample counts, which is how intervals resample.
"""

from dataclasses import dataclass

import numpy as np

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
        return share(self.hits, self.chosen)

    @property
    def recall(self) -> Array:
        return share(self.hits, self.true)

    @property
    def f1(self) -> Array:
        return share(2 * self.hits, self.true + self.chosen)

    def scores(self) -> dict[str, float]:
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
        return share(others, others[-1]), share(members, members[-1])

    def precision_recall(self) -> tuple[Array, Array]:
        members, others = self.counts()
        return share(members, members + others), share(members, members[-1])

    def auc(self, weights: Array | None = None) -> float:
        false, true = self.roc(weights)
        return float(np.trapezoid(true, false))


def is_imbalanced(counts: Array) -> bool:
    present = counts[counts > 0]
    return bool(len(present) and present.max() >= 3 * present.min())


def share(part: Array, whole: Array) -> Array:
    """NaN where there is no whole."""
    with np.errstate(invalid="ignore"):
        share: Array = part / whole
    return share

"""A class at each position of a sample, as in a mask or a text."""

from dataclasses import dataclass

import numpy as np

from layerloom.runtime.model.source import Array
from layerloom.scoring.kinds.classes import Choice
from layerloom.scoring.metrics import Tally, share
from layerloom.scoring.target import Batch, Outcome, OutcomeKind, Rival, Tensor


@dataclass(frozen=True, eq=False)
class Counted(Outcome):
    counts: Array  # samples × (true, chosen, hits) × classes

    def tally(self, weights: Array | None = None) -> Tally:
        if weights is None:
            return Tally(*self.counts.sum(axis=0))
        return Tally(*np.tensordot(weights, self.counts, 1))

    @property
    def wrong(self) -> Array:
        """The share of each sample's positions."""
        true, _, hits = self.counts.sum(axis=2).T
        return share(true - hits, true)

    @property
    def errors(self) -> Array:
        return self.wrong

    def scores(self, weights: Array | None = None) -> dict[str, float]:
        return self.tally(weights).scores()


class AtEachPosition(Choice[OutcomeKind]):
    def summarise(self, result: Tensor, truth: Tensor, keep: bool) -> list[Tensor]:
        truth, chosen = truth.flatten(1).long(), self.output.decide(result).flatten(1)
        hits = (truth == chosen).int()
        known, truth = (truth >= 0).int(), truth.clamp(min=0)  # An ignored position holds -1.
        empty = hits.new_zeros(len(hits), len(self.output.classes))
        counted = (truth, known), (chosen, known), (truth, hits)
        return [empty.scatter_add(1, classes, each) for classes, each in counted]

    def constant(self) -> Rival:
        return self._everywhere(self.counts)

    def _everywhere(self, counts: Array) -> Rival:
        raw = self._raw((counts / counts.sum()).reshape(1, *[1] * len(self.output.shape), -1))

        def at_each_position(batch: Batch) -> Array:
            return np.tile(raw, (1, 1, *batch[self.output.name].shape[1:]))

        return Rival(self.baseline_name, at_each_position)

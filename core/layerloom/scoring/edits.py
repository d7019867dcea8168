"""How far written sequences are from the true ones, as in translations and transcripts."""

from dataclasses import dataclass

import numpy as np

from layerloom.runtime.model.source import Array
from layerloom.scoring.target import Outcome


def edit_distances(truth: Array, written: Array) -> Array:
    """Levenshtein's, for each row. Both are samples × steps, with -1 after a sequence's end."""
    true_lengths, lengths = (truth >= 0).sum(1), (written >= 0).sum(1)
    steps, samples = np.arange(written.shape[1] + 1), np.arange(len(truth))
    costs, found = np.tile(steps, (len(truth), 1)), lengths.copy()
    for step in range(true_lengths.max(initial=0)):
        replaced = costs[:, :-1] + (written != truth[:, step, None])
        costs += 1
        costs[:, 1:] = np.minimum(costs[:, 1:], replaced)
        costs = np.minimum.accumulate(costs - steps, axis=1) + steps  # insertions
        found = np.where(true_lengths == step + 1, costs[samples, lengths], found)
    return np.asarray(found)


@dataclass(frozen=True, eq=False)
class Edited(Outcome):
    """Two arrays as `edit_distances` takes them, and its result."""

    truth: Array
    written: Array
    edits: Array

    @classmethod
    def of(cls, truth: Array, written: Array) -> "Edited":
        return cls(truth, written, edit_distances(truth, written))

    @property
    def errors(self) -> Array:
        return np.asarray(self.edits / (self.truth >= 0).sum(1).clip(min=1))

    def sequence_error(self, weights: Array | None = None) -> float:
        """The share of sequences with any mistake."""
        return float(np.average(self.edits > 0, weights=weights))

    def token_error(self, weights: Array | None = None) -> float:
        """Edits for each true token: the character or word error rate."""
        weights = np.ones(len(self.edits)) if weights is None else weights
        return float(weights @ self.edits / max(weights @ (self.truth >= 0).sum(1), 1))

    def scores(self, weights: Array | None = None) -> dict[str, float]:
        return {
            "sequence_error": self.sequence_error(weights),
            "token_error": self.token_error(weights),
        }

    def hits(self) -> dict[str, int]:
        return {"sequence_error": int(np.count_nonzero(self.edits))}

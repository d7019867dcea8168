"""The learning rate at each step, and when to stop early."""

import math
from collections.abc import Mapping
from typing import Any

_WARM_UP = 0.25
_START = 0.04
_PLATEAU_EPOCHS = 3


class Schedule:
    def __init__(self, recipe: Mapping[str, Any], steps: int) -> None:
        self._kind: str = recipe["schedule"]
        self.peak: float = recipe["learning_rate"]
        self._patience = math.inf if recipe["patience"] == "off" else recipe["patience"]
        self._steps = steps
        self._by_score = recipe["best_by"] != "loss"
        self._best = (math.inf, math.inf)
        self._epochs_since_best = self._plateaus = 0

    @property
    def memory(self) -> list[Any]:
        """Everything that it carries from one epoch to the next."""
        return [self.peak, *self._best, self._epochs_since_best, self._plateaus]

    def recall(self, memory: list[Any]) -> None:
        self.peak, score, loss, self._epochs_since_best, self._plateaus = memory
        self._best = score, loss

    def rate(self, step: int) -> float:
        return self.peak * self._share(step / self._steps)

    def improves(self, loss: float, accuracy: float = 0.0) -> bool:
        """Take note of an epoch's validation scores, and say whether they are the best yet.

        `accuracy` is of the kind that the recipe's `best_by` names.
        """
        standing = (-accuracy if self._by_score else 0.0, loss)
        if math.isfinite(loss) and standing < self._best:
            self._best, self._epochs_since_best = standing, 0
            return True
        self._epochs_since_best += 1
        self._plateaus += self._epochs_since_best % _PLATEAU_EPOCHS == 0
        return False

    @property
    def out_of_patience(self) -> bool:
        return self._epochs_since_best >= self._patience

    def _share(self, progress: float) -> float:
        match self._kind:
            case "one-cycle" if progress < _WARM_UP:
                return 1 - (1 - _START) * _fall(progress / _WARM_UP)
            case "one-cycle":
                return _fall((progress - _WARM_UP) / (1 - _WARM_UP))
            case "cosine":
                return _fall(progress)
            case "step":
                return 0.1 ** ((progress >= 0.5) + (progress >= 0.75))
            case "plateau":
                return 0.5**self._plateaus
        return 1.0


def _fall(progress: float) -> float:
    return (1 + math.cos(math.pi * progress)) / 2

"""The character after each of a text's, so that the model can write on."""

from collections.abc import Callable
from itertools import islice

import numpy as np

from layerloom.figures.kinds import Figure, Passage
from layerloom.project.schema import DataField
from layerloom.runtime.kinds.text.continuing import USUAL_TEMPERATURE, following
from layerloom.runtime.kinds.text.plain import PlainText
from layerloom.runtime.model.source import Array
from layerloom.scoring import charts
from layerloom.scoring.kinds.positions import AtEachPosition, Counted
from layerloom.scoring.target import Batch, Fitting, Rival, Tried

_WRITTEN = 160


class NextCharacter(AtEachPosition[Counted]):
    @staticmethod
    def suits(field: DataField) -> bool:
        return field.holds == "text"

    def classical(self, fitting: Fitting) -> Rival:
        given = self.signature.inputs[0]

        def last(batch: Batch) -> Array:
            tokens = batch[given.name].cpu().numpy().reshape(-1, 1)
            return np.asarray(tokens == np.arange(given.vocabulary), np.float32)

        return self.regression("logistic regression on the last character", fitting.batch, last)

    def outcome(self, parts: list[Array]) -> Counted:
        return Counted(np.stack(parts, 1).astype(np.int64))

    def figures(self, outcome: Counted) -> dict[str, Figure]:
        return {"classes": charts.per_class(outcome.tally(), self.output.classes)}

    def columns(self, outcome: Counted, samples: Array) -> dict[str, list[str]]:
        return {"wrong": list(map(charts.percent, outcome.wrong[samples]))}

    def answer(self, tried: Tried) -> list[Figure]:
        start = tried.source.text.splitlines()[0] if isinstance(tried.source, PlainText) else ""
        text = continuation(tried.given[0], self.output.classes, tried.predict)
        return [Passage("Continuation", "", start, text)]


def continuation(window: Array, characters: list[str], predict: Callable[[Array], Array]) -> str:
    """Draws from a generator of its own, so the same weights and start give the same text."""
    random = np.random.default_rng(window.astype(np.int64).tolist())
    written = islice(following(window, len(window), predict, random, USUAL_TEMPERATURE), _WRITTEN)
    return "".join(characters[each] for each in written)

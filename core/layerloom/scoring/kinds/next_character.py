"""The character after each of a text's, so that the model can write on."""

from collections.abc import Callable

import numpy as np

from layerloom.figures.kinds import Figure, Passage
from layerloom.project.schema import DataField
from layerloom.runtime.kinds.text.plain import PlainText
from layerloom.runtime.model.source import Array
from layerloom.scoring.kinds.masks import Masks
from layerloom.scoring.target import Batch, Fitting, Rival, Tried

_WRITTEN, _TEMPERATURE = 160, 0.8


class NextCharacter(Masks):
    @staticmethod
    def suits(field: DataField) -> bool:
        return field.holds == "text"

    def classical(self, fitting: Fitting) -> Rival:
        given = self.signature.inputs[0]

        def last(batch: Batch) -> Array:
            tokens = batch[given.name].cpu().numpy().reshape(-1, 1)
            return np.asarray(tokens == np.arange(given.vocabulary), np.float32)

        return self.regression("logistic regression on the last character", fitting.batch, last)

    def answer(self, tried: Tried) -> list[Figure]:
        start = tried.source.text.splitlines()[0] if isinstance(tried.source, PlainText) else ""
        text = continuation(tried.given[0], self.output.classes, tried.predict)
        return [Passage("Continuation", "", start, text)]


def continuation(window: Array, characters: list[str], predict: Callable[[Array], Array]) -> str:
    """Draws from a generator of its own, so the same weights and start give the same text."""
    random, written = np.random.default_rng(window.astype(np.int64).tolist()), []
    for _ in range(_WRITTEN):
        shares = predict(window[None])[0, :, -1].astype(float) ** (1 / _TEMPERATURE)
        written.append(random.choice(len(characters), p=shares / shares.sum()))
        window = np.append(window[1:], written[-1]).astype(window.dtype)
    return "".join(characters[each] for each in written)

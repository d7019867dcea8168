"""A sequence of tokens that the network writes one by one."""

from collections import Counter
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from layerloom.figures.kinds import Axis, Chart, Figure, Series, Table
from layerloom.project.schema import DataField
from layerloom.runtime.kinds.text.encoders import TokenEncoder
from layerloom.runtime.kinds.text.tokens import UNKNOWN
from layerloom.runtime.kinds.translation.decoding import END, search
from layerloom.runtime.kinds.translation.encoders import TranslationEncoder
from layerloom.runtime.model.batching import encode_fields
from layerloom.runtime.model.source import Array
from layerloom.scoring import charts, distributions
from layerloom.scoring.distributions import Distribution
from layerloom.scoring.edits import Edited, edit_distances
from layerloom.scoring.kinds.classes import Choice
from layerloom.scoring.target import Batch, Fitting, Metric, Rival, Tensor, Tried

_CANDIDATES, _SURE = 5, 0.9


@dataclass(frozen=True, eq=False)
class Prompted(Edited):
    """Each token was chosen after the true ones before it, which takes one pass and not many.

    Greedy decoding gets a sequence right just when all of those choices are right.
    """

    def scores(self, weights: Array | None = None) -> dict[str, float]:
        return {"sequence_error": self.sequence_error(weights)}


@dataclass(frozen=True, eq=False)
class Decoded(Edited):
    """With the texts, since each fold of a cross-validation numbers the tokens in its own way."""

    true_texts: list[str]
    written_texts: list[str]


class Translation(Choice[Edited]):
    metrics: ClassVar = {
        "sequence_error": Metric("sequence error", is_error_rate=True),
        "token_error": Metric("token error", is_error_rate=True),
    }
    meaning, baseline_name = "probabilities of each next token", "the commonest translation"
    is_written = True

    @staticmethod
    def suits(field: DataField) -> bool:
        return field.holds == "translation"

    @staticmethod
    def losses(field: DataField, components: int) -> list[Distribution]:
        return [distributions.CATEGORICAL]

    @property
    def encoder(self) -> TranslationEncoder:
        encoder = self.encoding.fields[self.output.field]
        assert isinstance(encoder, TranslationEncoder)
        return encoder

    def finished(self, result: Tensor, batch: Batch) -> Tensor:
        inputs = [each.cpu().numpy() for each in self.signature.inputs_in(batch)]
        tokens = search(self.signature, self.predict, inputs, self.encoder.beam)[0][:, :1]
        return result.new_zeros(result.shape).scatter(1, result.new_tensor(tokens).long(), 1)

    def summarise(self, result: Tensor, truth: Tensor, keep: bool) -> list[Tensor]:
        result = result.clone()
        result[:, UNKNOWN] = -1  # It is never written, and would otherwise match a rare token.
        return [truth, result.argmax(1), truth.new_full((len(truth),), int(keep))]

    def outcome(self, parts: list[Array]) -> Edited:
        truth, chosen, is_decoded = parts
        true, written = _before_end(truth), _before_end(chosen)
        is_cut = ~(truth == END).any(1)  # What is right so far is still not the whole.
        edits = np.maximum(edit_distances(true, written), is_cut)
        if not is_decoded.all():
            return Prompted(true, written, edits)
        texts = (list(map(self.describe, each)) for each in (true, written))
        return Decoded(true, written, edits, *texts)

    def baseline(self) -> Rival:
        ((commonest, _),) = Counter(map(tuple, self.values[self.training_rows])).most_common(1)
        raw = self._raw_for(np.array([commonest]))
        return Rival(self.baseline_name, lambda batch: raw)

    def classical(self, fitting: Fitting) -> Rival:
        from sklearn.feature_extraction.text import TfidfVectorizer

        def texts(batch: Batch) -> list[str]:
            """A character for each token."""
            tokens = batch[self.signature.inputs[0].name].tolist()
            return ["".join(chr(0x100 + each) for each in text if each) for text in tokens]

        features = TfidfVectorizer(analyzer="char", ngram_range=(1, 3), lowercase=False)
        known = features.fit_transform(texts(fitting.batch))
        truth = fitting.batch[self.output.name].cpu().numpy()

        def raw(batch: Batch) -> Array:
            likeness = (features.transform(texts(batch)) @ known.T).toarray()
            return self._raw_for(truth[likeness.argmax(1)])

        return Rival("the translation of the most similar text", raw)

    def _raw_for(self, tokens: Array) -> Array:
        count = len(self.output.classes)
        return self._raw((tokens.clip(END)[..., None] == np.arange(count)) * _SURE + 0.1 / count)

    def figures(self, outcome: Edited) -> dict[str, Figure]:
        lengths = (outcome.truth >= 0).sum(1)
        counts, wrong = np.bincount(lengths), np.bincount(lengths, outcome.edits > 0)
        there = np.flatnonzero(counts)
        line = Series("sequence error", there, wrong[there] / counts[there], "marked", legend="")
        x = Axis(f"{self.encoder.unit}s in the true translation", whole=True)
        y = Axis("sequence error", percent=True, limits=(-0.02, 1.02))
        return {"lengths": Chart("Errors by length", "", x, y, [line])}

    def columns(self, outcome: Edited, samples: Array) -> dict[str, list[str]]:
        assert isinstance(outcome, Decoded)
        sides = {"true": outcome.true_texts, "written": outcome.written_texts}
        return {side: [texts[each] for each in samples] for side, texts in sides.items()}

    def describe(self, truth: Array) -> str:
        return self.encoder.spelled(truth[truth > END].tolist())

    def answer(self, tried: Tried) -> list[Figure]:
        field, own = self.output.field, self.encoder.beam
        names = [each.field for each in self.signature.inputs]
        fields = encode_fields(self.encoding, tried.source, names)
        inputs = [fields[name][: len(tried.names)] for name in names]
        rows = [row[0] for row in self._candidates(inputs, own)]
        if rows[1:]:
            given = self.encoding.inputs[0]
            assert isinstance(given, TokenEncoder)
            texts = (given.spelled(each[each > 0].tolist()) for each in inputs[0])
            rows = [[text, *row] for text, row in zip(texts, rows, strict=True)]
            return [charts.listing(field, tried, ["read as", "prediction", "probability"], rows)]
        beam = own if own > 1 else _CANDIDATES  # so that the first is the model's own answer
        (greedy,), (others,) = self._candidates(inputs, 1), self._candidates(inputs, beam)
        found = [["greedy", *greedy[0]], *([f"beam {n}", *e] for n, e in enumerate(others, 1))]
        return [
            Table(f"{field}: {rows[0][0]}", tried.note, ["search", field, "probability"], found)
        ]

    def _candidates(self, inputs: list[Array], beam: int) -> list[list[list[str]]]:
        """For each sample, those that the search ends with, and their probabilities."""
        tokens, shares = search(self.signature, self.predict, inputs, beam)
        return [
            [[self.describe(each), f"{p:.1%}"] for each, p in zip(*sample, strict=True) if p]
            for sample in zip(tokens, shares.prod(2).clip(min=np.eye(1, beam) * 1e-99), strict=True)
        ]


def _before_end(tokens: Array) -> Array:
    return np.where(np.logical_and.accumulate(tokens > END, axis=1), tokens, -1)

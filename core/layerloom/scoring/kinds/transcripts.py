"""What is said in a sound, learned by CTC: it sums over every way to place the text in time."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from layerloom.figures.kinds import Figure, Passage
from layerloom.project.schema import DataField
from layerloom.runtime.fit.splits import epoch_order
from layerloom.runtime.kinds.sound.encoders import TranscriptEncoder
from layerloom.runtime.model.source import Array
from layerloom.scoring import charts
from layerloom.scoring.distributions import Distribution
from layerloom.scoring.edits import Edited, edit_distances
from layerloom.scoring.target import Batch, Fitting, Metric, Outcome, Rival, Target, Tensor, Tried

_CANDIDATES = 40  # transcripts, of which the baseline is the one nearest to the others

CTC = Distribution(
    "ctc",
    "CTC",
    "ctc_loss({output}, {target})",
    "F.softmax({output}, dim=1)",
    applies="softmax",
    aligns=True,
    definition='''\
def ctc_loss(scores: Tensor, text: Tensor) -> Tensor:
    """Per character. Token 0 is the blank among the scores, and pads the end of a text."""
    # Not every GPU has this loss, and on none does it give the same gradient twice.
    logs, text = scores.float().log_softmax(1).permute(2, 0, 1).cpu(), text.cpu()
    lengths = (text > 0).sum(1)
    loss = F.ctc_loss(logs, text, torch.full_like(lengths, len(logs)), lengths, zero_infinity=True)
    return loss.to(scores.device)
''',
)


@dataclass(frozen=True, eq=False)
class Transcribed(Outcome):
    said: list[str]
    heard: list[str]
    characters: Edited
    words: Edited

    @classmethod
    def of(cls, said: list[str], heard: list[str]) -> "Transcribed":
        words, count = _numbered([each.split() for each in (*said, *heard)]), len(said)
        characters = _numbered([list(each) for each in (*said, *heard)])
        return cls(said, heard, *(Edited.of(e[:count], e[count:]) for e in (characters, words)))

    @property
    def errors(self) -> Array:
        return self.characters.errors

    def scores(self, weights: Array | None = None) -> dict[str, float]:
        return {
            "character_error": self.characters.token_error(weights),
            "word_error": self.words.token_error(weights),
            "sequence_error": self.characters.sequence_error(weights),
        }

    def hits(self) -> dict[str, int]:
        return self.characters.hits()


class Transcripts(Target[Transcribed]):
    metrics: ClassVar = {
        "character_error": Metric("character error", is_error_rate=True),
        "word_error": Metric("word error", is_error_rate=True),
        "sequence_error": Metric("sequence error", is_error_rate=True),
    }
    meaning, raw_kind = "the probabilities of the blank and each character", "classes"
    baseline_name = "the most typical transcript"

    @staticmethod
    def suits(field: DataField) -> bool:
        return field.holds == "transcript"

    @staticmethod
    def losses(field: DataField, components: int) -> list[Distribution]:
        return [CTC]

    @property
    def encoder(self) -> TranscriptEncoder:
        encoder = self.encoding.fields[self.output.field]
        assert isinstance(encoder, TranscriptEncoder)
        return encoder

    def summarise(self, result: Tensor, truth: Tensor, keep: bool) -> list[Tensor]:
        return [truth, result.argmax(1)]

    def outcome(self, parts: list[Array]) -> Transcribed:
        truth, likeliest = parts
        return Transcribed.of(self.encoder.spelled(truth), self.encoder.heard(likeliest))

    def constant(self) -> Rival:
        some = self.values[epoch_order(self.training_rows, 0, 0)[:_CANDIDATES]] - 1
        pairs = np.repeat(some, len(some), axis=0), np.tile(some, (len(some), 1))
        typical = some[edit_distances(*pairs).reshape(len(some), -1).sum(1).argmin()] + 1
        raw = self._raw_for(typical[None])
        return Rival(self.baseline_name, lambda batch: raw)

    def classical(self, fitting: Fitting) -> Rival:
        from sklearn.neighbors import NearestNeighbors

        known = NearestNeighbors(n_neighbors=1).fit(fitting.features(fitting.batch))
        said = fitting.batch[self.output.name].cpu().numpy()

        def raw(batch: Batch) -> Array:
            return self._raw_for(said[known.kneighbors(fitting.features(batch))[1][:, 0]])

        return Rival("the transcript of the most similar clip", raw)

    def _raw_for(self, texts: Array) -> Array:
        """Scores that spell these texts, with a blank after each character."""
        steps = np.stack([texts, np.zeros_like(texts)], axis=2).reshape(len(texts), -1)
        counts = np.bincount(self.values[self.training_rows].ravel(), None, self.output.vocabulary)
        is_said = steps[:, None] == np.arange(len(counts))[:, None]
        return np.asarray(np.log(((counts + 1) / (counts + 1).sum())[:, None] + is_said))

    def columns(self, outcome: Transcribed, samples: Array) -> dict[str, list[str]]:
        return {
            "true": [outcome.said[each] for each in samples],
            "predicted": [outcome.heard[each] for each in samples],
            "wrong": [f"{each:.0%}" for each in outcome.errors[samples]],
        }

    def describe(self, truth: Array) -> str:
        return self.encoder.spelled(truth[None])[0]

    def answer(self, tried: Tried) -> list[Figure]:
        field, heard = self.output.field, self.encoder.heard(tried.values.argmax(1))
        if heard[1:]:
            return [charts.listing(field, tried, ["prediction"], [[each] for each in heard])]
        return [Passage(field, tried.note, "", heard[0] or "(nothing was heard)")]


def _numbered(sequences: list[list[str]]) -> Array:
    """As `edit_distances` takes them."""
    numbers: dict[str, int] = {}
    rows = np.full((len(sequences), max(1, *map(len, sequences))), -1)
    for row, tokens in zip(rows, sequences, strict=True):
        row[: len(tokens)] = [numbers.setdefault(each, len(numbers)) for each in tokens]
    return rows

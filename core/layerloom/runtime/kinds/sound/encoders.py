"""Sound as raw samples, and what is said in it as characters."""

import unicodedata
from dataclasses import dataclass

import numpy as np

from ...base.errors import UserError, listed
from ...base.files import as_text
from ...model.encoding import Answers, Encoder
from ...model.signature import Terminal
from ...model.source import Array, Source
from ..table.table import Table
from .clips import Clips
from .decoding import SoundForm


@dataclass(frozen=True)
class SoundEncoder(SoundForm, Encoder, key="sound.sound"):
    holds = "sound"

    def explained(self, terminal: Terminal) -> str:
        return f"float32 samples from -1 to 1, {self.rate:,} a second"

    @property
    def form(self) -> SoundForm:
        return SoundForm(self.rate, self.samples, self.repeats)

    def encode(self, source: Source) -> Array:
        assert isinstance(source, Clips)
        return source.windows


@dataclass(frozen=True)
class TranscriptEncoder(Encoder, key="sound.transcript"):
    """Each character as its place in the vocabulary, counted from 1. Zero is CTC's blank."""

    holds = "transcript"

    column: str
    vocabulary: list[str]
    unit: str = "character"

    def token_names(self) -> list[str]:
        return ["", *self.vocabulary]

    def feature_names(self) -> list[str]:
        return self.token_names()

    def encode(self, source: Source) -> Array:
        texts = transcripts(source.table, self.column)
        texts = ["" if row in source.lost else each for row, each in enumerate(texts)]
        places = {character: place for place, character in enumerate(self.token_names())}
        if unknown := sorted(set("".join(texts)) - places.keys()):
            raise UserError(f"{source.path}: the model cannot write {listed(unknown)}.")
        tokens = np.zeros((len(texts), max(1, *map(len, texts))), np.int64)
        for row, text in enumerate(texts):
            tokens[row, : len(text)] = [places[each] for each in text]
        return tokens

    def explained(self, terminal: Terminal) -> str:
        return (
            "N×tokens×steps probabilities, in the order of `features`. Take each step's likeliest "
            "token, merge equal neighbours, and drop token 0, the blank"
        )

    def heard(self, likeliest: Array) -> list[str]:
        """From each step's likeliest token: a run counts once, and a blank is nothing."""
        is_new = np.diff(likeliest, axis=1, prepend=0) != 0
        return [" ".join(each.split()) for each in self.spelled(likeliest * is_new)]

    def spelled(self, tokens: Array) -> list[str]:
        names = self.token_names()
        return ["".join(names[each] for each in row) for row in tokens.tolist()]

    def answers(self, output: Terminal, values: Array) -> Answers:
        return {("prediction", ""): list(map(as_text, self.heard(values.argmax(1))))}


def transcripts(table: Table, column: str) -> list[str]:
    """With single spaces, and one way of writing each accented letter."""
    texts = table.cells(column).written.texts()
    return [unicodedata.normalize("NFC", " ".join(each.split())) for each in texts]

"""Texts as the numbers of their tokens."""

from dataclasses import dataclass

import numpy as np

from ...model.encoding import Answers, Encoder
from ...model.signature import Terminal
from ...model.source import Array, Source
from ..table.encoders import ClassEncoder
from .plain import PlainText
from .tokens import FIRST_TOKEN, PADDING, UNKNOWN, tokenise, without_digits


@dataclass(frozen=True)
class TextEncoder(Encoder, key="text.column"):
    holds, layout, is_padded = "text", "steps", True

    column: str
    unit: str
    vocabulary: list[str]
    length: int

    def column_names(self) -> list[str]:
        return [self.column]

    def token_names(self) -> list[str]:
        return ["?"] * FIRST_TOKEN + self.vocabulary

    def encode(self, source: Source) -> Array:
        labels = source.table.labels(self.column)
        index = {token: number for number, token in enumerate(self.vocabulary, FIRST_TOKEN)}
        tokens = np.full((len(labels.values) + 1, self.length), PADDING, np.int64)
        tokens[:, 0] = UNKNOWN  # so that even an empty text has a step
        for row, text in zip(tokens, labels.values, strict=False):
            words = tokenise(text, self.unit)[: self.length]
            if self.unit == "word":
                words = [each if each in index else without_digits(each) for each in words]
            numbers = [index.get(each, UNKNOWN) for each in words]
            row[: len(numbers)] = numbers
        return tokens.take(labels.codes, axis=0)


@dataclass(frozen=True)
class CharactersEncoder(Encoder, key="text.characters"):
    """Stretches of a plain text, or with a `shift` of 1, the character after each of theirs."""

    holds, layout = "text", "steps"

    classes: list[str]
    length: int
    shift: int

    def token_names(self) -> list[str]:
        return [] if self.shift else self.classes

    def encode(self, source: Source) -> Array:
        assert isinstance(source, PlainText)
        return source.characters(self.classes, self.length, self.shift)

    def answers(self, output: Terminal, values: Array) -> Answers:
        return ClassEncoder("", self.classes).answers(output, values[..., -1])

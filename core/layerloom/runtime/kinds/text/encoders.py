"""Texts as the numbers of their tokens."""

from dataclasses import dataclass

import numpy as np

from ...base.errors import counted
from ...model.encoding import Answers, Encoder
from ...model.signature import Terminal
from ...model.source import Array, Labels, Source
from ..table.encoders import ClassEncoder
from .plain import PlainText
from .tokens import FIRST_TOKEN, PADDING, UNKNOWN, tokenise, without_digits

_ROWS_NAMED = 5


@dataclass(frozen=True)
class TokenEncoder(Encoder, key="text.tokens"):
    """A column of texts, each padded or cut to one length."""

    holds, layout, is_padded = "text", "steps", True

    column: str
    length: int

    def column_names(self) -> list[str]:
        return [self.column]

    def numbered(self, texts: list[str]) -> list[list[int]]:
        raise NotImplementedError

    def cut(self, tokens: list[int]) -> list[int]:
        return tokens[: self.length]

    def spelled(self, tokens: list[int]) -> str:
        """As a person would read them."""
        raise NotImplementedError

    def texts(self, source: Source) -> Labels:
        return source.table.labels(self.column)

    def encode(self, source: Source) -> Array:
        labels = self.texts(source)
        tokens, is_long = self.padded(labels)
        _note_rows(source, self.column, is_long, f"cut to {self.length} tokens")
        _note_rows(source, self.column, labels.codes < 0, "left empty")
        return tokens

    def padded(self, labels: Labels) -> tuple[Array, Array]:
        """The tokens of each row, and whether it had more."""
        texts = self.numbered([*labels.values, ""])
        tokens = np.full((len(texts), self.length), PADDING, np.int64)
        for row, text in zip(tokens, texts, strict=True):
            kept = self.cut(text) if len(text) > self.length else text
            row[: len(kept)] = kept
        is_long = np.array([len(each) > self.length for each in texts])[labels.codes]
        return tokens.take(labels.codes, axis=0), is_long


def _note_rows(source: Source, column: str, are_so: Array, how: str) -> None:
    if rows := [str(each + 1) for each in np.flatnonzero(are_so)]:
        where = ", ".join(rows[:_ROWS_NAMED] + (["…"] if rows[_ROWS_NAMED:] else []))
        noun = "rows" if rows[1:] else "row"
        source.notes.append(f"{column!r}: {counted(len(rows), 'text')} {how} ({noun} {where}).")


@dataclass(frozen=True)
class TextEncoder(TokenEncoder, key="text.column"):
    unit: str
    vocabulary: list[str]
    language: str = ""  # English or other, if the training texts were natural language

    def token_names(self) -> list[str]:
        return ["?"] * FIRST_TOKEN + self.vocabulary

    def numbered(self, texts: list[str]) -> list[list[int]]:
        index = {token: number for number, token in enumerate(self.vocabulary, FIRST_TOKEN)}

        def number(token: str) -> int:
            is_exact = token in index or self.unit != "word"
            return index.get(token if is_exact else without_digits(token), UNKNOWN)

        # Even an empty text has a step.
        return [list(map(number, tokenise(text, self.unit))) or [UNKNOWN] for text in texts]

    def spelled(self, tokens: list[int]) -> str:
        names = self.token_names()
        return ("" if self.unit == "character" else " ").join(names[each] for each in tokens)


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

"""A text, its translation, and that again one step late, which is what a decoder reads."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np

from ...model.signature import Terminal
from ...model.source import Array, Labels, Source
from ..text.encoders import TextEncoder
from ..text.tokens import FIRST_TOKEN, UNKNOWN, WORD, tokenise
from .decoding import END

if TYPE_CHECKING:
    from ...model.job import Job

_SPACED_WORD = re.compile(f" ?(?:{WORD.pattern})")


def target_tokens(text: str, unit: str) -> list[str]:
    """A word keeps its case and any space before it, so that the text can be spelled again."""
    return _SPACED_WORD.findall(f" {text}") if unit == "word" else tokenise(text, unit)


@dataclass(frozen=True)
class OriginalEncoder(TextEncoder, key="translation.original"):
    def texts(self, source: Source) -> Labels:
        """Words such as null are there to be translated too."""
        return source.table.cells(self.column).written


@dataclass(frozen=True)
class _Translation(OriginalEncoder, key="translation.either"):
    def numbered(self, texts: list[str]) -> list[list[int]]:
        index = {token: number for number, token in enumerate(self.vocabulary, FIRST_TOKEN)}
        return [[index.get(t, UNKNOWN) for t in target_tokens(text, self.unit)] for text in texts]

    def spelled(self, tokens: list[int]) -> str:
        names = ["", " ?" if self.unit == "word" else "?", *self.vocabulary, ""]
        return (" " if self.unit == "symbol" else "").join(names[t] for t in tokens if t).strip()


@dataclass(frozen=True)
class SoFarEncoder(_Translation, key="translation.so_far"):
    """A start token and the true translation; when predicting, the start token alone."""

    holds = "answer so far"

    def explained(self, terminal: Terminal) -> str:
        return (
            f"int64 tokens: {terminal.vocabulary - 1} to start, then the classes chosen so far, "
            "then 0s. Each step's output is for the next token, and class 0 ends the text"
        )

    def column_names(self) -> list[str]:
        return []

    def token_names(self) -> list[str]:
        return [*super().token_names(), "(start)"]

    def encode(self, source: Source) -> Array:
        tokens, table = np.zeros((source.count, self.length), np.int64), source.table
        tokens[:, 0] = FIRST_TOKEN + len(self.vocabulary)
        if table.has(self.column) and table.syntax(self.column).is_target:
            tokens[:, 1:] = self.padded(self.texts(source))[0][:, :-1]
        return tokens


@dataclass(frozen=True)
class TranslationEncoder(_Translation, key="translation.target"):
    """A class for each token and for the end, and then -1."""

    holds, is_padded = "translation", False
    ignored = -1

    beam: int = 1

    @property
    def classes(self) -> list[str]:
        return ["(end)", "(unknown)", *self.vocabulary]

    def token_names(self) -> list[str]:
        return []

    def encode(self, source: Source) -> Array:
        tokens = super().encode(source)
        is_after_end = np.arange(self.length) > (tokens != END).sum(1, keepdims=True)
        return np.where(is_after_end, self.ignored, tokens)

    def with_beam(self, beam: int) -> Self:
        return replace(self, beam=beam)

    def own_rows(self, job: "Job") -> Iterator[dict[str, list[str]]]:
        from .predicting import translated

        return translated(self, job)

"""What every reader offers: samples in a fixed order, read a whole column at a time."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .errors import UserError

Array = NDArray[Any]

TRAIN, VALIDATION, TEST = range(3)
PART_NAMES = {
    **dict.fromkeys(("train", "training"), TRAIN),
    **dict.fromkeys(("val", "valid", "validation"), VALIDATION),
    **dict.fromkeys(("test", "testing"), TEST),
}
IMAGE_LABEL = "label"


@dataclass(frozen=True)
class Labels:
    """A column of text as its distinct values and each row's index into them; -1 is missing."""

    values: list[str]
    codes: Array

    @classmethod
    def of(cls, cells: Iterable[str]) -> "Labels":
        index = {"": -1}
        codes = np.array([index.setdefault(cell, len(index) - 1) for cell in cells], np.int64)
        return cls(list(index)[1:], codes)

    def recoded(self, new_codes: list[int]) -> Array:
        """Each row's entry of `new_codes`, which has one entry for each value."""
        return np.array([*new_codes, -1], np.int64)[self.codes]


@dataclass(frozen=True)
class Numbers:
    """A column as numbers: NaN where a cell is missing or, as `unreadable` marks, is text."""

    values: Array
    unreadable: Array


class Source:
    """A reader overrides the methods for what it holds; the others explain the mismatch."""

    def __init__(self, path: Path, count: int) -> None:
        self.path = path
        self.count = count
        self.files: list[str] | None = None
        self.ids: list[str] | None = None
        self.parts: Array | None = None  # TRAIN, VALIDATION or TEST, where the data says so
        self.notes: list[str] = []

    def require(self, columns: Sequence[str]) -> None:
        """Name all of these columns that are absent, if any are."""

    def require_oldest_first(self) -> None:
        """Refuse rows whose dates run backwards."""

    def labels(self, column: str) -> Labels:
        raise self._not_a_table(column)

    def numbers(self, column: str) -> Numbers:
        raise self._not_a_table(column)

    def images(self, shape: tuple[int, int, int]) -> Array:
        """N × channels × height × width, from 0 to 255."""
        raise UserError(f"The model reads images, and {self.path} holds none.")

    def _not_a_table(self, column: str) -> UserError:
        return UserError(
            f"The model reads a table with the column {column!r}, but {self.path} holds images."
        )

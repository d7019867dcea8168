"""What every reader offers: samples in a fixed order, read a whole column at a time."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..base.errors import UserError
from ..kinds.table.spelling import are_sections, label_key

Array = NDArray[Any]

TRAIN, VALIDATION, TEST = range(3)
PART_NAMES = {
    **dict.fromkeys(("train", "training"), TRAIN),
    **dict.fromkeys(("dev", "val", "valid", "validation"), VALIDATION),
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
        cells = list(cells)
        values = [each for each in dict.fromkeys(cells) if each]
        index = dict(zip(["", *values], range(-1, len(values)), strict=True))
        return cls(values, np.fromiter(map(index.__getitem__, cells), np.int64, len(cells)))

    def take(self, rows: Array) -> "Labels":
        return Labels(self.values, self.codes[rows])

    def at(self, row: int) -> str:
        return self.values[code] if (code := self.codes[row]) >= 0 else ""

    def texts(self) -> list[str]:
        values = [*self.values, ""]
        return [values[code] for code in self.codes.tolist()]

    def merged_codes(self) -> Array:
        """With one code for all the spellings of a label."""
        if are_sections(self.values):
            return self.codes
        return self.recoded(Labels.of(map(label_key, self.values)).codes.tolist())

    def recoded(self, new_codes: list[int]) -> Array:
        """Each row's entry of `new_codes`, which has one entry for each value."""
        return np.array([*new_codes, -1], np.int64)[self.codes]


@dataclass(frozen=True)
class Numbers:
    """A column as numbers: NaN where a cell is missing or, as `unreadable` marks, is text."""

    values: Array
    unreadable: Array
    units: tuple[str, ...] = ()  # that the cells were written with

    def take(self, rows: Array) -> "Numbers":
        return Numbers(self.values[rows], self.unreadable[rows], self.units)


@dataclass(frozen=True)
class ImageForm:
    """What every image is made into."""

    channels: int
    height: int
    width: int
    fit: str = "stretch"
    intensity: str = "as stored"
    depth: int = 8  # bits, of the training images; 32 stands for floats and signed numbers

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.channels, self.height, self.width


@dataclass(frozen=True)
class Dates:
    """A column as seconds since 1970: NaN where a cell is missing or is no date."""

    seconds: Array
    day_first: bool | None = None  # None if no cell depends on it
    doubt: str = ""  # a cell that can be read both ways, if nothing settles which


class Source:
    """A reader overrides the methods for what it holds; the others explain the mismatch."""

    def __init__(self, path: Path, count: int) -> None:
        self.path = path
        self.count = count
        self.files: list[str] | None = None
        self.ids: list[str] | None = None
        self.parts: Array | None = None  # TRAIN, VALIDATION or TEST, where the data says so
        self.notes: list[str] = []
        self.keys: dict[str, list[str]] = {}  # further columns that say what each sample is
        self.lost: dict[int, str] = {}  # samples that could not be read, and why
        self.pools: Array | None = None  # samples with the same number share one prediction

    def answered(self, count: int) -> Array:
        """Which of the `count` samples that it was encoded as get a row of predictions."""
        return np.arange(count)

    def require(self, columns: Sequence[str]) -> None:
        """Name all of these columns that are absent, if any are."""

    def labels(self, column: str) -> Labels:
        raise self._not_a_table(column)

    def numbers(self, column: str) -> Numbers:
        raise self._not_a_table(column)

    def dates(self, column: str) -> Dates:
        raise self._not_a_table(column)

    def moments(self, column: str) -> Array:
        """A column that gives the order in time, whether by numbers or by dates."""
        values = self.numbers(column).values
        return self.dates(column).seconds if np.isnan(values).mean() > 0.5 else values

    def groups(self, columns: Sequence[str], *, gaps_apart: bool = True) -> Array:
        """A number for each sample, equal where these columns are, in order of first appearance."""
        groups = np.zeros(self.count, np.int64)
        for column in columns:
            codes = self.labels(column).merged_codes()
            if gaps_apart and len(columns) == 1:
                codes = np.where(codes < 0, codes.max() + 1 + np.arange(self.count), codes)
            combined = groups * (codes.max() + 2) + codes + 1
            _, firsts, groups = np.unique(combined, return_index=True, return_inverse=True)
            groups = np.argsort(np.argsort(firsts))[groups]
        return groups

    def images(self, form: ImageForm) -> Array:
        """N × channels × height × width. The full range of 8 or 16 bits is 0 to 255."""
        raise UserError(f"The model reads images, and {self.path} holds none.")

    def _not_a_table(self, column: str) -> UserError:
        return UserError(
            f"The model reads a table with the column {column!r}, but {self.path} holds images."
        )

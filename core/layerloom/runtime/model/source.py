"""What every kind of data is read into: samples in a fixed order."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ..base.errors import UserError

if TYPE_CHECKING:
    from ..kinds.table.table import Table

Array = NDArray[Any]
Outputs = Iterator[tuple[Array, list[Array]]]  # some samples, and what each Output gave for them

TRAIN, VALIDATION, TEST = range(3)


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

    def renamed(self, names: Iterable[str]) -> "Labels":
        """With a name for each value. Those of one name merge, and those of none are missing."""
        new = Labels.of(names)
        return Labels(new.values, self.spread(new.codes, -1))

    def spread(self, of_values: Sequence[Any] | Array, missing: Any) -> Array:
        """For each row, its value's entry."""
        return np.append(np.asarray(of_values, type(missing)), missing)[self.codes]

    def take(self, rows: Array) -> "Labels":
        return Labels(self.values, self.codes[rows])

    def texts(self) -> list[str]:
        return list(map([*self.values, ""].__getitem__, self.codes.tolist()))


class Source:
    table: "Table"  # with a row for each sample: its labels, its group, its part

    def __init__(self, path: Path, count: int) -> None:
        self.path, self.count = path, count
        self.notes: list[str] = []
        self.keys: dict[str, list[str]] = {}  # the columns that say which sample an answer is for
        self.lost: dict[int, str] = {}  # samples that could not be read, and why
        self.pools: Array | None = None  # samples with the same number share one answer
        self.families: Array | None = None  # samples with the same number stay in one part

    @property
    def names(self) -> list[str] | None:
        return self.keys.get("file") or self.keys.get("id")

    def answered(self, count: int) -> Array:
        """Which of the `count` samples that it was encoded as get a row of predictions."""
        return np.arange(count)

    def answer_over_time(self) -> Array:
        """Give each window of a recording its own answer, and say which samples those are."""
        raise UserError("Only a model that hears sound can answer over time.")

    def pooled(self, outputs: Outputs) -> Outputs:
        return outputs

    def digests(self, columns: Sequence[str]) -> Array:
        """A number for each sample, equal for copies. `columns` are the table's inputs."""
        return self.table.digests(columns)

"""One column of a table in memory. Plain numbers are held as numbers, and the rest as text."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from . import cells
from .source import Array, Labels, Numbers

_LARGEST = float(np.finfo(np.float32).max)


@dataclass(frozen=True, eq=False)
class Stored:
    values: Array  # NaN where the cell is empty or is kept as text
    text: Labels | None = None
    mark: str = "."  # the decimal mark of any numbers among the text
    spans_lines: bool = False  # whether a cell had a line break in it

    @classmethod
    def of_text(cls, text: Labels, mark: str = ".") -> "Stored":
        return cls(np.broadcast_to(np.nan, len(text.codes)), text, mark)

    @classmethod
    def of_cells(cls, texts: Iterable[str]) -> "Stored":
        return cls.of_text(Labels.of(map(cells.tidy, texts)))

    @classmethod
    def of_array(cls, values: Array) -> "Stored":
        if values.dtype.kind in "biuf":
            return cls(values.astype(np.result_type(values.dtype, np.float32), copy=False))
        return cls.of_cells(values.astype(str).tolist())

    @classmethod
    def joined(cls, parts: Sequence["Stored"]) -> "Stored":
        values = np.concatenate([part.values for part in parts])
        if not any(part.text for part in parts):
            return cls(values)
        text = Labels.of(
            cell
            for part in parts
            for cell in (part.text.texts() if part.text else [""] * len(part.values))
        )
        return cls(values, text, parts[0].mark)

    def take(self, rows: Array) -> "Stored":
        return replace(self, values=self.values[rows], text=self.text and self.text.take(rows))

    def filled(self, rows: Array | slice = slice(None)) -> Array:
        filled: Array = ~np.isnan(self.values[rows])
        return filled | (self.text.codes[rows] >= 0) if self.text else filled

    def at(self, row: int) -> str:
        return (self.text.at(row) if self.text else "") or self._written(self.values[row])

    @cached_property
    def numbers(self) -> Numbers:
        values, unreadable = self.values, np.zeros(len(self.values), bool)
        if text := self.text:
            bare = cells.without_unit(text.values)
            mark = self.mark if bare is text.values else cells.decimal_mark(bare[:200]) or self.mark
            read = np.array([*(cells.number_in(each, mark) for each in bare), np.nan])
            words = np.isnan(read) & [*map(cells.has_value, text.values), False]
            values = np.where(text.codes < 0, values, read[text.codes])
            unreadable = words[text.codes]
        if (too_large := (values > _LARGEST) | (values < -_LARGEST)).any():
            return Numbers(np.where(too_large, np.nan, values), unreadable | too_large)
        return Numbers(values, unreadable)

    @cached_property
    def labels(self) -> Labels:
        """The values that occur, in the order in which they first do."""
        names = list(self.text.values) if self.text else []
        codes = self.text.codes.copy() if self.text else np.full(len(self.values), -1)
        if (plain := ~np.isnan(self.values) & (codes < 0)).any():
            distinct, inverse = np.unique(self.values[plain], return_inverse=True)
            codes[plain] = inverse + len(names)
            names += map(self._written, distinct.tolist())
        firsts = np.full(len(names) + 1, len(codes))
        firsts[codes[::-1]] = np.arange(len(codes))[::-1]
        used = np.argsort(firsts[:-1])[: np.count_nonzero(firsts[:-1] < len(codes))]
        kept = Labels.of(
            "" if names[index].lower() in cells.MISSING_LABELS else names[index] for index in used
        )
        renumbered = np.full(len(names) + 1, -1)
        renumbered[used] = kept.codes
        return Labels(kept.values, renumbered[codes])

    def _written(self, value: float) -> str:
        digits = 7 if self.values.dtype == np.float32 else 15
        return "" if value != value else f"{value + 0:.{digits}g}"

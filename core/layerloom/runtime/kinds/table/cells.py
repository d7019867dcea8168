"""One column of a table in memory. Plain numbers are held as numbers, and the rest as text."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...model.source import Array, Labels, Numbers
from . import spelling as cells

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

    def holding(self, numbers: Sequence[float]) -> Array:
        return np.isin(self.numbers.values, np.array(numbers, self.values.dtype))

    def without(self, gaps: Array) -> "Stored":
        text = self.text and Labels(self.text.values, np.where(gaps, -1, self.text.codes))
        return replace(self, values=np.where(gaps, np.nan, self.values), text=text)

    def filled(self, rows: Array | slice = slice(None)) -> Array:
        filled: Array = ~np.isnan(self.values[rows])
        return filled | (self.text.codes[rows] >= 0) if self.text else filled

    def at(self, row: int) -> str:
        return (self.text.at(row) if self.text else "") or self._written(self.values[row])

    @cached_property
    def numbers(self) -> Numbers:
        values, unreadable = self.values, np.zeros(len(self.values), bool)
        if text := self.text:
            read = np.array([*self._read(text.values), np.nan])
            words = np.isnan(read) & [*map(cells.has_value, text.values), False]
            values = np.where(text.codes < 0, values, read[text.codes])
            unreadable = words[text.codes]
        units = cells.units_in(text.values) if text else ()
        if (too_large := (values > _LARGEST) | (values < -_LARGEST)).any():
            return Numbers(np.where(too_large, np.nan, values), unreadable | too_large, units)
        return Numbers(values, unreadable, units)

    @cached_property
    def is_clock(self) -> bool:
        """Whether it holds times of day or durations, whose numbers are seconds."""
        return bool(self.text and cells.are_clock_times(self.text.values))

    @cached_property
    def bounds(self) -> Array:
        """The rows that give a limit, such as <0.05, in place of a number."""
        if not self.text:
            return np.zeros(0, int)
        is_bound = np.array([*(each[0] in cells.BOUND_SIGNS for each in self.text.values), False])
        return np.flatnonzero(is_bound[self.text.codes] & ~np.isnan(self.numbers.values))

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
        kept = Labels.of("" if cells.is_gap(names[index]) else names[index] for index in used)
        renumbered = np.full(len(names) + 1, -1)
        renumbered[used] = kept.codes
        return Labels(kept.values, renumbered[codes])

    def _read(self, texts: list[str]) -> list[float]:
        if self.is_clock:
            return cells.seconds_in(texts)
        bare = cells.without_unit(texts)
        mark = self.mark if bare is texts else cells.decimal_mark(bare[:200]) or self.mark
        return [cells.number_in(each, mark) for each in bare]

    def _written(self, value: float) -> str:
        digits = 7 if self.values.dtype == np.float32 else 15
        return "" if value != value else f"{value + 0:.{digits}g}"

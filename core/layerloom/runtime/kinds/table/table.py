"""A table in memory, whatever kind of file it came from, and read by a stored reading."""

import copy
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from ...base.errors import UserError, listed
from ...model.reading import Reading, Syntax
from ...model.source import TEST, TRAIN, VALIDATION, Array, Labels, Source
from .cells import Cells, Numbers
from .spelling import CLOCK, is_missing_label, name_key

MAX_COLUMNS = 50_000
PART_NAMES = {"train": TRAIN, "training": TRAIN, "test": TEST, "testing": TEST}
PART_NAMES |= dict.fromkeys(("dev", "val", "valid", "validation"), VALIDATION)
FILE = "file"
_DEPENDS_ON = {
    "labels": {"merges", "missing", "keeps", "renames"},
    "numbers": {"decimal", "duration", "strip", "missing"},
}

Parsed = TypeVar("Parsed")


class Table(Source):
    def __init__(
        self,
        path: Path,
        cells: dict[str, Cells],
        reading: Reading,
        added: dict[str, Cells] | None = None,
    ) -> None:
        """`added` columns are in no file. Their cells, such as folders, stand as they are."""
        self.added = list(added := added or {})
        cells = cells | added
        super().__init__(path, len(next(iter(cells.values())).text.codes) if cells else 0)
        if not self.count:
            raise UserError(f"{path} has no rows of data.")
        self.table, self.reading, self.columns = self, reading, list(cells)
        self.recording_column = ""  # where the files themselves say what a recording is
        self.file_rows = np.arange(self.count)  # where each row was, counting those skipped
        self._cells = cells
        self._rows: Array | None = None
        self._names = {name_key(name): name for name in reversed(self.columns)}
        self._parsed: dict[tuple[str, str], Any] = {}
        self.syntaxes = {
            name: Syntax(
                in_file=False, merges=False, keeps=[*filter(is_missing_label, each.text.values)]
            )
            for name, each in added.items()
        } | {self.find(name): each for name, each in reading.columns.items() if self.has(name)}
        for name, each in self.syntaxes.items():
            if (each.value_labels or each.missing_ranges) and not cells[name].declared:
                from .formats.codebook import as_in_training

                cells[name], notes = as_in_training(name, cells[name], each)
                self.notes += notes

    def has(self, column: str) -> bool:
        return column in self._cells or name_key(column) in self._names

    def require(self, columns: Sequence[str]) -> None:
        if absent := [name for name in columns if not self.has(name)]:
            there = f"Its columns are {listed(self.columns)}"
            if self.columns[0] == "column 1":  # A header with none of the stored names is a row.
                first = (self.cells(name).texts_in(np.arange(1))[0] for name in self.columns)
                there = f"{there}, and its first row is {listed(list(first))}"
            raise UserError(f"{self.path} has no column {listed(absent)}. {there}.")

    def find(self, column: str) -> str:
        """The table's own spelling of a column's name."""
        if column in self._cells:
            return column
        self.require([column])
        return self._names[name_key(column)]

    def syntax(self, column: str) -> Syntax:
        return self.syntaxes.get(self.find(column)) or Syntax()

    def cells(self, column: str) -> Cells:
        whole, rows = self._cells[self.find(column)], self._rows
        return whole if rows is None else self._once("cells", column, lambda: whole.take(rows))

    def labels(self, column: str) -> Labels:
        return self._once("labels", column, lambda: self.cells(column).labels(self.syntax(column)))

    def numbers(self, column: str) -> Numbers:
        return self._once("numbers", column, lambda: self.cells(column).numbers(self.shown(column)))

    def both_ways(self, column: str) -> Array:
        """Each of the column's labels as seconds, with the day first and with the month first."""
        from .dates import both_ways

        texts, century = self.labels(column).values, self.syntax(column).century
        key = f"{century} {len(texts)}"  # so that settling the order needs no second parsing
        return self._once(key, column, lambda: both_ways(texts, century))

    def dates(self, column: str) -> Array:
        """Seconds since 1970; NaN where a cell is missing or is no date."""
        from .dates import is_day_first

        cells, both = self.labels(column), self.both_ways(column)
        stored = self.syntax(column).day_first
        if (day_first := is_day_first(cells.values, both, stored)) is None:
            raise UserError(
                f"{self.path}: the dates in {column!r} could have the day or the month first. "
                "Write them as year-month-day."
            )
        if stored not in (None, day_first):
            first = "day" if day_first else "month"
            self.notes.append(f"{column!r} has the {first} first, unlike the training data.")
        return cells.spread(both[0 if day_first else 1], np.nan)

    def moments(self, column: str) -> Array:
        """A column that gives the order in time, whether by numbers or by dates."""
        values = self.numbers(column).values
        return self.dates(column) if np.isnan(values).mean() > 0.5 else values

    def shown(self, column: str) -> Syntax:
        """The stored syntax, but for what it leaves unstated or this file proves otherwise."""
        syntax, cells = self.syntax(column), self.cells(column)
        marks = cells.proofs or self._once(syntax.decimal, "", lambda: self._proofs(syntax.decimal))
        if marks and syntax.decimal not in marks:
            syntax = replace(syntax, decimal=max(".,", key=marks.count))
        elif not syntax.decimal and self.reading.delimiter == ";":
            syntax = replace(syntax, decimal=",")
        clocks = [] if syntax.duration else list(map(CLOCK.fullmatch, cells.text.values))
        if sum(map(bool, clocks)) > len(clocks) / 2:
            has_hours = any(each and each[4] for each in clocks)
            syntax = replace(syntax, duration="minutes" if has_hours else "hours")
        return syntax

    def groups(self, columns: Sequence[str], *, missing_apart: bool = True) -> Array:
        """A number for each row, equal where these columns are, in order of first appearance."""
        groups = np.zeros(self.count, np.int64)
        for column in columns:
            codes = self.labels(column).codes
            if missing_apart and len(columns) == 1:
                codes = np.where(codes < 0, codes.max() + 1 + self.file_rows, codes)
            combined = groups * (codes.max() + 2) + codes + 1
            _, firsts, groups = np.unique(combined, return_index=True, return_inverse=True)
            groups = np.argsort(np.argsort(firsts))[groups]
        return groups

    def digests(self, columns: Sequence[str]) -> Array:
        total = np.zeros(self.count, np.uint64)
        for name in columns:
            if (role := self.syntax(name).role) == "number":
                values = self.numbers(name).values
            else:
                cells = self.labels(name)
                values = (
                    cells.renamed(map(_as_words, cells.values)) if role == "text" else cells
                ).codes
            total = (total ^ (total >> 29) ^ (values + 0.0).astype(float).view("u8")) * (2**61 - 45)
        return total

    def parts(self) -> tuple[str, Array]:
        """Any column such as split that gives the parts, and each row's: TRAIN, TEST and so on."""
        for name in self.columns:
            if name.lower() in ("split", "set", "subset", "partition", "part"):
                parts = [PART_NAMES.get(each.lower(), -1) for each in self.labels(name).values]
                if TRAIN in parts and parts.count(-1) <= 1:
                    return name, self.labels(name).spread(parts, -1)
        return "", np.full(self.count, TRAIN)

    def take(self, rows: Array) -> "Table":
        """Cells are copied only when they are asked for."""
        taken = copy.copy(self)
        taken.table, taken.count, taken.file_rows = taken, len(rows), self.file_rows[rows]
        taken._rows, taken._parsed = rows if self._rows is None else self._rows[rows], {}
        return taken

    def restate(self, column: str, **changes: Any) -> None:
        name, old = self.find(column), self.syntax(column)
        if changed := {part for part, value in changes.items() if getattr(old, part) != value}:
            self.syntaxes[name] = replace(old, **changes)
        for form, parts in _DEPENDS_ON.items():
            if changed & parts:
                self._parsed.pop((form, name), None)

    def _proofs(self, stated: str) -> list[str]:
        """Those of the other columns of numbers that were written in the same way."""
        alike = (n for n, e in self.syntaxes.items() if (e.role, e.decimal) == ("number", stated))
        return [mark for name in alike for mark in self.cells(name).proofs[:1]]

    def _once(self, form: str, column: str, parse: Callable[[], Parsed]) -> Parsed:
        if (key := (form, column and self.find(column))) not in self._parsed:
            self._parsed[key] = parse()
        return self._parsed[key]  # type: ignore[no-any-return]


def _as_words(text: str) -> str:
    """Case, long numbers and the final mark do not make a new sentence. In SMILES, case does."""
    text = text.rstrip(" .!?…。।") or text
    is_prose = " " in text or (text.isalpha() and text.istitle())
    return re.sub(r"\d{4,}", "0", text.casefold()) if is_prose else text

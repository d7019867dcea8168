"""A table in memory, whatever kind of file it came from."""

import copy
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from ...base.errors import UserError, listed
from ...model.source import PART_NAMES, TRAIN, Array, Dates, Labels, Numbers, Source
from . import spelling as cells
from .cells import Stored
from .dates import look_like_dates, read_dates

MAX_COLUMNS = 50_000
_PARTS_COLUMNS = ("split", "set", "subset", "partition", "part")


class Table(Source):
    def __init__(
        self,
        path: Path,
        stored: Mapping[str, Stored],
        notes: Sequence[str] = (),
        day_first: bool | None = None,
    ) -> None:
        super().__init__(path, len(next(iter(stored.values())).values) if stored else 0)
        if not self.count:
            raise UserError(f"{path} has no rows of data.")
        self.stored, self.columns, self.notes = dict(stored), list(stored), list(notes)
        self.day_first = day_first
        self.sheets: list[str] = []  # of its workbook, the one that was read first
        self.is_text = False  # whether it was parsed from delimited text
        self.axes = ""  # of the array that it was made from
        self.recording_column = ""  # where the files themselves say what a recording is
        self.group_column = ""  # where they say which samples belong together
        self.added: list[str] = []  # the columns that are in no file
        self.marked: dict[str, int] = {}  # how many of a column's numbers stood for gaps
        self.usual_targets: list[str] = []
        self.file_rows = np.arange(self.count)  # where each row was, counting those skipped
        self._spellings = {cells.name_key(name): name for name in reversed(self.columns)}
        self._dates: dict[str, Dates] = {}
        self.parts_column = next(filter(self._names_parts, self.columns), "")
        if self.parts_column:
            parts = self.labels(self.parts_column)
            self.parts = parts.recoded([PART_NAMES.get(name.lower(), -1) for name in parts.values])

    def has(self, column: str) -> bool:
        return cells.name_key(column) in self._spellings

    def require(self, columns: Sequence[str]) -> None:
        if absent := [name for name in columns if not self.has(name)]:
            raise UserError(
                f"{self.path} has no column {listed(absent)}. "
                f"Its columns are {listed(self.columns)}."
            )

    def find(self, column: str) -> str:
        """The table's own spelling of a column's name."""
        if column in self.stored:
            return column
        self.require([column])
        return self._spellings[cells.name_key(column)]

    def numbered(self, column: str) -> str:
        """The column that a user means by a name or a number."""
        return self.find(cells.column_meant(column, self.columns) or column)

    def labels(self, column: str) -> Labels:
        return self.stored[self.find(column)].labels

    def numbers(self, column: str) -> Numbers:
        return self.stored[self.find(column)].numbers

    def dates(self, column: str) -> Dates:
        if column not in self._dates:
            self._dates[column] = read_dates(self.labels(column), self.day_first)
        return self._dates[column]

    def with_column(self, name: str, column: Stored) -> "Table":
        table = Table(self.path, self.stored | {name: column}, self.notes, self.day_first)
        table.sheets, table.is_text, table.added = self.sheets, self.is_text, [*self.added, name]
        return table

    def mark_gaps(self, marks: Mapping[str, Sequence[float]]) -> None:
        """From now on, these numbers count as missing in these columns."""
        for column in filter(self.has, marks):
            name = self.find(column)
            gaps = self.stored[name].holding(marks[column])
            if count := int(gaps.sum()):
                self.stored[name] = self.stored[name].without(gaps)
                self.marked[name] = self.marked.get(name, 0) + count

    def holds_dates(self, column: str) -> bool:
        text = self.stored[self.find(column)].text
        if not ((text and look_like_dates(text.values)) or self._may_be_compact_dates(column)):
            return False
        read = np.count_nonzero(~np.isnan(self.dates(column).seconds))
        return bool(read > 0.9 * np.count_nonzero(self.labels(column).codes >= 0))

    def head(self, count: int, width: int | None = None) -> list[list[str]]:
        columns = list(self.stored.values())[:width]
        return [[each.at(row) for each in columns] for row in range(min(count, self.count))]

    def take(self, rows: Array) -> "Table":
        taken = copy.copy(self)
        taken.stored = {name: each.take(rows) for name, each in self.stored.items()}
        taken.count, taken._dates = len(rows), {}
        taken.parts = None if self.parts is None else self.parts[rows]
        return taken

    def _may_be_compact_dates(self, column: str) -> bool:
        """Such as 20260131 or 202601."""
        if not re.search(r"(?i)date|yyyymm|^(day|month)$", column):
            return False
        values = self.numbers(column).values
        low, high = np.fmin.reduce(values), np.fmax.reduce(values)
        return any(1800 * size < low <= high < 2200 * size for size in (100, 10_000))

    def _names_parts(self, column: str) -> bool:
        if cells.name_key(column) not in _PARTS_COLUMNS:
            return False
        parts = [PART_NAMES.get(name.lower()) for name in self.labels(column).values]
        return TRAIN in parts and parts.count(None) <= 1

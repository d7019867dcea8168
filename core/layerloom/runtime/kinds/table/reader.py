"""Read a table from a file of any kind, in the way that a stored reading says."""

import copy
from collections import Counter
from dataclasses import replace
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Self

from ...base.errors import Caution, UserError, listed
from ...base.files import read_text
from ...base.files_read import record, recording_files
from ...model.reading import Reading, Syntax
from ...model.source import Array
from .cells import Cells
from .delimited import Layout, find_layout, parse_valid
from .spelling import name_key
from .table import MAX_COLUMNS, Table
from .trimming import without_other_rows

LARGE = 500_000  # characters. From here on DuckDB is quicker than the csv module.
# The module in formats/ for each suffix, and for each way in which a file of any name may start.
SUFFIXES = {".json": "database", ".jsonl": "database", ".ndjson": "database", ".arff": "arff"}
SUFFIXES |= {".sdf": "sdf"}
SUFFIXES |= dict.fromkeys((".npy", ".npz", ".mat", ".h5", ".hdf5"), "arrays")
SUFFIXES |= dict.fromkeys((".sav", ".zsav", ".por", ".dta", ".sas7bdat", ".xpt"), "statistical")
_STARTS = {b"PAR1": "database", b"PK\x03\x04": "workbook", b"\xd0\xcf\x11\xe0": "workbook"}
_TABLE = "a table: it is not text, a spreadsheet, Parquet or a NumPy array"


class TableReader:
    def __init__(self, reading: Reading) -> None:
        self.reading, self.formats = reading, set[str]()
        self.inputs_to_predict: list[str] | None = None  # if so, no other columns are needed
        self._arrays: dict[Path, tuple[dict[str, Array], set[str]]] = {}

    def read(self, path: Path) -> Table:
        name = "folders"
        if not path.is_dir():
            record(path)
            with path.open("rb") as file:
                start = _STARTS.get(file.read(4), "")
            name = SUFFIXES.get(Path(path.name.lower().removesuffix(".gz")).suffix, start)
        if name:
            return self.format(name, path).read(path, self)  # type: ignore[no-any-return]
        large = (
            self.format("large", path) if path.stat().st_size > LARGE and _has("large") else None
        )
        table: Table | None = large and large.read_in_place(path, self)
        return table or self.parse(path, read_text(path, _TABLE, self.reading.encoding))

    def parse(self, path: Path, text: str, delimiter: str = "") -> Table:
        text, layout = self.lay_out(path, text, delimiter)
        return self.table_of(path, layout, self.parse_body(path, text, layout))

    def lay_out(self, path: Path, text: str, delimiter: str = "") -> tuple[str, Layout]:
        """The text, with tabs in place of spaces if those split it, and where its table is."""
        fit, layout = find_layout(text, self.reading, delimiter)
        if (
            not delimiter
            and (self.reading.delimiter == " " or fit < 1 or layout.width < 2)
            and _has("aligned")
        ):
            tabbed = self.format("aligned", path).spaces_as_tabs(text)
            other = find_layout(tabbed, self.reading, "\t")
            if other[0] > fit or (other[0] == fit > 0 and self.reading.delimiter == " "):
                return tabbed, other[1]
        if fit < 0:
            raise UserError(f"{path} is empty.")
        return text, layout

    def parse_body(self, path: Path, text: str, layout: Layout) -> list[Cells]:
        if layout.width > MAX_COLUMNS:
            raise UserError(
                f"{path} has {layout.width:,} columns, and the limit is {MAX_COLUMNS:,}. If each "
                "column is a sample, transpose the table."
            )
        large = self.format("large", path) if len(text) > LARGE and _has("large") else None
        columns: list[Cells] | None = large and large.parse(text[layout.start :], layout, self)
        columns = columns or parse_valid(text[layout.start :], layout)
        return columns or self.format("irregular", path).parse(path, text, layout)

    def table_of(self, path: Path, layout: Layout, columns: list[Cells]) -> Table:
        reading = replace(self.reading, delimiter=layout.delimiter)
        table = Table(path, self._named(layout, columns), reading)
        table.notes += layout.notes
        uses = Counter(layout.names)
        if twice := [n for n in self.inputs_to_predict or () if uses[n] > 1]:
            table.notes.append(Caution(f"Of the columns named {listed(twice)}, the first is read."))
        return self.trimmed(table, layout)

    def trimmed(self, table: Table, layout: Layout) -> Table:
        return without_other_rows(table)

    def syntax_of(self, name: str) -> Syntax:
        found = (each for n, each in self.reading.columns.items() if name_key(n) == name_key(name))
        return self.reading.columns.get(name) or next(found, Syntax())

    def sheet(self, path: Path, names: list[str], likeliest: list[str]) -> str:
        return likeliest[0]

    def arrays(self, path: Path) -> dict[str, Array]:
        """Those at the path, if any. Several kinds of data may ask, so they are loaded once."""
        if path not in self._arrays:
            with recording_files() as files:
                found = _module("arrays").arrays_at(path, self) if _has("arrays") else {}
            self._arrays[path] = found, files
            self.formats |= {"arrays"} if found else set()
        found, files = self._arrays[path]
        record(*files if found else ())
        return found

    def array(
        self, path: Path, arrays: dict[str, Array], candidates: list[str]
    ) -> tuple[str, list[str]]:
        """The one that holds the samples, and any notes on that."""
        if (stored := self.reading.array) in arrays or not stored:
            return stored or candidates[0], []
        if candidates[1:]:
            raise UserError(f"{path} has no array {stored!r}, only {listed(list(arrays))}.")
        return candidates[0], [f"Read the array {candidates[0]!r} in place of {stored!r}."]

    def axes(self, array: Array, others: dict[str, Array]) -> str:
        """Empty for a table with a row for each sample."""
        axes = self.reading.axes
        return axes if array.ndim > 2 or axes == "CN" else ""

    def has_file_each(self, folder: Path, names: list[str], files: list[str]) -> bool:
        """Whether the tables among a folder's files are each one recording or document."""
        return "paths" in self.reading.files

    def expecting(self, columns: dict[str, Syntax]) -> Self:
        """For a table that has these columns in place of the stored ones."""
        other = copy.copy(self)
        other.reading = replace(self.reading, columns=columns)
        return other

    def format(self, name: str, path: Path) -> Any:
        """An export has only the readers that its training data needed."""
        if not _has(name):
            raise UserError(f"{path} is unlike the training data. Save it as one valid CSV file.")
        self.formats.add(name)
        return _module(name)

    def _named(self, layout: Layout, columns: list[Cells]) -> dict[str, Cells]:
        """Without a header, the columns are the stored ones in order, with or without targets."""
        titles = [*(layout.names or ()), *[""] * len(columns)]
        used = [(n, c) for n, c in zip(titles, columns, strict=False) if n or c.filled().any()]
        known = self.reading.in_file if layout.names is None else {}
        for names in (list(known), [name for name, each in known.items() if not each.is_target]):
            for cells in (columns, [column for _, column in used]):
                paired = dict(zip(names, cells, strict=False))
                if len(names) == len(cells) and self._starts_with_data(paired):
                    return paired
        named: dict[str, Cells] = {}
        for number, (title, column) in enumerate(used, 1):
            name = title or f"column {number}"
            named[f"{name} ({number})" if name in named else name] = column
        return named

    def _starts_with_data(self, cells: dict[str, Cells]) -> bool:
        """And not with names other than the stored ones."""
        first = Table(Path(), {n: c.take(slice(1)) for n, c in cells.items()}, self.reading)  # type: ignore[arg-type]
        numeric = [name for name in cells if first.syntax(name).role == "number"]
        is_unnamed = all(name.startswith("column ") for name in cells)
        return is_unnamed or not all(first.numbers(name).unreadable[0] for name in numeric)


def _module(name: str) -> Any:
    return import_module(f".formats.{name}", __package__)


def _has(name: str) -> bool:
    return find_spec(f".formats.{name}", __package__) is not None

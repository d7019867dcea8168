"""Read a table for the first time: guess where it is in its file, and store what was found."""

import codecs
import csv
import io
import re
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

from layerloom.data.advice.notes import Guess, Question, answer
from layerloom.data.dataset import ColumnReading
from layerloom.data.files.sheets import file_each
from layerloom.data.kinds.table import layouts, other_rows
from layerloom.data.kinds.table.arrays import ask_for_direction, likely_array, likely_axes
from layerloom.data.kinds.table.choices import chosen_syntax
from layerloom.data.kinds.table.headers import is_numeric
from layerloom.project.data_settings import DataSettings
from layerloom.runtime.base.errors import UserError, listed
from layerloom.runtime.base.files import read_text
from layerloom.runtime.kinds.table.delimited import Layout
from layerloom.runtime.kinds.table.reader import TableReader
from layerloom.runtime.kinds.table.table import Table
from layerloom.runtime.model.reading import Reading, Syntax
from layerloom.runtime.model.source import Array

_DELIMITERS = {"comma": ",", "semicolon": ";", "tab": "\t", "bar": "|", "spaces": " ", "auto": ""}
_LIBSVM_ROW = re.compile(r"[-+\d.,eE]+(\s+(\d+|qid):[-+\d.eE]+)+\s*(#.*)?")
_NOT_A_CLOCK = re.compile(r"\s(?!\d\d?:[0-5]\d(\.\d+)?(\s|$))\d+:")
_LINES_TRIED = 5000


class GuessingReader(TableReader):
    def __init__(self, settings: DataSettings) -> None:
        options, stored = settings.file, settings.stored_reading
        try:
            encoding = options.encoding and codecs.lookup(options.encoding).name.replace("-", "_")
        except (LookupError, ValueError) as error:
            raise UserError(f"There is no encoding {options.encoding!r}.") from error
        reading = Reading(
            columns=dict.fromkeys(stored.in_file if stored else (), Syntax()),
            encoding=encoding,
            sheet=options.sheet,
            quotes=options.quotes != "text",
            skips_summaries=options.summaries == "skipped",
            axes=options.axes.upper(),
        )
        super().__init__(reading)
        self.settings = settings
        self.sheets: list[str] = []  # of a workbook, with the one that was read first
        self._found: dict[str, Any] = {}
        self._notes: list[str] = []  # on the files in a folder
        self._skipped: list[other_rows.Skipped] = []
        self._names: list[str] = []  # of the columns that were last laid out

    def stored_reading(
        self, kind: str, tables: dict[Table, list[ColumnReading]], files: dict[str, Any]
    ) -> Reading:
        columns, rows = dict[str, Syntax](), list[list[int]]()
        for table, readings in tables.items():
            for each in readings:
                table.restate(each.name, role=each.role, is_target=each.is_target)
            rows += other_rows.store_decisions(table, self._skipped)
            columns = {name: table.syntax(name) for name in table.columns} | columns
        formats = sorted(
            self.formats - {"large"} | ({"irregular"} if "delimiter" in self._found else set())
        )
        files = self.reading.files | files
        self._found["skipped_rows"] = rows
        return replace(
            self.reading, kind=kind, columns=columns, formats=formats, files=files, **self._found
        )

    def lay_out(self, path: Path, text: str, delimiter: str = "") -> tuple[str, Layout]:
        _refuse_libsvm(path, text)
        if re.search(r"(?im)^@problemname\b", text[:100_000]):
            raise UserError(
                f"{path} is in the .ts format of the UCR and UEA archives, which is not read. Use "
                "its .tsv or .txt file, or save X and y from aeon's load_from_ts_file as npz."
            )
        options, known = self.settings.file, list(self.reading.columns)
        laid_out, layout = layouts.guess(
            path, text, known, options, delimiter or _DELIMITERS[options.delimiter]
        )
        numbered = [f"column {n + 1}" for n in range(len(layout.names or ()), layout.width)]
        self._names = [*(layout.names or ()), *numbered]
        if laid_out is not text:
            self.format("aligned", path)
        self._found.setdefault("delimiter", layout.delimiter if laid_out is text else " ")
        if options.quotes == "auto" and (line := _swallowing_line(laid_out, layout)):
            told = (
                f"In {path.name}, the quotation mark on line {line} opens a value that takes in "
                "the next lines, though each looks like a row."
            )
            one = answer("One value", "file.quotes=standard")
            rows = answer("They are rows", "file.quotes=text")
            # Text that is split by tabs has no standard for quoting.
            asked = Question(f"{told} Are they one value?", one, rows)
            layout.notes.append(asked if layout.delimiter == "\t" else Guess(told, rows))
        return laid_out, layout

    def syntax_of(self, name: str) -> Syntax:
        return replace(Syntax(), **chosen_syntax(name, self._names, self.settings))

    def trimmed(self, table: Table, layout: Layout) -> Table:
        return other_rows.trimmed(table, self.settings, self._skipped)

    def sheet(self, path: Path, names: list[str], likeliest: list[str]) -> str:
        wanted = self.reading.sheet
        if wanted.isdecimal() and wanted not in names and 0 < int(wanted) <= len(names):
            wanted = names[int(wanted) - 1]
        if wanted and wanted not in likeliest:
            filled = listed(sorted(likeliest, key=names.index))
            raise UserError(f"{path} has no filled sheet {wanted!r}, only {filled}.")
        name = self._found["sheet"] = wanted or likeliest[0]
        self.sheets[:] = [name, *(each for each in likeliest if each != name)]
        return name

    def read(self, path: Path) -> Table:
        if path.is_file() and path.suffix.lower() in (".bz2", ".xz", ".zst", ".7z", ".rar"):
            raise UserError(f"{path} is compressed, and only gzip is read. Unpack it first.")
        table = super().read(path)
        table.notes += self._notes if path.is_dir() else []
        if others := self.sheets[1:] if path.is_file() else []:
            text = f"Read the sheet {self.sheets[0]!r}, one of {len(self.sheets)}."
            table.notes.append(
                Guess(text, *(answer(f"Read {n}", f"file.sheet={n}") for n in others[:3]))
            )
        return table

    def array(
        self, path: Path, arrays: dict[str, Array], candidates: list[str]
    ) -> tuple[str, list[str]]:
        stored = self.settings.stored_reading
        if (name := self.settings.file.array) and name not in arrays:
            raise UserError(f"{path} has no array {name!r}, only {listed(list(arrays))}.")
        name, notes = likely_array(arrays, candidates, name, stored.array if stored else "")
        notes += [] if self.reading.axes else ask_for_direction(name, arrays)
        # Vectors of one length are a table's columns, among which there is nothing to choose.
        if len(arrays) > 1 and (candidates[1:] or arrays[name].ndim > 1):
            self._found["array"] = name
        return name, notes

    def axes(self, array: Array, others: dict[str, Array]) -> str:
        axes = super().axes(array, others) if self.reading.axes else likely_axes(array, others)
        if axes:
            self._found["axes"] = axes
        return axes

    def for_other_files(self) -> "GuessingReader":
        """What it finds out is not stored."""
        return GuessingReader(self.settings.replace(reading=None))

    def has_file_each(self, folder: Path, names: list[str], files: list[str]) -> bool:
        rules, self._notes = file_each(folder, names, files, self.for_other_files(), self.settings)
        if rules:
            first = next(
                n for n in names if n.lower() not in rules.sheets and n not in rules.skipped
            )
            rules = replace(rules, documents=self._holds_documents(folder / first))
            self.reading = replace(self.reading, files=rules.to_json())
        return rules is not None

    def _holds_documents(self, first: Path) -> bool:
        if first.suffix.lower() != ".txt":
            return False
        _, layout = self.lay_out(first, read_text(first, "text", self.reading.encoding))
        columns = zip(*layout.sample, strict=False)
        return len(layout.sample) < 2 or not any(is_numeric(list(each)) for each in columns)


def _swallowing_line(text: str, layout: Layout) -> int:
    """Where two stray quotation marks may have made one cell of the rows between them; or 0."""
    body = text[layout.start : layout.start + 1_000_000]
    lines = list(islice(io.StringIO(body), _LINES_TRIED if '"' in body and layout.width > 1 else 0))
    rows, start = csv.reader(lines, delimiter=layout.delimiter, strict=True), 0
    try:
        for _ in rows:
            within, start = lines[start : rows.line_num], rows.line_num
            if within[1:] and all(e.count(layout.delimiter) == layout.width - 1 for e in within):
                line = text.count("\n", 0, layout.start) + start - len(within) + 1
                list(rows)  # In a file that is not valid, they are read as rows anyway.
                return line
    except csv.Error:
        pass
    return 0


def _refuse_libsvm(path: Path, text: str) -> None:
    """It would pass for a table that is split by spaces."""
    lines = [line.strip() for line in text[:100_000].split("\n", 50)[:50] if line.strip()]
    rows = list(filter(_LIBSVM_ROW.fullmatch, lines))
    if len(rows) > len(lines) / 2 and any(map(_NOT_A_CLOCK.search, rows)):
        raise UserError(
            f"{path} is in libsvm format (label index:value ...), which is not read. Save it as "
            "CSV or npz; scikit-learn's load_svmlight_file reads it."
        )

"""Delimited text files, parsed by DuckDB once their layout is known."""

import csv
import io
import re
import tempfile
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import duckdb
import numpy as np

from . import cells
from .errors import UserError, counted, listed
from .files import read_text
from .source import Labels, Numbers, Source
from .table_layout import Layout, find_layout

_FOOTER_ROWS = 20


class Table(Source):
    """Cells are held as text in columns c0, c1, ..., so a user's names never enter a query."""

    def __init__(
        self, path: Path, text: str, known: Sequence[str] = (), targets: Sequence[str] = ()
    ) -> None:
        """`known` lists the columns that a model was trained on, and `targets` may be absent."""
        super().__init__(path, 0)
        layout = find_layout(text, known)
        if layout is None:
            raise UserError(f"{path} is empty.")
        self._layout = layout
        self._database = duckdb.connect()
        # Inferring a column's role, fitting and encoding all ask for it.
        self._labels: dict[int, Labels] = {}
        self._numbers: dict[int, Numbers] = {}
        self._load(text)
        self._drop_other_rows()
        if not self.count:
            raise UserError(f"{path} has no rows of data.")
        self._positions = self._name_columns(known, targets)
        self.columns = list(self._positions)

    @classmethod
    def read(cls, path: Path, known: Sequence[str] = (), targets: Sequence[str] = ()) -> "Table":
        text = read_text(path, "a text table. Save it as CSV and choose that file")
        return cls(path, text, known, targets)

    @classmethod
    def of_lines(cls, path: Path, column: str, text: str) -> "Table":
        """One row for each line, whatever commas it holds."""
        stream = io.StringIO()
        rows = ([line, number] for number, line in enumerate(text.splitlines()))
        csv.writer(stream, lineterminator="\n").writerows([[column, ""], *rows])
        return cls(path, stream.getvalue(), [column])

    def require_oldest_first(self) -> None:
        for name, cell in zip(self.columns, self.head(1)[0], strict=True):
            if _date_key(cell):
                dates = self.labels(name).values  # in order of first appearance
                if _date_key(dates[-1]) and _date_key(dates[-1]) < _date_key(cell):
                    raise UserError(
                        f"{self.path}: {name!r} runs backwards, from {cell} to {dates[-1]}. Sort "
                        "the rows from oldest to newest."
                    )

    def require(self, columns: Sequence[str]) -> None:
        present = set(map(cells.name_key, self.columns))
        if absent := [name for name in columns if cells.name_key(name) not in present]:
            raise UserError(
                f"{self.path} has no column {listed(absent)}. "
                f"Its columns are {listed(self.columns)}."
            )

    def find(self, column: str) -> str:
        """The table's own spelling of a column's name."""
        if column in self._positions:
            return column
        self.require([column])
        return next(n for n in self.columns if cells.name_key(n) == cells.name_key(column))

    def labels(self, column: str) -> Labels:
        if (position := self._position(column)) not in self._labels:
            self._labels[position] = self._read_labels(position)
        return self._labels[position]

    def numbers(self, column: str) -> Numbers:
        if (position := self._position(column)) not in self._numbers:
            self._numbers[position] = self._read_numbers(position)
        return self._numbers[position]

    def _read_labels(self, position: int) -> Labels:
        query = f"SELECT coalesce(c{position}, '') AS cell FROM cells"
        raw = Labels.of(self._database.execute(query).fetchnumpy()["cell"])
        tidied = [cells.tidy(value) for value in raw.values]
        merged = Labels.of("" if v.lower() in cells.MISSING_LABELS else v for v in tidied)
        return Labels(merged.values, raw.recoded(merged.codes.tolist()))

    def _read_numbers(self, position: int) -> Numbers:
        sample = (row[position] for row in self._layout.sample if position < len(row))
        mark = cells.decimal_mark(sample) or self._usual_mark
        cell = f"c{position}"
        # DuckDB would read 2021_03 as 202103.
        plain = f"CASE WHEN NOT contains({cell}, '_') THEN try_cast({cell} AS DOUBLE) END"
        # Most columns need only the cast, which is ten times as fast as reading other spellings.
        if mark == "." and not (found := self._select_numbers(cell, plain)).unreadable.any():
            return found
        unusual = f"'{cells.UNUSUAL_CHARACTERS}', '{cells.USUAL_CHARACTERS}'"
        decoration = cells.DECORATION.replace("'", "''")
        bare = f"translate(regexp_replace({cell}, '{decoration}', '', 'g'), {unusual})"
        digits = f"replace(replace({bare}, '{',' if mark == '.' else '.'}', ''), ',', '.')"
        spelled = (
            f"CASE WHEN regexp_full_match({bare}, '{cells.number_pattern(mark)}') "
            f"THEN try_cast({digits} AS DOUBLE) END"
        )
        return self._select_numbers(cell, f"coalesce({spelled}, {plain})")

    def _select_numbers(self, cell: str, value: str) -> Numbers:
        gaps = ", ".join(f"'{each}'" for each in cells.MISSING_NUMBERS)
        found = self._database.execute(
            "SELECT coalesce(value, 'NaN') AS value, CASE WHEN value IS NULL "
            f"THEN lower(trim(coalesce(cell, ''))) NOT IN ({gaps}) ELSE false END AS unreadable "
            f"FROM (SELECT {cell} AS cell, {value} AS value FROM cells)"
        ).fetchnumpy()
        values, unreadable = np.array(found["value"]), np.array(found["unreadable"])
        too_large = np.abs(values) > np.finfo(np.float32).max
        values[too_large] = np.nan
        return Numbers(values, unreadable | too_large)

    def head(self, count: int) -> list[list[str]]:
        selected = ", ".join(f"coalesce(c{position}, '')" for position in self._positions.values())
        rows = self._database.execute(f"SELECT {selected} FROM cells LIMIT {count}").fetchall()
        return [[cells.tidy(cell) for cell in row] for row in rows]

    def _position(self, column: str) -> int:
        return self._positions[self.find(column)]

    @cached_property
    def _usual_mark(self) -> str:
        """For a column such as 3,750 that fits both marks, the rest of the file decides."""
        sample = [cell for row in self._layout.sample for cell in row]
        bare_commas = self._layout.delimiter == ";" and any(
            "," in cell and cells.fitting_marks(cell) for cell in sample
        )
        return cells.decimal_mark(sample) or ("," if bare_commas else ".")

    def _load(self, text: str) -> None:
        layout = self._layout
        columns = {f"c{index}": "VARCHAR" for index in range(layout.width)}
        query = (
            "CREATE TABLE cells AS FROM read_csv($path, columns = $columns, delim = $delimiter, "
            "quote = $quote, escape = $quote, header = false, auto_detect = false, "
            "null_padding = true, parallel = $parallel)"
        )
        body = text[layout.body_offset :]
        with tempfile.TemporaryDirectory() as scratch:
            path = Path(scratch) / "body.csv"
            path.write_text(body, encoding="utf-8", newline="\n")
            # Text with bare quotation marks is read without quoting, one row to a line.
            for quote in ('"', ""):
                options = {"path": str(path), "columns": columns, "delimiter": layout.delimiter}
                try:
                    # Padding short rows in parallel fails on line breaks within quotes.
                    parallel = '"' not in body or not quote
                    self._database.execute(query, {**options, "quote": quote, "parallel": parallel})
                except duckdb.InvalidInputException:
                    continue
                return
        raise UserError(f"{self.path}, {_first_fault(text, layout)}.")

    def _drop_other_rows(self) -> None:
        """Remove empty rows, repeats of the header, and notes or totals below the table."""
        blank = " AND ".join(f"coalesce(trim(c{i}), '') = ''" for i in range(self._layout.width))
        last_filled = f"SELECT max(rowid) FROM cells WHERE NOT ({blank})"
        # In a table of one column an empty line is a row with a missing value.
        if self._layout.width > 1:
            query = f"SELECT rowid + 1 FROM cells WHERE {blank} AND rowid < ({last_filled})"
            if gaps := [row for (row,) in self._database.execute(query).fetchall()]:
                self.notes.append(
                    f"Skipped {counted(len(gaps), 'empty row')}, from row {gaps[0]} on."
                )
            self._database.execute(f"DELETE FROM cells WHERE {blank}")
        if header := self._layout.header:
            same = " AND ".join(f"coalesce(trim(c{i}), '') = ?" for i in range(len(header)))
            if repeats := self._database.execute(
                f"DELETE FROM cells WHERE {same}", header
            ).fetchall()[0][0]:
                self.notes.append(f"Skipped {counted(repeats, 'repeat')} of the header.")
        last = f"SELECT rowid, * FROM cells ORDER BY rowid DESC LIMIT {_FOOTER_ROWS}"
        footers = 0
        for row_id, *row in self._database.execute(last).fetchall():
            if not _is_footer([cells.tidy(cell or "") for cell in row], self._layout):
                break
            self._database.execute("DELETE FROM cells WHERE rowid = ?", [row_id])
            footers += 1
        self.count = self._database.execute("SELECT count(*) FROM cells").fetchall()[0][0]
        for count, place in ((self._layout.titles, "above"), (footers, "below")):
            if count:
                self.notes.append(f"Skipped {counted(count, 'line')} of notes {place} the table.")

    def _name_columns(self, known: Sequence[str], targets: Sequence[str]) -> dict[str, int]:
        header = self._layout.header or []
        header = header + [""] * (self._layout.width - len(header))
        used = [index for index, name in enumerate(header) if name or self._has_values(index)]
        if self._layout.header is None:
            for names in (known, [name for name in known if name not in targets]):
                for positions in (range(len(header)), used):
                    if len(names) == len(positions):
                        return dict(zip(names, positions, strict=True))
        named: dict[str, int] = {}
        for number, index in enumerate(used, 1):
            name = header[index] or f"column {number}"
            named[f"{name} ({number})" if name in named else name] = index
        return named

    def _has_values(self, position: int) -> bool:
        query = f"SELECT 1 FROM cells WHERE trim(c{position}) <> '' LIMIT 1"
        return bool(self._database.execute(query).fetchall())


def _date_key(cell: str) -> str:
    """Sorts by time: all of an ISO date, or just the year where day and month could be swapped."""
    found = re.match(r"(\d{4}[-/]\d\d.*)|\d\d?[-/.]\d\d?[-/.](\d{4})", cell)
    return (found[1] or found[2]) if found else ""


def _is_footer(row: list[str], layout: Layout) -> bool:
    filled = [cell for cell in row if cell]
    if not filled:
        return True
    position = row.index(filled[0])
    above = [each[position] for each in layout.sample if position < len(each)]
    if layout.width == 1 or above.count(filled[0]) > 1 or cells.fitting_marks(filled[0]):
        return False
    is_total = filled[0].lower().rstrip(":") in ("total", "totals", "sum", "grand total")
    is_sentence = len(filled) <= max(1, layout.width // 4) and (
        " " in filled[0] or filled[0][0] in "#*(`"
    )
    return is_total or is_sentence


def _first_fault(text: str, layout: Layout) -> str:
    first_line = text.count("\n", 0, layout.body_offset)
    body = io.StringIO(text[layout.body_offset :])
    rows = csv.reader(body, delimiter=layout.delimiter, strict=True)
    line = first_line + 1
    try:
        for row in rows:
            if len(row) > layout.width:
                return (
                    f"line {line}: it has {len(row)} values where the table has {layout.width}. "
                    f"Put quotation marks around a value that contains {layout.delimiter!r}"
                )
            line = first_line + rows.line_num + 1
    except csv.Error:
        return f"line {line}: a quotation mark opens a value but does not close at its end"
    return f"below line {first_line}: the rows cannot be split on {layout.delimiter!r}"

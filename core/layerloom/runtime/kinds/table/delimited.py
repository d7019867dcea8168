"""Delimited text, parsed by DuckDB once its layout is known."""

import csv
import io
import re
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

import duckdb
import numpy as np

from ...base.errors import UserError
from ...base.files import read_text
from ...model.choices import Choices
from ...model.source import Array
from . import queries
from . import spelling as cells
from .cells import Stored
from .dialects import arff_as_csv, refuse_libsvm
from .formats.aligned import is_spaced, short_rows, spaces_as_tabs
from .layout import HEAD_CHARACTERS, Layout, find_layout

_LONGEST_CELL = 1000  # in lines
_HEADING_LINES = 30
_GAPS = ("", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "?")
_PLAIN = {
    mark: re.compile(rf"[+-]?((0|[1-9]\d{{0,14}})([{mark}]\d*)?|[{mark}]\d+)([eE][+-]?\d+)?")
    for mark in ".,"
}
_KIND = "a table: it is not text, a spreadsheet, Parquet or a NumPy array"


def read_delimited(
    path: Path, known: Sequence[str], choices: Choices
) -> tuple[Layout, list[Stored]]:
    if ".arff" in map(str.lower, path.suffixes):
        text = arff_as_csv(path, read_text(path, _KIND, choices.encoding))
        return parse(path, text, known, Choices(delimiter=",", header_line=1, decimal="."))
    return _read_in_place(path, known, choices) or parse(
        path, read_text(path, _KIND, choices.encoding), known, choices
    )


def parse(
    path: Path, text: str, known: Sequence[str], choices: Choices
) -> tuple[Layout, list[Stored]]:
    text, layout = lay_out(path, text, known, choices)
    return layout, parse_body(path, text, layout, choices)


def parse_alike(
    path: Path, files: Sequence[tuple[int, str]], known: Sequence[str], choices: Choices
) -> tuple[Layout, list[Stored], Array]:
    """Numbered texts that are laid out like the first, as one; and the number for each row."""
    first, layout = lay_out(path, files[0][1], known, choices)
    above, spaced = first.count("\n", 0, layout.body_offset), first is not files[0][1]
    body = "\n".join(
        f"{number}{layout.delimiter}{line}"
        for number, text in files
        for line in (spaces_as_tabs(text) if spaced else text).split("\n")[above:]
    )
    sample = [["0", *row] for row in layout.sample]
    numbered = replace(layout, width=layout.width + 1, body_offset=0, sample=sample)
    numbers, *columns = parse_body(path.parent, body, numbered, choices)
    return layout, columns, np.asarray(numbers.numbers.values)


def heading(text: str) -> str:
    """Equal for texts with the same lines above their first row of numbers, and the same width."""
    lines = text.split("\n", _HEADING_LINES)[:_HEADING_LINES]
    start = next((at for at, line in enumerate(lines) if re.match(r"\W*\d", line)), 1)
    row = lines[start] if start < len(lines) else ""
    return "\n".join([*lines[:start], re.sub(r"[^,;\t|]", "", row), str(len(row.split()))])


def lay_out(path: Path, text: str, known: Sequence[str], choices: Choices) -> tuple[str, Layout]:
    """The text, with tabs in place of spaces if those split it, and its layout."""
    refuse_libsvm(path, text[:HEAD_CHARACTERS])
    layout = find_layout(text, known, replace(choices, delimiter=choices.delimiter.strip(" ")))
    if layout and (choices.delimiter == " " or (not choices.delimiter and is_spaced(text, layout))):
        text = spaces_as_tabs(text)
        if layout := find_layout(text, known, replace(choices, delimiter="\t")):
            layout.notes.extend(short_rows(text, layout))
    if layout is None:
        where = f" from line {choices.header_line} on" * bool(choices.header_line)
        raise UserError(f"{path} is empty{where}.")
    queries.check_width(path, layout.width)
    return text, layout


def parse_body(path: Path, text: str, layout: Layout, choices: Choices) -> list[Stored]:
    body = text[layout.body_offset :]
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(scratch) / "body.csv"
        copy.write_text(body, encoding="utf-8", newline="\n")
        # Padding short rows in parallel fails on line breaks within quotes.
        columns = _query(copy, layout, choices, parallel='"' not in body)
        # Two stray quotation marks would make one cell of the lines between them.
        if columns is None or any(each.spans_lines for each in columns):
            first_line = text.count("\n", 0, layout.body_offset) + 1
            with copy.open("w", encoding="utf-8", newline="") as file:
                writer = csv.writer(file, delimiter=layout.delimiter, lineterminator="\n")
                writer.writerows(_forgiving_rows(path, body, first_line, layout))
            columns = _query(copy, layout, choices, parallel=False)
    if columns is None:
        raise UserError(f"{path}: the rows cannot be split on {layout.delimiter!r}.")
    return columns


def _read_in_place(
    path: Path, known: Sequence[str], choices: Choices
) -> tuple[Layout, list[Stored]] | None:
    """A large, regular file is read without a copy. DuckDB refuses any other."""
    if choices.encoding or path.stat().st_size <= HEAD_CHARACTERS:
        return None
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        head = file.read(HEAD_CHARACTERS).rpartition("\n")[0]
    if not head or "\ufffd" in head or "\0" in head:
        return None
    laid_out, layout = lay_out(path, head, known, choices)
    skipped = head.count("\n", 0, layout.body_offset)
    if laid_out is not head or skipped != bool(layout.header):
        return None
    columns = _query(path, layout, choices, parallel=True, has_header=bool(skipped))
    return None if columns is None or any(c.spans_lines for c in columns) else (layout, columns)


def _query(
    path: Path, layout: Layout, choices: Choices, *, parallel: bool, has_header: bool = False
) -> list[Stored] | None:
    samples = [
        [row[index] for row in layout.sample if index < len(row) and cells.has_value(row[index])]
        for index in range(layout.width)
    ]
    proofs = list(map(cells.decimal_mark, samples))
    usual = _usual_mark(layout, proofs)
    marks = [choices.decimal or proof or usual for proof in proofs]
    numeric = [
        index
        for index, sample in enumerate(samples)
        if cells.is_numeric(sample) and not cells.may_be_sections(sample)
    ]
    mark = choices.decimal or usual
    plain = {
        index
        for index in numeric
        if marks[index] == mark != layout.delimiter
        and all(
            _PLAIN[mark].fullmatch(row[index]) or row[index] in _GAPS
            for row in layout.sample
            if index < len(row)
        )
    }
    source = (
        "read_csv($path, columns = $columns, delim = $delimiter, quote = '\"', escape = '\"', "
        "header = $header, parallel = $parallel, decimal_separator = $mark, nullstr = $gaps, "
        "auto_detect = false, null_padding = true, compression = 'none', hive_partitioning = false)"
    )
    # Typed columns are three times as fast, but one word in one of them fails the whole read.
    for typed in (plain, set()) if plain else (plain,):
        parameters = {
            "path": queries.literal_path(path),
            "columns": {
                f"c{i}": "DOUBLE" if i in typed else "VARCHAR" for i in range(layout.width)
            },
            "delimiter": layout.delimiter,
            "header": has_header,
            "parallel": parallel,
            "mark": mark if typed else ".",
            "gaps": [each for each in _GAPS if layout.width > 1 or not each],
        }
        numbers = {i: _plain_number(f"c{i}", marks[i]) for i in numeric if i not in typed}
        try:
            with queries.connect() as database:
                columns = queries.fetch(database, source, parameters, numbers, marks)
        except duckdb.OutOfMemoryException as error:
            raise MemoryError from error
        except duckdb.Error:
            continue
        late = [
            _other_mark(column, marks[index])
            if not (choices.decimal or proofs[index]) and (index in numeric or not samples[index])
            else ""
            for index, column in enumerate(columns)
        ]
        if not any(late):
            return columns
        layout = replace(layout, sample=[*layout.sample, late])
        return _query(path, layout, choices, parallel=parallel, has_header=has_header)
    return None


def _other_mark(column: Stored, mark: str) -> str:
    """A cell from beyond the sampled rows that proves the other decimal mark, if most do."""
    texts = column.text.values[:1000] if column.text else []
    proof = cells.decimal_mark(texts)
    if proof in (None, mark):
        return ""
    return next(cell for cell in texts if cells.fitting_marks(cell) == proof)


def _plain_number(cell: str, mark: str) -> str:
    """Other spellings stay text for now, as do codes such as 007 and 2021_03."""
    digits = f"replace({cell}, ',', '.')" if mark == "," else cell
    return (
        f"CASE WHEN regexp_full_match(trim({cell}), '{_PLAIN[mark].pattern}') "
        f"THEN try_cast({digits} AS DOUBLE) END"
    )


def _usual_mark(layout: Layout, proofs: list[str | None]) -> str:
    """For a column such as 3,750 that fits both marks, the rest of the file decides."""
    if any(proofs):
        return max(".,", key=proofs.count)
    sample = (cell for row in layout.sample for cell in row)
    has_commas = any("," in cell and cells.fitting_marks(cell) for cell in sample)
    return "," if has_commas and layout.delimiter == ";" else "."


def _forgiving_rows(path: Path, body: str, first_line: int, layout: Layout) -> Iterator[list[str]]:
    """Where quoting does not give a whole row, the line's quotation marks are ordinary text."""
    lines, delimiter, at = io.StringIO(body).readlines(), layout.delimiter, 0
    while at < len(lines):
        following = map(lines.__getitem__, range(at, len(lines)))
        reader = csv.reader(islice(following, _LONGEST_CELL), delimiter=delimiter, strict=True)
        try:
            row, used = next(reader), reader.line_num
        except csv.Error:
            row, used = None, 1
        whole = (line.count(delimiter) == layout.width - 1 for line in lines[at : at + used])
        if row is None or (
            used > 1 and (len(row) != layout.width or (layout.width > 1 and all(whole)))
        ):
            row, used = _split_around_quotes(lines[at].rstrip("\n"), layout), 1
        if any(cell.strip() for cell in row[layout.width :]):
            raise UserError(
                f"{path}, line {first_line + at}: it has {len(row)} values where the table has "
                f"{layout.width}. Put quotation marks around a value that contains {delimiter!r}."
            )
        yield row[: layout.width]
        at += used


def _split_around_quotes(line: str, layout: Layout) -> list[str]:
    plain = line.split(layout.delimiter)
    if len(plain) <= layout.width:
        return plain
    return next(csv.reader([line], delimiter=layout.delimiter, skipinitialspace=True))

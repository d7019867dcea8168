"""Large, regular delimited text, through DuckDB. It gives None for what it cannot vouch for."""

import re
import tempfile
from pathlib import Path

import duckdb

from .. import delimited
from ..cells import Cells
from ..delimited import Layout
from ..reader import TableReader
from ..spelling import has_value
from ..table import MAX_COLUMNS, Table
from . import database

_MISSING = ("", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "?")
_PLAIN = {
    mark: re.compile(rf"[+-]?((0|[1-9]\d{{0,14}})([{mark}]\d*)?|[{mark}]\d+)([eE][+-]?\d+)?")
    for mark in ".,"
}
_SECTION = re.compile(r"[1-9]\d*\.[1-9]\d?")
_SOURCE = (
    "read_csv($path, columns = $columns, delim = $delimiter, quote = $quote, escape = $quote, "
    "header = $header, parallel = $parallel, decimal_separator = $mark, nullstr = $missing{}, "
    "auto_detect = false, null_padding = true, compression = 'none', hive_partitioning = false)"
)


def read_in_place(path: Path, reader: TableReader) -> Table | None:
    """Without a copy of the text, if it is UTF-8 and has at most its header above it."""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        head = file.read(delimited.HEAD_CHARACTERS).rpartition("\n")[0]
    if not head or "\ufffd" in head or "\0" in head or reader.reading.encoding:
        return None
    laid_out, layout = reader.lay_out(path, head)
    above = head.count("\n", 0, layout.start)
    if laid_out is not head or above != bool(layout.names) or layout.width > MAX_COLUMNS:
        return None
    columns = _query(path, layout, reader, parallel=True, has_header=bool(above))
    return reader.table_of(path, layout, columns) if columns else None


def parse(body: str, layout: Layout, reader: TableReader) -> list[Cells] | None:
    with tempfile.TemporaryDirectory() as scratch:
        (copy := Path(scratch) / "body.csv").write_text(body, encoding="utf-8", newline="\n")
        # Padding short rows in parallel fails on line breaks within quotes.
        return _query(copy, layout, reader, parallel='"' not in body, has_header=False)


def _query(
    path: Path, layout: Layout, reader: TableReader, *, parallel: bool, has_header: bool
) -> list[Cells] | None:
    mark, numeric = _plain_columns(layout, reader)
    marks = [numeric.get(index, "") for index in range(layout.width)]
    # Typed columns are three times as fast, but one word in one of them fails the whole read.
    for typed in (set(numeric), set()) if numeric else (set(),):
        types = {f"c{i}": "DOUBLE" if i in typed else "VARCHAR" for i in range(layout.width)}
        parameters = {
            "path": database.literal_path(path),
            "columns": types,
            "delimiter": layout.delimiter,
            "quote": '"' if layout.quotes else "",
            "header": has_header,
            "parallel": parallel,
            "mark": mark if typed else ".",
            "missing": list(_MISSING) if typed and layout.width > 1 else [""],
        }
        if texts := [name for name, kind in types.items() if typed and kind == "VARCHAR"]:
            parameters["texts"] = texts  # Among labels, NA may be one.
        source = _SOURCE.format(", force_not_null = $texts" if texts else "")
        numbers = {i: _plain_number(f"c{i}", mark) for i in numeric if i not in typed}
        try:
            with database.connect() as opened:
                return database.fetch(opened, source, parameters, numbers, marks)
        except duckdb.OutOfMemoryException as error:
            raise MemoryError from error
        except duckdb.Error:
            continue
    return None


def _plain_columns(layout: Layout, reader: TableReader) -> tuple[str, dict[int, str]]:
    """The decimal mark; and the columns of plain numbers, with the mark that each proves."""
    names = [
        *(layout.names or ()),
        *(f"column {n + 1}" for n in range(len(layout.names or ()), layout.width)),
    ]
    syntaxes = list(map(reader.syntax_of, names))
    samples = [
        [row[index] for row in layout.sample if index < len(row) and row[index] not in _MISSING]
        for index in range(layout.width)
    ]
    proofs = [set(Cells.of(each).proofs) for each in samples]
    shown = {mark for each in proofs for mark in each} or {each.decimal for each in syntaxes}
    mark, plain = "," if "," in shown and "." not in shown else ".", {}
    for index, (sample, proved, syntax) in enumerate(zip(samples, proofs, syntaxes, strict=True)):
        has_whole, has_marked = (
            any((mark in e) == is_marked for e in sample) for is_marked in (0, 1)
        )
        is_unclear = has_marked and not proved and (has_whole or not any(proofs))
        is_sections = all(map(_SECTION.fullmatch, sample)) and any(e[-1] == "0" for e in sample)
        is_stated_otherwise = syntax.decimal not in ("", mark) or syntax.keeps or not syntax.merges
        if (
            all(map(_PLAIN[mark].fullmatch, sample))
            and any(map(has_value, sample))
            and not (is_sections or is_stated_otherwise or mark == layout.delimiter)
            and not (is_unclear and (has_whole or layout.delimiter != ","))
        ):
            plain[index] = mark if proved else ""
    return mark, plain


def _plain_number(cell: str, mark: str) -> str:
    """Other spellings stay text, as do codes such as 007 and 2021_03."""
    digits = f"replace({cell}, ',', '.')" if mark == "," else cell
    return (
        f"CASE WHEN regexp_full_match(trim({cell}), '{_PLAIN[mark].pattern}') "
        f"THEN try_cast({digits} AS DOUBLE) END"
    )

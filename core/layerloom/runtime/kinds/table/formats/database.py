"""Parquet and JSON through DuckDB. Columns are c0, c1, ..., so users' names enter no query."""

import glob
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import duckdb
import numpy as np

from ....base.errors import Caution, UserError, listed
from ....base.progress import report
from ....model.source import Array, Labels
from ..cells import Cells
from ..reader import TableReader
from ..table import MAX_COLUMNS, Table
from .typed import cells_of

Database = duckdb.DuckDBPyConnection

_NUMBERS = ("tinyint", "smallint", "integer", "float", "double", "decimal")
_LONG = ("bigint", "hugeint")  # A double would lose digits, which an identifier needs.
_NO_INPUTS = ("", "ignore", "identifier")
_POLL_SECONDS = 0.1
# The order of day and month is left to us.
_JSON = "sample_size = -1, dateformat = 'iso', timestampformat = 'iso', records = true"
_JSON += ", field_appearance_threshold = 0, map_inference_threshold = -1"  # however rare a key is


class _Column(NamedTuple):
    name: str
    cell: str  # in SQL
    kind: Any  # DuckDB's type


def connect() -> Database:
    database = duckdb.connect(config={"autoinstall_known_extensions": False, "temp_directory": ""})
    database.execute("SET enable_progress_bar = true; SET enable_progress_bar_print = false")
    # Nothing here gains from it, and it takes minutes over thousands of columns.
    database.execute("PRAGMA disable_optimizer; SET streaming_buffer_size = '64MB'")
    return database


def literal_path(path: Path) -> str:
    return glob.escape(str(path.resolve()))


def read(path: Path, reader: TableReader) -> Table:
    """Parquet; or JSON objects, in a list or one to a line."""
    source = "read_parquet($path, hive_partitioning = false)"
    if is_json := "json" in "".join(path.suffixes[-2:]).lower():
        source = f"read_json($path, hive_partitioning = false, {_JSON})"
    parameters, known = {"path": literal_path(path)}, reader.reading.in_file
    try:
        with connect() as database:
            database.execute("SET TimeZone = 'UTC'")  # and not the computer's own
            described = database.execute(f"FROM {source} LIMIT 0", parameters).description
            source += f" AS file({', '.join(f'c{index}' for index in range(len(described)))})"

            def sole_length(cell: str) -> int:
                query = f"SELECT DISTINCT len({cell}) FROM {source} WHERE {cell} IS NOT NULL"
                lengths = database.execute(query, parameters).fetchall()
                return lengths[0][0] if len(lengths) == 1 else 0

            flat = [
                each
                for index, (name, kind, *_) in enumerate(described)
                for each in _flattened(_Column(name, f"c{index}", kind), known, sole_length)
            ]
            if len(flat) > MAX_COLUMNS:
                raise UserError(f"{path} has over {MAX_COLUMNS:,} columns, which is the limit.")
            casts = (f"{_cast(each)} AS c{index}" for index, each in enumerate(flat))
            numbers = {
                index: f"CASE WHEN strlen(c{index}) < 16 THEN c{index}::DOUBLE END"
                for index, each in enumerate(flat)
                if each.kind.id.endswith(_LONG)
            }
            selected = f"(SELECT {', '.join(casts)} FROM {source})"
            columns = fetch(database, selected, parameters, numbers, [""] * len(flat))
    except (duckdb.Error, UnicodeDecodeError) as error:
        raise UserError(f"{path} is damaged: {str(error).splitlines()[0].rstrip('. ')}.") from error
    named: dict[str, Cells] = {}
    for number, ((name, *_), column) in enumerate(zip(flat, columns, strict=True), 1):
        named[f"{name} ({number})" if name in named else name] = column
    table = Table(path, named, reader.reading)
    return _with_absent_keys(table, named) if is_json else table


def _flattened(
    column: _Column, known: Container[str], sole_length: Callable[[str], int]
) -> Iterator[_Column]:
    """An object gives a column for each key, and so do lists of numbers that have one length."""
    name, cell, kind = column
    inner: list[_Column] = []
    if kind.id == "struct" and name not in known:
        inner = [
            _Column(f"{name}.{key}", f"struct_extract_at({cell}, {number})", of_key)
            for number, (key, of_key) in enumerate(kind.children, 1)
        ]
    elif kind.id == "list" and name not in known and kind.child.id.endswith(_NUMBERS + _LONG):
        places = range(1, min(sole_length(cell), MAX_COLUMNS + 1) + 1)
        inner = [_Column(f"{name} {place}", f"{cell}[{place}]", kind.child) for place in places]
    for each in inner:
        yield from _flattened(each, known, sole_length)
    if not inner:
        yield column


def _with_absent_keys(table: Table, named: dict[str, Cells]) -> Table:
    """An object may leave out a key, and so may all the objects of a file to predict."""
    known = table.reading.in_file
    inputs = [n for n, e in known.items() if e.role not in _NO_INPUTS and not e.is_target]
    absent = [name for name in inputs if not table.has(name)]
    if len(absent) in (0, len(inputs)):
        return table
    table = Table(
        table.path, named | dict.fromkeys(absent, Cells.of([""] * table.count)), table.reading
    )
    table.notes.append(Caution(f"No object has {listed(absent)}, so each counts as missing there."))
    return table


def fetch(
    database: Database,
    source: str,
    parameters: Mapping[str, object],
    numbers: Mapping[int, str],
    marks: Sequence[str],
) -> list[Cells]:
    """`numbers` has SQL for the plain numbers among a text column's cells."""
    selected = (
        f"{numbers[i]} AS v{i}, CASE WHEN v{i} IS NULL THEN c{i}::VARCHAR END AS c{i}"
        if i in numbers
        else f"c{i}"
        for i in range(len(marks))
    )
    query = f"SELECT {', '.join(selected) if numbers else '*'} FROM {source}"
    found, columns = _follow(database, query, parameters), []
    for index, mark in enumerate(marks):
        report("Reading the table's text", index / len(marks))
        cells = found.pop(f"c{index}")
        column = _text(cells) if cells.dtype == object else cells_of(np.ma.filled(cells, np.nan))
        if index in numbers:
            column = replace(column, values=np.ma.filled(found.pop(f"v{index}"), np.nan))
        columns.append(replace(column, mark=mark))
    return columns


def _cast(column: _Column) -> str:
    if str(column.kind) == "JSON":  # numbers among texts
        return f"{column.cell} ->> '$'"
    return column.cell + ("::DOUBLE" if column.kind.id.endswith(_NUMBERS) else "::VARCHAR")


def _text(cells: Array) -> Cells:
    filled, codes = ~np.ma.getmaskarray(cells), np.full(len(cells), -1)
    text = Cells.of(np.ma.getdata(cells)[filled].tolist()).text
    codes[filled] = text.codes
    return Cells(Labels(text.values, codes))


def _follow(database: Database, query: str, parameters: Mapping[str, object]) -> dict[str, Array]:
    with ThreadPoolExecutor(1) as thread:
        job = thread.submit(lambda: database.execute(query, dict(parameters)).fetchnumpy())
        try:
            while not wait([job], _POLL_SECONDS).done:
                report("Reading the table", max(0, database.query_progress()) / 100)
        except BaseException:
            database.interrupt()
            raise
        return job.result()

"""Parquet and JSON through DuckDB. Columns are c0, c1, ..., so users' names enter no query."""

import glob
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import replace
from pathlib import Path

import duckdb
import numpy as np

from ....base.errors import UserError
from ....base.progress import report
from ....model.source import Array, Labels
from ..cells import Cells
from ..reader import TableReader
from ..table import MAX_COLUMNS, Table
from .typed import cells_of

Database = duckdb.DuckDBPyConnection

_NUMBERS = ("TINYINT", "SMALLINT", "INTEGER", "FLOAT", "DOUBLE", "DECIMAL")
_LONG = ("BIGINT", "HUGEINT")  # A double would lose digits, which an identifier needs.
_POLL_SECONDS = 0.1
# The order of day and month is left to us.
_JSON = "sample_size = -1, dateformat = 'iso', timestampformat = 'iso', records = true"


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
    if "json" in "".join(path.suffixes[-2:]).lower():
        source = f"read_json($path, hive_partitioning = false, {_JSON})"
    parameters = {"path": literal_path(path)}
    try:
        with connect() as database:
            database.execute("SET TimeZone = 'UTC'")  # and not the computer's own
            described = database.execute(f"DESCRIBE FROM {source}", parameters).fetchall()
            if len(described) > MAX_COLUMNS:
                raise UserError(f"{path} has over {MAX_COLUMNS:,} columns, which is the limit.")
            kinds = [kind.split("(")[0] if "[" not in kind else "" for _, kind, *_ in described]
            casts = (f"c{index}{_cast(kind)} AS c{index}" for index, kind in enumerate(kinds))
            numbers = {
                index: f"CASE WHEN strlen(c{index}) < 16 THEN c{index}::DOUBLE END"
                for index, kind in enumerate(kinds)
                if kind.endswith(_LONG)
            }
            names = ", ".join(f"c{index}" for index in range(len(kinds)))
            source = f"(SELECT {', '.join(casts)} FROM {source} AS file({names}))"
            columns = fetch(database, source, parameters, numbers, [""] * len(kinds))
    except duckdb.Error as error:
        raise UserError(f"{path} is damaged: {str(error).splitlines()[0].rstrip('. ')}.") from error
    named = {name: column for (name, *_), column in zip(described, columns, strict=True)}
    return Table(path, named, reader.reading)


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


def _cast(kind: str) -> str:
    if kind == "JSON":  # numbers among texts
        return " ->> '$'"
    return "::DOUBLE" if kind.endswith(_NUMBERS) else "::VARCHAR"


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

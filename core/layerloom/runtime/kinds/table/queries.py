"""Fetching columns through DuckDB. They are named c0, c1, ..., so users' names enter no query."""

import glob
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import replace
from pathlib import Path

import duckdb
import numpy as np

from ...base.errors import UserError
from ...base.progress import report
from ...model.source import Array, Labels
from .cells import Stored
from .spelling import tidy
from .table import MAX_COLUMNS

Database = duckdb.DuckDBPyConnection

_NUMBERS = ("TINYINT", "SMALLINT", "INTEGER", "FLOAT", "DOUBLE", "DECIMAL")
_LONG = ("BIGINT", "HUGEINT")  # A double would lose digits, which an identifier needs.
_POLL_SECONDS = 0.1


def connect() -> Database:
    database = duckdb.connect(config={"autoinstall_known_extensions": False, "temp_directory": ""})
    database.execute("SET enable_progress_bar = true; SET enable_progress_bar_print = false")
    # Nothing here gains from it, and it takes minutes over thousands of columns.
    database.execute("PRAGMA disable_optimizer; SET streaming_buffer_size = '64MB'")
    return database


def literal_path(path: Path) -> str:
    return glob.escape(str(path.resolve()))


def check_width(path: Path, width: int) -> None:
    if width > MAX_COLUMNS:
        raise UserError(
            f"{path} has {width:,} columns, and the limit is {MAX_COLUMNS:,}. If each column is a "
            "sample, transpose the table."
        )


def fetch(
    database: Database,
    source: str,
    parameters: Mapping[str, object],
    numbers: Mapping[int, str],
    marks: Sequence[str],
) -> list[Stored]:
    """`numbers` has SQL for the plain numbers among a text column's cells."""
    selected = (
        f"{numbers[i]} AS v{i}, CASE WHEN v{i} IS NULL THEN c{i}::VARCHAR END AS c{i}"
        if i in numbers
        else f"c{i}"
        for i in range(len(marks))
    )
    found = _follow(
        database, f"SELECT {', '.join(selected) if numbers else '*'} FROM {source}", parameters
    )
    columns = []
    for index, mark in enumerate(marks):
        report("Reading the table's text", index / len(marks))
        cells = found.pop(f"c{index}")
        if cells.dtype != object:
            columns.append(Stored(np.ma.filled(cells, np.nan)))
            continue
        column = _text(cells, mark)
        if index in numbers:
            column = replace(column, values=np.ma.filled(found.pop(f"v{index}"), np.nan))
        columns.append(column)
    return columns


def read_parquet(path: Path) -> dict[str, Stored]:
    return _read_typed(path, "read_parquet($path, hive_partitioning = false)")


def read_records(path: Path) -> dict[str, Stored]:
    """JSON objects, in a list or one to a line. The order of day and month is left to us."""
    options = "sample_size = -1, dateformat = 'iso', timestampformat = 'iso', records = true"
    return _read_typed(path, f"read_json($path, hive_partitioning = false, {options})")


def _read_typed(path: Path, source: str) -> dict[str, Stored]:
    parameters = {"path": literal_path(path)}
    try:
        with connect() as database:
            described = database.execute(f"DESCRIBE FROM {source}", parameters).fetchall()
            check_width(path, len(described))
            kinds = [kind.split("(")[0] if "[" not in kind else "" for _, kind, *_ in described]
            casts = (f"c{index}{_cast(kind)} AS c{index}" for index, kind in enumerate(kinds))
            numbers = {
                index: f"CASE WHEN strlen(c{index}) < 16 THEN c{index}::DOUBLE END"
                for index, kind in enumerate(kinds)
                if kind.endswith(_LONG)
            }
            names = ", ".join(f"c{index}" for index in range(len(kinds)))
            source = f"(SELECT {', '.join(casts)} FROM {source} AS file({names}))"
            columns = fetch(database, source, parameters, numbers, "." * len(kinds))
    except duckdb.Error as error:
        raise UserError(f"{path} is damaged: {str(error).splitlines()[0].rstrip('. ')}.") from error
    return {name: column for (name, *_), column in zip(described, columns, strict=True)}


def _cast(kind: str) -> str:
    if kind == "JSON":  # numbers among texts
        return " ->> '$'"
    return "::DOUBLE" if kind.endswith(_NUMBERS) else "::VARCHAR"


def _text(cells: Array, mark: str) -> Stored:
    filled = ~np.ma.getmaskarray(cells)
    raw = Labels.of(np.ma.getdata(cells)[filled].tolist())
    tidied, codes = Labels.of(map(tidy, raw.values)), np.full(len(cells), -1)
    codes[filled] = raw.recoded(tidied.codes.tolist())
    column = Stored.of_text(Labels(tidied.values, codes), mark)
    spans_lines = any("\n" in value for value in raw.values)
    return replace(column, text=column.text if tidied.values else None, spans_lines=spans_lines)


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

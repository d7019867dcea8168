"""Read a table from a file of any kind, or from several files that are parts of one."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ...base.errors import UserError
from ...base.files_read import record
from ...model.choices import Choices
from ...model.source import PART_NAMES, TRAIN, Labels
from . import delimited, queries
from .cells import Stored
from .layout import Layout
from .table import Table
from .trimming import name_columns, rows_of_data

_NO_CHOICES = Choices()
_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def read_table(
    path: Path,
    known: Sequence[str] = (),
    targets: Sequence[str] = (),
    choices: Choices = _NO_CHOICES,
) -> Table:
    """`known` lists the columns that a model was trained on, and `targets` may be absent."""
    record(path)
    with path.open("rb") as file:
        start = file.read(4)
    if start == b"PAR1":
        return Table(path, queries.read_parquet(path), day_first=choices.day_first)
    if path.suffix.lower() in (".json", ".jsonl", ".ndjson"):
        return Table(path, queries.read_records(path), day_first=choices.day_first)
    if path.suffix.lower() == ".zip":
        raise UserError(f"{path} is an archive. Unpack it, and choose the file or folder within.")
    if start not in _WORKBOOK_STARTS:
        parsed = delimited.read_delimited(path, known, choices)
        table = trimmed(path, *parsed, known, targets, choices)
        table.is_text = True
        return table
    from .formats.workbook import read_sheet

    text, sheet, sheets = read_sheet(path, choices.sheet, known)
    parsed = delimited.parse(path, text, known, replace(choices, delimiter="\t"))
    table = trimmed(path, *parsed, known, targets, choices)
    table.sheets = [sheet, *(name for name in sheets if name != sheet)]
    if sheets[1:]:
        table.notes.append(f"Read the sheet {sheet!r}, one of {len(sheets)}.")
    return table


def parts_among(names: Sequence[str]) -> dict[str, str]:
    """The files, such as train.csv and test.csv, that are each one part of a table."""
    words = [(w, n) for n in names for w in set(re.split(r"[\W_]+", n.lower())) if w in PART_NAMES]
    parts = dict(sorted(words, key=lambda each: PART_NAMES[each[0]]))
    trains = any(PART_NAMES[word] == TRAIN for word in parts)
    return parts if trains and len(set(parts.values())) == len(words) else {}


def stack_parts(path: Path, parts: Mapping[str, Table]) -> Table:
    """One table with a column that names each row's part. A column that a part lacks is empty."""
    tables = list(parts.values())
    stored = {
        name: Stored.joined(
            [
                each.stored[each.find(name)]
                if each.has(name)
                else Stored(np.full(each.count, np.nan))
                for each in tables
            ]
        )
        for name in tables[0].columns
    }
    numbers = np.repeat(np.arange(len(tables)), [each.count for each in tables])
    title = next(name for name in ("split", "partition", "subset") if not tables[0].has(name))
    notes = [f"{each.path.name}: {note}" for each in tables for note in each.notes]
    table = Table(path, stored, notes, tables[0].day_first)
    table.is_text = tables[0].is_text
    return table.with_column(title, Stored.of_text(Labels(list(parts), numbers)))


def trimmed(
    path: Path,
    layout: Layout,
    columns: list[Stored],
    known: Sequence[str],
    targets: Sequence[str],
    choices: Choices,
) -> Table:
    notes = list(layout.notes)
    if not (kept := rows_of_data(layout, columns, notes)).all():
        columns = [column.take(kept) for column in columns]
    named = name_columns(layout.header, columns, known, targets)
    table = Table(path, named, notes, choices.day_first)
    table.file_rows = np.flatnonzero(kept)
    return table

"""Many files as one table: its partitions, or a file for each recording or document."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

import numpy as np

from ....base.errors import Caution, UserError, counted, listed
from ....base.files import read_text
from ....base.progress import report
from ....model.reading import Reading, Syntax
from ....model.source import Array, Labels
from ..cells import Cells
from ..joining import ANYWHERE_IN_NAME, PARTS, FileIndex, join
from ..paths import FileRules
from ..reader import TableReader
from ..table import FILE, Table
from .aligned import spaces_as_tabs
from .arrays import ARRAY_SUFFIXES, read_recording
from .folders import PARTITION, TEXT_SUFFIXES, notes_of
from .typed import joined

_HEADING_LINES = 30

_Lost = dict[int, str] | None  # why each file cannot be read; None if that is an error


def read_pieces(folder: Path, names: list[str], reader: TableReader) -> Table:
    notes = [f"Read {counted(len(names), 'file')} as one table."]
    columns, owners = _stacked(folder, names, reader, notes)
    keys = [dict(PARTITION.findall(n.replace("__HIVE_DEFAULT_PARTITION__", ""))) for n in names]
    for key in keys[0]:
        values = Cells.of(unquote(each.get(key, "")) for each in keys)
        columns.setdefault(unquote(key), values.take(owners))
    table = Table(folder, columns, reader.reading)
    table.notes = notes
    return table


def read_each(folder: Path, names: list[str], reader: TableReader) -> Table:
    """A recording or a document in each file, with columns from its path and from any sheets."""
    rules, wanted = FileRules.of(reader.reading), reader.inputs_to_predict
    titles = [name for name in names if name.lower().startswith(tuple(rules.sheets))]
    titles = titles if len(titles) <= len(PARTS) and len(titles) < len(names) else []
    names, about, notes = [n for n in names if n not in titles and n not in rules.skipped], {}, []
    if titles and (wanted is None or set(wanted) - {*rules.paths, *reader.reading.in_file}):
        known = dict.fromkeys(rules.sheet_columns or wanted or (), Syntax())
        sheet_reader = TableReader(Reading(columns=known))
        sheet_reader.formats = reader.formats
        sheets = {name: sheet_reader.read(folder / name) for name in titles}
        joins = rules.joins or _fullest_join(sheets[titles[0]], names)
        sheet, files = join(folder, sheets, names, joins)
        ((column, found),), notes = files.items(), sheet.notes
        if not (names := list(filter(None, found))):
            raise UserError(f"{folder / titles[0]}: {column!r} names none of the files.")
        rows = np.flatnonzero(list(map(bool, found)))
        about = {name: sheet.cells(name).take(rows) for name in sheet.columns}
        if np.diff(sheet.file_rows).all():  # Otherwise it groups the files of one row.
            del about[column]
    of_paths = rules.columns(folder, names, to_predict=wanted is not None)
    about |= {FILE: Cells(Labels.of(names))} | {n: c for n, c in of_paths.items() if n not in about}
    lost: dict[int, str] | None = None if wanted is None else {}
    if rules.documents:
        texts = (read_text(path, "text", reader.reading.encoding) for path in _paths(folder, names))
        columns, owners = {"text": Cells.of(texts)}, np.arange(len(names))
    else:
        columns, owners = _stacked(folder, names, reader, notes, lost)
    about = {n: c.take(owners) for n, c in about.items() if n == FILE or n not in columns}
    table = Table(folder, columns, reader.reading, about)
    table.notes, table.recording_column = notes, "" if rules.documents else FILE
    for number, why in (lost or {}).items():
        table.lost[int(np.searchsorted(owners, number))] = why
        notes.append(Caution(f"No answer for {names[number]!r}: {why}."))
    return table


def _fullest_join(sheet: Table, names: list[str]) -> dict[str, list[list[int]]]:
    """For a reading that does not state the column."""
    index, cells = FileIndex(names, ""), {n: sheet.cells(n).written.values for n in sheet.columns}
    best = max(cells, key=lambda n: sum(map(bool, index.matches(cells[n], ANYWHERE_IN_NAME)[0])))
    return {best: ANYWHERE_IN_NAME}


def _paths(folder: Path, names: list[str]) -> Iterator[Path]:
    for number, name in enumerate(names):
        report("Reading the files", number / len(names))
        yield folder / name


def _stacked(
    folder: Path, names: list[str], reader: TableReader, notes: list[str], lost: _Lost = None
) -> tuple[dict[str, Cells], Array]:
    """The columns, and the number of each row's file. A file that is `lost` gets an empty row."""
    read = list(_tables(folder, names, reader, lost))
    if lost:
        blank = dict.fromkeys(read[0][0].columns, Cells.of([""] * len(lost)))
        read.append((Table(folder, blank, reader.reading), np.array(list(lost))))
    tables, numbers = zip(*read, strict=True)
    first = tables[0]
    for table in tables:
        notes += notes_of(table)[: max(0, 5 - len(notes))]
        if not all(map(table.has, first.columns)):
            raise UserError(
                f"{table.path} has the columns {listed(table.columns)}, but {first.path.name} "
                f"has {listed(first.columns)}. To use one table, choose its file."
            )
    owners = np.concatenate(numbers)
    order = np.argsort(owners, kind="stable")
    columns = {n: joined([t.cells(n) for t in tables]).take(order) for n in first.columns}
    return columns, owners[order]


def _tables(
    folder: Path, names: list[str], reader: TableReader, lost: _Lost
) -> Iterator[tuple[Table, Array]]:
    """Text files that start alike are parsed as one, which is many times quicker."""

    @contextmanager
    def reading(*numbers: int) -> Iterator[None]:
        try:
            yield
        except UserError as error:
            if lost is None or len(lost) + len(numbers) == len(names):
                raise
            why = str(error).replace(str(folder / names[numbers[0]]), "it").rstrip(".")
            lost.update(dict.fromkeys(numbers, why))

    alike: dict[str, list[tuple[int, str]]] = {}
    for number, path in enumerate(_paths(folder, names)):
        with reading(number):
            if path.suffix.lower() in TEXT_SUFFIXES:
                text = read_text(path, "a text table", reader.reading.encoding).rstrip()
                alike.setdefault(heading_of(text), []).append((number, text))
                continue
            if path.suffix.lower() in ARRAY_SUFFIXES and path.suffix.lower() != ".npz":
                table = read_recording(path, reader)
            else:
                table = reader.read(path)
            yield table, np.full(table.count, number)
    for files in alike.values():
        with reading(*(number for number, _ in files)):
            table, numbers = _parsed_together(folder / names[files[0][0]], files, reader)
            table.require(
                [n for n in reader.inputs_to_predict or () if n in reader.reading.in_file]
            )
            yield table, numbers


def heading_of(text: str) -> str:
    """Equal for texts with the same lines above their first row of numbers, and the same width."""
    lines = text.split("\n", _HEADING_LINES)[:_HEADING_LINES]
    start = next((at for at, line in enumerate(lines) if re.match(r"\W*\d", line)), 1)
    row = lines[start] if start < len(lines) else ""
    return "\n".join([*lines[:start], re.sub(r"[^,;\t|]", "", row), str(len(row.split()))])


def _parsed_together(
    path: Path, files: list[tuple[int, str]], reader: TableReader
) -> tuple[Table, Array]:
    first, layout = reader.lay_out(path, files[0][1])
    above, is_spaced = first.count("\n", 0, layout.start), first is not files[0][1]
    body = "\n".join(
        f"{number}{layout.delimiter}{line}"
        for number, text in files
        for line in (spaces_as_tabs(text) if is_spaced else text).split("\n")[above:]
    )
    names = ["", *(layout.names or ())]
    numbered = replace(layout, names=names, start=0, sample=[["0", *row] for row in layout.sample])
    numbers, *columns = reader.parse_body(path.parent, body, numbered)
    table = reader.table_of(path, layout, columns)
    return table, numbers.numbers(Syntax()).values[table.file_rows].astype(np.int64)

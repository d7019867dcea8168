"""The table of samples that are files: the rows of any sheets, and the columns that paths give."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..base.errors import Caution, UserError, counted, listed
from ..base.files_read import record, recording_files
from ..base.folders import ending_in, list_files
from ..kinds.table.cells import Cells
from ..kinds.table.formats.folders import tables_among
from ..kinds.table.joining import folder_of, join, path_columns
from ..kinds.table.paths import LABEL, FileRules
from ..kinds.table.reader import TableReader
from ..kinds.table.table import FILE, Table
from ..model.encoding import Encoding
from ..model.reading import Reading
from ..model.source import Labels


class FileType(NamedTuple):
    noun: str
    suffixes: Collection[str]
    unreadable: Collection[str]  # the suffixes of such files in other formats
    remedy: str


class Located(NamedTuple):
    root: Path
    names: list[str]
    sheets: Mapping[str, Table]
    rules: FileRules


def files_at(
    path: Path, of: FileType, encoding: Encoding, reader: TableReader, to_predict: bool
) -> Located | None:
    """One such file, or those in a folder with the sheets that the model needs."""
    rules, names = _rules(encoding, to_predict), list_files(path) if path.is_dir() else [path.name]
    if not (files := ending_in(names, of.suffixes)):
        if path.suffix.lower() in of.unreadable:
            raise UserError(f"{path} is in a format that cannot be read. {of.remedy}")
        return None
    root, wanted = path if path.is_dir() else path.parent, set(_needed(encoding)) - set(rules.paths)
    if not to_predict:
        return Located(
            root, files, {name: reader.read(root / name) for name in rules.sheets}, rules
        )
    columns = sorted({*rules.joins, *wanted})
    sheets = _sheets_with(columns, root, names, of, reader) if wanted else {}
    return Located(root, files, sheets, rules)


def unread_notes(path: Path, of: FileType) -> list[str]:
    """On the files in a folder that get no answer, since they are in other formats."""
    if not (others := ending_in(list_files(path), of.unreadable) if path.is_dir() else []):
        return []
    text = f"Left out {counted(len(others), of.noun)} in other formats: {listed(others, 3)}."
    return [Caution(f"{text} {of.remedy}")]


def files_named_by(
    path: Path, of: FileType, encoding: Encoding, reader: TableReader, to_predict: bool
) -> Located:
    """Those that the table at `path` names."""
    if path.is_dir():
        raise UserError(f"The model reads {of.noun}s, and {path} holds none.")
    table, rules = reader.read(path), _rules(encoding, to_predict)
    if not (rules.joins and table.has(next(iter(rules.joins)))):
        if not (found := path_columns(table, list(of.suffixes))):
            raise UserError(f"The model reads {of.noun}s, and no column of {path} names any.")
        rules = replace(rules, joins={found[0]: [], **dict(list(rules.joins.items())[1:])})
    return Located(*files_near(table, rules, of), {path.name: table}, rules)


def files_near(table: Table, rules: FileRules, of: FileType) -> tuple[Path, list[str]]:
    """The folder of the files that a table may name, and those."""
    folder = rules.image_folder
    root = table.path.parent / folder if folder else folder_of(table, list(rules.joins))
    names = {place + name for place in rules.within or [""] for name in list_files(root / place)}
    return root, ending_in(sorted(names), of.suffixes)


def table_of_files(path: Path, names: list[str], reading: Reading) -> Table:
    return Table(path, {}, reading, {FILE: Cells(Labels.of(names))})


def table_of_sheets(
    path: Path, found: Located, of: FileType
) -> tuple[Table, dict[str, list[str]], list[str]]:
    """The table, the files that each joined column names, and what to call each row."""
    sheet, files = join(path, found.sheets, found.names, found.rules.joins)
    first = next(iter(files))
    if not any(files[first]):
        raise UserError(no_files(sheet.path, first, found.root, of))
    names = [n or e for n, e in zip(files[first], sheet.cells(first).written.texts(), strict=True)]
    columns = {name: sheet.cells(name) for name in sheet.columns if name not in sheet.added}
    added = {name: sheet.cells(name) for name in sheet.added}
    table = Table(path, columns, sheet.reading, added | _one_label(sheet, found.rules.one_hot))
    table.notes += sheet.notes
    return table, files, names


def with_path_columns(
    old: Table, root: Path, names: Sequence[str], rules: FileRules, to_predict: bool
) -> Table:
    """The two tables share their notes."""
    new = rules.columns(root, names, to_predict=to_predict)
    own = {name: old.cells(name) for name in old.columns if name not in old.added}
    added = {n: old.cells(n) for n in old.added} | {n: new[n] for n in new if not old.has(n)}
    table = Table(old.path, own, replace(old.reading, files=rules.to_json()), added)
    table.notes = old.notes
    return table


def no_files(table: Path, column: str, root: Path, of: FileType) -> str:
    lack = f"{column!r} names no {of.noun}" if column else f"no column names any {of.noun}"
    return f"{table}: {lack} within {root}. Choose the folder that holds the {of.noun}s."


def _needed(encoding: Encoding) -> list[str]:
    return [name for each in encoding.inputs for name in each.column_names()]


def _rules(encoding: Encoding, to_predict: bool) -> FileRules:
    """New files need only what the inputs read."""
    rules = FileRules.of(encoding.reading)
    if not to_predict:
        return rules
    joins = {name: each for name, each in rules.joins.items() if name != rules.mask_column}
    paths = {name: each for name, each in rules.paths.items() if name in _needed(encoding)}
    return replace(
        rules, paths=paths, joins=joins, image_folder="", within=[], mask_column="", one_hot=[]
    )


def _one_label(sheet: Table, columns: list[str]) -> dict[str, Cells]:
    if not columns:
        return {}
    ticks = np.column_stack([sheet.numbers(name).values == 1 for name in columns])
    return {LABEL: Cells(Labels(columns, np.where(ticks.sum(1) == 1, ticks.argmax(1), -1)))}


def _sheets_with(
    columns: list[str], root: Path, names: list[str], of: FileType, reader: TableReader
) -> dict[str, Table]:
    tables = {}
    for name in tables_among(names):
        with suppress(UserError), recording_files():
            tables[name] = reader.read(root / name)
    if not (sheets := {n: each for n, each in tables.items() if all(map(each.has, columns))}):
        raise UserError(f"Beside the {of.noun}s, the model needs a table with {listed(columns)}.")
    record(*(root / name for name in sheets))
    return sheets

"""A folder with a file for each sample, as one table: recordings, or documents."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from urllib.parse import unquote

import numpy as np

from ...base.errors import UserError, counted, listed
from ...base.files import TEXT_SUFFIXES, read_text
from ...base.progress import report
from ...model.choices import Choices
from ...model.source import IMAGE_LABEL, PART_NAMES, Array, Labels
from ..recordings.windows import FILE
from . import delimited
from .arrays import channels_of, load_arrays
from .cells import Stored
from .files import read_table, trimmed
from .joining import join
from .nesting import read_subfolders
from .provenance import origins_of
from .spelling import is_numeric
from .table import Table

_SHEET_WORDS = ("label", "meta", "index", "annotation", "target", "class")
_ROW = "\nfile"
_PARTITION = re.compile(r"([^/=]+)=([^/]*)/")
_PIECE = re.compile(r"(part|data)[-_.]\d.*\.parquet")


def read_each(folder: Path, names: list[str], known: Sequence[str], choices: Choices) -> Table:
    """Labels come from class folders, from a table such as labels.csv, or from the files."""
    sheets = [n for n in names if "/" not in n and n.lower().startswith(_SHEET_WORDS)]
    sheet = read_table(folder / sheets[0]) if len(sheets) == 1 else None
    matched = join(sheet, [name for name in names if name not in sheets]) if sheet else None
    about: dict[str, Stored] = {}
    notes: list[str] = []
    if sheet and matched:
        notes = matched.remarks(sheet, [name for name in names if name not in sheets])
        rows = matched.rows[np.array(matched.files) != ""]
        names = list(filter(None, matched.files))
        about = {n: c.take(rows) for n, c in sheet.stored.items() if n != matched.column}
    parts, classes, _ = read_subfolders(names)
    about[FILE] = Stored.of_text(Labels.of(names))
    if parts is not None:
        titles = {part: name for name, part in PART_NAMES.items()}
        about["split"] = Stored.of_cells(titles.get(part, "") for part in parts)
    if classes.values and not matched:
        about[IMAGE_LABEL] = Stored.of_text(classes)
    origins = origins_of(names, has_classes=bool(classes.values))
    about |= {sign: Stored.of_text(origins[sign]) for sign in list(origins)[:1]}
    is_prose = _is_prose(folder / names[0], choices)
    if is_prose:
        texts = (read_text(path, "text", choices.encoding) for path in _paths(folder, names))
        columns, owners = {"text": Stored.of_cells(texts)}, np.arange(len(names))
    else:
        columns, owners = _stacked(folder, names, known, choices, notes)
    about = {name: each for name, each in about.items() if name == FILE or name not in columns}
    table = Table(folder, columns | {n: c.take(owners) for n, c in about.items()}, notes)
    table.added, table.recording_column = list(about), "" if is_prose else FILE
    table.group_column = next(iter(origins), "")
    table.usual_targets = [IMAGE_LABEL] * (IMAGE_LABEL in about)
    return table


def is_partitioned(folder: Path, names: list[str]) -> bool:
    """Whether the files are pieces of one table, as Spark, Arrow and DuckDB write them."""
    return folder.suffix.lower() == ".parquet" or all(
        _PARTITION.match(name) or _PIECE.fullmatch(name) for name in names
    )


def read_partitions(
    folder: Path, names: list[str], known: Sequence[str], choices: Choices
) -> Table:
    """Folders such as year=2026 give further columns."""
    notes = [f"Read {counted(len(names), 'file')} as one table."]
    columns, owners = _stacked(folder, names, known, choices, notes)
    keys = [
        dict(_PARTITION.findall(name.replace("__HIVE_DEFAULT_PARTITION__", ""))) for name in names
    ]
    for key in keys[0]:
        values = Stored.of_cells(unquote(each.get(key, "")) for each in keys)
        columns.setdefault(unquote(key), values.take(owners))
    return Table(folder, columns, notes, choices.day_first)


def _paths(folder: Path, names: list[str]) -> Iterator[Path]:
    for number, name in enumerate(names):
        report("Reading the files", number / len(names))
        yield folder / name


def _is_prose(path: Path, choices: Choices) -> bool:
    if path.suffix.lower() != ".txt":
        return False
    _, layout = delimited.lay_out(path, read_text(path, "text", choices.encoding), (), choices)
    columns = zip(*layout.sample, strict=False)
    return len(layout.sample) < 2 or not any(is_numeric(list(each)) for each in columns)


def _stacked(
    folder: Path, names: list[str], known: Sequence[str], choices: Choices, notes: list[str]
) -> tuple[dict[str, Stored], Array]:
    tables = list(_tables(folder, names, known, choices))
    first = tables[0]
    for table in tables:
        notes += [f"{table.path.name}: {note}" for note in table.notes][: max(0, 5 - len(notes))]
        if not all(map(table.has, first.columns)):
            raise UserError(
                f"{table.path} has the columns {listed(table.columns[1:])}, but {first.path.name} "
                f"has {listed(first.columns[1:])}. To use one table, choose its file."
            )
    columns = {n: Stored.joined([t.stored[t.find(n)] for t in tables]) for n in first.columns}
    owners = columns.pop(_ROW).numbers.values.astype(np.int64)
    order = np.argsort(owners, kind="stable")
    return {name: each.take(order) for name, each in columns.items()}, owners[order]


def _tables(
    folder: Path, names: list[str], known: Sequence[str], choices: Choices
) -> Iterator[Table]:
    """Tables whose first column numbers the file. Files that start alike are parsed as one."""
    alike: dict[str, list[tuple[int, str]]] = {}
    for number, path in enumerate(_paths(folder, names)):
        if path.suffix.lower() in TEXT_SUFFIXES:
            text = read_text(path, "a text table", choices.encoding).rstrip()
            alike.setdefault(delimited.heading(text), []).append((number, text))
        elif path.suffix.lower() == ".npy":
            (array,) = load_arrays(path).values()
            yield _numbered(Table(path, channels_of(array, choices.axes)), number)
        else:
            yield _numbered(read_table(path, known, (), choices), number)
    for files in alike.values():
        path = folder / names[files[0][0]]
        layout, columns, numbers = delimited.parse_alike(path, files, known, choices)
        table = trimmed(path, layout, columns, known, (), choices)
        yield _numbered(table, numbers[table.file_rows])


def _numbered(table: Table, numbers: int | Array) -> Table:
    column = Stored(np.full(table.count, numbers, float))
    return Table(table.path, {_ROW: column, **table.stored}, table.notes)

"""A folder of tables as one: parts such as train.csv and test.csv, or a file for each sample."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from ....base.errors import UserError
from ....base.folders import ending_in, list_files
from ....model.source import TRAIN, Labels
from ..cells import Cells
from ..reader import SUFFIXES, TableReader
from ..table import PART_NAMES, Table
from .typed import joined

TEXT_SUFFIXES = (".csv", ".tsv", ".txt", ".dat", ".data", ".tab", ".asc", ".xy", ".gz")
TABLE_SUFFIXES = (*TEXT_SUFFIXES, ".parquet", ".xlsx", ".xls", ".ods")
TABLE_SUFFIXES += (".arff", ".npy", ".npz")  # type: ignore[assignment]
# Beside those, these are more likely a copy of the table or a saved model.
_OTHER_SUFFIXES = tuple(each for each in SUFFIXES if "json" not in each)
PARTITION = re.compile(r"([^/=]+)=([^/]*)/")
# These describe the data, whereas citations.csv and license_plates.csv are data.
ABOUT = re.compile(r"(?i)readme.*|(licen[cs]es?|citation)([-_ ][^.]*)?(\.(txt|md|cff|bib|pdf))?")


def tables_among(names: Sequence[str]) -> list[str]:
    tables = ((name, name.rpartition("/")[2].lower()) for name in ending_in(names, TABLE_SUFFIXES))
    return [n for n, own in tables if not (ABOUT.fullmatch(own) or own.startswith("classes."))]


def read(folder: Path, reader: TableReader) -> Table:
    files = list_files(folder)
    if not (names := tables_among(files) or ending_in(files, _OTHER_SUFFIXES)):
        if reader.reading.columns:
            raise UserError(f"The model reads a table, but {folder} holds images or other files.")
        raise UserError(f"{folder} holds no images, tables, arrays, IDX files or graphs.")
    if any(SUFFIXES.get(Path(name).suffix.lower()) == "arrays" for name in names):
        arrays = reader.format("arrays", folder)
        if reader.arrays(folder):
            return arrays.read(folder, reader)  # type: ignore[no-any-return]
    has_file_each = reader.has_file_each(folder, names, files)
    if not has_file_each and (parts := parts_among(names)):
        return stacked(folder, {part: reader.read(folder / name) for part, name in parts.items()})
    if not has_file_each and not names[1:] and "=" not in names[0]:
        return reader.read(folder / names[0])
    many = reader.format("many_files", folder)
    read_all = many.read_pieces if are_pieces(folder, names) else many.read_each
    return read_all(folder, names, reader)  # type: ignore[no-any-return]


def are_pieces(folder: Path, names: Sequence[str]) -> bool:
    """Spark, Arrow and DuckDB write a table in pieces, with folders such as year=2026."""
    is_piece = (
        PARTITION.match(n) or re.fullmatch(r"(part|data)[-_.]\d.*\.parquet", n) for n in names
    )
    return folder.suffix.lower() == ".parquet" or all(is_piece)


def parts_among(names: Sequence[str]) -> dict[str, str]:
    """The files, such as train.csv and test.csv, that are each one part of a table."""
    words = [(w, n) for n in names for w in set(re.split(r"[\W_]+", n.lower())) if w in PART_NAMES]
    parts = dict(sorted(words, key=lambda each: PART_NAMES[each[0]]))
    trains = any(PART_NAMES[word] == TRAIN for word in parts)
    return parts if trains and len(set(parts.values())) == len(words) else {}


def notes_of(table: Table) -> list[str]:
    """Plain ones name the file. The others carry more than their text, and stay as they are."""
    return [f"{table.path.name}: {each}" if type(each) is str else each for each in table.notes]


def stacked(path: Path, parts: Mapping[str, Table]) -> Table:
    """One table with a column that names each row's part. A column that a part lacks is empty."""
    first, *_ = tables = list(parts.values())
    columns = {
        name: joined([e.cells(name) if e.has(name) else Cells.of([""] * e.count) for e in tables])
        for name in first.columns
    }
    numbers = np.repeat(np.arange(len(tables)), [each.count for each in tables])
    title = next(name for name in ("split", "partition", "subset") if not first.has(name))
    table = Table(path, columns, first.reading, {title: Cells(Labels(list(parts), numbers))})
    table.notes = [note for each in tables for note in notes_of(each)]
    return table

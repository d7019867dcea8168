"""Open images, from files or arrays, with the masks or tables that a stored reading names."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from ...base.errors import UserError, listed
from ...base.files_read import record, recording_files
from ...base.folders import ending_in, list_files
from ...model.encoding import Encoding
from ...model.source import Labels
from ..table.cells import Cells
from ..table.formats.arrays import arranged
from ..table.formats.folders import tables_among
from ..table.joining import folder_of, join, left_out, path_columns
from ..table.opening import with_inputs
from ..table.paths import LABEL, FileRules, without_common_folders
from ..table.reader import TableReader
from ..table.table import FILE, Table
from .decoding import IMAGE_SUFFIXES
from .idx import is_idx, read_idx
from .masks import pair_with_masks
from .sources import ImageArray, ImageFiles, ImageSource


def open_source(path: Path, encoding: Encoding, to_predict: bool) -> ImageSource:
    reader, rules = TableReader(encoding.reading), FileRules.of(encoding.reading)
    needed = [name for each in encoding.inputs for name in each.column_names()]
    if to_predict:
        joins = {name: each for name, each in rules.joins.items() if name != rules.mask_column}
        paths = {name: each for name, each in rules.paths.items() if name in needed}
        rules = replace(
            rules, paths=paths, joins=joins, image_folder="", within=[], mask_column="", one_hot=[]
        )
    names = list_files(path) if path.is_dir() else [path.name]
    source: ImageSource | None = None
    if images := ending_in(names, IMAGE_SUFFIXES):
        root, wanted = path if path.is_dir() else path.parent, set(needed) - set(rules.paths)
        if to_predict:
            sheets = (
                _sheets_with(sorted({*rules.joins, *wanted}), root, names, reader) if wanted else {}
            )
        else:
            sheets = {name: reader.read(root / name) for name in rules.sheets}
        source = image_files(path, root, images, sheets, rules, reader, to_predict=to_predict)
    elif not (source := image_array(path, reader)):
        if path.is_dir():
            raise UserError(f"The model reads images, and {path} holds none.")
        table = reader.read(path)
        if not (rules.joins and table.has(next(iter(rules.joins)))):
            if not (found := path_columns(table, list(IMAGE_SUFFIXES))):
                raise UserError(f"The model reads images, and no column of {path} names any.")
            rules = replace(rules, joins={found[0]: [], **dict(list(rules.joins.items())[1:])})
        root, images = images_near(table, rules)
        sheets = {path.name: table}
        source = image_files(path, root, images, sheets, rules, reader, to_predict=to_predict)
    with_inputs(source.table, encoding, to_predict)
    return source


def image_array(path: Path, reader: TableReader) -> ImageArray | None:
    if is_idx(path):
        return read_idx(path, reader.reading)
    if not any(each.ndim > 2 for each in reader.arrays(path).values()):
        return None
    table, pixels = arranged(path, reader.arrays(path), reader)
    return None if pixels is None else ImageArray(table, pixels)


def images_near(table: Table, rules: FileRules) -> tuple[Path, list[str]]:
    """The folder of the images that a table may name, and those."""
    folder = rules.image_folder
    root = table.path.parent / folder if folder else folder_of(table, list(rules.joins))
    names = {place + name for place in rules.within or [""] for name in list_files(root / place)}
    return root, ending_in(sorted(names), IMAGE_SUFFIXES)


def image_files(
    path: Path,
    root: Path,
    images: list[str],
    sheets: Mapping[str, Table],
    rules: FileRules,
    reader: TableReader,
    *,
    to_predict: bool = False,
) -> ImageFiles:
    pairs = pair_with_masks(images, rules.masks, root.name) if rules.masks else {}
    masks = list(pairs.values()) if any(pairs.values()) else None
    files, others = list(pairs) if masks else images, dict[str, list[str]]()
    names = without_common_folders(files) if masks else files
    columns, added, notes, reading = {}, {FILE: Cells(Labels.of(files))}, [], reader.reading
    if sheets:
        sheet, others = join(path, sheets, images, rules.joins)
        files, masks = others.pop(first := next(iter(others))), others.pop(rules.mask_column, None)
        if not any(files):
            raise UserError(no_images(sheet.path, first, root))
        names = [n or e for n, e in zip(files, sheet.cells(first).written.texts(), strict=True)]
        columns = {name: sheet.cells(name) for name in sheet.columns if name not in sheet.added}
        added = {name: sheet.cells(name) for name in sheet.added} | _one_label(sheet, rules.one_hot)
        notes, reading = sheet.notes, sheet.reading
    source = ImageFiles(Table(path, columns, reading, added), root, {"": files} | others, masks)
    source.add_columns(rules, to_predict=to_predict)
    source.notes += notes
    source.keys["file"] = names
    if to_predict and masks:
        source.notes += left_out(sorted(set(images) - set(files)), "mask", "beside the images")
    return source


def no_images(table: Path, column: str, root: Path) -> str:
    lack = f"{column!r} names no image" if column else "no column names an image"
    return f"{table}: {lack} within {root}. Choose the folder that holds the images."


def _one_label(sheet: Table, columns: list[str]) -> dict[str, Cells]:
    if not columns:
        return {}
    ticks = np.column_stack([sheet.numbers(name).values == 1 for name in columns])
    return {LABEL: Cells(Labels(columns, np.where(ticks.sum(1) == 1, ticks.argmax(1), -1)))}


def _sheets_with(
    columns: list[str], root: Path, names: list[str], reader: TableReader
) -> dict[str, Table]:
    tables = {}
    for name in tables_among(names):
        with suppress(UserError), recording_files():
            tables[name] = reader.read(root / name)
    if not (sheets := {n: each for n, each in tables.items() if all(map(each.has, columns))}):
        raise UserError(f"Beside the images, the model needs a table with {listed(columns)}.")
    record(*(root / name for name in sheets))
    return sheets

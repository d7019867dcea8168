"""Open images, from files or arrays, with the masks or tables that a stored reading names."""

from dataclasses import replace
from pathlib import Path

from ...files.tables import (
    FileType,
    Located,
    files_at,
    files_named_by,
    table_of_files,
    table_of_sheets,
    unread_notes,
)
from ...model.encoding import Encoding
from ...model.source import TRAIN, Labels
from ..table.cells import Cells
from ..table.formats.arrays import arranged
from ..table.joining import PARTS, left_out
from ..table.opening import with_inputs
from ..table.paths import without_common_folders
from ..table.reader import TableReader
from ..table.table import FILE, Table
from .decoding import IMAGE_SUFFIXES
from .encoders import PatchEncoder
from .idx import is_idx, read_idx
from .masks import listed_parts, pair_with_masks
from .sources import ImageArray, ImageFiles, ImageSource
from .stacks import with_slices

OTHER_PICTURES = (".heic", ".heif", ".avif", ".svg", ".dng", ".cr2", ".nef", ".dcm")
IMAGES = FileType("image", IMAGE_SUFFIXES, OTHER_PICTURES, "Convert them to PNG, JPEG or TIFF.")


def open_source(path: Path, encoding: Encoding, to_predict: bool) -> ImageSource:
    reader = TableReader(encoding.reading)
    found = files_at(path, IMAGES, encoding, reader, to_predict)
    source: ImageSource | None = None if found else image_array(path, reader)
    if not source:
        found = found or files_named_by(path, IMAGES, encoding, reader, to_predict)
        first = encoding.inputs[0]
        if to_predict and isinstance(first, PatchEncoder) and first.channels == 1:
            # A model of one channel can have no use for a stack but slice by slice.
            found = found._replace(rules=replace(found.rules, slices=True))
        source = image_files(path, found, reader, to_predict=to_predict)
        source.notes += unread_notes(path, IMAGES) if to_predict else []
    with_inputs(source.table, encoding, to_predict)
    return source


def image_array(path: Path, reader: TableReader) -> ImageArray | None:
    if is_idx(path):
        return read_idx(path, reader.reading)
    if not any(each.ndim > 2 for each in reader.arrays(path).values()):
        return None
    table, pixels = arranged(path, reader.arrays(path), reader)
    return None if pixels is None else ImageArray(table, pixels)


def image_files(
    path: Path, found: Located, reader: TableReader, *, to_predict: bool = False
) -> ImageFiles:
    root, images, sheets, rules = found
    images = with_slices(root, images) if rules.slices else images
    if sheets:
        table, others, names = table_of_sheets(path, found, IMAGES)
        files, masks = others.pop(next(iter(others))), others.pop(rules.mask_column, None)
    else:
        pairs = pair_with_masks(images, rules.masks, root.name) if rules.masks else {}
        masks = list(pairs.values()) if any(pairs.values()) else None
        files, others = list(pairs) if masks else images, {}
        table = table_of_files(path, files, reader.reading)
        lists = [] if to_predict else rules.masks.get("lists", "").splitlines()
        if lists and (parts := listed_parts(root, lists, files)):
            split = Cells(Labels.of(PARTS[parts.get(each, TRAIN)] for each in files))
            table = Table(path, {}, reader.reading, {FILE: table.cells(FILE), "split": split})
        names = without_common_folders(files) if masks else files
    source = ImageFiles(table, root, {"": files} | others, masks)
    source.add_columns(rules, to_predict=to_predict)
    source.keys["file"], source.is_read_once = names, to_predict
    if to_predict and masks:
        source.notes += left_out(sorted(set(images) - set(files)), "mask", "beside the images")
    return source

"""Open images, from files or arrays, with any masks or table that go with them."""

from pathlib import Path

from ...base.errors import UserError, counted, listed
from ...base.files_read import record, recording_files
from ...base.folders import ending_in, list_files
from ...model.encoding import Encoding
from ..table.formats.arrays import arranged
from ..table.formats.folders import tables_among
from ..table.opening import with_inputs
from ..table.reader import TableReader
from .decoding import IMAGE_SUFFIXES
from .idx import is_idx, read_idx
from .label_sheets import labelled_images, with_images
from .masks import ImagesWithMasks, pair_with_masks
from .sources import ImageArray, ImageFiles, ImageSource

# Named when they are skipped, since people expect them to be read.
_OTHER_PICTURES = (".heic", ".heif", ".avif", ".svg", ".dng", ".cr2", ".nef", ".dcm")
_MOST_SHEETS = 6


def open_source(path: Path, encoding: Encoding, to_predict: bool) -> ImageSource:
    reader, files = TableReader(encoding.reading), encoding.reading.files
    needs_sheet = bool(encoding.inputs[1:] if to_predict else encoding.reading.in_file)
    if not (source := images_at(path, reader, finds_sheet=needs_sheet)):
        if path.is_dir():
            raise UserError(f"The model reads images, and {path} holds none.")
        folder = "" if to_predict else files.get("image_folder", "")
        source = with_images(reader.read(path), files.get("image_column", ""), folder, needed=True)
    assert source
    with_inputs(source.table, encoding, to_predict)
    return source


def images_at(path: Path, reader: TableReader, *, finds_sheet: bool) -> ImageSource | None:
    """None for a table, which may still name images."""
    if is_idx(path):
        return read_idx(path, reader.reading)
    names = list_files(path) if path.is_dir() else [path.name]
    images, tables = ending_in(names, IMAGE_SUFFIXES), tables_among(names)
    if images and len(images) >= len(tables):
        if not path.is_dir():
            return ImageFiles(path, path.parent, images, reader.reading)
        source = _in_folder(path, images, tables if finds_sheet else [], reader)
        if skipped := ending_in(names, _OTHER_PICTURES):
            source.notes.append(
                f"Skipped {counted(len(skipped), 'picture')} in a format that cannot be read "
                f"({listed(skipped, 3)}). Convert them to JPEG or PNG."
            )
        return source
    if not any(each.ndim > 2 for each in reader.arrays(path).values()):
        return None
    table, pixels = arranged(path, reader.arrays(path), reader)
    return None if pixels is None else ImageArray(table, pixels)


def _in_folder(
    folder: Path, images: list[str], tables: list[str], reader: TableReader
) -> ImageFiles:
    if pairs := pair_with_masks(images):
        return ImagesWithMasks(folder, pairs, reader.reading)
    plain, found = ImageFiles(folder, folder, images, reader.reading), []
    for name in tables if len(tables) <= _MOST_SHEETS else ():
        try:
            with recording_files():  # A table counts as read only if its labels are taken.
                table = reader.read(folder / name)
        except UserError as error:
            plain.notes.append(f"No labels were taken from this table: {error}")
            continue
        if "submission" not in name.lower() and table.columns[1:]:
            column = reader.reading.files.get("image_column", "")
            if labelled := labelled_images(
                table, folder, images, column if table.has(column) else ""
            ):
                found.append(labelled)
            else:
                plain.notes.append(f"No column of {name} matches the images' names.")
    best = max(found, key=lambda each: each.count - len(each.lost), default=plain)
    if best.has_sheet:
        record(best.table.path)
    return best

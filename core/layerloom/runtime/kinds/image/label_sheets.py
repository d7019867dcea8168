"""Images that get their labels, and any other columns, from the rows of a table."""

from pathlib import Path

import numpy as np

from ...base.errors import UserError
from ...base.folders import ending_in, list_files
from ..table.joining import folder_of, join, path_column
from ..table.table import Table
from .decoding import IMAGE_SUFFIXES
from .sources import ImageFiles

_USUAL_FOLDERS = ("images", "img", "photos")


def with_images(table: Table, column: str, folder: str, *, needed: bool) -> ImageFiles | None:
    """The table's rows with the images that they name, if they name any."""
    needed = needed or bool(column or folder)
    if not table.has(column):
        column = path_column(table, list(IMAGE_SUFFIXES))
    root = table.path.parent / folder
    if column and not folder:
        root = folder_of(table, column)
    # Any table might hold labels, so without a file's name in it only likely folders are searched.
    places = [""] if column or needed else [f"{n}/" for n in (*_USUAL_FOLDERS, table.path.stem)]
    names = sorted({place + name for place in places for name in list_files(root / place)})
    if labelled := labelled_images(table, root, ending_in(names, IMAGE_SUFFIXES), column):
        return labelled
    lack = f"{column!r} names no image" if column else "no column names an image"
    message = f"{table.path}: {lack} within {root}. Choose the folder that holds the images."
    if needed or (column and len(table.columns) < 3):
        raise UserError(message)
    if column:
        table.notes.append(message)
    return None


def labelled_images(table: Table, root: Path, images: list[str], column: str) -> ImageFiles | None:
    matched = join(table, images, column) if images else None
    if matched is None:
        return None
    table.notes += matched.remarks(table, images)
    rows, stand_in = table.take(matched.rows), max(matched.files)
    # A row without a file keeps its place, so that predictions line up with the rows.
    source = ImageFiles(
        table.path, root, [name or stand_in for name in matched.files], rows.reading, rows
    )
    source.lost = dict.fromkeys(np.flatnonzero(np.array(matched.files) == "").tolist(), "no image")
    cells = rows.cells(matched.column).written.texts()
    source.keys["file"] = [name or cell for name, cell in zip(matched.files, cells, strict=True)]
    source.image_column = matched.column
    return source

"""Images that get their labels, and any other columns, from the rows of a table."""

import re
from pathlib import Path

import numpy as np

from ...base.errors import UserError
from ...base.folders import ending_in, list_files
from ...model.choices import Choices
from ..table.cells import Stored
from ..table.joining import folder_of, join, path_column
from ..table.table import Table
from .decoding import IMAGE_SUFFIXES
from .sources import ImageFiles

FOLDER = "folder"
_USUAL_FOLDERS = ("images", "img", "photos")


def with_images(table: Table, choices: Choices, *, needed: bool) -> Table | ImageFiles:
    """The table's rows with the images that they name, or the table if they name none."""
    column = choices.image_column
    if not table.has(column):
        column = path_column(table, list(IMAGE_SUFFIXES))
    needed = needed or bool(choices.image_column or choices.image_folder)
    root = table.path.parent / choices.image_folder
    if column and not choices.image_folder:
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
    table.notes += [message] * bool(column)
    return table


def labelled_images(table: Table, root: Path, images: list[str], column: str) -> ImageFiles | None:
    matched = join(table, images, column) if images else None
    if matched is None:
        return None
    table.notes += matched.remarks(table, images)
    rows, stand_in = table.take(matched.rows), max(matched.files)
    # A row without a file keeps its place, so that predictions line up with the rows.
    source = ImageFiles(table.path, root, [name or stand_in for name in matched.files], rows)
    source.lost = dict.fromkeys(np.flatnonzero(np.array(matched.files) == "").tolist(), "no image")
    cells = rows.labels(matched.column).texts()
    source.files = [name or cell for name, cell in zip(matched.files, cells, strict=True)]
    source.image_column, folders = matched.column, source.label_column
    if folders.values[1:] and not rows.has(FOLDER):
        source.table = rows.with_column(FOLDER, Stored.of_text(folders))
        source.notes = source.table.notes
        # Folders such as part_1 and part_2 are not classes.
        if len({re.sub(r"\d", "", name) for name in folders.values}) > 1:
            source.table.usual_targets = [FOLDER]
    return source

"""Choose the reader for a path. Those that need DuckDB are imported only when they are chosen."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ..base.errors import UserError, counted, listed
from ..base.files import TEXT_SUFFIXES, read_text
from ..base.files_read import record, recording_files
from ..base.folders import ending_in, list_files
from ..kinds.graph.graphs import graphs_of_arrays, is_graph_folder, read_graphs
from ..kinds.image.decoding import IMAGE_SUFFIXES
from ..kinds.image.idx import is_idx, read_idx
from ..kinds.image.label_sheets import labelled_images, with_images
from ..kinds.image.masks import ImagesWithMasks, pair_with_masks
from ..kinds.image.sources import ImageFiles
from ..kinds.table.arrays import ARRAY_SUFFIXES, load_arrays, open_arrays
from ..kinds.table.spelling import number_in
from ..kinds.table.table import Table
from ..kinds.text.tokens import PlainText
from .choices import NO_MARKS, Choices
from .source import Source

_TABLE_SUFFIXES = (*TEXT_SUFFIXES, ".parquet", ".xlsx", ".xls", ".ods")
# Named when they are skipped, since people expect them to be read.
_OTHER_PICTURES = (".heic", ".heif", ".avif", ".svg", ".dng", ".cr2", ".nef", ".dcm")
_ABOUT = ("readme", "license", "licence", "classes.", "citation")
_MOST_SHEETS = 6
_MOST_ARRAYS = 8
_MOST_FIGURES = 10


@dataclass(frozen=True)
class Request:
    choices: Choices
    known: Sequence[str] = ()  # the columns that a model was trained on
    targets: Sequence[str] = ()  # those of them that may be absent
    finds_sheet: bool = True  # whether images in a folder are looked up in a table beside them
    finds_images: bool = True  # whether a table's file names are followed


def open_plain_text(path: Path, *, prompts: bool = False, encoding: str = "") -> PlainText:
    require_present(path)
    return PlainText(path, read_text(path, "text", encoding), prompts=prompts)


def open_path(path: Path, request: Request) -> Source:
    source = _open(path, request)
    if table := table_of(source):
        if typed := _typed_marks(request.choices.missing):
            table.mark_gaps({name: typed for name in table.columns if name not in table.added})
        table.mark_gaps(request.choices.marks)
    return source


def _typed_marks(text: str) -> list[float]:
    words = [] if text == NO_MARKS else text.replace(", ", " ").split()
    numbers = [number_in(word, ".") for word in words]
    if any(map(math.isnan, numbers)):
        raise UserError(f"The marks for gaps must be numbers, such as -9999, not {text!r}.")
    return numbers


def table_of(source: Source) -> Table | None:
    return source if isinstance(source, Table) else getattr(source, "table", None)


def _open(path: Path, request: Request) -> Source:
    require_present(path)
    if is_idx(path):
        return read_idx(path)
    if path.is_dir():
        return read_graphs(path) if is_graph_folder(path) else _open_folder(path, request)
    if path.suffix.lower() in IMAGE_SUFFIXES:
        return ImageFiles(path, path.parent, [path.name])
    if path.suffix.lower() in ARRAY_SUFFIXES:
        return _open_arrays(path, [path], request)
    table = _read_table(path, request)
    if not request.finds_images:
        return table
    return with_images(table, request.choices, needed=bool(request.known))


def require_present(path: Path) -> None:
    if not path.exists():
        raise UserError(f"The data is missing: there is no file or folder at {path}.")


def _read_table(path: Path, request: Request) -> Table:
    from ..kinds.table.files import read_table

    return read_table(path, request.known, request.targets, request.choices)


def _open_arrays(path: Path, files: list[Path], request: Request) -> Source:
    arrays = {name: values for file in files for name, values in load_arrays(file).items()}
    return graphs_of_arrays(path, arrays) or open_arrays(path, arrays, request.choices)


def _open_folder(folder: Path, request: Request) -> Source:
    names = list_files(folder)
    images = ending_in(names, IMAGE_SUFFIXES)
    others = sorted(set(names) - set(images)) if len(images) < len(names) else []
    others = [name for name in others if not name.rpartition("/")[2].lower().startswith(_ABOUT)]
    tables, arrays = ending_in(others, _TABLE_SUFFIXES), ending_in(others, ARRAY_SUFFIXES)
    if images and len(images) >= len(tables) + len(arrays):
        source = _open_images(folder, images, tables * request.finds_sheet, request)
        # A few pictures beside a table are its figures.
        is_figures = len(images) <= _MOST_FIGURES and not (
            source.table or source.label_column.values
        )
        if len(tables) == 1 and is_figures and not request.known and request.finds_sheet:
            return _read_table(folder / tables[0], request)
        if skipped := ending_in(others, _OTHER_PICTURES):
            source.notes.append(
                f"Skipped {counted(len(skipped), 'picture')} in a format that cannot be read "
                f"({listed(skipped, 3)}). Convert them to JPEG or PNG."
            )
        return source
    if not tables and not arrays:
        raise UserError(
            f"{folder} holds no images ({', '.join(sorted(IMAGE_SUFFIXES))}), tables, arrays, IDX "
            "files or graphs."
        )
    if arrays and len(arrays) <= _MOST_ARRAYS and any(n.lower()[0] in "xy" for n in arrays):
        return _open_arrays(folder, [folder / name for name in arrays], request)
    from ..kinds.table.files import parts_among, stack_parts
    from ..kinds.table.folders import is_partitioned, read_each, read_partitions

    if tables and is_partitioned(folder, tables):
        return read_partitions(folder, tables, request.known, request.choices)
    if parts := parts_among(tables):
        return stack_parts(folder, {p: _read_table(folder / n, request) for p, n in parts.items()})
    if len(tables + arrays) == 1 and not request.known:
        return open_path(folder / (tables + arrays)[0], request)
    return read_each(folder, sorted(tables + arrays), request.known, request.choices)


def _open_images(
    folder: Path, images: list[str], tables: list[str], request: Request
) -> ImageFiles:
    if pairs := pair_with_masks(images):
        return ImagesWithMasks(folder, pairs)
    plain, found = ImageFiles(folder, folder, images), []
    for name in tables if len(tables) <= _MOST_SHEETS else ():
        try:
            with recording_files():  # A table counts as read only if its labels are taken.
                table = _read_table(folder / name, request)
        except UserError as error:
            plain.notes.append(f"No labels were taken from this table: {error}")
            continue
        if "submission" not in name.lower() and table.columns[1:]:
            column = request.choices.image_column
            if labelled := labelled_images(table, folder, images, column * table.has(column)):
                found.append(labelled)
            else:
                plain.notes.append(f"No column of {name} matches the images' names.")
    best = max(found, key=lambda each: each.count - len(each.lost), default=plain)
    if best.table:
        record(best.table.path)
    return best

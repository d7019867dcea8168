"""Choose the reader for a path."""

from collections.abc import Sequence
from pathlib import Path

from .errors import UserError
from .idx import IdxFiles, is_idx
from .images import IMAGE_SUFFIXES, ImageFiles
from .source import Source


def open_source(path: Path, known: Sequence[str] = (), targets: Sequence[str] = ()) -> Source:
    """`known` and `targets` name the columns of the table that a model was trained on."""
    if not path.exists():
        raise UserError(f"The data is missing: there is no file or folder at {path}.")
    if is_idx(path):
        return IdxFiles(path)
    if path.is_dir() or path.suffix.lower() in IMAGE_SUFFIXES:
        return ImageFiles(path)
    # Imported here so that an exported image model does not need DuckDB.
    from .tables import Table

    return Table.read(path, known, targets)

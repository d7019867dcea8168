"""Choose the reader for a path. Those that need DuckDB are imported only when they are chosen."""

from pathlib import Path

from .encoders import CharactersEncoder, Encoding, TextEncoder
from .errors import UserError
from .files import read_text
from .idx import IdxFiles, is_idx
from .images import IMAGE_SUFFIXES, ImageFiles, ImagesWithMasks
from .source import Source
from .texts import PlainText


def open_source(path: Path, encoding: Encoding | None = None, *, prompts: bool = False) -> Source:
    """`encoding` tells what a model was trained on. With `prompts`, a text's lines are samples."""
    if not path.exists():
        raise UserError(f"The data is missing: there is no file or folder at {path}.")
    if encoding and any(isinstance(each, CharactersEncoder) for each in encoding.fields.values()):
        return open_plain_text(path, prompts=prompts)
    if is_idx(path):
        return IdxFiles(path)
    if (path / "edges.csv").exists() or any(path.glob("*_A.txt")):
        from .graphs import Graphs

        return Graphs(path)
    if (path / "images").is_dir() and (path / "masks").is_dir():
        return ImagesWithMasks(path)
    if path.is_dir() or path.suffix.lower() in IMAGE_SUFFIXES:
        return ImageFiles(path)
    from .tables import Table

    inputs = (
        [e for n, e in encoding.fields.items() if n not in encoding.targets.columns]
        if encoding and prompts
        else []
    )
    if len(inputs) == 1 and isinstance(inputs[0], TextEncoder) and path.suffix.lower() != ".csv":
        text = read_text(path, "text")
        if "\t" not in text:
            return Table.of_lines(path, inputs[0].column, text)
    known, targets = (encoding.columns, encoding.targets.columns) if encoding else ((), ())
    return Table.read(path, known, targets)


def open_plain_text(path: Path, *, prompts: bool = False) -> PlainText:
    return PlainText(path, read_text(path, "text"), prompts=prompts)

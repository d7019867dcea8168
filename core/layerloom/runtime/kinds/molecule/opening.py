"""Open molecules as a model's training data was opened."""

import re
from pathlib import Path

from ...base.files import read_text
from ...model.encoding import Encoding
from ..table import opening
from ..table.cells import Cells
from ..table.spelling import name_key
from ..table.table import Table
from .molecules import Molecules

_HEADER = re.compile(r"(?i)smiles(\s+\w+)?\s*")


def open_source(path: Path, encoding: Encoding, to_predict: bool) -> Molecules:
    column, *others = (name for each in encoding.inputs for name in each.column_names())
    table = _listed(path, column, encoding) if to_predict and not others else None
    table = table or opening.open_source(path, encoding, to_predict)
    return Molecules(table, column, encoding.targets.method == "scaffold" and not to_predict)


def _listed(path: Path, column: str, encoding: Encoding) -> Table | None:
    """A text with one SMILES to a line, perhaps followed by a name, which may have spaces."""
    if not (path.is_file() and path.suffix.lower() in (".txt", ".smi", ".smiles")):
        return None
    lines = read_text(path, "text", encoding.reading.encoding).removesuffix("\n").split("\n")
    if lines[1:] and _HEADER.fullmatch(lines[0]):
        del lines[0]
    elif name_key(column) in name_key(lines[0]):
        return None
    smiles, names = zip(*([*line.split(None, 1), "", ""][:2] for line in lines), strict=True)
    table = Table(path, {column: Cells.of(smiles)}, encoding.reading)
    table.keys["id"] = [each.strip() for each in names] if any(names) else []
    return table

"""Open molecules as a model's training data was opened."""

from pathlib import Path

from ...base.files import read_text
from ...model.encoding import Encoding
from ..table import opening
from ..table.cells import Cells
from ..table.formats import sdf  # noqa: F401  An export copies what is imported.
from ..table.spelling import name_key
from ..table.table import Table
from .molecules import Molecules


def open_source(path: Path, encoding: Encoding, to_predict: bool) -> Molecules:
    column, *others = (name for each in encoding.inputs for name in each.column_names())
    table = _listed(path, column, encoding) if to_predict and not others else None
    table = table or opening.open_source(path, encoding, to_predict)
    return Molecules(table, column, encoding.targets.method == "scaffold" and not to_predict)


def _listed(path: Path, column: str, encoding: Encoding) -> Table | None:
    """A text with no header and one SMILES to a line, perhaps followed by a name."""
    if not (path.is_file() and path.suffix.lower() in (".txt", ".smi", ".smiles")):
        return None
    lines = read_text(path, "text", encoding.reading.encoding).removesuffix("\n").split("\n")
    if name_key(column) in name_key(lines[0]):
        return None
    smiles, names = zip(*([*line.split(None, 1), "", ""][:2] for line in lines), strict=True)
    table = Table(path, {column: Cells.of(smiles)}, encoding.reading)
    table.keys["id"] = [each.strip() for each in names] if any(names) else []
    return table

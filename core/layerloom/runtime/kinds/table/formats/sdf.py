"""An SDF file as a table: each record's SMILES, its title and its data fields."""

import csv
import io
import re
from pathlib import Path
from typing import TYPE_CHECKING

from ....base.errors import UserError
from ....base.files import read_text
from ....base.progress import report
from ..spelling import name_key
from ..table import Table

if TYPE_CHECKING:
    from ..reader import TableReader

UNREADABLE = "unreadable structure"
_END_OF_RECORD = re.compile(r"^\$\$\$\$.*\n?", re.MULTILINE)
# They are read apart from the structure, so that a record with a bad one keeps them.
_FIELD = re.compile(r"^>.*<(.+)>.*\n((?:.*\S.*\n?)*)", re.MULTILINE)


def read(path: Path, reader: "TableReader") -> Table:
    text = read_text(path, "molecules in SDF", reader.reading.encoding)
    if "\nM  END" not in text:
        raise UserError(f"{path} holds no molecule in SDF format.")
    stored = (name for name, each in reader.reading.columns.items() if each.role == "molecule")
    column, records = next(stored, "smiles"), list(filter(str.strip, _END_OF_RECORD.split(text)))
    rows = []
    for number, record in enumerate(records):
        report("Reading the molecules", number / len(records))
        row = {column: _smiles_of(record), "name": record.partition("\n")[0].strip()}
        for name, value in _FIELD.findall(record):
            is_taken = name_key(name) in (name_key(column), "name")
            row[f"{name} field" if is_taken else name] = " ".join(value.split())
        rows.append(row)
    names = dict.fromkeys(name for row in rows for name in row)
    writer = csv.DictWriter(table := io.StringIO(), list(names), lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    return reader.parse(path, table.getvalue(), ",")


def _smiles_of(record: str) -> str:
    """One that breaks the rules of chemistry is still written, so that the reason can be given."""
    from rdkit import Chem, rdBase

    with rdBase.BlockLogs():
        molecule = Chem.MolFromMolBlock(record) or Chem.MolFromMolBlock(record, sanitize=False)
        return (molecule and Chem.MolToSmiles(molecule)) or UNREADABLE

"""Which of a table's columns hold molecules."""

import re

from layerloom.data.kinds.table.choices import chosen_roles
from layerloom.project.data_settings import DataSettings
from layerloom.runtime.base.errors import UserError, listed
from layerloom.runtime.kinds.molecule.features import parsed
from layerloom.runtime.kinds.table.table import Table

_SMILES = re.compile(
    r"(?:\[[^\]\s]+\]|Cl|Br|[BCNOPSFIbcnops*])(?:\[[^\]\s]+\]|[^\sa-z[]|[bcnopslr])*"
)
_STRUCTURE = re.compile(r"[(=#\[]|1.+1")  # a branch, a bond, a charged atom or a ring
_TRIED = 50


def molecule_columns(table: Table, settings: DataSettings) -> list[str]:
    """The one to read comes first: that which the user chose, or else the most varied."""
    chosen = chosen_roles(table.columns, settings)
    named = [name for name, role in chosen.items() if role == "molecule"]
    if named[1:]:
        raise UserError(
            f"A sample can be one molecule, but {listed(named)} are each set to molecule. Choose "
            "one; or join them in one column with a full stop between, as in CCO.O"
        )
    found = [n for n in table.columns if n not in chosen and _holds_smiles(table, n)]
    return named + sorted(found, key=lambda name: -len(table.cells(name).text.values))


def _holds_smiles(table: Table, name: str) -> bool:
    """Codes such as CO and NO are molecules too, so the name or some structure must say so."""
    values = table.cells(name).text.values
    sample, is_named_so = values[:: 1 + len(values) // _TRIED], "smiles" in name.lower()
    needed = len(sample) * (0.5 if is_named_so else 0.8)
    likely = [each for each in sample if _SMILES.fullmatch(each.partition(" |")[0])]
    has_structure = sum(bool(_STRUCTURE.search(each)) for each in likely) > len(sample) / 3
    if len(likely) <= needed or not (is_named_so or has_structure):
        return False
    return sum(parsed(each) is not None for each in likely) > needed

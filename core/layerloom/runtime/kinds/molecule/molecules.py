"""A table's SMILES as molecules, each in its one canonical spelling."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from ...base.errors import Caution, counted
from ...base.progress import report
from ...model.source import Array, Labels, Source
from ..table.formats import sdf
from ..table.table import Table
from .features import MoleculeGraphs, graphs_of, parsed

_MOST_NAMED = 5


def canonical(smiles: str) -> str:
    """Empty if it cannot be read."""
    from rdkit import Chem

    if (molecule := parsed(smiles)) is None:
        return ""
    for atom in molecule.GetAtoms() if ":" in smiles else ():
        atom.SetAtomMapNum(0)
    spelling: str = Chem.MolToSmiles(molecule)
    return spelling if spelling == smiles or parsed(spelling) else ""


def _scaffolds_of(smiles: Sequence[str]) -> Iterator[str]:
    """Bemis and Murcko's: the rings and what links them. All chains have the empty one.

    Counter-ions and charges go first, so that a salt has the scaffold of its free form.
    """
    from rdkit import rdBase
    from rdkit.Chem import SaltRemover
    from rdkit.Chem.MolStandardize import rdMolStandardize as standard
    from rdkit.Chem.Scaffolds.MurckoScaffold import MurckoScaffoldSmiles

    scaffold: Any = MurckoScaffoldSmiles
    salts: Any = SaltRemover.SaltRemover()  # type: ignore[no-untyped-call]
    largest, uncharger = standard.LargestFragmentChooser(), standard.Uncharger()
    for each in smiles:
        with rdBase.BlockLogs():
            molecule = parsed(each)
            if "." in each:
                molecule = largest.choose(salts.StripMol(molecule, dontRemoveEverything=True))
            found = scaffold(mol=uncharger.uncharge(molecule))
        yield found


def _why_unreadable(smiles: str) -> str:
    from rdkit import Chem, rdBase

    if not smiles:
        return "no molecule"
    if smiles == sdf.UNREADABLE:
        return "a damaged record"
    with rdBase.BlockLogs():
        unchecked = smiles.isascii() and " " not in smiles and Chem.MolFromSmiles(smiles, False)
        problems = Chem.DetectChemistryProblems(unchecked) if unchecked else ()
    return " ".join(problems[0].Message().split()) if problems else "not valid SMILES"


class Molecules(Source):
    def __init__(self, table: Table, column: str, by_scaffold: bool = False) -> None:
        super().__init__(table.path, table.count)
        self.table, self.column, self.notes, self.keys = table, column, table.notes, table.keys
        written = table.cells(column).written
        spellings = []
        for number, each in enumerate(written.values):
            report("Reading the molecules", number / len(written.values))
            spellings.append(canonical(each))
        self.smiles = written.renamed(spellings)
        cells = self.keys["smiles"] = written.texts()
        unreadable = np.flatnonzero(self.smiles.codes < 0).tolist()
        self.lost = {row: _why_unreadable(cells[row]) for row in unreadable}
        self.notes += [self._lost_note()] if self.lost else []
        self.families = self._scaffolds() if by_scaffold else None

    @property
    def names(self) -> list[str]:
        return super().names or self.keys["smiles"]

    @cached_property
    def graphs(self) -> MoleculeGraphs:
        return graphs_of(self.smiles.texts())

    def digests(self, columns: Sequence[str]) -> Array:
        others = self.table.digests([each for each in columns if each != self.column])
        return others + (self.smiles.codes + 1).astype(np.uint64)

    def _scaffolds(self) -> Array:
        return self.smiles.spread(Labels.of(_scaffolds_of(self.smiles.values)).codes, -1)

    def _lost_note(self) -> str:
        rows = [f"row {self.table.file_rows[row] + 1} ({why})" for row, why in self.lost.items()]
        others = [str(self.table.file_rows[row] + 1) for row in list(self.lost)[_MOST_NAMED:200]]
        more = f"; also {'rows' if others[1:] else 'row'} {', '.join(others)}" if others else ""
        return Caution(
            f"{counted(len(rows), 'molecule')} in {self.column!r} cannot be read: "
            f"{'; '.join(rows[:_MOST_NAMED])}{more}{' and more' if rows[200:] else ''}."
        )

"""Molecules as chemists draw them."""

import io

import numpy as np

from layerloom.data.dataset import Dataset
from layerloom.runtime.kinds.molecule.features import fragment_counter, parsed
from layerloom.runtime.model.source import Array

_WIDTH, _HEIGHT = 288, 192
_RAISES, _LOWERS = np.array([0.96, 0.55, 0.2]), np.array([0.3, 0.6, 0.95])


def smiles_of(dataset: Dataset, rows: Array) -> list[str]:
    return [
        each.decode() for each in dataset.fields[f"{dataset.schema.fields[0].name}.smiles"][rows]
    ]


def at_atoms(smiles: str, values: Array) -> Array:
    """The value at each place of a fingerprint, shared among the centres of its fragments."""
    from rdkit.Chem.rdFingerprintGenerator import AdditionalOutput

    molecule, found = parsed(smiles), AdditionalOutput()
    found.AllocateBitInfoMap()
    fragment_counter(len(values)).GetCountFingerprint(molecule, additionalOutput=found)
    shares = np.zeros(molecule.GetNumAtoms())
    for place, fragments in found.GetBitInfoMap().items():
        for centre, _ in fragments:
            shares[centre] += values[place] / len(fragments)
    return shares


def drawn(smiles: str, parts: Array | None = None) -> Array:
    """Height × width × 3 bytes. An atom whose part is positive is orange, and otherwise blue."""
    from PIL import Image
    from rdkit.Chem.Draw import rdMolDraw2D

    canvas, marks = rdMolDraw2D.MolDraw2DCairo(_WIDTH, _HEIGHT), {}
    if parts is not None:
        canvas.drawOptions().useBWAtomPalette()
        shares = np.nan_to_num(parts) / max(np.abs(np.nan_to_num(parts)).max(), 1e-12)
        for atom, share in enumerate(shares.tolist()):
            marks[atom] = tuple(1 - abs(share) * (1 - (_RAISES if share > 0 else _LOWERS)))
    molecule = rdMolDraw2D.PrepareMolForDrawing(parsed(smiles), addChiralHs=False)
    canvas.DrawMolecule(molecule, list(marks), [], highlightAtomColors=marks)
    canvas.FinishDrawing()
    return np.asarray(Image.open(io.BytesIO(canvas.GetDrawingText())).convert("RGB"))

"""Molecules as graphs, with the usual features of atoms and bonds.

A saved model depends on these and their order, so a change needs a new encoder.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ...base.progress import report
from ...model.source import Array

# Each is 0 or 1 for each of its values. Any other value is none of them.
_ATOM_KINDS: dict[str, Sequence[object]] = {
    "element": (
        "C", "N", "O", "S", "F", "Cl", "Br", "I", "P", "B", "Si", "Se", "H", "Na", "K", "Li", "Ca",
        "Mg", "Al", "Fe", "Zn", "Cu", "Pt", "Sn", "As", "Hg",
    ),
    "neighbours": range(6),
    "hydrogens": range(5),
    "charge": (-1, 1),
    "hybridisation": ("SP", "SP2", "SP3"),
    "aromatic": (True,),
    "smallest ring": range(3, 9),
    "in a ring": (True,),
    "chirality": ("R", "S"),
}  # fmt: skip
# The last three are the atom's parts in Wildman and Crippen's and in Ertl's estimates.
_ATOM_NUMBERS = ("mass", "logP", "refractivity", "polar surface")
_BOND_KINDS: dict[str, Sequence[object]] = {
    "bond": ("SINGLE", "DOUBLE", "TRIPLE", "AROMATIC"),
    "conjugated": (True,),
    "in a ring": (True,),
    "stereo": ("STEREOZ", "STEREOE"),
}


def _names(kinds: dict[str, Sequence[object]]) -> list[str]:
    return [n if v is True else f"{n}={v}" for n, values in kinds.items() for v in values]


ATOM_FLAGS, BOND_FEATURES = _names(_ATOM_KINDS), _names(_BOND_KINDS)
ATOM_FEATURES = [*ATOM_FLAGS, *_ATOM_NUMBERS]
FINGERPRINT_SIZE = 1024
_DESCRIPTORS = (
    "MolWt", "MolLogP", "MolMR", "TPSA", "LabuteASA", "HeavyAtomCount", "NumHeteroatoms",
    "NHOHCount", "NOCount", "NumHDonors", "NumHAcceptors", "NumRotatableBonds", "RingCount",
    "NumAromaticRings", "NumAliphaticRings", "NumSaturatedRings", "NumAromaticHeterocycles",
    "NumAliphaticHeterocycles", "FractionCSP3", "HallKierAlpha",
)  # fmt: skip
GROUP_COUNT = "fr_"  # how the names of the counts of functional groups start
_DESCRIPTOR_FAMILIES = ("SlogP_VSA", "SMR_VSA", "PEOE_VSA", GROUP_COUNT)


class MoleculeGraphs(NamedTuple):
    atoms: Array
    members: Array  # each atom's molecule
    edges: Array  # each bond in both directions, sorted by source
    bonds: Array  # for each edge


def parsed(smiles: str) -> Any:
    """RDKit's molecule, or None. Words after a space are not taken for its name."""
    from rdkit import Chem, rdBase

    options: Any = Chem.SmilesParserParams()
    options.parseName = False
    with rdBase.BlockLogs():
        molecule = Chem.MolFromSmiles(smiles.strip(), options) if smiles.isascii() else None
    return molecule if molecule and molecule.GetNumAtoms() else None


def graphs_of(smiles: Sequence[str]) -> MoleculeGraphs:
    """An unreadable one stands as a single blank atom, so that every row has a graph."""
    from rdkit.Chem import rdMolDescriptors as descriptors

    atoms: list[tuple[object, ...]] = []
    bonds: list[tuple[object, ...]] = []
    numbers, ends, sizes = [], [], []
    for number, molecule in enumerate(map(parsed, smiles)):
        report("Turning molecules into graphs", number / len(smiles))
        first = len(atoms)
        sizes.append(molecule.GetNumAtoms() if molecule else 1)
        if not molecule:
            atoms.append((None,) * len(_ATOM_KINDS))
            numbers.append([0.0] * len(_ATOM_NUMBERS))
            continue
        rings = molecule.GetRingInfo()
        crippen = descriptors._CalcCrippenContribs(molecule)
        for place, surface in enumerate(descriptors._CalcTPSAContribs(molecule)):
            atom = molecule.GetAtomWithIdx(place)
            atoms.append(_kinds_of_atom(atom, rings.MinAtomRingSize(place)))
            numbers.append([atom.GetMass(), *crippen[place], surface])
        for bond in map(molecule.GetBondWithIdx, range(molecule.GetNumBonds())):
            ends.append((first + bond.GetBeginAtomIdx(), first + bond.GetEndAtomIdx()))
            order, stereo = bond.GetBondType().name, bond.GetStereo().name
            bonds.append((order, bond.GetIsConjugated(), bond.IsInRing(), stereo))
    one_way = np.array(ends, np.int64).reshape(-1, 2).T
    edges = np.concatenate([one_way, one_way[::-1]], axis=1)
    by_source = np.argsort(edges[0], kind="stable")
    return MoleculeGraphs(
        np.hstack([_flags(atoms, _ATOM_KINDS), np.array(numbers, np.float32)]),
        np.repeat(np.arange(len(sizes)), sizes),
        np.ascontiguousarray(edges[:, by_source]),
        np.tile(_flags(bonds, _BOND_KINDS), (2, 1))[by_source],
    )


def fragment_counter(size: int) -> Any:
    """Morgan's: the fragments within two bonds of each atom, hashed to so many places."""
    from rdkit.Chem.rdFingerprintGenerator import GetMorganGenerator

    return GetMorganGenerator(radius=2, fpSize=size)


def fingerprints_of(smiles: Sequence[str], size: int) -> Array:
    """How often each has the fragments of each place. An unreadable one has none."""
    counter, counts = fragment_counter(size), np.zeros((len(smiles), size), np.float32)
    for number, molecule in enumerate(map(parsed, smiles)):
        report("Counting the molecules' fragments", number / len(smiles))
        if molecule:
            counts[number] = counter.GetCountFingerprintAsNumPy(molecule)
    return counts


def descriptor_names() -> list[str]:
    """Those of RDKit's that are quick to work out."""
    return [n for n in _descriptors() if n in _DESCRIPTORS or n.startswith(_DESCRIPTOR_FAMILIES)]


def descriptors_of(smiles: Sequence[str], names: Sequence[str]) -> Array:
    """An unreadable molecule has zeros."""
    functions = list(map(_descriptors().__getitem__, names))
    values = np.zeros((len(smiles), len(names)), np.float32)
    for number, molecule in enumerate(map(parsed, smiles)):
        report("Describing the molecules", number / len(smiles))
        if molecule:
            values[number] = [each(molecule) for each in functions]
    return np.nan_to_num(values)


def _descriptors() -> dict[str, Any]:
    from rdkit.Chem import Descriptors

    return dict(Descriptors.descList)


def _kinds_of_atom(atom: Any, smallest_ring: int) -> tuple[object, ...]:
    return (
        atom.GetSymbol(),
        atom.GetDegree(),
        atom.GetTotalNumHs(),
        max(-1, min(atom.GetFormalCharge(), 1)),
        atom.GetHybridization().name,
        atom.GetIsAromatic(),
        smallest_ring,
        smallest_ring > 0,
        atom.GetProp("_CIPCode") if atom.HasProp("_CIPCode") else "",
    )


def _flags(rows: list[tuple[object, ...]], kinds: dict[str, Sequence[object]]) -> Array:
    """Few rows differ, so each distinct one is worked out once."""
    distinct: dict[tuple[object, ...], int] = {}
    codes = np.array([distinct.setdefault(row, len(distinct)) for row in rows], np.int64)
    flags = [
        [has == value for has, values in zip(row, kinds.values(), strict=True) for value in values]
        for row in distinct
    ]
    return np.array(flags, np.float32).reshape(-1, len(_names(kinds)))[codes]

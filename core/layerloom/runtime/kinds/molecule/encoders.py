"""A molecule's atoms and bonds, and targets that were measured for only some molecules."""

from dataclasses import dataclass

import numpy as np

from ...base.files import as_text
from ...model.encoding import Answers, Encoder
from ...model.signature import Terminal
from ...model.source import Array, Source
from ..graph import batching  # noqa: F401  An export copies what is imported.
from ..table.encoders import ClassEncoder, written
from .features import (
    ATOM_FEATURES,
    ATOM_FLAGS,
    BOND_FEATURES,
    FINGERPRINT_SIZE,
    GROUP_COUNT,
    descriptors_of,
    fingerprints_of,
)
from .molecules import Molecules


@dataclass(frozen=True)
class AtomsEncoder(Encoder, key="molecule.atoms"):
    holds, layout = "molecule", "nodes"

    column: str

    def column_names(self) -> list[str]:
        return [self.column]

    def feature_names(self) -> list[str]:
        return ATOM_FEATURES

    def one_hot(self) -> Array:
        return np.arange(len(ATOM_FLAGS))

    def encode(self, source: Source) -> Array:
        assert isinstance(source, Molecules)
        return source.graphs.atoms

    def companions(self, source: Source) -> dict[str, Array]:
        assert isinstance(source, Molecules)
        smiles = np.array(source.smiles.texts(), "S")  # for drawings and fingerprints
        return {"edges": source.graphs.edges, "members": source.graphs.members, "smiles": smiles}


@dataclass(frozen=True)
class BondsEncoder(Encoder, key="molecule.bonds"):
    holds, layout = "edge features", "edges"

    def feature_names(self) -> list[str]:
        return BOND_FEATURES

    def one_hot(self) -> Array:
        return np.arange(len(BOND_FEATURES))

    def encode(self, source: Source) -> Array:
        assert isinstance(source, Molecules)
        return source.graphs.bonds


@dataclass(frozen=True)
class FingerprintEncoder(Encoder, key="molecule.fingerprint"):
    holds, is_optional = "fingerprint", True

    def explained(self, terminal: Terminal) -> str:
        return "log(1 + count) at each place of RDKit's Morgan fingerprint of radius 2"

    def one_hot(self) -> Array:
        return np.arange(FINGERPRINT_SIZE)  # Standardised, a rare fragment would be a huge value.

    def encode(self, source: Source) -> Array:
        assert isinstance(source, Molecules)
        counts = fingerprints_of(source.smiles.texts(), FINGERPRINT_SIZE)
        return np.asarray(np.log1p(counts, out=counts))


@dataclass(frozen=True)
class DescriptorsEncoder(Encoder, key="molecule.descriptors"):
    holds, is_optional = "descriptors", True

    names: list[str]

    def feature_names(self) -> list[str]:
        return self.names

    def explained(self, terminal: Terminal) -> str:
        return "the inverse hyperbolic sine of RDKit's descriptors of these names"

    def one_hot(self) -> Array:
        return np.flatnonzero([each.startswith(GROUP_COUNT) for each in self.names])  # often rare

    def encode(self, source: Source) -> Array:
        assert isinstance(source, Molecules)
        return np.asarray(np.arcsinh(descriptors_of(source.smiles.texts(), self.names)))


@dataclass(frozen=True)
class SomeNumbersEncoder(Encoder, key="molecule.some_numbers"):
    """NaN where a sample has no value."""

    holds = "some numbers"

    names: list[str]

    def feature_names(self) -> list[str]:
        return self.names

    def encode(self, source: Source) -> Array:
        columns = [source.table.numbers(name).values for name in self.names]
        return np.stack(columns, axis=1).astype(np.float32)

    def answers(self, output: Terminal, values: Array) -> Answers:
        return {("prediction", n): written(v) for n, v in zip(self.names, values.T, strict=True)}


@dataclass(frozen=True)
class SomeAnswersEncoder(SomeNumbersEncoder, key="molecule.some_answers"):
    """For columns of two classes: 0 for the first, 1 for the second, and NaN for none."""

    holds = "some answers"

    values: list[list[str]]  # each column's two classes

    def encode(self, source: Source) -> Array:
        pairs = zip(self.names, self.values, strict=True)
        codes = np.stack([ClassEncoder(*each).encode(source) for each in pairs], axis=1)
        return np.where(codes < 0, np.nan, codes).astype(np.float32)

    def answers(self, output: Terminal, values: Array) -> Answers:
        answers = {}
        for name, classes, odds in zip(self.names, self.values, values.T, strict=True):
            answers["prediction", name] = [as_text(classes[int(each >= 0.5)]) for each in odds]
            answers["p", f"{name}_{classes[1]}"] = written(odds)
        return answers

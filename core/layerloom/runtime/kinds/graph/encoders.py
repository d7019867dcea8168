"""The features of a graph's nodes and edges, and what stands in for nodes that have none."""

from dataclasses import dataclass

import numpy as np

from ...base.errors import Caution, UserError, counted
from ...model.encoding import Encoder
from ...model.source import Array, Source
from ..table.encoders import ColumnsEncoder
from ..table.spelling import places
from .graphs import Graphs

_DEGREES_APART = 10


class _OfNodes:
    def companions(self, source: Source) -> dict[str, Array]:
        assert isinstance(source, Graphs)
        rules, found = source.rules, {"edges": source.edges}
        found |= {} if source.members is None else {"members": source.members}
        return found | (
            {"sampled": np.full(rules.hops, rules.neighbours)} if rules.neighbours else {}
        )


@dataclass(frozen=True)
class NodesEncoder(_OfNodes, ColumnsEncoder, key="graph.nodes"):
    holds, layout = "graph", "nodes"

    def encode(self, source: Source) -> Array:
        assert isinstance(source, Graphs)
        return super().encode(source.nodes)


@dataclass(frozen=True)
class NodeIdsEncoder(_OfNodes, Encoder, key="graph.ids"):
    """A token for each node of the training graph. Token 0 is any other node."""

    holds, layout = "graph", "nodes"

    ids: list[str]

    def token_names(self) -> list[str]:
        return ["?", *self.ids]

    def carried(self) -> str:
        return f"the ids of {counted(len(self.ids), 'node')}"

    def encode(self, source: Source) -> Array:
        assert isinstance(source, Graphs)
        tokens = np.array(places(source.ids, self.ids))[:, None] + 1
        if new := int((tokens == 0).sum()):
            text = "not in the training graph; only their neighbours can say anything of them."
            source.notes.append(
                Caution(f"{new:,} of the {counted(len(tokens), 'node')} were {text}")
            )
        return np.asarray(tokens)


@dataclass(frozen=True)
class DegreesEncoder(_OfNodes, Encoder, key="graph.degrees"):
    """How many edges each node has, which means the same in any graph."""

    holds, layout = "graph", "nodes"

    def feature_names(self) -> list[str]:
        return [*(f"degree={n}" for n in range(_DEGREES_APART)), "log in-degree", "log out-degree"]

    def one_hot(self) -> Array:
        return np.arange(_DEGREES_APART)

    def encode(self, source: Source) -> Array:
        assert isinstance(source, Graphs)
        out, into = (
            np.bincount(end, minlength=source.nodes.count)[:, None] for end in source.edges
        )
        parts = into == np.arange(_DEGREES_APART), np.log1p(into), np.log1p(out)
        return np.hstack(parts, dtype=np.float32)


@dataclass(frozen=True)
class EdgesEncoder(ColumnsEncoder, key="graph.edges"):
    holds, layout = "edge features", "edges"

    def encode(self, source: Source) -> Array:
        assert isinstance(source, Graphs)
        told = len(source.edge_table.notes)
        values = super().encode(source.edge_table)[source.edge_rows]
        source.notes += source.edge_table.notes[told:]
        return np.asarray(values)


@dataclass(frozen=True)
class EdgeTypesEncoder(EdgesEncoder, key="graph.edge_types"):
    """One column of categories."""

    holds = "edge types"


@dataclass(frozen=True)
class EdgeWeightsEncoder(EdgesEncoder, key="graph.edge_weights"):
    """One column of positive numbers."""

    holds = "edge weights"

    def one_hot(self) -> Array:
        return np.arange(1)  # Standardised, half of them would be negative.

    def encode(self, source: Source) -> Array:
        if (weights := super().encode(source)).min() < 0:
            raise UserError(f"{source.path} has negative weights, unlike the training data.")
        return weights

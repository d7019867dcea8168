"""The features of a graph's nodes."""

from dataclasses import dataclass

from ...model.source import Array, Source
from ..table.encoders import ColumnsEncoder
from .graphs import Graphs


@dataclass(frozen=True)
class NodesEncoder(ColumnsEncoder, key="graph.nodes"):
    holds, layout = "graph", "nodes"

    def encode(self, source: Source) -> Array:
        assert isinstance(source, Graphs)
        return super().encode(source.nodes)

    def companions(self, source: Source) -> dict[str, Array]:
        assert isinstance(source, Graphs)
        members = {} if source.members is None else {"members": source.members}
        return {"edges": source.edges, **members}

"""The graph that a link model carries, and the questions that it is asked."""

from dataclasses import dataclass

import numpy as np

from ...base.errors import counted
from ...base.files import as_text
from ...model.encoding import Answers, Encoder
from ...model.signature import Terminal
from ...model.source import TRAIN, Array, Source
from .links import Asking, KnownGraph, Links


def _asking(source: Source) -> Asking:
    assert isinstance(source, Asking)
    return source


@dataclass(frozen=True)
class LinkedNodesEncoder(Encoder, key="link.nodes"):
    """Their features if they have any, and otherwise a token for each."""

    holds, layout = "graph", "nodes"

    features: list[str]
    flags: list[int]  # the features that are 0 or 1
    count: int

    def feature_names(self) -> list[str]:
        return self.features

    def token_names(self) -> list[str]:
        return [] if self.features else [f"node {number + 1}" for number in range(self.count)]

    def one_hot(self) -> Array:
        return np.array(self.flags, int)

    def carried(self) -> str:
        return f"every node's {counted(len(self.features), 'feature')}" if self.features else ""

    def encode(self, source: Source) -> Array:
        return _asking(source).graph.features if self.features else np.arange(self.count)[:, None]

    def companions(self, source: Source) -> dict[str, Array]:
        asking = _asking(source)
        edges = np.ascontiguousarray(asking.graph.messages[:, ::2].T)
        return {"edges": edges, "asked": asking.questions[:, 0], "sides": asking.graph.sides}


@dataclass(frozen=True)
class RelationEncoder(Encoder, key="link.relation"):
    """A token for the relation that is asked about, forwards or backwards."""

    holds, layout = "relation", "steps"

    relations: list[str]

    def token_names(self) -> list[str]:
        return [*self.relations, *(f"{each}, backwards" for each in self.relations)]

    def encode(self, source: Source) -> Array:
        return _asking(source).questions[:, 1:2]


@dataclass(frozen=True)
class LinkTypesEncoder(Encoder, key="link.types"):
    """For each edge that carries messages, 0 or 1 for each relation."""

    holds, layout = "edge types", "edges"
    is_optional = True  # Only a relational convolution needs them.

    count: int

    def one_hot(self) -> Array:
        return np.arange(self.count)

    def encode(self, source: Source) -> Array:
        return np.eye(self.count, dtype=np.float32)[_asking(source).graph.messages[:, 1]]


@dataclass(frozen=True)
class LinksEncoder(Encoder, key="link.links"):
    """It stores whole links. A batch spreads each over the nodes."""

    holds, layout = "link", "links"

    nodes: list[str]
    relations: list[str]
    packed: str

    @property
    def spread_over(self) -> tuple[int]:
        return (len(self.nodes),)

    def graph(self) -> KnownGraph:
        return KnownGraph.unpacked(self.nodes, self.relations, self.packed)

    def explained(self, terminal: Terminal) -> str:
        return "a score for each node, which is higher for a likelier link"

    def carried(self) -> str:
        names = f"the names of {counted(len(self.nodes), 'node')}"
        names += f" and {counted(len(self.relations), 'relation')}" if self.relations else ""
        return f"{names}; all {counted(len(self.graph().links), 'link')} of the training file"

    def encode(self, source: Source) -> Array:
        return _asking(source).questions

    def companions(self, source: Source) -> dict[str, Array]:
        assert isinstance(source, Links)
        return {"trains": source.parts == TRAIN}

    def answers(self, output: Terminal, values: Array) -> Answers:
        """From what `Questions.likeliest` gives."""
        answers, count = {("rank", ""): _written(values[:, -1])}, values.shape[1] // 2
        for place in range(count):
            end, nodes = str(place + 1) if place else "", values[:, place].tolist()
            answers["prediction", end] = [
                as_text(self.nodes[int(n)]) if n >= 0 else "" for n in nodes
            ]
            answers["probability", end] = _written(values[:, count + place])
        return answers


def _written(values: Array) -> list[str]:
    return [f"{each:.6g}" if each >= 0 else "" for each in values.tolist()]

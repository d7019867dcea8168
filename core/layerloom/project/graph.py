"""Nodes and wires. A node's type and settings are kept raw; analysis validates them."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Annotated, Self

from pydantic import Field, JsonValue, model_validator

from layerloom.project.settings import Frozen

NOTE = "note"  # the type of a node that only holds the setting "text"

SettingName = Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]*$")]
Coordinate = Annotated[int, Field(ge=-10_000_000, le=10_000_000)]


class Node(Frozen):
    id: str
    type: str
    name: str
    x: Coordinate = 0
    y: Coordinate = 0
    settings: dict[str, JsonValue] = Field(default_factory=dict)


class Wire(Frozen):
    source: str
    source_port: str = "out"
    target: str
    target_port: str = "in"


class Graph(Frozen):
    """Wires into one port are merged in the order in which they are listed."""

    nodes: tuple[Node, ...] = ()
    wires: tuple[Wire, ...] = ()

    def by_id(self) -> dict[str, Node]:
        return {node.id: node for node in self.nodes}

    def upstream(self, ids: Iterable[str]) -> set[str]:
        """These nodes and every node that feeds them."""
        feeders = defaultdict(list)
        for wire in self.wires:
            feeders[wire.target].append(wire.source)
        found, pending = set(), list(ids)
        while pending:
            if (node_id := pending.pop()) not in found:
                found.add(node_id)
                pending += feeders[node_id]
        return found

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        ids: set[str] = set()
        for node in self.nodes:
            if node.id in ids:
                raise ValueError(f"two nodes have the id {node.id!r}")
            ids.add(node.id)
        for number, wire in enumerate(self.wires, 1):
            for end in (wire.source, wire.target):
                if end not in ids:
                    raise ValueError(f"wire {number} joins {end!r}, which is not a node")
        return self


class Block(Frozen):
    """A subgraph from a `block_input` node to a `block_output` node."""

    description: str = ""
    settings: dict[SettingName, int] = Field(default_factory=dict)  # exposed, with their defaults
    graph: Graph

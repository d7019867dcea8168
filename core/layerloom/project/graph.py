"""Nodes and wires. A node's type and settings are kept raw; analysis validates them."""

import itertools
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import Annotated, Any, Self

from pydantic import (
    Field,
    JsonValue,
    SerializerFunctionWrapHandler,
    model_serializer,
    model_validator,
)

from layerloom.project.limits import MAX_NODES, MAX_WIRES
from layerloom.project.settings import Frozen

NOTE = "note"  # the type of a node that only holds the setting "text"
BLOCK_PREFIX = "block:"  # and the block's name make the type of a node that uses it
ENTRY, EXIT = "block_input", "block_output"
OUTSIDE = "../"  # before a node's id in the setting "shares": it stands around this block
CUSTOM = "custom"  # the type of a node whose setting "file" is the path of a user's Python
TOO_LARGE = f"limit for one graph is {MAX_NODES:,} nodes and {MAX_WIRES:,} wires"

SettingName = Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]*$")]
Coordinate = Annotated[int, Field(ge=-10_000_000, le=10_000_000)]


class Node(Frozen):
    id: str
    type: str
    name: str
    x: Coordinate = 0
    y: Coordinate = 0
    settings: dict[str, JsonValue] = Field(default_factory=dict)
    bypassed: bool = False  # what comes in by its first wire goes straight on

    def links(self) -> dict[str, str]:
        """Inside a block, the exposed setting that each of its settings follows, as in "$width"."""
        values = self.settings.items()
        return {key: v[1:] for key, v in values if isinstance(v, str) and v.startswith("$")}

    def with_links_resolved(self, values: Mapping[str, JsonValue]) -> "Node":
        known = {key: values[name] for key, name in self.links().items() if name in values}
        return self.replace(settings=self.settings | known) if known else self

    @model_serializer(mode="wrap")
    def _briefly(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        return {key: value for key, value in dump(self).items() if key != "bypassed" or value}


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

    def part(self, ids: Collection[str]) -> "Graph":
        """These nodes and the wires between them."""
        return Graph(
            nodes=tuple(node for node in self.nodes if node.id in ids),
            wires=tuple(wire for wire in self.wires if wire.source in ids and wire.target in ids),
        )

    def block_names(self) -> list[str]:
        types = dict.fromkeys(node.type for node in self.nodes)
        return [each.removeprefix(BLOCK_PREFIX) for each in types if each.startswith(BLOCK_PREFIX)]

    def with_blocks_renamed(self, names: Mapping[str, str]) -> "Graph":
        types = {BLOCK_PREFIX + old: BLOCK_PREFIX + new for old, new in names.items()}
        nodes = (node.replace(type=types.get(node.type, node.type)) for node in self.nodes)
        return self.replace(nodes=tuple(nodes))

    def bridged(self, ids: Collection[str]) -> dict[Wire, Wire]:
        """The wires that remain without these nodes, each as it runs once the gaps are closed."""
        first: dict[str, Wire] = {}
        for wire in sorted(self.wires, key=lambda each: each.target_port != "in"):
            first.setdefault(wire.target, wire)
        bridges = {}
        for wire in (each for each in self.wires if each.target not in ids):
            start, passed = wire, set()
            while start.source in ids and start.source in first and start.source not in passed:
                passed.add(start.source)
                start = first[start.source]
            if start.source not in ids:
                bridges[wire] = wire.replace(source=start.source, source_port=start.source_port)
        return bridges

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if len(self.nodes) > MAX_NODES or len(self.wires) > MAX_WIRES:
            raise ValueError(f"the {TOO_LARGE}")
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
    """A subgraph from `block_input` nodes to `block_output` nodes, which are its ports."""

    description: str = ""
    settings: dict[SettingName, int | float] = Field(default_factory=dict)  # exposed: defaults
    graph: Graph

    def ports(self, end: str) -> dict[str, str]:
        """The name of each port by its node's id, for `ENTRY` or `EXIT`. A lone port has the name
        that most layers give theirs."""
        ends = (node for node in self.graph.nodes if node.type == end)
        nodes = [node for node in ends if node.settings.get("reads") != "the step number"]
        if len(nodes) == 1:
            return {nodes[0].id: "in" if end == ENTRY else "out"}
        names: dict[str, str] = {}
        for node in nodes:
            options = (f"{node.name} {n}" if n > 1 else node.name for n in itertools.count(1))
            names[node.id] = next(each for each in options if each not in names.values())
        return names

    def reading(self, *ways: str) -> tuple[str, ...]:
        """The ids of the inputs whose setting "reads" is one of these."""
        entries = (node for node in self.graph.nodes if node.type == ENTRY)
        return tuple(node.id for node in entries if node.settings.get("reads") in ways)

    @property
    def is_loop(self) -> bool:
        return bool(self.reading("each step", "a state", "the step number"))

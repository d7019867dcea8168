"""The graph as connections alone: its order, its loops and the ports its wires use."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from layerloom.layers import LAYERS
from layerloom.layers.base import Layer, Port
from layerloom.layers.blocks import specs_of
from layerloom.layers.faults import Fault, Unwired
from layerloom.project import edits
from layerloom.project.document import Project
from layerloom.project.graph import Graph, Node, Wire
from layerloom.runtime.base.errors import UserError

_MOST_LOOSE_ENDS = 8


@dataclass(frozen=True)
class Wiring:
    order: list[str]  # each node after its feeders, with chains kept together
    incoming: dict[str, list[Wire]]
    loops: dict[Wire, list[str]]  # the wire that closes each loop, and the nodes around it


def is_end(node: Node) -> bool:
    """Whether it is an Output, a loss or an end for samples."""
    return node.type in LAYERS and not LAYERS[node.type].outputs


def trace_wiring(graph: Graph) -> Wiring:
    incoming: dict[str, list[Wire]] = defaultdict(list)
    for each_wire in graph.wires:
        incoming[each_wire.target].append(each_wire)
    done: dict[str, None] = {}
    loops: dict[Wire, list[str]] = {}
    for root in sorted(graph.nodes, key=lambda node: not is_end(node)):
        # Depth first against the wires. Each entry is a node and the wire that led to it.
        path: dict[str, tuple[Wire | None, Iterator[Wire]]] = {}
        if root.id not in done:
            path[root.id] = (None, iter(incoming[root.id]))
        while path:
            node_id = next(reversed(path))
            wire = next(path[node_id][1], None)
            if wire is None:
                done[path.popitem()[0]] = None
            elif wire.source in path:
                around = list(path)[list(path).index(wire.source) :][::-1]
                wires = [wire, *(each for n in around[:-1] if (each := path[n][0]))]
                newest = max(wires, key=graph.wires.index)
                start = around.index(newest.target)
                loops[newest] = around[start:] + around[: start + 1]
            elif wire.source not in done:
                path[wire.source] = (wire, iter(incoming[wire.source]))
    return Wiring(list(done), incoming, loops)


def ports(project: Project, node: Node) -> tuple[Sequence[Port], Sequence[Port]]:
    """A node's input and output ports. One of unknown type has those that its wires use."""
    graph = project.graph
    if layer := specs_of(project, inside=True).get(node.type):
        layer = layer.with_ports_for(node.settings)
        return layer.inputs, layer.outputs
    inputs = {wire.target_port: None for wire in graph.wires if wire.target == node.id}
    outputs = {wire.source_port: None for wire in graph.wires if wire.source == node.id}
    return [Port(name, merges=True) for name in inputs], list(map(Port, outputs))


def with_settings(project: Project, node_id: str, changes: Mapping[str, Any]) -> Project:
    """Change a node's settings. The wires of any ports that it loses go with those."""
    changed = edits.set_settings(project, node_id, changes)
    before, after = (ports(each, each.graph.by_id()[node_id]) for each in (project, changed))
    inputs, outputs = (
        {(node_id, port.name) for port in had if port not in has}
        for had, has in zip(before, after, strict=True)
    )
    loose = [
        wire
        for wire in changed.graph.wires
        if (wire.target, wire.target_port) in inputs or (wire.source, wire.source_port) in outputs
    ]
    return edits.remove(changed, wires=loose) if loose else changed


def wires_by_port(layer: Layer, wires: list[Wire]) -> tuple[Wire, ...]:
    if len(wires) == len(layer.inputs) == 1:  # the usual case, for speed
        port = layer.inputs[0]
        if wires[0].target_port == port.name and not port.merges:
            return (wires[0],)
    ordered: list[Wire] = []
    for port in layer.inputs:
        found = [wire for wire in wires if wire.target_port == port.name]
        if port.merges and len(found) < 2:
            raise Fault(f"needs two or more wires into it and has {len(found)}.")
        if not (found or port.optional):
            place = f"its {port.name!r} port" if layer.inputs[1:] else "it"
            raise Unwired(f"has no wire into {place}. Connect another node to it.", port.name)
        if len(found) > 1 and not port.merges:
            raise Fault(f"takes one wire and has {len(found)}. Merge them with Add or Concatenate.")
        ordered += found
    for wire in wires:
        if wire not in ordered:
            raise Fault(f"has a wire into {wire.target_port!r}, which is not one of its ports.")
    return tuple(ordered)


def is_fully_wired(project: Project, node_id: str) -> bool:
    entering = [wire.target_port for wire in project.graph.wires if wire.target == node_id]
    inputs = ports(project, project.graph.by_id()[node_id])[0]
    return all(entering.count(port.name) >= port.wires_needed for port in inputs)


def free_outputs(project: Project) -> list[tuple[Node, str]]:
    """Each node that could feed another and feeds none, with its first port."""
    layers, wired = specs_of(project, inside=True), {wire.source for wire in project.graph.wires}
    free = (node for node in project.graph.nodes if node.id not in wired and node.type in layers)
    return [(node, port.name) for node in free for port in layers[node.type].outputs[:1]]


def loose_end(project: Project, node: Node, port: str) -> Wire | None:
    """A wire into this port from the only output that is free and would make no loop."""
    free = free_outputs(project)[:_MOST_LOOSE_ENDS]
    before = [each for each in free if node.id not in project.graph.upstream([each[0].id])]
    if len(before) != 1:
        return None
    ((source, source_port),) = before
    return Wire(source=source.id, source_port=source_port, target=node.id, target_port=port)


def connect(project: Project, wire: Wire) -> Project:
    """Add the wire, or say why it cannot be."""
    graph = project.graph
    nodes = graph.by_id()
    source, target = nodes[wire.source], nodes[wire.target]
    if source is target:
        raise UserError(f"{source.name} cannot feed itself.")
    if target.id in graph.upstream([source.id]):
        raise UserError(f"That would make a loop: {target.name} already feeds {source.name}.")
    merges = any(p.merges for p in ports(project, target)[0] if p.name == wire.target_port)
    return edits.connect(project, wire, merges=merges)

"""Making a block from nodes, and nodes from a block."""

import itertools
from collections.abc import Collection, Mapping

from layerloom.analysis.blocks import specialised
from layerloom.analysis.result import Analysis
from layerloom.analysis.wiring import ports
from layerloom.layers.base import OUTERMOST
from layerloom.layers.blocks import BlockUse, LoopUse, layers_of
from layerloom.project import edits, fragments
from layerloom.project.document import Project
from layerloom.project.edits import COLUMN_PITCH, ROW_PITCH
from layerloom.project.graph import (
    BLOCK_PREFIX,
    ENTRY,
    EXIT,
    NOTE,
    OUTSIDE,
    Block,
    Graph,
    Node,
    Wire,
)
from layerloom.runtime.base.errors import UserError

Socket = tuple[str, str]  # a node's id and one of its ports


def group(
    project: Project,
    analysis: Analysis,
    ids: Collection[str],
    exposed: Mapping[str, float] | None = None,
) -> tuple[Project, str]:
    """Replace these nodes by a use of a new block, and give that use's id.

    `exposed` are the settings of the block around them, which the new one passes on.
    """
    graph, part = project.graph, project.graph.part(ids)
    _check_members(project, analysis, part)
    entering = [w for w in graph.wires if w.target in ids and w.source not in ids]
    leaving = [w for w in graph.wires if w.source in ids and w.target not in ids]
    if graph.upstream(wire.source for wire in entering) & set(ids):
        raise UserError(
            "A wire leaves these nodes and comes back. Select the nodes on its way too."
        )
    sources = list(dict.fromkeys(map(_start, entering)))
    results = list(dict.fromkeys(map(_start, leaving))) or _free_ports(project, part, 1)
    if not results or not (sources or _free_ports(project, part, 0)):
        raise UserError("A block needs an input and an output. Wire these nodes up first.")
    inner, entries, exits = _between_ends(project, part, sources, results)
    names = (f"Block {n}" for n in itertools.count(1))
    name = next(each for each in names if each not in project.blocks)
    followed = {each for node in part.nodes for each in node.links().values()}
    passed = {key: value for key, value in (exposed or {}).items() if key in followed}
    block = Block(settings=passed, graph=inner)
    rest = edits.remove(project, ids).replace(blocks={**project.blocks, name: block})
    first = min(part.nodes, key=lambda node: (node.type == NOTE, node.x, node.y))
    use = edits.new_node(
        rest, BLOCK_PREFIX + name, "block", first.x, first.y, {key: f"${key}" for key in passed}
    )
    # Each wire keeps its place in the list, which orders the inputs of a merge.
    inputs, outputs = block.ports(ENTRY), block.ports(EXIT)
    outside = (
        _from((use.id, outputs[exits[_start(wire)]]), wire) if wire in leaving else wire
        for wire in graph.wires
        if wire.target not in ids
    )
    inward = (
        _from(source, Wire(source="", target=use.id, target_port=inputs[entry]))
        for source, entry in entries.items()
    )
    return edits.with_parts(edits.add_node(rest, use), wires=(*outside, *inward)), use.id


def ungroup(project: Project, node: Node) -> tuple[Project, list[str]]:
    """Replace a use of a block by its nodes, once for each repeat, and give their ids."""
    if "repeat" in (links := node.links()):
        raise UserError(f"{node.name} needs a fixed repeat count before it can be ungrouped.")
    fixed = {key: value for key, value in node.settings.items() if key not in links}
    use = layers_of(project)[node.type].checked(fixed)
    assert isinstance(use, BlockUse)
    if isinstance(use, LoopUse):
        raise UserError(f"{node.name} is a Loop, which only a block can be.")
    if use.shares or _is_shared(project, node.id):
        raise UserError(f"{node.name} shares its weights, which only a block can do.")
    if not (use.inputs and use.outputs) or (use.repeat > 1 and use.outputs[1:]):
        raise UserError(f"{node.name} has a problem with its ports. Put that right first.")
    inner = specialised(project, use, links)
    fragment = fragments.copied(inner, inner.graph.by_id())
    xs, ys = zip((0, 0), *((n.x, n.y) for n in fragment.graph.nodes), strict=True)
    span = max(xs[1:], default=0) - min(xs[1:], default=0) + COLUMN_PITCH
    height = max(ys[1:], default=0) - min(ys[1:], default=0)
    project = edits.make_room(project, node, span * use.repeat - COLUMN_PITCH, height)
    before = project.graph.wires
    entering = (w for w in before if w.target == node.id and w.target_port in use.entry_ids)
    given: dict[str, Socket | None] = {use.entry_ids[w.target_port]: _start(w) for w in entering}
    made: list[str] = []
    added: list[Wire] = []
    for number in range(use.repeat):
        project, ids = fragments.pasted(project, fragment, node.x + number * span, node.y)
        results: dict[str, Socket | None] = {}
        for wire in inner.graph.wires:
            is_inner = wire.source in ids
            start = (ids[wire.source], wire.source_port) if is_inner else given.get(wire.source)
            if wire.target not in ids:
                results[wire.target] = start
            elif start:  # Added again in their order, since that orders the inputs of a merge.
                added.append(_from(start, wire.replace(target=ids[wire.target])))
        given[use.entry_ids[use.inputs[0].name]] = results.get(use.exit_ids[use.outputs[0].name])
        made += ids.values()
    feeds = {(node.id, port): results.get(exit) for port, exit in use.exit_ids.items()}
    new = set(made)
    outside = (_from(feed, w) if (feed := feeds.get(_start(w))) else w for w in before)
    project = edits.remove(edits.with_parts(project, wires=(*outside, *added)), [node.id])
    for each in (each for each in project.graph.nodes if each.id in new):
        if (owner := str(each.settings.get("shares", ""))).startswith(OUTSIDE):
            project = edits.set_settings(project, each.id, {"shares": owner.removeprefix(OUTSIDE)})
    bypassed = {node_id: {"bypassed": True} for node_id in made if node.bypassed}
    return edits.change_nodes(project, bypassed), made


def _is_shared(project: Project, node_id: str) -> bool:
    """Whether a node beside it, or one in a block there, uses its weights."""
    inner = (project.blocks[name] for name in project.graph.block_names() if name in project.blocks)
    borrowers = (node for block in inner for node in block.graph.nodes)
    return any(node.settings.get("shares") == node_id for node in project.graph.nodes) or any(
        node.settings.get("shares") == OUTSIDE + node_id for node in borrowers
    )


def _start(wire: Wire) -> Socket:
    return wire.source, wire.source_port


def _from(socket: Socket, wire: Wire) -> Wire:
    return wire.replace(source=socket[0], source_port=socket[1])


def _check_members(project: Project, analysis: Analysis, part: Graph) -> None:
    layers, members = layers_of(project), part.by_id()
    if all(node.type == NOTE for node in part.nodes):
        raise UserError("Select the layers that the block should hold.")
    for node in part.nodes:
        layer = layers.get(node.type)
        if node.type in (ENTRY, EXIT) or (layer and layer.family in OUTERMOST):
            raise UserError(f"{node.name} can only stand outside a block. Leave it out.")
    for step in analysis.steps.values():
        if (
            step.plan.binding
            and step.plan.binding.absorbs_feeder
            and step.wires[0].source in members
        ):
            name = members[step.wires[0].source].name
            raise UserError(f"{name} is part of the loss of {step.node.name}. Leave it out.")
        for owner, sharer in step.sharers:
            is_member = step.node.id in members
            # A member itself can reach out of the new block for its weights.
            if (owner in members) != is_member and not (is_member and sharer is step):
                raise UserError(
                    f"{step.node.name} shares weights. Group it with the node that has them."
                )


def _free_ports(project: Project, part: Graph, side: int) -> list[Socket]:
    """The first input (side 0) or output (side 1) of each node that has no wire on that side."""
    wired = {wire.source if side else wire.target for wire in part.wires}
    free = (node for node in part.nodes if node.id not in wired)
    return [(node.id, port.name) for node in free for port in ports(project, node)[side][:1]]


def _between_ends(
    project: Project, part: Graph, sources: list[Socket], results: list[Socket]
) -> tuple[Graph, dict[Socket, str], dict[Socket, str]]:
    """The new block's graph, and the id of the end that stands for each source and result."""
    whole, members = project.graph.by_id(), part.by_id()
    wires = [wire for wire in project.graph.wires if wire.target in members]
    if not sources:  # One input feeds every node that has none.
        free = _free_ports(project, part, 0)
        wires += [Wire(source="", target=target, target_port=port) for target, port in free]
    ends: list[Node] = []

    def add_end(type: str, socket: Socket, is_alone: bool, beside: str) -> str:
        stem, taken = "in" if type == ENTRY else "out", {*members, *(each.id for each in ends)}
        name = stem if is_alone else _port_name(project, whole[socket[0]], socket[1])
        xs = [node.x for node in part.nodes]
        x, y = min(xs) - COLUMN_PITCH if type == ENTRY else max(xs) + COLUMN_PITCH, whole[beside].y
        while any(each.x == x and abs(each.y - y) < ROW_PITCH for each in ends):
            y += ROW_PITCH
        node_id = edits.unused(stem, taken) if stem in taken else stem
        ends.append(Node(id=node_id, type=type, name=name, x=x, y=y))
        return node_id

    readers = {_start(wire): wire.target for wire in reversed(wires)}
    starts = sources or [("", "out")]
    entries = {each: add_end(ENTRY, each, not starts[1:], readers[each]) for each in starts}
    exits = {each: add_end(EXIT, each, not results[1:], each[0]) for each in results}
    inward = (w if w.source in members else _from((entries[_start(w)], "out"), w) for w in wires)
    outward = (_from(socket, Wire(source="", target=exit)) for socket, exit in exits.items())
    nodes = [_reaching_out(node, members) for node in part.nodes]
    graph = Graph(
        nodes=(*ends[: len(entries)], *nodes, *ends[len(entries) :]), wires=(*inward, *outward)
    )
    return graph, {each: entries[each] for each in sources}, exits


def _port_name(project: Project, node: Node, port: str) -> str:
    return f"{node.name} {port}" if ports(project, node)[1][1:] else node.name


def _reaching_out(node: Node, members: Collection[str]) -> Node:
    """With weights that it shares with a node that stays outside."""
    owner = node.settings.get("shares")
    if not owner or str(owner) in members:
        return node
    return node.replace(settings={**node.settings, "shares": f"{OUTSIDE}{owner}"})

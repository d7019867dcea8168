"""Making a block from nodes, and nodes from a block."""

import itertools
from collections.abc import Collection, Mapping

from layerloom.analysis.blocks import specialised
from layerloom.analysis.result import Analysis
from layerloom.analysis.wiring import ports
from layerloom.layers.base import Family
from layerloom.layers.blocks import BlockUse, layers_of
from layerloom.project import edits, fragments
from layerloom.project.document import Project
from layerloom.project.edits import COLUMN_PITCH
from layerloom.project.graph import BLOCK_PREFIX, ENTRY, EXIT, NOTE, Block, Graph, Node, Wire
from layerloom.runtime.base.errors import UserError, listed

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
    sources = _at_most_one(graph, entering, "takes one input, but these nodes are fed by")
    results = _at_most_one(graph, leaving, "gives one output, but wires leave from")
    if graph.upstream(source for source, _ in sources) & set(ids):
        raise UserError(
            "A wire leaves these nodes and comes back. Select the nodes on its way too."
        )
    firsts = [(w.target, w.target_port) for w in entering] or _free_ports(project, part, 0)
    lasts = results or _free_ports(project, part, 1)
    if len(lasts) != 1 or not firsts:
        raise UserError("A block has one input and one output. Wire these nodes together first.")
    names = (f"Block {n}" for n in itertools.count(1))
    name = next(each for each in names if each not in project.blocks)
    followed = {each for node in part.nodes for each in node.links().values()}
    passed = {key: value for key, value in (exposed or {}).items() if key in followed}
    block = Block(settings=passed, graph=_between_ends(part, firsts, lasts[0]))
    rest = edits.remove(project, ids).replace(blocks={**project.blocks, name: block})
    first = part.by_id()[firsts[0][0]]
    use = edits.new_node(
        rest, BLOCK_PREFIX + name, "block", first.x, first.y, {key: f"${key}" for key in passed}
    )
    # Each wire keeps its place in the list, which orders the inputs of a merge.
    outside = (
        wire.replace(source=use.id, source_port="out") if wire in leaving else wire
        for wire in graph.wires
        if wire.target not in ids
    )
    inward = (wire.replace(target=use.id, target_port="in") for wire in entering[:1])
    return edits.with_parts(edits.add_node(rest, use), wires=(*outside, *inward)), use.id


def ungroup(project: Project, node: Node) -> tuple[Project, list[str]]:
    """Replace a use of a block by its nodes, once for each repeat, and give their ids."""
    if "repeat" in (links := node.links()):
        raise UserError(f"{node.name} needs a fixed repeat count before it can be ungrouped.")
    fixed = {key: value for key, value in node.settings.items() if key not in links}
    use = layers_of(project)[node.type].checked(fixed)
    assert isinstance(use, BlockUse)
    if use.shares or any(each.settings.get("shares") == node.id for each in project.graph.nodes):
        raise UserError(f"{node.name} shares its weights, which only a block can do.")
    inner = specialised(project, use, links)
    entries, exits = ([n.id for n in inner.graph.nodes if n.type == end] for end in (ENTRY, EXIT))
    fragment = fragments.copied(inner, inner.graph.by_id())
    if len(entries) != 1 or len(exits) != 1:
        raise UserError(f"{use.title} needs one input and one output before it can be ungrouped.")
    xs, ys = zip((0, 0), *((n.x, n.y) for n in fragment.graph.nodes), strict=True)
    span = max(xs[1:], default=0) - min(xs[1:], default=0) + COLUMN_PITCH
    height = max(ys[1:], default=0) - min(ys[1:], default=0)
    project = edits.make_room(project, node, span * use.repeat - COLUMN_PITCH, height)
    before = project.graph.wires
    feed = next(((w.source, w.source_port) for w in before if w.target == node.id), None)
    made: list[str] = []
    added: list[Wire] = []
    for number in range(use.repeat):
        project, ids = fragments.pasted(project, fragment, node.x + number * span, node.y)
        given, feed = feed, None
        for wire in inner.graph.wires:
            start = (ids[wire.source], wire.source_port) if wire.source in ids else given
            if wire.target in exits:
                feed = start
            elif start and wire.target in ids:
                added.append(_from(start, wire.replace(target=ids[wire.target])))
        made += ids.values()
    outside = (_from(feed, w) if feed and w.source == node.id else w for w in before)
    project = edits.remove(edits.with_parts(project, wires=(*outside, *added)), [node.id])
    bypassed = {node_id: {"bypassed": True} for node_id in made if node.bypassed}
    return edits.change_nodes(project, bypassed), made


def _from(socket: Socket, wire: Wire) -> Wire:
    return wire.replace(source=socket[0], source_port=socket[1])


def _check_members(project: Project, analysis: Analysis, part: Graph) -> None:
    layers, members = layers_of(project), part.by_id()
    if all(node.type == NOTE for node in part.nodes):
        raise UserError("Select the layers that the block should hold.")
    for node in part.nodes:
        layer, step = layers.get(node.type), analysis.steps.get(node.id)
        is_end = node.type in (ENTRY, EXIT) or (layer and layer.family is Family.TERMINAL)
        if is_end or (step and step.plan.penalty):
            raise UserError(f"{node.name} can only stand outside a block. Leave it out.")
    for step in analysis.steps.values():
        if (
            step.plan.binding
            and step.plan.binding.absorbs_feeder
            and step.wires[0].source in members
        ):
            name = members[step.wires[0].source].name
            raise UserError(f"{name} is part of the loss of {step.node.name}. Leave it out.")
        if step.shares and (step.shares in members) != (step.node.id in members):
            raise UserError(
                f"{step.node.name} shares weights. Group it with the node that has them."
            )


def _at_most_one(graph: Graph, wires: list[Wire], complaint: str) -> list[Socket]:
    sockets = list(dict.fromkeys((wire.source, wire.source_port) for wire in wires))
    if len(sockets) > 1:
        names = listed([graph.by_id()[node_id].name for node_id, _ in sockets])
        raise UserError(f"A block {complaint} {names}. Select up to where they branch or meet.")
    return sockets


def _free_ports(project: Project, part: Graph, side: int) -> list[Socket]:
    """The first input (side 0) or output (side 1) of each node that has no wire on that side."""
    wired = {wire.source if side else wire.target for wire in part.wires}
    free = (node for node in part.nodes if node.id not in wired)
    return [(node.id, port.name) for node in free for port in ports(project, node)[side][:1]]


def _between_ends(part: Graph, firsts: list[Socket], last: Socket) -> Graph:
    nodes = part.by_id()
    left, right = min(n.x for n in part.nodes), max(n.x for n in part.nodes)
    ends = (
        ("in", ENTRY, left - COLUMN_PITCH, firsts[0]),
        ("out", EXIT, right + COLUMN_PITCH, last),
    )
    entry, exit = (
        Node(
            id=edits.unused(name, nodes) if name in nodes else name,
            type=type,
            name=name,
            x=x,
            y=nodes[neighbour].y,
        )
        for name, type, x, (neighbour, _) in ends
    )
    inward = (Wire(source=entry.id, target=node_id, target_port=port) for node_id, port in firsts)
    outward = Wire(source=last[0], source_port=last[1], target=exit.id)
    return Graph(nodes=(entry, *part.nodes, exit), wires=(*inward, *part.wires, outward))

"""A block's graph, presented as a project of its own so that every edit works on it."""

from collections.abc import Callable, Sequence

from layerloom.project.document import Project, in_every_graph
from layerloom.project.graph import BLOCK_PREFIX, ENTRY, EXIT, Block, Graph, Node


def block_name(project: Project, node: Node) -> str | None:
    """The block that this node uses, if the project has it."""
    name = node.type.removeprefix(BLOCK_PREFIX)
    return name if node.type.startswith(BLOCK_PREFIX) and name in project.blocks else None


def blocks_along(project: Project, ids: Sequence[str]) -> list[str]:
    """The blocks reached by entering these nodes in turn, as far as that is possible."""
    names: list[str] = []
    for node_id in ids:
        node = opened(project, names[-1] if names else None).graph.by_id().get(node_id)
        if node is None or (name := block_name(project, node)) is None or name in names:
            break
        names.append(name)
    return names


def opened(project: Project, name: str | None) -> Project:
    return project if name is None else project.replace(graph=project.blocks[name].graph)


def closed(project: Project, name: str | None, edited: Project) -> Project:
    """`project`, with the changes made since `opened` gave what is now `edited`."""
    if name is None:
        return edited
    block = edited.blocks[name].replace(graph=edited.graph)
    whole = edited.replace(graph=project.graph, blocks={**edited.blocks, name: block})
    return _with_ports_followed(whole, name, edited.blocks[name])


def _with_ports_followed(project: Project, name: str, before: Block) -> Project:
    """The wires of each use keep to a port that has a new name, and go with one that is gone."""
    ports = [(before.ports(end), project.blocks[name].ports(end)) for end in (ENTRY, EXIT)]
    if all(old == new for old, new in ports):
        return project
    inputs, outputs = ({port: new.get(i) for i, port in old.items()} for old, new in ports)

    def rewired(graph: Graph) -> Graph:
        uses = {node.id for node in graph.nodes if node.type == BLOCK_PREFIX + name}
        wires = []
        for wire in graph.wires:
            source = outputs.get(wire.source_port) if wire.source in uses else wire.source_port
            target = inputs.get(wire.target_port) if wire.target in uses else wire.target_port
            if source is not None and target is not None:
                wires.append(wire.replace(source_port=source, target_port=target))
        return graph.replace(wires=tuple(wires))

    return in_every_graph(project, rewired)


def within(name: str, edit: Callable[[Project], Project], project: Project) -> Project:
    return closed(project, name, edit(opened(project, name)))

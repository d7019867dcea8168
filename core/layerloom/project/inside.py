"""A block's graph, presented as a project of its own so that every edit works on it."""

from collections.abc import Callable, Sequence

from layerloom.project.document import Project
from layerloom.project.graph import BLOCK_PREFIX, Node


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
    return edited.replace(graph=project.graph, blocks={**edited.blocks, name: block})


def within(name: str, edit: Callable[[Project], Project], project: Project) -> Project:
    return closed(project, name, edit(opened(project, name)))

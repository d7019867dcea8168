"""Small parts for drawing a network in code, with ids of one's own choosing."""

from itertools import pairwise
from typing import Any

from layerloom.project import edits
from layerloom.project.document import Project
from layerloom.project.graph import ENTRY, EXIT, NOTE, Graph, Node, Wire
from layerloom.project.layout import tidy


def node(id: str, type: str, name: str = "", **settings: Any) -> Node:
    return Node(id=id, type=type, name=name or id, settings=settings)


def with_ends(nodes: list[Node]) -> list[Node]:
    return [node("input", ENTRY), *nodes, node("output", EXIT)]


def wires_along(*nodes: Node) -> tuple[Wire, ...]:
    return tuple(Wire(source=one.id, target=other.id) for one, other in pairwise(nodes))


def chain(*nodes: Node) -> Graph:
    return tidy(Graph(nodes=nodes, wires=wires_along(*nodes)))


def with_remark(remark: str, project: Project) -> Project:
    """As a note on the canvas, and as the description that `new` prints."""
    project = edits.add_node(project, edits.new_node(project, NOTE, NOTE, 0, 0, {"text": remark}))
    return project.replace(description=remark, graph=tidy(project.graph))

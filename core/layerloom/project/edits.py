"""Edits of the graph. Each takes a project and returns the next one."""

import itertools
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from layerloom.project.document import Project
from layerloom.project.graph import Node, Wire
from layerloom.project.variants import Variant
from layerloom.runtime.errors import UserError, listed

COLUMN_PITCH = 184
ROW_PITCH = 112
_WIDTH, _HEIGHT = 160, 80  # the room that a node needs


def new_node(
    project: Project, type: str, stem: str, x: int, y: int, settings: dict[str, Any] | None = None
) -> Node:
    """A node with an id and a name that the project does not use yet."""
    nodes = project.graph.nodes
    name = _unused(stem, {node.name for node in nodes})
    # An id follows the first name, so a file reads well, and then never changes.
    ids = {node.id for node in nodes}
    node_id = _unused(stem, ids) if name in ids else name
    return Node(id=node_id, type=type, name=name, x=x, y=y, settings=settings or {})


def free_place(project: Project, x: int, y: int) -> tuple[int, int]:
    """This place, or the first below it that no node covers."""
    while any(abs(n.x - x) < _WIDTH and abs(n.y - y) < _HEIGHT for n in project.graph.nodes):
        y += ROW_PITCH
    return x, y


def add_node(project: Project, node: Node) -> Project:
    return _with(project, nodes=(*project.graph.nodes, node))


def remove(project: Project, ids: Collection[str] = (), wires: Collection[Wire] = ()) -> Project:
    graph = project.graph
    return _with(
        project,
        nodes=(node for node in graph.nodes if node.id not in ids),
        wires=(w for w in graph.wires if not (w in wires or w.source in ids or w.target in ids)),
    )


def move_nodes(project: Project, places: Mapping[str, tuple[int, int]]) -> Project:
    return _change(project, {node_id: {"x": x, "y": y} for node_id, (x, y) in places.items()})


def rename(project: Project, node_id: str, name: str) -> Project:
    return _change(project, {node_id: {"name": name}})


def set_settings(project: Project, node_id: str, changes: Mapping[str, Any]) -> Project:
    """A value of None puts a setting back to its default."""
    merged = {**project.graph.by_id()[node_id].settings, **changes}
    settings = {
        name: list(value) if isinstance(value, tuple) else value
        for name, value in merged.items()
        if value is not None
    }
    return _change(project, {node_id: {"settings": settings}})


def connect(project: Project, wire: Wire, *, merges: bool = False) -> Project:
    """Add a wire. It replaces those into the same port, unless that port `merges` several."""
    port = (wire.target, wire.target_port)
    wires = project.graph.wires
    if wire in wires:
        return project
    kept = (w for w in wires if merges or (w.target, w.target_port) != port)
    return _with(project, wires=(*kept, wire))


def insert_on_wire(
    project: Project, wire: Wire, type: str, stem: str, settings: dict[str, Any]
) -> Project:
    """Make room by moving the target's row along, unless the wire is one of several into it."""
    source, target = map(project.graph.by_id().__getitem__, (wire.source, wire.target))
    if sum(each.target == target.id for each in project.graph.wires) > 1:
        x = max(min(source.x + COLUMN_PITCH, target.x), target.x - COLUMN_PITCH)
        node = new_node(
            project, type, stem, *free_place(project, x, source.y + ROW_PITCH), settings
        )
    else:
        node = new_node(project, type, stem, target.x, target.y, settings)
        row = (n for n in project.graph.nodes if n.x >= target.x and abs(n.y - target.y) < _HEIGHT)
        project = move_nodes(project, {n.id: (n.x + COLUMN_PITCH, n.y) for n in row})
    onward = wire.replace(source=node.id, source_port="out")
    wires = [onward if each == wire else each for each in project.graph.wires]
    inward = wire.replace(target=node.id, target_port="in")
    return _with(add_node(project, node), wires=(*wires, inward))


def dissolve(project: Project, node_id: str) -> Project:
    """Remove a node that has one input, and close the gap."""
    inward = next(wire for wire in project.graph.wires if wire.target == node_id)
    wires = (
        w.replace(source=inward.source, source_port=inward.source_port)
        if w.source == node_id
        else w
        for w in project.graph.wires
    )
    return remove(_with(project, wires=wires), [node_id])


def apply_variant(project: Project, variant: Variant) -> Project:
    ids = project.graph.by_id().keys()
    retyped = {i: {"type": new, "settings": {}} for i, new in variant.types.items()}
    project = _change(project, retyped)
    for node_id in ids & variant.settings.keys():
        project = set_settings(project, node_id, variant.settings[node_id])
    for node_id in variant.without:
        if any(wire.target == node_id for wire in project.graph.wires):
            project = dissolve(project, node_id)
    return project.replace(recipe=project.recipe.changed(**variant.recipe))


def as_variant(project: Project, name: str) -> Project:
    """The project that one of a lesson's variants trains."""
    for variant in project.variants:
        if variant.name.casefold() == name.casefold():
            title = f"{project.title}: {variant.name}"
            return apply_variant(project, variant).replace(title=title, variants=())
    names = listed([variant.name for variant in project.variants])
    raise UserError(f"There is no variant {name!r}. The project has {names or 'none'}.")


def _unused(stem: str, taken: Collection[str]) -> str:
    return next(name for n in itertools.count(1) if (name := f"{stem}{n}") not in taken)


def _change(project: Project, changes: Mapping[str, Mapping[str, Any]]) -> Project:
    nodes = project.graph.nodes
    return _with(
        project, nodes=(n.replace(**changes[n.id]) if n.id in changes else n for n in nodes)
    )


def _with(project: Project, **parts: Iterable[Node | Wire]) -> Project:
    graph = project.graph.replace(**{name: tuple(items) for name, items in parts.items()})
    return project.replace(graph=graph)

"""Edits of the graph. Each takes a project and returns the next one."""

import itertools
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from layerloom.project.document import Project
from layerloom.project.graph import Node, Wire
from layerloom.project.variants import Variant
from layerloom.runtime.base.errors import UserError, listed

COLUMN_PITCH = 184
ROW_PITCH = 112
_WIDTH, _HEIGHT = 152, 80  # the room that a node needs


def new_node(
    project: Project, type: str, stem: str, x: int, y: int, settings: dict[str, Any] | None = None
) -> Node:
    """A node with an id and a name that the project does not use yet."""
    nodes = project.graph.nodes
    name = unused(stem, {node.name for node in nodes})
    # An id follows the first name, so a file reads well, and then never changes.
    ids = {node.id for node in nodes}
    node_id = unused(stem, ids) if name in ids else name
    return Node(id=node_id, type=type, name=name, x=x, y=y, settings=_stored(settings or {}))


def free_place(project: Project, x: int, y: int, group: Sequence[Node] = ()) -> tuple[int, int]:
    """This place, or the first below it, at which a node or a group's corner covers no node."""
    xs, ys = [node.x for node in group] or [0], [node.y for node in group] or [0]
    width, height = max(xs) - min(xs) + _WIDTH, max(ys) - min(ys) + _HEIGHT
    in_line = [node.y for node in project.graph.nodes if -_WIDTH < node.x - x < width]
    while any(-_HEIGHT < top - y < height for top in in_line):
        y += ROW_PITCH
    return x, y


def add_node(project: Project, node: Node) -> Project:
    return with_parts(project, nodes=(*project.graph.nodes, node))


def remove(project: Project, ids: Collection[str] = (), wires: Collection[Wire] = ()) -> Project:
    graph = project.graph
    return with_parts(
        project,
        nodes=(node for node in graph.nodes if node.id not in ids),
        wires=(w for w in graph.wires if not (w in wires or w.source in ids or w.target in ids)),
    )


def move_nodes(project: Project, places: Mapping[str, tuple[int, int]]) -> Project:
    return change_nodes(project, {node_id: {"x": x, "y": y} for node_id, (x, y) in places.items()})


def rename(project: Project, node_id: str, name: str) -> Project:
    return change_nodes(project, {node_id: {"name": name}})


def set_settings(project: Project, node_id: str, changes: Mapping[str, Any]) -> Project:
    """A value of None puts a setting back to its default."""
    merged = {**project.graph.by_id()[node_id].settings, **changes}
    return change_nodes(project, {node_id: {"settings": _stored(merged)}})


def connect(project: Project, wire: Wire, *, merges: bool = False) -> Project:
    """Add a wire. It replaces those into the same port, unless that port `merges` several."""
    port = (wire.target, wire.target_port)
    wires = project.graph.wires
    if wire in wires:
        return project
    kept = (w for w in wires if merges or (w.target, w.target_port) != port)
    return with_parts(project, wires=(*kept, wire))


def insert_on_wire(
    project: Project, wire: Wire, type: str, stem: str, settings: dict[str, Any]
) -> Project:
    target = project.graph.by_id()[wire.target]
    node = new_node(project, type, stem, target.x, target.y, settings)
    return splice(add_node(project, node), node, wire)


def splice(
    project: Project, node: Node, wire: Wire, ports: tuple[str, str] = ("in", "out")
) -> Project:
    """Lead the wire through a node of the project, which moves if it covers another."""
    others = remove(project, [node.id])
    if free_place(others, node.x, node.y) != (node.x, node.y):
        source, target = map(project.graph.by_id().__getitem__, (wire.source, wire.target))
        place = source.x + COLUMN_PITCH, source.y
        if sum(each.target == target.id for each in project.graph.wires) > 1:
            place = free_place(
                others, max(min(place[0], target.x), target.x - COLUMN_PITCH), source.y
            )
        elif place[0] >= target.x or free_place(others, *place) != place:
            place = target.x, target.y
            project = make_room(project, target.replace(x=target.x - 1), COLUMN_PITCH)
        project = move_nodes(project, {node.id: place})
    onward = wire.replace(source=node.id, source_port=ports[1])
    wires = [onward if each == wire else each for each in project.graph.wires]
    return with_parts(project, wires=(*wires, wire.replace(target=node.id, target_port=ports[0])))


def make_room(project: Project, node: Node, width: int, height: int = 0) -> Project:
    """Move the rest of the node's row to the right, and the rows below it down."""
    places = {}
    for each in project.graph.nodes:
        if each.y - node.y >= _HEIGHT:
            places[each.id] = each.x, each.y + height
        elif each.x > node.x and node.y - each.y < _HEIGHT:
            places[each.id] = each.x + width, each.y
    return move_nodes(project, places)


def dissolve(project: Project, *node_ids: str) -> Project:
    """Remove nodes, and join what fed each to what it fed."""
    wires = dict.fromkeys(project.graph.bridged(node_ids).values())
    return remove(with_parts(project, wires=wires), node_ids)


def apply_variant(project: Project, variant: Variant) -> Project:
    ids = project.graph.by_id().keys()
    fresh = {
        i: {"type": new, "settings": {}, "bypassed": False} for i, new in variant.types.items()
    }
    project = change_nodes(project, fresh)
    for node_id in ids & variant.settings.keys():
        project = set_settings(project, node_id, variant.settings[node_id])
    project = change_nodes(project, {node_id: {"bypassed": True} for node_id in variant.without})
    return project.replace(recipe=project.recipe.changed(**variant.recipe))


def as_variant(project: Project, name: str) -> Project:
    """The project that one of a lesson's variants trains."""
    for variant in project.variants:
        if variant.name.casefold() == name.casefold():
            title = f"{project.title}: {variant.name}"
            return apply_variant(project, variant).replace(title=title, variants=())
    names = listed([variant.name for variant in project.variants])
    raise UserError(f"There is no variant {name!r}. The project has {names or 'none'}.")


def _stored(settings: Mapping[str, Any]) -> dict[str, Any]:
    """As they would be read back from the file."""
    return {
        name: list(value) if isinstance(value, tuple) else value
        for name, value in settings.items()
        if value is not None
    }


def unused(stem: str, taken: Collection[str]) -> str:
    return next(name for n in itertools.count(1) if (name := f"{stem}{n}") not in taken)


def change_nodes(project: Project, changes: Mapping[str, Mapping[str, Any]]) -> Project:
    nodes = project.graph.nodes
    return with_parts(
        project, nodes=(n.replace(**changes[n.id]) if n.id in changes else n for n in nodes)
    )


def with_parts(project: Project, **parts: Iterable[Node | Wire]) -> Project:
    graph = project.graph.replace(**{name: tuple(items) for name, items in parts.items()})
    return project.replace(graph=graph)

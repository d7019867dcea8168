"""Edits of the canvas that menus, keys, the palette and drops share."""

from PySide6.QtCore import QPointF

from layerloom.analysis import wiring
from layerloom.project import edits
from layerloom.project.document import Project
from layerloom.project.graph import NOTE, Wire
from layerloom_gui.canvas.gestures import snapped
from layerloom_gui.canvas.node_item import HEIGHT, WIDTH
from layerloom_gui.state.editor import Editor


def add_at(editor: Editor, key: str, centre: QPointF, wire: Wire | None = None) -> None:
    """Into the `wire` that it was dropped on, if the layer can stand there."""
    if not (wire and _insert(editor, key, wire)):
        x, y = snapped(centre - QPointF(WIDTH / 2, HEIGHT / 2))
        node = edits.new_node(editor.project, key, editor.layers[key].stem, x, y)
        _commit(editor, key, edits.add_node(editor.project, node))


def add_next(editor: Editor, key: str, fallback: QPointF) -> None:
    """After the selected node and wired to it, or else in a free place near `fallback`."""
    project, previous, layer = editor.project, editor.selected_node, editor.layers[key]
    onward = [wire for wire in project.graph.wires if previous and wire.source == previous.id]
    if len(onward) == 1 and _insert(editor, key, onward[0]):
        return
    x, y = (previous.x + edits.COLUMN_PITCH, previous.y) if previous else snapped(fallback)
    node = edits.new_node(project, key, layer.stem, *edits.free_place(project, x, y))
    project = edits.add_node(project, node)
    if previous and layer.inputs and (outputs := wiring.ports(project, previous)[1]):
        ends = {"source_port": outputs[0].name, "target_port": layer.inputs[0].name}
        project = wiring.connect(project, Wire(source=previous.id, target=node.id, **ends))
    _commit(editor, key, project)


def add_note(editor: Editor, corner: QPointF) -> None:
    node = edits.new_node(editor.project, NOTE, NOTE, *snapped(corner), {"text": "A note"})
    editor.apply("add note", edits.add_node(editor.project, node))
    editor.select([node.id])


def delete_selection(editor: Editor) -> None:
    ids = {each for each in editor.selection if isinstance(each, str)}
    wires = {each for each in editor.selection if isinstance(each, Wire)}
    editor.apply("delete", edits.remove(editor.project, ids, wires))


def select_all(editor: Editor) -> None:
    editor.select(editor.project.graph.by_id())


def _insert(editor: Editor, key: str, wire: Wire) -> bool:
    layer = editor.layers[key]
    fits = [port.name for port in (*layer.inputs[:1], *layer.outputs)] == ["in", "out"]
    if fits:
        _commit(editor, key, edits.insert_on_wire(editor.project, wire, key, layer.stem, {}))
    return fits


def _commit(editor: Editor, key: str, project: Project) -> None:
    editor.apply(f"add {editor.layers[key].title}", project)
    editor.select([project.graph.nodes[-1].id])

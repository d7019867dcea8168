"""Edits of the canvas that menus, keys, the palette and drops share."""

from PySide6.QtCore import QPointF

from layerloom.analysis import wiring
from layerloom.layers import LAYERS
from layerloom.project import edits
from layerloom.project.graph import Wire
from layerloom_gui.canvas.gestures import snapped
from layerloom_gui.canvas.node_item import HEIGHT, WIDTH
from layerloom_gui.state.editor import Editor


def add_at(editor: Editor, key: str, centre: QPointF) -> None:
    _add(editor, key, *snapped(centre - QPointF(WIDTH / 2, HEIGHT / 2)))


def add_next(editor: Editor, key: str, fallback: QPointF) -> None:
    """After the selected node and wired to it, or else in a free place near `fallback`."""
    previous = editor.selected_node
    x, y = (previous.x + edits.COLUMN_PITCH, previous.y) if previous else snapped(fallback)
    while any(abs(n.x - x) < WIDTH and abs(n.y - y) < HEIGHT for n in editor.project.graph.nodes):
        y += edits.ROW_PITCH
    outputs = wiring.ports(editor.project.graph, previous)[1] if previous else ()
    _add(editor, key, x, y, (previous.id, outputs[0].name) if previous and outputs else None)


def delete_selection(editor: Editor) -> None:
    ids = {each for each in editor.selection if isinstance(each, str)}
    wires = {each for each in editor.selection if isinstance(each, Wire)}
    editor.apply("delete", edits.remove(editor.project, ids, wires))


def select_all(editor: Editor) -> None:
    editor.select(editor.project.graph.by_id())


def _add(editor: Editor, key: str, x: int, y: int, after: tuple[str, str] | None = None) -> None:
    layer = LAYERS[key]
    node = edits.new_node(editor.project, key, layer.stem, x, y)
    project = edits.add_node(editor.project, node)
    if after and layer.inputs:
        port = layer.inputs[0].name
        wire = Wire(source=after[0], source_port=after[1], target=node.id, target_port=port)
        project = wiring.connect(project, wire)
    editor.apply(f"add {layer.title}", project)
    editor.select([node.id])

"""Where a new layer goes, and what it is wired to."""

from collections.abc import Sequence

from PySide6.QtCore import QPointF, QRectF

from layerloom.analysis import wiring
from layerloom.analysis.geometry import HEIGHT, WIDTH
from layerloom.layers.search import Match
from layerloom.project import edits, fragments
from layerloom.project.document import Project
from layerloom.project.edits import COLUMN_PITCH, ROW_PITCH
from layerloom.project.graph import NOTE, Node, Wire
from layerloom_gui.canvas.gestures import snapped
from layerloom_gui.canvas.scene import Socket
from layerloom_gui.canvas.wire_gesture import wire_between
from layerloom_gui.state.editor import Editor

_FEWEST_IN_A_ROW = 3


def add_at(editor: Editor, match: Match, centre: QPointF, wire: Wire | None = None) -> None:
    """Into the `wire` that it was dropped on, if the layer can stand there."""
    project, node = _created(editor, match, snapped(centre - QPointF(WIDTH, HEIGHT) / 2))
    if wire and (ports := _through(match)):
        project = edits.splice(project, node, wire, ports)
    _commit(editor, match, project, node)


def add_to_socket(editor: Editor, match: Match, socket: Socket, end: QPointF) -> None:
    """With its port where a wire from the socket ends."""
    corner = snapped(end - QPointF(0 if socket.is_output else WIDTH, HEIGHT * 2 / 3))
    project, node = _created(editor, match, edits.free_place(editor.shown, *corner))
    port = (match.layer.inputs if socket.is_output else match.layer.outputs)[0]
    wire = wire_between(socket, Socket(node.id, port.name, not socket.is_output))
    _commit(editor, match, wiring.connect(project, wire), node)


def add_next(editor: Editor, match: Match, fallback: QPointF, view: QRectF) -> None:
    """After what is selected and wired to it, or else in a free place near `fallback`."""
    shown, ports = editor.shown, _through(match)
    feeders = [node for node in editor.selected_nodes if wiring.ports(shown, node)[1]]
    feeders = sorted(feeders, key=lambda node: (node.y, node.x)) if match.layer.inputs else []
    if ports and (wire := _wire_to_split(editor)):
        target = editor.nodes[wire.target]
        project, node = _created(editor, match, (target.x, target.y))
        project = edits.splice(project, node, wire, ports)
    else:
        place = _after(shown, feeders, view) if feeders else snapped(fallback)
        project, node = _created(editor, match, edits.free_place(shown, *place))
        inputs = [p for p in match.layer.inputs for _ in range(len(feeders) if p.merges else 1)]
        for feeder, port in zip(feeders, inputs, strict=False):
            start = Socket(feeder.id, wiring.ports(shown, feeder)[1][0].name, is_output=True)
            project = wiring.connect(
                project, wire_between(start, Socket(node.id, port.name, False))
            )
    _commit(editor, match, project, node)


def add_note(editor: Editor, corner: QPointF) -> None:
    place = edits.free_place(editor.shown, *snapped(corner))
    node = edits.new_node(editor.shown, NOTE, NOTE, *place, {"text": "A note"})
    editor.edit("add note", edits.add_node(editor.shown, node), [node.id])


def _wire_to_split(editor: Editor) -> Wire | None:
    """The selected wire, the only one from the selected node, or else that into an Output."""
    if len(editor.selection) != 1:
        return None
    (selected,), wires = editor.selection, editor.shown.graph.wires
    if isinstance(selected, Wire):
        return selected
    is_last = not wiring.ports(editor.shown, editor.nodes[selected])[1]
    found = [w for w in wires if (w.target if is_last else w.source) == selected]
    return found[0] if len(found) == 1 else None


def _after(project: Project, feeders: Sequence[Node], view: QRectF) -> tuple[int, int]:
    """To the right or, as text wraps at the edge of the view, at the start of the next row."""
    last = max(feeders, key=lambda node: node.x)
    row = [node.x for node in project.graph.nodes if node.y == last.y and node.x >= view.left()]
    if last.x < view.right() < last.x + COLUMN_PITCH + WIDTH and len(row) >= _FEWEST_IN_A_ROW:
        return min(row), last.y + ROW_PITCH
    return last.x + COLUMN_PITCH, last.y


def _through(match: Match) -> tuple[str, str] | None:
    layer = match.layer
    return (layer.inputs[0].name, layer.outputs[0].name) if layer.inputs and layer.outputs else None


def _created(editor: Editor, match: Match, place: tuple[int, int]) -> tuple[Project, Node]:
    layer = match.layer
    project, type = fragments.with_block(editor.shown, editor.outside_blocks, layer.key)
    settings = {k: v for k, v in match.settings.items() if v != layer.described()[k].default}
    node = edits.new_node(project, type, layer.stem, *place, settings)
    return edits.add_node(project, node), node


def _commit(editor: Editor, match: Match, project: Project, node: Node) -> None:
    editor.edit(f"add {match.layer.title}", project, [node.id])

"""One small object for each thing a drag can mean. The project changes only on release."""

from collections.abc import Callable

from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QColor, QPen

from layerloom.analysis import wiring
from layerloom.project import edits
from layerloom.project.document import Project
from layerloom.project.graph import Wire
from layerloom.runtime.errors import UserError
from layerloom_gui import theme
from layerloom_gui.canvas.scene import Scene, Socket
from layerloom_gui.canvas.wire_item import WireItem

GRID = 8


def snapped(point: QPointF) -> tuple[int, int]:
    return round(point.x() / GRID) * GRID, round(point.y() / GRID) * GRID


class Gesture:
    """Points are in the scene. `cancel` undoes the drawing, and also precedes `finish`."""

    def move(self, point: QPointF) -> None:
        raise NotImplementedError

    def cancel(self) -> None:
        pass

    def finish(self, point: QPointF) -> None:
        pass


class Pan(Gesture):
    def __init__(self, shift: Callable[[QPointF], None], start: QPointF) -> None:
        self._shift, self._start = shift, start

    def move(self, point: QPointF) -> None:
        self._shift(point - self._start)


class MoveNodes(Gesture):
    def __init__(self, scene: Scene, start: QPointF) -> None:
        self._scene, self._start = scene, start
        selection = scene.editor.selection
        self._origins = {i: item.pos() for i, item in scene.nodes.items() if i in selection}

    def move(self, point: QPointF) -> None:
        for node_id, place in self._places(point).items():
            self._scene.nodes[node_id].setPos(*place)
        self._scene.reroute(self._origins)

    def cancel(self) -> None:
        self._scene.mirror()

    def finish(self, point: QPointF) -> None:
        editor = self._scene.editor
        editor.apply("move", edits.move_nodes(editor.project, self._places(point)))

    def _places(self, point: QPointF) -> dict[str, tuple[int, int]]:
        return {i: snapped(origin + point - self._start) for i, origin in self._origins.items()}


class BoxSelect(Gesture):
    def __init__(self, scene: Scene, start: QPointF) -> None:
        self._scene, self._start, self._kept = scene, start, scene.editor.selection
        pen = QPen(QColor(theme.colours.accent), 0)
        fill = theme.translucent(theme.colours.accent, 0.12)
        self._box = scene.addRect(QRectF(start, start), pen, fill)
        self._box.setZValue(3)

    def move(self, point: QPointF) -> None:
        self._box.setRect(area := QRectF(self._start, point).normalized())
        nodes = {each for each in self._scene.within(area) if isinstance(each, str)}
        self._scene.editor.select(self._kept | nodes)

    def cancel(self) -> None:
        self._scene.removeItem(self._box)


class DragWire(Gesture):
    """From a port to another. Dragging from an input that has a wire picks that wire's end up."""

    def __init__(self, scene: Scene, socket: Socket, reach: float) -> None:
        self._scene, self._anchor, self._reach = scene, socket, reach
        self._base = scene.editor.project
        self._lifted: WireItem | None = None
        for wire in reversed(self._base.graph.wires):
            if Socket(wire.target, wire.target_port, is_output=False) == socket:
                self._anchor = Socket(wire.source, wire.source_port, is_output=True)
                self._base = edits.remove(self._base, wires=[wire])
                self._lifted = scene.wires[wire]
                self._lifted.hide()
                break
        self._item = WireItem()
        self._item.setZValue(3)
        scene.addItem(self._item)

    def move(self, point: QPointF) -> None:
        wire, end = self._wire_to(point)
        start = self._scene.position(self._anchor)
        self._item.join(*((start, end) if self._anchor.is_output else (end, start)))
        refusal = self._try(wire)[1] if wire else ""
        self._item.set_colour(theme.colours.error if refusal else theme.colours.accent)
        self._scene.editor.said.emit(refusal)

    def cancel(self) -> None:
        self._scene.removeItem(self._item)
        if self._lifted:
            self._lifted.show()

    def finish(self, point: QPointF) -> None:
        editor, (wire, _) = self._scene.editor, self._wire_to(point)
        if wire is None:
            editor.apply("remove wire", self._base)
        elif wire not in editor.project.graph.wires:
            project, refusal = self._try(wire)
            editor.said.emit(refusal)
            editor.apply("connect", project)

    def _try(self, wire: Wire) -> tuple[Project, str]:
        try:
            return wiring.connect(self._base, wire), ""
        except UserError as error:
            return self._scene.editor.project, str(error)

    def _wire_to(self, point: QPointF) -> tuple[Wire | None, QPointF]:
        """Anywhere on a node counts as its nearest port of the right side."""
        scene, anchor = self._scene, self._anchor
        near = scene.socket_at(point, self._reach)
        node = near.node if near else scene.at(point)
        sockets = scene.sockets(node) if isinstance(node, str) and node != anchor.node else []
        fitting = [socket for socket in sockets if socket.is_output != anchor.is_output]
        if not fitting:
            return None, point
        other = min(fitting, key=lambda socket: scene.distance(socket, point))
        source, target = (anchor, other) if anchor.is_output else (other, anchor)
        wire = Wire(
            source=source.node, source_port=source.port, target=target.node, target_port=target.port
        )
        return wire, scene.position(other)

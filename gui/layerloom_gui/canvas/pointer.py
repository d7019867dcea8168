"""The canvas under the mouse: it chooses the gesture that a press begins."""

from PySide6.QtCore import QEvent, QPoint, QPointF, Qt, QTimer, Signal
from PySide6.QtGui import QFocusEvent, QHelpEvent, QKeyEvent, QMouseEvent
from PySide6.QtWidgets import QApplication, QToolTip

from layerloom.project.graph import Wire
from layerloom_gui.canvas.gestures import BoxSelect, CutWires, Gesture, MoveNodes, Pan
from layerloom_gui.canvas.overlays import Remark
from layerloom_gui.canvas.scene import Scene
from layerloom_gui.canvas.viewport import Viewport
from layerloom_gui.canvas.wire_gesture import DragWire
from layerloom_gui.widgets import tooltip

_Keys, _Buttons = Qt.KeyboardModifier, Qt.MouseButton
_MOST_EDGE_STEP = 24  # pixels a tick, while a drag is held beyond an edge


class PointerView(Viewport):
    """The points that its signals carry are in the scene."""

    double_clicked = Signal(QPointF)
    menu_wanted = Signal(QPointF)
    wire_released = Signal(object, QPointF)  # on empty canvas, from this socket

    def __init__(self, diagram: Scene) -> None:
        super().__init__(diagram)
        self.editor = diagram.editor
        self.remark = Remark(self)
        self.viewport().setMouseTracking(True)
        self.pointer: QPoint | None = None  # while it is over the canvas
        self._gesture: Gesture | None = None
        self._pressed_at: QPoint | None = None
        self._dragged = self._space_held = False
        self._edge_timer = QTimer(self, interval=16)
        self._edge_timer.timeout.connect(self._follow_past_edge)
        self.editor.changed.connect(self.cancel_gesture)
        self.editor.place_changed.connect(self.cancel_gesture)

    def cancel_gesture(self) -> bool:
        """Whether there was one."""
        gesture, self._gesture, self._pressed_at = self._gesture, None, None
        self._edge_timer.stop()
        self.remark.hide()
        if gesture:
            self.viewport().unsetCursor()
            gesture.cancel()
        return gesture is not None

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if self.cancel_gesture():
            return
        self._pressed_at, self._dragged = event.position().toPoint(), False
        point = self.mapToScene(self._pressed_at)
        is_other = self._cuts(event) or self._pans(event)
        if is_other or self.diagram.socket_at(point, self._reach):
            return
        hit, selection = self.diagram.at(point), self.editor.selection
        if _extends(event):
            self.editor.select(selection ^ {hit} if hit else selection)
        elif hit not in selection:
            self.editor.select([hit] if hit else [])

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.mousePressEvent(event)
        if not (self._pans(event) or _extends(event)):
            self._pressed_at = None
            self.double_clicked.emit(self.mapToScene(event.position().toPoint()))

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        place = self.pointer = event.position().toPoint()
        if self._pressed_at is None:
            over_port = self.diagram.socket_at(self.mapToScene(place), self._reach)
            shape = Qt.CursorShape.CrossCursor if over_port else Qt.CursorShape.ArrowCursor
            self.viewport().setCursor(shape)
            hit = self.diagram.at(self.mapToScene(place)) if self.diagram.is_detailed else None
            self.diagram.hover(hit if isinstance(hit, Wire) else None)
            return
        distance = (place - self._pressed_at).manhattanLength()
        if not self._dragged and distance >= QApplication.startDragDistance() / 2:
            self._dragged = True
            self._gesture = self._begin(event, self.mapToScene(self._pressed_at))
            if not isinstance(self._gesture, Pan):
                self._edge_timer.start()
        self._move(place)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        gesture, clicked = self._gesture, self._pressed_at is not None and not self._dragged
        point = self.mapToScene(event.position().toPoint())
        if gesture or clicked:
            self.cancel_gesture()
        if gesture:
            gesture.finish(point)
        elif clicked and event.button() == _Buttons.RightButton:
            self.menu_wanted.emit(point)
        elif clicked and not _extends(event) and (hit := self.diagram.at(point)):
            self.editor.select([hit])

    def viewportEvent(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Leave:
            self.pointer = None
            self.diagram.hover(None)
        elif event.type() == QEvent.Type.ToolTip and isinstance(event, QHelpEvent):
            hit = self.diagram.at(self.mapToScene(event.pos()))
            item = self.diagram.nodes[hit] if isinstance(hit, str) else None
            text = f"{item.face.tip}\n{item.mark.detail}".strip() if item else ""
            text = self.diagram.describe(hit) if isinstance(hit, Wire) else text
            QToolTip.showText(event.globalPos(), tooltip(text), self)
            return True
        return super().viewportEvent(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Space:
            self._space_held = True
        else:
            event.ignore()

    def keyReleaseEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Space and not event.isAutoRepeat():
            self._space_held = False

    def focusOutEvent(self, event: QFocusEvent) -> None:
        self._space_held = False
        super().focusOutEvent(event)

    @property
    def _reach(self) -> float:
        """How near to a port counts as on it: generous, but never most of the node."""
        return min(24, 14 / self.zoom)

    def _pans(self, event: QMouseEvent) -> bool:
        return self._space_held or not event.buttons() & _Buttons.LeftButton

    def _cuts(self, event: QMouseEvent) -> bool:
        is_right = event.buttons() & _Buttons.RightButton
        return bool(event.modifiers() & (_Keys.ControlModifier if is_right else _Keys.AltModifier))

    def _begin(self, event: QMouseEvent, start: QPointF) -> Gesture:
        if self._cuts(event):
            return CutWires(self.diagram, start)
        if self._pans(event):
            self.viewport().setCursor(Qt.CursorShape.ClosedHandCursor)
            return Pan(self.shift, start)
        if socket := self.diagram.socket_at(start, self._reach):
            return DragWire(self.diagram, socket, self._reach, self.wire_released.emit)
        if isinstance(hit := self.diagram.at(start), str):
            return MoveNodes(self.diagram, start, hit, self.zoom)
        return BoxSelect(self.diagram, start)

    def _move(self, place: QPoint) -> None:
        if gesture := self._gesture:
            gesture.move(self.mapToScene(place))
            self.remark.say(*gesture.remark, beside=place)

    def _follow_past_edge(self) -> None:
        if (place := self.pointer) is None or self.viewport().rect().contains(place):
            return
        size = self.viewport().size()
        beyond = (min(0, place.x()) + max(0, place.x() - size.width()),
                  min(0, place.y()) + max(0, place.y() - size.height()))  # fmt: skip
        steps = (max(-_MOST_EDGE_STEP, min(_MOST_EDGE_STEP, each / 3)) for each in beyond)
        self.shift(QPointF(*steps) / -self.zoom)
        self._move(place)


def _extends(event: QMouseEvent) -> bool:
    return bool(event.modifiers() & (_Keys.ShiftModifier | _Keys.ControlModifier))

"""The canvas widget: it pans and zooms, and chooses the gesture that a press begins."""

import math
from functools import partial

from PySide6.QtCore import QEvent, QPoint, QPointF, QRect, QRectF, Qt
from PySide6.QtGui import (
    QColor,
    QDragEnterEvent,
    QDragMoveEvent,
    QDropEvent,
    QFocusEvent,
    QInputDevice,
    QKeyEvent,
    QMouseEvent,
    QNativeGestureEvent,
    QPainter,
    QPen,
    QResizeEvent,
    QTransform,
    QWheelEvent,
)
from PySide6.QtWidgets import QApplication, QFrame, QGraphicsView, QMenu

from layerloom.layers.base import Family
from layerloom.project.edits import COLUMN_PITCH, ROW_PITCH
from layerloom.project.graph import Wire
from layerloom_gui import theme
from layerloom_gui.canvas import commands
from layerloom_gui.canvas.gestures import BoxSelect, DragWire, Gesture, MoveNodes, Pan
from layerloom_gui.canvas.scene import Scene
from layerloom_gui.state.editor import Editor

LAYER_MIME = "application/x-layerloom-layer"
_LEAST_ZOOM, _MOST_ZOOM = 0.08, 3.0
_GRID_PITCH = 32
_HINT = (
    "Drag an Input here from the palette, then some layers, then an Output.\n"
    "Drag from one node's dot to the next node to wire them."
)


class Canvas(QGraphicsView):
    def __init__(self, editor: Editor) -> None:
        super().__init__()
        self.editor, self.diagram = editor, Scene(editor)
        self.setScene(self.diagram)
        self.setAccessibleName("Network canvas")
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setRenderHint(QPainter.RenderHint.Antialiasing)
        self.setViewportUpdateMode(QGraphicsView.ViewportUpdateMode.FullViewportUpdate)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setTransformationAnchor(QGraphicsView.ViewportAnchor.NoAnchor)
        self.setAcceptDrops(True)
        self.viewport().setMouseTracking(True)
        self._gesture: Gesture | None = None
        self._pressed_at: QPoint | None = None
        self._dragged = self._space_held = False
        self._keeps_fit = True  # until the user pans, zooms or edits
        editor.changed.connect(self._project_changed)
        editor.opened.connect(self.fit)

    @property
    def zoom(self) -> float:
        return self.transform().m11()

    def fit(self) -> None:
        area = self.diagram.itemsBoundingRect().adjusted(-16, -12, 16, 12)
        size = self.viewport().size()
        zoom = max(_LEAST_ZOOM, min(1, size.width() / area.width(), size.height() / area.height()))
        self.setTransform(QTransform.fromScale(zoom, zoom))
        self.centerOn(area.center())
        self._keeps_fit = True

    def keep_in_view(self) -> None:
        """After an edit that moved nodes along, fit again if they have only just left the view."""
        shown = self.mapToScene(self.viewport().rect()).boundingRect()
        area = self.diagram.itemsBoundingRect()
        if not shown.contains(area) and shown.adjusted(0, 0, COLUMN_PITCH, ROW_PITCH).contains(
            area
        ):
            self.fit()

    def zoom_by(self, factor: float, around: QPoint | None = None) -> None:
        around = self.viewport().rect().center() if around is None else around
        before = self.mapToScene(around)
        zoom = min(_MOST_ZOOM, max(_LEAST_ZOOM, self.zoom * factor))
        self.setTransform(QTransform.fromScale(zoom, zoom))
        self._shift(self.mapToScene(around) - before)

    def reveal(self, node_id: str) -> None:
        self.editor.select([node_id])
        self.ensureVisible(self.diagram.nodes[node_id], 16, 16)

    def add_next(self, key: str) -> None:
        commands.add_next(self.editor, key, self.mapToScene(32, 32))
        if node := self.editor.selected_node:
            self.reveal(node.id)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._cancel()
        self._pressed_at, self._dragged = event.position().toPoint(), False
        point = self.mapToScene(self._pressed_at)
        if self._pans(event.button()) or self.diagram.socket_at(point, self._reach):
            return
        hit, selection = self.diagram.at(point), self.editor.selection
        if self._extends(event):
            self.editor.select(selection ^ {hit} if hit else selection)
        elif hit not in selection:
            self.editor.select([hit] if hit else [])

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.mousePressEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        place = event.position().toPoint()
        if self._pressed_at is None:
            over_port = self.diagram.socket_at(self.mapToScene(place), self._reach)
            shape = Qt.CursorShape.CrossCursor if over_port else Qt.CursorShape.ArrowCursor
            self.viewport().setCursor(shape)
            return
        distance = (place - self._pressed_at).manhattanLength()
        if not self._dragged and distance >= QApplication.startDragDistance() / 2:
            self._dragged = True
            self._gesture = self._begin(event.buttons(), self.mapToScene(self._pressed_at))
        if self._gesture:
            self._gesture.move(self.mapToScene(place))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        gesture, clicked = self._gesture, self._pressed_at is not None and not self._dragged
        point = self.mapToScene(event.position().toPoint())
        self._cancel()
        if gesture:
            gesture.finish(point)
        elif clicked and event.button() == Qt.MouseButton.RightButton:
            self._show_menu(point, event.globalPosition().toPoint())
        elif clicked and not self._extends(event) and (hit := self.diagram.at(point)):
            self.editor.select([hit])

    def wheelEvent(self, event: QWheelEvent) -> None:
        from_trackpad = event.device().type() == QInputDevice.DeviceType.TouchPad
        zooms = event.modifiers() & Qt.KeyboardModifier.ControlModifier
        if from_trackpad and not event.pixelDelta().isNull() and not zooms:
            self._shift(QPointF(event.pixelDelta()) / self.zoom)
        else:
            self.zoom_by(1.0015 ** event.angleDelta().y(), event.position().toPoint())

    def viewportEvent(self, event: QEvent) -> bool:
        pinch = Qt.NativeGestureType.ZoomNativeGesture
        if isinstance(event, QNativeGestureEvent) and event.gestureType() == pinch:
            self.zoom_by(1 + event.value(), event.position().toPoint())
            return True
        return super().viewportEvent(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Space:
            self._space_held = True
        elif event.key() == Qt.Key.Key_Escape and self._gesture:
            self._cancel()
        elif event.key() == Qt.Key.Key_Escape:
            self.editor.select([])
        else:
            super().keyPressEvent(event)

    def keyReleaseEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Space and not event.isAutoRepeat():
            self._space_held = False

    def focusOutEvent(self, event: QFocusEvent) -> None:
        self._space_held = False
        super().focusOutEvent(event)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        if self._keeps_fit:
            self.fit()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        self.dragMoveEvent(event)

    def dragMoveEvent(self, event: QDragMoveEvent) -> None:
        event.setAccepted(_layer_in(event) in self.editor.layers)

    def dragLeaveEvent(self, event: QEvent) -> None:
        pass  # The scene never saw the drag enter, and would warn.

    def dropEvent(self, event: QDropEvent) -> None:
        if (key := _layer_in(event)) in self.editor.layers:
            point = self.mapToScene(event.position().toPoint())
            hit = self.diagram.at(point)
            commands.add_at(self.editor, key, point, hit if isinstance(hit, Wire) else None)
            event.acceptProposedAction()
            if isinstance(hit, Wire):
                self.keep_in_view()
            self.setFocus()

    def drawBackground(self, painter: QPainter, rect: QRectF | QRect) -> None:
        painter.fillRect(rect, QColor(theme.colours.canvas))
        pitch = _GRID_PITCH * 2 ** max(0, math.ceil(math.log2(0.7 / self.zoom)))
        xs = range(int(rect.left() // pitch) * pitch, int(rect.right()) + 1, pitch)
        ys = range(int(rect.top() // pitch) * pitch, int(rect.bottom()) + 1, pitch)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
        painter.setPen(QPen(theme.translucent(theme.colours.border, 0.22), 0))
        for x in xs:
            painter.drawLine(QPointF(x, rect.top()), QPointF(x, rect.bottom()))
        for y in ys:
            painter.drawLine(QPointF(rect.left(), y), QPointF(rect.right(), y))
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)

    def drawForeground(self, painter: QPainter, rect: QRectF | QRect) -> None:
        if not self.diagram.nodes:
            painter.resetTransform()
            painter.setPen(QColor(theme.colours.muted))
            painter.setFont(theme.font(14))
            flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
            painter.drawText(self.viewport().rect(), flags, _HINT)

    @property
    def _reach(self) -> float:
        """How near to a port counts as on it: generous, but never most of the node."""
        return min(24, 14 / self.zoom)

    def _pans(self, buttons: Qt.MouseButton) -> bool:
        return self._space_held or not buttons & Qt.MouseButton.LeftButton

    def _extends(self, event: QMouseEvent) -> bool:
        keys = Qt.KeyboardModifier.ShiftModifier | Qt.KeyboardModifier.ControlModifier
        return bool(event.modifiers() & keys)

    def _begin(self, buttons: Qt.MouseButton, start: QPointF) -> Gesture:
        if self._pans(buttons):
            self.viewport().setCursor(Qt.CursorShape.ClosedHandCursor)
            return Pan(self._shift, start)
        if socket := self.diagram.socket_at(start, self._reach):
            return DragWire(self.diagram, socket, self._reach)
        on_node = isinstance(self.diagram.at(start), str)
        return (MoveNodes if on_node else BoxSelect)(self.diagram, start)

    def _cancel(self) -> None:
        gesture, self._gesture, self._pressed_at = self._gesture, None, None
        self.viewport().unsetCursor()
        if gesture:
            gesture.cancel()

    def _project_changed(self) -> None:
        self._cancel()
        self._keeps_fit = self._keeps_fit and not self.editor.undoable
        self.viewport().update()

    def _shift(self, by: QPointF) -> None:
        self._keeps_fit = False
        across, down = self.horizontalScrollBar(), self.verticalScrollBar()
        across.setValue(across.value() - round(by.x() * self.zoom))
        down.setValue(down.value() - round(by.y() * self.zoom))

    def _show_menu(self, point: QPointF, place: QPoint) -> None:
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        if hit := self.diagram.at(point):
            if hit not in self.editor.selection:
                self.editor.select([hit])
            menu.addAction("Delete", lambda: commands.delete_selection(self.editor))
        else:
            present = {layer.family for layer in self.editor.layers.values()}
            families = {f: menu.addMenu(f.value) for f in Family if f in present}
            for key, layer in self.editor.layers.items():
                families[layer.family].addAction(
                    layer.title, partial(commands.add_at, self.editor, key, point)
                )
            menu.addAction("Note", partial(commands.add_note, self.editor, point))
        menu.popup(place)


def _layer_in(event: QDropEvent) -> str:
    return bytes(event.mimeData().data(LAYER_MIME).data()).decode(errors="replace")

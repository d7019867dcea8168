"""A view of the scene that pans and zooms, over a grid."""

import math

from PySide6.QtCore import QEvent, QLineF, QPoint, QPointF, QRect, QRectF, Qt, QTimer, Signal
from PySide6.QtGui import (
    QColor,
    QInputDevice,
    QNativeGestureEvent,
    QPainter,
    QPen,
    QResizeEvent,
    QTransform,
    QWheelEvent,
)
from PySide6.QtWidgets import QFrame, QGraphicsView

from layerloom.project.edits import COLUMN_PITCH, ROW_PITCH
from layerloom_gui import theme
from layerloom_gui.canvas.scene import Scene

_LEAST_ZOOM, _MOST_ZOOM = 0.02, 3.0
_LEAST_ZOOM_FOR_TEXT = 0.3
_READABLE_ZOOM = 0.6
_GRID_PITCH = 32
_SETTLE_MILLISECONDS = 120


class Viewport(QGraphicsView):
    moved = Signal()
    view_changed = Signal()  # once it has come to rest

    def __init__(self, diagram: Scene) -> None:
        super().__init__(diagram)
        self.diagram = diagram
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setRenderHint(QPainter.RenderHint.Antialiasing)
        self.setViewportUpdateMode(QGraphicsView.ViewportUpdateMode.FullViewportUpdate)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setTransformationAnchor(QGraphicsView.ViewportAnchor.NoAnchor)
        self.keeps_fit = True  # until the user pans, zooms or edits
        self.top_inset = 0  # the height of what floats over the top edge
        self._settling = QTimer(self, singleShot=True, interval=_SETTLE_MILLISECONDS)
        self._settling.timeout.connect(self.view_changed)
        self.moved.connect(self._settling.start)
        diagram.redrawn.connect(self._settling.start)

    @property
    def zoom(self) -> float:
        return self.transform().m11()

    @property
    def shown_area(self) -> QRectF:
        return self.mapToScene(self.viewport().rect()).boundingRect()

    def fit(self) -> None:
        self.frame(self.diagram.bounds)
        self.keeps_fit = True

    def frame(self, area: QRectF) -> None:
        area, size = area.adjusted(-28, -24, 52, 16), self.viewport().size()
        zoom = min(size.width() / area.width(), (size.height() - self.top_inset) / area.height())
        zoom = max(_LEAST_ZOOM, min(zoom, theme.zoom))
        self.look_at(area.center() - QPointF(0, self.top_inset / 2 / zoom), zoom)

    def look_at(self, centre: QPointF, zoom: float) -> None:
        self._set_zoom(zoom)
        self.centerOn(centre)
        self.keeps_fit = False
        self.moved.emit()

    def bring_into_view(self, area: QRectF, *, readable: bool = False) -> None:
        if readable and self.zoom < _READABLE_ZOOM and not self.diagram.is_detailed:
            self.look_at(area.center(), 1)
        elif not self.shown_area.contains(area):
            self.ensureVisible(area, 32, 32)
            self.keeps_fit = False

    def keep_in_view(self) -> None:
        """After an edit that moved nodes along, fit again if they have only just left the view."""
        shown, area = self.shown_area, self.diagram.bounds
        nearly = shown.adjusted(0, 0, COLUMN_PITCH, ROW_PITCH)
        if not shown.contains(area) and nearly.contains(area):
            self.fit()

    def zoom_by(self, factor: float, around: QPoint | None = None) -> None:
        around = self.viewport().rect().center() if around is None else around
        before = self.mapToScene(around)
        self._set_zoom(min(_MOST_ZOOM, max(_LEAST_ZOOM, self.zoom * factor)))
        self.shift(self.mapToScene(around) - before)

    def shift(self, by: QPointF) -> None:
        self.keeps_fit = False
        across, down = self.horizontalScrollBar(), self.verticalScrollBar()
        across.setValue(across.value() - round(by.x() * self.zoom))
        down.setValue(down.value() - round(by.y() * self.zoom))
        self.moved.emit()

    def wheelEvent(self, event: QWheelEvent) -> None:
        """A wheel zooms and two fingers pan. Ctrl always zooms, and Shift always pans."""
        keys, turn = event.modifiers(), event.angleDelta()
        is_trackpad = (
            event.device().type() == QInputDevice.DeviceType.TouchPad
            or event.phase() != Qt.ScrollPhase.NoScrollPhase
        )
        pans = is_trackpad or turn.x() or keys & Qt.KeyboardModifier.ShiftModifier
        if pans and not keys & Qt.KeyboardModifier.ControlModifier:
            by = QPointF(turn) / 2 if event.pixelDelta().isNull() else QPointF(event.pixelDelta())
            sideways = not (is_trackpad or turn.x())
            self.shift((QPointF(by.y(), 0) if sideways else by) / self.zoom)
        else:
            self.zoom_by(1.0015 ** turn.y(), event.position().toPoint())

    def viewportEvent(self, event: QEvent) -> bool:
        pinch = Qt.NativeGestureType.ZoomNativeGesture
        if isinstance(event, QNativeGestureEvent) and event.gestureType() == pinch:
            self.zoom_by(1 + event.value(), event.position().toPoint())
            return True
        return super().viewportEvent(event)

    def scrollContentsBy(self, dx: int, dy: int) -> None:
        super().scrollContentsBy(dx, dy)
        self.moved.emit()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        before = self.mapToScene(QRect(QPoint(), event.oldSize())).boundingRect()
        bounds, is_narrower = self.diagram.bounds, event.size().width() < event.oldSize().width()
        is_cut_off = before.contains(bounds) and not self.shown_area.contains(bounds)
        if self.keeps_fit or (is_narrower and is_cut_off):
            self.fit()
        self.moved.emit()

    def drawBackground(self, painter: QPainter, rect: QRectF | QRect) -> None:
        colours = theme.colours
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
        painter.fillRect(rect, QColor(colours.canvas))
        pitch = _GRID_PITCH * 2 ** max(0, math.ceil(math.log2(0.7 / self.zoom)))
        left, top, right, bottom = rect.left(), rect.top(), rect.right(), rect.bottom()
        xs = range(int(left // pitch) * pitch, int(right) + 1, pitch)
        ys = range(int(top // pitch) * pitch, int(bottom) + 1, pitch)
        painter.setPen(QPen(theme.blend(colours.canvas, colours.border, 0.22), 0))
        painter.drawLines(
            [QLineF(x, top, x, bottom) for x in xs] + [QLineF(left, y, right, y) for y in ys]
        )
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)

    def _set_zoom(self, zoom: float) -> None:
        self.setTransform(QTransform.fromScale(zoom, zoom))
        self.diagram.set_detailed(zoom >= _LEAST_ZOOM_FOR_TEXT)

"""The whole diagram in a corner of the canvas."""

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPixmap, QTransform
from PySide6.QtWidgets import QWidget

from layerloom_gui import preferences, theme
from layerloom_gui.canvas.overlays import MARGIN
from layerloom_gui.canvas.overview import draw_overview
from layerloom_gui.canvas.viewport import Viewport


class Minimap(QWidget):
    """It appears when part of the diagram is out of view. A click or a drag goes there."""

    def __init__(self, view: Viewport) -> None:
        super().__init__(view)
        self._view = view
        self._picture: QPixmap | None = None
        self.setAccessibleName("Minimap")
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.resize(160, 96)
        self.hide()
        view.moved.connect(self.refresh)
        view.diagram.redrawn.connect(self._redraw)

    def refresh(self) -> None:
        view, bounds = self._view, self._view.diagram.bounds
        is_partial = not (bounds.isNull() or view.shown_area.contains(bounds))
        self.move(view.width() - self.width() - MARGIN, view.height() - self.height() - MARGIN)
        self.setVisible(is_partial and preferences.is_on("minimap"))
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        colours, frame = theme.colours, QRectF(self.rect()).adjusted(0.5, 0.5, -0.5, -0.5)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QColor(colours.border))
            painter.setBrush(theme.translucent(colours.window, 0.92))
            painter.drawRoundedRect(frame, 6, 6)
            painter.drawPixmap(0, 0, self._drawn())
            painter.setPen(QColor(colours.accent))
            painter.setBrush(theme.translucent(colours.accent, 0.12))
            shown = self._from_scene().mapRect(self._view.shown_area)
            painter.drawRect(shown & frame.adjusted(2, 2, -2, -2))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self._view.look_at(self._from_scene().inverted()[0].map(event.position()), self._view.zoom)

    def _redraw(self) -> None:
        self._picture = None
        self.refresh()

    def _drawn(self) -> QPixmap:
        if self._picture is None:
            diagram = self._view.diagram
            self._picture = QPixmap(self.size() * self.devicePixelRatio())
            self._picture.setDevicePixelRatio(self.devicePixelRatio())
            self._picture.fill(Qt.GlobalColor.transparent)
            with QPainter(self._picture) as painter:
                painter.setTransform(self._from_scene())
                draw_overview(painter, diagram.nodes.values(), [])
        return self._picture

    def _from_scene(self) -> QTransform:
        bounds, room = self._view.diagram.bounds, QRectF(self.rect()).adjusted(8, 8, -8, -8)
        scale = min(room.width() / max(1, bounds.width()), room.height() / max(1, bounds.height()))
        shift: QPointF = room.center() - bounds.center() * scale
        return QTransform(scale, 0, 0, scale, shift.x(), shift.y())

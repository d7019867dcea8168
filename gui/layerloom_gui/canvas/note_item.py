"""A note on the canvas. It moves, selects and deletes as a node does."""

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QFontMetricsF, QPainter, QPen

from layerloom.analysis.geometry import WIDTH
from layerloom.project.edits import COLUMN_PITCH
from layerloom_gui import theme
from layerloom_gui.canvas.face import Face
from layerloom_gui.canvas.node_item import NodeItem

NOTE_WIDTH = 2 * COLUMN_PITCH + WIDTH
_PADDING = 10
_WRAPPED = Qt.TextFlag.TextWordWrap


class NoteItem(NodeItem):
    def show_face(self, face: Face) -> None:
        super().show_face(face)
        room = QRectF(0, 0, NOTE_WIDTH - 2 * _PADDING, 0)
        text = QFontMetricsF(theme.font(12)).boundingRect(room, _WRAPPED, face.description or " ")
        width = min(NOTE_WIDTH, max(WIDTH, text.width() + 2 * _PADDING + 2))
        self.body = QRectF(0, 0, width, text.height() + 2 * _PADDING)
        self.setRect(self.body.adjusted(-2, -2, 2, 2))
        self.put(face.node.x, face.node.y)

    def draw(self, painter: QPainter, *, plain: bool) -> None:
        colours, selected = theme.colours, self.selected and not plain
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        edge = QColor(colours.accent) if selected else theme.translucent(theme.NOTE_HUE, 0.5)
        painter.setPen(QPen(edge, 2 if selected else 1))
        painter.setBrush(theme.blend(colours.canvas, theme.NOTE_HUE, 0.14))
        painter.drawRoundedRect(self.body, 4, 4)
        painter.setPen(QColor(colours.text))
        painter.setFont(theme.font(12))
        inner = self.body.adjusted(_PADDING, _PADDING, -_PADDING, 0)
        painter.drawText(inner, _WRAPPED, self.face.description)

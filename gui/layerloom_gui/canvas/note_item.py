"""A note on the canvas. It moves, selects and deletes as a node does."""

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QFontMetricsF, QPainter, QPen
from PySide6.QtWidgets import QStyleOptionGraphicsItem, QWidget

from layerloom.project.edits import COLUMN_PITCH
from layerloom_gui import theme
from layerloom_gui.canvas.node_item import WIDTH, Face, NodeItem

_WIDTH = 2 * COLUMN_PITCH + WIDTH
_PADDING = 10
_WRAPPED = Qt.TextFlag.TextWordWrap


class NoteItem(NodeItem):
    def show_face(self, face: Face) -> None:
        super().show_face(face)
        room = QRectF(0, 0, _WIDTH - 2 * _PADDING, 0)
        text = QFontMetricsF(theme.font(12)).boundingRect(room, _WRAPPED, face.description)
        self.body = QRectF(0, 0, _WIDTH, text.height() + 2 * _PADDING)

    def paint(
        self, painter: QPainter, option: QStyleOptionGraphicsItem, widget: QWidget | None = None
    ) -> None:
        colours = theme.colours
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        edge = (
            QColor(colours.accent)
            if self.face.selected
            else theme.translucent(colours.warning, 0.35)
        )
        painter.setPen(QPen(edge, 2 if self.face.selected else 1))
        painter.setBrush(theme.translucent(colours.warning, 0.1))
        painter.drawRoundedRect(self.body, 4, 4)
        painter.setPen(QColor(colours.text))
        painter.setFont(theme.font(12))
        inner = self.body.adjusted(_PADDING, _PADDING, -_PADDING, 0)
        painter.drawText(inner, _WRAPPED, self.face.description)

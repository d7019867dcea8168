"""Paints texts, lines, boxes and images in the theme's colours."""

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen

from layerloom.figures.kinds import MUTED, STRONG
from layerloom.figures.pixels import paint
from layerloom.figures.schematic import ACCENT, RAISED, Box, Colour, Image, Line, Shape, Text
from layerloom_gui import theme
from layerloom_gui.views.tables import to_image

_THEMED = {MUTED: "muted", STRONG: "text", ACCENT: "accent", RAISED: "raised"}
_FONT_SIZE = 20  # Type is drawn at this size and scaled, so that any size can be had.


def draw_shape(painter: QPainter, shape: Shape) -> None:
    match shape:
        case Text():
            _write(painter, shape)
        case Line():
            pen = QPen(_ink(shape.colour, shape.opacity), shape.thickness)
            pen.setCapStyle(Qt.PenCapStyle.RoundCap)
            painter.setPen(pen)
            painter.drawPolyline([QPointF(*each) for each in shape.points])
        case Box():
            painter.setPen(QPen(_ink(shape.colour), shape.thickness))
            painter.setBrush(_ink(shape.fill, shape.opacity))
            painter.drawRoundedRect(QRectF(*shape.area), shape.radius, shape.radius)
        case Image():
            painter.drawImage(QRectF(*shape.area), to_image(paint(shape.picture)))


def _write(painter: QPainter, text: Text) -> None:
    painter.save()
    painter.setFont(theme.font(_FONT_SIZE, bold=text.bold))
    painter.setPen(_ink(text.colour))
    painter.translate(*text.at)
    painter.scale(text.size / _FONT_SIZE, text.size / _FONT_SIZE)
    metrics = painter.fontMetrics()
    before = {"left": 0, "center": 0.5, "right": 1}[text.align]
    start = QPointF(-before * metrics.horizontalAdvance(text.text), metrics.capHeight() / 2)
    painter.drawText(start, text.text)
    painter.restore()


def _ink(colour: Colour | None, opacity: float = 1) -> QColor:
    if colour is None:
        return QColor(Qt.GlobalColor.transparent)
    if colour in _THEMED:
        colour = getattr(theme.colours, _THEMED[int(colour)])
    elif isinstance(colour, int):
        colour = theme.SERIES[colour % len(theme.SERIES)]
    return theme.translucent(str(colour), opacity)

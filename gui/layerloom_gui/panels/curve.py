"""An activation and its derivative."""

import math
from itertools import pairwise

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from layerloom.layers.base import Layer
from layerloom_gui import theme

_REACH, _POINTS = 4, 161
_LEGEND = 20


class CurvePlot(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("The activation and its derivative")
        self.setFixedHeight(136)
        self.values: list[tuple[float, float]] = []
        self.slopes: list[tuple[float, float]] = []

    def show_layer(self, layer: Layer | None) -> None:
        """It hides itself unless the layer treats each value alone."""
        xs = (_REACH * (2 * n / (_POINTS - 1) - 1) for n in range(_POINTS))
        self.values = [(x, y) for x in xs if layer and (y := layer.curve(x)) is not None]
        self.slopes = [((a + b) / 2, (g - f) / (b - a)) for (a, f), (b, g) in pairwise(self.values)]
        self.setVisible(bool(self.values))
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        colours, ys = theme.colours, [y for _, y in self.values + self.slopes]
        low, high = math.floor(min(0, *ys) + 0.2), math.ceil(max(1, *ys) - 0.2)
        area = QRectF(self.rect()).adjusted(26, _LEGEND + 8, -14, -22)

        def at(x: float, y: float) -> QPointF:
            across, up = (x + _REACH) / (2 * _REACH), (y - low) / (high - low)
            return QPointF(area.left() + across * area.width(), area.bottom() - up * area.height())

        def write(centre: QPointF, text: str) -> None:
            box = QRectF(centre.x() - 16, centre.y() - 8, 32, 16)
            painter.drawText(box, Qt.AlignmentFlag.AlignCenter, text.replace("-", "−"))

        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(QColor(colours.canvas))
            painter.drawRoundedRect(self.rect(), 4, 4)
            painter.setPen(QColor(colours.border))
            painter.drawLine(at(-_REACH, 0), at(_REACH, 0))
            painter.drawLine(at(0, low), at(0, high))
            painter.setFont(theme.font(10))
            painter.setPen(QColor(colours.muted))
            for x in range(-_REACH, _REACH + 1, 2):
                write(at(x, low) + QPointF(0, 12), "x = 0" if x == 0 else str(x))
            for y in {low, 0, 1, high}:
                write(at(-_REACH, y) - QPointF(13, 0), str(y))
            curves = (("output", self.values), ("derivative", self.slopes))
            for index, (name, points) in enumerate(curves):
                style = Qt.PenStyle.DashLine if index else Qt.PenStyle.SolidLine
                painter.setPen(QPen(QColor(theme.SERIES[index]), 1.75, style))
                painter.drawPolyline([at(*point) for point in points])
                left = area.left() + 80 * index
                painter.drawLine(QPointF(left, 13), QPointF(left + 18, 13))
                painter.setPen(QColor(colours.muted))
                painter.drawText(QPointF(left + 23, 17), name)

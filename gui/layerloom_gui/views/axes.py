"""The ticks and labels around a plot.

They come ready from its scales. pyqtgraph's own axes would take longer to build and lay out than
all the rest of the plot, and that time is lost to training.
"""

import math

import pyqtgraph as pg
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFontMetricsF, QPainter
from PySide6.QtWidgets import QGraphicsItem

from layerloom.figures.scales import Scale
from layerloom_gui import theme

_PIXELS, _LINE, _TICK = 10, 12, 3
_TOP, _RIGHT = 6, 16
_NUMBER_PITCH, _NAME_PITCH, _SLANTED_PITCH = 22, 10, 18  # the least room for a tick
_WIDTH_A_LETTER = 18  # of the plot, so that the names beside it take about a third at most
_SLANT = 40  # degrees, for names that do not fit side by side
_SLANTED_SHARE = 0.3  # of the height, at most


class Axes(pg.GraphicsWidget):  # type: ignore[misc]
    """It fills the view, and puts the box in the room that is left."""

    def __init__(self, box: pg.ViewBox) -> None:
        super().__init__()
        self.setCacheMode(QGraphicsItem.CacheMode.DeviceCoordinateCache)
        self._box, self._metrics = box, QFontMetricsF(theme.font(_PIXELS))
        self._scales: tuple[Scale, Scale] | None = None
        self._across: list[tuple[float, str]] = []
        self._up: list[tuple[float, str]] = []
        self._is_slanted = False
        box.setParentItem(self)
        self.geometryChanged.connect(self._lay_out)

    def show_scales(self, scales: tuple[Scale, Scale] | None) -> None:
        self._scales = scales
        self._lay_out()

    def paint(self, painter: QPainter, *_options: object) -> None:
        if not self._scales:
            return
        (x, y), box, width_of = self._scales, self._box, self._metrics.horizontalAdvance
        # Everything here is measured as if the plot were smaller, and painted enlarged.
        painter.scale(zoom := theme.zoom, zoom)
        area, height = _scaled(box.geometry(), 1 / zoom), self.height() / zoom
        left, bottom = area.left() - 1, area.bottom()
        xs = [box.mapViewToScene(QPointF(place, 0)).x() / zoom for place, _ in self._across]
        ys = [box.mapViewToScene(QPointF(0, place)).y() / zoom for place, _ in self._up]
        painter.setPen(QColor(theme.colours.border))
        painter.drawLines(
            [QLineF(left, area.top(), left, bottom), QLineF(left, bottom, area.right(), bottom)]
            + [QLineF(at, bottom, at, bottom + _TICK) for at in xs]
            + [QLineF(left - _TICK, at, left, at) for at in ys]
        )
        painter.setPen(QColor(theme.colours.muted))
        painter.setFont(theme.font(_PIXELS))

        def write(text: str, across: float, down: float, before: float, turn: int = 0) -> None:
            """The share `before` of the text lies before the point."""
            painter.save()
            painter.translate(across, down)
            painter.rotate(-turn)
            painter.drawText(QPointF(-before * width_of(text), 0), text)
            painter.restore()

        for at, (_, text) in zip(xs, self._across, strict=True):
            if self._is_slanted:
                write(text, at + _TICK, bottom + _LINE - 1, 1, _SLANT)
            else:
                write(text, at, bottom + _TICK + _LINE - 1, 0.5)
        for at, (_, text) in zip(ys, self._up, strict=True):
            write(text, left - 2 * _TICK, at + 3.5, 1)
        write(x.axis.label, area.center().x(), height - _TICK, 0.5)
        write(self._cut(y.axis.label, area.height()), _LINE - 2, area.center().y(), 0.5, 90)

    def _lay_out(self) -> None:
        area = self.rect().adjusted(1, 2, -1, -1)
        if self._scales:
            (x, y), height = self._scales, self.height() / theme.zoom
            below: float = _LINE + 2 * _TICK + (_LINE if x.axis.label else 0)
            letters = int(self.width() / theme.zoom / _WIDTH_A_LETTER)
            self._up = _ticks(y, height - _TOP - below, letters=letters)
            left = max(16, self._widest(self._up)) + _LINE + (_LINE if y.axis.label else 0)
            width = self.width() / theme.zoom - left - _RIGHT
            self._across = _ticks(x, width, self._widest(x.ticks(6)))
            needed = (self._widest(self._across) + _TICK) * len(self._across)
            self._is_slanted = bool(x.axis.names) and needed > width
            if self._is_slanted:
                rise = math.sin(math.radians(_SLANT))
                room = _SLANTED_SHARE * height / rise
                ticks = x.ticks(max(3, int(width / _SLANTED_PITCH)))
                self._across = [(place, self._cut(text, room)) for place, text in ticks]
                below += rise * self._widest(self._across) - _TICK
                self._up = _ticks(y, height - _TOP - below, letters=letters)
            area = QRectF(int(left), _TOP, int(width), int(height - _TOP - below))
            area = _scaled(area, theme.zoom)
        self._box.setGeometry(area)
        self.update()

    def _widest(self, ticks: list[tuple[float, str]]) -> float:
        return max((self._metrics.horizontalAdvance(text) for _, text in ticks), default=0)

    def _cut(self, text: str, room: float) -> str:
        return self._metrics.elidedText(text, Qt.TextElideMode.ElideMiddle, room)


def _scaled(area: QRectF, factor: float) -> QRectF:
    return QRectF(area.topLeft() * factor, area.size() * factor)


def _ticks(
    scale: Scale, length: float, widest: float = 0, letters: int = 0
) -> list[tuple[float, str]]:
    pitch = _NAME_PITCH if scale.axis.names else _NUMBER_PITCH + widest
    return scale.ticks(max(3, int(length / pitch)), letters)

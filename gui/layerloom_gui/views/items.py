"""The graphics items that a chart is made of.

pyqtgraph's curves, bars and scatter plots can do much more, and cost several times as much to
update and paint.
"""

from collections.abc import Iterable

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen, QPolygonF
from PySide6.QtWidgets import QGraphicsItem, QGraphicsRectItem

from layerloom.figures.kinds import Picture, Series, format_number
from layerloom.figures.legend import colour_of
from layerloom.figures.pixels import is_dark, paint
from layerloom.figures.scales import Scale, corners
from layerloom.figures.schematic import Shape
from layerloom_gui import theme
from layerloom_gui.views.shapes import draw_shape

_DOT, _RING = 5, 10  # pixels across
_OPACITIES = {"faint": 0.3, "links": 0.3, "band": 0.2}
_THICKEST_BAR = 32
_MOST_STROKED = 200  # A longer line is one pixel wide even on a fine screen, which is far quicker.


class SeriesItem(QGraphicsRectItem):
    """Its rectangle is the whole plot, so that Qt need not ask Python for its bounds."""

    def __init__(self, box: pg.ViewBox, depth: int) -> None:
        super().__init__(box.childGroup)
        self.setPen(Qt.PenStyle.NoPen)
        self.setZValue(depth)
        self._shown: tuple[Series, Scale, Scale] | None = None
        self._points = QPolygonF()
        self.is_among_few = False  # whether its chart has only a few points

    def show_series(self, series: Series, across: Scale, up: Scale, area: QRectF) -> None:
        if self._shown and self._shown[1:] == (across, up) and _is_same(self._shown[0], series):
            return
        self._shown = series, across, up
        x, y = corners(series, across, up)
        self._points = pg.functions.arrayToQPolygonF(x, y) if len(x) else QPolygonF()
        # Many dots are slow to paint, and often stay while what is behind them changes.
        modes = QGraphicsItem.CacheMode
        self.setCacheMode(
            modes.DeviceCoordinateCache if series.style == "points" else modes.NoCache
        )
        self.setRect(area)
        self.update()

    def paint(self, painter: QPainter, *_options: object) -> None:
        assert self._shown
        series, points = self._shown[0], painter.worldTransform().map(self._points)
        colour = QColor(colour_of(series.colour, theme.colours.muted, theme.colours.text))
        colour.setAlphaF(_OPACITIES.get(style := series.style, 1))
        dashes = Qt.PenStyle.DashLine if style == "dashed" else Qt.PenStyle.SolidLine
        width = 2 if style == "thick" else 1
        pen = QPen(colour, width + 1 if theme.is_zoomed() else width, dashes)
        pen.setCosmetic(points.size() > _MOST_STROKED)
        painter.save()
        painter.resetTransform()
        painter.setPen(pen)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, style != "faint")
        if style in ("bars", "columns"):
            ends = points.toList()
            for first, second in zip(ends[::2], ends[1::2], strict=True):
                bar = QRectF(first, second).normalized()
                spare = max(0, bar.height() - _THICKEST_BAR) / 2 if style == "bars" else 0
                painter.fillRect(bar.adjusted(0, spare, 0, -spare), colour)
        elif style == "band":
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(colour)
            painter.drawPolygon(points)
        elif style in ("links", "whiskers"):
            painter.drawLines(points.toList())
        elif style == "rings":
            for centre in points.toList():
                painter.drawEllipse(centre, theme.zoomed(_RING) / 2, theme.zoomed(_RING) / 2)
        elif style != "points":
            painter.drawPolyline(points)
        if style in ("points", "marked"):
            is_sparse = style == "points" and self.is_among_few
            size = theme.zoomed(_RING if is_sparse else _DOT)
            if is_sparse:  # Each one matters, so it must show on a heat map of its own colour.
                painter.setPen(
                    QPen(QColor(theme.colours.canvas), size + 3, c=Qt.PenCapStyle.RoundCap)
                )
                painter.drawPoints(points)
            painter.setPen(QPen(colour, size, c=Qt.PenCapStyle.RoundCap))
            painter.drawPoints(points)
        painter.restore()


def _is_same(first: Series, second: Series) -> bool:
    looks_alike = (first.style, first.colour) == (second.style, second.colour)
    return looks_alike and np.array_equal(first.y, second.y) and np.array_equal(first.x, second.x)


class ShapesItem(QGraphicsRectItem):
    """Over a sheet of tiles, in its pixels."""

    def __init__(self, box: pg.ViewBox) -> None:
        super().__init__(box.childGroup)
        self.setPen(Qt.PenStyle.NoPen)
        self._shapes: list[Shape] = []

    def show_shapes(self, shapes: Iterable[Shape], area: QRectF) -> None:
        self._shapes = list(shapes)
        self.setRect(area)
        self.update()

    def paint(self, painter: QPainter, *_options: object) -> None:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        for shape in self._shapes:
            draw_shape(painter, shape)


class CellNumbers(pg.GraphicsObject):  # type: ignore[misc]
    """Each cell's number on a heat map, where it fits."""

    def __init__(self) -> None:
        super().__init__()
        self.hide()
        self._heat: Picture | None = None
        self._area = QRectF()

    def show_cells(self, heat: Picture | None, area: QRectF) -> None:
        if heat is not self._heat:
            self.prepareGeometryChange()
            self._heat, self._area = heat, area
            self.setVisible(heat is not None)

    def boundingRect(self) -> QRectF:
        return self._area

    def paint(self, painter: QPainter, *_: object) -> None:
        assert self._heat
        to_screen, pixels = painter.worldTransform(), paint(self._heat)
        cell = to_screen.mapRect(QRectF(0, 0, 1, 1))
        painter.setWorldMatrixEnabled(False)
        painter.setFont(theme.font(int(min(max(cell.height() - 1, 8), theme.zoomed(12)))))
        for (row, column), value in np.ndenumerate(self._heat.values):
            if value and cell.height() >= 8:
                cell.moveCenter(to_screen.map(QPointF(column, row)))
                painter.setPen(QColor("white" if is_dark(pixels[row, column]) else "black"))
                flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextDontClip
                painter.drawText(cell, flags, format_number(value))
        painter.setWorldMatrixEnabled(True)

"""The graphics items that a chart is made of."""

from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter
from PySide6.QtWidgets import QGraphicsItem

from layerloom.figures.kinds import Picture, Series, Style, format_number
from layerloom.figures.legend import colour_of
from layerloom.figures.pixels import is_dark, paint
from layerloom.figures.scales import Scale, thickness
from layerloom_gui import theme

_MOST_SMOOTHED = 600  # Antialiasing a longer line costs more than it shows.


class _Filling:
    """Claims the whole plot. Working out its true bounds costs pyqtgraph more than painting it."""

    area = QRectF()

    def boundingRect(self) -> QRectF:
        return self.area


class _Line(_Filling, pg.PlotCurveItem):  # type: ignore[misc]
    pass


class _Dots(_Filling, pg.ScatterPlotItem):  # type: ignore[misc]
    """They are slow to paint, and often stay while what is around them changes."""

    def __init__(self, **look: object) -> None:
        super().__init__(**look)
        self.setCacheMode(QGraphicsItem.CacheMode.DeviceCoordinateCache)


class _Bars(_Filling, pg.BarGraphItem):  # type: ignore[misc]
    pass


class Drawn:
    """One series on a plot."""

    def __init__(self, box: pg.ViewBox, look: tuple[Style, int], depth: int) -> None:
        self._box, self.look = box, look
        style, index = look
        colour = QColor(colour_of(index, theme.colours.muted, theme.colours.text))
        self._items: list[Any] = []
        self._shown: tuple[Series, Scale, Scale] | None = None
        if style in ("bars", "columns"):
            bars = _Bars(x0=[], x1=[], y0=[], y1=[], brush=colour, pen=pg.mkPen(None))
            self._items.append(bars)
        elif style == "band":
            colour.setAlphaF(0.2)
            self._items.append(_Line(pen=None, brush=colour, fillLevel="enclosed"))
        elif style not in ("points", "rings"):
            colour.setAlphaF(0.3 if style in ("faint", "links") else 1)
            dashes = Qt.PenStyle.DashLine if style == "dashed" else Qt.PenStyle.SolidLine
            self._items.append(_Line(pen=pg.mkPen(colour, width=1, style=dashes)))
        if style == "rings":
            self._items.append(_Dots(size=10, pen=pg.mkPen(colour), brush=None))
        elif style in ("points", "marked"):
            self._items.append(_Dots(size=5, pen=pg.mkPen(None), brush=colour))
        for item in self._items:
            item.setZValue(depth)
            box.addItem(item, ignoreBounds=True)

    def show(self, series: Series, across: Scale, up: Scale) -> None:
        if self._shown and self._shown[1:] == (across, up) and _is_same(self._shown[0], series):
            return
        self._shown = series, across, up
        x, y, half = across.place(series.x), up.place(series.y), thickness(series) / 2
        finite = np.isfinite(x + y)
        x, y = x[finite], y[finite]
        for item in self._items:
            if item.area != (area := self._box.viewRect()):
                item.prepareGeometryChange()
                item.area = area
            if series.style == "bars":
                item.setOpts(x0=np.full_like(x, across.ground), x1=x, y0=y - half, y1=y + half)
            elif series.style == "columns":
                item.setOpts(x0=x - half, x1=x + half, y0=np.full_like(y, up.ground), y1=y)
            elif isinstance(item, _Dots):
                item.setData(x, y)
            else:
                connect = "pairs" if series.style == "links" else "all"
                item.setData(x, y, connect=connect, antialias=len(x) <= _MOST_SMOOTHED)

    def remove(self) -> None:
        for item in self._items:
            self._box.removeItem(item)


def _is_same(first: Series, second: Series) -> bool:
    return np.array_equal(first.y, second.y) and np.array_equal(first.x, second.x)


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
        painter.setFont(theme.font(int(min(max(cell.height() - 1, 8), 12))))
        for (row, column), value in np.ndenumerate(self._heat.values):
            if value and cell.height() >= 8:
                cell.moveCenter(to_screen.map(QPointF(column, row)))
                painter.setPen(QColor("white" if is_dark(pixels[row, column]) else "black"))
                flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextDontClip
                painter.drawText(cell, flags, format_number(value))
        painter.setWorldMatrixEnabled(True)

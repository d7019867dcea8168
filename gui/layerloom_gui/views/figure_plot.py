"""Draws a chart or tiles with pyqtgraph, touching only what differs from the last figure."""

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QMouseEvent, QPainter, QPaintEvent, QWheelEvent
from PySide6.QtWidgets import QDialog, QGraphicsEllipseItem

from layerloom.figures.kinds import Chart, Picture, Series, Tiles
from layerloom.figures.pixels import Sheet, paint
from layerloom.figures.reading_off import read_chart, read_tile
from layerloom.figures.scales import Scale, scales
from layerloom.figures.tile_marks import marks
from layerloom_gui import theme
from layerloom_gui.views.axes import Axes
from layerloom_gui.views.items import CellNumbers, SeriesItem, ShapesItem

_ZOOM_STEP = 1.3
_FEW_POINTS = 12
_LARGEST_HEADING = 14  # pixels


class FigurePlot(pg.GraphicsView):  # type: ignore[misc]
    hovered = Signal(str)
    pointed = Signal(float, float)  # pressed or dragged to, in the axes' values
    released = Signal(float, float)

    def __init__(self) -> None:
        super().__init__()
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.box = pg.ViewBox(enableMouse=False, enableMenu=False)
        self.box.disableAutoRange()
        self._axes = Axes(self.box)
        self.setCentralItem(self._axes)
        self.image, self._numbers = pg.ImageItem(axisOrder="row-major"), CellNumbers()
        for depth, item in ((-2, self.image), (-1, self._numbers)):
            item.setZValue(depth)
            self.box.addItem(item, ignoreBounds=True)
        self._marks = ShapesItem(self.box)
        self._pointer: tuple[float, float] | None = None  # on the sheet
        self._spot = QGraphicsEllipseItem(-5, -5, 10, 10, self._axes)  # rings what is read out
        self._spot.hide()
        self.figure: Chart | Tiles | None = None
        self._scales: tuple[Scale, Scale] | None = None
        self._heat: Picture | None = None
        self._sheet: Sheet | None = None
        self._is_zoomed, self._held = False, QPointF()  # into pictures; where a drag holds them
        self._items: list[SeriesItem] = []
        self.box.sigResized.connect(self._fit)
        theme.follow(self, self._restyle)

    def show_figure(self, figure: Chart | Tiles) -> None:
        if type(figure) is not type(self.figure):
            self._forget()
        self.figure = figure
        if isinstance(figure, Tiles):
            self._show_tiles(figure)
        else:
            self._show_chart(figure)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton and (values := self._values_at(event)):
            self.pointed.emit(*values)
        elif event.button() == Qt.MouseButton.LeftButton and self._is_zoomed:
            self._held = self.box.mapSceneToView(self.mapToScene(event.position().toPoint()))
        else:
            event.ignore()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.mousePressEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if event.buttons() & Qt.MouseButton.LeftButton and (values := self._values_at(event)):
            self.pointed.emit(*values)
        place = self.box.mapSceneToView(self.mapToScene(event.position().toPoint()))
        if event.buttons() & Qt.MouseButton.LeftButton and self._is_zoomed:
            self.box.translateBy(self._held - place)
        text, spot = "", None
        if self._sheet:
            text = read_tile(self._sheet, place.x(), place.y())
            self._point_at((place.x(), place.y()))
        elif isinstance(self.figure, Chart) and self._scales:
            pixel = self.box.viewPixelSize()
            text, spot = read_chart(self.figure, self._scales, (place.x(), place.y()), pixel)
        self._spot.setVisible(bool(spot))
        if spot:
            self._spot.setPos(self.box.mapViewToScene(QPointF(*spot)))
        self.hovered.emit(text)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton and (values := self._values_at(event)):
            self.released.emit(*values)

    def leaveEvent(self, event: QEvent) -> None:
        self._spot.hide()
        self._point_at(None)
        self.hovered.emit("")

    def wheelEvent(self, event: QWheelEvent) -> None:
        is_alone = isinstance(self.window(), QDialog)  # as an enlarged card is
        if not (
            self._sheet and (is_alone or event.modifiers() & Qt.KeyboardModifier.ControlModifier)
        ):
            event.ignore()  # It scrolls the cards.
            return
        whole, factor = self.image.boundingRect(), _ZOOM_STEP ** (-event.angleDelta().y() / 120)
        centre = self.box.mapSceneToView(self.mapToScene(event.position().toPoint()))
        self.box.scaleBy((factor, factor), centre)
        seen = self.box.viewRect()
        self._is_zoomed = seen.width() < whole.width() or seen.height() < whole.height()
        if not self._is_zoomed:
            self.box.setRange(whole, padding=0)

    def paintEvent(self, event: QPaintEvent) -> None:
        # Shrunk without smoothing, thin lines in a picture would come and go.
        is_shrunk = bool(self._sheet) and self.box.viewRect().width() > self.box.width()
        is_drawing = self._sheet is not None and self._sheet.tiles.pictures[0].is_drawing
        self.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, is_shrunk or is_drawing)
        super().paintEvent(event)

    def _values_at(self, event: QMouseEvent) -> list[float]:
        place = self.box.mapSceneToView(self.mapToScene(event.position().toPoint()))
        pairs = zip(self._scales or (), (place.x(), place.y()), strict=False)
        return [scale.value(min(max(at, scale.low), scale.high)) for scale, at in pairs]

    def _show_tiles(self, tiles: Tiles) -> None:
        if self._sheet is None:
            self.image.show()
            self.box.invertY(True)
            self.box.setAspectLocked(True)
        self._sheet = Sheet(tiles, max(self.box.width(), 1), max(self.box.height(), 1))
        pixels = self._sheet.paint()
        is_same_size = self.image.image is not None and self.image.image.shape == pixels.shape
        self.image.setImage(pixels, autoLevels=False)
        if not is_same_size:
            self._is_zoomed = False
            self.image.resetTransform()
            self.box.setRange(self.image.boundingRect(), padding=0)
        self._show_marks(self._sheet)

    def _show_marks(self, sheet: Sheet) -> None:
        shapes = marks(sheet, theme.zoomed(_LARGEST_HEADING), self._pointer)
        self._marks.show_shapes(shapes, self.image.boundingRect())

    def _point_at(self, pointer: tuple[float, float] | None) -> None:
        self._pointer = pointer
        if self._sheet and self._sheet.tiles.fields:
            self._show_marks(self._sheet)

    def _show_chart(self, chart: Chart) -> None:
        x, y = scales(chart)
        if moved := (x, y) != self._scales:
            self._scales = x, y
            self.box.invertY(bool(chart.y.names))
            # Room for a marker or a line that lies right at the top.
            top = y.high + (0 if chart.heat or chart.y.names else 0.025 * (y.high - y.low))
            self.box.setRange(xRange=(x.low, x.high), yRange=(y.low, top), padding=0)
            self._axes.show_scales(None if chart.x.hidden else (x, y))
        area = QRectF(QPointF(x.low, y.low), QPointF(x.high, y.high))
        self.image.setVisible(chart.heat is not None)
        if chart.heat and (moved or chart.heat is not self._heat):
            self.image.setImage(paint(chart.heat), autoLevels=False)
            self.image.setRect(area)
        self._heat = chart.heat
        self._numbers.show_cells(chart.heat if chart.printed else None, area)
        ends = np.array([y.value(y.low), y.value(y.high)])
        uprights = [Series("", np.full(2, at), ends, "dashed", c) for at, _, c in chart.marks]
        self._draw([*chart.series, *uprights], x, y)

    def _draw(self, series: list[Series], x: Scale, y: Scale) -> None:
        self._keep_items(len(series))
        area = self.box.viewRect()
        count = sum(len(each.x) for each in series)
        for item, each in zip(self._items, series, strict=True):
            item.is_among_few = count <= _FEW_POINTS
            item.show_series(each, x, y, area)

    def _keep_items(self, count: int) -> None:
        while len(self._items) > count:
            self.scene().removeItem(self._items.pop())
        self._items += [SeriesItem(self.box, depth) for depth in range(len(self._items), count)]

    def _fit(self) -> None:
        if isinstance(self.figure, Tiles):
            self._show_tiles(self.figure)
            self._is_zoomed = False
            self.box.setRange(self.image.boundingRect(), padding=0)

    def _forget(self) -> None:
        self._keep_items(0)
        self.figure = self._scales = self._heat = self._sheet = None
        self._is_zoomed = False
        self.image.clear()
        self._marks.show_shapes((), QRectF())
        self._numbers.show_cells(None, QRectF())
        self._axes.show_scales(None)
        self.box.setAspectLocked(False)

    def _restyle(self) -> None:
        self.setBackground(theme.colours.canvas)
        self._spot.setPen(pg.mkPen(theme.colours.text))
        if figure := self.figure:
            self._forget()
            self.show_figure(figure)

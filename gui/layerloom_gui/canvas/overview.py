"""The whole diagram in a few strokes, for the minimap and for a view from too far to read."""

from collections import defaultdict
from collections.abc import Iterable

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen
from PySide6.QtWidgets import QGraphicsItem, QGraphicsRectItem, QStyleOptionGraphicsItem, QWidget

from layerloom_gui import theme
from layerloom_gui.canvas.node_item import NodeItem
from layerloom_gui.canvas.note_item import NoteItem
from layerloom_gui.canvas.wire_item import WireItem


def draw_overview(painter: QPainter, nodes: Iterable[NodeItem], wires: Iterable[WireItem]) -> None:
    colours = theme.colours
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setBrush(Qt.BrushStyle.NoBrush)
    painter.setPen(QPen(QColor(colours.wire), 0))
    for wire in wires:
        painter.drawPath(wire.path())
    fills: dict[str, list[QRectF]] = defaultdict(list)
    rings: dict[str, list[QRectF]] = defaultdict(list)
    note = theme.blend(colours.canvas, theme.NOTE_HUE, 0.25).name()
    for item in nodes:
        fills[note if isinstance(item, NoteItem) else item.face.hue].append(item.area)
        if ring := colours.text if item.selected else item.face.alert:
            rings[ring].append(item.area)
    painter.setPen(Qt.PenStyle.NoPen)
    for colour, areas in fills.items():
        painter.setBrush(QColor(colour))
        painter.drawRects(areas)
    painter.setBrush(Qt.BrushStyle.NoBrush)
    for colour, areas in rings.items():
        pen = QPen(QColor(colour), 2)
        pen.setCosmetic(True)
        painter.setPen(pen)
        painter.drawRects(areas)


class OverviewItem(QGraphicsRectItem):
    """One cached picture, so that panning over thousands of nodes is a single copy."""

    def __init__(self, nodes: Iterable[NodeItem], wires: Iterable[WireItem]) -> None:
        super().__init__()
        self._nodes, self._wires = nodes, wires
        self.setCacheMode(QGraphicsItem.CacheMode.DeviceCoordinateCache)

    def paint(
        self, painter: QPainter, option: QStyleOptionGraphicsItem, widget: QWidget | None = None
    ) -> None:
        draw_overview(painter, self._nodes, self._wires)

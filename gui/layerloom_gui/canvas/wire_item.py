"""One wire as it is drawn."""

from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QColor, QPainterPath, QPainterPathStroker, QPen
from PySide6.QtWidgets import QGraphicsPathItem

from layerloom.project.graph import Wire
from layerloom_gui import theme

_TURN = 16
_GRIP = 12
# From a port to the middle of the gap between two rows of nodes.
_TO_GAP_ABOVE, _TO_GAP_BELOW = 66, 46


class WireItem(QGraphicsPathItem):
    def __init__(self, wire: Wire | None = None) -> None:
        super().__init__()
        self.wire = wire
        self.set_colour(theme.colours.wire)

    def set_colour(self, colour: str, width: float = 2) -> None:
        self.setPen(QPen(QColor(colour), width, c=Qt.PenCapStyle.RoundCap))

    def join(self, start: QPointF, end: QPointF) -> None:
        self.setPath(route(start, end))

    def shape(self) -> QPainterPath:
        stroker = QPainterPathStroker()
        stroker.setWidth(_GRIP)
        return stroker.createStroke(self.path())


def route(start: QPointF, end: QPointF) -> QPainterPath:
    path = QPainterPath(start)
    if end.x() > start.x() - _TURN:
        reach = QPointF(max(_TURN, (end.x() - start.x()) / 2), 0)
        path.cubicTo(start + reach, end - reach, end)
        return path
    # A wire that runs backwards goes between the rows, not through the nodes.
    drop = end.y() - start.y()
    if abs(drop) < _TO_GAP_ABOVE + _TURN:
        lane = max(start.y(), end.y()) + _TO_GAP_BELOW
    else:
        lane = end.y() + (-_TO_GAP_ABOVE if drop > 0 else _TO_GAP_BELOW)
    right, left = start.x() + _TURN, end.x() - _TURN
    corners = [(right, start.y()), (right, lane), (left, lane), (left, end.y())]
    points = [start, *(QPointF(*corner) for corner in corners), end]
    for before, corner, after in zip(points, points[1:], points[2:], strict=False):
        path.lineTo(_towards(corner, before))
        path.quadTo(corner, _towards(corner, after))
    path.lineTo(end)
    return path


def _towards(corner: QPointF, other: QPointF) -> QPointF:
    length = (other - corner).manhattanLength()
    return corner + (other - corner) * min(0.5, _TURN / length) if length else corner

"""One wire as it is drawn."""

from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QColor, QPainterPath, QPainterPathStroker, QPen
from PySide6.QtWidgets import QGraphicsPathItem

from layerloom.project.graph import Wire
from layerloom_gui import theme

_TURN = 16
_GRIP = 12
_LANE = 10
# From a port to the middle of the gap between two rows of nodes.
_TO_GAP_ABOVE, _TO_GAP_BELOW = 66, 46


class WireItem(QGraphicsPathItem):
    def __init__(self, wire: Wire | None = None) -> None:
        super().__init__()
        self.wire = wire
        self.set_colour(theme.colours.wire)

    def set_colour(self, colour: str, width: float = 2) -> None:
        self.setPen(QPen(QColor(colour), width, c=Qt.PenCapStyle.RoundCap))

    def join(self, start: QPointF, end: QPointF, *, around: bool = False) -> None:
        self.setPath(
            _detour(start, end) if around or end.x() <= start.x() - _TURN else _curve(start, end)
        )

    def shape(self) -> QPainterPath:
        stroker = QPainterPathStroker()
        stroker.setWidth(_GRIP)
        return stroker.createStroke(self.path())


def _curve(start: QPointF, end: QPointF) -> QPainterPath:
    path, reach = QPainterPath(start), QPointF(max(_TURN, (end.x() - start.x()) / 2), 0)
    path.cubicTo(start + reach, end - reach, end)
    return path


def _detour(start: QPointF, end: QPointF) -> QPainterPath:
    """Between the rows of nodes: backwards in the middle of the gap, and forwards beside that."""
    path, drop = QPainterPath(start), end.y() - start.y()
    if abs(drop) < _TO_GAP_ABOVE + _TURN:
        lane = max(start.y(), end.y()) + _TO_GAP_BELOW
    else:
        lane = end.y() + (-_TO_GAP_ABOVE if drop > 0 else _TO_GAP_BELOW)
    lane -= _LANE * (end.x() > start.x())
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

"""One wire as it is drawn."""

from functools import lru_cache

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainterPath, QPainterPathStroker, QPen
from PySide6.QtWidgets import QGraphicsItem, QGraphicsPathItem

from layerloom.analysis.routing import Course, strokes
from layerloom_gui import theme

_GRIP = 12
_CASING = 7


@lru_cache(256)
def wire_pen(colour: str, width: float = 2) -> QPen:
    return QPen(QColor(colour), width, c=Qt.PenCapStyle.RoundCap)


def casing_pen() -> QPen:
    return QPen(QColor(theme.colours.canvas), _CASING, c=Qt.PenCapStyle.FlatCap)


class WireItem(QGraphicsPathItem):
    """A detour has a casing in the colour of the canvas, so that it bridges what it crosses."""

    def __init__(self, parent: QGraphicsItem | None = None) -> None:
        super().__init__(parent)
        self.area = QRectF()
        self.course: Course = ()
        self.casing = QPainterPath()
        self._casing_item: QGraphicsPathItem | None = None
        self._look: tuple[str, float, bool, str] | None = None
        self.set_colour(theme.colours.wire)

    @property
    def is_detour(self) -> bool:
        return len(self.course) > 2

    def set_colour(self, colour: str, width: float = 2, *, lit: bool = False) -> None:
        """One that is `lit` lies over the others."""
        if self._look != (look := (colour, width, lit, theme.colours.canvas)):
            self._look = look
            self.setPen(wire_pen(colour, width))
            self._restack()

    def join(self, course: Course) -> None:
        if self.course == course:
            return
        self.course = course
        self.setPath(path := _path_along(course))
        self.area = path.controlPointRect().adjusted(-_GRIP, -_GRIP, _GRIP, _GRIP)
        self.casing = _casing(course) if self.is_detour else QPainterPath()
        if self.is_detour and self._casing_item is None:
            self._casing_item = QGraphicsPathItem(self)
            self._casing_item.setFlag(QGraphicsItem.GraphicsItemFlag.ItemStacksBehindParent)
        if self._casing_item:
            self._casing_item.setPath(self.casing)
        self._restack()

    def grip(self, width: float = _GRIP) -> QPainterPath:
        """Where it can be hit."""
        stroker = QPainterPathStroker()
        stroker.setWidth(width)
        return stroker.createStroke(self.path())

    def _restack(self) -> None:
        if self.parentItem():  # One that is being dragged keeps its own place.
            is_lit = self._look and self._look[2]
            self.setZValue(0.8 if is_lit else 0.4 if self.is_detour else 0)
        if self._casing_item:
            self._casing_item.setPen(casing_pen())


def _path_along(course: Course) -> QPainterPath:
    path = QPainterPath(QPointF(*course[0]))
    for stroke in strokes(course):
        match stroke:
            case (end,):
                path.lineTo(*end)
            case (corner, end):
                path.quadTo(*corner, *end)
            case (first, second, end):
                path.cubicTo(*first, *second, *end)
    return path


def _casing(course: Course) -> QPainterPath:
    """It leaves out the ends, where wires of one port really meet."""
    _, first, *middle, last, _ = course
    ends = [
        (x, y + max(-_GRIP, min(_GRIP, lane - y)))
        for (x, y), (_, lane) in ((first, middle[0]), (last, middle[-1]))
    ]
    return _path_along((ends[0], *middle, ends[1]))

"""One wire as it is drawn."""

from functools import lru_cache

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QPainterPath, QPainterPathStroker, QPen
from PySide6.QtWidgets import QGraphicsItem, QGraphicsPathItem

from layerloom_gui import theme
from layerloom_gui.canvas.routing import Place, course

_GRIP = 12


@lru_cache(256)
def wire_pen(colour: str, width: float = 2) -> QPen:
    return QPen(QColor(colour), width, c=Qt.PenCapStyle.RoundCap)


class WireItem(QGraphicsPathItem):
    def __init__(self, parent: QGraphicsItem | None = None) -> None:
        super().__init__(parent)
        self.area = QRectF()
        self._route: object = None
        self._look: tuple[str, float] | None = None
        self.set_colour(theme.colours.wire)

    def set_colour(self, colour: str, width: float = 2) -> None:
        if self._look != (colour, width):
            self._look = colour, width
            self.setPen(wire_pen(colour, width))

    def join(self, start: Place, end: Place, *, around: bool = False) -> None:
        if self._route != (start, end, around):
            self._route = start, end, around
            self.setPath(path := course(start, end, around=around))
            self.area = path.controlPointRect().adjusted(-_GRIP, -_GRIP, _GRIP, _GRIP)

    def grip(self, width: float = _GRIP) -> QPainterPath:
        """Where it can be hit."""
        stroker = QPainterPathStroker()
        stroker.setWidth(width)
        return stroker.createStroke(self.path())

"""One node as it is drawn."""

from dataclasses import dataclass

from PySide6.QtCore import QPointF, QRectF, QSizeF, Qt
from PySide6.QtGui import QColor, QFontMetricsF, QPainter, QPainterPath, QPen
from PySide6.QtWidgets import QGraphicsItem, QStyleOptionGraphicsItem, QWidget

from layerloom.layers.base import Port
from layerloom_gui import theme
from layerloom_gui.widgets import tooltip

WIDTH, HEIGHT = 144, 64
_HEADER = 22
_PORT_RADIUS = 4.5
_MARGIN = 10
_LABEL_ROOM = 36  # for the names of ports, where a side has several
_BODY = QRectF(0, 0, WIDTH, HEIGHT)
_LEAST_ZOOM_FOR_TEXT = 0.35


@dataclass(frozen=True)
class Face:
    """All that a node shows. It is repainted only when this changes."""

    name: str
    hue: str
    description: str
    shape: str
    parameters: int
    inputs: tuple[Port, ...]
    outputs: tuple[Port, ...]
    severity: str | None
    tip: str
    selected: bool
    wired: bool


class NodeItem(QGraphicsItem):
    def __init__(self, node_id: str, face: Face) -> None:
        super().__init__()
        self.node_id, self.face, self.body = node_id, face, _BODY
        self.setCacheMode(QGraphicsItem.CacheMode.DeviceCoordinateCache)
        self.show_face(face)

    def show_face(self, face: Face) -> None:
        self.prepareGeometryChange()
        self.face = face
        self.setToolTip(tooltip(face.tip))
        self.setZValue(2 if face.selected else 1)
        self.update()

    def port_position(self, name: str, *, output: bool) -> QPointF:
        """In the scene. A port that the node does not have is at the middle of its side."""
        return self.pos() + self._port_offset(name, output)

    def boundingRect(self) -> QRectF:
        side = _MARGIN + _LABEL_ROOM * bool(self.face.inputs[1:] or self.face.outputs[1:])
        return self.body.adjusted(-side, -_MARGIN, side, _MARGIN)

    def shape(self) -> QPainterPath:
        path = QPainterPath()
        path.addRect(self.body)
        return path

    def paint(
        self, painter: QPainter, option: QStyleOptionGraphicsItem, widget: QWidget | None = None
    ) -> None:
        colours, face = theme.colours, self.face
        alert = {"error": colours.error, "warning": colours.warning}.get(face.severity or "")
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        outline = QPainterPath()
        outline.addRoundedRect(_BODY, 6, 6)
        header = QPainterPath()
        header.addRect(0, 0, WIDTH, _HEADER)
        painter.fillPath(outline, QColor(colours.raised))
        painter.fillPath(outline.intersected(header), theme.translucent(face.hue, 0.42))
        edge = colours.accent if face.selected else alert or colours.border
        painter.strokePath(outline, QPen(QColor(edge), 2 if face.selected or alert else 1))
        self._paint_ports(painter)
        if option.levelOfDetailFromTransform(painter.worldTransform()) >= _LEAST_ZOOM_FOR_TEXT:
            self._paint_text(painter, alert)
        if alert:
            badge = QRectF(WIDTH - 11, -7, 18, 18)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(QColor(alert))
            painter.drawEllipse(badge)
            painter.setPen(QColor(colours.canvas))
            painter.setFont(theme.font(13, bold=True))
            painter.drawText(badge, Qt.AlignmentFlag.AlignCenter, "!")

    def _port_offset(self, name: str, output: bool) -> QPointF:
        names = [port.name for port in (self.face.outputs if output else self.face.inputs)]
        shift = names.index(name) - (len(names) - 1) / 2 if name in names else 0
        return QPointF(WIDTH if output else 0, (HEIGHT + _HEADER) / 2 + 20 * shift - 1)

    def _paint_ports(self, painter: QPainter) -> None:
        painter.setPen(QPen(QColor(theme.colours.canvas), 1.5))
        painter.setBrush(QColor(self.face.hue))
        for output, ports in ((False, self.face.inputs), (True, self.face.outputs)):
            for port in ports:
                radius = QPointF(_PORT_RADIUS, _PORT_RADIUS * (2 if port.merges else 1))
                centre = self._port_offset(port.name, output)
                rect = QRectF(centre - radius, centre + radius)
                painter.drawRoundedRect(rect, _PORT_RADIUS, _PORT_RADIUS)

    def _paint_text(self, painter: QPainter, alert: str | None) -> None:
        colours, face = theme.colours, self.face
        left, right = Qt.AlignmentFlag.AlignLeft, Qt.AlignmentFlag.AlignRight

        def write(
            text: str, top: int, colour: str, side: Qt.AlignmentFlag, taken: float = 0
        ) -> float:
            metrics = QFontMetricsF(painter.font())
            shown = metrics.elidedText(text, Qt.TextElideMode.ElideRight, WIDTH - 20 - taken)
            painter.setPen(QColor(colour))
            box = QRectF(10, top, WIDTH - 20, 20)
            flags = side | Qt.AlignmentFlag.AlignVCenter | Qt.TextFlag.TextSingleLine
            painter.drawText(box, flags, shown)
            return metrics.horizontalAdvance(shown)

        painter.setFont(theme.font(12, bold=True))
        write(face.name, 1, colours.text, left)
        painter.setFont(theme.font(9))
        painter.setPen(QColor(colours.muted))
        for output, ports in ((False, face.inputs), (True, face.outputs)):
            for port in ports if ports[1:] else ():
                corner = QPointF(4 if output else -4 - _LABEL_ROOM, -13)
                box = QRectF(self._port_offset(port.name, output) + corner, QSizeF(_LABEL_ROOM, 12))
                painter.drawText(box, left if output else right, port.name)
        painter.setFont(theme.font(11))
        write(face.description, 23, colours.muted, left)
        count = _brief(face.parameters)
        if (
            QFontMetricsF(painter.font()).horizontalAdvance(f"{face.shape}  {count} par.")
            < WIDTH - 20
        ):
            count += " par."
        taken = write(count, 41, colours.muted, right) if face.parameters else 0
        if face.shape:
            write(face.shape, 41, colours.text, left, taken + 4)
        elif alert:
            write("has a problem" if face.wired else "not connected", 41, alert, left)


def _brief(count: int) -> str:
    for unit, size in (("M", 10**6), ("k", 10**3)):
        if count >= size * 0.9995:
            return f"{count / size:.3g}{unit}"
    return str(count)

"""One node as it is drawn."""

from functools import cache, lru_cache

from PySide6.QtCore import QPointF, QRectF, QSizeF, Qt
from PySide6.QtGui import QColor, QFontMetricsF, QPainter, QPainterPath, QPen, QPixmap, QTransform
from PySide6.QtWidgets import (
    QGraphicsItem,
    QGraphicsPixmapItem,
    QGraphicsRectItem,
    QStyleOptionGraphicsItem,
    QWidget,
)

from layerloom.analysis.geometry import HEADER, WIDTH, Box, Outline, Point
from layerloom.layers.base import Family
from layerloom.project.edits import COLUMN_PITCH
from layerloom_gui import theme
from layerloom_gui.canvas.face import Face
from layerloom_gui.canvas.live import NO_MARK, LiveMark
from layerloom_gui.quantities import brief

GAP = COLUMN_PITCH - WIDTH  # where the shape on a wire is written
_PORT_RADIUS = 4.5
_INSET = 9
_NAMES_ROOM = 60  # for the names of the ports of both sides together
_THUMBNAIL = QRectF(WIDTH - 41, -18, 36, 36)
_LEFT, _RIGHT = Qt.AlignmentFlag.AlignLeft, Qt.AlignmentFlag.AlignRight
_ELIDE_MIDDLE = Qt.TextElideMode.ElideMiddle
_CENTRE, _ONE_LINE = Qt.AlignmentFlag.AlignCenter, Qt.TextFlag.TextSingleLine


class NodeItem(QGraphicsRectItem):
    """Its rectangle is all that it paints on, so that Qt need not ask Python for that."""

    def __init__(self, face: Face, parent: QGraphicsItem) -> None:
        super().__init__(parent)
        self.body, self.selected, self.mark = QRectF(), False, NO_MARK
        self.setCacheMode(QGraphicsItem.CacheMode.DeviceCoordinateCache)
        self.setZValue(1)
        # An item of its own, so that each new picture does not paint the node afresh.
        self._thumbnail = QGraphicsPixmapItem(self)
        self._thumbnail.setShapeMode(QGraphicsPixmapItem.ShapeMode.BoundingRectShape)
        self._thumbnail.setPos(_THUMBNAIL.topLeft())
        self.show_face(face)
        self.put(face.node.x, face.node.y)

    def show_face(self, face: Face) -> None:
        self.face = face
        self._outline = Outline(face.inputs, face.outputs, face.entering)
        if (height := self._outline.height) != self.body.height():
            self.body = QRectF(0, 0, WIDTH, height)
            self.setRect(self.body.adjusted(-GAP, -20, GAP, 14))
            self.area = self.body.translated(self.pos())
        self.update()

    def show_mark(self, mark: LiveMark) -> None:
        before, self.mark, image = self.mark, mark, mark.thumbnail
        has_other_words = (mark.badge, mark.caption) != (before.badge, before.caption)
        if has_other_words or (image is None) != (before.thumbnail is None):
            self._thumbnail.setVisible(image is not None)
            self.update()
        if image is not None and image is not before.thumbnail:
            across, down = _THUMBNAIL.width() / image.width(), _THUMBNAIL.height() / image.height()
            self._thumbnail.setPixmap(QPixmap.fromImage(image))
            self._thumbnail.setTransform(QTransform.fromScale(across, down))

    def put(self, x: int, y: int) -> None:
        self.place, self.area = (x, y), self.body.translated(x, y)
        self.setPos(x, y)

    @property
    def box(self) -> Box:
        return self._outline.box(self.place)

    def port_place(self, name: str, *, output: bool) -> Point:
        """In the scene."""
        return self._outline.port_place(name, output=output, corner=self.place)

    def paint(
        self, painter: QPainter, option: QStyleOptionGraphicsItem, widget: QWidget | None = None
    ) -> None:
        self.draw(painter, plain=False)

    def draw(self, painter: QPainter, *, plain: bool) -> None:
        """`plain` leaves out the selection, problems and what a run shows."""
        colours, face = theme.colours, self.face
        alert, selected = (None, False) if plain else (face.alert, self.selected)
        outline, header = _outlines(self.body.height())
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        if face.layer and face.layer.family is Family.BLOCK:  # A stack of cards.
            painter.setPen(QColor(colours.border))
            painter.setBrush(QColor(colours.raised))
            painter.drawPath(outline.translated(4, 4))
        painter.fillPath(outline, QColor(colours.canvas if face.node.bypassed else colours.raised))
        painter.fillPath(header, theme.translucent(face.hue, 0.42))
        edge = QColor(colours.accent if selected else alert or colours.border)
        style = Qt.PenStyle.DashLine if face.node.bypassed else Qt.PenStyle.SolidLine
        painter.strokePath(outline, QPen(edge, 2 if selected or alert else 1, style))
        self._draw_wire_labels(painter)
        self._draw_ports(painter)
        has_thumbnail = not plain and self.mark.thumbnail is not None
        margins = self._draw_port_names(painter)
        self._draw_text(painter, _THUMBNAIL.width() if has_thumbnail else 0, *margins)
        if not plain:
            self._draw_mark(painter)
        if alert:
            _draw_pill(painter, QRectF(-9, -9, 18, 18), alert, "!", 13)

    def _draw_ports(self, painter: QPainter) -> None:
        painter.setPen(QPen(QColor(theme.colours.canvas), 1.5))
        painter.setBrush(QColor(self.face.hue))
        for output, ports in ((False, self.face.inputs), (True, self.face.outputs)):
            for port in ports:
                radius = QPointF(_PORT_RADIUS, _PORT_RADIUS * (2 if port.merges else 1))
                centre = QPointF(*self._outline.port_place(port.name, output=output))
                rect = QRectF(centre - radius, centre + radius)
                painter.drawRoundedRect(rect, _PORT_RADIUS, _PORT_RADIUS)

    def _draw_port_names(self, painter: QPainter) -> list[float]:
        """Inside the node, on each side that has several ports. Gives the room that each took."""
        face, advance = self.face, _metrics(9).horizontalAdvance
        sides = [
            [p.name for p in ports] if ports[1:] else [] for ports in (face.inputs, face.outputs)
        ]
        painter.setFont(theme.font(9))
        if spare := self._outline.spare_input:  # Outside, and below where any shape is written.
            sides[0], (_, y) = [], self._outline.port_place(spare, output=False)
            painter.setPen(QColor(theme.colours.muted))
            box = QRectF(-GAP, y, GAP - 6, 12)
            painter.drawText(box, _RIGHT | _ONE_LINE, _elided(spare, box.width(), 9, False))
        wishes = [max(map(advance, names), default=0) for names in sides]
        margins = []
        for output, names, wish, other in zip(
            (False, True), sides, wishes, wishes[::-1], strict=True
        ):
            width = min(wish + 1, max(_NAMES_ROOM / 2, _NAMES_ROOM - other - 1), 44)
            margins.append(width + 6 if names else 0.0)
            if names:
                left = WIDTH - width - 11 if output else 1
                band = QRectF(left, HEADER, width + 10, self.body.height() - HEADER - 2)
                painter.fillRect(band, theme.translucent(face.hue, 0.14))
            painter.setPen(QColor(theme.colours.text))
            for name in names:
                x, y = self._outline.port_place(name, output=output)
                box = QRectF(x - 7 - width if output else 7, y - 7, width, 14)
                flags = (_RIGHT if output else _LEFT) | Qt.AlignmentFlag.AlignVCenter
                painter.drawText(box, flags | _ONE_LINE, _elided(name, width, 9, False))
        return margins

    def _draw_wire_labels(self, painter: QPainter) -> None:
        """Above each wire that leaves, its shape."""
        face, backing = self.face, theme.translucent(theme.colours.canvas, 0.9)
        painter.setPen(QColor(theme.colours.muted))
        for port, shape in zip(face.outputs, face.shapes, strict=False):
            if port.name not in face.leaving:
                continue
            lines, size = [shape], 9
            if face.outputs[1:]:  # There is room for one line, which must be whole.
                size = next(
                    (n for n in (9, 8) if _metrics(n).horizontalAdvance(shape) < GAP - 4), 7
                )
            elif shape.count("×") > 1 or _metrics(size).horizontalAdvance(shape) > GAP - 6:
                lines = shape.replace("×", "×\n", 1).replace(" ", "\n").split("\n", 1)
            painter.setFont(theme.font(size))
            bottom = self._outline.port_place(port.name, output=True)[1] - (
                1 if face.outputs[2:] else 3
            )
            for number, line in enumerate(reversed(lines), 1):
                shown = _elided(line, GAP - 2, size, False)
                box = QRectF(WIDTH + 2, bottom - 11 * number, GAP - 2, 11)
                spare = (box.width() - _metrics(size).horizontalAdvance(shown)) / 2
                painter.fillRect(box.adjusted(spare, 0, -spare, 0), backing)
                painter.drawText(box, _CENTRE, shown)

    def _draw_text(self, painter: QPainter, covered: float, left: float, right: float) -> None:
        """`left` and `right` are taken by the names of ports."""
        colours, face = theme.colours, self.face
        room = WIDTH - 2 * _INSET - left - right

        def write(text: str, top: int, colour: str, side: Qt.AlignmentFlag, width: float) -> None:
            is_name = top < HEADER
            shown = _elided(text, width, *((12, True) if is_name else (11, False)))
            box = (
                QRectF(_INSET, top, width, 20) if is_name else QRectF(_INSET + left, top, room, 20)
            )
            painter.setPen(QColor(colour))
            painter.drawText(box, side | Qt.AlignmentFlag.AlignVCenter | _ONE_LINE, shown)

        painter.setFont(theme.font(12, bold=True))
        name_colour = colours.muted if face.node.bypassed else colours.text
        write(face.node.name, 1, name_colour, _LEFT, WIDTH - 2 * _INSET - covered)
        painter.setFont(theme.font(11))
        write(face.description, 23, colours.muted, _LEFT, room)
        # Several outputs have their shapes on their wires.
        shape = "" if face.outputs[1:] and face.plan else face.shape or face.state
        shape_room, advance = room, _metrics(11).horizontalAdvance
        if face.plan and face.plan.parameters:
            count = brief(face.plan.parameters)
            if advance(f"{shape}  {count} par.") < room:
                count += " par."
            if not (left or right) or advance(f"{shape} {count}") < room:
                write(count, 41, colours.muted, _RIGHT, room)
                shape_room -= advance(count) + 4
        colour = colours.text if face.plan else face.alert or colours.muted
        write(shape, 41, colour, _LEFT, shape_room)

    def _draw_mark(self, painter: QPainter) -> None:
        if self.mark.thumbnail is not None:
            painter.setPen(QColor(theme.colours.border))
            painter.setBrush(Qt.BrushStyle.NoBrush)
            painter.drawRect(_THUMBNAIL.adjusted(-0.5, -0.5, 0.5, 0.5))
        if self.mark.caption:
            room = QRectF(0, _THUMBNAIL.top(), _THUMBNAIL.left() - 4, -_THUMBNAIL.top() - 2)
            text = _metrics(11).elidedText(self.mark.caption, _ELIDE_MIDDLE, room.width())
            painter.setFont(theme.font(11))
            painter.setPen(QColor(theme.colours.text))
            painter.drawText(room, _RIGHT | Qt.AlignmentFlag.AlignVCenter, text)
        if self.mark.badge:
            metrics = _metrics(10, bold=True)
            text = metrics.elidedText(self.mark.badge, Qt.TextElideMode.ElideRight, WIDTH + 24)
            size = QSizeF(metrics.horizontalAdvance(text) + 14, 16)
            box = QRectF(QPointF((WIDTH - size.width()) / 2, self.body.height() - 4), size)
            _draw_pill(painter, box, theme.colours.warning, text, 10)


def _draw_pill(painter: QPainter, box: QRectF, colour: str, text: str, pixels: int) -> None:
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(QColor(colour))
    painter.drawRoundedRect(box, box.height() / 2, box.height() / 2)
    painter.setPen(QColor(theme.colours.canvas))
    painter.setFont(theme.font(pixels, bold=True))
    painter.drawText(box, _CENTRE, text)


@cache
def _metrics(pixels: int, *, bold: bool = False) -> QFontMetricsF:
    return QFontMetricsF(theme.font(pixels, bold=bold))


@lru_cache(4096)
def _elided(text: str, width: float, pixels: int, bold: bool) -> str:
    return _metrics(pixels, bold=bold).elidedText(text, Qt.TextElideMode.ElideRight, width)


@cache
def _outlines(height: float) -> tuple[QPainterPath, QPainterPath]:
    """Of the whole node, and of its header."""
    outline, band = QPainterPath(), QPainterPath()
    outline.addRoundedRect(QRectF(0, 0, WIDTH, height), 6, 6)
    band.addRect(0, 0, WIDTH, HEADER)
    return outline, outline.intersected(band)

"""The diagram as a figure: dark on white, cropped to the network, without the editor's marks."""

import math
from pathlib import Path

from PySide6.QtCore import QBuffer, QMarginsF, QRectF, QSizeF, Qt
from PySide6.QtGui import QImage, QPageSize, QPaintDevice, QPainter, QPdfWriter
from PySide6.QtSvg import QSvgGenerator

from layerloom.runtime.base.errors import UserError
from layerloom.runtime.base.files import replacing
from layerloom_gui import theme
from layerloom_gui.canvas.node_item import GAP, NodeItem
from layerloom_gui.canvas.note_item import NoteItem
from layerloom_gui.canvas.scene import Scene
from layerloom_gui.canvas.wire_item import casing_pen, wire_pen

KINDS = {".svg": "SVG image (*.svg)", ".pdf": "PDF (*.pdf)", ".png": "PNG image (*.png)"}
_DOTS_PER_INCH = 96
_PNG_SCALE = 3
_MOST_PIXELS = 60_000_000


def save_picture(scene: Scene, path: Path) -> None:
    suffix, area = path.suffix.lower(), QRectF()
    if suffix not in KINDS:
        raise UserError(f"{path.name} must end in .svg, .pdf or .png.")
    if not _layers(scene):
        raise UserError("There are no layers to draw.")
    for node in _layers(scene):
        area |= node.area.adjusted(-12, -12, GAP + 4 if node.face.leaving else 12, 12)
    for wire in scene.wires.values():
        area |= wire.area
    buffer = QBuffer()
    buffer.open(QBuffer.OpenModeFlag.WriteOnly)
    with theme.using(theme.PAPER):
        {".svg": _write_svg, ".pdf": _write_pdf, ".png": _write_png}[suffix](scene, area, buffer)
    with replacing(path) as temporary:
        temporary.write_bytes(buffer.data().data())


def _layers(scene: Scene) -> list[NodeItem]:
    return [each for each in scene.nodes.values() if not isinstance(each, NoteItem)]


def _write_svg(scene: Scene, area: QRectF, buffer: QBuffer) -> None:
    page = QSvgGenerator()
    page.setOutputDevice(buffer)
    page.setResolution(_DOTS_PER_INCH)
    page.setSize(area.size().toSize())
    page.setViewBox(QRectF(0, 0, area.width(), area.height()))
    page.setTitle(scene.editor.block or scene.editor.project.title)
    _draw(scene, area, page)


def _write_pdf(scene: Scene, area: QRectF, buffer: QBuffer) -> None:
    page = QPdfWriter(buffer)
    page.setResolution(_DOTS_PER_INCH)
    size: QSizeF = area.size() / _DOTS_PER_INCH
    page.setPageSize(QPageSize(size, QPageSize.Unit.Inch, "", QPageSize.SizeMatchPolicy.ExactMatch))
    page.setPageMargins(QMarginsF())
    page.setTitle(scene.editor.block or scene.editor.project.title)
    _draw(scene, area, page)


def _write_png(scene: Scene, area: QRectF, buffer: QBuffer) -> None:
    scale = min(_PNG_SCALE, math.sqrt(_MOST_PIXELS / (area.width() * area.height())))
    image = QImage((area.size() * scale).toSize(), QImage.Format.Format_RGB32)
    image.fill(Qt.GlobalColor.white)
    _draw(scene, area, image, scale)
    image.save(buffer, "PNG")  # type: ignore[call-overload]


def _draw(scene: Scene, area: QRectF, page: QPaintDevice, scale: float = 1) -> None:
    with QPainter(page) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.scale(scale, scale)
        painter.translate(-area.topLeft())
        for wire in sorted(scene.wires.values(), key=lambda each: each.is_detour):
            if wire.is_detour:
                painter.strokePath(wire.casing, casing_pen())
            painter.strokePath(wire.path(), wire_pen(theme.colours.wire, 1.5))
        for node in _layers(scene):
            painter.save()
            painter.translate(node.pos())
            node.draw(painter, plain=True)
            painter.restore()

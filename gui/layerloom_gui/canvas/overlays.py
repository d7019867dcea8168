"""What floats over the canvas: the minimap, the breadcrumbs, remarks and the first hint."""

from functools import partial

from PySide6.QtCore import QPoint, QPointF, QRect, QRectF, Qt, QTimer
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPixmap, QTransform
from PySide6.QtWidgets import QFrame, QLabel, QToolButton, QWidget

from layerloom_gui import preferences, theme
from layerloom_gui.canvas.overview import draw_overview
from layerloom_gui.canvas.viewport import Viewport
from layerloom_gui.state.editor import Editor
from layerloom_gui.widgets import label, literal, restyle, row

_MARGIN = 8
_REMARK_MILLISECONDS = 7000
_HINT = (
    "Start with “input”, go on with layers such as “conv 32 3” or “dense 128”, and end with "
    "“output”.\n\nYou can also drag layers from the palette, or drop a data file here."
)


class Minimap(QWidget):
    """It appears when part of the diagram is out of view. A click or a drag goes there."""

    def __init__(self, view: Viewport) -> None:
        super().__init__(view)
        self._view = view
        self._picture: QPixmap | None = None
        self.setAccessibleName("Minimap")
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.resize(160, 96)
        self.hide()
        view.moved.connect(self.refresh)
        view.diagram.redrawn.connect(self._redraw)

    def refresh(self) -> None:
        view, bounds = self._view, self._view.diagram.bounds
        is_partial = not (bounds.isNull() or view.shown_area.contains(bounds))
        self.move(view.width() - self.width() - _MARGIN, view.height() - self.height() - _MARGIN)
        self.setVisible(is_partial and preferences.is_on("minimap"))
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        colours, frame = theme.colours, QRectF(self.rect()).adjusted(0.5, 0.5, -0.5, -0.5)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QColor(colours.border))
            painter.setBrush(theme.translucent(colours.window, 0.92))
            painter.drawRoundedRect(frame, 6, 6)
            painter.drawPixmap(0, 0, self._drawn())
            painter.setPen(QColor(colours.accent))
            painter.setBrush(theme.translucent(colours.accent, 0.12))
            shown = self._from_scene().mapRect(self._view.shown_area)
            painter.drawRect(shown & frame.adjusted(2, 2, -2, -2))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self._view.look_at(self._from_scene().inverted()[0].map(event.position()), self._view.zoom)

    def _redraw(self) -> None:
        self._picture = None
        self.refresh()

    def _drawn(self) -> QPixmap:
        if self._picture is None:
            diagram = self._view.diagram
            self._picture = QPixmap(self.size() * self.devicePixelRatio())
            self._picture.setDevicePixelRatio(self.devicePixelRatio())
            self._picture.fill(Qt.GlobalColor.transparent)
            with QPainter(self._picture) as painter:
                painter.setTransform(self._from_scene())
                draw_overview(painter, diagram.nodes.values(), [])
        return self._picture

    def _from_scene(self) -> QTransform:
        bounds, room = self._view.diagram.bounds, QRectF(self.rect()).adjusted(8, 8, -8, -8)
        scale = min(room.width() / max(1, bounds.width()), room.height() / max(1, bounds.height()))
        shift: QPointF = room.center() - bounds.center() * scale
        return QTransform(scale, 0, 0, scale, shift.x(), shift.y())


class Breadcrumbs(QFrame):
    """The way back out of the blocks that the user has entered."""

    def __init__(self, parent: QWidget, editor: Editor) -> None:
        super().__init__(parent)
        self._editor = editor
        self._titles: list[str] = []
        self.setObjectName("floating")
        self.setAccessibleName("Path to this block")
        self._row = row(margin=2, spacing=0)
        self.setLayout(self._row)
        self.move(_MARGIN, _MARGIN)
        self.hide()
        editor.changed.connect(self._refresh)
        editor.place_changed.connect(self._refresh)

    def _refresh(self) -> None:
        editor = self._editor
        titles = [editor.project.title, *editor.trail()] if editor.entered else []
        if titles == self._titles:
            return
        self._titles = titles
        while (item := self._row.takeAt(0)) and (old := item.widget()):
            old.hide()
            old.deleteLater()
        for depth, title in enumerate(titles):
            shown = self.fontMetrics().elidedText(title, Qt.TextElideMode.ElideMiddle, 220)
            parts: list[QWidget] = [label(f" {shown} ", "heading")]
            if depth < len(editor.entered):
                crumb = QToolButton()
                crumb.setText(literal(shown))
                crumb.setFocusPolicy(Qt.FocusPolicy.NoFocus)
                crumb.clicked.connect(partial(self._go_up, depth))
                parts = [crumb, label("›", "muted")]
            for part in parts:
                self._row.addWidget(part)
                part.show()
        self.adjustSize()
        self.setVisible(bool(titles))

    def _go_up(self, depth: int) -> None:
        entered = self._editor.entered
        self._editor.go_to(entered[:depth], entered[depth : depth + 1])


class Remark(QLabel):
    """Why something cannot be done: beside the pointer, or for a while at the top."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent, wordWrap=True, textFormat=Qt.TextFormat.PlainText)
        self._canvas = parent
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.setProperty("remark", True)
        self._timer = QTimer(self, singleShot=True, interval=_REMARK_MILLISECONDS)
        self._timer.timeout.connect(self.hide)
        self.hide()

    def say(self, text: str, style: str = "error", beside: QPoint | None = None) -> None:
        self.setText(text)
        restyle(self, style)
        room = self._canvas.size()
        width = min(380, room.width(), self.fontMetrics().horizontalAdvance(text) + 32)
        self.resize(width, self.heightForWidth(width))
        corner = beside + QPoint(16, 28) if beside else QPoint((room.width() - width) // 2, _MARGIN)
        if beside and corner.y() + self.height() > room.height():
            corner.setY(beside.y() - 28 - self.height())
        self.move(max(0, min(corner.x(), room.width() - width)), max(0, corner.y()))
        self.setVisible(bool(text))
        self.raise_()
        if beside:
            self._timer.stop()
        else:
            self._timer.start()


def draw_hint(painter: QPainter, view: QRect) -> None:
    """What to do with an empty canvas."""
    area = view.adjusted(32, view.height() // 2 - 56, -32, 0)
    flags = Qt.AlignmentFlag.AlignHCenter | Qt.TextFlag.TextWordWrap
    painter.setPen(QColor(theme.colours.text))
    painter.setFont(theme.font(17, bold=True))
    painter.drawText(area, flags, "Press Tab to add a layer")
    painter.setPen(QColor(theme.colours.muted))
    painter.setFont(theme.font(13))
    painter.drawText(area.adjusted(0, 36, 0, 0), flags, _HINT)

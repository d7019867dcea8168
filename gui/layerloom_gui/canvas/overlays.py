"""What floats over the canvas: the breadcrumbs, remarks and the first hint."""

from functools import partial

from PySide6.QtCore import QPoint, QRect, Qt, QTimer
from PySide6.QtGui import QColor, QPainter
from PySide6.QtWidgets import QFrame, QLabel, QToolButton, QWidget

from layerloom_gui import theme
from layerloom_gui.state.editor import Editor
from layerloom_gui.widgets import label, literal, restyle, row

MARGIN = 8
_REMARK_MILLISECONDS = 7000
_HINT = (
    "Start with “input”, go on with layers such as “conv 32 3” or “dense 128”, and end with "
    "“output”.\n\nYou can also drag layers from the palette, or drop a data file here."
)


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
        self.move(MARGIN, MARGIN)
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
        corner = beside + QPoint(16, 28) if beside else QPoint((room.width() - width) // 2, MARGIN)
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

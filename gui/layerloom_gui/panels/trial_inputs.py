"""The ways to make up one sample: a drawing pad, a text box and a form."""

import numpy as np
from PySide6.QtCore import QPointF, QSize, Qt, Signal
from PySide6.QtGui import QColor, QImage, QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QComboBox, QGridLayout, QLineEdit, QPlainTextEdit, QWidget
from superqt import QElidingLabel

from layerloom.results.prompts import Prompt
from layerloom_gui import theme
from layerloom_gui.panels.fields import Combo
from layerloom_gui.widgets import STRETCH, Scroller, button, column, row, tooltip

_PAD, _BRUSH = 168, 15
_WIDTH = 560
_MOST_BLANKS = 200
_MOST_IN_ONE_COLUMN = 20  # as many as a small screen has lines for


class Entry(QWidget):
    given = Signal(object)
    emptied = Signal()

    def announce(self) -> None:
        """Give what it holds, if anything."""
        raise NotImplementedError


class DrawingEntry(Entry):
    def __init__(self, is_dark: bool) -> None:
        super().__init__()
        self.pad = _Pad(is_dark)
        self.setLayout(column(self.pad, button("Clear", self._clear), STRETCH, spacing=6))
        self.pad.drawn.connect(self.announce)

    def announce(self) -> None:
        pixels = np.array(self.pad.image.constBits()).reshape(_PAD, -1)[:, :_PAD]
        if np.ptp(pixels):
            self.given.emit(pixels)

    def _clear(self) -> None:
        self.pad.clear()
        self.emptied.emit()


class _Pad(QWidget):
    drawn = Signal()

    def __init__(self, is_dark: bool) -> None:
        super().__init__()
        self.setFixedSize(QSize(_PAD, _PAD))
        self.setCursor(Qt.CursorShape.CrossCursor)
        self.setAccessibleName("Drawing pad")
        self.setToolTip("Draw with the left button, and rub out with the right")
        self._paper, self._ink = map(QColor, ("black", "white") if is_dark else ("white", "black"))
        self._last = QPointF()
        self.image = QImage(_PAD, _PAD, QImage.Format.Format_Grayscale8)
        self.clear()

    def clear(self) -> None:
        self.image.fill(self._paper)
        self.update()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._last = event.position() + QPointF(0.1, 0)  # so that a click leaves a dot
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        colour = self._paper if event.buttons() & Qt.MouseButton.RightButton else self._ink
        with QPainter(self.image) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QPen(colour, _BRUSH, Qt.PenStyle.SolidLine, Qt.PenCapStyle.RoundCap))
            painter.drawLine(self._last, event.position())
        self._last = event.position()
        self.update()
        self.drawn.emit()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.drawImage(0, 0, self.image)
            painter.setPen(QColor(theme.colours.border))
            painter.drawRect(0, 0, _PAD - 1, _PAD - 1)


class TextEntry(Entry):
    def __init__(self) -> None:
        super().__init__()
        self.setFixedWidth(_WIDTH * 3 // 4)
        self.box = QPlainTextEdit(placeholderText="Type here", tabChangesFocus=True)
        self.box.setAccessibleName("Text to try")
        self.setLayout(row(self.box))
        self.box.textChanged.connect(self.announce)

    def announce(self) -> None:
        if self.box.toPlainText().strip():
            self.given.emit(self.box.toPlainText())
        else:
            self.emptied.emit()


class RowEntry(Entry):
    """It starts as the data's first row."""

    def __init__(self, prompt: Prompt) -> None:
        super().__init__()
        self.setFixedWidth(_WIDTH)
        self.fields: dict[str, QLineEdit | QComboBox] = {}
        grid = QGridLayout()
        grid.setContentsMargins(4, 0, 8, 0)
        grid.setVerticalSpacing(4)
        sides = 1 if len(prompt.blanks) <= _MOST_IN_ONE_COLUMN else 2
        for index, blank in enumerate(prompt.blanks):
            field: QLineEdit | QComboBox
            if blank.choices:
                field = Combo()
                field.addItems(["", *blank.choices])
                field.setCurrentText(blank.example)
                field.activated.connect(self.announce)
            else:
                field = QLineEdit(blank.example, placeholderText="missing", cursorPosition=0)
                field.textEdited.connect(self.announce)
            field.setAccessibleName(blank.name)
            name = QElidingLabel()
            name.setTextFormat(Qt.TextFormat.PlainText)
            name.setText(blank.name)
            name.setToolTip(tooltip(blank.name))
            name.setFixedWidth(200 if sides == 1 else 132)
            line, side = divmod(index, sides)
            grid.addWidget(name, line, 2 * side)
            grid.addWidget(field, line, 2 * side + 1)
            self.fields[blank.name] = field
        scroller = Scroller()
        scroller.fill(column(grid, STRETCH))
        self.setLayout(row(scroller))

    def announce(self) -> None:
        fields = self.fields.items()
        self.given.emit(
            {n: f.text() if isinstance(f, QLineEdit) else f.currentText() for n, f in fields}
        )


def entry_for(prompt: Prompt) -> Entry | None:
    if prompt.kind == "row" and len(prompt.blanks) <= _MOST_BLANKS:
        return RowEntry(prompt)
    if prompt.kind == "drawing":
        return DrawingEntry(prompt.is_dark)
    return TextEntry() if prompt.kind == "text" else None

"""A search box that pops up over a list: type, choose with the arrow keys, press Enter."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from PySide6.QtCore import (
    QEvent,
    QModelIndex,
    QObject,
    QPersistentModelIndex,
    QPoint,
    QRectF,
    QSize,
    Qt,
)
from PySide6.QtGui import QCloseEvent, QColor, QKeyEvent, QMouseEvent, QPainter
from PySide6.QtWidgets import (
    QApplication,
    QFrame,
    QLineEdit,
    QListWidget,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QWidget,
)
from shiboken6 import isValid

from layerloom_gui import theme
from layerloom_gui.widgets import column, label, restyle

_WIDTH, _ROW, _ROWS = 400, 26, 8
_MOST_SHOWN = 200
_STEPS = {Qt.Key.Key_Down: 1, Qt.Key.Key_Up: -1, Qt.Key.Key_PageDown: 8, Qt.Key.Key_PageUp: -8}


class Choice(NamedTuple):
    title: str
    run: Callable[[], object] | None  # if None, `help` says why it cannot be chosen
    detail: str = ""
    hue: str = ""
    help: str = ""
    synonyms: str = ""  # further words that find it


Source = Callable[[str], Sequence[Choice]]


def among(choices: Sequence[Choice]) -> Source:
    """Those that hold every word typed; first those in which the words begin the title's."""

    def matching(text: str) -> list[Choice]:
        words = text.lower().split()

        def distance(choice: Choice) -> tuple[bool, bool, int]:
            title = choice.title.lower()
            misses = sum(f" {word}" not in f" {title}" for word in words)
            return title != text.strip().lower(), not title.startswith(words[0]), misses

        texts = ((each, f"{each.title} {each.detail} {each.synonyms}".lower()) for each in choices)
        found = [each for each, text in texts if all(word in text for word in words)]
        return sorted(found, key=distance) if words else found

    return matching


class Picker(QFrame):
    """It lies within the window. A popup window would depend on the system's rules for focus."""

    def __init__(
        self,
        parent: QWidget,
        prompt: str,
        source: Source,
        attempt: Callable[[Callable[[], object]], object],
    ) -> None:
        """`attempt` is given the `run` of what is chosen."""
        super().__init__(parent.window())
        self._window, self._came_from = parent.window(), parent.window().focusWidget()
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setObjectName("picker")
        self.setFixedWidth(_WIDTH)
        self._source, self._watched = source, QApplication.instance() or self
        self._attempt = attempt
        self.choices: Sequence[Choice] = []
        self.line = QLineEdit(placeholderText=prompt)
        self.line.setAccessibleName(prompt)
        self.list = QListWidget()
        self.list.setAccessibleName("Matches")
        self.list.setItemDelegate(_Row(self))
        self.list.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.list.setFrameShape(QFrame.Shape.NoFrame)
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.list.setMouseTracking(True)
        self.help = label(style="muted", wrap=True)
        self.help.setFont(theme.font(11))
        self.help.setFixedHeight(44)
        self.help.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.setLayout(column(self.line, self.list, self.help, margin=8))
        self.help.setVisible(any(each.help for each in source("")))
        self.line.textChanged.connect(self._search)
        self.list.currentRowChanged.connect(self._explain)
        self.list.itemEntered.connect(self.list.setCurrentItem)
        self.list.itemClicked.connect(self._choose)
        self._search("")

    def pop_up(self, corner: QPoint) -> None:
        """As near to this point of the screen as keeps it within the window."""
        corner, room = self._window.mapFromGlobal(corner), self._window.size() - self.size()
        self.move(
            max(0, min(corner.x(), room.width() - 8)), max(0, min(corner.y(), room.height() - 8))
        )
        self.show()
        self.raise_()
        self.line.setFocus()
        self._watched.installEventFilter(self)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key = Qt.Key(event.key())
        if key in _STEPS:
            self._step(_STEPS[key])
        elif key in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self._choose()
        elif key == Qt.Key.Key_Escape:
            self.close()

    def focusNextPrevChild(self, forwards: bool) -> bool:
        self._step(1 if forwards else -1)
        return True

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.ShortcutOverride and self.line.hasFocus():
            event.accept()  # Nothing behind it should change while it is open.
        elif event.type() == QEvent.Type.MouseButtonPress and isinstance(event, QMouseEvent):
            inside = self.rect().contains(self.mapFromGlobal(event.globalPosition().toPoint()))
            if not (inside or QApplication.activePopupWidget()):
                self.close()
        return False

    def closeEvent(self, event: QCloseEvent) -> None:
        self._watched.removeEventFilter(self)
        if self.line.hasFocus() and self._came_from and isValid(self._came_from):
            self._came_from.setFocus()

    def _step(self, rows: int) -> None:
        if self.choices:
            self.list.setCurrentRow((self.list.currentRow() + rows) % len(self.choices))

    def _search(self, text: str) -> None:
        self.list.clear()
        self.choices = self._source(text)[:_MOST_SHOWN]
        self.list.addItems([each.title for each in self.choices] or ["Nothing matches"])
        self.list.setCurrentRow(0 if self.choices else -1)
        self.list.setFixedHeight(_ROW * min(_ROWS, self.list.count()))
        self.adjustSize()

    def _explain(self, row: int) -> None:
        choice = self.choices[row] if 0 <= row < len(self.choices) else None
        self.help.setText(choice.help if choice else "")
        restyle(self.help, "error" if choice and choice.run is None else "muted")

    def _choose(self) -> None:
        if self.choices and (run := self.choices[self.list.currentRow()].run):
            self.close()
            self._attempt(run)


class _Row(QStyledItemDelegate):
    def __init__(self, picker: Picker) -> None:
        super().__init__(picker)
        self._picker = picker

    def sizeHint(
        self, option: QStyleOptionViewItem, index: QModelIndex | QPersistentModelIndex
    ) -> QSize:
        return QSize(0, _ROW)

    def paint(
        self,
        painter: QPainter,
        option: QStyleOptionViewItem,
        index: QModelIndex | QPersistentModelIndex,
    ) -> None:
        colours, choices = theme.colours, self._picker.choices
        choice = choices[index.row()] if choices else Choice(index.data(), None)
        box, metrics = QRectF(option.rect), option.fontMetrics
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(Qt.PenStyle.NoPen)
        if choices and option.state & QStyle.StateFlag.State_Selected:
            painter.setBrush(theme.translucent(colours.accent, 0.25))
            painter.drawRoundedRect(box, 4, 4)
        box.adjust(8, 0, -8, 0)
        if choice.hue:
            painter.setBrush(QColor(choice.hue))
            painter.drawRoundedRect(QRectF(box.left(), box.center().y() - 5, 10, 10), 3, 3)
            box.adjust(18, 0, 0, 0)
        room = int(box.width())
        for text, colour, side in (
            (
                choice.title,
                colours.text if choice.run else colours.muted,
                Qt.AlignmentFlag.AlignLeft,
            ),
            (choice.detail, colours.muted, Qt.AlignmentFlag.AlignRight),
        ):
            shown = metrics.elidedText(text, Qt.TextElideMode.ElideRight, room)
            painter.setPen(QColor(colour))
            painter.drawText(box, side | Qt.AlignmentFlag.AlignVCenter, shown)
            room -= metrics.horizontalAdvance(shown) + 12

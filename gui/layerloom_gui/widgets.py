"""Small widget helpers. Qt guesses that text is HTML, so users' text goes through these."""

import html
from collections.abc import Callable
from functools import cache
from typing import TypeVar

import qtawesome
from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QIcon, QKeyEvent, QKeySequence
from PySide6.QtWidgets import (
    QApplication,
    QBoxLayout,
    QFrame,
    QHBoxLayout,
    QLabel,
    QLayout,
    QLineEdit,
    QMessageBox,
    QPushButton,
    QScrollArea,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from layerloom_gui import theme

STRETCH = None
Part = QWidget | QLayout | None
Box = TypeVar("Box", bound=QBoxLayout)


def label(text: str = "", style: str = "", *, wrap: bool = False) -> QLabel:
    widget = QLabel()
    widget.setTextFormat(Qt.TextFormat.PlainText)
    widget.setText(text)
    widget.setObjectName(style)
    widget.setWordWrap(wrap)
    if wrap:
        widget.setMinimumWidth(1)  # or a long path would widen its panel
        widget.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    return widget


def restyle(widget: QWidget, style: str) -> None:
    if widget.objectName() != style:
        widget.setObjectName(style)
        widget.style().unpolish(widget)
        widget.style().polish(widget)


def tooltip(text: str) -> str:
    return "<p>{}</p>".format(html.escape(text).replace("\n", "<br>")) if text else ""


def literal(text: str) -> str:
    """For a button or menu, where & would mark a shortcut."""
    return text.replace("&", "&&")


def icon(name: str, colour: str | None = None) -> QIcon:
    """In one of the theme's colours, it follows a change of theme."""
    return _icon(name, theme.token_of(colour or theme.colours.text))


@cache
def _icon(name: str, token: str) -> QIcon:
    colours = {"color": theme.following(token), "color_disabled": theme.following("border")}
    made: QIcon = qtawesome.icon(f"mdi6.{name}", options=[colours])
    return made


def tool(picture: str, text: str, action: Callable[[], object]) -> QToolButton:
    """A small button that shows only a picture."""
    widget = QToolButton()
    widget.setObjectName("small")
    widget.setText(literal(text))
    widget.setToolTip(tooltip(text))
    widget.setIcon(icon(picture, theme.colours.muted))
    widget.setAccessibleName(text)
    widget.clicked.connect(lambda: action())
    return widget


def button(text: str, action: Callable[[], object], style: str = "") -> QPushButton:
    widget = QPushButton(literal(text))
    widget.setObjectName(style)
    widget.setAutoDefault(False)
    widget.clicked.connect(lambda: action())
    return widget


def row(*parts: Part, margin: int = 0, spacing: int = 8) -> QHBoxLayout:
    return _filled(QHBoxLayout(), parts, margin, spacing)


def column(*parts: Part, margin: int = 0, spacing: int = 8) -> QVBoxLayout:
    return _filled(QVBoxLayout(), parts, margin, spacing)


def holding(layout: QLayout) -> QWidget:
    widget = QWidget()
    widget.setLayout(layout)
    return widget


def is_window_key(event: QEvent) -> bool:
    """Whether Qt is asking the focused widget if it wants undo, redo or Ctrl+E for itself."""
    keys = QKeySequence.StandardKey
    if event.type() != QEvent.Type.ShortcutOverride or not isinstance(event, QKeyEvent):
        return False
    exports = QKeySequence(event.keyCombination()) == QKeySequence("Ctrl+E")
    return exports or event.matches(keys.Undo) or event.matches(keys.Redo)


class LineEdit(QLineEdit):
    """Leaves undo to the project, unless there is typing of its own to undo."""

    def setText(self, text: str | None) -> None:
        super().setText(text)
        if not self.hasFocus():
            self.setCursorPosition(0)  # or a long text would show only its end

    def take_typed(self) -> str | None:
        """What the user has typed since it was last taken or set, if anything."""
        was_modified = self.isModified()
        self.setModified(False)
        return self.text().strip() if was_modified else None

    def event(self, event: QEvent) -> bool:
        return False if is_window_key(event) and not self.isModified() else super().event(event)


class Complaint(QLabel):
    """Why what was typed is refused. It is hidden until then."""

    def __init__(self) -> None:
        super().__init__(wordWrap=True, textFormat=Qt.TextFormat.PlainText)
        self.setObjectName("error")
        self.setMinimumWidth(1)
        self.hide()

    def say(self, text: str) -> None:
        self.setText(text)
        self.show()


class Scroller(QScrollArea):
    """Scrolls its content up and down only."""

    def __init__(self) -> None:
        super().__init__()
        self.setWidgetResizable(True)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)

    def fill(self, layout: QLayout) -> None:
        # The old content may be in the middle of sending the signal that replaces it.
        if old := self.takeWidget():
            old.setParent(self)
            old.hide()
            old.deleteLater()
        self.setWidget(holding(layout))


def commit_typing() -> None:
    """Toolbar buttons and shortcuts do not take the focus, so a typed value would be missed."""
    if focused := QApplication.focusWidget():
        focused.clearFocus()
        focused.setFocus()


def ask(
    parent: QWidget | None, text: str, buttons: QMessageBox.StandardButton, details: str = ""
) -> QMessageBox.StandardButton:
    box = QMessageBox(QMessageBox.Icon.Warning, "Layerloom", "", buttons, parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setText(text)
    box.setDetailedText(details)
    if buttons & QMessageBox.StandardButton.No:
        box.setDefaultButton(QMessageBox.StandardButton.No)  # A stray Enter must not consent.
    answer = QMessageBox.StandardButton(box.exec())
    box.deleteLater()
    return answer


def confirm(parent: QWidget, text: str) -> bool:
    buttons = QMessageBox.StandardButton
    return ask(parent, text, buttons.Yes | buttons.Cancel) == buttons.Yes


def show_error(parent: QWidget | None, text: str, details: str = "") -> None:
    ask(parent, text, QMessageBox.StandardButton.Ok, details)


def _filled(layout: Box, parts: tuple[Part, ...], margin: int, spacing: int) -> Box:
    layout.setContentsMargins(margin, margin, margin, margin)
    layout.setSpacing(spacing)
    for part in parts:
        if part is STRETCH:
            layout.addStretch(1)
        elif isinstance(part, QLayout):
            layout.addLayout(part)
        elif part:
            layout.addWidget(part)
    return layout

"""What was noticed about the data: each note in full, or folded to a line."""

from collections.abc import Callable, Sequence

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent, QMouseEvent
from PySide6.QtWidgets import QFrame, QLabel, QLayout
from superqt import QElidingLabel

from layerloom.data.advice.notes import Answer, Guess
from layerloom.runtime.base.errors import Caution, counted
from layerloom_gui import theme
from layerloom_gui.panels.questions import answer_controls, flowing
from layerloom_gui.widgets import STRETCH, column, icon, label, row, tooltip

_ICON = 16
_OPEN_LETTERS = 600  # Notes start open until they have about filled the page's height.


class NoteLine(QFrame):
    def __init__(self, note: str, is_open: bool) -> None:
        super().__init__()
        self.setObjectName("note")
        self.setAccessibleName(str(note))
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self._colour = theme.colours.warning if isinstance(note, Caution) else theme.colours.muted
        self._mark, self._short, self._full = QLabel(), QElidingLabel(), label(note, wrap=True)
        self._short.setTextFormat(Qt.TextFormat.PlainText)
        self._short.setText(str(note))
        self._short.setToolTip(tooltip(note))
        self._full.setTextInteractionFlags(Qt.TextInteractionFlag.NoTextInteraction)
        layout = row(column(self._mark, STRETCH), self._short, self._full, spacing=2)
        layout.setStretch(1, 1)
        layout.setStretch(2, 1)
        self.setLayout(layout)
        self._open(is_open)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._open(self._full.isHidden())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Space, Qt.Key.Key_Return):
            self._open(self._full.isHidden())
        else:
            super().keyPressEvent(event)

    def _open(self, is_open: bool) -> None:
        mark = icon("chevron-down" if is_open else "chevron-right", self._colour)
        self._mark.setPixmap(mark.pixmap(_ICON, _ICON))
        self._full.setVisible(is_open)
        self._short.setVisible(not is_open)


def note_list(notes: Sequence[str], choose: Callable[[Answer], None]) -> QLayout:
    """Warnings first, then guesses with the buttons that undo them, then the rest."""
    groups: dict[str, list[str]] = {"warning": [], "assumption": [], "note": []}
    for note in notes:
        noun = "assumption" if isinstance(note, Guess) else "note"
        groups["warning" if isinstance(note, Caution) else noun].append(note)
    layout, letters = column(spacing=4), 0
    for noun, members in ((noun, members) for noun, members in groups.items() if members):
        layout.addSpacing(8)
        style = "warning" if noun == "warning" else "muted"
        layout.addWidget(label(counted(len(members), noun), style))
        for note in members:
            letters += len(note)
            layout.addWidget(NoteLine(note, is_open=letters <= _OPEN_LETTERS))
            if isinstance(note, Guess) and note.answers:
                buttons = flowing(answer_controls(note.answers, choose, "undo"))
                buttons.setContentsMargins(_ICON + 2, 0, 0, 0)
                layout.addLayout(buttons)
    return layout

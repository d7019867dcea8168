"""What the data leaves open, as cards with their answers ready."""

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QFrame, QLabel, QLayout, QPushButton, QSizePolicy, QWidget
from superqt import QFlowLayout

from layerloom.data.advice.notes import Answer, Question
from layerloom_gui import theme
from layerloom_gui.panels.fields import Combo
from layerloom_gui.widgets import STRETCH, Scroller, button, column, icon, label, row, tooltip

_MOST_BUTTONS = 5
_BUTTON_TEXT_WIDTH, _LIST_WIDTH = 260, 280
_WIDEST_BESIDE = 680  # Wider answers go below their question.
_ICON = 20


class _AnswerList(Combo):
    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Closed, Qt's own would answer with the first entry that a key leads to."""
        if event.key() in (Qt.Key.Key_Up, Qt.Key.Key_Down) or event.text().isalnum():
            self.showPopup()
        else:
            super().keyPressEvent(event)


def answer_controls(
    answers: Sequence[Answer], choose: Callable[[Answer], None], style: str = ""
) -> list[QWidget]:
    """A button for each, or one list of them all."""
    if len(answers) <= _MOST_BUTTONS:
        return [_button(each, partial(choose, each), style) for each in answers]
    combo = _AnswerList()
    combo.setPlaceholderText("Choose…")
    combo.setAccessibleName("Answers")
    combo.addItems([each.label for each in answers])
    combo.setMaxVisibleItems(16)
    combo.setFixedWidth(_LIST_WIDTH)
    combo.activated.connect(lambda index: choose(answers[index]))
    return [combo]


def flowing(widgets: Sequence[QWidget]) -> QLayout:
    layout = QFlowLayout()
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setHorizontalSpacing(4)
    layout.setVerticalSpacing(4)
    for widget in widgets:
        layout.addWidget(widget)
    return layout


def _button(answer: Answer, action: Callable[[], None], style: str) -> QPushButton:
    elide = QPushButton().fontMetrics().elidedText
    text = elide(" ".join(answer.label.split()), Qt.TextElideMode.ElideMiddle, _BUTTON_TEXT_WIDTH)
    made = button(text, action, style)
    made.setAccessibleName(answer.label)
    made.setToolTip(tooltip(answer.label) if text != answer.label else "")
    return made


class QuestionCard(QFrame):
    def __init__(self, question: Question, choose: Callable[[Answer], None]) -> None:
        super().__init__()
        self.question = question
        self.setObjectName("blocking" if question.blocks else "question")
        self.setAccessibleName(str(question))
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        colours, mark = theme.colours, QLabel()
        look = (
            ("alert-circle", colours.error) if question.blocks else ("help-circle", colours.accent)
        )
        mark.setPixmap(icon(*look).pixmap(_ICON, _ICON))
        words = column(label(str(question), wrap=True), spacing=2)
        if question.blocks:
            words.addWidget(label("Training needs this answer.", "error"))
        layout = row(mark, words)
        layout.setContentsMargins(8, 5, 6, 5)
        layout.setStretch(1, 1)
        controls = answer_controls(question.answers, choose)
        if sum(each.sizeHint().width() for each in controls) > _WIDEST_BESIDE:
            words.addLayout(flowing(controls))
        else:
            layout.addLayout(row(*controls, spacing=4))
        self.setLayout(layout)


class QuestionList(Scroller):
    """Hidden while there is nothing to ask."""

    answered = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Questions about the data")
        self.cards: list[QuestionCard] = []
        self._height = 0
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Maximum)
        self.hide()

    def show_questions(self, questions: Sequence[Question]) -> None:
        place = self.verticalScrollBar().value()
        self.cards = [QuestionCard(each, self.answered.emit) for each in questions]
        self.fill(column(*self.cards, STRETCH, spacing=4))
        self.setVisible(bool(questions))
        self.verticalScrollBar().setValue(place)

    def point_to(self, question: str) -> None:
        """The card takes the focus, so that Tab leads to its answers and a stray key picks none."""
        for card in (each for each in self.cards if each.question == question):
            self.ensureWidgetVisible(card, 0, 0)
            card.setFocus()

    def set_height(self, height: int) -> None:
        """A fixed height would keep the panel from being made smaller."""
        self._height = height
        self.updateGeometry()

    def sizeHint(self) -> QSize:
        return QSize(0, self._height)

    def minimumSizeHint(self) -> QSize:
        return QSize(0, 0)

    def full_height(self, width: int) -> int:
        content = self.widget()
        return content.heightForWidth(width) if content and self.cards else 0

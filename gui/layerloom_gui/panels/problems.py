"""What is wrong, below the canvas, with the fix where there is one. Hidden when all is well."""

from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QMouseEvent, QResizeEvent
from PySide6.QtWidgets import QHBoxLayout, QLabel, QToolButton

from layerloom.analysis.result import Problem
from layerloom_gui import theme
from layerloom_gui.state.data import DataState
from layerloom_gui.state.editor import Editor
from layerloom_gui.widgets import STRETCH, Scroller, button, column, icon, row

_MOST_SHOWN = 20
_MOST_HEIGHT = 104


class _Message(QLabel):
    clicked = Signal()

    def __init__(self, text: str) -> None:
        super().__init__(wordWrap=True, textFormat=Qt.TextFormat.PlainText)
        self.setMinimumWidth(1)
        self.setText(text)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self.clicked.emit()


class ProblemList(Scroller):
    node_chosen = Signal(str)  # a path
    fixed = Signal()
    data_wanted = Signal()
    question_chosen = Signal(str)

    def __init__(self, editor: Editor, data: DataState) -> None:
        super().__init__()
        self.setObjectName("problems")
        self._editor, self._data = editor, data
        self.problems: list[Problem] = []
        self.hide()
        editor.changed.connect(self._refresh)
        data.changed.connect(self._refresh)

    def located(self) -> list[Problem]:
        return [each for each in self.problems if each.path]

    def fixable(self) -> list[Problem]:
        return [each for each in self.problems if each.fix]

    def show_next(self) -> None:
        paths = list(dict.fromkeys(each.path for each in self.located()))
        current = self._editor.selected_path
        self.node_chosen.emit(
            paths[(paths.index(current) + 1) % len(paths) if current in paths else 0]
        )

    def fix_current(self) -> None:
        """The selected node's problem, or else the first."""
        first = min(self.fixable(), key=lambda each: each.path != self._editor.selected_path)
        self._fix(self.problems.index(first))

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit_height()

    def _refresh(self) -> None:
        editor = self._editor
        problems = [Problem(self._data.error)] if self._data.error else []
        problems += [Problem(each) for each in self._data.questions if each.blocks]
        problems += editor.analysis.problems if editor.project.graph.nodes else []
        if problems != self.problems:
            rows = (self._row(index, each) for index, each in enumerate(problems[:_MOST_SHOWN]))
            more = len(problems) - _MOST_SHOWN
            rest = [_Message(f"and {more:,} more")] if more > 0 else []
            self.fill(column(*rows, *rest, STRETCH, margin=6, spacing=2))
            self.setVisible(bool(problems))
            self._fit_height()
        self.problems = problems

    def _fit_height(self) -> None:
        if content := self.widget():
            self.setFixedHeight(min(_MOST_HEIGHT, content.heightForWidth(self.width() - 10) + 2))

    def _row(self, index: int, problem: Problem) -> QHBoxLayout:
        is_error = problem.severity == "error"
        mark = QToolButton()
        colour = theme.colours.error if is_error else theme.colours.warning
        mark.setIcon(icon("alert-circle" if is_error else "alert", colour))
        mark.setAccessibleName(problem.severity)
        layout = row(mark, message := _Message(str(problem.message)), spacing=4)
        layout.setStretch(1, 1)
        if problem.path:
            mark.setAccessibleDescription(problem.message)
            for part in (mark, message):
                part.setToolTip("Show the node")
                part.setCursor(Qt.CursorShape.PointingHandCursor)
                part.clicked.connect(partial(self.node_chosen.emit, problem.path))
        if problem.fix:
            layout.addWidget(button(problem.fix.label, partial(self._fix, index)))
        elif problem.message == self._data.error:
            layout.addWidget(button("Choose the data", self.data_wanted.emit))
        elif problem.message in self._data.questions:
            show = partial(self.question_chosen.emit, str(problem.message))
            layout.addWidget(button("Answer…", show))
        return layout

    def _fix(self, index: int) -> None:
        if fix := self.problems[index].fix:
            self._editor.apply(
                fix.label[0].lower() + fix.label[1:], fix.apply(self._editor.project)
            )
            self.fixed.emit()

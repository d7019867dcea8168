"""The strip above the canvas that leads through a lesson, and shows how near an exercise is."""

from itertools import chain, pairwise, repeat

from PySide6.QtCore import QPoint, QRect, QSize, Signal
from PySide6.QtWidgets import QFrame, QLabel, QWidget
from superqt import QFlowLayout

from layerloom.figures.explanations.backpropagation import BIAS
from layerloom.project.teaching import LessonStep
from layerloom.workflows.course import Lesson, course
from layerloom.workflows.exercises import Rule, rules, score_in, score_rule, trains_alike
from layerloom_gui import theme
from layerloom_gui.state.editor import Editor
from layerloom_gui.state.training import Training
from layerloom_gui.views.board import Board
from layerloom_gui.widgets import button, column, holding, label, restyle, row

_TITLE_BAR, _LEAST_HEIGHT = 44, 400  # of a view's own window


class Guide(QFrame):
    def __init__(self, editor: Editor, training: Training, board: Board) -> None:
        super().__init__()
        self.setObjectName("guide")
        self.lesson, self.exercise = _Lesson(editor, training, board), _Rules()
        self._editor, self._training = editor, training
        self.setLayout(column(self.lesson, self.exercise, margin=8, spacing=4))
        for signal in (editor.opened, editor.settled, training.changed):
            signal.connect(self._refresh)
        self.hide()

    def _refresh(self) -> None:
        project, report = self._editor.project, self._training.report
        self.lesson.setVisible(bool(project.lesson))
        self.exercise.setVisible(bool(project.exercise))
        self.setVisible(bool(project.lesson or project.exercise))
        if not (exercise := project.exercise):
            return
        trained = self._training.project
        is_current = trained and not self._training.is_outdated and trains_alike(trained, project)
        score = score_in(exercise, report) if report and is_current else None
        found = [score_rule(exercise, score), *rules(exercise, project, self._editor.analysis)]
        self.exercise.show_rules(found)


class _Rules(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._labels: list[QLabel] = []
        self._flow = QFlowLayout(self)
        self._flow.setContentsMargins(0, 0, 0, 0)
        self._flow.setHorizontalSpacing(20)
        self._flow.setVerticalSpacing(2)

    def show_rules(self, found: list[Rule]) -> None:
        parts = [("Solved" if all(each.holds for each in found) else "Exercise", "heading")]
        parts += [(f"✓ {text}", "") if holds else (f"✗ {text}", "warning") for text, holds in found]
        while len(self._labels) < len(parts):
            self._labels.append(label())
            self._flow.addWidget(self._labels[-1])
        for each, (text, style) in zip(self._labels, chain(parts, repeat(("", ""))), strict=False):
            each.setText(text)
            restyle(each, style)


class _Lesson(QWidget):
    lesson_wanted = Signal(object)

    def __init__(self, editor: Editor, training: Training, board: Board) -> None:
        super().__init__()
        self._editor, self._training, self._board = editor, training, board
        self.index, self._at_start = 0, (editor.project, training.monitor)
        self.count, self.text = label(style="heading"), label(wrap=True)
        self._try = button("Try the solution", self._try_weights, "primary")
        self._back = button("‹ Back", lambda: self._go(self.index - 1))
        self._next = button("Next step ›", lambda: self._go(self.index + 1))
        self._onward = button("", lambda: self.lesson_wanted.emit(self._following()), "primary")
        buttons = holding(row(self._try, self._back, self._next, self._onward, spacing=4))
        self.setLayout(layout := row(self.count, self.text, buttons))
        layout.setStretch(1, 1)
        editor.opened.connect(lambda: self._go(0))
        for signal in (editor.settled, training.changed, training.ticked):
            signal.connect(self._notice)
        board.explored.connect(self._explored)

    @property
    def step(self) -> LessonStep | None:
        """None once the lesson is over."""
        return next(iter(self._editor.project.lesson[self.index :]), None)

    def _go(self, index: int) -> None:
        steps, self.index = self._editor.project.lesson, index
        self._at_start = self._editor.project, self._training.monitor
        step = self.step
        self.count.setText(f"{index + 1} of {len(steps)}" if step else "✓")
        self.text.setText(step.text if step else "That is the end of this lesson.")
        following = None if step else self._following()
        self._onward.setText(f"Next: {following.title} ›" if following else "")
        self._onward.setVisible(bool(following))
        self._try.setVisible(bool(step and step.weights))
        self._back.setEnabled(index > 0)
        self._next.setVisible(bool(step))
        if step and step.node in self._editor.project.graph.by_id():
            self._editor.select([step.node])
        self._board.put_back(but=step.view if step else "")
        if step and step.view:
            self._board.point_to(step.view, self._room())

    def _following(self) -> Lesson | None:
        """In the course, unless this lesson is its last or a teacher's own."""
        if not (steps := self._editor.project.lesson):
            return None
        return next((later for each, later in pairwise(course()) if each.steps == steps), None)

    def _room(self) -> QRect:
        """Over the canvas, so that the step's text and the other views stay in sight."""
        corner = self.mapToGlobal(QPoint(0, self.height() + _TITLE_BAR))
        height = self._board.mapToGlobal(QPoint()).y() - corner.y() - _TITLE_BAR
        return QRect(corner, QSize(self.width(), max(height, theme.zoomed(_LEAST_HEIGHT))))

    def _notice(self) -> None:
        if not (step := self.step):
            return
        training, (project, monitor) = self._training, self._at_start
        has_run = training.monitor is not monitor and bool(training.report) and not training.active
        is_done = {
            "trained": has_run,
            "compared": has_run and len(training.compared) == len(project.variants),
            "stepped": training.active and training.monitor.paused and training.monitor.progress,
            "edited": self._editor.project != project,
            "tried": training.monitor.watch.weights,
        }
        if is_done.get(step.until):
            self._go(self.index + 1)

    def _explored(self, view: str) -> None:
        """The view stays as it is, so that the user can go on looking."""
        if (step := self.step) and (step.until, step.view) == ("explored", view):
            self.count.setText(f"{self.index + 1} of {len(self._editor.project.lesson)} ✓")

    def _try_weights(self) -> None:
        assert self.step
        self._board.try_weights(
            {
                (name, unit, BIAS if given == len(values) - 1 else given): value
                for name, rows in self.step.weights.items()
                for unit, values in enumerate(rows)
                for given, value in enumerate(values)
            }
        )

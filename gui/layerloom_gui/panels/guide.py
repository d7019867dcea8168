"""The strip above the canvas that leads through a lesson, and shows how near an exercise is."""

from PySide6.QtWidgets import QFrame, QWidget

from layerloom.figures.explanations.backpropagation import BIAS
from layerloom.project.teaching import LessonStep
from layerloom.workflows.exercises import rules, score_in, score_rule
from layerloom_gui.state.editor import Editor
from layerloom_gui.state.training import Training
from layerloom_gui.views.board import Board
from layerloom_gui.widgets import button, column, holding, label, restyle, row


class Guide(QFrame):
    def __init__(self, editor: Editor, training: Training, board: Board) -> None:
        super().__init__()
        self.setObjectName("guide")
        self.lesson, self.exercise = _Lesson(editor, training, board), label(wrap=True)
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
        is_current = trained and (trained.graph.wires, trained.recipe) == (
            project.graph.wires,
            project.recipe,
        )
        score = score_in(exercise, report) if report and is_current else None
        found = [score_rule(exercise, score), *rules(exercise, project, self._editor.analysis)]
        is_solved = all(each.holds for each in found)
        marks = "    ".join(f"{'✓' if each.holds else '✗'} {each.text}" for each in found)
        self.exercise.setText(f"{'Solved' if is_solved else 'Exercise'}:    {marks}")
        restyle(self.exercise, "heading" if is_solved else "")


class _Lesson(QWidget):
    def __init__(self, editor: Editor, training: Training, board: Board) -> None:
        super().__init__()
        self._editor, self._training, self._board = editor, training, board
        self.index, self._at_start = 0, (editor.project, training.monitor)
        self.count, self.text = label(style="heading"), label(wrap=True)
        self._try = button("Try the solution", self._try_weights, "primary")
        self._back = button("‹ Back", lambda: self._go(self.index - 1))
        self._next = button("Next step ›", lambda: self._go(self.index + 1))
        buttons = holding(row(self._try, self._back, self._next, spacing=4))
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
        self.text.setText(
            step.text if step else "That is the end of this lesson. Ctrl+T has the next."
        )
        self._try.setVisible(bool(step and step.weights))
        self._back.setEnabled(index > 0)
        self._next.setVisible(bool(step))
        if step and step.node in self._editor.project.graph.by_id():
            self._editor.select([step.node])
        if step and step.view:
            self._board.point_to(step.view)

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

"""Setting an exercise, and marking its hand-ins."""

from pathlib import Path

from PySide6.QtWidgets import QDialog, QLineEdit, QWidget

from layerloom.project.teaching import Exercise
from layerloom.runtime.base.errors import UserError
from layerloom.workflows.exercises import with_exercise
from layerloom_gui.choosing import choose_folder, typed_path
from layerloom_gui.dialogs.command import CommandDialog
from layerloom_gui.panels.form import Form, add_row
from layerloom_gui.state.editor import Editor
from layerloom_gui.widgets import STRETCH, button, column, commit_typing, holding, label, row

_ADVICE = (
    "Students see how near they are. Hand it out with Pack, and keep your own copy: marking takes "
    "the rules and the data from that."
)


class ExerciseDialog(QDialog):
    def __init__(self, parent: QWidget, editor: Editor) -> None:
        super().__init__(parent)
        self.setWindowTitle("Set an exercise")
        self.setMinimumWidth(520)
        self._editor, self._exercise = editor, editor.project.exercise or Exercise()
        self.form = Form(Exercise)
        self.form.show_values(dict(self._exercise))
        self.form.edited.connect(self._change)
        remove = button("Remove the exercise", self._remove)
        remove.setVisible(bool(editor.project.exercise))
        buttons = row(
            remove, STRETCH, button("Cancel", self.reject), button("Set", self._set, "primary")
        )
        self.setLayout(column(self.form, label(_ADVICE, "muted", wrap=True), buttons, margin=16))
        self.finished.connect(self.deleteLater)

    def _change(self, name: str, value: object) -> None:
        self._exercise = self._exercise.changed(**{name: value})
        self.form.show_values(dict(self._exercise))

    def _set(self) -> None:
        commit_typing()
        try:
            self._editor.apply(
                "set the exercise", with_exercise(self._editor.project, self._exercise)
            )
        except UserError as error:
            self.form.complaint.say(str(error))
        else:
            self.accept()

    def _remove(self) -> None:
        self._editor.apply("remove the exercise", self._editor.project.replace(exercise=None))
        self.accept()


class MarkDialog(CommandDialog):
    def __init__(self, parent: QWidget, exercise: Path) -> None:
        super().__init__(parent, "Mark")
        self._exercise, self.folder = exercise, QLineEdit()
        self.folder.setAccessibleName("Hand-ins")
        line = holding(row(self.folder, button("Browse…", self._choose)))
        add_row(self.form, "Hand-ins", line, "The folder with the students' projects or packs.")
        self.add_destination(exercise.with_name("marks.csv"))

    def arguments(self, out: Path) -> list[str] | None:
        if not self.folder.text().strip():
            self.say("Choose the folder with the hand-ins.", "error")
            return None
        folder = str(typed_path(self.folder.text()))
        return ["mark", folder, f"--exercise={self._exercise}", f"--out={out}"]

    def _choose(self) -> None:
        if folder := choose_folder(self):
            self.folder.setText(str(folder))

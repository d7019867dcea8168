"""A dialog that runs one `layerloom` command, where a slow job cannot hold up the window."""

from contextlib import suppress
from pathlib import Path

from PySide6.QtCore import QProcess
from PySide6.QtGui import QFontDatabase
from PySide6.QtWidgets import QDialog, QLineEdit, QPlainTextEdit, QProgressBar, QWidget

from layerloom.project.user_code import UserCode
from layerloom.results.wording import run_title
from layerloom.runs.folder import Run
from layerloom.runtime.errors import UserError
from layerloom.workflows.custom_nodes import python_of_run
from layerloom_gui.choosing import choose_destination, last_folder
from layerloom_gui.panels.fields import Combo
from layerloom_gui.panels.form import add_row, form_layout
from layerloom_gui.state.commands import start_command
from layerloom_gui.state.custom_code import ask_to_run
from layerloom_gui.widgets import STRETCH, button, column, confirm, holding, label, restyle, row


class CommandDialog(QDialog):
    def __init__(self, parent: QWidget, verb: str, runs: list[Run] | None = None) -> None:
        """With `runs`, the command is about a model, which the user chooses among them."""
        super().__init__(parent)
        self.setWindowTitle(verb)
        self.setMinimumWidth(600)
        self.model = Combo()
        for run in runs or ():
            self.model.addItem(run_title(run), str(run.folder))
        self.destination = QLineEdit()
        self.form = form_layout()
        if runs is not None:
            add_row(self.form, "Model", self.model, "Each run holds the weights of its best epoch.")
        self.outcome = label(wrap=True)
        self.outcome.setMinimumHeight(48)
        self.details = QPlainTextEdit(readOnly=True)
        self.details.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
        self.details.setAccessibleName("Details")
        self.details.setFixedHeight(144)
        self.details.hide()
        self._out = Path()
        self._busy = QProgressBar(minimum=0, maximum=0, textVisible=False)
        self._busy.hide()
        self.start = button(verb, self._start, "primary")
        self.start.setDefault(True)
        buttons = row(STRETCH, button("Close", self.reject), self.start)
        parts = self.form, self._busy, self.outcome, self.details
        self.setLayout(column(*parts, STRETCH, buttons, margin=16))
        self._process = QProcess(self)
        self._process.finished.connect(self._finished)
        self._process.errorOccurred.connect(lambda: self._finished(1))
        self.finished.connect(self._abandon)

    def arguments(self, out: Path) -> list[str] | None:
        """The command's words, or None after saying what is missing."""
        raise NotImplementedError

    def python_to_run(self) -> list[UserCode]:
        """That of the chosen model's Custom nodes."""
        with suppress(UserError, OSError):  # The command will explain.
            if folder := self.model.currentData():
                return python_of_run(Run(Path(folder)).project())
        return []

    def succeeded(self, out: Path) -> None:
        """Called once the command has written `out`."""

    def add_destination(self, suggestion: Path) -> None:
        self.destination.setText(str(suggestion))
        self.destination.setAccessibleName("Save as")
        line = holding(row(self.destination, button("Browse…", self._browse)))
        add_row(self.form, "Save as", line, "Where to write the result.")

    def say(self, text: str, style: str = "") -> None:
        first, _, rest = text.partition("\n") if text.count("\n") > 2 else (text, "", "")
        self.outcome.setText(first)
        self.details.setPlainText(rest)
        self.details.setVisible(bool(rest))
        restyle(self.outcome, style)
        # A dialog does not grow by itself for text that wraps.
        self.resize(self.width(), max(self.height(), self.heightForWidth(self.width())))

    def _browse(self) -> None:
        if path := choose_destination(self, "Save as", Path(self.destination.text())):
            self.destination.setText(str(path))

    def _start(self) -> None:
        if not self.destination.text().strip():
            self.say("Say where to save it.", "error")
            return
        out = typed_path(self.destination.text())
        if out.exists() and not confirm(self, f"{out} already exists. Replace it?"):
            return
        if (arguments := self.arguments(out)) and ask_to_run(self, python := self.python_to_run()):
            arguments += ["--allow-python"] * bool(python)
            self._out = out
            self.start.setEnabled(False)
            self._busy.show()
            self.say("Working…", "muted")
            start_command(self._process, arguments)

    def _finished(self, status: int) -> None:
        process = self._process
        streams = (process.readAllStandardOutput(), process.readAllStandardError())
        results, remarks = (bytes(each.data()).decode(errors="replace") for each in streams)
        self.start.setEnabled(True)
        self._busy.hide()
        if status == 0 and process.exitStatus() == QProcess.ExitStatus.NormalExit:
            self.say((results + remarks).strip())
            self.succeeded(self._out)
        else:
            self.say((remarks.strip() or process.errorString()).splitlines()[-1], "error")

    def _abandon(self) -> None:
        self._process.kill()
        self._process.waitForFinished()
        self.deleteLater()


def typed_path(text: str) -> Path:
    return last_folder() / Path(text.strip()).expanduser()

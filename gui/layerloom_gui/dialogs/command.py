"""A dialog that runs one `layerloom` command, where a slow job cannot hold up the window."""

import sys
from pathlib import Path

from PySide6.QtCore import QProcess
from PySide6.QtWidgets import QDialog, QLineEdit, QProgressBar, QWidget

from layerloom.results.wording import run_title
from layerloom.runs.folder import Run
from layerloom_gui.choosing import choose_destination, last_folder
from layerloom_gui.panels.fields import Combo
from layerloom_gui.panels.form import add_row, form_layout
from layerloom_gui.widgets import STRETCH, button, column, confirm, holding, label, restyle, row


class CommandDialog(QDialog):
    def __init__(self, parent: QWidget, verb: str, runs: list[Run]) -> None:
        super().__init__(parent)
        self.setWindowTitle(verb)
        self.setMinimumWidth(600)
        self.model = Combo()
        for run in runs:
            self.model.addItem(run_title(run), str(run.folder))
        self.destination = QLineEdit()
        self.form = form_layout()
        add_row(self.form, "Model", self.model, "Each run holds the weights of its best epoch.")
        self.outcome = label(wrap=True)
        self.outcome.setMinimumHeight(48)
        self._busy = QProgressBar(minimum=0, maximum=0, textVisible=False)
        self._busy.hide()
        self.start = button(verb, self._start, "primary")
        self.start.setDefault(True)
        buttons = row(STRETCH, button("Close", self.reject), self.start)
        self.setLayout(column(self.form, self._busy, self.outcome, STRETCH, buttons, margin=16))
        self._process = QProcess(self)
        self._process.finished.connect(self._finished)
        self._process.errorOccurred.connect(lambda: self._finished(1))
        self.finished.connect(self._abandon)

    def arguments(self, out: Path) -> list[str] | None:
        """The command's words, or None after saying what is missing."""
        raise NotImplementedError

    def add_destination(self, suggestion: Path) -> None:
        self.destination.setText(str(suggestion))
        self.destination.setAccessibleName("Save as")
        line = holding(row(self.destination, button("Browse…", self._browse)))
        add_row(self.form, "Save as", line, "Where to write the result.")

    def say(self, text: str, style: str = "") -> None:
        self.outcome.setText(text)
        restyle(self.outcome, style)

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
        if arguments := self.arguments(out):
            self.start.setEnabled(False)
            self._busy.show()
            self.say("Working…", "muted")
            # -P keeps files in the working folder from being imported.
            self._process.start(sys.executable, ["-P", "-X", "utf8", "-m", "layerloom", *arguments])

    def _finished(self, status: int) -> None:
        process = self._process
        streams = (process.readAllStandardError(), process.readAllStandardOutput())
        text = "".join(bytes(each.data()).decode(errors="replace") for each in streams).strip()
        self.start.setEnabled(True)
        self._busy.hide()
        if status == 0 and process.exitStatus() == QProcess.ExitStatus.NormalExit:
            self.say(text)
        else:
            self.say(text.splitlines()[-1] if text else process.errorString(), "error")

    def _abandon(self) -> None:
        self._process.kill()
        self._process.waitForFinished()
        self.deleteLater()


def typed_path(text: str) -> Path:
    return last_folder() / Path(text.strip()).expanduser()

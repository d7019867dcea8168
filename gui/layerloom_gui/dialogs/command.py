"""A dialog that runs one `layerloom` command, where a slow job cannot hold up the window."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import pairwise
from pathlib import Path

from PySide6.QtWidgets import QDialog, QLineEdit, QPlainTextEdit, QProgressBar, QWidget

from layerloom.project.user_code import UserCode
from layerloom.results.wording import run_title
from layerloom.runs.folder import Run
from layerloom.runtime.base.errors import UserError, explain
from layerloom.runtime.base.files import ADD_FORCE
from layerloom.workflows.custom_nodes import python_of_run
from layerloom_gui import theme
from layerloom_gui.choosing import choose_destination, typed_path
from layerloom_gui.overwriting import may_replace, require_safe
from layerloom_gui.panels.fields import Combo
from layerloom_gui.panels.form import add_row, form_layout
from layerloom_gui.state.commands import Command
from layerloom_gui.state.custom_code import ask_to_run
from layerloom_gui.widgets import STRETCH, button, column, confirm, holding, label, restyle, row


class CommandDialog(QDialog):
    writes_project = False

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
        self.details.setFont(theme.code_font())
        self.details.setAccessibleName("Details")
        self.details.setFixedHeight(144)
        self.details.hide()
        self._allow_python = False
        self._done: Callable[[str], None] = self.say
        self._insist: Callable[[], None] = self._start
        self._busy = QProgressBar(minimum=0, maximum=0, textVisible=False)
        self._busy.hide()
        self.start = button(verb, self._start, "primary")
        self.start.setDefault(True)
        self._leave = button("Close", self.reject)
        buttons = row(STRETCH, self._leave, self.start)
        parts = self.form, self._busy, self.outcome, self.details
        self.setLayout(column(*parts, STRETCH, buttons, margin=16))
        self._command = Command(self)
        self._command.succeeded.connect(self._succeeded)
        self._command.failed.connect(self._failed)
        self.finished.connect(self._closed)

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
        """As the last row that takes the keyboard."""
        self.destination.setText(str(suggestion))
        self.destination.setAccessibleName("Save as")
        line = holding(row(self.destination, browse := button("Browse…", self._browse)))
        add_row(self.form, "Save as", line, "Where to write the result.")
        for earlier, later in pairwise((browse, self.details, self._leave, self.start)):
            self.setTabOrder(earlier, later)

    def say(self, text: str, style: str = "", details: str = "") -> None:
        self.outcome.setText(text)
        self.details.setPlainText(details)
        self.details.setVisible(bool(details))
        restyle(self.outcome, style)
        # A dialog does not grow by itself for text that wraps.
        self.resize(self.width(), max(self.height(), self.heightForWidth(self.width())))

    def run(self, words: list[str], doing: str, done: Callable[[str], None]) -> None:
        """`done` is given what the command printed, if it succeeds."""
        self._done = done
        self._show_busy(True)
        self.say(doing, "muted")
        self._command.start(words, allow_python=self._allow_python)

    def _browse(self) -> None:
        if path := choose_destination(self, "Save as", Path(self.destination.text())):
            self.destination.setText(str(path))

    def _start(self) -> None:
        if not self.destination.text().strip():
            self.say("Say where to save it.", "error")
            return
        out = typed_path(self.destination.text())
        if (arguments := self.arguments(out)) is None:
            return
        try:
            require_safe(self, out, is_project=self.writes_project)
        except (UserError, OSError) as error:
            self.say(explain(error), "error")
            return
        if may_replace(self, out) and ask_to_run(self, python := self.python_to_run()):
            self._allow_python = bool(python)
            self._write(arguments, out, force=out.is_file())

    def _write(self, arguments: list[str], out: Path, *, force: bool) -> None:
        self._insist = partial(self._write, arguments, out, force=True)
        words = [*arguments, "--force"] if force else arguments
        self.run(words, "Working…", partial(self._written, out))

    def _written(self, out: Path, printed: str) -> None:
        first, _, rest = printed.partition("\n") if printed.count("\n") > 2 else (printed, "", "")
        self.say(first, details=rest)
        if self.isVisible():
            self.succeeded(out)

    def _show_busy(self, is_busy: bool) -> None:
        self.start.setEnabled(not is_busy)
        self.model.setEnabled(not is_busy)
        self._busy.setVisible(is_busy)
        self._leave.setText("Cancel" if is_busy else "Close")

    def _succeeded(self, printed: str) -> None:
        self._show_busy(False)
        self._done(printed)

    def _failed(self, reason: str, remarks: str) -> None:
        self._show_busy(False)
        # Only the command can tell which files of a folder it would replace.
        if reason.endswith(ADD_FORCE) and self.isVisible():
            self.say("Nothing was written.", "muted")
            if confirm(self, f"{reason.removesuffix(ADD_FORCE)}Go ahead?"):
                self._insist()
        else:
            self.say(reason, "error", "" if remarks.strip() == reason else remarks)

    def _closed(self) -> None:
        """A command that is cut short first removes what it had half written."""
        if self._command.is_running:
            self._command.succeeded.connect(self.deleteLater)
            self._command.failed.connect(self.deleteLater)
            self._command.interrupt()
        else:
            self.deleteLater()

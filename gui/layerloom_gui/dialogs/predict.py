"""Predict a file or folder to CSV."""

from itertools import islice
from pathlib import Path

from PySide6.QtWidgets import QLineEdit, QPlainTextEdit, QWidget

from layerloom.runs.folder import Run
from layerloom_gui.choosing import choose_file, choose_folder
from layerloom_gui.dialogs.command import CommandDialog, typed_path
from layerloom_gui.panels.form import add_row
from layerloom_gui.widgets import button, holding, row

_LINES_SHOWN = 50


class PredictDialog(CommandDialog):
    def __init__(self, parent: QWidget, runs: list[Run], stem: Path) -> None:
        super().__init__(parent, "Predict", runs)
        self.input = QLineEdit(placeholderText="A file or folder like the training data")
        self.input.setAccessibleName("Input")
        line = row(
            self.input,
            button("File…", lambda: self._use(choose_file(self, "Choose the file to predict"))),
            button("Folder…", lambda: self._use(choose_folder(self))),
        )
        add_row(self.form, "Input", holding(line), "The target column may be absent.")
        self.add_destination(stem.with_name(f"{stem.name}-predictions.csv"))
        self.details.setLineWrapMode(QPlainTextEdit.LineWrapMode.NoWrap)
        self.input.setFocus()

    def arguments(self, out: Path) -> list[str] | None:
        if not self.input.text().strip():
            self.say("Choose the file or folder to predict.", "error")
            return None
        source = typed_path(self.input.text())
        return ["predict", self.model.currentData(), str(source), "--out", str(out)]

    def succeeded(self, out: Path) -> None:
        with out.open(encoding="utf-8-sig") as file:
            rows = "".join(islice(file, _LINES_SHOWN))
        self.say(self.outcome.text(), details=f"{self.details.toPlainText()}\n\n{rows}".strip())

    def _use(self, path: Path | None) -> None:
        if path:
            self.input.setText(str(path))

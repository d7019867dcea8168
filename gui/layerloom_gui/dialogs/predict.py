"""Predict a file or folder to CSV."""

import csv
from contextlib import suppress
from itertools import count, islice, zip_longest
from pathlib import Path

from PySide6.QtCore import QRegularExpression
from PySide6.QtWidgets import QCheckBox, QLineEdit, QPlainTextEdit, QWidget

from layerloom.results.input_columns import can_keep_columns
from layerloom.runs.folder import Run
from layerloom.runtime.base.errors import UserError
from layerloom.runtime.base.files import is_occupied
from layerloom_gui.choosing import choose_file, choose_folder, typed_path
from layerloom_gui.dialogs.command import CommandDialog
from layerloom_gui.panels.form import add_row
from layerloom_gui.widgets import button, holding, row

_LINES_SHOWN, _WIDEST_CELL = 50, 32


class InputDialog(CommandDialog):
    """For a command that applies a model to a file or folder, and writes a CSV file."""

    def __init__(self, parent: QWidget, verb: str, runs: list[Run]) -> None:
        super().__init__(parent, verb, runs)
        self.input = QLineEdit(placeholderText="A file or folder like the training data")
        self.input.setAccessibleName("Input")
        line = row(
            self.input,
            button("File…", lambda: self._use(choose_file(self, "Choose the input"))),
            button("Folder…", lambda: self._use(choose_folder(self))),
        )
        add_row(self.form, "Input", holding(line), "The target column may be absent.")
        self.details.setLineWrapMode(QPlainTextEdit.LineWrapMode.NoWrap)
        self.input.setFocus()

    def source(self) -> Path | None:
        """The input, or None after saying that it is missing."""
        if not self.input.text().strip():
            self.say("Choose the file or folder to read.", "error")
            return None
        return typed_path(self.input.text())

    def succeeded(self, out: Path) -> None:
        # A cell can be too long for the reader, and the file is then left unshown.
        with suppress(csv.Error), out.open(encoding="utf-8-sig", newline="") as file:
            rows = _aligned(list(islice(csv.reader(file), _LINES_SHOWN)))
            self.say(self.outcome.text(), details=f"{self.details.toPlainText()}\n\n{rows}".strip())
            # The answers follow the input's own columns, often out of sight.
            self.details.find(QRegularExpression(r"(?<=  )prediction\S* *"))

    def _use(self, path: Path | None) -> None:
        if path:
            self.input.setText(str(path))


class PredictDialog(InputDialog):
    def __init__(self, parent: QWidget, runs: list[Run], stem: Path) -> None:
        super().__init__(parent, "Predict", runs)
        self.keeps_columns = QCheckBox("Repeat a table's columns, and flag values beyond training")
        self.keeps_columns.setChecked(True)
        add_row(self.form, "Columns", self.keeps_columns, "Otherwise the file has answers alone.")
        self._runs = {str(each.folder): each for each in runs}
        self.over_time = QCheckBox("A row for each window, with its start and end")
        add_row(self.form, "Over time", self.over_time, "For long recordings.")
        self.pictures = QCheckBox("Save the masks, boxes or images")
        add_row(self.form, "Pictures", self.pictures, "In a new folder, named like the table.")
        self.model.currentIndexChanged.connect(self._offer_options)
        self._offer_options()
        self.add_destination(stem.with_name(f"{stem.name}-predictions.csv"))

    def arguments(self, out: Path) -> list[str] | None:
        if (source := self.source()) is None:
            return None
        flags = ["--over-time"] if self.over_time.isChecked() else []
        if self.form.isRowVisible(self.keeps_columns) and self.keeps_columns.isChecked():
            flags += ["--keep-columns", "--flag-outside"]
        if self.pictures.isChecked():
            folders = (out.with_name(out.stem + (f"-{n}" if n > 1 else "")) for n in count(1))
            folder = next(each for each in folders if each != out and not is_occupied(each))
            flags += ["--images", str(folder)]
        return ["predict", self.model.currentData(), str(source), "--out", str(out), *flags]

    def _offer_options(self) -> None:
        hears = has_rows = draws = False
        with suppress(UserError, OSError, KeyError):  # Predicting will say what is wrong.
            run = self._runs[self.model.currentData()]
            fields = run.project().data_schema.fields
            hears = any(each.rate for each in fields)
            has_rows = can_keep_columns(run.encoding())
            draws = run.encoding().fields[fields[-1].name].draws
        self.form.setRowVisible(self.keeps_columns, has_rows)
        self.pictures.setChecked(draws)
        self.form.setRowVisible(self.pictures, draws)
        self.over_time.setChecked(hears and self.over_time.isChecked())
        self.form.setRowVisible(self.over_time, hears)


def _aligned(rows: list[list[str]]) -> str:
    """Each cell under its heading."""
    rows = [[_shortened(" ".join(cell.split())) for cell in each] for each in rows]
    widths = [max(map(len, cells)) for cells in zip_longest(*rows, fillvalue="")]
    return "\n".join("  ".join(map(str.ljust, each, widths)).rstrip() for each in rows)


def _shortened(cell: str) -> str:
    return cell if len(cell) <= _WIDEST_CELL else f"{cell[: _WIDEST_CELL - 1]}…"

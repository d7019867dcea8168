"""How one column's cells are read, and the settings that overrule it."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QWidget

from layerloom.data.dataset import ColumnReading
from layerloom.project.data_settings import ColumnOptions
from layerloom_gui.panels.form import Form
from layerloom_gui.widgets import STRETCH, column, commit_typing, label

_WIDTH = 440


class ColumnDialog(QDialog):
    edited = Signal(object)  # the new ColumnOptions

    def __init__(self, parent: QWidget, reading: ColumnReading, options: ColumnOptions) -> None:
        super().__init__(parent)
        self.setWindowTitle("How the column is read")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._before = self._options = options
        self.form = Form(ColumnOptions)
        self.form.show_values(dict(options))
        # One that was set for another role stays in sight, so that it can be taken back.
        unset = {key for key, value in options if value == getattr(ColumnOptions(), key)}
        self.form.hide_settings(idle := unset - set(ColumnOptions.used_by(reading.role)))
        self.form.edited.connect(self._change)
        kinds = QDialogButtonBox.StandardButton
        buttons = QDialogButtonBox(kinds.Ok | kinds.Cancel)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        heading = label(reading.name, "heading", wrap=True)
        present = label(f"Now: {reading.spelling or 'not read.'}", wrap=True)
        hints = [
            label(f"{each.label}: {each.help}", "muted", wrap=True)
            for each in ColumnOptions.described().values()
            if each.kind == "text" and each.name not in idle
        ]
        self.setLayout(column(heading, present, self.form, *hints, STRETCH, buttons, margin=16))
        self.resize(_WIDTH, self.heightForWidth(_WIDTH))

    def accept(self) -> None:
        commit_typing()
        if self._options != self._before:
            self.edited.emit(self._options)
        super().accept()

    def _change(self, name: str, value: object) -> None:
        self._options = self._options.changed(**{name: value})
        self.form.show_values(dict(self._options))

"""How one column's cells are read, and the settings that overrule it."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QWidget

from layerloom.project.data_settings import ColumnOptions, ColumnRole
from layerloom_gui.panels.form import Form
from layerloom_gui.widgets import STRETCH, column, commit_typing, label

_WIDTH = 440


class ColumnDialog(QDialog):
    """Once it is accepted, `options` holds the user's choices."""

    def __init__(
        self, parent: QWidget, name: str, role: ColumnRole, now: str, options: ColumnOptions
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle("How the column is read")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.options = options
        self.form = Form(ColumnOptions)
        self.form.show_values(dict(options))
        # One that was set for another role stays in sight, so that it can be taken back.
        unset = {key for key, value in options if value == getattr(ColumnOptions(), key)}
        self.form.hide_settings(idle := unset - set(ColumnOptions.used_by(role)))
        self.form.edited.connect(self._change)
        kinds = QDialogButtonBox.StandardButton
        buttons = QDialogButtonBox(kinds.Ok | kinds.Cancel)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        heading, present = label(name, "heading", wrap=True), label(now, wrap=True)
        hints = [
            label(f"{each.label}: {each.help}", "muted", wrap=True)
            for each in ColumnOptions.described().values()
            if each.kind == "text" and each.name not in idle
        ]
        self.setLayout(column(heading, present, self.form, *hints, STRETCH, buttons, margin=16))
        self.resize(_WIDTH, self.heightForWidth(_WIDTH))

    def accept(self) -> None:
        commit_typing()
        super().accept()

    def _change(self, name: str, value: object) -> None:
        self.options = self.options.changed(**{name: value})
        self.form.show_values(dict(self.options))

"""Typed shapes, which stand in for the data until there is some."""

from PySide6.QtWidgets import QWidget

from layerloom.project.schema import DataField
from layerloom.runtime.base.errors import UserError
from layerloom_gui.panels.form import add_row, form_layout
from layerloom_gui.state.editor import Editor
from layerloom_gui.widgets import Complaint, LineEdit, column, label

_HELP = {
    "input": "A number of columns such as 20, or channels×height×width such as 3×32×32.",
    "target": "Such as 10 classes, or the shape of the numbers to predict, such as 1.",
}


class TypedShape(QWidget):
    def __init__(self, editor: Editor, field: DataField, caption: str) -> None:
        super().__init__()
        self._editor, self._field = editor, field
        self.line = LineEdit(field.describe())
        self._complaint = Complaint()
        form = form_layout()
        add_row(form, caption, self.line, _HELP[field.role])
        hint = label(_HELP[field.role], "muted", wrap=True)
        self.setLayout(column(form, hint, self._complaint, spacing=4))
        self.line.editingFinished.connect(self._commit)
        editor.changed.connect(self._refresh)

    def _refresh(self) -> None:
        self._field = (
            self._editor.project.data_schema.find(self._field.name, "input") or self._field
        )
        self.line.setText(self._field.describe())
        self._complaint.hide()

    def _commit(self) -> None:
        if not self.line.isModified():
            return
        project = self._editor.project
        try:
            field = self._field.retyped(self.line.text())
        except UserError as error:
            self._refresh()
            self._complaint.say(str(error))
        else:
            schema = project.data_schema.with_field(field)
            self._editor.apply("change shape", project.replace(data_schema=schema))

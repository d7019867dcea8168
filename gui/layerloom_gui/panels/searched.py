"""The settings that a sweep will vary, each with its range or list."""

from functools import partial

from PySide6.QtCore import QEvent
from PySide6.QtWidgets import QWidget

from layerloom.experiments.space import knobs, mark, marked, usual_values
from layerloom.runtime.base.errors import UserError
from layerloom_gui.panels.fields import Combo
from layerloom_gui.state.editor import Editor
from layerloom_gui.widgets import (
    STRETCH,
    Complaint,
    LineEdit,
    Scroller,
    column,
    label,
    row,
    tool,
    tooltip,
)

_HINT = (
    "A list, such as 16, 32, 64, or a range, such as 0.001..0.1. Add log or linear to a range to "
    "choose its scale."
)


class _Adder(Combo):
    """Filled when it opens, since a large network has thousands of settings."""

    def __init__(self, editor: Editor) -> None:
        super().__init__()
        self._editor = editor
        self.setPlaceholderText("Add a setting to search…")
        self.setAccessibleName("Add a setting to search")
        self.setMaxVisibleItems(20)

    def fill(self) -> None:
        project = self._editor.project
        taken = {knob.name for knob, _ in marked(project)}
        self.offer([(name, name) for name in knobs(project) if name not in taken], None)

    def showPopup(self) -> None:
        self.fill()
        super().showPopup()

    def focusInEvent(self, event: QEvent) -> None:
        self.fill()


class SearchedList(QWidget):
    def __init__(self, editor: Editor) -> None:
        super().__init__()
        self._editor = editor
        self.fields: dict[str, LineEdit] = {}
        self.adder, self._rows = _Adder(editor), Scroller()
        self.complaint = Complaint()
        self.setLayout(column(self.adder, self._rows, self.complaint, spacing=4))
        self.adder.activated.connect(lambda: self.add(self.adder.currentData()))
        editor.changed.connect(self._refresh)

    def add(self, name: str) -> None:
        """With usual values, unless it has some. They are selected for typing over."""
        if name not in self.fields:
            self._mark(name, usual_values(self._editor.project, name))
        self.adder.setCurrentIndex(-1)
        if field := self.fields.get(name):
            field.setFocus()
            field.selectAll()

    def showEvent(self, event: QEvent) -> None:
        self._refresh()

    def _refresh(self) -> None:
        if not self.isVisible():
            return
        self.complaint.hide()
        texts = {knob.name: text for knob, text in marked(self._editor.project)}
        if list(texts) != list(self.fields):
            self.fields, rows = {name: LineEdit() for name in texts}, []
            for name, field in self.fields.items():
                field.setAccessibleName(f"Values of {name}")
                field.setToolTip(tooltip(_HINT))
                field.editingFinished.connect(partial(self._typed, name, field))
                caption = label(name, wrap=True)
                caption.setFixedWidth(124)
                remove = tool("close", f"Stop searching {name}", partial(self._mark, name, ""))
                rows.append(row(caption, field, remove, spacing=4))
            self._rows.fill(column(*rows, STRETCH, spacing=2))
        for name, text in texts.items():
            self.fields[name].setText(text)

    def _typed(self, name: str, field: LineEdit) -> None:
        if (text := field.take_typed()) is not None:
            self._mark(name, text)

    def _mark(self, name: str, values: str) -> None:
        try:
            self._editor.apply(f"search {name}", mark(self._editor.project, name, values))
        except UserError as error:
            self._refresh()
            self.complaint.say(str(error))

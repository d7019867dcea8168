"""A lesson's variants: keep the present settings as one, and rename, use or remove the others."""

import itertools
from collections.abc import Callable
from functools import partial

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from layerloom.project import lessons
from layerloom.project.document import Project
from layerloom.runtime.base.errors import UserError
from layerloom_gui.state.editor import Editor
from layerloom_gui.widgets import LineEdit, button, column, label, row, tool

_HINT = "Keep two or more, and Compare variants trains each and plots them together."
_MOST_DIFFERENCES = 6


class VariantList(QWidget):
    def __init__(self, editor: Editor) -> None:
        super().__init__()
        self._editor = editor
        self.rows: list[_Row] = []
        self._list = column()
        self._hint = label(_HINT, "muted", wrap=True)
        keep = button("Keep present settings as a variant", self.keep)
        self.setLayout(column(label("Variants", "heading"), self._list, keep, self._hint))
        editor.changed.connect(self._refresh)

    def keep(self) -> None:
        project = self._editor.project
        taken = {each.name.casefold() for each in project.variants}
        names = (f"Variant {n}" for n in itertools.count(len(taken) + 1))
        name = next(each for each in names if each.casefold() not in taken)
        self._editor.apply("keep variant", lessons.keep_variant(project, name))
        if self.isVisible():
            self.rows[-1].name.setFocus()
            self.rows[-1].name.selectAll()

    def showEvent(self, event: QShowEvent) -> None:
        self._refresh()

    def _refresh(self) -> None:
        if not self.isVisible():
            return
        count = len(self._editor.project.variants)
        while len(self.rows) > count:
            self.rows[-1].hide()
            self.rows.pop().deleteLater()
        while len(self.rows) < count:
            self.rows.append(_Row(self._editor, len(self.rows)))
            self._list.addWidget(self.rows[-1])
            self.rows[-1].show()
        for each in self.rows:
            each.refresh()
        self._hint.setVisible(count < 2)


class _Row(QWidget):
    def __init__(self, editor: Editor, index: int) -> None:
        super().__init__()
        self._editor, self._index = editor, index
        self.name = LineEdit()
        self.name.setAccessibleName("Name of the variant")
        self.name.editingFinished.connect(self._rename)
        self.about = label(style="muted", wrap=True)
        tools = (
            tool(picture, text, partial(self._apply, step, edit))
            for picture, text, step, edit in (
                ("import", "Use its settings", "use variant", lessons.adopt_variant),
                (
                    "content-save-outline",
                    "Replace with present settings",
                    "replace variant",
                    _replace,
                ),
                ("close", "Remove the variant", "remove variant", lessons.remove_variant),
            )
        )
        self.setLayout(column(row(self.name, *tools, spacing=2), self.about, spacing=2))

    def refresh(self) -> None:
        project = self._editor.project
        variant = project.variants[self._index]
        self.name.setText(variant.name)
        try:
            found = lessons.differences(project, variant)
        except UserError as error:
            found = [f"it cannot be used: {error}"]
        more = (
            f" and {len(found) - _MOST_DIFFERENCES} more" if len(found) > _MOST_DIFFERENCES else ""
        )
        self.about.setText(", ".join(found[:_MOST_DIFFERENCES]) + more or "the present settings")

    def _rename(self) -> None:
        if (name := self.name.take_typed()) is not None:
            self._apply("rename variant", partial(lessons.rename_variant, name=name))
            self.refresh()

    def _apply(self, step: str, edit: Callable[[Project, int], Project]) -> None:
        editor = self._editor
        editor.attempt(lambda: editor.apply(step, edit(editor.project, self._index)))


def _replace(project: Project, index: int) -> Project:
    return lessons.keep_variant(project, project.variants[index].name, index)

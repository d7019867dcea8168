"""The text of a note."""

from PySide6.QtCore import Signal
from PySide6.QtGui import QFocusEvent
from PySide6.QtWidgets import QPlainTextEdit, QWidget

from layerloom.project import edits
from layerloom_gui.panels.page import Page, heading
from layerloom_gui.state.editor import Editor
from layerloom_gui.widgets import column


class _Text(QPlainTextEdit):
    left = Signal()

    def focusOutEvent(self, event: QFocusEvent) -> None:
        super().focusOutEvent(event)
        self.left.emit()


class NotePage(Page):
    """What was typed becomes one undo step when the focus leaves."""

    def __init__(self, editor: Editor) -> None:
        super().__init__(editor)
        self._path, self._node_id = editor.entered, str(self.subject(editor))
        self._text = _Text(tabChangesFocus=True)
        self._text.setAccessibleName("Text of the note")
        self._text.left.connect(self._keep)
        self.setLayout(column(heading("Note"), self._text))

    @staticmethod
    def subject(editor: Editor) -> object:
        return editor.selected_nodes[0].id

    def refresh(self) -> None:
        self._text.setPlainText(str(self.editor.nodes[self._node_id].settings.get("text", "")))

    def first_control(self) -> QWidget:
        return self._text

    def _keep(self) -> None:
        editor, changes = self.editor, {"text": self._text.toPlainText()}
        is_there = editor.entered == self._path and self._node_id in editor.nodes
        if self._text.document().isModified() and is_there:
            editor.edit("edit note", edits.set_settings(editor.shown, self._node_id, changes))

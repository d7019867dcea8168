"""The text of a note."""

from PySide6.QtGui import QFocusEvent
from PySide6.QtWidgets import QPlainTextEdit

from layerloom.project import edits
from layerloom_gui.state.editor import Editor


class NoteEditor(QPlainTextEdit):
    """What was typed becomes one undo step when the focus leaves."""

    def __init__(self, editor: Editor, node_id: str) -> None:
        super().__init__()
        self._editor, self._node_id = editor, node_id
        self.setAccessibleName("Text of the note")
        editor.changed.connect(self._refresh)
        self._refresh()

    def focusOutEvent(self, event: QFocusEvent) -> None:
        super().focusOutEvent(event)
        project, changes = self._editor.project, {"text": self.toPlainText()}
        if self.document().isModified() and self._node_id in project.graph.by_id():
            self._editor.apply("edit note", edits.set_settings(project, self._node_id, changes))

    def _refresh(self) -> None:
        if node := self._editor.project.graph.by_id().get(self._node_id):
            self.setPlainText(str(node.settings.get("text", "")))

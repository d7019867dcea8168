"""Typing a node's name, or a note's text, where it stands."""

from PySide6.QtCore import QRectF, QSize, Qt
from PySide6.QtGui import QFocusEvent, QKeyEvent
from PySide6.QtWidgets import QPlainTextEdit

from layerloom.analysis.geometry import HEADER, WIDTH
from layerloom.project import edits
from layerloom.project.graph import NOTE, Node
from layerloom_gui import theme
from layerloom_gui.canvas.note_item import NOTE_WIDTH
from layerloom_gui.canvas.viewport import Viewport


class InPlaceEditor(QPlainTextEdit):
    """Enter or leaving keeps the text; Esc does not. In a note, Shift+Enter breaks a line."""

    def __init__(self, view: Viewport, node: Node) -> None:
        is_note = node.type == NOTE
        super().__init__(str(node.settings.get("text", "")) if is_note else node.name, view)
        self._view, self._node, self._place = view, node, view.diagram.editor.entered
        self._is_open = True
        self.setObjectName("inPlace")
        self.setAccessibleName("Text of the note" if is_note else "Name of the node")
        self.setFont(theme.font(12, bold=not is_note))
        self.setTabChangesFocus(True)
        if not is_note:
            self.setLineWrapMode(QPlainTextEdit.LineWrapMode.NoWrap)
            self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
            self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        view.moved.connect(self._cover_node)
        self._cover_node()
        self.selectAll()
        self.show()
        self.setFocus()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        breaks_line = (
            self._node.type == NOTE and event.modifiers() & Qt.KeyboardModifier.ShiftModifier
        )
        if event.key() == Qt.Key.Key_Escape:
            self._close()
        elif event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter) and not breaks_line:
            self._keep()
        else:
            super().keyPressEvent(event)
        event.accept()  # or the canvas would act on the key too

    def focusOutEvent(self, event: QFocusEvent) -> None:
        super().focusOutEvent(event)
        if event.reason() != Qt.FocusReason.PopupFocusReason:
            self._keep()

    def _cover_node(self) -> None:
        if item := self._view.diagram.nodes.get(self._node.id):
            is_note, area = self._node.type == NOTE, item.area
            size = (NOTE_WIDTH, area.height()) if is_note else (WIDTH, HEADER)
            place = self._view.mapFromScene(QRectF(area.x(), area.y(), *size)).boundingRect()
            place.setSize(place.size().expandedTo(QSize(WIDTH, 80 if is_note else HEADER + 4)))
            self.setGeometry(place)

    def _keep(self) -> None:
        editor, node, text = self._view.diagram.editor, self._node, self.toPlainText()
        if not self._close() or editor.entered != self._place or node.id not in editor.nodes:
            return
        if node.type == NOTE:
            editor.edit("edit note", edits.set_settings(editor.shown, node.id, {"text": text}))
        elif name := " ".join(text.split()):
            editor.edit("rename", edits.rename(editor.shown, node.id, name))

    def _close(self) -> bool:
        was_open, self._is_open = self._is_open, False
        if was_open:
            if self.hasFocus():
                self._view.setFocus()
            self.hide()
            self.deleteLater()
        return was_open

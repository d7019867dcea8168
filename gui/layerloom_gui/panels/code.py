"""The PyTorch source of the network, with the selected nodes' lines marked."""

from PySide6.QtGui import QShowEvent, QTextCursor, QTextFormat
from PySide6.QtWidgets import QFrame, QPlainTextEdit, QTextEdit
from superqt.utils import CodeSyntaxHighlight

from layerloom.codegen.generate import generate
from layerloom_gui import theme
from layerloom_gui.state.editor import Editor


class CodePanel(QPlainTextEdit):
    def __init__(self, editor: Editor) -> None:
        super().__init__()
        self._editor = editor
        self._lines: dict[str, list[int]] = {}
        self._highlighter: CodeSyntaxHighlight | None = None
        self.setAccessibleName("Generated code")
        self.setReadOnly(True)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setFont(theme.code_font())
        self.setLineWrapMode(QPlainTextEdit.LineWrapMode.NoWrap)
        self.setPlaceholderText("The PyTorch code appears here once the network has no errors.")
        editor.changed.connect(self._refresh)
        editor.selection_changed.connect(self._mark_selection)

    def showEvent(self, event: QShowEvent) -> None:
        if self._highlighter is None:
            style = theme.colours.code_style
            self._highlighter = CodeSyntaxHighlight(self.document(), "python", style)
        self._refresh()

    def _refresh(self) -> None:
        if not self.isVisible():
            return
        analysis = self._editor.analysis
        source = None if analysis.errors else generate(analysis, self._editor.project.title)
        text, self._lines = (source.text, source.lines) if source else ("", {})
        if text != self.toPlainText():
            scrolled = self.verticalScrollBar().value()
            self.setPlainText(text)
            self.verticalScrollBar().setValue(scrolled)
        self._mark_selection()

    def _mark_selection(self) -> None:
        marks = []
        for node_id, numbers in self._lines.items():
            for number in numbers if node_id in self._editor.selection else []:
                mark = QTextEdit.ExtraSelection()
                mark.cursor = QTextCursor(self.document().findBlockByNumber(number))
                mark.format.setBackground(theme.translucent(theme.colours.accent, 0.25))
                mark.format.setProperty(QTextFormat.Property.FullWidthSelection, True)
                marks.append(mark)
        self.setExtraSelections(marks)

"""The PyTorch source of the network. Its lines and the canvas's nodes select each other."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QShowEvent, QTextCursor, QTextFormat
from PySide6.QtWidgets import QFrame, QPlainTextEdit, QTextEdit

from layerloom.codegen.generate import generate
from layerloom_gui import theme
from layerloom_gui.state.editor import Editor


class CodePanel(QPlainTextEdit):
    nodes_chosen = Signal()

    def __init__(self, editor: Editor) -> None:
        super().__init__()
        self._editor = editor
        self._lines: dict[str, list[int]] = {}  # by path
        self._highlighted_as = ""
        self._is_leading = False  # the selection is following the cursor, not the reverse
        self.setAccessibleName("Generated code")
        self.setReadOnly(True)
        flags = Qt.TextInteractionFlag
        self.setTextInteractionFlags(flags.TextSelectableByMouse | flags.TextSelectableByKeyboard)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setFont(theme.code_font())
        self.setLineWrapMode(QPlainTextEdit.LineWrapMode.NoWrap)
        self.setPlaceholderText("The PyTorch code appears here once the network has no errors.")
        self.cursorPositionChanged.connect(self._select_nodes)
        editor.settled.connect(self._refresh)
        editor.selection_changed.connect(self._mark_selection)
        theme.follow(self, self._refresh)

    def showEvent(self, event: QShowEvent) -> None:
        self._refresh()

    def _refresh(self) -> None:
        if not self.isVisible():
            return
        self._highlight()
        analysis = self._editor.analysis
        source = None if analysis.errors else generate(analysis, self._editor.project.title)
        text, self._lines = (source.text, source.lines) if source else ("", {})
        if text != self.toPlainText():
            scrolled = self.verticalScrollBar().value()
            self.blockSignals(True)
            self.setPlainText(text)
            self.blockSignals(False)
            self.verticalScrollBar().setValue(scrolled)
        self._mark_selection()

    def _highlight(self) -> None:
        from superqt.utils import CodeSyntaxHighlight  # Pygments is slow to load.

        if (style := theme.colours.code_style) != self._highlighted_as:
            self._highlighted_as = style
            for old in self.document().findChildren(CodeSyntaxHighlight):
                old.setDocument(None)
                old.setParent(None)
            CodeSyntaxHighlight(self.document(), "python", style)

    def _mark_selection(self) -> None:
        paths = (self._editor.path_of(node.id) for node in self._editor.selected_nodes)
        numbers = sorted({number for path in paths for number in self._lines.get(path, [])})
        marks = []
        for number in numbers:
            mark = QTextEdit.ExtraSelection()
            mark.cursor = QTextCursor(self.document().findBlockByNumber(number))
            mark.format.setBackground(theme.translucent(theme.colours.accent, 0.25))
            mark.format.setProperty(QTextFormat.Property.FullWidthSelection, True)
            marks.append(mark)
        self.setExtraSelections(marks)
        bar = self.verticalScrollBar()
        in_view = range(bar.value(), bar.value() + bar.pageStep())
        if numbers and not self._is_leading and not any(each in in_view for each in numbers):
            bar.setValue(numbers[0] - bar.pageStep() // 3)

    def _select_nodes(self) -> None:
        cursor, editor = self.textCursor(), self._editor
        first, last = (
            self.document().findBlock(position).blockNumber()
            for position in (cursor.selectionStart(), cursor.selectionEnd())
        )
        paths = [p for p, lines in self._lines.items() if any(first <= n <= last for n in lines)]
        if not paths:
            return
        self._is_leading = True
        if not any(editor.path_of(node_id) in paths for node_id in editor.nodes):
            editor.go_to_path(paths[0])
        editor.select(node_id for node_id in editor.nodes if editor.path_of(node_id) in paths)
        self._is_leading = False
        self.nodes_chosen.emit()

"""What is wrong with the run on show, with its remedy: one at a time, since height is scarce."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from layerloom.runs.findings import Finding
from layerloom.runtime.base.errors import UserError
from layerloom_gui import theme
from layerloom_gui.state.editor import Editor
from layerloom_gui.state.training import Training
from layerloom_gui.widgets import button, label, literal, row


class FindingList(QWidget):
    node_chosen = Signal(str)

    def __init__(self, editor: Editor, training: Training) -> None:
        super().__init__()
        self._editor, self._training = editor, training
        self._findings: list[Finding] = []
        self._dismissed: set[str] = set()
        self._turn = 0
        self.text = label(style="warning", wrap=True)
        self.text.setFont(theme.font(12))
        self._remedy, self._next = button("", self._apply), button("", self._advance)
        reveal = button("Show", lambda: self.node_chosen.emit(self._finding.node))
        buttons = self._remedy, reveal, self._next, button("Dismiss", self._dismiss)
        for each in buttons:
            each.setStyleSheet("padding: 2px 10px;")
        layout = row(self.text, *buttons, spacing=6)
        layout.setContentsMargins(16, 6, 8, 0)
        layout.setStretch(0, 1)
        self.setLayout(layout)
        self.hide()
        training.begun.connect(self._begin)
        training.ticked.connect(self._follow)
        editor.settled.connect(self._show)

    @property
    def _finding(self) -> Finding:
        return self._findings[self._turn % len(self._findings)]

    def _begin(self) -> None:
        self._dismissed, self._turn = set(), 0
        self._follow()

    def _advance(self) -> None:
        self._turn += 1
        self._show()

    def _dismiss(self) -> None:
        self._dismissed.add(self._finding.kind)
        self._follow()

    def _apply(self) -> None:
        remedy = self._finding.remedy
        assert remedy
        rate = remedy.recipe.get("learning_rate")
        self._editor.apply("apply a remedy", remedy.apply(self._editor.project))
        if self._training.active and rate:
            self._training.set_rate(rate)
        else:
            self._editor.said.emit("Train again to see whether that helps.")

    def _follow(self) -> None:
        findings = [each for each in self._training.findings if each.kind not in self._dismissed]
        if findings != self._findings:
            self._findings = findings
            self._show()

    def _show(self) -> None:
        self.setVisible(bool(count := len(self._findings)))
        if not count:
            return
        self.text.setText(self._finding.message)
        self._next.setText(f"{self._turn % count + 1} of {count} ›")
        self._next.setVisible(count > 1)
        self._remedy.setVisible(self._finding.remedy is not None)
        if remedy := self._finding.remedy:
            try:
                is_open = remedy.apply(self._editor.project) != self._editor.project
            except UserError:  # Its node has gone.
                is_open = False
            self._remedy.setText(literal(remedy.label))
            self._remedy.setEnabled(is_open)

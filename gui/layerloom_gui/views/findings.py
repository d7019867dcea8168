"""What is wrong with the run on show, each with its remedy."""

from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from layerloom.runs.findings import Finding
from layerloom.runtime.errors import UserError
from layerloom_gui import theme
from layerloom_gui.state.editor import Editor
from layerloom_gui.state.training import Training
from layerloom_gui.widgets import button, column, label, literal, row

_MOST_SHOWN = 2


class FindingList(QWidget):
    node_chosen = Signal(str)

    def __init__(self, editor: Editor, training: Training) -> None:
        super().__init__()
        self._editor, self._training = editor, training
        self._findings: list[Finding] = []
        self._dismissed: set[str] = set()
        # The rows stay and only their words change, so a button never vanishes under a click.
        self._rows = [_Row(self, index) for index in range(_MOST_SHOWN)]
        layout = column(*self._rows, spacing=2)
        layout.setContentsMargins(16, 6, 8, 0)
        self.setLayout(layout)
        self.hide()
        training.begun.connect(self._dismissed.clear)
        training.ticked.connect(self._follow)
        editor.changed.connect(self._show)

    def reveal(self, index: int) -> None:
        self.node_chosen.emit(self._findings[index].node)

    def dismiss(self, index: int) -> None:
        self._dismissed.add(self._findings[index].kind)
        self._follow()

    def apply(self, index: int) -> None:
        remedy = self._findings[index].remedy
        assert remedy
        rate = remedy.recipe.get("learning_rate")
        self._editor.apply(remedy.label.lower(), remedy.apply(self._editor.project))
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
        self.setVisible(bool(self._findings))
        for index, each in enumerate(self._rows):
            each.setVisible(index < len(self._findings))
        for each, finding in zip(self._rows, self._findings, strict=False):
            each.text.setText(finding.message)
            each.remedy.setVisible(finding.remedy is not None)
            if remedy := finding.remedy:
                try:
                    is_open = remedy.apply(self._editor.project) != self._editor.project
                except UserError:  # Its node has gone.
                    is_open = False
                each.remedy.setText(literal(remedy.label))
                each.remedy.setEnabled(is_open)


class _Row(QWidget):
    def __init__(self, owner: FindingList, index: int) -> None:
        super().__init__()
        self.text = label(style="warning", wrap=True)
        self.text.setFont(theme.font(12))
        self.remedy = button("", partial(owner.apply, index))
        others = [
            button("Show", partial(owner.reveal, index)),
            button("Dismiss", partial(owner.dismiss, index)),
        ]
        for each in (self.remedy, *others):
            each.setStyleSheet("padding: 2px 10px;")
        layout = row(self.text, self.remedy, *others, spacing=6)
        layout.setStretch(0, 1)
        self.setLayout(layout)

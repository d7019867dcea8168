"""The final scores of the run on show, and what can be done with it."""

from collections.abc import Callable

from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QGridLayout

from layerloom.results.wording import effort, headline, score_table
from layerloom_gui import theme
from layerloom_gui.state.training import Training
from layerloom_gui.widgets import STRETCH, Scroller, button, column, label, row


class ResultsPanel(Scroller):
    def __init__(
        self, training: Training, predict: Callable[[], None], export: Callable[[], None]
    ) -> None:
        super().__init__()
        self._training, self._predict, self._export = training, predict, export
        training.changed.connect(self._refresh)

    def _refresh(self) -> None:
        run, report = self._training.run, self._training.report
        if not (run and report):
            error = self._training.error
            text = error or "The scores appear here when training ends."
            hint = label(text, "error" if error else "muted", wrap=True)
            hint.setAlignment(Qt.AlignmentFlag.AlignCenter)
            self.fill(column(hint, margin=16))
            return
        title = label(headline(report), wrap=True)
        title.setFont(theme.font(15, bold=True))
        grid = QGridLayout()
        grid.setHorizontalSpacing(32)
        for y, cells in enumerate(score_table(report)):
            for x, text in enumerate(cells):
                side = Qt.AlignmentFlag.AlignRight if x else Qt.AlignmentFlag.AlignLeft
                grid.addWidget(label(text, "" if x and y else "muted"), y, x, side)
        folder = QUrl.fromLocalFile(run.folder)
        actions = row(
            button("Predict…", self._predict),
            button("Export…", self._export),
            button("Show the run's folder", lambda: QDesktopServices.openUrl(folder)),
            STRETCH,
        )
        compared = "\n".join(f"{name}: {text}" for name, text in self._training.compared.items())
        scores = row(grid, label(compared, wrap=True), spacing=48)
        scores.setStretch(1, 1)
        details = label(effort(report), "muted", wrap=True)
        self.fill(column(title, details, scores, actions, STRETCH, margin=16, spacing=12))

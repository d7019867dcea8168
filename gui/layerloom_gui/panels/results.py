"""The final scores of the run on show, and what can be done with it."""

from collections.abc import Callable

from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QGridLayout

from layerloom.results.wording import comparison_table, effort, headline, score_table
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
        variant, compared = self._training.variant, self._training.compared
        title = label(f"{variant}: " * bool(variant) + headline(report), wrap=True)
        title.setFont(theme.font(15, bold=True))
        tables = [score_table(report), *[comparison_table(compared)] * bool(compared)]
        scores = row(*(column(_grid(each), STRETCH) for each in tables), STRETCH, spacing=64)
        folder = QUrl.fromLocalFile(run.folder)
        actions = row(
            button("Predict…", self._predict),
            button("Export…", self._export),
            button("Show the run's folder", lambda: QDesktopServices.openUrl(folder)),
            STRETCH,
        )
        details = label(effort(report), "muted", wrap=True)
        self.fill(column(title, details, actions, scores, STRETCH, margin=12))


def _grid(rows: list[list[str]]) -> QGridLayout:
    grid = QGridLayout()
    grid.setHorizontalSpacing(24)
    grid.setVerticalSpacing(2)
    for y, cells in enumerate(rows):
        for x, text in enumerate(cells):
            side = Qt.AlignmentFlag.AlignRight if x else Qt.AlignmentFlag.AlignLeft
            grid.addWidget(label(text, "" if x and y else "muted"), y, x, side)
    return grid

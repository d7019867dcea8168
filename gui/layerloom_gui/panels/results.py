"""How the run on show did: its scores beside the baselines, and the plots that explain them."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QEvent, Qt, QTimer
from PySide6.QtWidgets import QStackedLayout, QWidget

from layerloom.figures.kinds import Figure, Table
from layerloom.results.wording import comparison_table, effort, score_table
from layerloom.runs.folder import Report
from layerloom_gui.state.training import Training
from layerloom_gui.views.card import WIDTH, Card
from layerloom_gui.views.gallery import Gallery
from layerloom_gui.widgets import label, restyle

if TYPE_CHECKING:
    from layerloom.results.assessment import Assessment

_BUILD_MILLISECONDS = 400
_WIDTHS = {"confusion": 1.6, "roc": 1.5, "precision-recall": 1.5, "threshold": 1.5}


class ResultsPanel(QWidget):
    def __init__(self, training: Training) -> None:
        super().__init__()
        self._training = training
        self._asked_about: Report | None = None
        self._order: list[str] = []
        self._wanted = ""
        self.cards: dict[str, Card] = {}
        self.hint, self.shelf = label(wrap=True), Gallery()
        self.hint.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.hint.setMargin(16)
        self._pages = QStackedLayout(self)
        self._pages.addWidget(self.hint)
        self._pages.addWidget(self.shelf)
        # Importing scikit-learn while the plots are being built would hold the window up.
        self._later = QTimer(self, singleShot=True, interval=_BUILD_MILLISECONDS)
        self._later.timeout.connect(self._compare)
        training.begun.connect(self._forget)
        training.changed.connect(self._refresh)
        self._refresh()

    def showEvent(self, event: QEvent) -> None:
        self._refresh()

    def reveal(self, name: str) -> None:
        """Scroll to a result, now or once it has been worked out."""
        found = [each for each in self._order if name in (each, each.rpartition(".")[2])]
        self._wanted = "" if found else name
        if found:
            self.shelf.reveal(self.cards[found[0]])

    def _forget(self) -> None:
        self._asked_about, self._order = None, []
        self._later.stop()
        self.shelf.show_cards([])

    def _refresh(self) -> None:
        training, report = self._training, self._training.report
        self._pages.setCurrentIndex(bool(report and report.metrics))
        if not (report and report.metrics):
            error = training.error or (report.message if report else "")
            self.hint.setText(error or "The scores appear here when training ends.")
            restyle(self.hint, "error" if error else "muted")
            return
        if self.isVisible() and report != self._asked_about and not training.active:
            self._ask(report)

    def _ask(self, report: Report) -> None:
        """The stored scores at once, then the plots, and last what needs a model fitted."""
        training, self._asked_about = self._training, report
        header, *rows = score_table(report)
        tables = {
            "scores": Table("Scores", f"{effort(report)} Fitting a classical model…", header, rows)
        }
        if training.compared:
            header, *rows = comparison_table(training.compared)
            tables = {"variants": Table("Variants", "", header, rows), **tables}
        self._show(tables)
        training.ask(lambda run: run.figures(), self._show_plots, self._explain)

    def _show_plots(self, figures: Mapping[str, Figure]) -> None:
        self._show(figures)
        self._later.start()

    def _compare(self) -> None:
        self._training.ask(lambda run: {"scores": run.scores()}, self._show, self._explain)

    def _explain(self, message: str) -> None:
        scores = self.cards["scores"].figure
        assert isinstance(scores, Table)
        self._show({"scores": replace(scores, caption=message)})

    def _show(self, figures: Mapping[str, Figure]) -> None:
        self._order += [name for name in figures if name not in self._order]
        for name, figure in figures.items():
            self._card(name).show_figure(figure)
        self.shelf.show_cards([self.cards[name] for name in self._order])
        if self._wanted:
            self.reveal(self._wanted)

    def _card(self, name: str) -> Card:
        if name in self.cards:
            return self.cards[name]
        kind = name.rpartition(".")[2]
        card = self.cards[name] = self.shelf.adopt(
            Card(width=round(WIDTH * _WIDTHS.get(kind, 1.3)))
        )
        card.sample_chosen.connect(self._training.sample_wanted)
        if kind == "confusion":
            card.setCursor(Qt.CursorShape.PointingHandCursor)
            card.heading.setToolTip("Click a cell to see its samples.")
            card.released.connect(partial(self._open_cell, name))
        elif kind == "threshold":
            card.setCursor(Qt.CursorShape.SplitHCursor)
            card.heading.setToolTip("Click the plot to set it. Predictions and exports keep it.")
            card.released.connect(
                lambda x, _: self._set_threshold(lambda run: min(max(round(x, 2), 0), 1))
            )
            card.add_tool("", "Reset", partial(self._set_threshold, lambda run: None))
            best = card.add_tool(
                "", "Best", partial(self._set_threshold, lambda run: run.best_threshold())
            )
            best.setToolTip("The threshold with the highest balanced accuracy here")
        return card

    def _open_cell(self, name: str, x: float, y: float) -> None:
        def show(table: Table) -> None:
            self._order = [each for each in self._order if each != "cell"]
            self._order.insert(self._order.index(name) + 1, "cell")
            self._show({"cell": table})
            self.shelf.reveal(self.cards["cell"])

        self._training.ask(lambda run: run.cell(name, round(y), round(x)), show, self._explain)

    def _set_threshold(self, choose: Callable[["Assessment"], float | None]) -> None:
        def changed(_: None) -> None:
            self._order = [each for each in self._order if each != "cell"]
            self._training.reread_report()

        self._training.ask(lambda run: run.set_threshold(choose(run)), changed, self._explain)

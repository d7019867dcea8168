"""How the run on show did: the answer in words, its scores, and the plots that explain them."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QEvent, Qt, QTimer, Signal
from PySide6.QtWidgets import QStackedLayout, QWidget

from layerloom.figures.kinds import Chart, Figure, Table, Tiles
from layerloom.results.stored import Results
from layerloom.results.summary import INCOMPLETE, scores_table, stored_results
from layerloom.results.wording import comparison_table
from layerloom.runs.folder import Report
from layerloom_gui.panels.answer import AnswerBar
from layerloom_gui.state.training import Training
from layerloom_gui.views.card import WIDTH, Card
from layerloom_gui.views.gallery import Gallery
from layerloom_gui.widgets import column, holding, label, restyle

if TYPE_CHECKING:
    from layerloom.results.assessment import Assessment

_BUILD_MILLISECONDS = 400
_TABLE_MARGINS = 40
_WIDTHS = {
    "overlays": 2.2,
    "confusion": 1.4,
    "roc": 1.4,
    "threshold": 1.5,
    "ahead": 1.7,
    "backtest": 2.2,
}


class ResultsPanel(QWidget):
    relabelling_wanted = Signal(object)  # with the names of some images

    def __init__(self, training: Training) -> None:
        super().__init__()
        self._training = training
        self._asked_about: Report | None = None
        self._order: list[str] = []
        self._wanted = ""
        self.cards: dict[str, Card] = {}
        self.hint, self.shelf = label(wrap=True), Gallery()
        self.answer = AnswerBar()
        self.hint.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.hint.setMargin(16)
        self._pages = QStackedLayout(self)
        self._pages.addWidget(self.hint)
        layout = column(self.answer, self.shelf, spacing=4)
        layout.setStretch(1, 1)
        self._pages.addWidget(holding(layout))
        self.answer.effect_wanted.connect(partial(self._show_column, "effect"))
        self.answer.groups_wanted.connect(partial(self._show_column, "groups"))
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
        found = found or [each for each in self._order if each.startswith(f"{name}-")]
        self._wanted = "" if found else name
        if name == "methods":
            self._wanted = ""
            self.answer.show_methods()
        elif name == "groups" and not found and self.answer.groups.isVisible():
            self._wanted = ""
            self.answer.groups.showPopup()
        if found:
            self.shelf.reveal(self.cards[found[0]])

    def _forget(self) -> None:
        self._asked_about, self._order = None, []
        self._later.stop()
        self.shelf.show_cards([])
        while self.cards:  # Their tools suited the last run's figures.
            self.cards.popitem()[1].deleteLater()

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
        """What the run has stored comes at once, and last what needs a model fitted."""
        training, self._asked_about = self._training, report
        assert training.run
        stored = stored_results(training.run)
        self._show_results(stored)
        if stored is None:
            training.ask(lambda run: run.results(complete=False), self._show_results, self._explain)

    def _show_results(self, results: Results | None) -> None:
        training, run, report = self._training, self._training.run, self._training.report
        assert run and report
        self.answer.show_run(run, report, results)
        self.answer.say("" if results and results.is_complete else "Comparing with simple models…")
        figures: dict[str, Figure] = {"scores": scores_table(report, results)}
        if training.compared:
            header, *rows = comparison_table(training.compared)
            figures = {"variants": Table("Variants", "", header, rows), **figures}
        self._show(figures | (results.figures if results else {}))
        if results and not results.is_complete:
            self._later.start()

    def _compare(self) -> None:
        self._training.ask(lambda run: run.results(), self._show_results, self._explain)

    def _explain(self, message: str) -> None:
        self.answer.say(f"{INCOMPLETE} {message}")

    def _show_column(self, view: str, name: str) -> None:
        def ask(run: "Assessment") -> Figure:
            return run.effect(name) if view == "effect" else run.scores_by(name)

        self._training.ask(ask, partial(self._insert, view, "scores"), self.answer.say)

    def _insert(self, name: str, after: str, figure: Figure) -> None:
        self._order = [each for each in self._order if each != name]
        self._order.insert(self._order.index(after) + 1, name)
        self._show({name: figure})
        self.shelf.reveal(self.cards[name])

    def _show(self, figures: Mapping[str, Figure]) -> None:
        self._order += [name for name in figures if name not in self._order]
        for name, figure in figures.items():
            (card := self._card(name, figure)).show_figure(figure)
            if name in ("scores", "groups"):  # No column of theirs should need scrolling to.
                card.least_width = card.table.natural_width() + _TABLE_MARGINS
        self.shelf.show_cards([self.cards[name] for name in self._order])
        if self._wanted:
            self.reveal(self._wanted)

    def _card(self, name: str, figure: Figure) -> Card:
        if name in self.cards:
            return self.cards[name]
        kind = name.rpartition(".")[2]
        card = self.cards[name] = self.shelf.adopt(
            Card(width=round(WIDTH * _WIDTHS.get(kind, 1.3)))
        )
        if isinstance(figure, Chart | Tiles):
            card.add_tool("content-save-outline", "Save the figure…", card.save_figure)
        card.sample_chosen.connect(self._training.sample_wanted)
        if (
            isinstance(figure, Table)
            and {"true", "name"} <= set(figure.header)
            and self._has_images
        ):
            card.add_tool("", "Relabel…", partial(self._relabel, name))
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

    @property
    def _has_images(self) -> bool:
        project = self._training.project
        return bool(project and project.data_schema.fields[0].holds == "image")

    def _relabel(self, name: str) -> None:
        table = self.cards[name].figure
        if isinstance(table, Table) and "name" in table.header:
            self.relabelling_wanted.emit([each[table.header.index("name")] for each in table.rows])

    def _open_cell(self, name: str, x: float, y: float) -> None:
        show = partial(self._insert, "cell", name)
        self._training.ask(lambda run: run.cell(name, round(y), round(x)), show, self.answer.say)

    def _set_threshold(self, choose: Callable[["Assessment"], float | None]) -> None:
        def changed(_: None) -> None:
            self._order = [each for each in self._order if each not in ("cell", "groups")]
            self._training.reread_report()

        self._training.ask(lambda run: run.set_threshold(choose(run)), changed, self.answer.say)

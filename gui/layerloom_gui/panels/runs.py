"""The project's runs: sort, rename and delete them, compare them, and bring one back."""

from functools import partial

from PySide6.QtCore import QEvent, QSignalBlocker, Qt, QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QInputDialog, QSplitter, QTreeWidget, QTreeWidgetItem

from layerloom.results.comparing import SUMMARY_HEADER, Summary, differences, summarise
from layerloom.results.history_charts import Look, overlay
from layerloom.runs.curves import Curves
from layerloom.runs.folder import Run
from layerloom.runtime.base.errors import UserError, counted, explain
from layerloom_gui.state.editor import Editor
from layerloom_gui.state.training import Training
from layerloom_gui.views.card import Card
from layerloom_gui.views.shelf import Shelf
from layerloom_gui.widgets import STRETCH, button, column, confirm, holding, row

_MOST_OVERLAID = 10
_HEADING_MARGINS = 18


class _Item(QTreeWidgetItem):
    def __init__(self, run: Run, summary: Summary) -> None:
        super().__init__(summary.cells())
        self.run, self._keys = run, summary.sort_keys()

    def __lt__(self, other: QTreeWidgetItem) -> bool:
        assert isinstance(other, _Item)
        by = self.treeWidget().sortColumn()
        return bool(self._keys[by] < other._keys[by])


class RunsPanel(QSplitter):
    def __init__(self, editor: Editor, training: Training) -> None:
        super().__init__()
        self._editor, self._training = editor, training
        self._curves: dict[Run, Curves] = {}  # of the selected runs
        self.list = QTreeWidget()
        self.list.setAccessibleName("Runs")
        self.list.setRootIsDecorated(False)
        self.list.setSortingEnabled(True)
        self.list.setHeaderLabels(SUMMARY_HEADER)
        self.list.setSelectionMode(QTreeWidget.SelectionMode.ExtendedSelection)
        self.list.sortByColumn(SUMMARY_HEADER.index("started"), Qt.SortOrder.DescendingOrder)
        self.buttons = {
            "show": button("Show", self._show_run),
            "restore": button("Restore to the canvas", self._restore),
            "rename": button("Rename…", self._rename),
            "delete": button("Delete…", self._delete),
            "folder": button("Open folder", self._open_folder),
        }
        self.buttons["show"].setToolTip("Put this run in the live views, the results and Try")
        self.shelf = Shelf()
        hint = "Select runs to plot them together. Each press of Train makes one."
        self.loss, self.score = Card("Loss", hint, 200), Card("Score", "", 200)
        self.differences = Card("Differences")
        for card in (self.loss, self.score, self.differences):
            self.shelf.adopt(card)
        actions = row(*self.buttons.values(), STRETCH, spacing=6)
        self.addWidget(holding(column(self.list, actions, margin=8, spacing=6)))
        self.addWidget(self.shelf)
        self.setChildrenCollapsible(False)
        self.setHandleWidth(1)
        self.setSizes([5400, 4600])
        self.list.itemSelectionChanged.connect(self._compare)
        self.list.itemActivated.connect(self.buttons["show"].click)
        training.changed.connect(self._refresh)

    def showEvent(self, event: QEvent) -> None:
        self._refresh()

    def _selected(self) -> list[Run]:
        return [item.run for item in self.list.selectedItems() if isinstance(item, _Item)]

    def _refresh(self) -> None:
        if not self.isVisible():
            return
        shown, runs = self._training.run, self._training.every_run()
        selected = [run for run in self._selected() if run in runs]
        selected = selected or [run for run in runs if run == shown]
        self._curves = {}
        with QSignalBlocker(self.list):
            self.list.clear()
            for run in runs:
                self.list.addTopLevelItem(item := _Item(run, summarise(run)))
                item.setSelected(run in selected)
                font = item.font(0)
                font.setBold(run == shown)
                item.setFont(0, font)
        for index, name in enumerate(SUMMARY_HEADER):
            # Qt would keep room in every heading for the arrow, and the titles would not fit.
            heading = self.list.fontMetrics().horizontalAdvance(name) + _HEADING_MARGINS
            self.list.setColumnWidth(index, max(self.list.sizeHintForColumn(index) + 8, heading))
        self._compare()

    def _compare(self) -> None:
        runs, training = self._selected()[:_MOST_OVERLAID], self._training
        is_free = bool(runs) and all(run.folder != training.folder for run in self._selected())
        for name, each in self.buttons.items():
            each.setEnabled(is_free and (len(runs) == 1 or name == "delete"))
        self.buttons["show"].setEnabled(len(runs) == 1 and not training.active)
        self._curves = {run: self._curves[run] for run in runs if run in self._curves}
        for run in runs:
            if run not in self._curves:
                training.histories.read(run, partial(self._take, run), self.loss.show_message)
        if len(runs) == 2:
            try:
                self.differences.show_figure(differences(*runs))
            except (UserError, OSError) as error:
                self.differences.show_message(explain(error))
        cards = [self.loss, self.score] if runs else [self.loss]
        cards = [self.differences, *cards] if len(runs) == 2 else cards
        self.shelf.show_cards(cards)
        self._draw()

    def _take(self, run: Run, curves: Curves) -> None:
        self._curves[run] = curves
        self._draw()

    def _draw(self) -> None:
        runs = {
            run.folder.name: self._curves[run] for run in self._selected() if run in self._curves
        }
        for name, card in (("loss", self.loss), ("score", self.score)):
            if chart := overlay(name, runs, 0, Look()):
                card.show_figure(chart)
            else:
                card.clear()

    def _show_run(self) -> None:
        self._training.show_run(self._selected()[0])

    def _restore(self) -> None:
        """One undo step, so what was on the canvas is not lost."""
        (run,) = self._selected()
        name = f"restore {run.folder.name}"
        if self._editor.attempt(lambda: self._editor.apply(name, run.project())):
            self._editor.said.emit(f"The project is now that of {run.folder.name}. Undo goes back.")

    def _rename(self) -> None:
        (run,) = self._selected()
        name, accepted = QInputDialog.getText(self, "Rename the run", "Name:", text=run.folder.name)
        if accepted:
            self._editor.attempt(lambda: self._training.rename(run, name.strip()))

    def _delete(self) -> None:
        runs = self._selected()
        which = counted(len(runs), "run") if runs[1:] else runs[0].folder.name
        if confirm(self, f"Delete {which}, weights and all? This cannot be undone."):
            for run in runs:
                self._editor.attempt(partial(self._training.delete, run))

    def _open_folder(self) -> None:
        QDesktopServices.openUrl(QUrl.fromLocalFile(self._selected()[0].folder))

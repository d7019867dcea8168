"""A project's three pages: Data; Design, with the canvas and the live views; and Results."""

from collections.abc import Callable

from PySide6.QtCore import QByteArray, QSettings, Qt, QTimer
from PySide6.QtGui import QIcon, QKeyEvent
from PySide6.QtWidgets import QSplitter, QStackedWidget, QTabBar, QTabWidget, QWidget

from layerloom.runs.folder import Run
from layerloom.runtime.base.errors import UserError
from layerloom_gui import theme
from layerloom_gui.canvas.view import Canvas
from layerloom_gui.files import Files
from layerloom_gui.panels.code import CodePanel
from layerloom_gui.panels.data import DataPanel
from layerloom_gui.panels.experiments import ExperimentsPanel
from layerloom_gui.panels.guide import Guide
from layerloom_gui.panels.inspector import Inspector
from layerloom_gui.panels.palette import Palette
from layerloom_gui.panels.problems import ProblemList
from layerloom_gui.panels.recipe import RecipePanel
from layerloom_gui.panels.results import ResultsPanel
from layerloom_gui.panels.runs import RunsPanel
from layerloom_gui.panels.summary import SummaryPanel
from layerloom_gui.panels.trial import TrialPanel
from layerloom_gui.state.data import DataState
from layerloom_gui.state.editor import Editor
from layerloom_gui.state.training import Training
from layerloom_gui.views.board import Board
from layerloom_gui.views.marks import CanvasMarks
from layerloom_gui.widgets import column, holding, icon

_PALETTE_WIDTH, _SIDE_WIDTH, _WIDE_SIDE_WIDTH = 200, 304, 560
_LEAST_BELOW, _SHARE_BELOW = 200, 0.38


class Workspace(QStackedWidget):
    def __init__(
        self,
        editor: Editor,
        data: DataState,
        training: Training,
        files: Files,
        predict: Callable[[], None],
    ) -> None:
        super().__init__()
        self._editor, self._training = editor, training
        self.layers, self.canvas = Palette(editor), Canvas(editor)
        self.problems = ProblemList(editor, data)
        self.inspector, self.recipe = Inspector(editor), RecipePanel(editor, training)
        self.summary, self.code = SummaryPanel(editor), CodePanel(editor)
        self.data = DataPanel(editor, data)
        self.board, self.results = Board(editor, training), ResultsPanel(training)
        self.trial, self.runs = TrialPanel(training, predict), RunsPanel(editor, training)
        self.experiments = ExperimentsPanel(editor, training, files, self.show_run)
        self.marks = CanvasMarks(self.canvas, training)
        self.panels: dict[str, QWidget] = {}
        self.side = self._tabs(
            "Settings",
            Layer=self.inspector, Training=self.recipe, Summary=self.summary, Code=self.code,
        )  # fmt: skip
        self.below = self._tabs("Views", Live=self.board)
        self.panels["Data"] = self.data
        self.outcomes = self._tabs(
            "What the runs gave",
            Results=self.results, Try=self.trial, Runs=self.runs, Experiments=self.experiments,
        )  # fmt: skip
        self.outcomes.setTabText(0, "This run")
        self.below.setCornerWidget(self.board.controls)
        self.side.setMinimumWidth(_SIDE_WIDTH)
        self.below.setMinimumHeight(_LEAST_BELOW)
        self._upper = QSplitter()
        self.guide = Guide(editor, training, self.board)
        self.guide.lesson.lesson_wanted.connect(files.open_lesson)
        centre = holding(column(self.guide, self.canvas, self.problems, spacing=0))
        _fill(self._upper, {self.layers: 0, centre: 1, self.side: 0})
        self.design = QSplitter(Qt.Orientation.Vertical)
        _fill(self.design, {self._upper: 3, self.below: 2})
        self._page: QWidget | None = None
        self._seen_nodes: set[str] = set()
        self.switch = self._pages(Data=self.data, Design=self.design, Results=self.outcomes)
        self._is_wide = False  # code and the summary have a width of their own
        self.reset_layout()
        self._restore_layout()
        self.layers.chosen.connect(self.canvas.add_next)
        self.canvas.settings_wanted.connect(lambda: self.focus(self.inspector))
        self.code.nodes_chosen.connect(self.canvas.show_selection)
        self.summary.table.itemSelectionChanged.connect(self.canvas.show_selection)
        self.problems.node_chosen.connect(self.canvas.reveal)
        self.problems.fixed.connect(self.canvas.setFocus)
        self.problems.fixed.connect(self.canvas.keep_in_view)
        self.problems.data_wanted.connect(lambda: self.bring_up(self.data))
        self.problems.question_chosen.connect(self.show_question)
        data.changed.connect(lambda: self._mark_data_tab(bool(data.questions)))
        self.board.wanted.connect(lambda: self.bring_up(self.board))
        self.board.findings.node_chosen.connect(self.canvas.reveal)
        self.side.currentChanged.connect(self._fit_side)
        editor.search_wanted.connect(self._search)
        editor.selection_changed.connect(self._show_selected_layer)

    def bring_up(self, panel: QWidget) -> None:
        for page in filter(None, map(self.widget, range(self.count()))):
            if page is panel or page.isAncestorOf(panel):
                self.setCurrentWidget(page)
        for tabs in (self.side, self.below, self.outcomes):
            if tabs.indexOf(panel) >= 0:
                tabs.setCurrentWidget(panel)
                tabs.show()

    def focus(self, panel: QWidget) -> None:
        """Show a panel, and put the keyboard in it."""
        self.bring_up(panel)
        panel.show()
        if panel is self.inspector:
            self.inspector.focus_settings()
            return
        inner = (
            each for each in panel.findChildren(QWidget) if each.isVisible() and each.isEnabled()
        )
        stops = (each for each in inner if each.focusPolicy() & Qt.FocusPolicy.TabFocus)
        is_direct = panel in (self.canvas, self.code) or panel.focusProxy()
        (panel if is_direct else next(stops, panel)).setFocus(Qt.FocusReason.ShortcutFocusReason)

    def show_run(self, run: Run) -> None:
        if self._training.active:
            raise UserError("Another run cannot be shown while this window is training.")
        self._training.show_run(run)
        self.bring_up(self.results)

    def show_question(self, question: str) -> None:
        self.bring_up(self.data)
        self.data.questions.point_to(question)

    def keep_variant(self) -> None:
        self.bring_up(self.recipe)
        self.recipe.variants.keep()
        QTimer.singleShot(0, self, lambda: self.recipe.ensureWidgetVisible(self.focusWidget()))

    def reset_layout(self) -> None:
        for part in self._hideable().values():
            part.show()
        self.side.setCurrentIndex(0)
        self._side_widths = {False: _SIDE_WIDTH, True: _WIDE_SIDE_WIDTH}
        centre = max(self.width() - _PALETTE_WIDTH - _SIDE_WIDTH - 2, _SIDE_WIDTH)
        self._upper.setSizes([_PALETTE_WIDTH, centre, _SIDE_WIDTH])
        self.design.setSizes([round(10_000 * part) for part in (1 - _SHARE_BELOW, _SHARE_BELOW)])

    def save_layout(self) -> None:
        settings = QSettings()
        settings.setValue("layout/rows", self.design.saveState())
        settings.setValue("layout/columns", self._upper.saveState())
        settings.setValue("layout/side", self.side.currentIndex())
        for name, part in self._hideable().items():
            settings.setValue(f"layout/shows {name}", not part.isHidden())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape and self.canvas.isVisible():
            self.canvas.setFocus()
        else:
            super().keyPressEvent(event)

    def _hideable(self) -> dict[str, QWidget]:
        return {"palette": self.layers, "side": self.side, "below": self.below}

    def _restore_layout(self) -> None:
        settings = QSettings()
        for splitter, key in ((self.design, "layout/rows"), (self._upper, "layout/columns")):
            if isinstance(state := settings.value(key), QByteArray):
                splitter.restoreState(state)
        if isinstance(index := settings.value("layout/side", 0, int), int):
            self.side.setCurrentIndex(index)
        self._is_wide = self._wants_width()
        for name, part in self._hideable().items():
            part.setVisible(bool(settings.value(f"layout/shows {name}", True, bool)))

    def _pages(self, **pages: QWidget) -> QTabBar:
        """The bar that turns them, which stands in the toolbar."""
        bar = QTabBar()
        bar.setObjectName("pages")
        bar.setAccessibleName("Pages")
        bar.setDrawBase(False)
        bar.setUsesScrollButtons(False)
        for title, page in pages.items():
            self.addWidget(page)
            bar.addTab(title)
        bar.currentChanged.connect(self.setCurrentIndex)
        self.currentChanged.connect(bar.setCurrentIndex)
        self.currentChanged.connect(self._fit_canvas)
        self.setCurrentWidget(self.design)
        return bar

    def _tabs(self, name: str, **panels: QWidget) -> QTabWidget:
        tabs = QTabWidget()
        tabs.tabBar().setAccessibleName(name)
        for title, panel in panels.items():
            panel.setAccessibleName(panel.accessibleName() or title)
            tabs.addTab(panel, title)
        self.panels |= panels
        return tabs

    def _show_selected_layer(self) -> None:
        if self._editor.selected_nodes and self.side.currentWidget() is self.recipe:
            self.side.setCurrentWidget(self.inspector)

    def _search(self, name: str) -> None:
        self.bring_up(self.experiments)
        self.experiments.search(name)

    def _wants_width(self) -> bool:
        return self.side.currentWidget() in (self.code, self.summary)

    def _mark_data_tab(self, has_questions: bool) -> None:
        mark = icon("help-circle", theme.colours.accent) if has_questions else QIcon()
        self.switch.setTabIcon(self.indexOf(self.data), mark)

    def _fit_canvas(self) -> None:
        """Other data may have brought another network while it was out of sight."""
        nodes = {node.id for node in self._editor.project.graph.nodes}
        if self.currentWidget() is self.design and nodes != self._seen_nodes:
            self.canvas.fit()
        if self.design in (self.currentWidget(), self._page):
            self._seen_nodes = nodes
        self._page = self.currentWidget()

    def _fit_side(self) -> None:
        palette, centre, side = self._upper.sizes()
        self._side_widths[self._is_wide] = side or self._side_widths[self._is_wide]
        self._is_wide = self._wants_width()
        width = min(self._side_widths[self._is_wide], (centre + side) * 3 // 5)
        self._upper.setSizes([palette, centre + side - width, width])


def _fill(splitter: QSplitter, shares: dict[QWidget, int]) -> None:
    """Each widget has a share of any further space."""
    splitter.setHandleWidth(1)
    splitter.setChildrenCollapsible(False)
    for index, (widget, share) in enumerate(shares.items()):
        splitter.addWidget(widget)
        splitter.setStretchFactor(index, share)

"""The editing page: palette, canvas, side panels, and the live views below."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QSplitter, QTabWidget, QWidget

from layerloom_gui.canvas.view import Canvas
from layerloom_gui.panels.code import CodePanel
from layerloom_gui.panels.data import DataPanel
from layerloom_gui.panels.inspector import Inspector
from layerloom_gui.panels.palette import Palette
from layerloom_gui.panels.problems import ProblemList
from layerloom_gui.panels.recipe import RecipePanel
from layerloom_gui.panels.results import ResultsPanel
from layerloom_gui.state.data import DataState
from layerloom_gui.state.editor import Editor
from layerloom_gui.state.training import Training
from layerloom_gui.views.board import Board
from layerloom_gui.widgets import column, holding

_PALETTE_WIDTH, _SIDE_WIDTH, _CODE_WIDTH = 200, 296, 600


class Workspace(QSplitter):
    def __init__(
        self,
        editor: Editor,
        data: DataState,
        training: Training,
        predict: Callable[[], None],
        export: Callable[[], None],
    ) -> None:
        super().__init__(Qt.Orientation.Vertical)
        self._editor = editor
        self.layers, self.canvas = Palette(editor), Canvas(editor)
        self.problems = ProblemList(editor, data)
        self.inspector, self.recipe = Inspector(editor), RecipePanel(editor)
        self.code, self.data = CodePanel(editor), DataPanel(editor, data)
        self.board, self.results = Board(editor, training), ResultsPanel(training, predict, export)
        self.side = _tabs({"Layer": self.inspector, "Training": self.recipe, "Code": self.code})
        self.below = _tabs({"Live": self.board, "Data": self.data, "Results": self.results})
        self.side.setMinimumWidth(_SIDE_WIDTH)
        self.below.setMinimumHeight(200)
        self._upper = QSplitter()
        centre = holding(column(self.canvas, self.problems, spacing=0))
        _fill(
            self._upper,
            [(self.layers, _PALETTE_WIDTH, 0), (centre, 870, 1), (self.side, _SIDE_WIDTH, 0)],
        )
        _fill(self, [(self._upper, 400, 3), (self.below, 264, 2)])
        self._side_widths = {False: _SIDE_WIDTH, True: _CODE_WIDTH}
        self._shows_code = False
        self.layers.chosen.connect(self.canvas.add_next)
        self.problems.node_chosen.connect(self.canvas.reveal)
        self.problems.fixed.connect(self.canvas.setFocus)
        self.problems.fixed.connect(self.canvas.keep_in_view)
        self.problems.data_wanted.connect(lambda: self.bring_up(self.data))
        self.side.currentChanged.connect(self._make_room_for_code)
        editor.selection_changed.connect(self._show_selected_layer)

    def bring_up(self, panel: QWidget) -> None:
        for tabs in (self.side, self.below):
            if tabs.indexOf(panel) >= 0:
                tabs.setCurrentWidget(panel)

    def _show_selected_layer(self) -> None:
        if self._editor.selected_node and self.side.currentWidget() is self.recipe:
            self.bring_up(self.inspector)

    def _make_room_for_code(self) -> None:
        palette, centre, side = self._upper.sizes()
        self._side_widths[self._shows_code] = side
        self._shows_code = self.side.currentWidget() is self.code
        width = min(self._side_widths[self._shows_code], (centre + side) * 3 // 5)
        self._upper.setSizes([palette, centre + side - width, width])


def _tabs(panels: dict[str, QWidget]) -> QTabWidget:
    tabs = QTabWidget()
    for title, panel in panels.items():
        tabs.addTab(panel, title)
    return tabs


def _fill(splitter: QSplitter, parts: list[tuple[QWidget, int, int]]) -> None:
    """Each part is a widget, its first size and its share of any further space."""
    splitter.setHandleWidth(1)
    splitter.setChildrenCollapsible(False)
    for index, (widget, _, stretch) in enumerate(parts):
        splitter.addWidget(widget)
        splitter.setStretchFactor(index, stretch)
    splitter.setSizes([size for _, size, _ in parts])

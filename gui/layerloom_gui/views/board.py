"""The live views. It tells the trainer what is on screen, and hands the readings out."""

from collections.abc import Mapping
from functools import partial

from PySide6.QtCore import QRect, Signal
from PySide6.QtWidgets import QInputDialog, QMenu, QWidget

from layerloom.figures.schematic import Weight
from layerloom.inspection.structure import Structure
from layerloom.inspection.views import VIEWS, suitable, usual
from layerloom.results.history_charts import PARTS, history_chart, overlay
from layerloom.training.monitor import Overview, Unavailable
from layerloom_gui.state.editor import Editor
from layerloom_gui.state.training import Training
from layerloom_gui.views.controls import Controls
from layerloom_gui.views.findings import FindingList
from layerloom_gui.views.live_card import LiveCard
from layerloom_gui.views.loop_step import LoopStep
from layerloom_gui.views.shelf import Shelf
from layerloom_gui.widgets import STRETCH, button, column, holding, label, row

_COMPARED = ("loss", "score", "gradients")  # These show every variant so far.
_DIAGRAM_HEIGHT = 380
_TRYING = "The views show weights that you are trying. Training does not use them."


class Board(QWidget):
    wanted = Signal()  # It has something to show, so its tab should come up.
    explored = Signal(str)  # The user has moved within this view.

    def __init__(self, editor: Editor, training: Training) -> None:
        super().__init__()
        self._editor, self._training = editor, training
        self.offered: list[str] = []
        self._usual: list[str] = []
        self._choices: dict[str, bool] = {}  # the views that the user opened or closed
        self._cards: dict[str, LiveCard] = {}
        self._in_sight: list[LiveCard] = []
        self.shelf, self.findings = Shelf(), FindingList(editor, training)
        self.menu = QMenu(self)
        self.controls = Controls(self, editor, training, self.menu)
        self.loop_step = LoopStep(editor, training)
        put_back = button("Put the real ones back", lambda: self.try_weights(None), "undo")
        self.trying = holding(row(label(_TRYING), put_back, STRETCH, margin=4))
        self.trying.hide()
        self.setLayout(column(self.findings, self.loop_step, self.trying, self.shelf, spacing=0))
        self.menu.aboutToShow.connect(self._fill_menu)
        self.shelf.sight_changed.connect(self._watch)
        editor.selection_changed.connect(self._watch)
        editor.opened.connect(self.reset_views)
        editor.settled.connect(self._follow_edit)
        training.begun.connect(self._begin)
        training.ticked.connect(self._refresh)
        training.sample_wanted.connect(self._show_sample)

    def __getitem__(self, name: str) -> LiveCard:
        if name not in self._cards:
            card = self._cards[name] = LiveCard(VIEWS[name])
            self.shelf.adopt(card)
            card.menu.addAction("Close", partial(self.choose, name, False))
            card.restyled.connect(self._refresh)
            card.stepped.connect(self._step)
            card.explored.connect(partial(self.explored.emit, name))
            card.weight_changed.connect(lambda weight, value: self.try_weights({weight: value}))
            card.sample_wanted.connect(self._ask_for_sample)
            if name == "latent":
                card.pointed.connect(self._decode)
        return self._cards[name]

    @property
    def opened(self) -> list[str]:
        return [name for name in self.offered if self._choices.get(name, name in self._usual)]

    def choose(self, name: str, shown: bool) -> None:
        self._choices[name] = shown
        self._show_cards()
        if shown:
            self.wanted.emit()
            self.shelf.reveal(self[name])

    def point_to(self, name: str, area: QRect | None = None) -> None:
        """Open a view; if it has no room here, in a window of its own, on that area if given."""
        self._follow_edit()
        if name in self.offered:
            self.choose(name, True)
            card = self[name]
            if card.kind.is_large and card.height() < _DIAGRAM_HEIGHT and not card.is_enlarged:
                card.enlarge(area)

    def put_back(self, but: str) -> None:
        """Close the windows of the enlarged views."""
        for name, card in self._cards.items():
            if card.is_enlarged and name != but:
                card.enlarge()

    def try_weights(self, weights: Mapping[Weight, float] | None) -> None:
        """In every view, beside those already being tried. None puts the real ones back."""
        tried = {} if weights is None else {**self._training.monitor.watch.weights, **weights}
        self._training.watch(weights=tried)
        self.trying.setVisible(bool(tried))

    def reset_views(self) -> None:
        self._choices = {}
        self._training.watch(sample=0, point=None, page=0, shift=0)
        self.try_weights(None)
        self._show_cards()

    def _begin(self) -> None:
        for card in self._cards.values():
            card.drawn_from = None
            if not (self._training.compared and card.kind.name in _COMPARED):
                card.clear()
        self.try_weights(None)
        project = self._training.project
        self._suit(Structure(project) if project else self._edited_structure())

    def _follow_edit(self) -> None:
        """Until there is a run, the views are those for the network being drawn."""
        if self._training.project is None:
            self._suit(self._edited_structure())

    def _edited_structure(self) -> Structure:
        return Structure(self._editor.project, self._editor.analysis)

    def _suit(self, structure: Structure) -> None:
        if (found := (suitable(structure), usual(structure))) != (self.offered, self._usual):
            self.offered, self._usual = found
            self._show_cards()

    def _show_cards(self) -> None:
        self.shelf.show_cards([self[name] for name in self.opened])

    def _fill_menu(self) -> None:
        self.menu.clear()
        for group in dict.fromkeys(VIEWS[name].group for name in self.offered):
            menu = self.menu.addMenu(group)
            menu.setToolTipsVisible(True)
            for kind in (VIEWS[name] for name in self.offered if VIEWS[name].group == group):
                action = menu.addAction(kind.title)
                action.setToolTip(kind.hint)
                action.setCheckable(True)
                action.setChecked(kind.name in self.opened)
                action.toggled.connect(partial(self._toggle, kind.name))
        self.menu.addSeparator()
        marks = self.menu.addAction("Thumbnails and tints on the canvas")
        marks.setCheckable(True)
        marks.setChecked(self._training.marks_canvas)
        marks.toggled.connect(self._training.mark_canvas)
        self.menu.addAction("The usual views", self.reset_views)

    def _toggle(self, name: str, shown: bool) -> None:
        self.point_to(name) if shown else self.choose(name, False)

    def _step(self, name: str, by: int) -> None:
        self._training.watch(**{name: getattr(self._training.monitor.watch, name) + by})

    def _ask_for_sample(self) -> None:
        now, text = self._training.monitor.watch.sample, "Its number, counted through all the data:"
        number, accepted = QInputDialog.getInt(self, "Choose a sample", text, max(now, 0) + 1, 1)
        if accepted:
            self._training.watch(sample=number - 1)

    def _show_sample(self, sample: int) -> None:
        self._training.watch(sample=sample)
        following = (name for name in self.opened if "sample" in VIEWS[name].follows)
        self.choose(next(following, "feature-maps"), True)

    def _decode(self, x: float, y: float) -> None:
        if "decoder" in self.offered:
            self._training.watch(point=(x, y))
            if "decoder" not in self.opened:
                self.choose("decoder", True)

    def _watch(self) -> None:
        self._in_sight = [self[name] for name in self.opened if self.shelf.can_see(self[name])]
        probes = [card.kind.name for card in self._in_sight if not card.kind.recorded]
        node = self._editor.selected_path
        if node != self._training.monitor.watch.node:
            self._training.watch(point=None)  # It was a place in another node's plane.
        self._training.watch(probes=frozenset(probes), node=node)
        self._refresh()

    def _refresh(self) -> None:
        training = self._training
        for card in self._in_sight:
            reading = training.monitor.readings.get(card.kind.name)
            if card.kind.recorded or self._compares(card):
                self._draw_history(card)
            elif isinstance(reading, Unavailable):
                card.show_message(reading.reason)
            elif reading and not isinstance(reading, Overview):
                card.show_figure(reading)
            elif training.out_of_reach:
                card.show_message(training.out_of_reach)

    def _compares(self, card: LiveCard) -> bool:
        return card.kind.name in _COMPARED and bool(self._training.variant)

    def _draw_history(self, card: LiveCard) -> None:
        training, name = self._training, card.kind.name
        curves, project = training.curves, training.project
        counts = [curves.counts.get(part) for part in PARTS.get(name, [name])]
        if project is None or (curves, training.active, counts) == card.drawn_from:
            return
        card.drawn_from = curves, training.active, counts
        epochs = project.recipe.epochs if training.active else curves.epoch
        if name == "score":
            card.offer_metrics(list(curves.parts.get("train", {})))
        if self._compares(card):
            chart = overlay(name, training.variant_curves, epochs, card.look)
        else:
            chart = history_chart(name, curves, epochs or 1, card.look)
        if chart:
            card.show_figure(chart)

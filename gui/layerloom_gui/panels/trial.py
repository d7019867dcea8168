"""Try the run on show: drop a file, draw, or type a row or a sentence."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QStackedLayout, QWidget

from layerloom.figures.kinds import Figure
from layerloom.results.prompts import Prompt
from layerloom.runtime.model.sample_request import Request
from layerloom.runtime.model.source import Array
from layerloom_gui.choosing import choose_file, last_folder, writable_or_home
from layerloom_gui.dialogs.sampling import SampleDialog
from layerloom_gui.panels.trial_inputs import Entry, entry_for
from layerloom_gui.panels.trial_sampling import SamplingControls
from layerloom_gui.state.training import Training
from layerloom_gui.views.card import Card
from layerloom_gui.views.gallery import Gallery
from layerloom_gui.widgets import STRETCH, button, column, holding, label, row

if TYPE_CHECKING:
    from layerloom.results.assessment import Assessment

Given = Path | str | dict[str, str] | Array | Request

_CARD_WIDTH = 420
_HINTS = {
    "drawing": "Draw something, or drop an image here.",
    "text": "Type a sentence, or drop a file here.",
    "row": "Change a value, or drop a table here.",
    "nothing": "New samples appear here.",
    "file": "Drop a file or folder like the training data here.",
}


def _answer(given: Given, run: "Assessment") -> list[Figure]:
    return run.try_sampling(given) if isinstance(given, Request) else run.try_input(given)


class TrialPanel(QWidget):
    def __init__(self, training: Training, predict: Callable[[], None]) -> None:
        super().__init__()
        self._training = training
        self.sampling: SamplingControls | None = None
        self._text = ""  # that sampling writes on from
        self._has_asked = self.is_busy = self._is_wanted = self._needs_data = False
        self._next: list[Given] = []  # the latest input, if it came while another was being tried
        self.setAcceptDrops(True)
        self.entry: Entry | None = None
        self.hint, self.shelf = label(style="muted", wrap=True), Gallery()
        self.hint.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.cards = [self.shelf.adopt(Card("Prediction", width=_CARD_WIDTH))]
        whole = button("Predict to CSV…", predict)
        whole.setToolTip("Predict every sample of a file or folder")
        self._actions = holding(column(button("Try a file…", self._choose), whole, STRETCH))
        self._inputs = row(self._actions)
        self._inputs.setContentsMargins(8, 8, 0, 8)
        layout = row(self._inputs, self.shelf, spacing=0)
        layout.setStretch(1, 1)
        self._pages = QStackedLayout(self)
        self._pages.addWidget(self.hint)
        self._pages.addWidget(holding(layout))
        training.begun.connect(self._forget)
        training.changed.connect(self._prepare)
        self._forget()

    def showEvent(self, event: QEvent) -> None:
        self._prepare()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        urls = event.mimeData().urls()
        event.setAccepted(self._actions.isVisibleTo(self) and bool(urls) and urls[0].isLocalFile())

    def dropEvent(self, event: QDropEvent) -> None:
        event.acceptProposedAction()
        self._try(Path(event.mimeData().urls()[0].toLocalFile()))

    def _forget(self) -> None:
        self._has_asked = self.is_busy = False
        self._next = []
        self.hint.setText("Train a model, then try it here.")
        self._pages.setCurrentIndex(0)

    def _prepare(self) -> None:
        training = self._training
        if self.isVisible() and training.run and not (self._has_asked or training.active):
            self._has_asked = True
            self.hint.setText("Loading the model…")
            training.ask_model(lambda run: run.prompt(), self._offer, self.hint.setText)

    def _offer(self, prompt: Prompt) -> None:
        for earlier in filter(None, (self.entry, self.sampling)):
            earlier.hide()
            earlier.deleteLater()
        self._needs_data = prompt.needs_data
        self._actions.setVisible(prompt.kind != "nothing")
        self.sampling = SamplingControls(prompt.sampling) if prompt.sampling else None
        self._text = ""
        self.cards[0].hint = _HINTS[prompt.kind]
        self._show([])
        self._pages.setCurrentIndex(1)
        if self.sampling:
            self._inputs.addWidget(self.sampling)
            self.sampling.changed.connect(self._sample)
            self.sampling.save_wanted.connect(self._save_samples)
            self._sample()
        self.entry = entry_for(prompt)
        if self.entry:
            self._inputs.insertWidget(0, self.entry)
            self.entry.given.connect(self._try)
            self.entry.emptied.connect(self._empty)
            self.entry.announce()

    def _choose(self) -> None:
        if path := choose_file(self, "Choose a file to try"):
            self._try(path)

    def _sample(self) -> None:
        assert self.sampling
        self._try(self.sampling.request(self._text))

    def _save_samples(self) -> None:
        assert self.sampling and self._training.run
        out = writable_or_home(last_folder()) / f"samples{self.sampling.offered.suffix}"
        SampleDialog(self, self._training.run, self.sampling.request(self._text), out).open()

    def _try(self, given: Given) -> None:
        if isinstance(given, str) and self.sampling and self.sampling.offered.is_text:
            self._text, given = given, self.sampling.request(given)
        if self.is_busy:
            self._next = [given]
            return
        self.is_busy = self._is_wanted = True
        ask = self._training.ask if self._needs_data else self._training.ask_model
        ask(partial(_answer, given), self._answered, self._answered)

    def _empty(self) -> None:
        self._text = ""
        self._next, self._is_wanted = [], False  # An answer on its way is to what has now gone.
        self._show([])

    def _answered(self, answer: list[Figure] | str) -> None:
        if self._is_wanted:
            self._show([] if isinstance(answer, str) else answer)
            if isinstance(answer, str):
                self.cards[0].show_message(answer)
        self.is_busy = False
        if self._next:
            self._try(self._next.pop())

    def _show(self, figures: list[Figure]) -> None:
        self.cards += [
            self.shelf.adopt(Card(width=_CARD_WIDTH)) for _ in figures[len(self.cards) :]
        ]
        for card, figure in zip(self.cards, figures, strict=False):
            card.show_figure(figure)
        if not figures:
            self.cards[0].clear()
        self.shelf.show_cards(self.cards[: len(figures) or 1])

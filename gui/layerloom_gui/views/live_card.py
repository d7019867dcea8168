"""One live view: a card with the options that its kind has."""

from dataclasses import replace
from functools import partial
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtGui import QActionGroup

from layerloom.results.history_charts import Look
from layerloom.training.catalogue import ViewKind
from layerloom_gui.views.card import WIDTH, Card

_SMOOTHING = {"None": 0.0, "Light": 0.015, "Strong": 0.06}
_SMOOTHED, _LOGGED = ("loss", "score", "terms"), ("loss", "score", "terms", "rate")
_WIDTHS = {"neurons": 2 * WIDTH + 8}


class LiveCard(Card):
    restyled = Signal()
    sample_stepped = Signal(int)
    sample_wanted = Signal()

    def __init__(self, kind: ViewKind) -> None:
        super().__init__(kind.title, kind.hint, _WIDTHS.get(kind.name, WIDTH))
        self.kind, self.look = kind, Look()
        self.drawn_from: object = None  # the state of the history that it shows
        self.menu.addSeparator()
        if kind.name in _SMOOTHED:
            menu = self.menu.addMenu("Smoothing")
            group = QActionGroup(menu)
            for name, share in _SMOOTHING.items():
                action = menu.addAction(name, partial(self._restyle, smoothing=share))
                action.setCheckable(True)
                action.setChecked(not share)
                group.addAction(action)
        if kind.name in _LOGGED:
            action = self.menu.addAction("Log scale")
            action.setCheckable(True)
            action.toggled.connect(lambda log: self._restyle(log=log))
        if "sample" in kind.follows:
            self.menu.addAction("Choose a sample…", self.sample_wanted.emit)
            self.add_tool("chevron-right", "Next sample", lambda: self.sample_stepped.emit(1))
            self.add_tool("chevron-left", "Previous sample", lambda: self.sample_stepped.emit(-1))

    def _restyle(self, **changes: Any) -> None:
        self.look, self.drawn_from = replace(self.look, **changes), None
        self.restyled.emit()

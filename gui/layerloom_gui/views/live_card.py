"""One live view: a card with the options that its kind has."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from PySide6.QtCore import QEvent, QTimer, Signal
from PySide6.QtGui import QActionGroup
from PySide6.QtWidgets import QMenu

from layerloom.inspection.views import ViewKind
from layerloom.results.history_charts import Look
from layerloom.results.wording import metric_label
from layerloom.runs.history import leading_metric
from layerloom_gui.views.card import WIDTH, Card
from layerloom_gui.widgets import literal

_SMOOTHING = {"None": 0.0, "Light": 0.015, "Strong": 0.06}
_SMOOTHED, _LOGGED = ("loss", "score", "terms"), ("loss", "score", "terms", "rate")
_IDLE_MILLISECONDS = 100
_DIAGRAM_WIDTH = 640
# For each part of a watch that goes in steps: the arrows' picture, and the names of back and on.
_ARROWS = {
    "sample": ("chevron", "Previous sample", "Next sample"),
    "page": ("chevron", "Previous filters", "Next filters"),
    "shift": ("arrow", "Shift the input left", "Shift the input right"),
}


class LiveCard(Card):
    restyled = Signal()
    stepped = Signal(str, int)  # what of the watch moves, and by how much
    sample_wanted = Signal()

    def __init__(self, kind: ViewKind) -> None:
        super().__init__(kind.title, kind.hint, _DIAGRAM_WIDTH if kind.is_large else WIDTH)
        self.kind, self.look = kind, Look()
        self.drawn_from: object = None  # the state of the history that it shows
        self.menu.addSeparator()
        if kind.name in _SMOOTHED:
            self._fill(self.menu.addMenu("Smoothing"), "smoothing", _SMOOTHING, 0.0)
        if kind.name == "score":
            self._metrics = self.menu.addMenu("Metric")
        if kind.name in _LOGGED:
            action = self.menu.addAction("Log scale")
            action.setCheckable(True)
            action.toggled.connect(lambda log: self._restyle(log=log))
        if "sample" in kind.follows:
            self.menu.addAction("Choose a sample…", self.sample_wanted.emit)
        for name, (picture, back, on) in _ARROWS.items():
            if name in kind.follows:
                self.add_tool(f"{picture}-right", on, partial(self.stepped.emit, name, 1))
                self.add_tool(f"{picture}-left", back, partial(self.stepped.emit, name, -1))

    def showEvent(self, event: QEvent) -> None:
        """Built while the window is idle, the plot takes nothing from the start of a run."""
        QTimer.singleShot(_IDLE_MILLISECONDS, self, lambda: self.plot)

    def offer_metrics(self, names: list[str]) -> None:
        options = {literal(metric_label(name)): name for name in names if name != "loss"}
        if options and list(options) != [action.text() for action in self._metrics.actions()]:
            self._metrics.clear()
            self._fill(self._metrics, "metric", options, leading_metric(names))
            self.look = replace(self.look, metric="")

    def _fill(self, menu: QMenu, setting: str, options: Mapping[str, object], now: object) -> None:
        group = QActionGroup(menu)
        for text, value in options.items():
            action = menu.addAction(text, partial(self._restyle, **{setting: value}))
            action.setCheckable(True)
            action.setChecked(value == now)
            group.addAction(action)

    def _restyle(self, **changes: Any) -> None:
        self.look, self.drawn_from = replace(self.look, **changes), None
        self.restyled.emit()

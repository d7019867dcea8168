"""Loss and score against the epoch: training beside validation, or a lesson's variants."""

import html
from array import array
from typing import ClassVar

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt

from layerloom.project.document import Project
from layerloom.results.wording import format_score, leading_metric, metric_label
from layerloom.runs.history import Record
from layerloom_gui import theme
from layerloom_gui.views.base import View
from layerloom_gui.views.plots import make_plot

_MOST_MARKERS = 40


class _Series:
    def __init__(self, plot: pg.PlotWidget, name: str, colour: str, *, marked: bool) -> None:
        self.name, self.colour, self._marked = name, colour, marked
        self.epochs, self.values = array("d"), array("d")
        self.curve = plot.plot(pen=pg.mkPen(colour, width=1), antialias=True)
        self.curve.setDownsampling(auto=not marked, method="peak")
        self.curve.setSymbolBrush(colour)
        self.curve.setSymbolPen(None)
        self.curve.setSymbolSize(5)

    def draw(self) -> None:
        symbol = "o" if self._marked and len(self.epochs) <= _MOST_MARKERS else None
        self.curve.setData(np.array(self.epochs), np.array(self.values), symbol=symbol)

    def legend(self, score: str) -> str:
        text = html.escape(f"{self.name} {format_score(score, self.values[-1])}")
        return f"<nobr><font color='{self.colour}'>●</font> {text}</nobr>"


class _Curves(View):
    training_part: ClassVar[str]

    def __init__(self) -> None:
        super().__init__(make_plot("epoch"))
        # The caption is the legend: one inside so small a plot would cover its curves.
        self.caption.setTextFormat(Qt.TextFormat.RichText)
        self._drawn: list[_Series] = []
        self._fed: dict[str, _Series] = {}  # by the part of the records that each shows
        self._prefix = ""

    def score_name(self, record: Record) -> str:
        raise NotImplementedError

    def begin(self, project: Project | None, variant: str = "") -> None:
        epochs = max(
            [
                project.recipe.epochs if project else 1,
                *(s.epochs[-1] for s in self._drawn if s.epochs),
            ]
        )
        self.plot.setXRange(-0.02 * epochs, 1.06 * epochs, padding=0)
        spacings = (each * 10**power for power in range(7) for each in (1, 2, 5))
        spacing = next(each for each in spacings if epochs / each <= 6)
        self.plot.getAxis("bottom").setTickSpacing(levels=[(spacing, 0)])
        held_out = project is None or project.data_schema.samples.validation
        compared = "validation" if held_out else "train"
        names = (
            {compared: variant}
            if variant
            else {self.training_part: "training", "validation": "validation"}
        )
        self._prefix, self._fed = f"{compared} " * bool(variant), {}
        for part, name in names.items():
            colour = theme.SERIES[len(self._drawn) % len(theme.SERIES)]
            self._fed[part] = _Series(self.plot, name, colour, marked=part != "steps")
            self._drawn.append(self._fed[part])

    def clear(self) -> None:
        self.show_message(self.hint)
        self.heading.setText(self.title)
        self.plot.clear()
        self._drawn, self._fed, self._prefix = [], {}, ""

    def add_records(self, records: list[Record]) -> None:
        mine = [record for record in records if record.part in self._fed]
        if not mine:
            return
        name = self.score_name(mine[0])
        for record in mine:
            self._fed[record.part].epochs.append(record.epoch)
            self._fed[record.part].values.append(record.scores[name])
        for part in {record.part for record in mine}:
            self._fed[part].draw()
        text = self._prefix + metric_label(name)
        self.heading.setText(text[0].upper() + text[1:])
        self.plot.getAxis("left").setScale(100 if name.endswith("accuracy") else 1)
        self.show_plot(" ".join(series.legend(name) for series in self._drawn if series.values))


class LossView(_Curves):
    title = "Loss"
    hint = "Press Train to watch the loss fall."
    training_part = "steps"

    def score_name(self, record: Record) -> str:
        return "loss"


class MetricView(_Curves):
    title = "Score"
    hint = "Accuracy or error appears here after each epoch."
    training_part = "train"

    def score_name(self, record: Record) -> str:
        return leading_metric(list(record.scores))

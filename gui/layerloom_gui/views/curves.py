"""Loss and metric against the epoch."""

from array import array
from typing import ClassVar

import numpy as np
import pyqtgraph as pg

from layerloom.project.document import Project
from layerloom.results.wording import format_score, leading_metric, metric_label
from layerloom.runs.history import Record
from layerloom_gui import theme
from layerloom_gui.views.base import View
from layerloom_gui.views.plots import make_plot

_MOST_MARKERS = 40


class _Series:
    def __init__(self, plot: pg.PlotWidget, name: str, colour: str, *, marked: bool) -> None:
        self.name, self._marked = name, marked
        self.epochs, self.values = array("d"), array("d")
        self.curve = plot.plot(name=name, pen=pg.mkPen(colour, width=1), antialias=True)
        self.curve.setDownsampling(auto=not marked, method="peak")
        self.curve.setSymbolBrush(colour)
        self.curve.setSymbolPen(None)
        self.curve.setSymbolSize(5)

    def draw(self) -> None:
        symbol = "o" if self._marked and len(self.epochs) <= _MOST_MARKERS else None
        self.curve.setData(np.array(self.epochs), np.array(self.values), symbol=symbol)


class _Curves(View):
    training_part: ClassVar[str]
    legend_corner: ClassVar[tuple[int, int]]

    def __init__(self) -> None:
        super().__init__(make_plot("epoch"))
        self.plot.addLegend(
            offset=self.legend_corner,
            labelTextColor=theme.colours.muted,
            labelTextSize="8pt",
            verSpacing=-8,
        )
        by_epoch = self.training_part != "steps"
        self.series = {
            self.training_part: _Series(self.plot, "training", theme.SERIES[0], marked=by_epoch),
            "validation": _Series(self.plot, "validation", theme.SERIES[1], marked=True),
        }

    def score_name(self, record: Record) -> str:
        raise NotImplementedError

    def begin(self, project: Project | None) -> None:
        super().begin(project)
        self.heading.setText(self.title)
        epochs = project.recipe.epochs if project else 1
        self.plot.setXRange(-0.02 * epochs, 1.06 * epochs, padding=0)
        spacings = (each * 10**power for power in range(7) for each in (1, 2, 5))
        spacing = next(each for each in spacings if epochs / each <= 6)
        self.plot.getAxis("bottom").setTickSpacing(levels=[(spacing, 0)])
        for series in self.series.values():
            del series.epochs[:], series.values[:]
            series.draw()

    def add_records(self, records: list[Record]) -> None:
        mine = [record for record in records if record.part in self.series]
        if not mine:
            return
        name = self.score_name(mine[0])
        for record in mine:
            self.series[record.part].epochs.append(record.epoch)
            self.series[record.part].values.append(record.scores[name])
        for part in {record.part for record in mine}:
            self.series[part].draw()
        text = metric_label(name)
        self.heading.setText(text[0].upper() + text[1:])
        drawn = (series for series in self.series.values() if series.values)
        self.show_plot(" · ".join(f"{s.name} {format_score(name, s.values[-1])}" for s in drawn))


class LossView(_Curves):
    title = "Loss"
    hint = "Press Train to watch the loss fall."
    training_part = "steps"
    legend_corner = (-1, 1)

    def score_name(self, record: Record) -> str:
        return "loss"


class MetricView(_Curves):
    title = "Score"
    hint = "Accuracy or error appears here after each epoch."
    training_part = "train"
    legend_corner = (-1, -1)

    def score_name(self, record: Record) -> str:
        return leading_metric(list(record.scores))

    def add_records(self, records: list[Record]) -> None:
        was_empty = not self.series[self.training_part].values
        super().add_records(records)
        if was_empty:
            # The legend goes in the corner that the curves leave free.
            rises = self.heading.text().startswith("Accuracy")
            self.plot.getAxis("left").setScale(100 if rises else 1)
            corner = (1, 1 if rises else 0)
            self.plot.getPlotItem().legend.anchor(corner, corner)

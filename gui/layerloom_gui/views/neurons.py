"""A small network neuron by neuron, stepped through backpropagation."""

from itertools import product

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from layerloom.figures.backpropagation import Stage, Walkthrough
from layerloom.figures.kinds import format_number
from layerloom.runtime.model.source import Array
from layerloom_gui import theme
from layerloom_gui.widgets import STRETCH, Scroller, button, column, label, row

_NEGATIVE, _POSITIVE, _GRADIENT = theme.SERIES[0], theme.SERIES[1], theme.SERIES[2]
_NAMES = 14  # the height of the row of names


class NeuronView(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._walk: Walkthrough | None = None
        self._stage = self._unit = 0
        self.diagram = _Diagram()
        self.heading, self.arithmetic = label(style="heading", wrap=True), label(wrap=True)
        self.arithmetic.setFont(theme.font(12))
        self.back = button("‹ Back", lambda: self._go(self._stage - 1, self._unit))
        self.next = button("Next ›", lambda: self._go(self._stage + 1, self._unit))
        text = Scroller()
        text.setStyleSheet(
            "QScrollArea, QScrollArea > QWidget > QWidget { background: transparent; }"
        )
        text.fill(column(self.heading, self.arithmetic, STRETCH, spacing=4))
        layout = row(self.diagram, column(text, row(self.back, self.next, STRETCH), spacing=4))
        layout.setStretch(0, 1)
        layout.setStretch(1, 1)
        self.setLayout(layout)
        self.diagram.chosen.connect(self._choose)

    def show_walkthrough(self, walk: Walkthrough) -> None:
        self._walk = walk
        self._go(self._stage, self._unit)

    def _choose(self, layer: int, unit: int) -> None:
        """Stay in the same phase, but at the neuron that was clicked."""
        assert self._walk
        stages = self._walk.stages
        now = stages[self._stage]
        self._go(stages.index(Stage(now.phase if now.layer >= 0 else "forward", layer)), unit)

    def _go(self, index: int, unit: int) -> None:
        assert self._walk
        walk, stages = self._walk, self._walk.stages
        self._stage, self._unit = min(max(index, 0), len(stages) - 1), unit
        stage = stages[self._stage]
        unit = min(unit, len(walk.layers[stage.layer].sums) - 1)
        which = f", unit {unit + 1}" * (stage.layer >= 0)
        self.heading.setText(f"{self._stage + 1}/{len(stages)}  {walk.heading(stage)}{which}")
        self.arithmetic.setText("\n".join(walk.explain(stage, unit)))
        self.back.setEnabled(self._stage > 0)
        self.next.setEnabled(self._stage < len(stages) - 1)
        self.diagram.show_stage(walk, stage, unit)


class _Diagram(QWidget):
    chosen = Signal(int, int)  # a layer and one of its units

    def __init__(self) -> None:
        super().__init__()
        self._shown: tuple[Walkthrough, Stage, int] | None = None
        self.setToolTip(
            "Orange weights are positive and blue ones negative; green numbers are gradients. "
            "Click a neuron for its arithmetic."
        )

    def show_stage(self, walk: Walkthrough, stage: Stage, unit: int) -> None:
        self._shown = walk, stage, unit
        self.update()

    def centres(self) -> list[list[QPointF]]:
        """The inputs, then each layer's units."""
        assert self._shown
        walk = self._shown[0]
        counts = [len(walk.inputs), *(len(layer.sums) for layer in walk.layers)]
        across, room = (self.width() - 64) / (len(counts) - 1), self.height() - _NAMES
        return [
            [QPointF(32 + index * across, _NAMES + room * (n + 0.5) / count) for n in range(count)]
            for index, count in enumerate(counts)
        ]

    def mousePressEvent(self, event: QMouseEvent) -> None:
        units = [
            (n, u, at) for n, layer in enumerate(self.centres()[1:]) for u, at in enumerate(layer)
        ]
        layer, unit, _ = min(units, key=lambda each: QLineF(each[2], event.position()).length())
        self.chosen.emit(layer, unit)

    def paintEvent(self, event: QPaintEvent) -> None:
        if not self._shown:
            return
        walk, stage, unit = self._shown
        centres = self.centres()
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setFont(theme.font(10))
            for index, layer in enumerate(walk.layers):
                weights = walk.updated(index) if _has_reached(stage, index) else layer.weights
                focus = unit if index == stage.layer else None
                self._wires(painter, weights, centres[index], centres[index + 1], focus)
            for index, places in enumerate(centres):
                self._neurons(painter, index - 1, places)

    def _wires(
        self,
        painter: QPainter,
        weights: Array,
        starts: list[QPointF],
        ends: list[QPointF],
        focus: int | None,
    ) -> None:
        shares = np.nan_to_num(np.abs(weights) / (np.abs(weights).max() or 1))
        for (unit, end), (given, start) in product(enumerate(ends), enumerate(starts)):
            share, colour = (
                shares[unit, given],
                _POSITIVE if weights[unit, given] > 0 else _NEGATIVE,
            )
            strength = 1 if unit == focus else 0.1 + share * (0.5 if focus is None else 0.2)
            painter.setPen(QPen(theme.translucent(colour, strength), 0.6 + 2.4 * share))
            painter.drawLine(start, end)
        if focus is not None and self.height() / len(starts) > 24:
            painter.setPen(QColor(theme.colours.text))
            for weight, start in zip(weights[focus], starts, strict=True):
                place = QLineF(start, ends[focus]).pointAt(0.4)
                _centred(painter, place - QPointF(0, 7), format_number(weight, 2))

    def _neurons(self, painter: QPainter, index: int, places: list[QPointF]) -> None:
        """`index` is of the layer, or -1 for the inputs."""
        assert self._shown
        walk, stage, focus = self._shown
        layer = walk.layers[index] if index >= 0 else None
        painter.setPen(QColor(theme.colours.muted))
        _centred(painter, QPointF(places[0].x(), _NAMES / 2), layer.name if layer else "input")
        is_known = stage.phase not in ("input", "forward") or index <= stage.layer
        is_back = layer and (
            stage.phase == "update" or (stage.phase == "backward" and index >= stage.layer)
        )
        values = walk.inputs if not layer else layer.sum_gradients if is_back else layer.values
        height = min((self.height() - _NAMES) / len(places) - 1, 22)
        for unit, (place, value) in enumerate(zip(places, values, strict=True)):
            is_focus = layer and (index, unit) == (stage.layer, focus)
            box = QRectF(0, 0, 52 if height >= 9 else 12, height)
            box.moveCenter(place)
            painter.setBrush(QColor(theme.colours.raised))
            painter.setPen(
                QPen(QColor(theme.colours.accent if is_focus else theme.colours.border), 1.5)
            )
            painter.drawRoundedRect(box, height / 2, height / 2)
            if is_known and height >= 9:
                painter.setPen(QColor(_GRADIENT if is_back else theme.colours.text))
                _centred(painter, place, format_number(value + 0.0, 2))


def _has_reached(stage: Stage, layer: int) -> bool:
    return stage.phase == "update" and layer <= stage.layer


def _centred(painter: QPainter, place: QPointF, text: str) -> None:
    box = QRectF(0, 0, 72, 14)
    box.moveCenter(place)
    painter.drawText(box, Qt.AlignmentFlag.AlignCenter, text)

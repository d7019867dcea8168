"""A small network drawn neuron by neuron, at each stage of backpropagation."""

from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np

from layerloom.figures.explanations.backpropagation import BIAS, Stage, Walkthrough
from layerloom.figures.kinds import MUTED, STRONG
from layerloom.figures.schematic import (
    ACCENT,
    RAISED,
    Area,
    Box,
    Explanation,
    Handle,
    Line,
    Point,
    Schematic,
    Spot,
    Text,
    number,
    paragraph,
    pill,
)
from layerloom.runtime.model.source import Array

_NETWORK, _WORDS = Area(52, 34, 460, 376), Area(584, 20, 368, 400)
_MOST_UNITS = 16
_MOST_LABELLED = 6  # With more wires or layers, only the unit in focus shows its weights.
_NEGATIVE, _POSITIVE, _GRADIENT = 0, 1, 2  # colours
_LEGEND = (
    "Orange weights are positive and blue ones negative; drag one to change it. "
    "Green neurons show δ, the slope of the loss."
)


@dataclass(frozen=True, eq=False)
class NeuronByNeuron(Explanation):
    """A step is a stage, and one unit of that stage's layer."""

    walk: Walkthrough

    @property
    def steps(self) -> int:
        return len(self.walk.stages) * _MOST_UNITS

    def moved(self, step: int, by: int) -> int:
        return (step + by * _MOST_UNITS) % self.steps

    def step_of(self, stage: Stage, unit: int) -> int:
        return self.walk.stages.index(stage) * _MOST_UNITS + unit

    def draw(self, step: int) -> Schematic:
        walk, (index, unit) = self.walk, divmod(step, _MOST_UNITS)
        stage = walk.stages[index]
        unit = min(unit, len(walk.layers[stage.layer].sums) - 1)
        heading = walk.heading(stage) + (f", unit {unit + 1}" if stage.layer >= 0 else "")
        caption = f"{index + 1} of {len(walk.stages)}: {heading}"
        sheet = Schematic("Neuron by neuron", caption, walk.transcript)
        for layer in range(len(walk.layers)):
            self._draw_wires(sheet, layer, stage, unit)
        for layer in range(-1, len(walk.layers)):
            self._draw_neurons(sheet, layer, stage, unit)
        for layer, each in enumerate(walk.layers):
            if each.weights[:, :BIAS].size <= _MOST_LABELLED and len(walk.layers) <= 2:
                for other in range(len(each.sums)):
                    self._draw_weights(sheet, layer, stage, other, 0.33)
            elif layer == stage.layer:
                share = 0.45 if len(walk.feeding(layer)) < 9 else 0.3
                self._draw_weights(sheet, layer, stage, unit, share)
        sheet.add(Text(_WORDS[:2], heading, 17, align="left", bold=True))
        lines = walk.explain(stage, unit)
        size = 16 if sum(map(len, lines)) < 400 else 13
        sheet.add(*paragraph((_WORDS.left, 56), _WORDS.width, lines, size))
        sheet.add(Text((12, 428), _LEGEND, 13, MUTED, "left"))
        return sheet

    @cached_property
    def _centres(self) -> list[list[Point]]:
        """The inputs, then each layer's units."""
        counts = [len(self.walk.inputs), *(len(each.sums) for each in self.walk.layers)]
        across = np.linspace(_NETWORK.left, _NETWORK.right, len(counts))
        return [
            [(x, _NETWORK.top + _NETWORK.height * (n + 0.5) / count) for n in range(count)]
            for x, count in zip(across, counts, strict=True)
        ]

    def _weights(self, index: int, stage: Stage) -> Array:
        layer = self.walk.layers[index]
        return layer.updated if stage.phase == "update" and index <= stage.layer else layer.weights

    def _draw_wires(self, sheet: Schematic, index: int, stage: Stage, focus: int) -> None:
        weights = self._weights(index, stage)[:, :BIAS]
        shares = np.nan_to_num(np.abs(weights) / (np.abs(weights).max() or 1))
        starts, ends = self._centres[index : index + 2]
        for (unit, end), (given, start) in product(enumerate(ends), enumerate(starts)):
            share, colour = (
                shares[unit, given],
                _POSITIVE if weights[unit, given] > 0 else _NEGATIVE,
            )
            opacity = 1 if (index, unit) == (stage.layer, focus) else 0.2 + 0.35 * share
            sheet.add(Line([start, end], colour, 1 + 3 * share, opacity))

    def _draw_neurons(self, sheet: Schematic, index: int, stage: Stage, focus: int) -> None:
        """`index` is of the layer, or -1 for the inputs."""
        walk, places = self.walk, self._centres[index + 1]
        layer = walk.layers[index] if index >= 0 else None
        room = _NETWORK.width / len(walk.layers)
        name = ", ".join(filter(None, (layer.name, layer.activation))) if layer else "input"
        name = layer.name if layer and len(name) > room / 8 else name
        sheet.add(Text((places[0][0], 14), name[: int(room / 8)], 14, MUTED))
        is_known = stage.phase not in ("input", "forward") or index <= stage.layer
        is_back = stage.phase == "update" or (stage.phase == "backward" and index >= stage.layer)
        values = walk.inputs if not layer else layer.sum_gradients if is_back else layer.values
        width, height = min(76, room - 4), min(_NETWORK.height / len(places) - 2, 40)
        for unit, (place, value) in enumerate(zip(places, values, strict=True)):
            area = Area.around(*place, width, height)
            is_focus = layer and (index, unit) == (stage.layer, focus)
            sheet.add(Box(area, None, RAISED, height / 2))
            tint = _GRADIENT if layer and is_back else None
            sheet.add(
                Box(
                    area, ACCENT if is_focus else MUTED, tint, height / 2, 3 if is_focus else 1, 0.3
                )
            )
            if is_known:
                sheet.add(Text(place, number(value), min(16, height * 0.62, width / 4.6), STRONG))
            if layer:
                there = Stage(stage.phase if stage.layer >= 0 else "forward", index)
                sheet.spots.append(Spot(area, self.step_of(there, unit)))

    def _draw_weights(
        self, sheet: Schematic, index: int, stage: Stage, unit: int, along: float
    ) -> None:
        """One unit's, at this share of the way along their wires. They can be typed or dragged."""
        layer, end = self.walk.layers[index], np.array(self._centres[index + 1][unit])
        starts = np.array(self._centres[index])
        places = dict(enumerate(starts + (end - starts) * along))
        places |= {BIAS: end + np.array([0, -34])} if layer.has_bias else {}
        shown, size = self._weights(index, stage), min(15, 160 / len(starts))
        for given, (x, y) in places.items():
            text = ("b " if given == BIAS else "") + number(shown[unit, given], 2)
            ground, words = pill(
                (x, y), text, size, _POSITIVE if shown[unit, given] > 0 else _NEGATIVE
            )
            sheet.add(ground, words)
            key, value = (layer.name, unit, given), float(layer.weights[unit, given])
            sheet.handles.append(Handle(ground.area, key, value))

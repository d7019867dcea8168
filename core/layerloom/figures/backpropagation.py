"""One sample's way through a small network and back, with the arithmetic spelled out."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from layerloom.figures.kinds import Table, format_number
from layerloom.runtime.model.source import Array

_MOST_TERMS = 6


@dataclass(frozen=True, eq=False)
class Neurons:
    """A Linear layer and the activation after it, if any. Gradients are of the sample's loss."""

    name: str
    activation: str
    weights: Array  # units × inputs
    biases: Array
    sums: Array
    values: Array
    value_gradients: Array
    sum_gradients: Array
    batch_gradients: Array  # of the whole batch's loss, for each weight


@dataclass(frozen=True)
class Stage:
    phase: Literal["input", "forward", "loss", "backward", "update"]
    layer: int = -1


@dataclass(frozen=True, eq=False)
class Walkthrough:
    sample: str
    input_names: list[str]
    inputs: Array
    layers: list[Neurons]
    loss_name: str
    target: str
    loss: float
    rate: float
    batch_size: int
    is_plain_descent: bool  # whether the run's step is exactly the rate times the gradient

    @property
    def stages(self) -> list[Stage]:
        forward = [Stage("forward", index) for index in range(len(self.layers))]
        backward = [Stage("backward", each.layer) for each in reversed(forward)]
        updates = [Stage("update", each.layer) for each in forward]
        return [Stage("input"), *forward, Stage("loss"), *backward, *updates]

    def feeding(self, layer: int) -> Array:
        return self.layers[layer - 1].values if layer else self.inputs

    def updated(self, layer: int) -> Array:
        neurons = self.layers[layer]
        return neurons.weights - self.rate * neurons.batch_gradients

    def heading(self, stage: Stage) -> str:
        name = self.layers[stage.layer].name
        return {
            "input": "The sample goes in",
            "forward": f"Forward through {name}",
            "loss": "The loss",
            "backward": f"Back through {name}",
            "update": f"Update {name}",
        }[stage.phase]

    def explain(self, stage: Stage, unit: int) -> list[str]:
        """The arithmetic of this stage for one unit of its layer."""
        layer = self.layers[stage.layer]
        unit = min(unit, len(layer.sums) - 1)
        match stage.phase:
            case "input":
                values = zip(self.input_names, self.inputs, strict=True)
                listed = ", ".join(f"{name} = {_number(value)}" for name, value in values)
                return [f"{self.sample}, after scaling: {listed}"]
            case "forward":
                terms = _products(layer.weights[unit], self.feeding(stage.layer))
                total, value = _number(layer.sums[unit]), _number(layer.values[unit])
                lines = [f"z = Σ w·x + b = {terms} + {_factor(layer.biases[unit])} = {total}"]
                return lines + [f"a = {layer.activation}(z) = {value}"] * bool(layer.activation)
            case "loss":
                answer = ", ".join(map(_number, layer.values))
                return [
                    f"The network gives {answer}, and the target is {self.target}.",
                    f"L = {self.loss_name} = {_number(self.loss)}",
                ]
            case "backward":
                return self._chain_rule(stage.layer, unit)
            case "update":
                return self._update(stage.layer, unit)

    def transcript(self) -> Table:
        """Every stage for every unit."""
        rows = []
        for stage in self.stages:
            count = len(self.layers[stage.layer].sums) if stage.layer >= 0 else 0
            for unit in range(count or 1):
                name = str(unit + 1) if count else ""
                rows += [[self.heading(stage), name, line] for line in self.explain(stage, unit)]
        return Table("Neuron by neuron", "", ["stage", "unit", "arithmetic"], rows)

    def _chain_rule(self, index: int, unit: int) -> list[str]:
        layer, given = self.layers[index], self.feeding(index)
        onward, delta = layer.value_gradients[unit], layer.sum_gradients[unit]
        origin = f"the slope of the {self.loss_name}"
        if above := self.layers[index + 1 : index + 2]:
            origin = f"Σ w·δ = {_products(above[0].weights[:, unit], above[0].sum_gradients)}"
        lines = [f"δ = ∂L/∂z = {origin} = {_number(delta)}"]
        if layer.activation:
            slope = f"{_factor(onward)} × {_factor(delta / onward)} = " if onward else ""
            lines = [
                f"∂L/∂a = {origin} = {_number(onward)}",
                f"δ = ∂L/∂a × slope of {layer.activation} = {slope}{_number(delta)}",
            ]
        inputs, gradients = (_listed(each) for each in (given, delta * given))
        return [*lines, f"∂L/∂w = δ·x = {_factor(delta)} × ({inputs}) = ({gradients})"]

    def _update(self, index: int, unit: int) -> list[str]:
        layer = self.layers[index]
        rows = (layer.weights, layer.batch_gradients, self.updated(index))
        before, gradient, after = (_listed(each[unit], 4) for each in rows)
        note = f"The gradient is the mean over the batch of {self.batch_size}."
        if not self.is_plain_descent:
            note += " This is plain gradient descent; the run's optimiser adapts the step."
        return [f"w ← w − η·gradient = ({before}) − {_number(self.rate)} × ({gradient})",
                f"= ({after})", note]  # fmt: skip


def _number(value: float, digits: int = 3) -> str:
    return format_number(value + 0.0, digits)


def _factor(value: float) -> str:
    return f"({_number(value)})" if value < 0 else _number(value)


def _listed(values: Array, digits: int = 3) -> str:
    shown = [_number(value, digits) for value in values[:_MOST_TERMS]]
    return ", ".join(shown + ["…"] * (len(values) > _MOST_TERMS))


def _products(first: Array, second: Array) -> str:
    terms = [f"{_factor(a)}×{_factor(b)}" for a, b in zip(first, second, strict=True)]
    if len(terms) > _MOST_TERMS:
        rest = float(np.dot(first[_MOST_TERMS:], second[_MOST_TERMS:]))
        terms[_MOST_TERMS:] = [f"{_factor(rest)} from the other {len(terms) - _MOST_TERMS}"]
    return " + ".join(terms)

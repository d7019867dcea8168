"""One sample's way through a small network and back, with the arithmetic spelled out."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from layerloom.figures.kinds import Table
from layerloom.figures.schematic import factor, number
from layerloom.runtime.model.source import Array

BIAS = -1  # in place of the input that a weight multiplies
_MOST_TERMS = 6


@dataclass(frozen=True, eq=False)
class Neurons:
    """A Linear layer and the activation after it, if any. Each row of weights ends in its bias."""

    name: str
    activation: str
    has_bias: bool
    weights: Array  # units × (inputs + 1)
    sums: Array
    values: Array
    value_gradients: Array  # of the sample's loss
    sum_gradients: Array
    batch_gradients: Array  # of the whole batch's loss, for each weight
    updated: Array  # the weights after the step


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
    optimiser: str  # empty if the step is exactly the rate times the gradient
    # If the loss is a cross-entropy: for each last unit, its probability, and 1 where it is true.
    probabilities: Array | None = None
    truth: Array | None = None

    @cached_property
    def stages(self) -> list[Stage]:
        forward = [Stage("forward", index) for index in range(len(self.layers))]
        backward = [Stage("backward", each.layer) for each in reversed(forward)]
        updates = [Stage("update", each.layer) for each in forward]
        return [Stage("input"), *forward, Stage("loss"), *backward, *updates]

    def feeding(self, layer: int) -> Array:
        return self.layers[layer - 1].values if layer else self.inputs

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
        match stage.phase:
            case "input":
                values = zip(self.input_names, self.inputs, strict=True)
                listed = ", ".join(f"{name} = {number(value)}" for name, value in values)
                return [f"{self.sample}, after scaling: {listed}"]
            case "forward":
                return self._forward(stage.layer, unit)
            case "loss":
                return self._loss()
            case "backward":
                return self._chain_rule(stage.layer, unit)
            case "update":
                return self._update(stage.layer, unit)

    @cached_property
    def transcript(self) -> Table:
        """Every stage for every unit."""
        rows = []
        for stage in self.stages:
            count = len(self.layers[stage.layer].sums) if stage.layer >= 0 else 0
            for unit in range(count or 1):
                name = str(unit + 1) if count else ""
                rows += [[self.heading(stage), name, line] for line in self.explain(stage, unit)]
        return Table("Neuron by neuron", "", ["stage", "unit", "arithmetic"], rows)

    def _forward(self, index: int, unit: int) -> list[str]:
        layer = self.layers[index]
        terms = _products(layer.weights[unit, :BIAS], self.feeding(index))
        bias = factor(layer.weights[unit, BIAS])
        lines = [f"z = Σ w·x + b = {terms} + {bias} = {number(layer.sums[unit])}"]
        if layer.activation:
            lines.append(f"a = {layer.activation}(z) = {number(layer.values[unit])}")
        return lines

    def _loss(self) -> list[str]:
        values = self.layers[-1].values
        lines = [f"The network gives {_listed(values)}, and the target is {self.target}."]
        if self.probabilities is not None and self.truth is not None:
            function = "softmax" if len(values) > 1 else "sigmoid"
            lines.append(f"p = {function}({_listed(values)}) = ({_listed(self.probabilities)})")
            lines.append(f"y = ({_listed(self.truth)})")
            right = number(float(np.exp(-self.loss)))
            return [*lines, f"L = {self.loss_name} = −ln {right} = {number(self.loss)}"]
        return [*lines, f"L = {self.loss_name} = {number(self.loss)}"]

    def _chain_rule(self, index: int, unit: int) -> list[str]:
        layer, given = self.layers[index], self.feeding(index)
        onward, delta = layer.value_gradients[unit], layer.sum_gradients[unit]
        origin = f"the slope of the {self.loss_name}"
        if above := self.layers[index + 1 : index + 2]:
            origin = f"Σ w·δ = {_products(above[0].weights[:, unit], above[0].sum_gradients)}"
        elif self.probabilities is not None and self.truth is not None:
            origin = f"p − y = {number(self.probabilities[unit])} − {number(self.truth[unit])}"
        lines = [f"δ = ∂L/∂z = {origin} = {number(delta)}"]
        if layer.activation:
            slope = f"{factor(onward)} × {factor(delta / onward)} = " if onward else ""
            lines = [
                f"∂L/∂a = {origin} = {number(onward)}",
                f"δ = ∂L/∂a × slope of {layer.activation} = {slope}{number(delta)}",
            ]
        lines.append(
            f"∂L/∂w = δ·x = {factor(delta)} × ({_listed(given)}) = ({_listed(delta * given)})"
        )
        return [*lines, f"∂L/∂b = δ = {number(delta)}"] if layer.has_bias else lines

    def _update(self, index: int, unit: int) -> list[str]:
        layer, lines = self.layers[index], []
        parts = {"w": slice(BIAS)} | ({"b": slice(BIAS, None)} if layer.has_bias else {})
        for name, part in parts.items():
            rows = (layer.weights, layer.batch_gradients, layer.updated)
            before, gradient, after = (_listed(each[unit, part], 4) for each in rows)
            if self.optimiser:
                step = _listed((layer.updated - layer.weights)[unit, part])
                lines.append(f"The gradient ({gradient}) gives the step ({step}).")
                lines.append(f"{name} ← {name} + step = ({before}) + step = ({after})")
            else:
                descent = f"({before}) − {number(self.rate)} × ({gradient})"
                lines += [f"{name} ← {name} − η·gradient", f"= {descent}", f"= ({after})"]
        note = f"The gradient is the mean over the batch of {self.batch_size}."
        if self.optimiser:
            note += f" {self.optimiser} does more than w ← w − η·gradient."
        return [*lines, note]


def _listed(values: Array, digits: int = 3) -> str:
    shown = [number(value, digits) for value in values[:_MOST_TERMS]]
    return ", ".join([*shown, "…"] if len(values) > _MOST_TERMS else shown)


def _products(first: Array, second: Array) -> str:
    terms = [f"{factor(a)}×{factor(b)}" for a, b in zip(first, second, strict=True)]
    if len(terms) > _MOST_TERMS:
        rest = float(np.dot(first[_MOST_TERMS:], second[_MOST_TERMS:]))
        terms[_MOST_TERMS:] = [f"{factor(rest)} from the other {len(terms) - _MOST_TERMS}"]
    return " + ".join(terms)

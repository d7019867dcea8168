"""Gradients, histograms and idle units."""

import numpy as np
import torch
from torch import Tensor

from layerloom.figures.kinds import Axis, Chart, Series, format_number
from layerloom.inspection import measurements
from layerloom.inspection.probed_network import ProbedNetwork, array
from layerloom.inspection.structure import BOUNDS, RECURRENT
from layerloom.runtime.base.errors import UserError
from layerloom.training.monitor import Watch

_BINS = 40


def gradients(probed: ProbedNetwork, watch: Watch) -> Chart:
    found = measurements.weight_gradients(probed)
    sizes = np.array(measurements.root_mean_squares(list(found.values())))
    # The axis only grows, so that a change of the bars means a change of the gradients.
    is_drawn = sizes > 0  # A logarithm has no place for zero, so the layer's name says it.
    powers = np.log10(sizes[is_drawn].clip(1e-38, 1e38) if is_drawn.any() else [1])
    names = [f"{p.name}: 0" if size == 0 else p.name for p, size in zip(found, sizes, strict=True)]
    low, high = probed.memory.get(gradients, (np.inf, -np.inf))
    low, high = min(low, np.floor(powers.min() - 0.3)), max(high, np.ceil(powers.max()))
    probed.memory[gradients] = low, high
    return Chart(
        "Gradients",
        "size in each layer",
        Axis("root mean square", log=True, limits=(10**low, 10**high)),
        Axis(names=tuple(names)),
        [Series("gradient", sizes[is_drawn], np.flatnonzero(is_drawn), "bars", 2, legend="")],
    )


def units(probed: ProbedNetwork, watch: Watch) -> Chart:
    found = measurements.idle_shares(probed)
    shares = np.array(list(found.values()))
    bounded = np.array([place.step.node.type in BOUNDS for place in found])
    kinds = ("dead", ~bounded, 4), ("saturated", bounded, 1)
    return Chart(
        "Dead and saturated units",
        f"on {probed.session.size_of(probed.trained_on)} samples",
        Axis("share", percent=True, limits=(0, 1)),
        Axis(names=tuple(place.name for place in found)),
        [Series(n, shares[of], np.flatnonzero(of), "bars", c) for n, of, c in kinds if of.any()],
    )


def time_gradients(probed: ProbedNetwork, watch: Watch) -> Chart:
    found = measurements.time_gradients(probed, probed.structure.of_kind(*RECURRENT))
    series = [
        Series(place.name, np.arange(len(sizes)) + 1, sizes.numpy(), colour=index)
        for index, (place, sizes) in enumerate(found.items())
    ]
    caption = "reaching the input of"
    return Chart("Gradient by time step", caption, Axis("step", whole=True), Axis(log=True), series)


def weight_histogram(probed: ProbedNetwork, watch: Watch) -> Chart:
    place = probed.selected(watch.node, list(probed.layers))
    return _histogram(f"Weights of {place.name}", probed.layers[place], 0)


def gradient_histogram(probed: ProbedNetwork, watch: Watch) -> Chart:
    place = probed.selected(watch.node, list(probed.layers))
    return _histogram(f"Gradients of {place.name}", measurements.weight_gradients(probed)[place], 2)


def activation_histogram(probed: ProbedNetwork, watch: Watch) -> Chart:
    structure = probed.structure
    usual = next(iter([*structure.gates, *structure.learning]))
    place = probed.selected(watch.node, list(structure.places.values()), usual)
    values = probed.trace(probed.signature.inputs_in(probed.trained_on))
    return _histogram(f"Activations of {place.name}", [values[place.path]], 1)


def _histogram(title: str, tensors: list[Tensor], colour: int) -> Chart:
    values = array(torch.cat([each.flatten() for each in tensors])).astype(float)
    values = values[np.isfinite(values)]
    if not len(values):
        raise UserError("None of these values is a finite number.")
    counts, edges = np.histogram(values, _BINS)
    centres = (edges[1:] + edges[:-1]) / 2
    return Chart(
        title,
        f"mean {format_number(values.mean())}, deviation {format_number(values.std())}",
        Axis("value"),
        Axis(percent=True),
        [Series("share", centres, counts / len(values), "columns", colour, legend="")],
    )

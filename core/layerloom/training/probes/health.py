"""Gradients, histograms and idle units."""

import numpy as np
import torch
from torch import Tensor

from layerloom.figures.kinds import Axis, Chart, Series, format_number
from layerloom.runtime.base.errors import UserError
from layerloom.training.monitor import Watch
from layerloom.training.probes import survey
from layerloom.training.probes.subject import Subject, array
from layerloom.training.traits import BOUNDS, RECURRENT

_BINS = 40


def gradients(subject: Subject, watch: Watch) -> Chart:
    found = survey.weight_gradients(subject)
    sizes = np.array(survey.root_mean_squares(list(found.values())))
    # The axis only grows, so that a change of the bars means a change of the gradients.
    powers = np.log10(np.nan_to_num(sizes).clip(1e-19, 1e19))
    low, high = subject.memory.get(gradients, (np.inf, -np.inf))
    low, high = min(low, np.floor(powers.min() - 0.3)), max(high, np.ceil(powers.max()))
    subject.memory[gradients] = low, high
    return Chart(
        "Gradients",
        "size in each layer",
        Axis("root mean square", log=True, limits=(10**low, 10**high)),
        Axis(names=tuple(place.name for place in found)),
        [Series("gradient", sizes, np.arange(len(sizes)), "bars", 2, legend="")],
    )


def units(subject: Subject, watch: Watch) -> Chart:
    found = survey.idle_shares(subject)
    shares = np.array(list(found.values()))
    bounded = np.array([place.step.node.type in BOUNDS for place in found])
    kinds = ("dead", ~bounded, 4), ("saturated", bounded, 1)
    return Chart(
        "Dead and saturated units",
        f"on {len(subject.trained_on[-1])} samples",
        Axis("share", percent=True, limits=(0, 1)),
        Axis(names=tuple(place.name for place in found)),
        [Series(n, shares[of], np.flatnonzero(of), "bars", c) for n, of, c in kinds if of.any()],
    )


def time_gradients(subject: Subject, watch: Watch) -> Chart:
    found = survey.time_gradients(subject, subject.traits.of_kind(*RECURRENT))
    series = [
        Series(place.name, np.arange(len(sizes)) + 1, sizes.numpy(), colour=index)
        for index, (place, sizes) in enumerate(found.items())
    ]
    caption = "reaching the input of"
    return Chart("Gradient by time step", caption, Axis("step", whole=True), Axis(log=True), series)


def weight_histogram(subject: Subject, watch: Watch) -> Chart:
    place = subject.selected(watch.node, list(subject.layers))
    return _histogram(f"Weights of {place.name}", subject.layers[place], 0)


def gradient_histogram(subject: Subject, watch: Watch) -> Chart:
    place = subject.selected(watch.node, list(subject.layers))
    return _histogram(f"Gradients of {place.name}", survey.weight_gradients(subject)[place], 2)


def activation_histogram(subject: Subject, watch: Watch) -> Chart:
    traits = subject.traits
    usual = next(iter([*traits.gates, *traits.learning]))
    place = subject.selected(watch.node, list(traits.places.values()), usual)
    values = subject.trace(subject.trained_on[: subject.session.input_count])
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

"""Changes that the views try out. Training never sees them."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from torch import Tensor

from layerloom.figures.explanations.backpropagation import BIAS
from layerloom.inspection.probed_network import ProbedNetwork
from layerloom.training.monitor import Watch


def shifted_inputs(probed: ProbedNetwork, watch: Watch) -> list[Tensor]:
    """The sample, with its image moved to the right. The edge's pixels fill the gap."""
    first, *others = probed.inputs([probed.row(watch.sample)])
    if watch.shift and probed.structure.reads_images:
        width = first.shape[-1]
        first = first[..., (np.arange(width) - watch.shift).clip(0, width - 1)]
    return [first, *others]


def describe_shifted(probed: ProbedNetwork, watch: Watch) -> str:
    is_shifted = watch.shift and probed.structure.reads_images
    return probed.describe(watch.sample) + (f", shifted by {watch.shift}" if is_shifted else "")


@contextmanager
def with_typed_weights(probed: ProbedNetwork, watch: Watch) -> Iterator[None]:
    """Any that this network has no place for are passed over."""
    if not watch.weights:
        yield
        return
    layers = {place.name: probed.submodule(place) for place, _ in probed.structure.neurons}
    replaced, memory, probed.memory = [], probed.memory, {}  # What probes keep is of other weights.
    try:
        for (name, unit, given), value in watch.weights.items():
            weights = getattr(layers.get(name), "bias" if given == BIAS else "weight", None)
            index = (unit,) if given == BIAS else (unit, given)
            if weights is not None and all(np.less(index, weights.shape)):
                replaced.append((weights, index, weights.data[index].clone()))
                weights.data[index] = value
        yield
    finally:
        probed.memory = memory
        for weights, index, earlier in replaced:
            weights.data[index] = earlier

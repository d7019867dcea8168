"""What travels with the weights in every export, and the samples that prove it."""

from typing import Any

import numpy as np
import torch

from layerloom.runtime.errors import UserError
from layerloom.runtime.models import decoded, raw_outputs
from layerloom.runtime.source import Array
from layerloom.training.network import Network

_TOLERANCE = 1e-4


def describe(network: Network) -> dict[str, Any]:
    encoding = {"encoding": network.encoding.to_json()} if network.encoding else {}
    return {"signature": network.signature.to_json(), **encoding}


def example_inputs(network: Network, count: int) -> list[Array]:
    """Random inputs on the scale of the training data."""
    random = np.random.default_rng(count)
    examples: list[Array] = []
    graph = network.signature.graph
    rows = 3 * count if graph else count
    for terminal in network.signature.inputs:
        if terminal.vocabulary:
            tokens = random.integers(1, max(2, terminal.vocabulary), (rows, *terminal.shape))
            lengths = random.integers(1, terminal.shape[0] + 1, (rows, 1))
            examples.append(tokens * (np.arange(terminal.shape[0]) < lengths))
            continue
        values = random.uniform(-1, 1, (rows, *terminal.shape)).astype(np.float32)
        if terminal.buffers:
            shift, scale = (network.module.get_buffer(name).numpy() for name in terminal.buffers)
            values = values * scale + shift
        examples.append(values)
    nodes = np.arange(rows)
    triangles = np.stack([nodes, nodes - nodes % 3 + (nodes + 1) % 3])
    return examples + [triangles, nodes // 3 if graph == "graphs" else nodes[::3]] * bool(graph)


@torch.no_grad()
def predictions(module: torch.nn.Module, inputs: list[Array]) -> list[Array]:
    raw = raw_outputs(module.eval(), [torch.from_numpy(each) for each in inputs])
    return [each.numpy() for each in decoded(module, raw)]


def compare(network: Network, inputs: list[Array], exported: list[Array]) -> float:
    """The largest difference from the network, relative to its largest value if that exceeds 1."""
    largest = 0.0
    expected = predictions(network.module, inputs)
    for output, ours, theirs in zip(network.signature.outputs, expected, exported, strict=True):
        difference = float(np.abs(ours - theirs).max() / max(1, np.abs(ours).max()))
        if not difference <= _TOLERANCE:
            raise UserError(
                f"The export differs from the network at {output.name} by {difference:.2g}, so it "
                "was not saved."
            )
        largest = max(largest, difference)
    return largest

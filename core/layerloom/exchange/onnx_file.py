"""One ONNX file: raw values in, probabilities or original units out, at any batch size."""

import json
import logging
import warnings
from pathlib import Path

import onnxruntime
import torch
from torch import Tensor, nn

from layerloom.exchange.description import compare, describe, example_inputs
from layerloom.runtime.errors import UserError
from layerloom.runtime.models import decoded, raw_outputs
from layerloom.training.network import Network


class _Predictor(nn.Module):
    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        return decoded(self.model, raw_outputs(self.model, inputs))


def write_onnx(network: Network, path: Path) -> float:
    if network.signature.graph:
        raise UserError("A graph network cannot be exported as ONNX. Export it as Python instead.")
    names = network.signature.arguments
    examples = tuple(map(torch.from_numpy, example_inputs(network, 2)))
    batch = torch.export.Dim("batch")
    # The exporter's warnings concern its own internals and packages that we do not use.
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            program = torch.onnx.export(
                _Predictor(network.module).eval(),
                examples,
                input_names=names,
                output_names=[terminal.name for terminal in network.signature.outputs],
                dynamic_shapes={"inputs": tuple({0: batch} for _ in names)},
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        cause = str(error.__cause__ or error).splitlines()[0]
        raise UserError(f"This network cannot be written as ONNX: {cause}") from error
    assert program
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()  # stack traces, with the paths of this machine
    program.model.metadata_props.update({k: json.dumps(v) for k, v in describe(network).items()})
    program.save(path, external_data=False)
    loaded = onnxruntime.InferenceSession(path.read_bytes(), providers=["CPUExecutionProvider"])
    return max(
        compare(network, inputs, loaded.run(None, dict(zip(names, inputs, strict=True))))
        for inputs in (example_inputs(network, 1), example_inputs(network, 7))
    )

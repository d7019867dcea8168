"""Write an export in place of nothing, or of what the user agreed to replace."""

import json
from pathlib import Path

from layerloom.exchange.description import compare, describe, example_inputs, predictions
from layerloom.exchange.formats import Format
from layerloom.exchange.python_folder import write_python
from layerloom.runtime.errors import UserError
from layerloom.runtime.files import replacing
from layerloom.runtime.models import load_weights, save_weights
from layerloom.training.network import Network, build_network


def export(network: Network, format: Format, out: Path) -> float:
    """Return the largest difference between the export's predictions and the network's."""
    if out.exists() and out.is_dir() != (format is Format.PYTHON):
        made, found = ("file", "folder") if out.is_dir() else ("folder", "file")
        raise UserError(f"{out} is a {found}, but a {format} export is a {made}.")
    with replacing(out) as draft:
        match format:
            case Format.PYTHON:
                return write_python(network, draft)
            case Format.SAFETENSORS:
                return _write_safetensors(network, draft)
            case Format.ONNX:
                from layerloom.exchange.onnx_file import write_onnx

                return write_onnx(network, draft)


def _write_safetensors(network: Network, path: Path) -> float:
    metadata = {name: json.dumps(value) for name, value in describe(network).items()}
    save_weights(network.module.state_dict(), path, metadata)
    loaded = build_network(network.project).module
    load_weights(loaded, path)
    inputs = example_inputs(network, 7)
    return compare(network, inputs, predictions(loaded, inputs))

"""A folder of plain Python: the model's source, its weights and a copy of the runtime."""

import runpy
import shutil
from importlib.metadata import version
from pathlib import Path

import torch

import layerloom_resources
from layerloom import runtime
from layerloom.data.origins import write_built_in
from layerloom.exchange.description import compare, describe, example_inputs, predictions
from layerloom.project.data_settings import DataSettings, FileOrigin
from layerloom.project.schema import format_shape
from layerloom.runtime.files import write_json
from layerloom.runtime.models import load_weights, save_weights
from layerloom.runtime.signature import Terminal
from layerloom.training.network import Network

_SCRIPTS = layerloom_resources.FOLDER / "export"
_EDGES = "- `edges` is 2×edges: the two nodes of each edge, once in each direction."
_GRAPH_ARGUMENTS = {
    None: [],
    "nodes": [_EDGES, "- `index` lists the nodes to answer for."],
    "graphs": [_EDGES, "- `index` gives each node's graph, counted from 0."],
}


def write_python(network: Network, folder: Path) -> float:
    folder.mkdir()
    _write_text(folder / "model.py", network.source.text)
    save_weights(network.module.state_dict(), folder / "weights.safetensors")
    readme, packages = _readme(network), ["torch", "safetensors", "numpy"]
    if network.encoding and network.project.data:
        _write_scripts(network, network.project.data, folder)
        readme += (_SCRIPTS / "scripts.md").read_text(encoding="utf-8")
        packages += ["pillow", "charset-normalizer", *["duckdb"] * bool(network.encoding.columns)]
    packages += ["torch_geometric"] * ("import torch_geometric" in network.source.text)
    _write_text(folder / "README.md", readme)
    lines = (f"{name}>={'.'.join(version(name).split('.')[:2])}\n" for name in packages)
    _write_text(folder / "requirements.txt", "".join(lines))
    loaded = runpy.run_path(str(folder / "model.py"))[network.source.class_name]()
    load_weights(loaded, folder / "weights.safetensors")
    inputs = example_inputs(network, 7)
    return compare(network, inputs, predictions(loaded, inputs))


def _write_scripts(network: Network, data: DataSettings, folder: Path) -> None:
    shutil.copytree(
        Path(runtime.__file__).parent,
        folder / "runtime",
        ignore=shutil.ignore_patterns("__pycache__"),
    )
    for name in ("predict.py", "train.py"):
        script = (_SCRIPTS / name).read_text(encoding="utf-8")
        imported = f"from model import {network.source.class_name} as Model"
        _write_text(folder / name, script.replace("from model import Model", imported))
    # A user's own data is only pointed to, since an export is often passed on.
    origin = data.origin
    location = (
        origin.path if isinstance(origin, FileOrigin) else write_built_in(origin, folder).name
    )
    training = {"data": location, "split": dict(data.split), "recipe": dict(network.project.recipe)}
    write_json(folder / "model.json", describe(network) | training)


def _readme(network: Network) -> str:
    name, inputs = network.source.class_name, network.signature.inputs
    shapes = "\n".join([*map(_explain, inputs), *_GRAPH_ARGUMENTS[network.signature.graph]])
    examples = ", ".join(
        f"torch.ones({', '.join(map(str, each.shape))}, dtype={torch.from_numpy(each).dtype})"
        if not network.signature.graph or each.dtype.kind == "f"
        else f"torch.tensor({each.tolist()})"
        for each in example_inputs(network, 1)
    )
    template = (_SCRIPTS / "README.md").read_text(encoding="utf-8")
    return template.format(
        state="trained" if network.trained else "untrained",
        name=name,
        shapes=shapes,
        examples=examples,
    )


def _explain(terminal: Terminal) -> str:
    rows = "nodes" if terminal.layout == "nodes" else "N"
    holds = "values in the data's own units"
    if terminal.vocabulary:
        holds = "token numbers, as `runtime/encoders.py` makes them from `model.json`"
    elif len(terminal.shape) == 3:
        holds = "pixels from 0 to 255"
    return f"- `{terminal.name}` is {rows}×{format_shape(terminal.shape)}: {holds}."


def _write_text(path: Path, text: str) -> None:
    path.write_text(text, encoding="utf-8", newline="\n")

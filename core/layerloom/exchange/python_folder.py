"""A folder of plain Python: the model's source, its weights and a copy of the runtime."""

import runpy
import shutil
from contextlib import suppress
from importlib.metadata import packages_distributions, version
from pathlib import Path

import torch
from torch import nn

import layerloom_resources
from layerloom.data.builtin.origins import write_built_in
from layerloom.data.loading import load_dataset
from layerloom.exchange.description import describe, disclosure, example_inputs, explain_arguments
from layerloom.exchange.runtime_copy import RUNTIME, imported_packages, modules_for
from layerloom.project.data_settings import DataSettings, FileOrigin
from layerloom.runtime.base.errors import UserError, explain
from layerloom.runtime.base.files import write_json
from layerloom.runtime.model.calling import load_weights, save_weights
from layerloom.training.custom_package import custom_classes, importing_from, write_package
from layerloom.training.network import Network
from layerloom.training.starting_weights import starting_weights

_SCRIPTS = layerloom_resources.FOLDER / "export"
_WEIGHTS, _START = "weights.safetensors", "start.safetensors"


def write_python(network: Network, folder: Path) -> tuple[nn.Module, list[str]]:
    """The model as loaded back from the folder, and anything that the user should know."""
    folder.mkdir()
    _write_text(folder / "model.py", network.source.text)
    save_weights(network.module.state_dict(), folder / _WEIGHTS)
    if classes := custom_classes(network.analysis):
        write_package(classes, folder)
    readme, notes = _readme(network), []
    if network.encoding and network.project.data:
        _write_scripts(network, network.project.data, folder)
        notes = _write_first_weights(network, folder / _START)
        readme += (_SCRIPTS / "scripts.md").read_text(encoding="utf-8")
    _write_text(folder / "README.md", readme)
    _write_text(folder / "requirements.txt", _requirements(folder))
    with importing_from(folder):
        loaded = runpy.run_path(str(folder / "model.py"))[network.source.class_name]()
    load_weights(loaded, folder / _WEIGHTS)
    return loaded, notes


def _write_first_weights(network: Network, path: Path) -> list[str]:
    if not (start_from := network.project.start_from):
        return []
    try:
        save_weights(starting_weights(start_from, network.source, network.module).weights, path)
    except (UserError, OSError) as error:
        save_weights(network.module.state_dict(), path)
        return [f"{explain(error)} So train.py starts from the exported weights."]
    return []


def _requirements(folder: Path) -> str:
    """The installed packages that the folder's files import."""
    own = {"custom", "model", "runtime", *(each.stem for each in folder.glob("custom/*"))}
    modules = imported_packages(folder.rglob("*.py")) | {"torch", "safetensors"}
    installed = packages_distributions()
    names = {name for top in modules - own for name in installed.get(top, ())}
    bounds = {name: f">={'.'.join(version(name).split('.')[:2])}" for name in names}
    return "".join(f"{name}{bounds[name]}\n" for name in sorted(names, key=str.lower))


def _write_scripts(network: Network, data: DataSettings, folder: Path) -> None:
    assert network.encoding
    if network.encoding.reading.files.get("unstated"):  # train.py must know which files are what.
        with suppress(UserError):
            network.encoding = load_dataset(data, network.encoding).encoding
    for file in modules_for(network.encoding, _SCRIPTS.glob("*.py")):
        copy = folder / "runtime" / file.relative_to(RUNTIME)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, copy)  # without an install's permissions
    for name in ("predict.py", "train.py"):
        script = (_SCRIPTS / name).read_text(encoding="utf-8")
        imported = f"from model import {network.source.class_name} as Model"
        _write_text(folder / name, script.replace("from model import Model", imported))
    # An export is often passed on, so it has neither a user's own data nor its path.
    origin = data.origin
    location = None if isinstance(origin, FileOrigin) else write_built_in(origin, folder).name
    training = {
        "data": location,
        "split": dict(data.split),
        "recipe": dict(network.project.recipe),
        "start": _START if network.project.start_from else None,
    }
    write_json(folder / "model.json", describe(network) | training)


def _readme(network: Network) -> str:
    shapes = "\n".join(f"- {line}" for line in explain_arguments(network))
    examples = ", ".join(
        f"torch.ones({', '.join(map(str, each.shape))}, dtype={torch.from_numpy(each).dtype})"
        if place < len(network.signature.inputs)
        else f"torch.tensor({each.tolist()})"
        for place, each in enumerate(example_inputs(network, 1))
    )
    template = (_SCRIPTS / "README.md").read_text(encoding="utf-8")
    return template.format(
        state="trained" if network.trained else "its first" if network.start else "untrained",
        name=network.source.class_name,
        shapes=shapes,
        carried=disclosure(network),
        examples=examples,
    )


def _write_text(path: Path, text: str) -> None:
    path.write_text(text, encoding="utf-8", newline="\n")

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
from layerloom.exchange.entry_point import as_called
from layerloom.exchange.runtime_copy import RUNTIME, imported_packages, modules_for
from layerloom.project.data_settings import DataSettings, FileOrigin
from layerloom.runtime.base.errors import UserError, explain
from layerloom.runtime.base.files import write_json
from layerloom.runtime.fit.apple_pooling import ADAPTIVE_POOLS
from layerloom.runtime.fit.gpu_recurrence import RECURRENT
from layerloom.runtime.model.calling import load_weights, save_weights
from layerloom.runtime.model.sample_request import can_sample
from layerloom.runtime.model.signature import Signature
from layerloom.training.custom_package import custom_classes, importing_from, write_package
from layerloom.training.devices import plan_run
from layerloom.training.network import Network
from layerloom.training.starting_weights import starting_weights

_SCRIPTS = layerloom_resources.FOLDER / "export"
_WEIGHTS, _START = "weights.safetensors", "start.safetensors"


def write_python(network: Network, folder: Path) -> tuple[nn.Module, list[str]]:
    """The model as loaded back from the folder, and anything that the user should know."""
    if network.encoding and (plugin := network.encoding.reading.plugin):
        raise UserError(
            f"A Python export needs no Layerloom, so it cannot read data through the plug-in "
            f"{plugin}. Export as ONNX or pt2, and feed that with `read_batches`."
        )
    folder.mkdir()
    _write_text(folder / "model.py", network.source.text)
    save_weights(network.module.state_dict(), folder / _WEIGHTS)
    if classes := custom_classes(network.analysis):
        write_package(classes, folder)
    readme, notes = _readme(network), []
    if network.encoding and network.project.data:
        _write_scripts(network, network.project.data, folder)
        notes = _write_first_weights(network, folder / _START)
        if network.project.data.labels or network.project.data.excluded:
            notes.append("train.py reads the data's own labels, without the project's changes.")
        lines = (_SCRIPTS / "scripts.md").read_text(encoding="utf-8").splitlines(keepends=True)
        offered = tuple(f"| `python {name}" for name in _scripts_for(network.signature))
        readme += "".join(e for e in lines if e.startswith(offered) or not e.startswith("| `"))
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


def _scripts_for(signature: Signature) -> list[str]:
    predicts = signature.outputs or not signature.sampler
    wanted = {"predict.py": predicts, "sample.py": can_sample(signature), "train.py": True}
    return [name for name, is_wanted in wanted.items() if is_wanted]


def _imported_late(network: Network) -> list[Path]:
    """What the scripts import only if the model needs it."""
    assert network.encoding
    signature, files = network.signature, []
    if signature.phases:
        files.append(RUNTIME / "fit" / "phases.py")
    if network.project.recipe.keep == "average":
        files.append(RUNTIME / "fit" / "averaging.py")
    if network.project.recipe.by_length:
        files.append(RUNTIME / "fit" / "like_lengths.py")
    if any(isinstance(each, RECURRENT) for each in network.module.modules()):
        files.append(RUNTIME / "fit" / "gpu_recurrence.py")
    if any(isinstance(each, ADAPTIVE_POOLS) for each in network.module.modules()):
        files.append(RUNTIME / "fit" / "apple_pooling.py")
    if can_sample(signature):
        field = signature.sampler["field"] if signature.sampler else signature.inputs[0].field
        kind = network.encoding.fields[field].key.partition(".")[0]
        files.append(RUNTIME / "kinds" / kind / "sampling.py")
    return files


def _write_scripts(network: Network, data: DataSettings, folder: Path) -> None:
    assert network.encoding
    if network.encoding.reading.files.get("unstated"):  # train.py must know which files are what.
        with suppress(UserError):
            network.encoding = load_dataset(data, network.encoding).encoding
    scripts = _scripts_for(network.signature)
    used = [*(_SCRIPTS / name for name in scripts), *_imported_late(network)]
    for file in modules_for(network.encoding, used):
        copy = folder / "runtime" / file.relative_to(RUNTIME)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, copy)  # without an install's permissions
    for name in scripts:
        script = (_SCRIPTS / name).read_text(encoding="utf-8")
        imported = f"from model import {network.source.class_name} as Model"
        _write_text(folder / name, script.replace("from model import Model", imported))
    # An export is often passed on, so it has neither a user's own data nor its path.
    origin = data.origin
    location = None if isinstance(origin, FileOrigin) else write_built_in(origin, folder).name
    recipe = network.project.recipe
    if recipe.precision == "auto":  # train.py has no analysis to choose by.
        size = recipe.batch_for(network.project.data_schema.samples.train)
        recipe = recipe.changed(precision=plan_run(network.analysis, size, "cpu", "auto").precision)
    training = {
        "data": location,
        "split": dict(data.split),
        "recipe": dict(recipe),
        "start": _START if network.project.start_from else None,
    }
    write_json(folder / "model.json", describe(network) | training)


def _readme(network: Network) -> str:
    call, network = "model.predict" if network.signature.outputs else "model", as_called(network)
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
        call=f"{call}({examples})",
        usage=_usage(network, call),
    )


def _usage(network: Network, call: str) -> str:
    usage = "The model scales its inputs itself."
    if call == "model.predict":
        usage += " `predict` gives class probabilities, or values in the target's\nown units."
    if network.signature.sampler:
        usage += " `model.sample(8)` makes eight new samples."
    return usage


def _write_text(path: Path, text: str) -> None:
    path.write_text(text, encoding="utf-8", newline="\n")

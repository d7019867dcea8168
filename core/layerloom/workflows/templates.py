"""The networks and lessons that come with Layerloom, and those that plug-ins add."""

import re
from functools import cache
from importlib.metadata import EntryPoint
from importlib.resources import files
from pathlib import Path

import layerloom_resources
from layerloom.analysis.analyse import analyse
from layerloom.plugins import load_plugins, package_of
from layerloom.project import edits
from layerloom.project.document import SUFFIX, Project
from layerloom.project.graph import NOTE
from layerloom.runtime.base.errors import UserError
from layerloom.storage.project_file import load_project

# fmt: off
TEMPLATE_GROUPS: dict[str, tuple[str, ...]] = {
    "Start here": ("xor", "tabular-mlp", "mlp", "lenet5", "small-cnn", "conv-autoencoder"),
    "Basics": ("logistic-regression", "spirals", "regression"),
    "Images": ("alexnet", "vgg16", "googlenet", "resnet18", "vit", "unet"),
    "Sequences": ("rnn", "lstm", "gru", "text-lstm", "char-rnn", "transformer", "gpt"),
    "Language": ("translate-lstm", "translate-transformer", "transliterate", "tagger"),
    "Forecasts": ("forecast", "forecast-lstm"),
    "Sound": ("sound-cnn", "speech-gru", "speech-ctc"),
    "Autoencoders": ("autoencoder", "sparse-autoencoder", "denoising-autoencoder", "vae"),
    "Generating": ("gan", "diffusion", "dcgan", "image-diffusion"),
    "Comparing": ("siamese", "contrastive"),
    "Graphs": (
        "gcn", "gat", "graphsage", "gin", "gcn-from-parts", "molecules", "graph-autoencoder",
        "knowledge-graph",
    ),
    "From parts": ("lstm-from-gates", "gru-from-gates", "attention-from-parts"),
    "Lessons": (
        "one-neuron", "xor-by-hand",
        "vanishing-gradients", "overfitting", "optimisers", "dying-relu", "initialisation",
        "mse-or-cross-entropy", "mean-median-mixture", "fixed-or-learned-features",
        "width-or-depth", "shifts", "overcomplete-autoencoder", "long-memory", "over-smoothing",
    ),
}
# fmt: on
_FILES = {
    name: layerloom_resources.FOLDER / "templates" / f"{name}{SUFFIX}"
    for names in TEMPLATE_GROUPS.values()
    for name in names
}


def _add_template(entry: EntryPoint) -> None:
    """The entry point's package holds a project of its name."""
    if entry.name in _FILES:
        raise ValueError("there is already a template of that name")
    path = Path(str(files(entry.module) / f"{entry.name}{SUFFIX}"))
    if errors := analyse(load_project(path)).errors:
        raise ValueError(str(errors[0]))
    _FILES[entry.name], group = path, f"From {package_of(entry)}"
    TEMPLATE_GROUPS[group] = (*TEMPLATE_GROUPS.get(group, ()), entry.name)


load_plugins("templates", _add_template)
TEMPLATES = tuple(_FILES)


def load_template(name: str) -> Project:
    if name not in TEMPLATES:
        raise UserError(f"There is no template {name!r}. Choose from {', '.join(TEMPLATES)}.")
    return load_project(_FILES[name])


def templates_matching(text: str) -> list[str]:
    """Each word of the text must start a word of its name, group, description or layers."""
    wanted = re.findall(r"\w+", text.casefold())
    return [name for name, words in _words().items() if all(f" {e}" in words for e in wanted)]


@cache
def _words() -> dict[str, str]:
    described = {}
    for group, names in TEMPLATE_GROUPS.items():
        for name in names:
            project = load_template(name)
            held = (field.holds for field in project.data_schema.fields)
            layers = (node.type for node in project.graph.nodes)
            text = " ".join(["", name, group, project.title, project.description, *held, *layers])
            described[name] = re.sub(r"\W", " ", text.casefold())
    return described


def without_notes(project: Project) -> Project:
    """A template's notes are about its own data."""
    project = project.replace(lesson=())
    return edits.remove(project, [node.id for node in project.graph.nodes if node.type == NOTE])

"""The networks and lessons that come with Layerloom."""

import layerloom_resources
from layerloom.project import edits
from layerloom.project.document import SUFFIX, Project
from layerloom.project.graph import NOTE
from layerloom.runtime.base.errors import UserError
from layerloom.storage.project_file import load_project

# fmt: off
TEMPLATE_GROUPS = {
    "Start here": ("xor", "tabular-mlp", "mlp", "lenet5", "small-cnn", "conv-autoencoder"),
    "Basics": ("logistic-regression", "spirals", "regression"),
    "Images": ("alexnet", "vgg16", "googlenet", "resnet18", "vit", "unet"),
    "Sequences": ("rnn", "lstm", "gru", "text-lstm", "char-rnn", "transformer", "gpt"),
    "Language": ("translate-lstm", "translate-transformer", "tagger"),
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
TEMPLATES = tuple(name for names in TEMPLATE_GROUPS.values() for name in names)


def load_template(name: str) -> Project:
    if name not in TEMPLATES:
        raise UserError(f"There is no template {name!r}. Choose from {', '.join(TEMPLATES)}.")
    return load_project(layerloom_resources.FOLDER / "templates" / f"{name}{SUFFIX}")


def without_notes(project: Project) -> Project:
    """A template's notes are about its own data."""
    project = project.replace(lesson=())
    return edits.remove(project, [node.id for node in project.graph.nodes if node.type == NOTE])

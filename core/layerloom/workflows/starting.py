"""New projects: templates, and a network that suits the user's data."""

from collections.abc import Sequence
from pathlib import Path

import layerloom_resources
from layerloom.analysis.analyse import analyse
from layerloom.data.dataset import Dataset, pinned
from layerloom.project import edits
from layerloom.project.data_settings import DataSettings, Task
from layerloom.project.document import SUFFIX, Project, load_project
from layerloom.project.graph import NOTE, Wire
from layerloom.project.schema import Schema
from layerloom.runtime.errors import UserError
from layerloom.workflows.fitting import data_at, file_origin, with_data

# fmt: off
TEMPLATE_GROUPS = {
    "Start here": ("xor", "tabular-mlp", "mlp", "lenet5", "small-cnn", "conv-autoencoder"),
    "Basics": ("logistic-regression", "spirals", "regression"),
    "Images": ("alexnet", "vgg16", "googlenet", "resnet18", "unet"),
    "Sequences": ("rnn", "lstm", "gru", "forecast-lstm", "text-lstm", "char-rnn", "transformer"),
    "Autoencoders": ("autoencoder", "sparse-autoencoder", "denoising-autoencoder", "vae"),
    "Graphs": ("gcn", "gat", "graphsage", "gin"),
    "Lessons": (
        "vanishing-gradients", "overfitting", "optimisers", "dying-relu", "initialisation",
        "mse-or-cross-entropy", "mean-median-mixture", "fixed-or-learned-features",
        "width-or-depth", "shifts", "overcomplete-autoencoder", "long-memory",
    ),
}
# fmt: on
TEMPLATES = tuple(name for names in TEMPLATE_GROUPS.values() for name in names)
_MOST_FIXES = 12


def load_template(name: str) -> Project:
    if name not in TEMPLATES:
        raise UserError(f"There is no template {name!r}. Choose from {', '.join(TEMPLATES)}.")
    return load_project(layerloom_resources.FOLDER / "templates" / f"{name}{SUFFIX}")


def new_project(
    template: str | None, data: Path | None, targets: Sequence[str] = (), task: Task | None = None
) -> Project:
    project = load_template(template) if template else None
    if data:
        settings = data_at(file_origin(data), project)
    elif targets or task:
        if not (project and project.data):
            raise UserError("A target or a task needs data. Give --data or --template as well.")
        settings = project.data
    else:
        return project or Project()
    if targets and settings.task == "reconstruct":
        settings = settings.replace(task="auto")
    settings = settings.replace(
        targets=tuple(targets) or settings.targets, task=task or settings.task
    )
    settings, dataset = _loaded(settings, project)
    if project and _kind(project.data_schema) != _kind(dataset.schema):
        raise _misfit(
            project, f"it reads {_kind(project.data_schema)}, not {_kind(dataset.schema)}."
        )
    if project is None:
        project = _suitable_network(dataset)
        project = project.replace(title=data.resolve().stem if data else project.title)
    if data:
        # The notes are about the template's own data.
        notes = [node.id for node in project.graph.nodes if node.type == NOTE]
        project = edits.remove(project, notes)
    return _repaired(with_data(project, pinned(settings, dataset), dataset.schema))


def _loaded(settings: DataSettings, project: Project | None) -> tuple[DataSettings, Dataset]:
    from layerloom.data.loading import load_dataset  # The window opens without DuckDB.

    dataset = load_dataset(settings)
    prose = [each.name for each in dataset.columns if each.is_prose]
    if prose and project and _kind(project.data_schema) == "text" != _kind(dataset.schema):
        settings = settings.replace(roles={**settings.roles, prose[0]: "text"})
        dataset = load_dataset(settings)
    return settings, dataset


def _kind(schema: Schema) -> str:
    if schema.graph_task:
        return "a graph"
    if schema.fields[0].vocabulary:
        return "a text to continue" if schema.continues_text else "text"
    has_masks = any(field.classes and field.shape for field in schema.fields)
    return "images with masks" if has_masks else "numbers or images"


def _suitable_network(dataset: Dataset) -> Project:
    schema = dataset.schema
    features, target = schema.fields[0], schema.find("", "target")
    if dataset.kind == "images":
        return load_template(
            ("unet" if target.shape else "small-cnn") if target else "conv-autoencoder"
        )
    if dataset.kind == "graph":
        return load_template("gcn" if schema.graph_task == "nodes" else "gin")
    if dataset.kind != "table" or features.vocabulary:
        names = {"series": "forecast-lstm", "text": "char-rnn"}
        return load_template(names.get(dataset.kind, "text-lstm"))
    project = load_template("tabular-mlp")
    if target:
        return project
    # Without a narrow layer, an autoencoder only copies its input.
    code = {"units": max(1, min(16, features.shape[0] // 3))}
    return edits.insert_on_wire(
        project, Wire(source="relu1", target="linear2"), "linear", "code", code
    )


def _repaired(project: Project) -> Project:
    """Apply the fixes that analysis offers, such as a Resize for images of an odd size."""
    for _ in range(_MOST_FIXES):
        errors = analyse(project).errors
        if not errors:
            return project
        if not errors[0].fix:
            break
        project = errors[0].fix.apply(project)
    raise _misfit(project, errors[0].message)


def _misfit(project: Project, reason: str) -> UserError:
    return UserError(
        f"The template {project.title} does not fit this data: {reason} Leave out the template to "
        "get a network that does."
    )

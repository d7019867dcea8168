"""New projects: templates, and a network fitted to the user's data."""

from collections.abc import Sequence
from pathlib import Path

import layerloom_resources
from layerloom.analysis import wiring
from layerloom.analysis.analyse import analyse
from layerloom.data.dataset import Dataset
from layerloom.data.origins import describe_origin
from layerloom.layers.terminals import Input, Output
from layerloom.project import edits
from layerloom.project.data_settings import DataSettings, FileOrigin, Origin, Task
from layerloom.project.document import SUFFIX, Project, load_project
from layerloom.project.graph import Node, Wire
from layerloom.project.schema import Schema
from layerloom.runtime.errors import UserError

TEMPLATES = ("xor", "tabular-mlp", "mlp", "lenet5", "small-cnn", "conv-autoencoder")
_MOST_FIXES = 8


def load_template(name: str) -> Project:
    if name not in TEMPLATES:
        raise UserError(f"There is no template {name!r}. Choose from {', '.join(TEMPLATES)}.")
    return load_project(layerloom_resources.FOLDER / "templates" / f"{name}{SUFFIX}")


def file_origin(path: Path) -> FileOrigin:
    return FileOrigin(path=str(path.resolve()))


def data_at(origin: Origin, project: Project | None) -> DataSettings:
    """Settings for newly chosen data, keeping what still applies from `project`."""
    old = project.data if project else None
    if old is None:
        return DataSettings(origin=origin)
    if describe_origin(old.origin) == describe_origin(origin):
        return old.replace(origin=origin)  # the same data, moved
    return DataSettings(origin=origin, task="reconstruct" if old.task == "reconstruct" else "auto")


def pinned(settings: DataSettings, dataset: Dataset) -> DataSettings:
    """With the targets by name, so that a column added later cannot become one."""
    targets = tuple(each.name for each in dataset.columns if each.is_target)
    return settings.replace(targets=targets or settings.targets)


def new_project(
    template: str | None, data: Path | None, targets: Sequence[str] = (), task: Task | None = None
) -> Project:
    from layerloom.data.loading import load_dataset  # The window opens without DuckDB.

    project = load_template(template) if template else None
    if data:
        settings = data_at(file_origin(data), project)
    elif targets or task:
        if not (project and project.data):
            raise UserError("A target or a task needs data. Give --data or --template as well.")
        settings = project.data
    else:
        return project or Project()
    if targets:
        settings = settings.replace(targets=tuple(targets), task="auto")
    settings = settings.replace(task=task or settings.task)
    dataset = load_dataset(settings)
    settings = pinned(settings, dataset)
    project = with_data(project or _suitable_network(dataset.schema), settings, dataset.schema)
    return _repaired(_with_heads(project), template)


def with_data(project: Project, settings: DataSettings, schema: Schema) -> Project:
    """The project on this data, with its Inputs and Outputs pointed at fields that exist."""
    old, first = project.data_schema, schema.fields[0].name
    reconstructed = project.data is not None and project.data.task == "reconstruct"
    for node in project.graph.nodes:
        if node.type == Input.key:
            field = old.find(str(node.settings.get("field", "")), "input")
            if not (field and schema.find(field.name, "input")):
                project = edits.set_settings(project, node.id, {"field": None})
                if field and node.name == field.name:
                    project = edits.rename(project, node.id, first)
        elif node.type == Output.key:
            field = old.find(str(node.settings.get("target", "")), "target")
            copies_input = field and field.role == "input" and not reconstructed
            if copies_input or not schema.find("", "target"):
                project = edits.set_settings(project, node.id, {"target": first})
            elif not (field and field.role == "target" and schema.find(field.name, "target")):
                project = edits.set_settings(project, node.id, {"target": None})
    return project.replace(data=settings, data_schema=schema)


def _suitable_network(schema: Schema) -> Project:
    features, has_target = schema.fields[0], schema.find("", "target")
    if len(features.shape) > 1:
        return load_template("small-cnn" if has_target else "conv-autoencoder")
    project = load_template("tabular-mlp")
    if has_target:
        return project
    # Without a narrow layer, an autoencoder only copies its input.
    code = max(1, min(16, features.shape[0] // 3))
    first, hidden = (project.graph.by_id()[name] for name in ("relu1", "linear2"))
    wire = Wire(source=first.id, target=hidden.id)
    project = edits.insert_on_wire(project, wire, "linear", "code", {"units": code})
    return project.replace(title="Table autoencoder", description="")


def _with_heads(project: Project) -> Project:
    """Give each further target its own Linear and Output, beside the first."""
    steps = analyse(project).network
    heads = [step for step in steps if step.layer.width_setting]
    further = [field for field in project.data_schema.fields if field.role == "target"][1:]
    if not (further and heads):
        return project
    head = heads[-1]
    for field in further:
        y = max(node.y for node in project.graph.nodes) + edits.ROW_PITCH
        linear = edits.new_node(project, "linear", "linear", head.node.x, y, {"units": "auto"})
        x = head.node.x + edits.COLUMN_PITCH
        output = edits.new_node(project, Output.key, "output", x, y, {"target": field.name})
        project = _chain(project, head.wires[0].source, linear, output.replace(name=field.name))
    first = project.data_schema.find("", "target")
    original = next(node for node in project.graph.nodes if node.type == Output.key)
    return edits.rename(project, original.id, first.name) if first else project


def _chain(project: Project, source: str, *nodes: Node) -> Project:
    for node in nodes:
        project = wiring.connect(edits.add_node(project, node), Wire(source=source, target=node.id))
        source = node.id
    return project


def _repaired(project: Project, template: str | None) -> Project:
    """Apply the fixes that analysis offers, such as a Resize for images of an odd size."""
    for _ in range(_MOST_FIXES):
        errors = analyse(project).errors
        if not errors:
            return project
        if not errors[0].fix:
            break
        project = errors[0].fix.apply(project)
    raise UserError(
        f"The template {template or project.title} does not fit this data: {errors[0].message} "
        "Leave out the template to get a network that does."
    )

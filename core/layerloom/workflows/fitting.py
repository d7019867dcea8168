"""Point a network at other data."""

from pathlib import Path

from layerloom.analysis import wiring
from layerloom.analysis.analyse import analyse
from layerloom.analysis.objectives import outputs_of
from layerloom.data.builtin.downloads import DOWNLOADS
from layerloom.data.builtin.origins import BUNDLED, describe_origin, usual_settings
from layerloom.data.pretrained import tokeniser_beside
from layerloom.data.suggestions import Part
from layerloom.layers.terminals import Output
from layerloom.project import edits
from layerloom.project.data_settings import (
    FOLLOW_THE_TARGET,
    LARGEST_SMALL_SIDE,
    BundledOrigin,
    DataSettings,
    FileOrigin,
    GeneratedOrigin,
    ImageOptions,
    Origin,
)
from layerloom.project.document import Project
from layerloom.project.schema import DataField, Schema
from layerloom.workflows.branches import add_chain, rebind_inputs, with_branches
from layerloom.workflows.generating import makes_samples, with_classes_as_in_data


def file_origin(path: Path) -> FileOrigin:
    return FileOrigin(path=str(path.resolve()))


def origin_named(name: Path) -> Origin:
    """A file or folder; or, if there is none of that name, built-in data."""
    is_built_in = not name.exists() and str(name).lower() in (*BUNDLED, *DOWNLOADS)
    return BundledOrigin(name=str(name).lower()) if is_built_in else file_origin(name)


def with_balanced_classes(project: Project) -> Project:
    for step in analyse(project).network:
        if step.node.type == Output.key and step.plan.binding and step.plan.binding.field.classes:
            project = edits.set_settings(project, step.node.id, {"balance": True})
    return project


def data_at(origin: Origin, project: Project | None) -> DataSettings:
    """Settings for newly chosen data, keeping what still applies from `project`."""
    old, new = project.data if project else None, usual_settings(origin)
    first = project.data_schema.fields[0].shape if project and project.start_from else ()
    if len(first) == 3 and first[0] in (1, 3):  # Weights that exist fit only such images.
        new = new.replace(
            images=ImageOptions(size=first[1:], colour="grey" if first[0] == 1 else "rgb")
        )
    if project and (tokeniser := tokeniser_beside(project.start_from)):
        new = new.replace(text=new.text.replace(tokeniser=tokeniser))
    if old is None:
        return new
    if describe_origin(old.origin) == describe_origin(origin):
        return old.replace(origin=origin)  # the same data, moved
    is_own = isinstance(origin, FileOrigin)
    if old.task == "reconstruct" or (is_own and old.task not in FOLLOW_THE_TARGET):
        new = new.replace(task=old.task if new.task == "auto" else new.task)
    if project and makes_samples(project) and new.task == "auto":
        # The made-up points keep their two dimensions, so that the plane can be drawn.
        roles = {"label": "ignore"} if isinstance(origin, GeneratedOrigin) else {}
        new = new.replace(task="generate", roles=roles)
    if is_own:
        split = old.split if new.task == "generate" else new.split
        new = new.replace(
            series=old.series, text=old.text, translation=old.translation, split=split
        )
        new = new.replace(augmentation=old.augmentation.for_other_data())
    return new.replace(images=old.images) if old.images.size == "large" else new


def with_data(project: Project, settings: DataSettings, schema: Schema) -> Project:
    """The project on this data, with an Output for each target and none for what has gone."""
    old = project.data_schema
    if project.sizing and _is_large(schema) != _is_large(old):
        sizing = project.sizing
        project = edits.apply_variant(project, sizing.large if _is_large(schema) else sizing.small)
    if project.data and describe_origin(project.data.origin) != describe_origin(settings.origin):
        project = project.replace(description="")  # It spoke of the other data.
    project = rebind_inputs(_rebind_outputs(project, schema), schema)
    project = with_classes_as_in_data(project.replace(data=settings, data_schema=schema))
    return _with_heads(with_branches(project, old), old)


def _is_large(schema: Schema) -> bool:
    return min(schema.fields[0].shape[1:], default=0) > LARGEST_SMALL_SIDE


def _rebind_outputs(project: Project, schema: Schema) -> Project:
    reconstructed = project.data is not None and project.data.task == "reconstruct"
    outputs = [node for node in project.graph.nodes if node.type == Output.key]
    names = (str(node.settings.get("target", "")) for node in outputs)
    fields = [project.data_schema.find(name, "target") for name in names]
    for node, field in zip(outputs, fields, strict=True):
        copies_input = field and field.role == "input" and not reconstructed
        target: str | None = None
        if copies_input or not schema.find("", "target"):
            target = schema.fields[0].name
        elif field and field.role == "target" and _kept(field, schema):
            target = (
                None
                if schema.find("", "target") == schema.find(field.name, "target")
                else field.name
            )
        elif field and field.role == "target" and field != fields[0]:
            # A further head whose target has gone goes too, with what fed only it.
            graph = project.graph
            others = graph.upstream(
                n.id for n in graph.nodes if n.type == Output.key and n.id != node.id
            )
            project = edits.remove(project, graph.upstream([node.id]) - others)
            continue
        project = edits.set_settings(project, node.id, {"target": target})
    return project


def _kept(field: DataField, schema: Schema) -> bool:
    return any((each.name, each.role) == (field.name, field.role) for each in schema.fields)


def _with_heads(project: Project, old: Schema) -> Project:
    """Give each new target that lacks an Output its own Linear and Output, beside the first."""
    analysis = analyse(project)
    last = [step for step in analysis.network if step.layer.width_setting][-1:]
    bound = {step.plan.binding.field.name for step in analysis.network if step.plan.binding}
    if analysis.errors or not last or analysis.reconstructs or not outputs_of(analysis.steps):
        return project
    (head,) = last
    for field in project.data_schema.fields:
        if field.role == "target" and field.name not in bound and not _kept(field, old):
            project = _named_after_targets(project)
            x, y = head.node.x, max(node.y for node in project.graph.nodes) + edits.ROW_PITCH
            parts: list[Part] = [("linear", {"units": "auto"})]
            if head.plan.output.members:
                parts.append("vote")
            parts.append((Output.key, {"target": field.name}))
            project, added = add_chain(project, parts, x, y)
            project = edits.rename(project, added[-1].id, field.name)
            project = wiring.connect(project, head.wires[0].replace(target=added[0].id))
    return project


def _named_after_targets(project: Project) -> Project:
    """With several Outputs, their names label the scores and the columns of predictions."""
    for step in analyse(project).network:
        if step.plan.binding and step.node.type == step.node.name == Output.key:
            project = edits.rename(project, step.node.id, step.plan.binding.field.name)
    return project

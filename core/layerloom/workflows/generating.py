"""Fit a drawing with Target or Samples nodes to other data."""

import math

from layerloom.analysis import wiring
from layerloom.data.dataset import Dataset
from layerloom.layers.generative import (
    DenoisedSamples,
    Samples,
    TargetValues,
    TimeEmbedding,
    can_be_generated,
)
from layerloom.project import edits
from layerloom.project.document import Project
from layerloom.project.graph import Wire
from layerloom.runtime.base.errors import UserError
from layerloom.workflows.branches import without_branch
from layerloom.workflows.templates import load_template, without_notes

_FOR_IMAGES = {"diffusion": "image-diffusion"}
_USUAL_PIXELS = 28 * 28
_FEWEST_STEPS, _MOST_IMAGE_STEPS = 1000, 2400


def makes_samples(project: Project) -> bool:
    return any(node.type in (Samples.key, DenoisedSamples.key) for node in project.graph.nodes)


def template_for(name: str, dataset: Dataset) -> str:
    """Some templates have another form for images."""
    return _FOR_IMAGES.get(name, name) if dataset.schema.fields[0].holds == "image" else name


def generator_for(dataset: Dataset) -> Project:
    """Diffusion, which unlike a GAN leaves out no part of the data and needs no tuning."""
    first = dataset.schema.fields[0]
    if not can_be_generated(first):
        raise UserError(
            f"Layerloom generates images, the rows of a table or a plain text, and {first.name!r} "
            f"holds {first.holds}."
        )
    return without_notes(for_as_long(load_template(template_for("diffusion", dataset)), dataset))


def with_classes_as_in_data(project: Project) -> Project:
    """A generator is told the class if the data has one, and a denoiser is given a wire for it."""
    if not makes_samples(project):
        return project
    target, graph = project.data_schema.find("", "target"), project.graph
    has_classes = bool(target and target.classes and not target.shape)
    nodes = [node for node in graph.nodes if node.type == TargetValues.key]
    for node in nodes if not has_classes else ():
        project = without_branch(project, node)
    times = {node.id: node for node in graph.nodes if node.type == TimeEmbedding.key}
    joins = (w for w in graph.wires if w.source in times)
    joined = next((w for w in joins if graph.by_id()[w.target].type == "concatenate"), None)
    if nodes or not (has_classes and joined):
        return project
    time = times[joined.source]
    place = edits.free_place(project, time.x, time.y + edits.ROW_PITCH)
    node = edits.new_node(project, TargetValues.key, "label", *place)
    wire = Wire(source=node.id, target=joined.target)
    return wiring.connect(edits.add_node(project, node), wire)


def for_as_long(template: Project, dataset: Dataset) -> Project:
    """With about the template's number of steps, whatever the size of the data.

    More images are worth more steps, and larger ones allow fewer.
    """
    recipe, first = template.recipe, dataset.schema.fields[0]
    before, count = template.data_schema.samples.train, len(dataset.splits.train)
    steps: float = recipe.epochs * math.ceil(before / recipe.batch_for(before))
    if first.holds == template.data_schema.fields[0].holds == "image":
        steps = max(steps, min(steps * math.sqrt(count / before), _MOST_IMAGE_STEPS))
        steps = max(
            steps * min(1, _USUAL_PIXELS / math.prod(first.shape)), min(steps, _FEWEST_STEPS)
        )
    epochs = max(1, round(steps / math.ceil(count / recipe.batch_for(count))))
    return template.replace(recipe=recipe.changed(epochs=epochs))

"""The project for a suggested network."""

import math

from layerloom.data.dataset import Dataset
from layerloom.data.suggestions import Suggestion
from layerloom.layers import LAYERS
from layerloom.project import edits
from layerloom.project.document import Project
from layerloom.project.layout import tidy
from layerloom.project.recipe import Recipe
from layerloom.workflows.branches import add_chain, with_branch
from layerloom.workflows.templates import load_template, without_notes


def project_for(suggestion: Suggestion, dataset: Dataset) -> Project:
    """It reads the first input and answers the first target; `with_data` adds any others."""
    if suggestion.network:
        return suggestion.network
    if not suggestion.template:
        return _drawn(suggestion, dataset)
    project = without_notes(load_template(suggestion.template))
    for key in suggestion.before_head:
        head = next(node.id for node in project.graph.nodes if node.type == "linear")
        wire = next(each for each in project.graph.wires if each.target == head)
        project = edits.insert_on_wire(project, wire, key, key, {})
    for type, part in suggestion.after:
        key, settings = (part, {}) if isinstance(part, str) else part
        for node in [each for each in project.graph.nodes if each.type == type]:
            wire = next(each for each in project.graph.wires if each.source == node.id)
            project = edits.insert_on_wire(project, wire, key, LAYERS[key].stem, settings)
        project = project.replace(graph=tidy(project.graph))
    for name, parts in suggestion.branches.items():
        project = with_branch(project, name, parts)
        project = project.replace(graph=tidy(project.graph))
    if suggestion.distribution:
        output = next(node.id for node in project.graph.nodes if node.type == "output")
        project = edits.set_settings(project, output, {"distribution": suggestion.distribution})
    if suggestion.recipe:
        return project.replace(recipe=suggestion.recipe)
    return project if suggestion.keeps_recipe else _sized(project, dataset)


def _drawn(suggestion: Suggestion, dataset: Dataset) -> Project:
    """It starts with the schema of what it reads, so that other fields count as new."""
    first, *others = dataset.schema.fields
    fields = (first, *[each for each in others if each.role == "target"][:1])
    schema = dataset.schema.replace(fields=fields)
    project = Project(data_schema=schema, recipe=suggestion.recipe or Recipe())
    project, nodes = add_chain(project, ["input", *suggestion.parts], 0, 0)
    project = edits.rename(edits.rename(project, nodes[0].id, first.name), nodes[-1].id, "output")
    return project.replace(graph=tidy(project.graph))


def _sized(template: Project, dataset: Dataset) -> Project:
    """A template's recipe would give a small data set too few steps."""
    recipe, count = template.recipe, len(dataset.splits.train)
    size = min(recipe.batch_for(count), max(16, 2 ** round(math.log2(count / 16))))
    epochs = min(max(recipe.epochs, round(400 / math.ceil(count / size))), 5 * recipe.epochs)
    return template.replace(recipe=recipe.changed(batch_size=size, epochs=epochs))

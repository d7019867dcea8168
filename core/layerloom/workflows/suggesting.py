"""A network and a recipe that suit some data, chosen by its kind and size alone."""

import math
from collections.abc import Sequence
from typing import Any

from layerloom.data.dataset import Dataset
from layerloom.project import edits
from layerloom.project.document import Project
from layerloom.project.layout import tidy
from layerloom.project.recipe import Recipe
from layerloom.project.schema import DataField
from layerloom.workflows.branches import Part, add_chain, summary_of
from layerloom.workflows.templates import load_template, without_notes

_ANSWER: list[Part] = [("linear", {"units": "auto"}), "output"]
_LARGEST_ICON = 40  # pixels a side; anything larger is taken for a photo
_FEW_PHOTOS = 20_000
_ENOUGH_FOR_ACCURACY = 200  # validation samples
_MOST_PERIODIC = 200  # features
_ROWS_PER_PERIODIC = 25  # With fewer for each feature, the waves only fit noise.
_ENSEMBLE_ROWS = range(700, 50_000)  # With fewer it gains little, and with more it is slow.


def suggest(dataset: Dataset) -> Project:
    """It reads the first input and answers the first target; `with_data` adds any others."""
    schema = dataset.schema
    first, target = schema.fields[0], schema.find("", "target")
    if dataset.kind == "graph":
        return _template("gcn" if schema.graph_task == "nodes" else "gin")
    if dataset.kind in ("series", "text"):
        return _sized(
            _template("forecast-lstm" if dataset.kind == "series" else "char-rnn"), dataset
        )
    if target is None:
        is_image = dataset.kind == "images"
        return _sized(_template("conv-autoencoder"), dataset) if is_image else _autoencoder(dataset)
    if dataset.kind == "images":
        return (
            _sized(_template("unet"), dataset)
            if target.classes and target.shape
            else _for_images(dataset)
        )
    if first.padded:
        return _for_text(dataset)
    if dataset.kind == "recordings":
        recipe = _recipe(
            dataset, steps=1000, epochs=(12, 150), batch=(16, 128), learning_rate=0.005
        )
        return _drawn(first, [*summary_of(first), *_ANSWER], dataset, recipe)
    return _for_table(dataset, first, target)


def wants_augmentation(dataset: Dataset) -> bool:
    """A few photos are soon learned by heart."""
    first, target = dataset.schema.fields[0], dataset.schema.find("", "target")
    is_photo = dataset.kind == "images" and min(first.shape[1:]) > _LARGEST_ICON
    is_classified = target is not None and bool(target.classes) and not target.shape
    return (
        is_photo
        and first.shape[0] == 3
        and is_classified
        and len(dataset.splits.train) < _FEW_PHOTOS
    )


def _for_table(dataset: Dataset, first: DataField, target: DataField) -> Project:
    rows, front = len(dataset.splits.train), summary_of(first)
    is_periodic = not front and first.shape[0] <= min(_MOST_PERIODIC, rows // _ROWS_PER_PERIODIC)
    parts: list[Part]
    if is_periodic and rows in _ENSEMBLE_ROWS:
        waves = "periodic", {"mixtures": 1, "waves": 4}
        parts = ["ensemble", waves, *["linear", "relu"] * 3, _ANSWER[0], "vote", "output"]
        steps, rate = 1500, 0.02
    else:
        front += [("periodic", {"mixtures": 2, "frequency": 0.3})] * is_periodic
        dropout: Part = "dropout", {"rate": 0.3 if target.classes else 0.15}
        hidden: list[Part] = [("linear", {"units": 256}), "relu", dropout]
        parts = [*front, *hidden, *hidden, *_ANSWER]
        steps, rate = 5000, 0.005
    recipe = _recipe(dataset, steps, (10, 150), (32, 1024), learning_rate=rate, weight_decay=0.02)
    # Accuracy goes on rising after the loss has turned, but takes many samples to measure.
    if target.classes and len(dataset.splits.validation) >= _ENOUGH_FOR_ACCURACY:
        recipe = recipe.changed(best_by="accuracy")
    return _drawn(first, parts, dataset, recipe)


def _for_text(dataset: Dataset) -> Project:
    project = _sized(_template("text-lstm"), dataset)
    if dataset.schema.fields[1].role != "input":
        return project
    # Other columns join at the first Linear, and could only add up if that were the last.
    head = next(node.id for node in project.graph.nodes if node.type == "linear")
    for key in ("linear", "relu"):
        wire = next(each for each in project.graph.wires if each.target == head)
        project = edits.insert_on_wire(project, wire, key, key, {})
    return project


def _for_images(dataset: Dataset) -> Project:
    first = dataset.schema.fields[0]
    if max(first.shape[1:]) <= _LARGEST_ICON and min(first.shape[1:]) >= 4:
        return _sized(_template("small-cnn"), dataset)
    has_columns = dataset.schema.fields[1].role == "input"
    head: list[Part] = [("linear", {"units": 64}), "relu"] if has_columns else ["dropout"]
    recipe = _recipe(
        dataset, steps=500, epochs=(10, 50), batch=(16, 64), learning_rate=0.003, weight_decay=0.05
    )
    return _drawn(first, [*summary_of(first), *head, *_ANSWER], dataset, recipe)


def _autoencoder(dataset: Dataset) -> Project:
    first = dataset.schema.fields[0]
    # Without a narrow layer, an autoencoder only copies its input.
    code = max(1, min(16, math.prod(first.shape) // 3))
    hidden: list[Part] = [("linear", {"units": 128 if first.shape[1:] else 64}), "relu"]
    parts: list[Part] = [*hidden, ("linear", {"units": code}), *hidden, _ANSWER[0]]
    if first.shape[1:]:
        parts = ["flatten", *parts, "reshape"]
    recipe = _recipe(dataset, steps=2000, epochs=(10, 100), batch=(32, 512), learning_rate=0.003)
    return _drawn(first, [*parts, "output"], dataset, recipe)


def _template(name: str) -> Project:
    return without_notes(load_template(name))


def _drawn(first: DataField, parts: Sequence[Part], dataset: Dataset, recipe: Recipe) -> Project:
    """It starts with the schema of what it reads, so that other fields count as new."""
    fields = (first, *[each for each in dataset.schema.fields if each.role == "target"][:1])
    project = Project(data_schema=dataset.schema.replace(fields=fields), recipe=recipe)
    project, nodes = add_chain(project, ["input", *parts], 0, 0)
    project = edits.rename(edits.rename(project, nodes[0].id, first.name), nodes[-1].id, "output")
    return project.replace(graph=tidy(project.graph))


def _recipe(
    dataset: Dataset, steps: int, epochs: tuple[int, int], batch: tuple[int, int], **others: Any
) -> Recipe:
    """About so many steps, with the epochs and the batch size kept between their limits."""
    count = len(dataset.splits.train)
    size = min(max(2 ** round(math.log2(1.5 * math.sqrt(count))), batch[0]), batch[1])
    passes = min(max(round(steps / math.ceil(count / size)), epochs[0]), epochs[1])
    return Recipe(epochs=passes, batch_size=size, **others)


def _sized(template: Project, dataset: Dataset) -> Project:
    """A template's recipe would give a small data set too few steps."""
    recipe, count = template.recipe, len(dataset.splits.train)
    size = min(recipe.batch_for(count), max(16, 2 ** round(math.log2(count / 16))))
    epochs = min(max(recipe.epochs, round(400 / math.ceil(count / size))), 5 * recipe.epochs)
    return template.replace(recipe=recipe.changed(batch_size=size, epochs=epochs))

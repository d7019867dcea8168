"""A suggested network as plain data, and the parts and recipes that the kinds make theirs from."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from layerloom.data.dataset import Dataset
from layerloom.project.data_settings import Augmentation
from layerloom.project.document import Project
from layerloom.project.recipe import Recipe
from layerloom.project.schema import DataField

Part = str | tuple[str, dict[str, Any]]  # a layer's type, with any settings

ANSWER: list[Part] = [("linear", {"units": "auto"}), "output"]


@dataclass(frozen=True)
class Prose:
    """Texts that a pretrained encoder could read."""

    language: str  # English, other, or empty if they seem to be none
    words: int
    head: Sequence[Part]  # what would follow the encoder
    recipe: Recipe
    layers_kept: float = 1  # the share of the encoder's, from the first


@dataclass(frozen=True)
class Suggestion:
    """It reads the first input and answers the first target. Other fields get branches later."""

    template: str = ""  # or else the parts after an Input
    parts: Sequence[Part] = ()
    recipe: Recipe | None = None
    network: Project | None = None  # in place of parts, for one that is no chain
    keeps_recipe: bool = False  # whether the template's suits data of any size
    before_head: Sequence[str] = ()  # layers to put before the template's first Linear
    after: Sequence[tuple[str, Part]] = ()  # a layer to put after each of the template's of a type
    # For each input that the template leaves unread, the layers between it and the head.
    branches: Mapping[str, Sequence[Part]] = field(default_factory=dict)
    distribution: str = ""  # for the template's Output
    augmentation: Augmentation = Augmentation()  # noqa: RUF009  It is frozen.
    is_for_photos: bool = False  # whether a pretrained network would do better
    validation: float = 0  # a share in place of the usual one, if fewer samples will do
    prose: Prose | None = None


def recipe_for(
    dataset: Dataset, steps: int, epochs: tuple[int, int], batch: tuple[int, int], **others: Any
) -> Recipe:
    """About so many steps, with the epochs and the batch size kept between their limits."""
    count = len(dataset.splits.train)
    size = min(max(2 ** round(math.log2(1.5 * math.sqrt(count))), batch[0]), batch[1])
    passes = min(max(round(steps / math.ceil(count / size)), epochs[0]), epochs[1])
    return Recipe(epochs=passes, batch_size=size, **others)


def autoencoder(dataset: Dataset) -> Suggestion:
    first = dataset.schema.fields[0]
    # Without a narrow layer, an autoencoder only copies its input.
    code = max(1, min(16, math.prod(first.shape) // 3))
    hidden: list[Part] = [("linear", {"units": 128 if first.shape[1:] else 64}), "relu"]
    parts: list[Part] = [*hidden, ("linear", {"units": code}), *hidden, ANSWER[0]]
    if first.shape[1:]:
        parts = ["flatten", *parts, "reshape"]
    recipe = recipe_for(dataset, steps=2000, epochs=(10, 100), batch=(32, 512), learning_rate=0.003)
    return Suggestion(parts=[*parts, "output"], recipe=recipe)


def summary_of(field: DataField) -> list[Part]:
    """Layers that turn the field into one list of numbers."""
    if field.padded:
        return ["embedding", "global_pool"]
    if field.vocabulary:
        return [("embedding", {"features": 8}), "flatten"]
    if field.layout == "steps":
        return _convolutions((32, 64, 64), 7, field.shape[0])
    return _convolutions((16, 32, 64, 128), 3, min(field.shape[1:])) if field.shape[1:] else []


def _convolutions(widths: Sequence[int], kernel: int, side: int) -> list[Part]:
    """Stages that halve an image or a signal while there is enough of it, and then its mean."""
    parts: list[Part] = []
    for number, channels in enumerate(widths):
        if number and side >> number >= 4:
            parts.append("max_pool")
        settings = {"channels": channels, "kernel": kernel, "bias": False}
        parts += [("conv", settings), "batch_norm", "relu"]
    return [*parts, "global_pool"]

"""What the Data tab shows of some samples. Augmenting takes torch, which data/ does without."""

from functools import partial
from typing import Any

from layerloom.data.dataset import Dataset
from layerloom.data.kinds.base import Thumbnail
from layerloom.runtime.model.source import Array


def thumbnails(dataset: Dataset) -> tuple[list[Thumbnail], str]:
    return dataset.kind.thumbnails(dataset, partial(_augmented, dataset.encoding.augmentation))


def _augmented(settings: dict[str, Any], images: Array) -> Array:
    import torch

    from layerloom.runtime.kinds.image.augmentation import Changes

    return Changes(settings, len(images), [0]).of_images(torch.from_numpy(images)).numpy()

"""Random changes to a batch of training images, which their boxes follow."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor

from ...model.calling import Batch
from ...model.signature import Signature
from ..image.augmentation import Changes

_LEAST_KEPT = 0.3  # of a box's area, after a crop


def augment(
    batch: Batch, signature: Signature, settings: Mapping[str, Any], seeds: Sequence[int]
) -> Batch:
    images = batch[signature.inputs[0].name]
    # A turn by any angle has no exact box, and an erased object should have none.
    changes = Changes({**settings, "rotate": 0, "erase": 0}, len(images), seeds)
    varied = dict(batch)
    for each in (*signature.inputs, *signature.outputs):
        if each.holds == "boxes":
            varied[each.name] = _moved(batch[each.name], changes, images)
        elif each.holds == "image":
            varied[each.name] = changes.of_images(batch[each.name])
    return varied


def _moved(boxes: Tensor, changes: Changes, images: Tensor) -> Tensor:
    corners = 2 * boxes[..., :4].unflatten(2, (2, 2)) - 1  # batch × boxes × corners × (x, y)
    corners = torch.where(changes.transposes(images), corners.flip(3), corners)
    sampling = changes.sampling(images)[:, None, None]  # from a new place to the old one
    corners = (corners - sampling[..., 2]) / sampling[..., :2].diagonal(dim1=3, dim2=4)
    whole = (corners.sort(dim=2).values + 1) / 2
    seen = whole.clamp(0, 1)
    is_kept = seen.diff(dim=2).prod(3) > _LEAST_KEPT * whole.diff(dim=2).prod(3)
    return torch.cat([seen.flatten(2), boxes[..., 4:]], dim=2) * is_kept

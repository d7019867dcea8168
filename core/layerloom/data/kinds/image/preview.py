"""What the Data page shows of a set of images."""

import numpy as np

from layerloom.data.dataset import Dataset
from layerloom.data.kinds.base import Augment, Thumbnail
from layerloom.runtime.fit.splits import epoch_order
from layerloom.runtime.kinds.image.decoding import STEPS_PER_BYTE
from layerloom.runtime.kinds.image.encoders import PatchEncoder
from layerloom.runtime.kinds.image.form import ImageForm
from layerloom.runtime.model.source import Array

_IMAGES = 60


def thumbnails(dataset: Dataset, augment: Augment) -> tuple[list[Thumbnail], str]:
    """Some training images as the network gets them, and a line that says what is shown."""
    rows = epoch_order(dataset.splits.train, 0, 0)[:_IMAGES]
    images = dataset.fields[dataset.schema.fields[0].name][rows]
    low, high = (0, 255) if images.dtype == np.uint8 else (images.min(), images.max())
    form = dataset.encoding.inputs[0]
    is_16 = isinstance(form, ImageForm) and (form.depth, form.intensity) == (16, "as stored")
    least, most = (
        float(e) * (STEPS_PER_BYTE if is_16 else 1) for e in (images.min(), images.max())
    )
    what = "A patch of each image" if isinstance(form, PatchEncoder) else "As read"
    panels, shown = [images], [f"{what}, with values from {least:.5g} to {most:.5g}"]
    if dataset.encoding.augmentation:
        panels.append(augment(images))
        shown.append("augmented")
    panels = [(each - low) * (255 / ((high - low) or 1)) for each in panels]
    for field in (each for each in dataset.schema.fields if each.classes and each.shape):
        panels.append(dataset.fields[field.name][rows][:, None] * (255 / (len(field.classes) - 1)))
        shown.append("the mask")
    for field in (each for each in dataset.schema.fields if each.holds == "target image"):
        wanted = dataset.fields[field.name][rows]
        is_bytes = wanted.dtype == np.uint8
        panels.append(
            wanted if is_bytes else (wanted - wanted.min()) * (255 / (np.ptp(wanted) or 1))
        )
        shown.append("the target")
    if images.shape[1] > 3:
        shown[0] += f" (the first 3 of {images.shape[1]} channels)"
    strips = np.concatenate(list(map(_as_colour, panels)), axis=2)
    names = dataset.sample_names
    made = [
        Thumbnail(strip, dataset.class_name(row) or "", names[row] if names else "")
        for row, strip in zip(rows, strips, strict=True)
    ]
    return made, "; then ".join(shown) + "."


def _as_colour(images: Array) -> Array:
    channels = [0, 1, 0] if images.shape[1] == 2 else np.arange(3) % images.shape[1]
    colour: Array = images[:, channels].clip(0, 255).astype(np.uint8).transpose(0, 2, 3, 1)
    return colour

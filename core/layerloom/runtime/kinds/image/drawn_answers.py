"""Predicted masks and images at the size of their inputs, and the rows that describe them."""

import csv
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from ...base.files import as_text, writing_csv
from ...base.progress import report
from ...model.job import Job
from ...model.prediction_files import Columns
from ...model.source import Array
from ..table.encoders import written
from .decoding import stored_form
from .objects import Objects, objects_in
from .patches import Patches, patches_of
from .saving import Pictures
from .sources import ImageFiles
from .tiling import Tiling

if TYPE_CHECKING:
    from .encoders import FullMaskEncoder, TargetImageEncoder

OBJECTS = "objects.csv"


def pictures_for(job: Job, suffix: str) -> Pictures | None:
    names = list(map(job.name_of, range(job.source.count)))
    return Pictures(job.images, names, suffix) if job.images else None


def mask_rows(encoder: "FullMaskEncoder", job: Job) -> Iterator[Columns]:
    """A row for each image. A folder for images also gets a row for each object."""
    pictures = pictures_for(job, encoder.suffix)
    with ExitStack() as stack:
        listing = None
        if job.images:
            listing = csv.writer(stack.enter_context(writing_csv(job.images / OBJECTS)))
            listing.writerow(["file", "class", "object", *Objects._fields])
        for row, classes in _masks(encoder, job):
            cells: dict[str, float] = {}
            for index, name in enumerate(encoder.classes):
                is_inside = classes == index
                cells[f"share_{name}"] = np.count_nonzero(is_inside) / classes.size
                if index != encoder.background:
                    objects = objects_in(is_inside)
                    cells |= _summary(name, objects.area)
                    if listing and row not in job.source.lost:
                        listing.writerows(_listed(job.name_of(row), name, objects))
            if pictures and row not in job.source.lost:
                pictures.save(row, encoder.painted(classes), encoder.palette)
            yield _columns(job, row, cells)


def image_rows(encoder: "TargetImageEncoder", job: Job) -> Iterator[Columns]:
    pictures = pictures_for(job, encoder.suffix)
    for row, pixels in _stitched(job, encoder.as_stored):
        if pictures and row not in job.source.lost:
            pictures.save(row, pixels)
        cells = {"height": pixels.shape[1], "width": pixels.shape[2], "mean": pixels.mean()}
        yield _columns(job, row, cells)


def _masks(encoder: "FullMaskEncoder", job: Job) -> Iterator[tuple[int, Array]]:
    """Each pixel's class."""
    if isinstance(job.fields[job.signature.inputs[0].field], Patches):
        for row, classes in _stitched(job, lambda each: each.argmax(0)[None].astype(np.uint8)):
            yield row, classes[0]
        return
    for rows, (probabilities, *_) in job.outputs():
        for row, each in zip(rows.tolist(), probabilities, strict=True):
            size = each.shape[1:]
            if isinstance(job.source, ImageFiles) and row not in job.source.lost:
                size = stored_form(job.source.root / job.source.files[""][row]).shape[1:]
            yield row, _at_size(each, size, encoder.fit, encoder.background or 0)


def _stitched(job: Job, finish: Callable[[Array], Array]) -> Iterator[tuple[int, Array]]:
    """Each image's answer, put together from tiles that have been through `finish`."""
    images = [patches_of(job.fields[each.field]) for each in job.signature.inputs]
    tiling = Tiling.of(lambda inputs: job.run(inputs)[0], images)
    for row in job.samples.tolist():
        size, whole = images[0].whole(row).size, None
        for tile in tiling.tiles(size):
            report("Predicting", row / len(job.samples))
            part = finish(job.run(tile.inputs(images, row))[0][tile.middle()][0])
            whole = np.empty((len(part), *size), part.dtype) if whole is None else whole
            whole[:, *tile.kept] = part
        assert whole is not None
        yield row, whole


def _at_size(probabilities: Array, size: tuple[int, ...], fit: str, outside: int) -> Array:
    """This undoes the resizing of the input. What a crop cut away gets the class `outside`."""
    seen, ratios = np.array(probabilities.shape[1:]), np.divide(probabilities.shape[1:], size)
    scale = {"crop": ratios.max(), "pad": ratios.min()}.get(fit, ratios)
    # The part that both have, in the model's pixels and in the image's.
    shared = np.minimum(seen, scale * np.array(size))
    height, width = (shared / scale).round().clip(1, size).astype(int).tolist()
    (top, left), (bottom, right) = (seen - shared) / 2, (seen + shared) / 2
    best, chosen = np.full((height, width), -1, np.float32), np.zeros((height, width), np.uint8)
    for index, each in enumerate(probabilities):
        image = Image.fromarray(np.ascontiguousarray(each))
        box = left, top, right, bottom
        resized = np.asarray(image.resize((width, height), Image.Resampling.BILINEAR, box))
        chosen[resized > best] = index
        np.maximum(best, resized, out=best)
    gaps = [(gap // 2, gap - gap // 2) for gap in np.subtract(size, chosen.shape)]
    return np.pad(chosen, gaps, constant_values=outside)


def _summary(name: str, areas: Array) -> dict[str, float]:
    return {
        f"count_{name}": len(areas),
        f"area_{name}": areas.sum(),
        f"mean_area_{name}": areas.mean() if len(areas) else np.nan,
        f"median_area_{name}": float(np.median(areas)) if len(areas) else np.nan,
    }


def _listed(file: str, name: str, objects: Objects) -> Iterator[list[object]]:
    for number, measures in enumerate(zip(*map(written, objects), strict=True), 1):
        yield [as_text(file), as_text(name), number, *measures]


def _columns(job: Job, row: int, cells: dict[str, float]) -> Columns:
    is_lost = row in job.source.lost
    return job.keys([row]) | {
        name: ["" if is_lost or np.isnan(value) else f"{value:.10g}"]
        for name, value in cells.items()
    }

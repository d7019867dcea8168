"""A row for each predicted box, with its image's counts; and boxes drawn on their image."""

from collections.abc import Iterator, Sequence

import numpy as np

from ...base.files import as_text
from ...model.job import Job
from ...model.prediction_files import Columns
from ...model.source import Array
from ..image.decoding import read_picture, stored_form
from ..image.drawn_answers import pictures_for
from ..image.form import ImageForm
from ..image.sources import ImageFiles, ImageSource
from .drawing import with_boxes
from .found import confident

_EDGES = "xmin", "ymin", "xmax", "ymax"
_LONGEST_DRAWN = 2048


def box_rows(classes: Sequence[str], job: Job) -> Iterator[Columns]:
    """An image without a box still has a row, with counts of 0."""
    source, pictures = job.source, pictures_for(job, ".png")
    assert isinstance(source, ImageSource)
    for rows, (results, *_) in job.outputs():
        for row, result in zip(rows.tolist(), results, strict=True):
            is_read = row not in source.lost
            found = confident(result, job.signature.outputs[0].threshold)[: None if is_read else 0]
            form = _stored(source, row) if is_read else ImageForm(1, 1, 1)
            edges = found[:, :4] * np.tile([form.width, form.height], 2)
            numbers = found[:, 5].astype(int)
            cells = {
                "prediction": [as_text(classes[each]) for each in numbers],
                "confidence": [f"{each:.4f}" for each in found[:, 4]],
            } | {name: [f"{e:.1f}" for e in edges[:, n]] for n, name in enumerate(_EDGES)}
            counts = np.bincount(numbers, minlength=len(classes)).tolist()
            counted = {"count": sum(counts)} | {
                f"count_{name}": count for name, count in zip(classes, counts, strict=True)
            }
            length = max(1, len(found))
            yield (
                job.keys([row] * length)
                | {name: each or [""] for name, each in cells.items()}
                | {name: [str(n) if is_read else ""] * length for name, n in counted.items()}
            )
            if pictures and is_read:
                pixels = _pixels(job, row, form)
                pictures.save(row, with_boxes(pixels, found, classes).transpose(2, 0, 1))


def _stored(source: ImageSource, row: int) -> ImageForm:
    if isinstance(source, ImageFiles):
        return stored_form(source.root / source.files[""][row])
    return source.stored_forms()[0]


def _pixels(job: Job, row: int, form: ImageForm) -> Array:
    source = job.source
    if not isinstance(source, ImageFiles) or form.channels not in (1, 3):
        return np.asarray(job.fields[job.signature.inputs[0].field][row])
    share = min(1, _LONGEST_DRAWN / max(form.height, form.width))
    height, width = (max(1, round(share * each)) for each in (form.height, form.width))
    intensity = "as stored" if form.depth == 8 else "full range"
    shown = ImageForm(3, height, width, intensity=intensity, depth=form.depth)
    return read_picture(source.root / source.files[""][row], shown)

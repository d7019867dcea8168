"""From a raw file or folder to a CSV of class names or values in the data's own units."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import nn

from ..base.errors import UserError
from ..base.files_read import recording_files
from ..feeding import read_inputs
from .calling import predicted, use_channels_last
from .encoding import Encoder, Encoding
from .job import Job
from .prediction_files import Columns, check_destinations, writing_predictions
from .signature import Signature
from .source import Array, Source


def predict_file(
    model: nn.Module,
    signature: Signature,
    encoding: Encoding,
    path: Path,
    out: Path,
    images: Path | None = None,
    *,
    force: bool = False,
    over_time: bool = False,
    beam: int = 0,
    add_keys: Callable[[Source], None] = lambda source: None,
) -> tuple[int, list[str]]:
    """Write a row of `out` for each sample, and any predicted images into the folder `images`.

    Returns the number of rows, and notes on how the input was read.
    """
    if signature.sampler and not signature.outputs:
        raise UserError("This model predicts nothing. It makes new data, which `sample` writes.")
    encoders = dict(enumerate(encoding.fields[e.field] for e in signature.reported.values()))
    encoders |= {0: encoders[0].with_beam(beam)} if beam else {}
    check_destinations(out, images, draws=any(each.draws for each in encoders.values()))
    with recording_files() as inputs:
        source, fields, samples = read_inputs(signature, encoding, path)
    add_keys(source)
    use_channels_last(model.eval())
    samples = source.answer_over_time() if over_time else samples
    job, count = Job(signature, source, fields, samples, images, partial(_run, model)), 0
    own_rows = encoders[0].own_rows(job) if len(encoders) == 1 else None
    with writing_predictions(out, list(map(Path, inputs)), force=force) as write:
        for columns in own_rows or _rows(job, encoders):
            count += write(columns)
    return len(samples) if own_rows else count, list(dict.fromkeys(source.notes))


def _rows(job: Job, encoders: dict[int, Encoder]) -> Iterator[Columns]:
    for rows, outputs in job.source.pooled(job.outputs()):
        answers: Columns = {}
        for index, output in enumerate(job.signature.reported.values()):
            encoder = encoders[index]
            own = encoder.answers(encoder.for_samples(output, job, rows), outputs[index])
            if output.field in job.fields:
                errors = outputs[index][:, : output.shape[0]] - job.fields[output.field][rows]
                errors = np.sqrt(np.square(errors).reshape(len(rows), -1).mean(axis=1))
                own["reconstruction_error", ""] = [f"{each:.8g}" for each in errors.tolist()]
            middle = output.name if len(encoders) > 1 else ""
            answers |= {"_".join(filter(None, (a, middle, b))): e for (a, b), e in own.items()}
        if not encoders:  # Without Outputs, the answer is the values on one wire.
            for number, values in enumerate(outputs[0].reshape(len(rows), -1).T.tolist(), 1):
                answers[f"value_{number}"] = [f"{each:.8g}" for each in values]
        for lost in np.flatnonzero(np.isin(rows, list(job.source.lost))):
            for cells in answers.values():
                cells[lost] = ""
        yield job.keys(rows) | answers
        if job.images:
            index = next(index for index, each in encoders.items() if each.draws)
            for row, values in zip(rows, outputs[index], strict=True):
                if row in job.source.lost:  # Its name may be a cell's text, and so any path.
                    continue
                path = job.images / f"{job.name_of(row).removesuffix('.png')}.png"
                path.parent.mkdir(parents=True, exist_ok=True)
                encoders[index].draw(values, path)


@torch.inference_mode()
def _run(model: nn.Module, inputs: list[Array]) -> list[Array]:
    return [each.numpy() for each in predicted(model, list(map(torch.from_numpy, inputs)))]

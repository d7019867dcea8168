"""From a raw file or folder to a CSV of class names or values in the data's own units."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import nn

from ..base.errors import UserError
from ..base.files import as_text
from ..base.files_read import recording_files
from ..feeding import read_inputs
from .batching import Fields, batching_for
from .calling import decoded, raw_outputs, use_channels_last
from .encoding import Encoder, Encoding
from .prediction_files import Columns, check_destinations, writing_predictions
from .signature import Signature
from .source import Array, Outputs, Source

_BATCH_VALUES = 200_000


class Job(NamedTuple):
    """Samples to predict, and the model that answers."""

    signature: Signature
    source: Source
    fields: Fields
    samples: Array
    images: Path | None  # the folder for pictures
    run: Callable[[list[Array]], list[Array]]  # what each Output decodes as, for a batch of inputs

    def outputs(self) -> Outputs:
        signature, fields = self.signature, self.fields
        count = (batching := batching_for(signature, fields)).count
        # A token soon becomes many values.
        values = sum(fields[e.field].size * (32 if e.vocabulary else 1) for e in signature.inputs)
        size = count if signature.shared else min(1024, _BATCH_VALUES // max(1, values // count))
        size = max(1, min(size, batching.most_samples))
        for rows in np.split(self.samples, range(size, len(self.samples), size)):
            yield rows, self.run(signature.inputs_in(batching.inputs(rows)))

    def name_of(self, row: int) -> str:
        return self.source.keys["file"][row] if "file" in self.source.keys else f"{row + 1:06d}"

    def keys(self, rows: Sequence[int] | Array) -> Columns:
        """The columns that say which sample each answer is for."""
        return {key: [as_text(e[r]) for r in rows] for key, e in self.source.keys.items() if e}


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
    encoders = {index: encoding.fields[each.field] for index, each in signature.reported.items()}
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
        for index, output in job.signature.reported.items():
            own = encoders[index].answers(output, outputs[index])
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
                path = job.images / f"{job.name_of(row).removesuffix('.png')}.png"
                path.parent.mkdir(parents=True, exist_ok=True)
                encoders[index].draw(values, path)


@torch.inference_mode()
def _run(model: nn.Module, inputs: list[Array]) -> list[Array]:
    raw = raw_outputs(model, list(map(torch.from_numpy, inputs)))
    return [each.numpy() for each in decoded(model, raw)]

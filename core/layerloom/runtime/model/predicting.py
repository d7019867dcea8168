"""From a raw file or folder to a CSV of class names or values in the data's own units."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import nn

from ..base.errors import UserError
from ..base.files import as_text
from ..base.files_read import recording_files
from ..feeding import read_inputs
from .batching import Fields, batching_for
from .calling import decoded, raw_outputs, use_channels_last
from .encoding import Encoding
from .prediction_files import check_destinations, writing_predictions
from .signature import Signature
from .source import Array, Outputs, Source

_BATCH_VALUES = 200_000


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
    reported = signature.reported
    encoders = {index: encoding.fields[output.field] for index, output in reported.items()}
    if beam and not hasattr(encoders[0], "beam"):
        raise UserError("Only a model that translates has a beam.")
    encoders |= {0: replace(encoders[0], beam=beam)} if beam else {}  # type: ignore[call-arg]
    drawn = [index for index, each in encoders.items() if each.draws]
    check_destinations(out, images, draws=bool(drawn))
    with recording_files() as inputs:
        source, fields, samples = read_inputs(signature, encoding, path)
    add_keys(source)
    samples, count = source.answer_over_time() if over_time else samples, 0
    use_channels_last(model.eval())
    run = partial(_run, model)
    with writing_predictions(out, list(map(Path, inputs)), force=force) as write:
        if own_rows := len(reported) == 1 and getattr(encoders[0], "own_rows", None):
            for columns in own_rows(model, signature, source, fields, samples, images, run):
                write(columns)
            return len(samples), list(dict.fromkeys(source.notes))
        for rows, outputs in source.pooled(_batches(run, signature, fields, samples)):
            columns = {key: [as_text(e[r]) for r in rows] for key, e in source.keys.items() if e}
            lost = np.flatnonzero(np.isin(rows, list(source.lost)))
            for index, output in reported.items():
                answers = encoders[index].answers(output, outputs[index])
                if output.field in fields:
                    errors = outputs[index][:, : output.shape[0]] - fields[output.field][rows]
                    means = np.square(errors).reshape(len(rows), -1).mean(axis=1)
                    answers["reconstruction_error", ""] = [
                        f"{e:.8g}" for e in np.sqrt(means).tolist()
                    ]
                for (start, end), cells in answers.items():
                    for row in lost:
                        cells[row] = ""
                    middle = output.name if len(reported) > 1 else ""
                    columns["_".join(filter(None, (start, middle, end)))] = cells
            if not reported:  # Without Outputs, the answer is the values on one wire.
                for number, each in enumerate(outputs[0].reshape(len(rows), -1).T.tolist(), 1):
                    cells = ["" if row in lost else f"{v:.8g}" for row, v in enumerate(each)]
                    columns[f"value_{number}"] = cells
            write(columns)
            count += len(rows)
            for row, values in zip(rows, outputs[drawn[0]], strict=True) if images else ():
                name = source.keys["file"][row] if "file" in source.keys else f"{row + 1:06d}"
                (picture := Path(images or "", f"{name.removesuffix('.png')}.png")).parent.mkdir(
                    parents=True, exist_ok=True
                )
                encoders[drawn[0]].draw(values, picture)
    return count, list(dict.fromkeys(source.notes))


@torch.inference_mode()
def _run(model: nn.Module, inputs: list[Array]) -> list[Array]:
    raw = raw_outputs(model, list(map(torch.from_numpy, inputs)))
    return [each.numpy() for each in decoded(model, raw)]


def _batches(
    run: Callable[..., list[Array]], signature: Signature, fields: Fields, samples: Array
) -> Outputs:
    count = (batching := batching_for(signature, fields)).count
    # A token soon becomes many values.
    values = sum(fields[e.field].size * (32 if e.vocabulary else 1) for e in signature.inputs)
    size = count if signature.shared else min(1024, _BATCH_VALUES // max(1, values // count))
    size = max(1, min(size, batching.most_samples))
    for rows in np.split(samples, range(size, len(samples), size)):
        yield rows, run(signature.inputs_in(batching.inputs(rows)))

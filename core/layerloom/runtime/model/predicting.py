"""From a raw file or folder to a CSV of class names or values in the data's own units."""

from collections.abc import Iterator
from itertools import product
from pathlib import Path

import numpy as np
import torch
from torch import nn

from ..base.files import as_text
from ..base.files_read import recording_files
from ..feeding import read_inputs
from ..kinds.image.sources import to_image
from .batching import Fields, batching_for
from .calling import decoded, raw_outputs, use_channels_last
from .encoders import ColumnsEncoder, Encoder, ImageEncoder, MaskEncoder
from .encoding import Encoding
from .prediction_files import check_destinations, writing_predictions
from .signature import Signature, Terminal
from .source import Array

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
) -> tuple[int, list[str]]:
    """Write a row of `out` for each sample, and any predicted images into the folder `images`.

    Returns the number of rows, and notes on how the input was read.
    """
    reported = signature.reported
    encoders = {index: encoding.fields[output.field] for index, output in reported.items()}
    drawn = [i for i, each in encoders.items() if isinstance(each, ImageEncoder | MaskEncoder)]
    check_destinations(out, images, draws=bool(drawn))
    with recording_files() as inputs:
        source, fields, samples = read_inputs(signature, encoding, path)
    with writing_predictions(out, inputs, force=force) as write:
        batches, count = _batches(model, signature, fields, samples), 0
        for rows, outputs in (
            batches if source.pools is None else _by_recording(batches, source.pools)
        ):
            keys = {"file": source.files, "id": source.ids, **source.keys}
            columns = {
                key: [as_text(names[r]) for r in rows] for key, names in keys.items() if names
            }
            lost = np.flatnonzero(np.isin(rows, list(source.lost)))
            for index, output in reported.items():
                original = fields[output.field][rows] if output.field in fields else None
                suffix = f"_{output.name}" if len(reported) > 1 else ""
                answers = _columns(output, encoders[index], outputs[index], original, suffix)
                for cells, row in product(answers.values(), lost):
                    cells[row] = ""
                columns |= answers
            write(columns)
            count += len(rows)
            if images:
                _save_images(encoders[drawn[0]], outputs[drawn[0]], rows, source.files, images)
    return count, source.notes


def pooled(values: Array, pools: Array) -> Array:
    """The mean answer over the windows of each recording."""
    _, firsts, sizes = np.unique(pools, return_index=True, return_counts=True)
    means: Array = (np.add.reduceat(values, firsts).T / sizes).T
    return means


def _batches(
    model: nn.Module, signature: Signature, fields: Fields, samples: Array
) -> Iterator[tuple[Array, list[Array]]]:
    use_channels_last(model.eval())
    count = (batching := batching_for(signature, fields)).count
    values = sum(fields[each.field].size for each in signature.inputs) // count
    size = count if signature.shared else max(1, min(1024, _BATCH_VALUES // values))
    for rows in np.split(samples, range(size, len(samples), size)):
        with torch.inference_mode():
            inputs = list(map(torch.from_numpy, signature.inputs_in(batching.inputs(rows))))
            outputs = [each.numpy() for each in decoded(model, raw_outputs(model, inputs))]
        yield rows, outputs


def _by_recording(
    batches: Iterator[tuple[Array, list[Array]]], pools: Array
) -> Iterator[tuple[Array, list[Array]]]:
    answers = map(np.concatenate, zip(*(outputs for _, outputs in batches), strict=True))
    yield np.unique(pools, return_index=True)[1], [pooled(each, pools) for each in answers]


def _columns(
    output: Terminal, encoder: Encoder, values: Array, original: Array | None, suffix: str
) -> dict[str, list[str]]:
    columns = {}
    if isinstance(encoder, MaskEncoder):
        chosen = values.argmax(axis=1)
        for index, name in enumerate(output.classes):
            columns[f"share{suffix}_{name}"] = _numbers((chosen == index).mean(axis=(1, 2)))
    elif output.classes:
        values = values[..., -1] if output.shape else values  # what follows a text's last step
        names = list(map(as_text, output.classes))
        columns[f"prediction{suffix}"] = [names[index] for index in output.decide(values)]
        for name, probabilities in zip(output.classes, values.T, strict=True):
            columns[f"p{suffix}_{name}"] = _numbers(probabilities)
    elif isinstance(encoder, ColumnsEncoder) and len(output.shape) == 1:
        names = encoder.feature_names()
        kinds = ["prediction", *["deviation"] * output.has_deviation]
        for (kind, name), column in zip(product(kinds, names), values.T, strict=True):
            columns[f"{kind}{suffix}" + (f"_{name}" if names[1:] else "")] = _numbers(column)
    if original is not None:
        squares = np.square(values[:, : output.shape[0]] - original).reshape(len(values), -1)
        columns[f"reconstruction_error{suffix}"] = _numbers(np.sqrt(squares.mean(axis=1)))
    return columns


def _numbers(values: Array) -> list[str]:
    return [f"{value:.8g}" for value in values.tolist()]


def _save_images(
    encoder: Encoder, values: Array, rows: Array, files: list[str] | None, folder: Path
) -> None:
    for row, pixels in zip(rows, values, strict=True):
        name = files[row] if files else f"{row + 1:06d}"
        path = folder / (name if name.endswith(".png") else f"{name}.png")
        path.parent.mkdir(parents=True, exist_ok=True)
        to_image(encoder.paint(pixels) if isinstance(encoder, MaskEncoder) else pixels).save(path)

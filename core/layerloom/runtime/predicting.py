"""From a raw file or folder to a CSV of class names or values in the data's own units."""

import csv
import re
from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path

import numpy as np
import torch
from torch import nn

from .encoders import ColumnsEncoder, Encoding, ImageEncoder
from .errors import UserError
from .files import replacing
from .images import to_image
from .models import decoded, raw_outputs, use_channels_last
from .reading import open_source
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
) -> tuple[int, list[str]]:
    """Write a row of `out` for each sample, and any predicted images into the folder `images`.

    Returns the number of rows, and notes on how the input was read.
    """
    if out.resolve() == path.resolve():
        raise UserError(f"{out} is the input itself. Choose another file for the predictions.")
    drawn = [isinstance(encoding.fields[each.field], ImageEncoder) for each in signature.outputs]
    if images and not any(drawn):
        raise UserError("This model does not predict images, so there are none to save.")
    if images and images.exists() and any(images.iterdir()):
        raise UserError(f"{images} is not empty. Choose a new folder for the images.")
    source = open_source(path, encoding.columns, encoding.targets)
    fields = {each.field: encoding.fields[each.field].encode(source) for each in signature.inputs}
    with replacing(out) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        for rows, outputs in _batches(model, [fields[each.field] for each in signature.inputs]):
            columns = {"file": list(map(_as_text, source.files[rows]))} if source.files else {}
            for output, values in zip(signature.outputs, outputs, strict=True):
                original = fields[output.field][rows] if output.field in fields else None
                suffix = f"_{output.name}" if len(outputs) > 1 else ""
                columns |= _columns(output, encoding, values, original, suffix)
            if rows.start == 0:
                writer.writerow(columns)
            writer.writerows(zip(*columns.values(), strict=True))
            if images:
                _save_images(outputs[drawn.index(True)], rows, source.files, images)
    return source.count, source.notes


def _batches(model: nn.Module, inputs: Sequence[Array]) -> Iterator[tuple[slice, list[Array]]]:
    use_channels_last(model.eval())
    size = max(1, min(4096, _BATCH_VALUES // sum(each[0].size for each in inputs)))
    for start in range(0, len(inputs[0]), size):
        rows = slice(start, start + size)
        with torch.inference_mode():
            raw = raw_outputs(model, [torch.from_numpy(each[rows]) for each in inputs])
            outputs = [each.numpy() for each in decoded(model, raw)]
        yield rows, outputs


def _columns(
    output: Terminal, encoding: Encoding, values: Array, original: Array | None, suffix: str
) -> dict[str, list[str]]:
    columns = {}
    encoder = encoding.fields[output.field]
    if output.classes:
        names = list(map(_as_text, output.classes))
        columns[f"prediction{suffix}"] = [names[index] for index in values.argmax(axis=1)]
        for name, probabilities in zip(output.classes, values.T, strict=True):
            columns[f"p{suffix}_{name}"] = _numbers(probabilities)
    elif isinstance(encoder, ColumnsEncoder):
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


def _as_text(text: str) -> str:
    """Keep a spreadsheet from running a class or file name as a formula."""
    is_formula = text.startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{text}" if is_formula and not re.fullmatch(r"[+-]+[\d.]*", text) else text


def _save_images(values: Array, rows: slice, files: list[str] | None, folder: Path) -> None:
    for row, pixels in enumerate(values, rows.start):
        name = files[row] if files else f"{row + 1:06d}"
        path = folder / (name if name.endswith(".png") else f"{name}.png")
        path.parent.mkdir(parents=True, exist_ok=True)
        to_image(pixels).save(path)

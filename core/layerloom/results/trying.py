"""Try a trained model on something typed, drawn or dropped, read exactly as `predict` reads it."""

import csv
import tempfile
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from layerloom.figures.kinds import (
    Axis,
    Chart,
    Figure,
    Passage,
    Picture,
    Series,
    Table,
    Tiles,
    format_number,
)
from layerloom.results.prompts import Blank, Prompt
from layerloom.runtime.batching import encode_fields, sample_count, take_inputs
from layerloom.runtime.encoders import ColumnsEncoder, TextEncoder
from layerloom.runtime.errors import UserError, counted
from layerloom.runtime.images import to_image
from layerloom.runtime.reading import open_source
from layerloom.runtime.signature import Terminal
from layerloom.runtime.source import Array
from layerloom.runtime.texts import PlainText
from layerloom.training.catalogue import VIEWS
from layerloom.training.probes.maps import class_activations
from layerloom.training.probes.samples import feature_names, image_of
from layerloom.training.probes.sequences import continuation
from layerloom.training.probes.subject import Subject, array

_MOST_CLASSES, _MOST_ROWS, _MOST_VALUES = 8, 100, 60


def prompt_for(subject: Subject) -> Prompt:
    """What a user can give this model besides a file."""
    dataset, inputs = subject.dataset, subject.signature.inputs
    encoders = [dataset.encoding.fields[each.field] for each in inputs]
    if subject.traits.reads_images and len(inputs) == 1:
        images = dataset.fields[inputs[0].field][np.sort(subject.held_out[:16])]
        return Prompt("drawing", is_dark=bool(np.median(images[:, :, 0]) < 128))
    if len(inputs) == 1 and (dataset.kind == "text" or isinstance(encoders[0], TextEncoder)):
        return Prompt("text")
    if dataset.kind != "table" or not all(
        isinstance(e, ColumnsEncoder | TextEncoder) for e in encoders
    ):
        return Prompt("file")
    example = dict(
        zip((each.name for each in dataset.columns), dataset.first_rows[0], strict=False)
    )
    choices: dict[str, list[str]] = {}
    for encoder in encoders:
        if isinstance(encoder, ColumnsEncoder):
            choices |= {column.name: column.categories or [] for column in encoder.columns}
        elif isinstance(encoder, TextEncoder):
            choices[encoder.column] = []
    return Prompt(
        "row", [Blank(name, example.get(name, ""), each) for name, each in choices.items()]
    )


def try_input(subject: Subject, given: Path | str | dict[str, str] | Array) -> list[Figure]:
    """A file or folder, a sentence, a row by its columns, or a drawing as height × width bytes."""
    if isinstance(given, Path):
        return _try_file(subject, given)
    with tempfile.TemporaryDirectory() as scratch:
        if isinstance(given, str):
            path = Path(scratch) / "input.txt"
            path.write_text(given.replace("\t", " ").replace("\n", " "), encoding="utf-8")
        elif isinstance(given, dict):
            path = Path(scratch) / "input.csv"
            with path.open("w", encoding="utf-8", newline="") as file:
                # The last column keeps a row of empty cells from being no row at all.
                csv.writer(file).writerows([[*given, "typed row"], [*given.values(), 1]])
        else:
            to_image(given[None]).save(path := Path(scratch) / "input.png")
        try:
            return _try_file(subject, path)
        except UserError as error:
            raise UserError(str(error).replace(str(path), "The input")) from error


@torch.no_grad()
def _try_file(subject: Subject, path: Path) -> list[Figure]:
    signature, encoding = subject.signature, subject.dataset.encoding
    names = [each.field for each in signature.inputs]
    source = open_source(path, encoding, prompts=True)
    source.require(encoding.columns_for(names))
    fields = encode_fields(encoding, source, names)
    count = sample_count(signature, fields)
    readable = np.setdiff1d(np.arange(count), list(source.lost))
    if not len(readable):
        raise UserError(f"{path} cannot be read: {next(iter(source.lost.values()), 'it is empty')}")
    # The windows of one recording share an answer.
    pools = readable if source.pools is None else source.pools[readable]
    _, firsts = np.unique(pools, return_index=True)
    rows = readable[: firsts[_MOST_ROWS]] if len(firsts) > _MOST_ROWS else readable
    count, firsts = len(firsts), firsts[:_MOST_ROWS]
    if subject.traits.forecasts:  # The last window is the one that looks past the end of the file.
        rows, firsts = readable[-1:], firsts[:1]
    device = subject.session.device
    inputs = [torch.tensor(each, device=device) for each in take_inputs(signature, fields, rows)]
    subject.module.eval()
    note = " ".join(source.notes)
    if subject.dataset.kind == "text":
        start = source.text.splitlines()[0] if isinstance(source, PlainText) else ""
        return [Passage("Continuation", "", start, continuation(subject, inputs[0][:1]))]
    answers = [
        np.stack([pool.mean(axis=0) for pool in np.split(array(each), firsts[1:])])
        for each in subject.predict(inputs)
    ]
    rows = rows[firsts]
    figures = []
    for index, output in signature.reported.items():
        if len(output.shape) > 1:
            figures.append(_pictures(output, inputs[0], answers[index]))
        elif len(rows) == 1:
            figures.append(_answer(subject, output, answers[index], note))
        else:
            known = source.files or source.ids
            labels = [known[row] if known else str(row + 1) for row in rows]
            part = f"The first {len(rows)} of {counted(count, 'sample')}. " * (count > len(rows))
            figures.append(_listing(subject, output, answers[index], labels, part + note))
    if VIEWS["grad-cam"].suits(subject.traits):
        place, pictures = class_activations(subject, [each[:_MOST_CLASSES] for each in inputs])
        seen = [image_of(array(inputs[0][0]), "input")] * (len(rows) == 1)
        caption = "as the model sees it, and " * len(seen) + "what speaks for the answer"
        figures.append(Tiles(f"Grad-CAM at {place.name}", caption, seen + pictures))
    return figures


def _answer(subject: Subject, output: Terminal, values: Array, note: str) -> Figure:
    if not output.classes:
        names = feature_names(subject, output)
        cells = list(zip(names, _numbers(output, values[0]), strict=True))
        return Table("Prediction", note, ["", "value"], cells)
    order = np.argsort(-values[0], kind="stable")[:_MOST_CLASSES]
    chosen = int(output.decide(values)[0])
    return Chart(
        f"{output.field}: {output.classes[chosen]} ({values[0, chosen]:.1%})",
        note,
        Axis("probability", percent=True, limits=(0, 1)),
        Axis(names=tuple(output.classes[each] for each in order)),
        [Series("probability", values[0, order], np.arange(len(order)), "bars", legend="")],
    )


def _listing(
    subject: Subject, output: Terminal, values: Array, labels: list[str], note: str
) -> Figure:
    if output.classes:
        chosen = output.decide(values)
        header = ["prediction", "probability"]
        rows = [
            [output.classes[c], f"{each[c]:.1%}"] for c, each in zip(chosen, values, strict=True)
        ]
    else:
        header = feature_names(subject, output)[:_MOST_VALUES]
        rows = [_numbers(output, each)[:_MOST_VALUES] for each in values]
    cells = [[label, *row] for label, row in zip(labels, rows, strict=False)]
    return Table(f"Predictions of {output.field}", note, ["sample", *header], cells)


def _numbers(output: Terminal, values: Array) -> list[str]:
    """Each with its deviation, if the model gives one."""
    parts = values.reshape(-1, output.shape[0]).T.tolist()
    return [" ± ".join(format_number(value, 5) for value in each) for each in parts]


def _pictures(output: Terminal, given: Tensor, values: Array) -> Figure:
    pictures = []
    for pixels, result in zip(array(given[:_MOST_CLASSES]), values, strict=False):
        seen = image_of(pixels, "input") if pixels.ndim == 3 else Picture(pixels.T, label="input")
        if output.classes:
            made = Picture(result.argmax(0), "labels", label="mask", under=seen)
        else:
            made = (
                image_of(result, "result")
                if result.ndim == 3
                else Picture(result.T, label="result")
            )
        pictures += [seen, made]
    return Tiles("Prediction", "the input as the model sees it, and the result", pictures, 2)

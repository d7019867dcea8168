"""Try a trained model on something typed, drawn or dropped, read exactly as `predict` reads it."""

import csv
import tempfile
from pathlib import Path

import numpy as np
import torch

from layerloom.figures.kinds import Figure, Tiles, image_of
from layerloom.inspection.probed_network import ProbedNetwork, array
from layerloom.inspection.probes.maps import class_activations
from layerloom.inspection.views import VIEWS
from layerloom.results import atoms
from layerloom.results.columns import contributions
from layerloom.results.neighbours import neighbours
from layerloom.results.prompts import Blank, Prompt
from layerloom.runtime.base.errors import UserError, counted
from layerloom.runtime.feeding import read_inputs
from layerloom.runtime.kinds.image.sources import to_image
from layerloom.runtime.kinds.recordings.windows import pooled
from layerloom.runtime.model.batching import batching_for
from layerloom.runtime.model.source import Array
from layerloom.scoring.charts import MOST_PICTURES
from layerloom.scoring.target import Tried

_MOST_SAMPLES = 100


def prompt_for(probed: ProbedNetwork) -> Prompt:
    """What a user can give this model besides a file."""
    dataset, inputs = probed.dataset, probed.signature.inputs
    if (
        probed.structure.reads_images
        and len(inputs) == 1
        and not probed.session.batching.in_patches
    ):
        images = dataset.fields[inputs[0].field][np.sort(probed.held_out[:16])]
        return Prompt("drawing", is_dark=bool(np.median(images[:, :, 0]) < 128))
    encoders = [dataset.encoding.fields[each.field] for each in inputs]
    # A decoder's input, or a word's shape, follows from the text and is not typed.
    written = [each for each in encoders if each.column_names() or not each.is_padded]
    if len(written) == 1 and written[0].holds == "text":
        return Prompt("text")
    if not dataset.kind.samples_are_rows:
        return Prompt("file")
    example = dict(zip((c.name for c in dataset.columns), dataset.first_rows[0], strict=False))
    choices = {c.name: c.categories for each in encoders for c in getattr(each, "columns", [])}
    choices |= {each.name: None for each in dataset.columns if each.role == "labels"}  # typed
    names = (name for each in encoders for name in each.column_names())
    blanks = [Blank(n, example.get(n, ""), choices.get(n) or []) for n in names]
    for name, (column, offered) in dataset.kind.typed_columns(dataset).items():
        blanks.append(Blank(name, example.get(column, ""), offered))
    return Prompt("row", blanks)


def try_input(
    probed: ProbedNetwork, given: Path | str | dict[str, str] | Array, background: dict[str, Array]
) -> list[Figure]:
    """A file or folder, a sentence, a row by its columns, or a drawing as height × width bytes."""
    if isinstance(given, Path):
        return _try_file(probed, given, background)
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
            return _try_file(probed, path, background)
        except UserError as error:
            raise UserError(str(error).replace(str(path), "The input")) from error


@torch.no_grad()
def _try_file(probed: ProbedNetwork, path: Path, background: dict[str, Array]) -> list[Figure]:
    signature = probed.signature
    source, fields, answered = read_inputs(signature, probed.dataset.encoding, path)
    readable = np.setdiff1d(answered, list(source.lost))
    if not len(readable):
        raise UserError(f"{path} cannot be read: {next(iter(source.lost.values()), 'it is empty')}")
    if signature.outputs:
        readable = probed.session.targets[0].samples_to_try(source, readable)
    # The windows of one recording share an answer.
    pools = readable if source.pools is None else source.pools[readable]
    kinds, firsts = np.unique(pools, return_index=True)
    is_shown = np.isin(pools, kinds[:_MOST_SAMPLES])
    taken = signature.inputs_in(batching_for(signature, fields).inputs(readable[is_shown]))
    inputs = [torch.tensor(each, device=probed.session.device) for each in taken]
    probed.module.eval()
    answers = list(map(array, probed.predict(inputs)))
    results = [pooled(each, pools[is_shown]) for each in answers]
    known = source.names
    labels = [known[row] if known else str(row + 1) for row in readable[firsts[:_MOST_SAMPLES]]]
    if not signature.outputs:
        return [neighbours(probed, taken[0][firsts[:_MOST_SAMPLES]], results[0], labels)]
    part = "" if is_shown.all() else f"The first {len(labels)} of {counted(len(kinds), 'sample')}. "
    note, figures = part + " ".join(source.notes), list[Figure]()
    for index in signature.reported:
        tried = Tried(source, taken[0], results[index], labels, note, probed.predict_from)
        figures += probed.session.targets[index].answer(tried)
    kind, output = probed.dataset.kind, signature.outputs[0]
    figures += kind.tried_figures(source, readable[is_shown], output, answers[0])
    if background and len(inputs[0]) == 1:
        row = dict(zip(signature.arguments, inputs, strict=True))
        figures.append(contributions(probed, row, background))
    if atoms.reads_molecules(probed):
        figures.append(atoms.tried_molecules(probed, inputs, source, readable))
    if VIEWS["grad-cam"].suits(probed.structure):
        place, pictures = class_activations(probed, [each[:MOST_PICTURES] for each in inputs])
        seen = [] if labels[1:] else [image_of(taken[0][0], "input")]
        caption = ("as the model sees it, and " if seen else "") + "what speaks for the answer"
        figures.append(Tiles(f"Grad-CAM at {place.name}", caption, seen + pictures))
    return figures

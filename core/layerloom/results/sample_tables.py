"""Tables of samples with their pictures or values: the worst, or those of a confusion cell."""

from typing import Any

import numpy as np

from layerloom.data.kinds.molecule.drawing import smiles_of
from layerloom.figures.kinds import Picture, Table, image_of
from layerloom.inspection.probed_network import ProbedNetwork
from layerloom.inspection.samples import summary_of
from layerloom.results import atoms
from layerloom.runtime.model.source import Array
from layerloom.scoring.evaluation import Evaluation
from layerloom.scoring.target import Target

_MOST_SAMPLES = 50
_MOST_SIDE = 64


def worst(probed: ProbedNetwork, target: Target[Any], evaluation: Evaluation) -> Table:
    errors = evaluation.outcomes[target.output.name].errors
    order = np.argsort(-errors, kind="stable")[: np.count_nonzero(errors)]
    return samples(probed, target, evaluation, order, target.mistakes_title)


def samples(
    probed: ProbedNetwork, target: Target[Any], evaluation: Evaluation, chosen: Array, title: str
) -> Table:
    """`chosen` counts within the evaluated rows."""
    rows, outcome = evaluation.rows, evaluation.outcomes[target.output.name]
    remarks = [f"{len(chosen):,} of {len(rows):,} samples"] if outcome.hits() else []
    remarks += [f"the first {_MOST_SAMPLES}"] if len(chosen) > _MOST_SAMPLES else []
    chosen = chosen[:_MOST_SAMPLES]
    shown, names = rows[chosen].tolist(), probed.dataset.sample_names
    columns = {"sample": [f"{row + 1:,}" for row in shown], **target.columns(outcome, chosen)}
    if any(summaries := [summary_of(probed, row) for row in shown]):
        columns["input"] = summaries
    if names:
        columns["name"] = [names[row] for row in shown]
    cells = list(zip(*columns.values(), strict=True))
    pictures = _pictures(probed, shown)
    if shown and atoms.reads_molecules(probed):
        output = probed.session.targets.index(target)
        smiles = smiles_of(probed.dataset, rows[chosen])
        pictures = atoms.coloured(probed, probed.inputs(shown), smiles, output)
        remarks.append(atoms.colour_key(probed, output))
    return Table(title, "; ".join(remarks), list(columns), cells, pictures, shown)


def _pictures(probed: ProbedNetwork, rows: list[int]) -> list[Picture]:
    field = next((each.field for each in probed.signature.inputs if each.holds == "image"), None)
    if field is None:
        return probed.dataset.kind.small_pictures(probed.dataset, rows)
    images = probed.dataset.fields[field]
    every = -(-max(images.shape[2:]) // _MOST_SIDE)
    return [image_of(np.array(images[row, :, ::every, ::every])) for row in rows]

"""For a network that gives codes: the training samples that it finds most like a given one."""

import numpy as np

from layerloom.figures.kinds import Figure, Table, Tiles, format_number, image_of
from layerloom.inspection.probed_network import ProbedNetwork
from layerloom.inspection.samples import summary_of
from layerloom.runtime.fit.splits import epoch_order
from layerloom.runtime.model.source import Array
from layerloom.scoring.without_targets import distances
from layerloom.training.objective_scorer import ObjectiveScorer

MOST_QUERIES, _NEAREST = 6, 5
_TITLE = "Nearest training samples"


def neighbours(probed: ProbedNetwork, given: Array, codes: Array, names: list[str]) -> Figure:
    """`given` is the first input of the samples that have these codes and names."""
    if neighbours not in probed.memory:
        scorer = ObjectiveScorer(probed.session)
        rows = epoch_order(probed.dataset.splits.train, 0, 0)[: scorer.affordable(True)]
        probed.memory[neighbours] = rows, scorer.codes(rows)
    rows, known = probed.memory[neighbours]
    apart = distances(codes[:MOST_QUERIES], known)
    nearest = np.argsort(apart, axis=1, kind="stable")[:, :_NEAREST]
    caption = f"by their codes, among {len(rows):,}"
    if probed.structure.reads_images:
        images, pictures = probed.dataset.fields[probed.signature.inputs[0].field], []
        for own, name, found in zip(given, names, rows[nearest], strict=False):
            pictures.append(image_of(own, name))
            pictures += [image_of(np.array(images[row]), probed.describe(row)) for row in found]
        return Tiles(_TITLE, f"after each input, {caption}", pictures, nearest.shape[1] + 1)
    cells = [
        [name, probed.describe(rows[n]), format_number(far[n]), summary_of(probed, rows[n])]
        for name, far, found in zip(names, apart, nearest, strict=False)
        for n in found
    ]
    return Table(_TITLE, caption, ["input", "neighbour", "distance", "values"], cells)

"""The worst answers, drawn over their images."""

from typing import Any

import numpy as np
import torch

from layerloom.figures.kinds import Picture, Tiles
from layerloom.inspection.probed_network import ProbedNetwork, array
from layerloom.inspection.probes.overlays import drawn_answers
from layerloom.runtime.kinds.image.tiling import Tile
from layerloom.scoring.evaluation import Evaluation
from layerloom.scoring.pictures import in_rows
from layerloom.scoring.target import Target
from layerloom.training.whole_images import WholeImages

_SHOWN = 6


def worst_overlays(probed: ProbedNetwork, target: Target[Any], evaluation: Evaluation) -> Tiles:
    outcome = evaluation.outcomes[target.output.name]
    order = np.argsort(-outcome.errors, kind="stable")[:_SHOWN]
    rows, names = evaluation.rows[order], probed.dataset.sample_names
    if probed.session.batching.in_patches:
        whole = WholeImages(probed.session)
        groups = [_worst_tile(whole, target, row) for row in rows.tolist()]
    else:
        groups = drawn_answers(probed, target, rows)
    score, values = next(iter(target.columns(outcome, order).items()))
    shown = (names[row].rpartition("/")[2] if names else f"sample {row + 1:,}" for row in rows)
    listing = ", ".join(f"{value} in {name}" for name, value in zip(shown, values, strict=True))
    return in_rows("Worst images first", f"{score} {listing}", groups)


def _worst_tile(whole: WholeImages, target: Target[Any], row: int) -> list[Picture]:
    """All of a small image, and of a large one the tile with the most error in it."""

    def judged(tile: Tile) -> tuple[float, list[Picture]]:
        result = whole.run(tile.inputs(whole.images, row))[tile.middle()]
        batch = whole.batch(row, tile)
        truth, image = batch[target.output.name].cpu(), batch[target.signature.inputs[0].name]
        parts = target.summarise(torch.from_numpy(result), truth, False)
        error = target.outcome(list(map(array, parts))).errors[0] * result[0, 0].size
        return error, target.overlays(array(image[0]), result[0], array(truth[0]))

    tiles = whole.tiling.tiles(whole.images[0].whole(row).size)
    return max(map(judged, tiles), key=lambda each: each[0])[1]

"""Scores of a network that learned on patches, from whole images in the tiles of a prediction."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from layerloom.runtime.kinds.image.patches import Patches, patches_of
from layerloom.runtime.kinds.image.tiling import Tile, Tiling
from layerloom.runtime.model.calling import Batch, decoded, loss_of, raw_outputs
from layerloom.runtime.model.source import Array
from layerloom.scoring.evaluation import Evaluation
from layerloom.scoring.target import Rival, Target
from layerloom.training.session import Session


class WholeImages:
    def __init__(self, session: Session) -> None:
        self._session, self._signature = session, session.network.signature
        self.images = [self._field(each.field) for each in self._signature.inputs]
        session.module.eval()
        self.tiling = Tiling.of(self.run, self.images)

    @torch.no_grad()
    def run(self, inputs: list[Array]) -> Array:
        """The first Output's answer."""
        return decoded(self._session.module, self._raw(inputs))[0].cpu().numpy()

    def batch(self, row: int, tile: Tile) -> Batch:
        """What is kept of the tile, as a batch of one."""
        ends = *self._signature.inputs, *self._signature.outputs
        return {e.name: self._placed(self._field(e.field).cut(row, *tile.kept)[None]) for e in ends}

    @torch.no_grad()
    def evaluate(self, rows: Array, rivals: Sequence[Rival]) -> Evaluation:
        """What a target summarises of a picture must add up over its tiles."""
        module, signature = self._session.module, self._signature
        targets: list[Target[Any]] = [self._session.targets[n] for n in signature.reported]
        loss, pixels, of_images = 0.0, 0, []
        for row in rows.tolist():
            of_tiles = []
            for tile in self.tiling.tiles(self.images[0].whole(row).size):
                batch = self.batch(row, tile)
                raw = self._answered(batch, rivals) if rivals else self._of_tile(row, tile)
                truths, results = signature.targets_in(batch), decoded(module, raw)
                count = results[0][0, 0].numel()
                loss, pixels = loss + count * loss_of(module, raw, truths).item(), pixels + count
                summaries = (
                    target.summarise(results[n], truth, False)
                    for n, target, truth in zip(signature.reported, targets, truths, strict=True)
                )
                of_tiles.append([[each.cpu().numpy() for each in parts] for parts in summaries])
            of_images.append([_joined(each, sum) for each in zip(*of_tiles, strict=True)])
        outcomes = {
            target.output.name: target.outcome(_joined(each, np.concatenate))
            for target, each in zip(targets, zip(*of_images, strict=True), strict=True)
        }
        return Evaluation(rows, loss / pixels, outcomes)

    def _of_tile(self, row: int, tile: Tile) -> list[torch.Tensor]:
        raw = self._raw(tile.inputs(self.images, row))
        return [each[tile.middle()] if each.dim() else each for each in raw]  # A penalty has none.

    def _answered(self, batch: Batch, rivals: Sequence[Rival]) -> list[torch.Tensor]:
        raw = [self._placed(each.raw(batch)).float() for each in rivals]
        return raw + ([raw[0].new_zeros(())] if self._signature.penalised else [])

    def _raw(self, inputs: list[Array]) -> tuple[torch.Tensor, ...]:
        return raw_outputs(self._session.module, list(map(self._placed, inputs)))

    def _field(self, name: str) -> Patches:
        return patches_of(self._session.dataset.fields[name])

    def _placed(self, values: Array) -> torch.Tensor:
        return torch.from_numpy(np.array(values)).to(self._session.device)


def _joined(pieces: Sequence[list[Array]], join: Any) -> list[Array]:
    """Each part of a summary, joined over the pieces."""
    return [join(each) for each in zip(*pieces, strict=True)]

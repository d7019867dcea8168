"""Random changes to a whole batch of training images. NumPy draws them, so torch's seed is free."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ...model.calling import Batch
from ...model.signature import Signature


def augment(
    batch: Batch, signature: Signature, settings: Mapping[str, Any], seeds: Sequence[int]
) -> Batch:
    """Masks move with their images, and an autoencoder's target is erased nowhere."""
    changes, varied = Changes(settings, len(batch[signature.inputs[0].name]), seeds), dict(batch)
    for each in (*signature.inputs, *signature.outputs):
        if each.holds == "mask":
            varied[each.name] = changes.of_masks(batch[each.name])
        elif each.holds == "target image":
            varied[each.name] = changes.moved(batch[each.name].float(), "bilinear")
        elif each.holds == "image":
            varied[each.name] = changes.of_images(batch[each.name], erases=not each.distribution)
    return varied


class Changes:
    def __init__(self, settings: Mapping[str, Any], count: int, seeds: Sequence[int]) -> None:
        self._settings = settings
        # Each row is one choice for every sample, from -1 to 1.
        draws = np.random.default_rng([*seeds, 1]).uniform(-1, 1, (15, count))
        self._moves, self._colours, self._patches = draws[:6], draws[6:9], draws[9:14]
        self._turns = draws[14]

    def of_images(self, images: Tensor, *, erases: bool = True) -> Tensor:
        images = self.moved(images.float(), "bilinear")
        if self._settings["colour"]:
            images = self._recoloured(images)
        return self._erased(images) if erases and self._settings["erase"] else images

    def of_masks(self, masks: Tensor) -> Tensor:
        return self.moved(masks[:, None].float(), "nearest")[:, 0].long()

    def transposes(self, images: Tensor) -> Tensor:
        """For each sample. With both flips, mirroring in the diagonal gives every quarter turn."""
        return _each((self._turns > 0) & self._may_turn(images), images) > 0

    def _may_turn(self, images: Tensor) -> bool:
        is_square = images.shape[2] == images.shape[3]
        return is_square and self._settings["flip"] == "flips and turns"

    def sampling(self, images: Tensor) -> Tensor:
        """Batch × 2 × 3: from a place in the changed image, from -1 to 1, to its old place."""
        _, _, zoom, across, down, turn = self._moves
        scale = 1 - self._settings["crop"] * (zoom + 1) / 2
        angle = np.radians(self._settings["rotate"]) * turn
        aspect = images.shape[2] / images.shape[3]
        x, y = (scale * (1 - 2 * each) for each in self._flips())
        matrices = [
            [x * np.cos(angle), -y * np.sin(angle) * aspect, (1 - scale) * across],
            [x * np.sin(angle) / aspect, y * np.cos(angle), (1 - scale) * down],
        ]
        return torch.from_numpy(np.array(matrices, np.float32)).permute(2, 0, 1).to(images.device)

    def _flips(self) -> tuple[Any, Any]:
        """Which samples are mirrored, and which are upside down."""
        flip, (mirror, invert) = self._settings["flip"], self._moves[:2]
        return (mirror < 0) & (flip != "none"), (invert < 0) & (flip not in ("none", "horizontal"))

    def moved(self, images: Tensor, mode: str) -> Tensor:
        if self._may_turn(images):
            images = torch.where(self.transposes(images), images.transpose(2, 3), images)
        if not (self._settings["crop"] or self._settings["rotate"]):
            for chosen, axis in zip(self._flips(), (3, 2), strict=True):
                if chosen.any():
                    images = torch.where(_each(chosen, images) > 0, images.flip(axis), images)
            return images
        theta = self.sampling(images)
        # This is affine_grid as two sums, which is several times quicker on a CPU.
        rows, columns = (
            (torch.arange(n, device=images.device) * 2 + 1) / n - 1 for n in images.shape[2:]
        )
        along = theta[:, None, None, :, 0] * columns[:, None] + theta[:, None, None, :, 2]
        grid = along + theta[:, None, None, :, 1] * rows[:, None, None]
        return functional.grid_sample(images, grid, mode, "reflection", align_corners=False)

    def _recoloured(self, images: Tensor) -> Tensor:
        brightness, contrast, saturation = (
            _each(1 + self._settings["colour"] * each, images) for each in self._colours
        )
        if images.shape[1] == 3:
            images = torch.lerp(images.mean(1, keepdim=True), images, saturation)
        return torch.lerp(images.mean((1, 2, 3), keepdim=True), images, contrast) * brightness

    def _erased(self, images: Tensor) -> Tensor:
        chance, *box = self._patches
        inside = _each((chance + 1) / 2 < self._settings["erase"], images) > 0
        for axis, (size, centre) in zip((2, 3), (box[:2], box[2:]), strict=True):
            places = torch.linspace(-1, 1, images.shape[axis], device=images.device)
            places = places[:, None] if axis == 2 else places
            inside = inside & (
                (places - _each(0.7 * centre, images)).abs() < _each(0.35 + 0.15 * size, images)
            )
        return torch.where(inside, images.mean((2, 3), keepdim=True), images)


def _each(values: Any, images: Tensor) -> Tensor:
    """One value for each sample."""
    return torch.from_numpy(values.astype(np.float32)).to(images.device).view(-1, 1, 1, 1)

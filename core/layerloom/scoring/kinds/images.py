"""Another image than the input: a clean one, a sharper one, or one of another stain."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from layerloom.figures.kinds import Figure, Picture, image_of
from layerloom.project.schema import DataField
from layerloom.runtime.model.source import Array
from layerloom.scoring.distributions import GAUSSIAN, HUBER, LAPLACE, Distribution
from layerloom.scoring.pictures import tried_pictures
from layerloom.scoring.target import Batch, Fitting, Metric, Outcome, Rival, Target, Tensor, Tried

_WINDOW = 7  # pixels a side, within which SSIM compares
_BEST_PSNR = 100  # of equal images, so that a mean stays finite
_MOST_FITTED = 200_000  # pixels


@dataclass(frozen=True, eq=False)
class Compared(Outcome):
    """A value for each image. The errors are shares of the peak."""

    squared: Array
    ssim: Array

    @property
    def psnr(self) -> Array:
        psnr: Array = -10 * np.log10(self.squared.clip(10 ** (-_BEST_PSNR / 10)))
        return psnr

    @property
    def errors(self) -> Array:
        errors: Array = np.sqrt(self.squared)
        return errors

    def scores(self, weights: Array | None = None) -> dict[str, float]:
        means = {"psnr": self.psnr, "ssim": self.ssim}
        return {name: float(np.average(each, weights=weights)) for name, each in means.items()}


class Images(Target[Compared]):
    metrics: ClassVar = {
        "psnr": Metric("PSNR in dB", is_gain=True),
        "ssim": Metric("SSIM", is_gain=True),
    }
    meaning, baseline_name = "pixels on the scale of the input", "the unchanged input"
    is_drawn = True

    @staticmethod
    def suits(field: DataField) -> bool:
        return field.holds == "target image"

    @staticmethod
    def losses(field: DataField, components: int) -> list[Distribution]:
        return [GAUSSIAN, LAPLACE, HUBER]

    @property
    def limits(self) -> tuple[float, float]:
        """Black and white."""
        low, high = getattr(self.encoding.fields[self.output.field], "limits", (0, 255))
        return low, high

    def summarise(self, result: Tensor, truth: Tensor, keep: bool) -> list[Tensor]:
        """Sums and their counts, which add up over the tiles of an image."""
        low, high = self.limits
        result, truth = result / (high - low), truth.float() / (high - low)
        terms = (result - truth).square().flatten(1), _similarity(result, truth).flatten(1)
        return [
            part
            for each in terms
            for part in (each.sum(1), each.new_full((len(each),), each.size(1)))
        ]

    def outcome(self, parts: list[Array]) -> Compared:
        squared, pixels, similarity, windows = (each.astype(float) for each in parts)
        return Compared(squared / pixels, similarity / windows.clip(1))

    def constant(self) -> Rival:
        mean = self.values[self.training_rows].mean(axis=(0, 2, 3), keepdims=True)

        def everywhere(batch: Batch) -> Array:
            return self._raw(np.tile(mean, (1, 1, *batch[self.output.name].shape[2:])))

        return Rival("the mean", everywhere)

    def baseline(self) -> Rival:
        """With other channels than the target, the input's mean stands in for each."""

        def unchanged(batch: Batch) -> Array:
            given, channels = self._input(batch), self.output.shape[0]
            if given.shape[1] != channels:
                given = given.mean(axis=1, keepdims=True).repeat(channels, axis=1)
            return self._raw(given)

        return Rival(self.baseline_name, unchanged)

    def classical(self, fitting: Fitting) -> Rival:
        from sklearn.linear_model import Ridge

        def surroundings(batch: Batch) -> Array:
            padded = np.pad(self._input(batch), [(0, 0), (0, 0), (2, 2), (2, 2)], "symmetric")
            windows = np.lib.stride_tricks.sliding_window_view(padded, (5, 5), (2, 3))
            return np.moveaxis(windows, 1, 3).reshape(-1, 25 * padded.shape[1])

        count = 1 + _MOST_FITTED // int(np.prod(self.output.shape[1:]))
        some = {name: each[:count] for name, each in fitting.batch.items()}
        truth = some[self.output.name].float().movedim(1, -1).flatten(0, -2).cpu().numpy()
        model = Ridge().fit(surroundings(some).astype(float), truth)

        def filtered(batch: Batch) -> Array:
            count, channels, *sides = batch[self.output.name].shape
            values = model.predict(surroundings(batch)).reshape(count, *sides, channels)
            return self._raw(np.moveaxis(values, -1, 1))

        return Rival("the best linear 5×5 filter", filtered)

    def columns(self, outcome: Compared, samples: Array) -> dict[str, list[str]]:
        return {
            "PSNR": [f"{each:.2f}" for each in outcome.psnr[samples]],
            "SSIM": [f"{each:.3f}" for each in outcome.ssim[samples]],
        }

    def overlays(self, image: Array, result: Array, truth: Array | None) -> list[Picture]:
        shown = {"truth": truth, "prediction": result}
        return [image_of(image, "input")] + [
            image_of(each, label, self.limits) for label, each in shown.items() if each is not None
        ]

    def answer(self, tried: Tried) -> list[Figure]:
        return [tried_pictures(self, tried)]

    def _input(self, batch: Batch) -> Array:
        return batch[self.signature.inputs[0].name].float().cpu().numpy()

    def _raw(self, values: Array) -> Array:
        shift, scale = map(self.buffer, self.output.buffers)
        raw: Array = (values - shift) / scale
        return raw


def _similarity(one: Tensor, other: Tensor) -> Tensor:
    """Wang and others' SSIM in each window, for values whose peak is 1."""
    if min(one.shape[2:]) < _WINDOW:
        return one[:, :, :0]

    def mean(values: Tensor) -> Tensor:
        return values.unfold(2, _WINDOW, 1).mean(-1).unfold(3, _WINDOW, 1).mean(-1)

    first, second, unbiased = mean(one), mean(other), _WINDOW**2 / (_WINDOW**2 - 1)
    product, squares = first * second, first.square() + second.square()
    covariance = unbiased * (mean(one * other) - product)
    variances = unbiased * (mean(one.square() + other.square()) - squares)
    brightness = (2 * product + 0.01**2) / (squares + 0.01**2)
    return brightness * (2 * covariance + 0.03**2) / (variances + 0.03**2)

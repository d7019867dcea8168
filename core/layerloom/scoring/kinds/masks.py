"""A class at each position of each sample, as in the mask of an image."""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from layerloom.figures.kinds import Figure, Picture, Table, image_of
from layerloom.project.schema import DataField
from layerloom.runtime.model.source import Array
from layerloom.scoring import charts, distributions
from layerloom.scoring.distributions import Distribution
from layerloom.scoring.kinds.classes import Choice
from layerloom.scoring.kinds.positions import AtEachPosition, Counted
from layerloom.scoring.metrics import Tally, share
from layerloom.scoring.pictures import tried_pictures
from layerloom.scoring.target import Batch, Fitting, Metric, Rival, Tried


@dataclass(frozen=True, eq=False)
class Segmented(Counted):
    background: int | None = None

    @property
    def errors(self) -> Array:
        """One minus each sample's Dice score. An empty mask that is left empty is right."""
        return np.asarray(np.nan_to_num(1 - self.of_each("dice")))

    def of_each(self, metric: str) -> Array:
        """For each sample."""
        return np.array([self._overlaps(Tally(*each))[metric] for each in self.counts])

    def scores(self, weights: Array | None = None) -> dict[str, float]:
        tally = self.tally(weights)
        return self._overlaps(tally) | tally.scores()

    def _overlaps(self, tally: Tally) -> dict[str, float]:
        """The means over those classes, other than the background, that occur or were chosen."""
        counted = tally.true + tally.chosen > 0
        if self.background is not None:
            counted[self.background] = False
        if not counted.any():
            return {"dice": math.nan, "iou": math.nan}
        return {"dice": float(tally.f1[counted].mean()), "iou": float(_iou(tally)[counted].mean())}


class Masks(AtEachPosition[Segmented]):
    metrics: ClassVar = Choice.metrics | {
        "dice": Metric("Dice", is_share=True),
        "iou": Metric("IoU", is_share=True),
    }
    baseline_name, is_drawn = "the commonest object everywhere", True

    @staticmethod
    def suits(field: DataField) -> bool:
        return field.holds == "mask"

    @staticmethod
    def losses(field: DataField, components: int) -> list[Distribution]:
        return [*Choice.losses(field, components), distributions.DICE]

    @property
    def background(self) -> int | None:
        return getattr(self.encoding.fields[self.output.field], "background", None)

    def outcome(self, parts: list[Array]) -> Segmented:
        return Segmented(np.stack(parts, 1).astype(np.int64), self.background)

    def baseline(self) -> Rival:
        """The background everywhere would have a Dice score of 0, which any noise beats."""
        counts = self.counts.astype(float)
        is_object = np.arange(len(counts)) != self.background
        counts[(counts * is_object).argmax()] = 1.01 * counts.max()
        return self._everywhere(counts)

    def classical(self, fitting: Fitting) -> Rival:
        def pixels(batch: Batch) -> Array:
            images = batch[self.signature.inputs[0].name]
            return (images.float() / 255).movedim(1, -1).flatten(0, -2).cpu().numpy()

        return self.regression("logistic regression on each pixel", fitting.batch, pixels)

    def figures(self, outcome: Segmented) -> dict[str, Figure]:
        tally = outcome.tally()
        shares = tally.f1, _iou(tally), tally.precision, tally.recall
        rows = [
            [name, *(charts.percent(each[index]) for each in shares), f"{tally.true[index]:,}"]
            for index, name in enumerate(self.output.classes[: charts.MOST_CLASSES])
        ]
        caption = ""
        if self.background is not None:
            name = self.output.classes[self.background]
            caption = f"The overall Dice and IoU leave out the background, {name}."
        header = ["class", "Dice", "IoU", "precision", "recall", "pixels"]
        return {"classes": Table("Each class", caption, header, rows)}

    def columns(self, outcome: Segmented, samples: Array) -> dict[str, list[str]]:
        shares = {"Dice": outcome.of_each("dice"), "IoU": outcome.of_each("iou")}
        shares["wrong"] = outcome.wrong
        return {name: list(map(charts.percent, each[samples])) for name, each in shares.items()}

    def overlays(self, image: Array, result: Array, truth: Array | None) -> list[Picture]:
        under = image_of(image, "image")
        masks = {"truth": truth, "prediction": self.output.decide(result[None])[0]}
        return [under] + [
            Picture(mask, "labels", label=label, under=under, clear=self.background)
            for label, mask in masks.items()
            if mask is not None
        ]

    def answer(self, tried: Tried) -> list[Figure]:
        return [tried_pictures(self, tried)]


def _iou(tally: Tally) -> Array:
    return share(tally.hits, tally.true + tally.chosen - tally.hits)

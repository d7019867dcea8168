"""A class at each position of each sample, as in the mask of an image."""

from dataclasses import dataclass

import numpy as np

from layerloom.figures.kinds import Figure, Picture, image_of
from layerloom.project.schema import DataField
from layerloom.runtime.model.source import Array
from layerloom.scoring import charts
from layerloom.scoring.kinds.classes import Choice
from layerloom.scoring.metrics import Tally, share
from layerloom.scoring.target import Batch, Fitting, Outcome, Rival, Tensor, Tried


@dataclass(frozen=True, eq=False)
class Segmented(Outcome):
    counts: Array  # samples × (true, chosen, hits) × classes

    @property
    def tally(self) -> Tally:
        return Tally(*self.counts.sum(axis=0))

    @property
    def errors(self) -> Array:
        """The share of each sample's positions that are wrong."""
        true, _, hits = self.counts.sum(axis=2).T
        return share(true - hits, true)

    def scores(self, weights: Array | None = None) -> dict[str, float]:
        tally = self.tally if weights is None else Tally(*np.tensordot(weights, self.counts, 1))
        return tally.scores()


class Masks(Choice[Segmented]):
    @staticmethod
    def suits(field: DataField) -> bool:
        return field.holds == "mask"

    def summarise(self, result: Tensor, truth: Tensor, keep: bool) -> list[Tensor]:
        truth, chosen = truth.flatten(1).long(), self.output.decide(result).flatten(1)
        hits = (truth == chosen).int()
        known, truth = (truth >= 0).int(), truth.clamp(min=0)  # An ignored position holds -1.
        empty = hits.new_zeros(len(hits), len(self.output.classes))
        counted = (truth, known), (chosen, known), (truth, hits)
        return [empty.scatter_add(1, classes, each) for classes, each in counted]

    def outcome(self, parts: list[Array]) -> Segmented:
        return Segmented(np.stack(parts, 1))

    def classical(self, fitting: Fitting) -> Rival:
        def pixels(batch: Batch) -> Array:
            images = batch[self.signature.inputs[0].name]
            return (images.float() / 255).movedim(1, -1).flatten(0, -2).cpu().numpy()

        return self.regression("logistic regression on each pixel", fitting.batch, pixels)

    def figures(self, outcome: Segmented) -> dict[str, Figure]:
        return {"classes": charts.per_class(outcome.tally, self.output.classes)}

    def columns(self, outcome: Segmented, samples: Array) -> dict[str, list[str]]:
        return {"wrong": [f"{each:.1%}" for each in outcome.errors[samples]]}

    def answer(self, tried: Tried) -> list[Figure]:
        images = [image_of(each, "input") for each in tried.given[: charts.MOST_PICTURES]]
        pairs = [
            (image, Picture(values.argmax(0), "labels", label="mask", under=image))
            for image, values in zip(images, tried.values, strict=False)
        ]
        return [charts.beside_inputs(pairs)]

"""A box around each object in an image."""

import io
from collections.abc import Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np

from layerloom.figures.kinds import STRONG, Axis, Chart, Figure, Picture, Series, Table
from layerloom.project.schema import DataField
from layerloom.runtime.kinds.boxes.drawing import with_boxes
from layerloom.runtime.kinds.boxes.found import USUAL_THRESHOLD, as_found, confident
from layerloom.runtime.model.source import Array
from layerloom.scoring import charts
from layerloom.scoring.centres import centres, raw_boxes
from layerloom.scoring.distributions import Distribution
from layerloom.scoring.metrics import Tally
from layerloom.scoring.pictures import tried_pictures
from layerloom.scoring.target import Fitting, Metric, Outcome, Rival, Target, Tensor, Tried

_RECALLS = np.linspace(0, 1, 101)  # at which COCO measures the precision
_OVERLAPS = np.linspace(0.5, 0.95, 10)
_FEWEST_FOUND = 100  # boxes that a model may give for an image
_STRIDE = 4  # pixels in a cell of the rivals' maps


class Matches(NamedTuple):
    """Every predicted box of one class, the most confident first."""

    images: Array
    confidence: Array
    is_hit: Array  # overlaps × boxes
    true: Array  # how many there are in each image

    def precision(self, weights: Array) -> Array:
        """At each overlap and recall, with each image counting so often."""
        counts = weights[self.images]
        hits = (self.is_hit * counts).cumsum(axis=1)
        precision = np.pad(hits / counts.cumsum().clip(1e-9), [(0, 0), (0, 1)])
        best_later = np.maximum.accumulate(precision[:, ::-1], axis=1)[:, ::-1]
        recall = hits / (weights @ self.true)
        pairs = zip(best_later, recall, strict=True)
        return np.array([each[np.searchsorted(reached, _RECALLS)] for each, reached in pairs])


@dataclass(frozen=True, eq=False)
class Detected(Outcome):
    truth: Sequence[Array]  # for each image, boxes as a model gives them
    found: Sequence[Array]
    classes: int
    thresholds: Array  # for each image, since each fold of a cross-validation has its own
    is_detailed: bool  # If not, only mAP50 is worked out.

    @cached_property
    def _coco(self) -> Any:
        from pycocotools.cocoeval import COCOeval

        with redirect_stdout(io.StringIO()):
            judge = COCOeval(*(_as_coco(e, self.classes) for e in (self.truth, self.found)), "bbox")
            judge.params.iouThrs = _OVERLAPS if self.is_detailed else _OVERLAPS[:1]
            judge.params.areaRng = judge.params.areaRng[:1]
            judge.params.maxDets = [max(1, *map(len, self.found))]
            judge.evaluate()
            judge.accumulate()
        return judge

    @property
    def precision(self) -> Array:
        """Overlaps × recalls × classes; NaN for a class without a true box."""
        precision = self._coco.eval["precision"][..., 0, 0]
        return np.where(precision < 0, np.nan, precision)

    @cached_property
    def matches(self) -> list[Matches]:
        count, made = len(self.truth), []
        true = np.array([np.bincount(e[:, 5].astype(int), None, self.classes) for e in self.truth])
        for index in range(self.classes):
            judged = list(filter(None, self._coco.evalImgs[index * count : (index + 1) * count]))
            images = np.array([e["image_id"] for e in judged for _ in e["dtScores"]], int)
            confidence = np.array([score for e in judged for score in e["dtScores"]])
            none = np.zeros((len(self._coco.params.iouThrs), 0))
            is_hit = np.hstack([none, *(each["dtMatches"] for each in judged)]) > 0
            order = np.argsort(-confidence, kind="stable")
            made.append(Matches(images[order], confidence[order], is_hit[:, order], true[:, index]))
        return made

    @cached_property
    def counts(self) -> Array:
        """(True, chosen, hits) × images × classes, at the threshold and an overlap of a half."""
        counts = []
        for each in self.matches:
            is_chosen = each.confidence >= self.thresholds[each.images]
            chosen, hits = (
                np.bincount(each.images[kept], minlength=len(self.truth))
                for kept in (is_chosen, is_chosen & each.is_hit[0])
            )
            counts.append([each.true, chosen, hits])
        return np.stack(counts, axis=2)

    @property
    def errors(self) -> Array:
        """How many boxes were missed or made up."""
        true, chosen, hits = self.counts.sum(axis=2)
        return np.asarray(true + chosen - 2 * hits)

    def scores(self, weights: Array | None = None) -> dict[str, float]:
        if weights is None:
            present = [e for e in np.moveaxis(self.precision, 2, 0) if not np.isnan(e).any()]
            weights = np.ones(len(self.truth))
        else:  # pycocotools has no weights.
            present = [each.precision(weights) for each in self.matches if weights @ each.true]
        areas = np.mean(present, axis=(0, 2)) if present else np.full(1, np.nan)
        if not self.is_detailed:
            return {"map50": float(areas[0])}
        true, chosen, hits = self.counts.sum(axis=2) @ weights
        miscounts = np.abs(self.counts[0] - self.counts[1]).sum(axis=1)
        return {
            "map50": float(areas[0]),
            "map": float(areas.mean()),
            "f1": float(2 * hits / max(true + chosen, 1)),
            "count_error": float(np.average(miscounts, weights=weights)),
        }

    def by_threshold(self) -> tuple[Array, Array]:
        """Each confidence from the highest down, and the F1 of all boxes that reach it."""
        confidence = np.concatenate([each.confidence for each in self.matches])
        order = np.argsort(-confidence, kind="stable")
        hits = np.concatenate([each.is_hit[0] for each in self.matches])[order].cumsum()
        true = sum(map(len, self.truth))
        return confidence[order], 2 * hits / (true + np.arange(1, len(hits) + 1))


class Boxes(Target[Detected]):
    metrics: ClassVar = {
        "map50": Metric("mAP50", is_share=True),
        "map": Metric("mAP50–95", is_share=True),
        "f1": Metric("F1", is_share=True),
        "count_error": Metric("count error"),
    }
    meaning = "boxes: left, top, right, bottom, confidence and class"
    baseline_name, raw_kind, is_drawn, tunes_threshold = "boxes anywhere", "boxes", True, True

    @staticmethod
    def suits(field: DataField) -> bool:
        return field.holds == "boxes"

    @staticmethod
    def losses(field: DataField, components: int) -> list[Distribution]:
        return [centres(max(_FEWEST_FOUND, 2 * field.shape[0]))]

    @property
    def classes(self) -> list[str]:
        return self.encoding.fields[self.output.field].feature_names()

    def summarise(self, result: Tensor, truth: Tensor, keep: bool) -> list[Tensor]:
        return [result, truth, truth.new_full((len(truth),), keep)]

    def outcome(self, parts: list[Array]) -> Detected:
        results, truths, is_detailed = parts
        threshold = USUAL_THRESHOLD if self.output.threshold is None else self.output.threshold
        truth, found = list(map(as_found, truths)), [confident(each, 0) for each in results]
        thresholds = np.full(len(truth), threshold)
        return Detected(truth, found, len(self.classes), thresholds, bool(is_detailed[0]))

    def best_threshold(self, outcome: Detected) -> float:
        """The one with the highest F1, midway between the boxes on either side."""
        confidence, f1 = outcome.by_threshold()
        if not f1.any():
            return USUAL_THRESHOLD
        return float(confidence[f1.argmax() :][:2].mean())

    def constant(self) -> Rival:
        """The confidence with the least loss in every cell."""
        counts = np.bincount(self._trained_on[:, 5].astype(int), minlength=len(self.classes))
        shares = counts[:, None] / (len(self.training_rows) * np.prod(self._grid))
        tried = np.geomspace(1e-3, 0.3, 50)
        gains = shares * (1 - tried) ** 2 * np.log(tried) + tried**2 * np.log(1 - tried)
        chances = tried[gains.argmax(axis=1), None, None] + np.zeros(self._grid)
        raw = raw_boxes(chances, self._usual_sides())
        return Rival(self.baseline_name, lambda batch: raw)

    def classical(self, fitting: Fitting) -> Rival:
        """It never looks at the image, so it shows what is gained by knowing where things lie."""
        from scipy.ndimage import gaussian_filter

        boxes, counts = self._trained_on, np.zeros((len(self.classes), *self._grid))
        middles = (boxes[:, 1::-1] + boxes[:, 3:1:-1]) / 2 * (np.array(self._grid) - 1e-6)
        np.add.at(counts, (boxes[:, 5].astype(int), *middles.astype(int).T), 1)
        heat = gaussian_filter(counts, (0, 1.5, 1.5))
        raw = raw_boxes(heat / max(2 * heat.max(), 1e-9), self._usual_sides())
        return Rival("boxes of the usual size at the usual places", lambda batch: raw)

    def figures(self, outcome: Detected) -> dict[str, Figure]:
        tally, areas = Tally(*outcome.counts.sum(axis=1)), outcome.precision.mean(axis=1)
        shares = areas[0], areas.mean(axis=0), tally.precision, tally.recall
        rows = [
            [name, *(charts.percent(each[n]) for each in shares), f"{tally.true[n]:,}"]
            for n, name in enumerate(self.classes[: charts.MOST_CLASSES])
        ]
        header = ["class", "AP50", "AP50–95", "precision", "recall", "boxes"]
        span = dict.fromkeys(f"{each:.3g}" for each in np.quantile(outcome.thresholds, [0, 1]))
        caption = f"Precision and recall are at a confidence of {' to '.join(span)}."
        curves = [
            Series(name, _RECALLS, outcome.precision[0, :, n], "line", n)
            for n, name in enumerate(self.classes[: charts.MOST_CURVES])
            if tally.true[n]
        ]
        recall, precision = (Axis(name, limits=(-0.02, 1.02)) for name in ("recall", "precision"))
        true, chosen = outcome.counts[:2]
        points = [
            Series(name, true[:, n], chosen[:, n], "points", n)
            for n, name in enumerate(self.classes[: charts.MOST_CURVES])
        ]
        ends = np.array([0, outcome.counts.max()])
        ideal = Series("ideal", ends, ends, "dashed", STRONG, "")
        x, y = Axis("true count", whole=True), Axis("predicted count", whole=True)
        return {
            "classes": Table("Each class", caption, header, rows),
            "precision-recall": Chart("Precision and recall", "", recall, precision, curves),
            "counts": Chart("Counts in each image", "", x, y, [*points, ideal]),
        }

    def columns(self, outcome: Detected, samples: Array) -> dict[str, list[str]]:
        true, chosen, hits = outcome.counts.sum(axis=2)[:, samples]
        counts = {
            "mistakes": outcome.errors[samples],
            "missed": true - hits,
            "extra": chosen - hits,
        }
        return {name: list(map(str, each)) for name, each in (counts | {"boxes": true}).items()}

    def describe(self, truth: Array) -> str:
        return ", ".join(self.classes[int(each)] for each in as_found(truth)[:, 5])

    def overlays(self, image: Array, result: Array, truth: Array | None) -> list[Picture]:
        shown = {} if truth is None else {"truth": as_found(truth)}
        shown["prediction"] = confident(result, self.output.threshold)
        return [
            Picture(with_boxes(image, found, self.classes), "image", (0, 255), label)
            for label, found in shown.items()
        ]

    def answer(self, tried: Tried) -> list[Figure]:
        found = (confident(each, self.output.threshold)[:, 5].astype(int) for each in tried.values)
        rows = [list(map(str, np.bincount(each, None, len(self.classes)))) for each in found]
        return [tried_pictures(self, tried), charts.listing("counts", tried, self.classes, rows)]

    @property
    def _grid(self) -> tuple[int, int]:
        height, width = (max(1, each // _STRIDE) for each in self.signature.inputs[0].shape[1:])
        return height, width

    @cached_property
    def _trained_on(self) -> Array:
        return as_found(self.values[self.training_rows].reshape(-1, self.values.shape[2]))

    def _usual_sides(self) -> Array:
        sides = self._trained_on[:, 2:4] - self._trained_on[:, :2]
        return np.median(sides, axis=0) if len(sides) else np.full(2, 0.1)


def _as_coco(of_images: Sequence[Array], classes: int) -> Any:
    """Stretching an image changes no overlap, so the edges can stay shares of it."""
    from pycocotools.coco import COCO

    boxes = ((image, box) for image, each in enumerate(of_images) for box in each.tolist())
    coco = COCO()
    coco.dataset = {
        "images": [{"id": number} for number in range(len(of_images))],
        "categories": [{"id": number} for number in range(classes)],
        "annotations": [
            {
                "id": number,
                "image_id": image,
                "category_id": int(kind),
                "bbox": [left, top, right - left, bottom - top],
                "area": (right - left) * (bottom - top),
                "score": confidence,
                "iscrowd": 0,
            }
            for number, (image, (left, top, right, bottom, confidence, kind)) in enumerate(boxes, 1)
        ],
    }
    coco.createIndex()
    return coco

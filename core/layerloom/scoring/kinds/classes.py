"""One class for each sample."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from layerloom.figures.kinds import MUTED, STRONG, Axis, Chart, Figure, Picture, Series
from layerloom.project.schema import DataField
from layerloom.runtime.fit.splits import epoch_order
from layerloom.runtime.model.signature import Signature, Terminal
from layerloom.runtime.model.source import Array
from layerloom.scoring import charts, distributions
from layerloom.scoring.calibration import Calibration, best_temperature, calibration_chart
from layerloom.scoring.distributions import Distribution
from layerloom.scoring.metrics import Ranking, Tally, is_imbalanced, share
from layerloom.scoring.target import (
    BOOSTING,
    MOST_BOOSTED,
    Batch,
    Fitting,
    Metric,
    Outcome,
    OutcomeKind,
    Rival,
    Target,
    Tensor,
    Tried,
)

_MOST_PRINTED, _MOST_GROUPS, _MOST_FITTED = 12, 100, 20_000
_MOST_RANKED, _FEWEST_TO_HOLD_OUT = 20, 50
_SHARE = Axis(limits=(-0.02, 1.02))


@dataclass(frozen=True, eq=False)
class Classified(Outcome):
    truth: Array
    chosen: Array
    classes: int
    probabilities: Array | None
    is_imbalanced: bool = False  # in the training data

    @property
    def tally(self) -> Tally:
        return Tally.of(self.truth, self.chosen, self.classes)

    @property
    def errors(self) -> Array:
        """How sure each wrong answer was; zero for a right one."""
        if self.probabilities is None:
            return np.where(self.truth == self.chosen, 0, 1)
        doubt: Array = 1 - self.probabilities[np.arange(len(self.truth)), self.truth]
        return np.where(self.truth == self.chosen, 0, doubt)

    @cached_property
    def rankings(self) -> dict[int, Ranking]:
        """By class. With two classes, the second says everything. Of many, only the first."""
        assert self.probabilities is not None
        present = [1] if self.classes == 2 else np.unique(self.truth)[:_MOST_RANKED].tolist()
        return {each: Ranking(self.truth == each, self.probabilities[:, each]) for each in present}

    def scores(self, weights: Array | None = None) -> dict[str, float]:
        scores = Tally.of(self.truth, self.chosen, self.classes, weights).scores()
        if self.is_imbalanced:
            scores = {"balanced_accuracy": scores["balanced_accuracy"]} | scores
        if self.probabilities is None:
            return scores
        if self.classes > _MOST_RANKED:
            return scores | {"auc": self._auc_of_many(weights)}
        areas = [area for each in self.rankings.values() if (area := each.auc(weights)) >= 0]
        return scores | {"auc": sum(areas) / len(areas) if areas else math.nan}

    def leading(self, weights: Array | None = None) -> float:
        scores = Tally.of(self.truth, self.chosen, self.classes, weights).scores()
        return scores["balanced_accuracy" if self.is_imbalanced else "accuracy"]

    @cached_property
    def _placements(self) -> Array:
        """For each sample, the share of other classes' samples that it outranks for its class."""
        assert self.probabilities is not None
        found = np.zeros(len(self.truth))
        for each in np.unique(self.truth):
            is_member, column = self.truth == each, self.probabilities[:, each]
            others, own = np.sort(column[~is_member]), column[is_member]
            places = np.searchsorted(others, own) + np.searchsorted(others, own, "right")
            found[is_member] = share(places, np.array(2 * len(others)))
        return found

    def _auc_of_many(self, weights: Array | None) -> float:
        """Only a class's own samples are resampled, since they are far fewer than the others."""
        weights = np.ones(len(self.truth)) if weights is None else weights
        sums, counts = (np.bincount(self.truth, e) for e in (weights * self._placements, weights))
        return float(np.mean(sums[counts > 0] / counts[counts > 0]))

    def hits(self) -> dict[str, int]:
        return {"accuracy": int(self.tally.hits.sum())}


class Choice(Target[OutcomeKind]):
    """What is the same for one class and for a class at each position."""

    metrics: ClassVar = {
        "accuracy": Metric("accuracy", is_share=True),
        "balanced_accuracy": Metric("balanced accuracy", is_share=True),
        "auc": Metric("AUC", is_gain=True),
    }
    meaning, baseline_name, raw_kind = "class probabilities", "the commonest class", "classes"

    @staticmethod
    def losses(field: DataField, components: int) -> list[Distribution]:
        yes_or_no = [distributions.TWO_CLASSES] if len(field.classes) == 2 else []
        margins = [] if field.shape else [distributions.HINGE, distributions.PERCEPTRON]
        return [distributions.CATEGORICAL, *yes_or_no, *margins]

    @cached_property
    def counts(self) -> Array:
        classes = self.values[self.training_rows].ravel()
        return np.bincount(classes[classes >= 0], minlength=len(self.output.classes))

    def constant(self) -> Rival:
        shares = np.tile(self.counts / self.counts.sum(), (1, *self.output.shape, 1))
        raw = self._raw(shares)
        return Rival(self.baseline_name, lambda batch: raw)

    def regression(
        self, name: str, batch: Batch, features: Callable[[Batch], Array], model: Any = None
    ) -> Rival:
        """`features` has a row for each class to be chosen. `model` is logistic unless given."""
        from sklearn.linear_model import LogisticRegression

        truth, count = batch[self.output.name].cpu().numpy().ravel(), len(self.output.classes)
        rows = epoch_order(np.flatnonzero(truth >= 0), 0, 0)[:_MOST_FITTED]
        known = np.unique(truth[rows])
        model = LogisticRegression() if model is None else model
        if can_learn := len(known) > 1:
            model.fit(features(batch)[rows], truth[rows])

        def raw(batch: Batch) -> Array:
            given = features(batch)
            shares = np.zeros((len(given), count))
            shares[:, known] = model.predict_proba(given) if can_learn else 1
            return self._raw(shares.reshape(*batch[self.output.name].shape, count))

        return Rival(name, raw)

    def _raw(self, probabilities: Array) -> Array:
        """What decodes as these, which have the classes last."""
        raw: Array = np.log(np.moveaxis(probabilities, -1, 1).clip(1e-9))
        return raw[:, 1:] - raw[:, :1] if self.output.distribution == "bernoulli" else raw


class Classes(Choice[Classified]):
    @staticmethod
    def suits(field: DataField) -> bool:
        return field.holds == "category"

    @staticmethod
    def groups(field: DataField, values: Array) -> dict[str, Array]:
        return {name: values == index for index, name in enumerate(field.classes[:_MOST_GROUPS])}

    def summarise(self, result: Tensor, truth: Tensor, keep: bool) -> list[Tensor]:
        return [truth, self.output.decide(result), *([result] if keep else [])]

    def outcome(self, parts: list[Array]) -> Classified:
        truth, chosen, *kept = parts
        count, probabilities = len(self.counts), kept[0] if kept else None
        return Classified(
            truth.astype(np.int64), chosen, count, probabilities, is_imbalanced(self.counts)
        )

    def classical(self, fitting: Fitting) -> Rival:
        name, model = fitting.classifier()
        return self.regression(name, fitting.batch, fitting.features, model)

    def rivals(self, fitting: Fitting) -> list[Rival]:
        if not fitting.is_table or len(self.output.classes) > MOST_BOOSTED:
            return []
        from sklearn.ensemble import HistGradientBoostingClassifier

        # To stop early it holds some of each class out, which a class of one sample cannot spare.
        stops = "auto" if self.counts[self.counts > 0].min() >= _FEWEST_TO_HOLD_OUT else False
        model = HistGradientBoostingClassifier(early_stopping=stops, random_state=0)
        return [self.regression(BOOSTING, fitting.batch, fitting.features, model)]

    @property
    def is_calibrated(self) -> bool:
        return True

    def calibration(self, outcome: Classified) -> Calibration:
        if outcome.probabilities is None:
            return Calibration()
        return Calibration(temperature=best_temperature(outcome.truth, outcome.probabilities))

    def figures(self, outcome: Classified) -> dict[str, Figure]:
        classes, found = self.output.classes, dict[str, Figure]()
        if len(classes) <= charts.MOST_CLASSES:
            found["confusion"] = confusion(outcome, classes)
        found["classes"] = charts.per_class(outcome.tally, classes)
        if outcome.probabilities is not None:  # or else there were too many to keep
            found["roc"] = roc(outcome, classes)
            found["precision-recall"] = precision_recall(outcome, classes)
            found["calibration"] = calibration_chart(outcome.truth, outcome.probabilities, classes)
        return found

    def columns(self, outcome: Classified, samples: Array) -> dict[str, list[str]]:
        def cell(sample: int, index: int) -> str:
            name, kept = self.output.classes[index], outcome.probabilities
            return name if kept is None else f"{name} ({kept[sample, index]:.1%})"

        sides = {"true": outcome.truth, "predicted": outcome.chosen}
        return {side: [cell(n, indices[n]) for n in samples] for side, indices in sides.items()}

    def describe(self, truth: Array) -> str:
        return self.output.classes[int(truth)]

    def answer(self, tried: Tried) -> list[Figure]:
        field, classes = self.output.field, self.output.classes
        pairs = zip(self.output.decide(tried.values), tried.values, strict=True)
        rows = [[classes[chosen], f"{values[chosen]:.1%}"] for chosen, values in pairs]
        if rows[1:]:
            return [charts.listing(field, tried, ["prediction", "probability"], rows)]
        title = "{}: {} ({})".format(field, *rows[0])
        return [charts.probability_bars(title, tried.note, classes, tried.values[0])]


def yes_or_no(signature: Signature) -> Terminal | None:
    """The first output that chooses between two classes, and so can have a threshold."""
    return next(
        (o for o in signature.outputs if o.holds == "category" and len(o.classes) == 2), None
    )


def with_threshold(signature: Signature, threshold: float | None) -> Signature:
    """Without two classes, it is that of the first output, as for boxes."""
    chosen = yes_or_no(signature) or next(iter(signature.outputs), None)
    outputs = [replace(o, threshold=threshold) if o is chosen else o for o in signature.outputs]
    return replace(signature, outputs=outputs)


def confusion(outcome: Classified, classes: list[str]) -> Chart:
    count = len(classes)
    cells = np.bincount(outcome.truth * count + outcome.chosen, minlength=count**2)
    x, y = (Axis(label, names=tuple(classes)) for label in ("predicted", "true"))
    heat = Picture(cells.reshape(count, count), label="samples")
    return Chart("Confusion matrix", "", x, y, heat=heat, printed=count <= _MOST_PRINTED)


def roc(outcome: Classified, classes: list[str]) -> Chart:
    series = [Series("chance", np.array([0, 1]), np.array([0, 1]), "dashed", MUTED, "")]
    for index, ranking in list(outcome.rankings.items())[: charts.MOST_CURVES]:
        legend = f"{classes[index]}: AUC {ranking.auc():.3f}"
        series.append(Series(classes[index], *_thinned(*ranking.roc()), "line", index, legend))
    if len(classes) == 2:
        recall = outcome.tally.recall
        series.append(Series("threshold", 1 - recall[:1], recall[1:], "rings", STRONG))
    return Chart("ROC", "", _share("false positive rate"), _share("recall"), series)


def precision_recall(outcome: Classified, classes: list[str]) -> Chart:
    series = []
    for index, ranking in list(outcome.rankings.items())[: charts.MOST_CURVES]:
        precision, recall = ranking.precision_recall()
        legend = f"{classes[index]}: AP {np.diff(recall, prepend=0) @ precision:.3f}"
        curve = _thinned(np.append(0, recall), np.append(precision[0], precision))
        series.append(Series(classes[index], *curve, "line", index, legend))
    if len(classes) == 2:
        tally = outcome.tally
        series.append(Series("threshold", tally.recall[1:], tally.precision[1:], "rings", STRONG))
    caption = "AP is the average precision"
    return Chart("Precision and recall", caption, _share("recall"), _share("precision"), series)


def best_threshold(ranking: Ranking) -> float:
    """The one with the highest balanced accuracy, midway between the samples on either side."""
    false, true = ranking.roc()
    edges = np.concatenate([[1], ranking.thresholds, [0]]).astype(float)
    middles, gains = (edges[:-1] + edges[1:]) / 2, np.nan_to_num(true - false)
    best = middles[gains >= gains.max() - 1e-12]
    return float(best[np.abs(best - 0.5).argmin()])


def thresholds(ranking: Ranking, chosen: float, name: str, part: str) -> Chart:
    precision, recall = ranking.precision_recall()
    false, _ = ranking.roc()
    curves = {"precision": precision, "recall": recall}
    curves["balanced accuracy"] = (recall + 1 - false[1:]) / 2
    series = [
        Series(label, *_thinned(ranking.thresholds, values), colour=colour)
        for colour, (label, values) in enumerate(curves.items())
    ]
    x, marks = _share(f"threshold for {name}"), [(chosen, f"{chosen:.3g}", STRONG)]
    return Chart(f"Threshold, on {part}", "", x, _SHARE, series, marks=marks)


def _thinned(x: Array, y: Array) -> tuple[Array, Array]:
    kept = np.unique(np.linspace(0, len(x) - 1, charts.MOST_POINTS).astype(int))
    return x[kept], y[kept]


def _share(label: str) -> Axis:
    return Axis(label, limits=_SHARE.limits)

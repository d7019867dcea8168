"""Several targets of which each sample has only some, as with assays. A missing one is NaN."""

import math
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np

from layerloom.figures.kinds import Figure, Table, format_number
from layerloom.project.schema import DataField
from layerloom.runtime.model.source import Array
from layerloom.scoring import charts
from layerloom.scoring.distributions import (
    BERNOULLI,
    GAUSSIAN,
    HUBER,
    LAPLACE,
    Distribution,
    logits,
)
from layerloom.scoring.metrics import Ranking
from layerloom.scoring.target import (
    Batch,
    Fitting,
    Metric,
    Outcome,
    Rival,
    Target,
    Tensor,
    Tried,
    feature_names,
)

_KNOWN = '''
def mean_of_known(losses: Tensor, target: Tensor) -> Tensor:
    """A missing target is NaN, and is left out."""
    known = ~target.isnan()
    return (losses * known).sum() / known.sum().clamp(min=1)
'''
_MOST_SHOWN = 60


def _masked(distribution: Distribution) -> Distribution:
    function = distribution.loss.partition("(")[0]
    losses = f'{function}({{output}}, {{target}}.nan_to_num(), reduction="none")'
    return replace(distribution, loss=f"mean_of_known({losses}, {{target}})", definition=_KNOWN)


@dataclass(frozen=True, eq=False)
class Measured(Outcome):
    """Samples × targets. A score is the mean of the targets' own."""

    truth: Array
    predicted: Array

    @cached_property
    def known(self) -> Array:
        return ~np.isnan(self.truth)

    @property
    def errors(self) -> Array:
        return np.asarray(np.nan_to_num(np.abs(self.predicted - self.truth)).max(1))

    def scores_of(self, target: int, weights: Array) -> dict[str, float]:
        """`weights` are those of the samples that have it."""
        errors = (self.predicted - self.truth)[self.known[:, target], target].astype(float)
        squared, absolute = (np.average(e, weights=weights) for e in (errors**2, np.abs(errors)))
        return {"rmse": math.sqrt(squared), "mae": float(absolute)}

    def each(self, weights: Array | None = None) -> list[dict[str, float]]:
        weights = np.ones(len(self.truth)) if weights is None else weights
        own = (weights[known] for known in self.known.T)
        return [self.scores_of(n, each) if each.any() else {} for n, each in enumerate(own)]

    def scores(self, weights: Array | None = None) -> dict[str, float]:
        each = self.each(weights)
        found = {n: [s[n] for s in each if s and not math.isnan(s[n])] for n in max(each, key=len)}
        return {name: sum(v) / len(v) if v else math.nan for name, v in found.items()}


@dataclass(frozen=True, eq=False)
class Answered(Measured):
    """The predictions are probabilities of the second class."""

    @cached_property
    def _rankings(self) -> list[Ranking]:
        columns = zip(self.truth.T, self.predicted.T, self.known.T, strict=True)
        return [Ranking(truth[known] > 0, odds[known]) for truth, odds, known in columns]

    @property
    def errors(self) -> Array:
        doubts = super().errors
        return np.where(doubts >= 0.5, doubts, 0)

    def scores_of(self, target: int, weights: Array) -> dict[str, float]:
        is_right = ((self.predicted[:, target] >= 0.5) == self.truth[:, target])[
            self.known[:, target]
        ]
        accuracy = float(np.average(is_right, weights=weights))
        return {"auc": self._rankings[target].auc(weights), "accuracy": accuracy}


class _Incomplete(Target[Measured]):
    @property
    def names(self) -> list[str]:
        return feature_names(self.output, self.encoding)

    @abstractmethod
    def raw(self, values: Array) -> Array:
        """What decodes as these."""

    @abstractmethod
    def fitted(self, fitting: Fitting, x: Array, y: Array) -> tuple[str, Callable[[Array], Array]]:
        """A classical model of one target, and its name."""

    @abstractmethod
    def written(self, target: int, value: float) -> str: ...

    def summarise(self, result: Tensor, truth: Tensor, keep: bool) -> list[Tensor]:
        return [truth, result]

    @cached_property
    def _means(self) -> Array:
        values = self.values[self.training_rows]
        return np.asarray(np.nansum(values, 0) / (~np.isnan(values)).sum(0).clip(1))

    def constant(self) -> Rival:
        return Rival(self.baseline_name, lambda batch: self.raw(self._means[None]))

    def classical(self, fitting: Fitting) -> Rival:
        x, truth = fitting.features(fitting.batch), fitting.batch[self.output.name].cpu().numpy()
        models = {
            target: self.fitted(fitting, x[known], y[known])
            for target, (y, known) in enumerate(zip(truth.T, ~np.isnan(truth.T), strict=True))
            if len(np.unique(y[known])) > 1
        }

        def raw(batch: Batch) -> Array:
            given = fitting.features(batch)
            values = np.tile(self._means, (len(given), 1))
            for target, (_, predict) in models.items():
                values[:, target] = predict(given)
            return self.raw(values)

        return Rival(next((name for name, _ in models.values()), self.baseline_name), raw)

    def figures(self, outcome: Measured) -> dict[str, Figure]:
        each = outcome.each()
        metrics = list(self.metrics)
        rows = [
            [name, *(f"{s[m]:.3g}" if s.get(m, -1) >= 0 else "–" for m in metrics), f"{count:,}"]
            for name, s, count in zip(self.names, each, outcome.known.sum(0), strict=True)
        ]
        header = ["target", *(self.metrics[name].label for name in metrics), "count"]
        return {"targets": Table("Each target", "", header, rows)}

    def columns(self, outcome: Measured, samples: Array) -> dict[str, list[str]]:
        """Of each sample's worst target."""
        worst = np.nan_to_num(np.abs(outcome.predicted - outcome.truth), nan=-1)[samples].argmax(1)
        sides = {"true": outcome.truth, "predicted": outcome.predicted}
        return {"target": [self.names[each] for each in worst]} | {
            side: list(map(self.written, worst, values[samples, worst]))
            for side, values in sides.items()
        }

    def answer(self, tried: Tried) -> list[Figure]:
        names = self.names[:_MOST_SHOWN]
        rows = [list(map(self.written, range(len(names)), each)) for each in tried.values]
        if rows[1:]:
            return [charts.listing(self.output.field, tried, names, rows)]
        return [
            Table("Prediction", tried.note, ["", "value"], list(zip(names, rows[0], strict=True)))
        ]


class SomeNumbers(_Incomplete):
    metrics: ClassVar = {"rmse": Metric("RMSE"), "mae": Metric("MAE")}
    meaning, baseline_name = "values in the data's own units", "the mean"

    @staticmethod
    def suits(field: DataField) -> bool:
        return field.holds == "some numbers"

    @staticmethod
    def losses(field: DataField, components: int) -> list[Distribution]:
        return list(map(_masked, (GAUSSIAN, LAPLACE, HUBER)))

    def outcome(self, parts: list[Array]) -> Measured:
        return Measured(*parts)

    def raw(self, values: Array) -> Array:
        shift, scale = map(self.buffer, self.output.buffers)
        return np.asarray((values - shift) / scale)

    def fitted(self, fitting: Fitting, x: Array, y: Array) -> tuple[str, Callable[[Array], Array]]:
        name, model = fitting.regressor(len(self.names))
        return name, model.fit(x, y).predict

    def written(self, target: int, value: float) -> str:
        return format_number(value, 4)


class SomeAnswers(_Incomplete):
    metrics: ClassVar = {
        "auc": Metric("AUC", is_gain=True),
        "accuracy": Metric("accuracy", is_share=True),
    }
    meaning, baseline_name, raw_kind = "each target's probability", "the commonest class", "labels"

    @staticmethod
    def suits(field: DataField) -> bool:
        return field.holds == "some answers"

    @staticmethod
    def losses(field: DataField, components: int) -> list[Distribution]:
        return [_masked(BERNOULLI)]

    def outcome(self, parts: list[Array]) -> Measured:
        return Answered(*parts)

    def raw(self, values: Array) -> Array:
        return logits(values)

    def fitted(self, fitting: Fitting, x: Array, y: Array) -> tuple[str, Callable[[Array], Array]]:
        name, model = fitting.classifier(len(self.names))
        model.fit(x, y)
        return name, lambda given: model.predict_proba(given)[:, 1]

    def written(self, target: int, value: float) -> str:
        classes = getattr(self.encoding.fields[self.output.field], "values", ())[target]
        name = str(classes[int(value >= 0.5)])
        return name if value in (0, 1) else f"{name} ({max(value, 1 - value):.0%})"

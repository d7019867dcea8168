"""One or more numbers for each sample."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np

from layerloom.figures.kinds import MUTED, Axis, Chart, Figure, Series, Table, format_number
from layerloom.project.schema import DataField
from layerloom.runtime.kinds.table.encoders import written
from layerloom.runtime.model.scaling import chunks
from layerloom.runtime.model.source import Array
from layerloom.scoring import charts
from layerloom.scoring.calibration import Calibration, conformal_margins
from layerloom.scoring.distributions import (
    BERNOULLI,
    GAUSSIAN,
    HUBER,
    LAPLACE,
    LEARNED_VARIANCE,
    Distribution,
    logits,
    mixture,
)
from layerloom.scoring.target import (
    BOOSTING,
    MOST_BOOSTED,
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

_QUANTILES, _MOST_VALUES = 4, 60
_PARTS = "squared", "absolute", "truth", "predicted", "spreads"  # as they are summarised


@dataclass(frozen=True, eq=False)
class Estimated(Outcome):
    """The values themselves are kept only where a sample has few."""

    squared: Array
    absolute: Array
    truth: Array | None = None
    predicted: Array | None = None
    covered: Array | None = None  # the share of each sample's numbers within their intervals
    spreads: Array | None = None  # what each margin is multiplied by, if not by 1
    block: int = 1

    @property
    def errors(self) -> Array:
        errors: Array = np.sqrt(self.squared)
        return errors

    @property
    def scaled_errors(self) -> Array:
        """Of each number, in the units of its margin."""
        assert self.truth is not None and self.predicted is not None
        errors: Array = np.abs(self.truth - self.predicted)
        return errors if self.spreads is None else errors / self.spreads

    def scores(self, weights: Array | None = None) -> dict[str, float]:
        squared, absolute = (
            float(np.average(each.astype(float), weights=weights))
            for each in (self.squared, self.absolute)
        )
        scores = {"rmse": math.sqrt(squared), "mae": absolute}
        if self.truth is not None:
            scores["r2"] = self._r2(np.ones(len(self.truth)) if weights is None else weights)
        if self.covered is not None:
            scores["coverage"] = float(np.average(self.covered, weights=weights))
        return scores

    def leading(self, weights: Array | None = None) -> float:
        return math.sqrt(np.average(self.squared.astype(float), weights=weights))

    @cached_property
    def _moments(self) -> list[Array]:
        assert self.truth is not None and self.predicted is not None
        centred = self.truth - self.truth.mean(0, dtype=float)
        return [centred, centred**2, np.square(self.truth - self.predicted, dtype=float)]

    def _r2(self, weights: Array) -> float:
        """The mean over the numbers that vary."""
        mean, square, error = (weights @ each / weights.sum() for each in self._moments)
        varies = (variance := square - mean**2) > 1e-12 * square
        return float(1 - np.mean(error[varies] / variance[varies])) if varies.any() else math.nan


class Numbers(Target[Estimated]):
    metrics: ClassVar = {
        "rmse": Metric("RMSE"),
        "mae": Metric("MAE"),
        "r2": Metric("R²", is_gain=True),
        "coverage": Metric("90% interval's coverage", is_error_rate=True),
    }
    meaning, baseline_name = "values in the data's own units", "the mean"

    @staticmethod
    def suits(field: DataField) -> bool:
        return True

    @staticmethod
    def losses(field: DataField, components: int) -> list[Distribution]:
        plain = [GAUSSIAN, LAPLACE, HUBER, BERNOULLI]
        return plain if field.shape[1:] else [*plain, LEARNED_VARIANCE, mixture(components)]

    @staticmethod
    def groups(field: DataField, values: Array) -> dict[str, Array]:
        """The quartiles of the first number, or its values if it has as few."""
        first = values.reshape(len(values), -1)[:, 0]
        if len(distinct := np.unique(first)) <= _QUANTILES:
            return {format_number(value): first == value for value in distinct}
        edges = np.unique(np.quantile(first, np.linspace(0, 1, _QUANTILES + 1))[1:])
        parts = np.searchsorted(edges, first)
        return {f"≤ {format_number(edge)}": parts == index for index, edge in enumerate(edges)}

    @property
    def names(self) -> list[str]:
        return feature_names(self.output, self.encoding)

    def summarise(self, result: Tensor, truth: Tensor, keep: bool) -> list[Tensor]:
        result = result[:, : self.output.shape[0]]
        error = (result - truth).flatten(1)
        values = [truth, result] if keep and len(self.output.shape) == 1 else []
        return [error.square().mean(1), error.abs().mean(1), *values]

    def outcome(self, parts: list[Array]) -> Estimated:
        outcome = Estimated(**dict(zip(_PARTS, parts, strict=False)))  # type: ignore[arg-type]
        if outcome.truth is None or not self.output.margins:
            return outcome
        return replace(outcome, covered=(outcome.scaled_errors <= self.output.margins).mean(1))

    @property
    def is_calibrated(self) -> bool:
        return len(self.output.shape) == 1

    def calibration(self, outcome: Estimated) -> Calibration:
        if outcome.truth is None or outcome.predicted is None:
            return Calibration()
        return Calibration(margins=conformal_margins(outcome.scaled_errors))

    def constant(self) -> Rival:
        parts = chunks(self.values, self.training_rows)
        total = sum(each.sum(axis=0, dtype=np.float64, keepdims=True) for each in parts)
        raw = self.raw(np.asarray(total) / len(self.training_rows))
        return Rival(Numbers.baseline_name, lambda batch: raw)

    def classical(self, fitting: Fitting) -> Rival:
        (name, model), truth = fitting.regressor(), self.truth_in(fitting.batch)
        model.fit(fitting.features(fitting.batch), truth if truth.shape[1] > 1 else truth[:, 0])
        return self.rival(name, fitting, lambda b: model.predict(fitting.features(b)))

    def rivals(self, fitting: Fitting) -> list[Rival]:
        if not fitting.is_table or math.prod(self.output.shape) > MOST_BOOSTED:
            return []
        from sklearn.ensemble import HistGradientBoostingRegressor
        from sklearn.multioutput import MultiOutputRegressor

        model = MultiOutputRegressor(HistGradientBoostingRegressor(random_state=0))
        model.fit(fitting.features(fitting.batch), self.truth_in(fitting.batch))
        return [self.rival(BOOSTING, fitting, lambda b: model.predict(fitting.features(b)))]

    def truth_in(self, batch: Batch) -> Array:
        return batch[self.output.name].flatten(1).float().cpu().numpy()

    def rival(self, name: str, fitting: Fitting, predict: Callable[[Batch], Array]) -> Rival:
        """Its deviation is that of its errors in training."""
        truth, shape = self.truth_in(fitting.batch), self.output.shape
        deviation = (predict(fitting.batch).reshape(truth.shape) - truth).std(0).reshape(shape)
        return Rival(name, lambda batch: self.raw(predict(batch).reshape(-1, *shape), deviation))

    def raw(self, values: Array, deviation: Array | None = None) -> Array:
        """What decodes as these. Without a `deviation`, that of the training data stands in."""
        shift, scale = map(self.buffer, self.output.buffers)
        scaled: Array = (values - shift) / scale
        if self.output.distribution == "bernoulli":
            return logits(scaled)
        if not self.output.has_deviation:
            return scaled
        zeros = np.zeros_like(scaled)
        spread = zeros if deviation is None else zeros + np.log((deviation / scale).clip(1e-6))
        if self.output.outputs_per_value == 2:
            return np.hstack([scaled, spread])
        components = self.output.outputs_per_value // 3  # of a mixture, all alike
        return np.hstack([np.tile(each, components) for each in (zeros, scaled, spread)])

    def figures(self, outcome: Estimated) -> dict[str, Figure]:
        if outcome.truth is None or outcome.predicted is None:
            return {}
        columns = list(enumerate(self.names[: min(charts.MOST_CURVES, outcome.truth.shape[1])]))
        every = -(-len(outcome.truth) * len(columns) // charts.MOST_POINTS)
        truth, predicted = (
            each[::every, : len(columns)] for each in (outcome.truth, outcome.predicted)
        )
        ends = np.array([min(truth.min(), predicted.min()), max(truth.max(), predicted.max())])
        caption = f"1 in {every} samples" if every > 1 else ""
        pairs = [Series(n, truth[:, i], predicted[:, i], "points", i) for i, n in columns]
        errors = truth - predicted
        residuals = [Series(n, predicted[:, i], errors[:, i], "points", i) for i, n in columns]
        ideal, zero = (Series("ideal", ends, y, "dashed", MUTED, "") for y in (ends, 0 * ends))
        x, y, error = Axis("actual"), Axis("predicted"), Axis("actual − predicted")
        return {
            "predicted": Chart("Predicted against actual", caption, x, y, [*pairs, ideal]),
            "residuals": Chart("Residuals", caption, y, error, [*residuals, zero]),
        }

    def columns(self, outcome: Estimated, samples: Array) -> dict[str, list[str]]:
        columns = {"error": list(map(format_number, outcome.errors[samples]))}
        for name, values in (("actual", outcome.truth), ("predicted", outcome.predicted)):
            if values is not None:
                firsts = values[samples, :3]
                columns[name] = [", ".join(format_number(v, 4) for v in row) for row in firsts]
        return columns

    def describe(self, truth: Array) -> str:
        return ", ".join(map(format_number, truth.tolist())) + " before scaling"

    def spelled(self, truth: Array) -> str:
        columns = getattr(self.encoding.fields[self.output.field], "columns", [])
        origins = [each.origin for each in columns] or [0.0] * len(truth)
        return ", ".join(
            written(v, origin)[0] for v, origin in zip(truth[:, None], origins, strict=False)
        )

    def answer(self, tried: Tried) -> list[Figure]:
        if self.output.shape[1:]:
            pairs = zip(tried.given[: charts.MOST_PICTURES], tried.values, strict=False)
            shown = [
                (charts.picture_of(a, "input"), charts.picture_of(b, "result")) for a, b in pairs
            ]
            return [charts.beside_inputs(shown)]
        if tried.values[1:].size:
            rows = [self._written(each)[:_MOST_VALUES] for each in tried.values]
            return [charts.listing(self.output.field, tried, self.names[:_MOST_VALUES], rows)]
        cells = list(zip(self.names, self._written(tried.values[0]), strict=True))
        title = "Prediction" if cells[1:] else ": ".join(cells[0])
        if not (margins := self.output.margins):
            return [Table(title, tried.note, ["", "value"], cells)]
        spans = [
            " to ".join(format_number(value + sign * margin, 5) for sign in (-1, 1))
            for value, margin in zip(tried.values[0], margins, strict=False)
        ]
        rows = [[*each, span] for each, span in zip(cells, spans, strict=True)]
        return [Table(title, tried.note, ["", "value", "90% interval"], rows)]

    def _written(self, values: Array) -> list[str]:
        """Each with its deviation, if the model gives one."""
        parts = values.reshape(-1, self.output.shape[0]).T.tolist()
        return [" ± ".join(format_number(value, 5) for value in each) for each in parts]

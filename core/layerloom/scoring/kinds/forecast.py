"""The next steps of a series, as one list of numbers with the nearest step first."""

import math
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from layerloom.figures.kinds import MUTED, Axis, Chart, Figure, Series, Table, format_number
from layerloom.figures.scales import written_date
from layerloom.project.schema import DataField
from layerloom.runtime.base.errors import counted
from layerloom.runtime.kinds.table.dates import DAY
from layerloom.runtime.model.source import Array, Source
from layerloom.scoring import charts
from layerloom.scoring.kinds.numbers import Estimated, Numbers
from layerloom.scoring.target import Batch, Fitting, Rival, Scored, Tensor, Tried, feature_names

_MOST_ORIGINS, _MOST_SERIES = 400, 4  # in a plot, and with a plot of their own
_MONTH = 30.44 * DAY
_PAST_PER_HORIZON = 4


class Forecast(Numbers):
    baseline_name, drifts = "the last value", True

    @staticmethod
    def suits(field: DataField) -> bool:
        return field.holds == "series"

    @cached_property
    def _places(self) -> list[int]:
        """For each number, the feature of the input that it continues."""
        past = feature_names(self.signature.inputs[0], self.encoding)
        return [past.index(name.rpartition("+")[0]) for name in self.names]

    @property
    def _past(self) -> Any:
        """The encoder of the windows."""
        return self.encoding.fields[self.signature.inputs[0].field]

    @property
    def _horizon(self) -> int:
        return self.encoding.targets.horizon

    @property
    def _series(self) -> list[str]:
        """The names of the columns that are forecast."""
        return [name.rpartition("+")[0] for name in self.names[: len(self.names) // self._horizon]]

    def _spreads(self, windows: Array, missing: Array | float = 0) -> Array:
        future: Any = self.encoding.fields[self.output.field]
        return np.asarray(future.spreads(windows, missing))

    def finished(self, result: Tensor, batch: Batch) -> Tensor:
        """The values, and along a third axis the spreads of their intervals."""
        both = result[:, : len(self.names), None].repeat(1, 1, 2)
        both[..., 1] = result.new_tensor(self._spreads(self._windows(batch)))
        return both

    def summarise(self, result: Tensor, truth: Tensor, keep: bool) -> list[Tensor]:
        if result.dim() == 2:  # as in training, and from a rival
            return super().summarise(result, truth, keep)
        values, spreads = result.unbind(2)
        return super().summarise(values, truth, keep) + ([spreads] if keep else [])

    def outcome(self, parts: list[Array]) -> Estimated:
        """Forecasts from neighbouring origins share their future, and their luck."""
        block = max(self._horizon, round(math.cbrt(len(parts[0]))))
        return replace(super().outcome(parts), block=block)

    def baseline(self) -> Rival:
        return self._repeating(self.baseline_name, 1)

    def classical(self, fitting: Fitting) -> Rival:
        from sklearn.linear_model import RidgeCV

        def parts(batch: Batch) -> tuple[Array, Array]:
            windows = self._windows(batch)
            own = windows[..., sorted(set(self._places))]
            return (own - own[:, -1:]).reshape(len(own), -1), windows[:, -1, self._places]

        changes, last = parts(fitting.batch)
        size = float(np.square(changes).sum() / changes.shape[1]) or 1
        model = RidgeCV(size * np.logspace(-5, 1, 7)).fit(
            changes, self.truth_in(fitting.batch) - last
        )

        def predict(batch: Batch) -> Array:
            changes, last = parts(batch)
            return np.asarray(last + model.predict(changes).reshape(last.shape))

        return self.rival("a linear autoregression", fitting, predict)

    def rivals(self, fitting: Fitting) -> list[Rival]:
        return [self._repeating(f"the last season of {n} steps", n) for n in self._past.seasons]

    def _repeating(self, name: str, season: int) -> Rival:
        steps = np.arange(len(self._places)) // len(self._series) % season - season

        def raw(batch: Batch) -> Array:
            return self.raw(self._windows(batch)[:, steps, self._places])

        return Rival(name, raw, is_fitted=False)

    def _windows(self, batch: Batch) -> Array:
        return np.asarray(batch[self.signature.inputs[0].name].cpu().numpy(), float)

    def figures(self, outcome: Estimated) -> dict[str, Figure]:
        """Of the steps ahead, a scatter plot shows the first."""
        if outcome.truth is None or outcome.predicted is None:
            return {}
        first = slice(len(self._series))
        nearest = replace(
            outcome, truth=outcome.truth[:, first], predicted=outcome.predicted[:, first]
        )
        return super().figures(nearest)

    def figures_with_data(self, outcome: Estimated, scored: Scored) -> dict[str, Figure]:
        field = self.signature.inputs[0].field
        windows, found = scored.fields[field], dict[str, Figure]()
        times = scored.fields.get(f"{field}.times", np.arange(len(windows)) + len(windows[0]))
        lasts = np.flatnonzero(scored.fields.get(f"{field}.lasts", []))[:_MOST_SERIES]
        for number, row in enumerate(lasts):
            name = f"series {number + 1}" if lasts[1:].size else ""
            suffix = f"-{number + 1}" if name else ""
            values, missing = scored.predict(lasts[[number]])[0], scored.fields[f"{field}.missing"]
            table, chart = self._ahead(windows[row], missing[row], values, times[row], name)
            found[f"ahead{suffix}"] = chart
            found |= {} if lasts[1:].size else {"ahead-table": table}
        if outcome.truth is not None and outcome.predicted is not None:
            found["backtest"] = self._backtest(outcome, scored.rows, times)
            if self._horizon > 1:
                last = windows[scored.rows, -1, self._places[0]]
                found["steps"] = self._by_step(outcome.truth, outcome.predicted, last)
        return found

    def samples_to_try(self, source: Source, samples: Array) -> Array:
        """The last window of each series, which looks past its end."""
        lasts = {source.names[row] if source.names else "": row for row in samples}
        return np.array(list(lasts.values()))

    def answer(self, tried: Tried) -> list[Figure]:
        if tried.values[1:].size:
            return super().answer(tried)
        source: Any = tried.source
        row = source.answered(source.count)[-1]
        missing, time = self._past.missing(source)[row], source.times()[row]
        table, chart = self._ahead(tried.given[0], missing, tried.values[0], time, "")
        return [replace(table, caption=tried.note), chart]

    def _ahead(
        self, window: Array, missing: Array, values: Array, time: float, name: str
    ) -> tuple[Table, Chart]:
        """`time` is that of the window's last step."""
        count, title = len(self._series), f"Forecast of {self._series[0]}"
        title += f": {name}" if name else ""
        values, margins = values[: len(self.names)], np.array(self.output.margins)
        past = window[-max(30, _PAST_PER_HORIZON * self._horizon) :, self._places[0]]
        steps, x = np.arange(1 - len(past), self._horizon + 1), Axis("steps ahead", whole=True)
        labels = list(map(str, steps[len(past) :]))
        if self._past.is_dated and self._past.step and np.isfinite(time):
            steps, x = _dates(time, steps, self._past.step), Axis(dates=True)
            labels = list(map(written_date, steps[len(past) :]))
        before, after, ahead = steps[: len(past)], steps[len(past) :], values[::count]
        series = [Series("given", before, past), Series("forecast", after, ahead, "marked", 1)]
        columns = [values]
        if len(margins):
            margins = margins * self._spreads(window[None], missing)[0]
            columns += [values - margins, values + margins]
            low, high = (np.append(past[-1], each[::count]) for each in columns[1:])
            series.append(charts.band("90% interval", steps[len(past) - 1 :], low, high, 1))
        rows = [
            [
                labels[n // count],
                self._series[n % count],
                *(format_number(e[n], 4) for e in columns),
            ]
            for n in range(len(values))
        ]
        header = [x.label or "date", "column", "forecast", "lower", "upper"][: len(rows[0])]
        return Table(f"{title}, step by step", "", header, rows), Chart(
            title, "", x, Axis(self._series[0]), series
        )

    def _backtest(self, outcome: Estimated, rows: Array, times: Array) -> Chart:
        """The furthest step, over the longest stretch of origins in a row."""
        truth, predicted, spreads = outcome.truth, outcome.predicted, outcome.spreads
        assert truth is not None and predicted is not None and spreads is not None
        stretches = np.split(np.arange(len(rows)), np.flatnonzero(np.diff(rows) != 1) + 1)
        shown, place = max(reversed(stretches), key=len)[-_MOST_ORIGINS:], -len(self._series)
        x = times[np.minimum(rows[shown] + self._horizon, len(times) - 1)]
        ahead = predicted[shown, place]
        series = [Series("actual", x, truth[shown, place]), Series("forecast", x, ahead, colour=1)]
        if margins := self.output.margins:
            reach = margins[place] * spreads[shown, place]
            series.append(charts.band("90% interval", x, ahead - reach, ahead + reach, 1))
        return Chart(
            "Past forecasts against what happened",
            f"each made {counted(self._horizon, 'step')} before",
            Axis(dates=True) if self._past.is_dated else Axis("row", whole=True),
            Axis(self._series[0]),
            series,
        )

    def _by_step(self, truth: Array, predicted: Array, last: Array) -> Chart:
        first, steps = slice(None, None, len(self._series)), np.arange(1, self._horizon + 1)
        ours, theirs = (
            np.sqrt(np.square(truth[:, first] - each, dtype=float).mean(0))
            for each in (predicted[:, first], last[:, None])
        )
        series = [
            Series("network", steps, ours, "marked", 1),
            Series(self.baseline_name, steps, theirs, "dashed", MUTED),
        ]
        x, y = Axis("steps ahead", whole=True), Axis(f"RMSE of {self._series[0]}")
        return Chart("Error by step ahead", "", x, y, series)


def _dates(last: float, steps: Array, step: float) -> Array:
    """So many steps from a moment. Months and years differ in length, and keep their day."""
    months = round(step / _MONTH)
    if not months or abs(step - months * _MONTH) > 3 * DAY:
        return np.asarray(last + steps * step)
    month = np.datetime64(round(last), "s").astype("M8[M]")
    starts, ends = (
        (month + months * np.append(0, steps) + n).astype("M8[s]").astype(float) for n in (0, 1)
    )
    is_month_end = ends[0] - last <= DAY
    within = np.minimum(starts + last - starts[0], ends - DAY)
    return np.asarray(ends - (ends[0] - last) if is_month_end else within)[1:]

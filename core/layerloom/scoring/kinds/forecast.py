"""The next steps of a series, as one list of numbers with the nearest step first."""

from functools import cached_property

import numpy as np

from layerloom.figures.kinds import Axis, Chart, Figure, Series
from layerloom.project.schema import DataField
from layerloom.runtime.model.source import Array, Source
from layerloom.scoring.kinds.numbers import Numbers
from layerloom.scoring.target import Batch, Rival, Tried, feature_names


class Forecast(Numbers):
    baseline_name = "the last value"

    @staticmethod
    def suits(field: DataField) -> bool:
        return field.holds == "series"

    @cached_property
    def _places(self) -> list[int]:
        """For each number, the feature of the input that it continues."""
        past = feature_names(self.signature.inputs[0], self.encoding)
        return [past.index(name.rpartition("+")[0]) for name in self.names]

    def baseline(self) -> Rival:
        def raw(batch: Batch) -> Array:
            return self.raw(batch[self.signature.inputs[0].name][:, -1, self._places].cpu().numpy())

        return Rival(self.baseline_name, raw)

    def samples_to_try(self, source: Source, samples: Array) -> Array:
        """The last window of each series, which looks past its end."""
        lasts = {source.names[row] if source.names else "": row for row in samples}
        return np.array(list(lasts.values()))

    def answer(self, tried: Tried) -> list[Figure]:
        if tried.values[1:].size:
            return super().answer(tried)
        first = self._places[0]
        past, ahead = (
            tried.given[0, :, first],
            tried.values[0, np.flatnonzero(np.equal(self._places, first))],
        )
        series = [
            Series("given", np.arange(1 - len(past), 1), past),
            Series("forecast", np.arange(1, len(ahead) + 1), ahead, "marked", 1),
        ]
        title, x = (
            f"Forecast of {self.names[0].rpartition('+')[0]}",
            Axis("steps ahead", whole=True),
        )
        return [*super().answer(tried), Chart(title, "", x, Axis(), series)]

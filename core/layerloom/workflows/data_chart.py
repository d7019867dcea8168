"""A chart of data that has two dimensions: series in time, a curve, or points in the plane."""

import numpy as np

from layerloom.data.dataset import Dataset
from layerloom.figures.kinds import Axis, Chart, Series, scatter
from layerloom.runtime.fit.splits import epoch_order
from layerloom.runtime.model.source import Array

_MOST_POINTS, _MOST_SIGNALS = 1500, 12


def data_chart(dataset: Dataset) -> Chart | None:
    if dataset.kind not in ("series", "recordings", "table"):
        return None
    features, *targets = dataset.schema.fields
    train, values = dataset.splits.train, dataset.fields[features.name]
    if dataset.kind == "series":
        length = max(part.max() for part in dataset.splits if len(part)) + 1
        line = _line(dataset.fields[targets[0].name][:length, 0], 0)
        return _chart("row", targets[0].name, [line])
    rows = epoch_order(train[:: 1 + len(train) // (10 * _MOST_POINTS)], 0, 0)[:_MOST_POINTS]
    target = dataset.fields[targets[0].name][rows] if targets else np.zeros(len(rows), int)
    classes = target if target.ndim == 1 else np.zeros(len(rows), int)
    names = [each.name for each in dataset.columns if each.is_feature]
    if dataset.kind == "recordings":
        shown = zip(rows[:_MOST_SIGNALS], classes, strict=False)
        lines = [_line(values[row, :, 0], int(index)) for row, index in shown]
        return _chart("step", names[0] if features.shape[1] > 1 else "value", lines)
    inputs = (each for each in dataset.columns if each.is_input)
    names += [each.name for each in targets[: target.ndim - 1]]
    if len(names) != 2 or any(each.role != "number" or each.missing for each in inputs):
        return None
    points = np.column_stack([values[rows], target])
    dots = [scatter("", points[classes == n], int(n)) for n in np.unique(classes)]
    return _chart(names[0], names[1], dots)


def _chart(across: str, up: str, series: list[Series]) -> Chart:
    return Chart("", x=Axis(across), y=Axis(up), series=series)


def _line(values: Array, colour: int) -> Series:
    """A long one is drawn by the least and the most of each stretch, so that no peak is lost."""
    places = np.arange(0, len(values), 1 + len(values) // _MOST_POINTS)
    if len(places) == len(values):
        return Series("", places, values, colour=colour)
    ends = np.column_stack([each.reduceat(values, places) for each in (np.fmin, np.fmax)])
    return Series("", places.repeat(2), ends.ravel(), colour=colour)

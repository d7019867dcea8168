"""Charts of data that has two dimensions: lines in time, a curve, or points in the plane."""

import numpy as np

from layerloom.data.dataset import Dataset
from layerloom.figures.kinds import Axis, Chart, Series, scatter
from layerloom.runtime.fit.splits import epoch_order
from layerloom.runtime.model.source import Array

_MOST_POINTS = 1500


def some_samples(dataset: Dataset) -> tuple[Array, Array, Array]:
    """Rows that train, their first target, and their class or else 0."""
    train, targets = dataset.splits.train, dataset.schema.fields[1:]
    rows = epoch_order(train[:: 1 + len(train) // (10 * _MOST_POINTS)], 0, 0)[:_MOST_POINTS]
    target = dataset.fields[targets[0].name][rows] if targets else np.zeros(len(rows), int)
    return rows, target, target if target.ndim == 1 else np.zeros(len(rows), int)


def points_chart(dataset: Dataset) -> Chart | None:
    (features, *targets), (rows, target, classes) = dataset.schema.fields, some_samples(dataset)
    names = [each.name for each in dataset.columns if each.is_feature]
    names += [each.name for each in targets[: target.ndim - 1]]
    inputs = (each for each in dataset.columns if each.is_input)
    if len(names) != 2 or any(each.role != "number" or each.missing for each in inputs):
        return None
    points = np.column_stack([dataset.fields[features.name][rows], target])
    dots = [scatter("", points[classes == n], int(n)) for n in np.unique(classes)]
    return chart_of(names[0], names[1], dots)


def chart_of(across: str, up: str, series: list[Series]) -> Chart:
    return Chart("", x=Axis(across), y=Axis(up), series=series)


def line_of(values: Array, colour: int) -> Series:
    """A long one is drawn by the least and the most of each stretch, so that no peak is lost."""
    places = np.arange(0, len(values), 1 + len(values) // _MOST_POINTS)
    if len(places) == len(values):
        return Series("", places, values, colour=colour)
    ends = np.column_stack([each.reduceat(values, places) for each in (np.fmin, np.fmax)])
    return Series("", places.repeat(2), ends.ravel(), colour=colour)

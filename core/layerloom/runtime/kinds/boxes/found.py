"""Boxes as a model finds them."""

import numpy as np

from ...model.source import Array

USUAL_THRESHOLD = 0.5


def as_found(rows: Array) -> Array:
    """One image's true boxes as a model gives its own: four edges, a confidence and a class."""
    rows = rows[rows[:, 4:].any(axis=1)]
    return np.column_stack([rows[:, :4], np.ones(len(rows)), rows[:, 4:].argmax(axis=1)])


def confident(found: Array, threshold: float | None) -> Array:
    least = USUAL_THRESHOLD if threshold is None else threshold
    return np.asarray(found[(found[:, 4] >= least) & (found[:, 4] > 0)])

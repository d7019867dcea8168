"""Scores that need no prediction: how like the data new samples are, and how good a code is."""

from dataclasses import dataclass

import numpy as np

from layerloom.runtime.model.source import Array
from layerloom.scoring.target import Metric, Outcome

METRICS = {
    "distance": Metric("distance to the data"),
    "realism": Metric("realism", is_share=True),
    "variety": Metric("variety", is_share=True),
    "neighbour_accuracy": Metric("nearest-neighbour accuracy", is_share=True),
}
_NEIGHBOURS = 5


@dataclass(frozen=True, eq=False)
class Overall(Outcome):
    """Scores of a set as a whole, which no single sample has."""

    values: dict[str, float]

    @property
    def errors(self) -> Array:
        return np.zeros(0)

    def scores(self, weights: Array | None = None) -> dict[str, float]:
        return self.values


def distances(some: Array, others: Array) -> Array:
    """Euclidean, from each of some to each of the others."""
    some, others = (each.reshape(len(each), -1).astype(np.float32) for each in (some, others))
    squares = np.square(some).sum(1)[:, None] + np.square(others).sum(1) - 2 * some @ others.T
    return np.asarray(np.sqrt(squares.clip(0)))


def likeness(made: Array, real: Array) -> dict[str, float]:
    """The energy distance, as a share of the mean distance between real samples; the share of made
    samples that lie among real ones; and the share of real samples with a made one nearby.

    Near means within the distance to a real sample's fifth neighbour.
    """
    among_real, between = distances(real, real), distances(made, real)
    spread = float(among_real.mean())
    energy = 2 * float(between.mean()) - spread - float(distances(made, made).mean())
    rank = min(_NEIGHBOURS, len(real) - 1)
    # The margin is for rows of categories alone, whose neighbours are exact copies.
    is_near = between <= np.partition(among_real, rank, axis=1)[:, rank] + 1e-3 * spread
    return {
        "distance": max(energy, 0) / (spread or 1),
        "realism": float(is_near.any(1).mean()),
        "variety": float(is_near.any(0).mean()),
    }


def neighbour_accuracy(apart: Array, classes: Array, known_classes: Array) -> dict[str, float]:
    """From the distance of each sample to each known one."""
    return {"neighbour_accuracy": float((known_classes[apart.argmin(1)] == classes).mean())}

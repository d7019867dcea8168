"""How sure a model may be: intervals for numbers, and a temperature for probabilities.

Both are measured on the validation split, after training.
"""

import math

import numpy as np

from layerloom.figures.kinds import MUTED, Axis, Chart, Series
from layerloom.project.settings import Frozen
from layerloom.runtime.model.source import Array

COVERAGE = 0.9
FEWEST_SAMPLES = 19  # With fewer, a 90% interval would end at the one largest error, or beyond.
_TEMPERATURES = 0.2, 10.0
_FEWEST_MISTAKES = 5  # With fewer, the best temperature is about zero, and only by luck.
_MOST_VALUES, _HALVINGS = 500_000, 14
_BINS, _FEW_BINS, _SAMPLES_FOR_BINS = 10, 5, 300


class Calibration(Frozen):
    temperature: float = 1.0  # divides the scores of classes before they become probabilities
    margins: tuple[float, ...] = ()  # for each number, half the width of its interval


def conformal_margins(errors: Array) -> tuple[float, ...]:
    """From samples × numbers. A new sample's error is within its margin nine times in ten."""
    rank = min(math.ceil(COVERAGE * (len(errors) + 1) - 1e-9), len(errors))
    margins = np.sort(np.abs(errors), axis=0)[rank - 1]
    return tuple(margins.astype(float).tolist()) if np.isfinite(margins).all() else ()


def best_temperature(truth: Array, probabilities: Array) -> float:
    """The one with the least cross-entropy, which is convex in its inverse."""
    every = 1 + probabilities.size // _MOST_VALUES
    truth, probabilities = truth[::every], probabilities[::every]
    mistakes = np.count_nonzero(probabilities.argmax(1) != truth)
    if mistakes < _FEWEST_MISTAKES or not np.isfinite(probabilities).all():
        return 1.0
    scores = np.log(probabilities.clip(1e-37))
    scores -= scores.max(1, keepdims=True)
    (low, high), wanted = _TEMPERATURES, scores[np.arange(len(truth)), truth].mean()
    for _ in range(_HALVINGS):
        odds = np.exp(scores / (middle := math.sqrt(low * high)))
        is_too_sure = ((odds * scores).sum(1) / odds.sum(1)).mean() > wanted
        low, high = (middle, high) if is_too_sure else (low, middle)
    return round(math.sqrt(low * high), 3)


def calibration_chart(truth: Array, probabilities: Array, classes: list[str]) -> Chart:
    """Of the second of two classes, or else of the likeliest class."""
    if len(classes) == 2:
        said, happened, noun = probabilities[:, 1], truth == 1, f"share that is {classes[1]}"
    else:
        said, happened, noun = probabilities.max(1), probabilities.argmax(1) == truth, "share right"
    count = _BINS if len(truth) >= _SAMPLES_FOR_BINS else _FEW_BINS
    bins = np.searchsorted(np.linspace(0, 1, count + 1)[1:-1], said)
    sizes = np.bincount(bins)
    x, y = (np.bincount(bins, each)[sizes > 0] / sizes[sizes > 0] for each in (said, happened))
    error = np.average(np.abs(x - y), weights=sizes[sizes > 0])
    ideal = Series("ideal", np.array([0, 1]), np.array([0, 1]), "dashed", MUTED, "")
    across, up = (Axis(each, limits=(-0.02, 1.02)) for each in ("predicted probability", noun))
    caption = f"{count} bins, which are {error:.3f} off on average"
    return Chart(
        "Calibration", caption, across, up, [ideal, Series("model", x, y, "marked", 0, "")]
    )

"""The linear forecast that a network starts from.

It begins as the last value. A smoother of level, trend and season takes its place, and ridge
regressions then correct what is left, each only if it does clearly better on the training windows.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise, product

import numpy as np

from ...model.source import Array

_FOLDS = 5
_PENALTIES = 10.0 ** np.arange(1, -4.5, -0.5)  # as shares of a feature's sum of squares
_FREE = 1e4  # the variance of a part about which nothing is assumed
# A forecast should survive a shift in level, even if training had none. These are variances for
# each step, as shares of a window's: of a shift by 5 deviations in 100 steps, and by 2 in 200.
_LARGE_SHIFT, _SMALL_SHIFT = 0.25, 0.02
_CAUTION = 0.3  # how much the errors after a large shift count, beside those without one
_LARGE_GAIN = 8  # twice the log of a likelihood ratio, over windows that do not overlap
_SEASONAL, _ENOUGH = 0.9, 200  # a share of the last value's squared error; windows to measure it on
_FEWEST_BLOCKS, _MOST_BLOCKS = 3, 12


def shifts_in(windows: Array) -> Array:
    """What a shift in level just before each step adds to a window, as large as its deviation."""
    length = windows.shape[1]
    return np.asarray(-np.tri(length - 1, length) * np.sqrt(windows.var(1).mean()))


def smoother(windows: Array, ahead: Array, seasons: Sequence[int]) -> Array:
    """Weights, as steps × horizon, for windows and what follows them, less their last values."""
    (count, length), horizon, shifts = windows.shape, ahead.shape[1], shifts_in(windows)
    gram, cross, total = windows.T @ windows, windows.T @ ahead, np.square(ahead).sum()
    unforeseen = windows.var(1).mean() * horizon * (horizon + 1) / 2  # shifts after the window

    def losses(weights: Array) -> Array:
        """As in training, and if there were large shifts too."""
        plain = (total + np.sum(weights * (gram @ weights - 2 * cross))) / count
        return np.array(
            [plain, plain + _LARGE_SHIFT * (unforeseen + np.square(shifts @ weights).sum())]
        )

    repeats = [np.eye(length)[:, np.arange(horizon) % each - each] for each in (1, *seasons)]
    to_beat = np.min(list(map(losses, repeats)), axis=0).clip(1e-12 * total + 1e-30)

    def regret(weights: Array) -> float:
        plain, shifted = losses(weights) / to_beat
        return float(plain + _CAUTION * shifted + max(plain, shifted, 0.9))

    # Few windows cannot tell the best candidates apart, so those are averaged.
    candidates, independent = [*_smoothers(length, horizon, seasons), *repeats], count / horizon + 1
    regrets = np.array(list(map(regret, candidates)))
    best = np.average(candidates, axis=0, weights=np.exp((regrets.min() - regrets) * independent))
    gains = (np.square(ahead) - np.square(ahead - windows @ best)).sum(1)
    # A few windows cannot show a steady gain, but may show a large one.
    is_large = total - gains.sum() < total * np.exp(-_LARGE_GAIN / independent)
    is_seasonal = any(_season_beats_last_value(windows, ahead, each) for each in seasons)
    return np.asarray(best) if is_large or is_seasonal or _is_clear(gains, horizon) else 0 * best


def _season_beats_last_value(windows: Array, ahead: Array, season: int) -> bool:
    """From every step of the windows, which are far more than the windows of a short series."""
    values, steps = np.hstack([windows, ahead])[:: 1 + len(windows) // _ENOUGH], ahead.shape[1]

    def error(lags: Array) -> float:
        return float(np.mean([np.square(values[:, n:] - values[:, :-n]).mean() for n in lags]))

    lags = np.arange(1, steps + 1)
    seasonal = np.minimum(-(-lags // season), (values.shape[1] - 1) // season) * season
    return error(seasonal) < _SEASONAL * error(lags)


def correction(features: Array, errors: Array, shifts: Array, gap: int) -> Array:
    """A ridge regression's weights, or zeros. The samples are in order of time.

    It is judged as it will be used, on what follows its data. `gap` samples overlap with that.
    """
    sizes = np.sqrt(np.square(features).mean(0)).clip(1e-9)
    features, nothing = features / sizes, np.zeros((len(sizes), errors.shape[1]))
    steadying = _SMALL_SHIFT * (shifts / sizes).T @ (shifts / sizes)
    cuts = np.linspace(0, len(errors), _FOLDS + 2).astype(int)[2:]
    if cuts[0] - gap < _MOST_BLOCKS or len(errors) < _MOST_BLOCKS * gap:
        return nothing
    folds = [
        [
            np.square(errors[start:end] - features[start:end] @ weights).sum(1)
            for weights in _ridges(features[: start - gap], errors[: start - gap], steadying)
        ]
        for start, end in pairwise(cuts)
    ]
    losses = np.hstack(folds)
    best = int(losses.sum(1).argmin())
    if not _is_clear(np.square(errors[cuts[0] :]).sum(1) - losses[best], gap):
        return nothing
    return np.asarray(list(_ridges(features, errors, steadying))[best] / sizes[:, None])


def _ridges(features: Array, errors: Array, steadying: Array) -> Iterator[Array]:
    values, vectors = np.linalg.eigh(features.T @ features + len(features) * steadying)
    turned = vectors.T @ (features.T @ errors)
    for penalty in _PENALTIES * len(features):
        yield vectors @ (turned / (values + penalty)[:, None])


def _smoothers(length: int, horizon: int, seasons: Sequence[int]) -> Iterator[Array]:
    """The best linear forecasts of a wandering level, a slope, a season and noise, in any mix."""
    times = np.arange(1 - length, horizon + 1)
    lags = np.abs(times[:, None] - times)
    slope = np.outer(times, times) / length**2
    cycles = [np.zeros_like(slope)] + [
        (lags % season == 0) * (size - change * lags / season / 2)
        for season in seasons
        for size, change in ((0.3, 0), (_FREE, 0), (_FREE, 0.3), (_FREE, 3), (_FREE, 100))
    ]
    for walk, trend, cycle in product((0.001, 0.01, 0.1, 1, 10), (0, _FREE), cycles):
        covariance = np.eye(len(times)) + _FREE - walk * lags / 2 + trend * slope + cycle
        yield np.linalg.solve(covariance[:length, :length], covariance[:length, length:])


def _is_clear(gains: Array, overlap: int) -> bool:
    """Neighbouring windows overlap, so only long stretches of them count as independent."""
    count = min(max(len(gains) // (2 * overlap), _FEWEST_BLOCKS), _MOST_BLOCKS, len(gains))
    means = [each.mean() for each in np.array_split(gains, count)]
    critical = 1.8 + 5 / max(count - 1, 1)  # about Student's t, for 97.5%
    return bool(np.mean(means) > critical * np.std(means) / np.sqrt(count))

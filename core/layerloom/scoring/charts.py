"""Plots and tables of how one Output did. No torch."""

import numpy as np

from layerloom.figures.kinds import MUTED, STRONG, Axis, Chart, Picture, Series, Table
from layerloom.runtime.model.source import Array
from layerloom.scoring.metrics import Classified, Estimated, Ranking, Tally

MOST_CLASSES = 200  # in a confusion matrix
_MOST_PRINTED, _MOST_CURVES, _MOST_POINTS = 12, 10, 1500
_SHARE = Axis(limits=(-0.02, 1.02))


def confusion(outcome: Classified, classes: list[str]) -> Chart:
    count = len(classes)
    cells = np.bincount(outcome.truth * count + outcome.chosen, minlength=count**2)
    x, y = (Axis(label, names=tuple(classes)) for label in ("predicted", "true"))
    heat = Picture(cells.reshape(count, count), label="samples")
    return Chart("Confusion matrix", "", x, y, heat=heat, printed=count <= _MOST_PRINTED)


def per_class(tally: Tally, classes: list[str]) -> Table:
    with np.errstate(invalid="ignore"):
        columns = tally.precision, tally.recall, 2 * tally.hits / (tally.true + tally.chosen)
    rows = [
        [
            name if name.strip() else repr(name),
            *(_percent(each[index]) for each in columns),
            f"{tally.true[index]:,.0f}",
        ]
        for index, name in enumerate(classes[:MOST_CLASSES])
    ]
    return Table("Each class", "", ["class", "precision", "recall", "F1", "count"], rows)


def roc(outcome: Classified, classes: list[str]) -> Chart:
    series = [Series("chance", np.array([0, 1]), np.array([0, 1]), "dashed", MUTED, "")]
    for index, ranking in list(outcome.rankings.items())[:_MOST_CURVES]:
        legend = f"{classes[index]}: {ranking.auc():.3f}"
        series.append(Series(classes[index], *_thinned(*ranking.roc()), "line", index, legend))
    if len(classes) == 2:
        recall = outcome.tally.recall
        series.append(Series("threshold", 1 - recall[:1], recall[1:], "rings", STRONG))
    return Chart("ROC", "AUC of", _share("false positive rate"), _share("recall"), series)


def precision_recall(outcome: Classified, classes: list[str]) -> Chart:
    series = []
    for index, ranking in list(outcome.rankings.items())[:_MOST_CURVES]:
        precision, recall = ranking.precision_recall()
        legend = f"{classes[index]}: {np.diff(recall, prepend=0) @ precision:.3f}"
        curve = _thinned(np.append(0, recall), np.append(precision[0], precision))
        series.append(Series(classes[index], *curve, "line", index, legend))
    if len(classes) == 2:
        tally = outcome.tally
        series.append(Series("threshold", tally.recall[1:], tally.precision[1:], "rings", STRONG))
    caption = "average precision of"
    return Chart("Precision and recall", caption, _share("recall"), _share("precision"), series)


def best_threshold(ranking: Ranking) -> float:
    """The one with the highest balanced accuracy, midway between the samples on either side."""
    false, true = ranking.roc()
    edges = np.concatenate([[1], ranking.thresholds, [0]]).astype(float)
    middles, gains = (edges[:-1] + edges[1:]) / 2, np.nan_to_num(true - false)
    best = middles[gains >= gains.max() - 1e-12]
    return float(best[np.abs(best - 0.5).argmin()])


def thresholds(ranking: Ranking, chosen: float, name: str, part: str) -> Chart:
    precision, recall = ranking.precision_recall()
    false, _ = ranking.roc()
    curves = {"precision": precision, "recall": recall}
    curves["balanced accuracy"] = (recall + 1 - false[1:]) / 2
    series = [
        Series(label, *_thinned(ranking.thresholds, values), colour=colour)
        for colour, (label, values) in enumerate(curves.items())
    ]
    x, marks = _share(f"threshold for {name}"), [(chosen, f"{chosen:.3g}", STRONG)]
    return Chart(f"Threshold, on {part}", "", x, _SHARE, series, marks=marks)


def against_actual(outcome: Estimated, names: list[str]) -> dict[str, Chart]:
    assert outcome.truth is not None and outcome.predicted is not None
    columns = list(enumerate(names[:_MOST_CURVES]))
    every = -(-len(outcome.truth) * len(columns) // _MOST_POINTS)
    truth, predicted = (
        each[::every, : len(columns)] for each in (outcome.truth, outcome.predicted)
    )
    ends = np.array([min(truth.min(), predicted.min()), max(truth.max(), predicted.max())])
    caption = f"1 in {every} samples" * (every > 1)
    pairs = [Series(n, truth[:, i], predicted[:, i], "points", i) for i, n in columns]
    errors = truth - predicted
    residuals = [Series(n, predicted[:, i], errors[:, i], "points", i) for i, n in columns]
    ideal, zero = (Series("ideal", ends, y, "dashed", MUTED, "") for y in (ends, 0 * ends))
    x, y, error = Axis("actual"), Axis("predicted"), Axis("actual − predicted")
    return {
        "predicted": Chart("Predicted against actual", caption, x, y, [*pairs, ideal]),
        "residuals": Chart("Residuals", caption, y, error, [*residuals, zero]),
    }


def _thinned(x: Array, y: Array) -> tuple[Array, Array]:
    kept = np.unique(np.linspace(0, len(x) - 1, _MOST_POINTS).astype(int))
    return x[kept], y[kept]


def _share(label: str) -> Axis:
    return Axis(label, limits=_SHARE.limits)


def _percent(value: float) -> str:
    return f"{value:.1%}" if value >= 0 else "–"

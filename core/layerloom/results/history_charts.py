"""The views that are drawn from a run's history, live or finished. No torch."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from layerloom.figures.kinds import MUTED, Axis, Chart, Picture, Series, Style, format_number
from layerloom.figures.scales import cell_centres
from layerloom.results.wording import format_score, metric_label
from layerloom.runs.curves import Curves, Trace
from layerloom.runs.history import leading_metric
from layerloom.runtime.model.source import Array
from layerloom.scoring.kinds import metric_named

# The parts of the history that each view draws.
PARTS = {
    "loss": ("steps", "validation", "rate"),
    "score": ("train", "validation"),
    "terms": ("terms",),
    "rate": ("steps", "rate"),
    "gradient-history": ("gradients",),
    "updates": ("updates",),
}
_MOST_MARKERS = 40
_COLUMNS = 96
_MOST_LINES = 8
_RATE_COLOUR = 3


@dataclass(frozen=True)
class Look:
    smoothing: float = 0.0  # the share of the curve that each point is averaged over
    log: bool = False
    metric: str = ""  # in place of the leading one


def history_chart(name: str, curves: Curves, epochs: float, look: Look) -> Chart | None:
    """None until there is something to draw. `epochs` is how far the run means to go."""
    traces = curves.parts.get(PARTS[name][0])
    if not traces:
        return None
    x, y = _epochs(epochs), Axis(log=look.log)
    best = [(e, f"best at {e:.4g}", MUTED) for e in [curves.best_epoch] if e is not None]
    changes = [(epoch, "rate changed", _RATE_COLOUR) for epoch, _ in curves.rate_changes]
    match name:
        case "loss" | "score":
            score = _score(name, list(traces), look)
            series = _lines("training", traces[score], score, 0, look, name == "score")
            if held_out := curves.parts.get("validation"):
                series += _lines("validation", held_out[score], score, 1, look, True)
            return Chart(_title(score), "", x, _axis(score, look), series, marks=best + changes)
        case "rate":
            rates = traces["rate"]
            legend = f"last {format_number(rates.last)}"
            line = Series("learning rate", rates.epochs, rates.values, legend=legend)
            return Chart("Learning rate", "", x, y, [line], marks=changes)
        case "terms":
            each = (_lines(n, t, "loss", i, look, False) for i, (n, t) in enumerate(traces.items()))
            return Chart("Loss terms", "", x, y, [line for lines in each for line in lines])
        case "updates" if len(traces) <= _MOST_LINES:
            series = [
                Series(n, t.epochs, t.values, colour=i) for i, (n, t) in enumerate(traces.items())
            ]
            return Chart("Update to weight ratio", "", x, Axis(log=True), series)
    title = "Update to weight ratio" if name == "updates" else "Gradients over time"
    return _heat_map(title, traces, curves.epoch)


def overlay(name: str, runs: Mapping[str, Curves], epochs: float, look: Look) -> Chart | None:
    """The loss or score of several runs, on validation where they have it; or their gradients."""
    if name == "gradients":
        return _latest_gradients(runs)
    held_out = all(
        "validation" in curves.parts for curves in runs.values() if "train" in curves.parts
    )
    part = "validation" if held_out else "train"
    scored = {label: curves.parts[part] for label, curves in runs.items() if part in curves.parts}
    if not scored:
        return None
    score = _score(name, list(next(iter(scored.values()))), look)
    series = [
        line
        for colour, label in enumerate(runs)
        if score in scored.get(label, {})
        for line in _lines(label, scored[label][score], score, colour, look, True)
    ]
    x = _epochs(max(epochs, *(curves.epoch for curves in runs.values())))
    return Chart(f"{part.capitalize()} {metric_label(score)}", "", x, _axis(score, look), series)


def smoothed(values: Array, share: float) -> Array:
    """A mean over a bell of neighbours, which unlike a running mean does not lag."""
    reach = round(share * len(values))
    bell = np.hanning(2 * reach + 3)[1:-1]
    total, weight = (np.convolve(each, bell) for each in (values, np.ones(len(values))))
    means: Array = (total / weight)[reach : reach + len(values)]
    return means


def _score(view: str, recorded: list[str], look: Look) -> str:
    if view == "loss":
        return "loss"
    return look.metric if look.metric in recorded else leading_metric(recorded)


def _lines(
    name: str, trace: Trace, score: str, colour: int, look: Look, each_epoch: bool
) -> list[Series]:
    few = each_epoch and trace.count <= _MOST_MARKERS
    values = trace.values if few or not look.smoothing else smoothed(trace.values, look.smoothing)
    style: Style = "marked" if few else "line"
    legend = f"{name} {format_score(score, trace.last)}"
    line = Series(name, trace.epochs, values, style, colour, legend)
    if few or not (look.smoothing or trace.count > len(values)):
        return [line]
    return [Series(f"{name}, unsmoothed", *trace.extremes(), "faint", colour, legend=""), line]


def _latest_gradients(runs: Mapping[str, Curves]) -> Chart | None:
    measured = {label: curves.parts.get("gradients", {}) for label, curves in runs.items()}
    layers = list(dict.fromkeys(layer for traces in measured.values() for layer in traces))
    thickness, series = 0.8 / len(runs), []
    for colour, (label, traces) in enumerate(measured.items()):
        sizes = np.array([trace.last for trace in traces.values()])
        places = np.array(list(map(layers.index, traces))) - 0.4 + (colour + 0.5) * thickness
        sizes, places = sizes[sizes > 0], places[sizes > 0]  # A logarithm has no place for zero.
        series.append(Series(label, sizes, places, "bars", colour, thickness=thickness))
    x, y = Axis("root mean square", log=True), Axis(names=tuple(layers))
    return Chart("Gradients", "", x, y, series) if layers else None


def _heat_map(title: str, traces: dict[str, Trace], end: float) -> Chart:
    times = cell_centres(0, end, _COLUMNS)
    rows = [np.interp(times, trace.epochs, trace.values) for trace in traces.values()]
    heat = Picture(np.stack(rows), label="size", log=True)
    return Chart(
        title, "log scale", Axis("epoch", limits=(0, end)), Axis(names=tuple(traces)), heat=heat
    )


def _epochs(last: float) -> Axis:
    return Axis("epoch", whole=last >= 3, limits=(0, 1.03 * last))


def _axis(score: str, look: Look) -> Axis:
    is_percent = metric_named(score).is_percent
    return Axis(log=look.log and not is_percent, percent=is_percent)


def _title(score: str) -> str:
    label = metric_label(score)
    return label if label[1:2].isupper() else label[0].upper() + label[1:]  # as mAP is spelled

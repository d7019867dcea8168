"""Inside recurrent and attention layers, and what sequence models predict."""

import numpy as np
from torch import nn

from layerloom.figures.kinds import MUTED, Axis, Chart, Passage, Picture, Series
from layerloom.inspection.calls import call_of
from layerloom.inspection.probed_network import ProbedNetwork, array
from layerloom.inspection.samples import feature_names, tokens_of
from layerloom.inspection.structure import ATTENDING
from layerloom.runtime.model.source import Array
from layerloom.scoring.kinds.next_character import continuation
from layerloom.training.monitor import Watch

_MOST_HEADS, _MOST_STEPS = 8, 128
_FORECASTS = 150
_PROMPT = 24


def attention(probed: ProbedNetwork, watch: Watch) -> Chart:
    place = probed.selected(watch.node, probed.structure.of_kind(*ATTENDING))
    layer, arguments, options = call_of(
        probed, place, nn.MultiheadAttention, probed.inputs([probed.row(watch.sample)])
    )
    options |= {"need_weights": True, "average_attn_weights": False}
    length = min(probed.length(place.step.given, watch.sample), _MOST_STEPS)
    heads = array(layer(*arguments, **options)[1][0, :_MOST_HEADS, :length, :length])
    tokens = tokens_of(probed, probed.row(watch.sample))
    steps = tokens if len(tokens) == length else [f"step {n + 1}" for n in range(length)]
    return Chart(
        f"Attention of {place.name}",
        f"where each row looks · {probed.describe(watch.sample)}",
        Axis(names=tuple(f"head {number + 1}" for number in range(len(heads)))),
        Axis(names=tuple(steps)),
        heat=Picture(np.concatenate(heads, axis=1), label="attention"),
        marks=[(number + 0.5, "", MUTED) for number in range(len(heads) - 1)],
    )


def forecast(probed: ProbedNetwork, watch: Watch) -> Chart:
    output = probed.signature.outputs[0]
    # A line must not run on over a hole in time, or into another series.
    rows = np.sort(probed.held_out)
    rows = max(reversed(np.split(rows, np.flatnonzero(np.diff(rows) > 1) + 1)), key=len)
    rows = rows[-_FORECASTS:]
    predicted = array(probed.predict(probed.inputs(rows))[0])
    truth, names = probed.dataset.fields[output.field][rows], feature_names(probed, output)
    targets = probed.dataset.encoding.targets
    horizon, times = targets.horizon, rows + targets.window + 1
    past = probed.signature.inputs[0].field
    if is_dated := getattr(probed.dataset.encoding.fields[past], "is_dated", False):
        times = probed.dataset.fields[f"{past}.times"][rows + 1]
    series = [
        Series("actual", times, truth[:, 0], colour=0),
        Series("1 step ahead", times, predicted[:, 0], colour=1),
    ]
    if horizon > 1 and len(rows) > horizon:
        last = predicted[: 1 - horizon, len(names) - len(names) // horizon]
        series.append(Series(f"{horizon} ahead", times[horizon - 1 :], last, "dashed", 3))
    series += deviation_lines(times, predicted, len(names))
    x = Axis(dates=True) if is_dated else Axis("step", whole=True, limits=(times[0], times[-1]))
    return Chart(f"Forecast of {names[0].rpartition('+')[0]}", "", x, Axis(), series)


def deviation_lines(x: Array, predicted: Array, width: int) -> list[Series]:
    """For the first value, if the means are followed by deviations."""
    if predicted.shape[1] == width:
        return []
    mean, deviation = predicted[:, 0], predicted[:, width]
    return [
        Series("mean + deviation", x, mean + deviation, "dashed", 1, "± deviation"),
        Series("mean − deviation", x, mean - deviation, "dashed", 1, ""),
    ]


def generated(probed: ProbedNetwork, watch: Watch) -> Passage:
    row = probed.row(watch.sample)
    prompt = "".join(tokens_of(probed, row)[-_PROMPT:])
    window = array(probed.inputs([row])[0][0])
    text = continuation(window, probed.signature.outputs[0].classes, probed.predict_from)
    return Passage("Generated text", f"continuing {probed.describe(row)}", prompt, text)

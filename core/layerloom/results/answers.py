"""A model's answers to what the user tried, as figures."""

import numpy as np
from torch import Tensor

from layerloom.figures.kinds import (
    Axis,
    Chart,
    Figure,
    Picture,
    Series,
    Table,
    Tiles,
    format_number,
)
from layerloom.inspection.probed_network import ProbedNetwork, array
from layerloom.inspection.samples import feature_names, image_of
from layerloom.runtime.model.signature import Terminal
from layerloom.runtime.model.source import Array

MOST_PICTURES = 8
_MOST_CLASSES, _MOST_VALUES = 8, 60


def one_answer(probed: ProbedNetwork, output: Terminal, values: Array, note: str) -> Figure:
    if not output.classes:
        names = feature_names(probed, output)
        cells = list(zip(names, _numbers(output, values[0]), strict=True))
        title = ": ".join(cells[0]) if len(cells) == 1 else "Prediction"
        return Table(title, note, ["", "value"], cells)
    order = np.argsort(-values[0], kind="stable")[:_MOST_CLASSES]
    chosen = int(output.decide(values)[0])
    return Chart(
        f"{output.field}: {output.classes[chosen]} ({values[0, chosen]:.1%})",
        note,
        Axis("probability", percent=True, limits=(0, 1)),
        Axis(names=tuple(output.classes[each] for each in order)),
        [Series("probability", values[0, order], np.arange(len(order)), "bars", legend="")],
    )


def listing(
    probed: ProbedNetwork, output: Terminal, values: Array, labels: list[str], note: str
) -> Figure:
    if output.classes:
        chosen = output.decide(values)
        header = ["prediction", "probability"]
        rows = [
            [output.classes[c], f"{each[c]:.1%}"] for c, each in zip(chosen, values, strict=True)
        ]
    else:
        header = feature_names(probed, output)[:_MOST_VALUES]
        rows = [_numbers(output, each)[:_MOST_VALUES] for each in values]
    cells = [[label, *row] for label, row in zip(labels, rows, strict=False)]
    return Table(f"Predictions of {output.field}", note, ["sample", *header], cells)


def _numbers(output: Terminal, values: Array) -> list[str]:
    """Each with its deviation, if the model gives one."""
    parts = values.reshape(-1, output.shape[0]).T.tolist()
    return [" ± ".join(format_number(value, 5) for value in each) for each in parts]


def pictures(output: Terminal, given: Tensor, values: Array) -> Figure:
    shown = []
    for pixels, result in zip(array(given[:MOST_PICTURES]), values, strict=False):
        seen = image_of(pixels, "input") if pixels.ndim == 3 else Picture(pixels.T, label="input")
        if output.classes:
            made = Picture(result.argmax(0), "labels", label="mask", under=seen)
        else:
            made = (
                image_of(result, "result")
                if result.ndim == 3
                else Picture(result.T, label="result")
            )
        shown += [seen, made]
    return Tiles("Prediction", "the input as the model sees it, and the result", shown, 2)


def forecast_chart(probed: ProbedNetwork, output: Terminal, window: Array, values: Array) -> Chart:
    """The first target's last steps, and where the model says that it goes."""
    names, horizon = feature_names(probed, output), probed.dataset.encoding.targets.horizon
    name = names[0].rpartition("+")[0]
    past = window[:, feature_names(probed, probed.signature.inputs[0]).index(name)]
    ahead = values[: len(names) : len(names) // horizon]
    series = [
        Series("given", np.arange(1 - len(past), 1), past),
        Series("forecast", np.arange(1, horizon + 1), ahead, "marked", 1),
    ]
    return Chart(f"Forecast of {name}", "", Axis("steps ahead", whole=True), Axis(), series)

"""Plots and tables that several kinds of target share."""

from collections.abc import Sequence

import numpy as np

from layerloom.figures.kinds import STRONG, Axis, Chart, Picture, Series, Table, Tiles, image_of
from layerloom.runtime.model.source import Array
from layerloom.scoring.metrics import Tally
from layerloom.scoring.target import Tried

MOST_CLASSES, MOST_CURVES, MOST_POINTS, MOST_PICTURES = 200, 10, 1500, 8
_MOST_BARS = 8


def percent(share: float) -> str:
    return f"{share:.1%}" if share >= 0 else "–"


def per_class(tally: Tally, names: Sequence[str], noun: str = "class") -> Table:
    columns = tally.precision, tally.recall, tally.f1
    rows = [
        [
            name if name.strip() else repr(name),
            *(percent(each[index]) for each in columns),
            f"{tally.true[index]:,.0f}",
        ]
        for index, name in enumerate(names[:MOST_CLASSES])
    ]
    return Table(f"Each {noun}", "", [noun, "precision", "recall", "F1", "count"], rows)


def probability_bars(title: str, note: str, names: Sequence[str], values: Array) -> Chart:
    order = np.argsort(-values, kind="stable")[:_MOST_BARS]
    x = Axis("probability", percent=True, limits=(0, 1))
    bars = Series("probability", values[order], np.arange(len(order)), "bars", legend="")
    return Chart(title, note, x, Axis(names=tuple(names[each] for each in order)), [bars])


def band(name: str, x: Array, low: Array, high: Array, colour: int) -> Series:
    return Series(name, np.append(x, x[::-1]), np.append(low, high[::-1]), "band", colour)


def error_bars(low: Array, high: Array) -> Series:
    """Across bars that lie at 0, 1, 2, ..."""
    ends, places = np.column_stack([low, high]).ravel(), np.arange(len(low)).repeat(2)
    return Series("spread", ends, places, "whiskers", STRONG, "")


def listing(field: str, tried: Tried, header: list[str], rows: list[list[str]]) -> Table:
    cells = [[name, *row] for name, row in zip(tried.names, rows, strict=False)]
    return Table(f"Predictions of {field}", tried.note, ["sample", *header], cells)


def picture_of(values: Array, label: str) -> Picture:
    """An image, or a series with its steps across."""
    return image_of(values, label) if values.ndim == 3 else Picture(values.T, label=label)


def beside_inputs(pairs: Sequence[tuple[Picture, Picture]]) -> Tiles:
    pictures = [each for pair in pairs for each in pair]
    return Tiles("Prediction", "the input as the model sees it, and the result", pictures, 2)

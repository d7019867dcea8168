"""Samples as people know them: pictures, words and named numbers."""

import math

import numpy as np

from layerloom.figures.kinds import format_number
from layerloom.inspection.probed_network import ProbedNetwork
from layerloom.runtime.kinds.table.dates import PERIODS, TREND
from layerloom.runtime.kinds.table.encoders import ColumnsEncoder
from layerloom.runtime.kinds.text.encoders import TokenEncoder
from layerloom.runtime.model.encoding import Encoder
from layerloom.runtime.model.signature import Terminal
from layerloom.runtime.model.source import Array
from layerloom.scoring import target
from layerloom.scoring.kinds import kind_for

_MOST_TAGS = 100
_MOST_VALUES = 12
_DATE_STEP = 600  # seconds


def feature_names(probed: ProbedNetwork, terminal: Terminal) -> list[str]:
    return target.feature_names(terminal, probed.dataset.encoding)


def tokens_of(probed: ProbedNetwork, row: int, terminal: Terminal | None = None) -> list[str]:
    """Empty unless the input is a text or embedded categories."""
    terminal = terminal or probed.signature.inputs[0]
    encoder = probed.dataset.encoding.fields[terminal.field]
    if not (names := encoder.token_names()):
        return []
    tokens = probed.dataset.fields[terminal.field][row]
    return [names[each] for each in (np.trim_zeros(tokens, "b") if encoder.is_padded else tokens)]


def summary_of(probed: ProbedNetwork, row: int) -> str:
    """The sample's text or first values, in one line."""
    parts = []
    for terminal in probed.signature.inputs if probed.session.batching.repeats_shapes else []:
        values = probed.dataset.fields[terminal.field][row]
        if isinstance(encoder := probed.dataset.encoding.fields[terminal.field], TokenEncoder):
            if encoder.column_names():  # or else it follows from another field
                parts.append(encoder.spelled(values[values > 0].tolist()).replace("\n", "↵"))
        elif tokens := tokens_of(probed, row, terminal):
            text = (" " if max(map(len, tokens)) > 1 else "").join(tokens)
            parts.append(text.replace("\n", "↵"))
        elif len(terminal.shape) == 1 or terminal.layout == "steps":
            latest = values[-1] if terminal.layout == "steps" else values
            named = dict(zip(feature_names(probed, terminal), latest.tolist(), strict=True))
            flags = np.zeros(len(latest), bool)
            flags[encoder.one_hot()] = True
            dates = _dates(encoder, named)
            texts = (
                dates.get(name, name if is_flag else f"{name} {format_number(value, 4)}")
                for (name, value), is_flag in zip(named.items(), flags, strict=False)
                # What stands in for a missing number is not the sample's own.
                if (value or not is_flag) and not named.get(f"{name} is missing")
            )
            shown = list(filter(None, texts))
            parts.append(
                ", ".join(shown[:_MOST_VALUES] + (["…"] if len(shown) > _MOST_VALUES else []))
            )
    return " · ".join(parts)


def _dates(encoder: Encoder, values: dict[str, float]) -> dict[str, str]:
    """What to show for each feature of a date: the day for its trend, and nothing for cycles."""
    shown: dict[str, str] = {}
    for column in encoder.columns if isinstance(encoder, ColumnsEncoder) else []:
        if column.date_parts is None:
            continue
        names, gap = column.feature_names(), f"{column.name} is missing"
        shown |= {name: "" for name in names if name != gap}
        if TREND in column.date_parts and not values.get(gap):
            # As 32 bits of years, midnight can be a minute or two early.
            seconds = round(values[names[0]] * PERIODS["year"] / _DATE_STEP) * _DATE_STEP
            shown[names[0]] = f"{column.name} {np.datetime64(seconds, 's').astype('M8[D]')}"
    return shown


def groups_of(probed: ProbedNetwork, rows: Array) -> dict[str, Array]:
    """Which of these rows belong together: by the data's target, or else by its tags."""
    dataset = probed.dataset
    for field in (each for each in dataset.schema.fields if each.role == "target"):
        if groups := kind_for(field).groups(field, dataset.fields[field.name][rows]):
            return groups
    if tags := dataset.tags:
        return {name: tags.codes[rows] == n for n, name in enumerate(tags.values[:_MOST_TAGS])}
    return {"": np.ones(len(rows), bool)}


def squared(values: Array) -> Array:
    """A list of values folded into a square, so that it can be a picture."""
    side = math.ceil(math.sqrt(len(values)))
    rows = math.ceil(len(values) / side)
    return np.append(values, np.full(rows * side - len(values), values.min())).reshape(rows, side)

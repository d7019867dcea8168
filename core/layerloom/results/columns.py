"""How a table's columns act on the answer: their importance, effects and contributions."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from layerloom.figures.kinds import MUTED, Axis, Chart, Series, format_number
from layerloom.inspection.probed_network import ProbedNetwork, array
from layerloom.runtime.base.errors import UserError, listed
from layerloom.runtime.fit.splits import epoch_order
from layerloom.runtime.model.calling import Batch, batch_loss
from layerloom.runtime.model.source import Array
from layerloom.scoring.charts import MOST_CURVES, error_bars
from layerloom.scoring.target import feature_names

_WORK = 6_000_000_000  # multiply-adds
_FEWEST_ROWS, _MOST_ROWS, _REPEATS = 64, 2000, 5
_MOST_COLUMNS, _MOST_SHOWN = 300, 12
_GRID, _INDIVIDUALS, _MOST_CATEGORIES = 20, 30, 30
_BACKGROUND = 32


class Place(NamedTuple):
    """Where a column's features lie in an input."""

    column: Any  # as its encoder has it
    input: str
    span: slice
    is_token: bool


def places(probed: ProbedNetwork) -> dict[str, Place]:
    """Empty unless the network reads a table."""
    found = {each.column.name: each for each in _places(probed)}
    return found if probed.session.batching.by_rows and len(found) <= _MOST_COLUMNS else {}


@torch.no_grad()
def importance(probed: ProbedNetwork, rows: Array) -> Chart | None:
    """How much worse the loss gets when one column is shuffled."""
    if len(columns := places(probed)) < 2:
        return None
    batch = _some(probed, rows, len(columns) * _REPEATS)
    module, signature = probed.module.eval(), probed.signature
    orders = [epoch_order(np.arange(probed.session.size_of(batch)), 0, n) for n in range(_REPEATS)]
    intact, rises = batch_loss(module, signature, batch).item(), np.zeros((len(columns), _REPEATS))
    for number, place in enumerate(columns.values()):
        for repeat, order in enumerate(orders):
            changed = _with(batch, place, batch[place.input][..., place.span][order])
            rises[number, repeat] = batch_loss(module, signature, changed).item() - intact
    first = np.argsort(-rises.mean(1), kind="stable")[:_MOST_SHOWN]
    means, spreads, names = rises.mean(1)[first], rises.std(1)[first], list(columns)
    part = f"the first {len(first)} of {len(names)} columns; " if len(names) > len(first) else ""
    return Chart(
        "Permutation importance",
        f"{part}± the deviation over {_REPEATS} shuffles",
        Axis("rise in the loss when shuffled"),
        Axis(names=tuple(names[each] for each in first)),
        [
            Series("rise", means, np.arange(len(first)), "bars", legend=""),
            error_bars(means - spreads, means + spreads),
        ],
    )


def with_effects(probed: ProbedNetwork) -> list[str]:
    """The columns whose effect can be drawn: numbers, and categories that are not embedded."""
    if not (probed.dataset.kind.samples_are_rows and _answers(probed)):
        return []
    found = places(probed).items()
    return [name for name, p in found if not p.is_token and p.column.date_parts is None]


@torch.no_grad()
def effect(probed: ProbedNetwork, rows: Array, name: str) -> Chart:
    """Partial dependence: the mean answer if every sample had this value, and some samples' own."""
    if name not in (known := with_effects(probed)):
        raise UserError(f"There is no effect of {name!r} to draw. Choose from {listed(known)}.")
    place, batch = places(probed)[name], _some(probed, rows, _GRID * _MOST_SHOWN)
    given, categories = array(batch[place.input][:, place.span]), place.column.categories
    if categories:
        common = np.sort(np.argsort(-given.sum(0), kind="stable")[:_MOST_CATEGORIES])
        x, settings = np.arange(len(common)), np.eye(len(categories))[common]
        across = Axis(name, names=tuple(categories[each] for each in common))
    else:
        x = _grid(given[~given[:, 1:].any(1), 0])  # without those that are flagged as missing
        settings = np.pad(x[:, None], ((0, 0), (0, given.shape[1] - 1)))
        x, across = x + place.column.origin, Axis(name)
    values = (torch.tensor(each).to(batch[place.input]) for each in settings)
    answers = np.stack([_predicted(probed, _with(batch, place, each)) for each in values])
    labels, style = _answers(probed), "marked" if len(x) < _GRID else "thick"
    shown = (
        [1] if len(probed.signature.outputs[0].classes) == 2 else range(len(labels))[:MOST_CURVES]
    )
    series = [
        Series(f"sample {n + 1}", x, answers[:, n, shown[0]], "faint", MUTED, "")
        for n in range(min(_INDIVIDUALS, answers.shape[1]) if len(shown) == 1 else 0)
    ]
    caption = "the mean, and single samples in grey" if series else "the mean over the samples"
    series += [
        Series(labels[n], x, answers[..., n].mean(1), style, n, None if shown[1:] else "")  # type: ignore[arg-type]
        for n in shown
    ]
    up = Axis("predicted" if shown[1:] else labels[shown[0]])
    return Chart(f"Effect of {name}", caption, across, up, series)


def background(probed: ProbedNetwork) -> dict[str, Array]:
    """A few training rows, which `contributions` measures from."""
    if not with_effects(probed) or len(places(probed)) < 2:
        return {}
    batch = probed.session.batch(epoch_order(probed.dataset.splits.train, 0, 0)[:_BACKGROUND])
    return {each.input: batch[each.input].cpu().numpy() for each in places(probed).values()}


@torch.no_grad()
def contributions(probed: ProbedNetwork, row: Batch, others: Mapping[str, Array]) -> Chart:
    """Shapley values, by turning other rows into this one a column at a time, in random orders."""
    columns, count = places(probed), len(next(iter(others.values())))
    orders = np.array([epoch_order(np.arange(len(columns)), 0, n) for n in range(count)])
    turns = np.vstack([orders, len(columns) - 1 - orders])  # Each order also runs backwards.
    own = {name: each.expand(2 * count, *each.shape[1:]) for name, each in row.items()}
    batch = own | {n: torch.tensor(np.vstack([v, v])).to(row[n]) for n, v in others.items()}
    output, ours = probed.signature.outputs[0], _predicted(probed, row)
    if output.classes:
        shown = int(output.decide(ours)[0])
    else:
        shown = int(ours.argmax()) if output.label_names else 0
    answers = [_predicted(probed, batch)[:, shown]]
    for turn in range(len(columns)):
        for number, place in enumerate(columns.values()):
            due = torch.from_numpy(turns[:, number] == turn)
            batch[place.input][due, place.span] = row[place.input][0, place.span]
        answers.append(_predicted(probed, batch)[:, shown])
    shares = np.take_along_axis(np.diff(answers, axis=0).T, turns, 1).mean(0)
    first, names = np.argsort(-np.abs(shares), kind="stable")[:_MOST_SHOWN], list(columns)
    series = [
        Series(name, shares[first][side], np.flatnonzero(side), "bars", colour)
        for name, side, colour in (
            ("raises", shares[first] >= 0, 1),
            ("lowers", shares[first] < 0, 0),
        )
    ]
    usual, now = (format_number(each) for each in (answers[0].mean(), ours[0, shown]))
    x, y = Axis(f"change in {_answers(probed)[shown]}"), Axis(names=tuple(names[n] for n in first))
    return Chart("What each column contributes", f"from {usual} on average to {now}", x, y, series)


def _places(probed: ProbedNetwork) -> Iterator[Place]:
    for terminal in probed.signature.inputs:
        columns = getattr(probed.dataset.encoding.fields.get(terminal.field), "columns", [])
        widths = [1 if terminal.vocabulary else len(each.feature_names()) for each in columns]
        if sum(widths) == terminal.shape[-1]:  # or else they are the steps of a series
            for column, width, end in zip(columns, widths, np.cumsum(widths), strict=True):
                yield Place(
                    column, terminal.name, slice(end - width, end), bool(terminal.vocabulary)
                )


def _answers(probed: ProbedNetwork) -> list[str]:
    """What the first Output's values are; nothing, unless they are one list of its target's."""
    if not probed.signature.outputs:
        return []
    output, encoding = probed.signature.outputs[0], probed.dataset.encoding
    if probed.structure.analysis.reconstructs or len(output.shape) + bool(output.classes) != 1:
        return []
    if names := output.classes or output.label_names:
        return [f"probability of {output.field} = {each}" for each in names]
    return [f"predicted {each}" for each in feature_names(output, encoding)]


def _some(probed: ProbedNetwork, rows: Array, passes: int) -> Batch:
    count = probed.affordable(_WORK // passes, _FEWEST_ROWS, _MOST_ROWS)
    return probed.session.batch(epoch_order(rows, 0, 0)[:count])


def _with(batch: Batch, place: Place, values: Tensor) -> Batch:
    changed = batch[place.input].clone()
    changed[..., place.span] = values
    return batch | {place.input: changed}


def _predicted(probed: ProbedNetwork, batch: Batch) -> Array:
    probed.module.eval()
    return array(probed.predict(probed.signature.inputs_in(batch))[0])


def _grid(values: Array) -> Array:
    """Each value if there are few, and else even steps through the middle 90%."""
    distinct = np.unique(values).astype(float) if len(values) else np.zeros(1)
    if len(distinct) < _GRID:
        return distinct
    low, high = np.quantile(values, [0.05, 0.95])
    if low == high:
        low, high = distinct[0], distinct[-1]
    return np.linspace(float(low), float(high), _GRID)

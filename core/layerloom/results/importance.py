"""Permutation importance: how much worse the loss gets when one column is shuffled."""

from collections.abc import Iterator

import numpy as np
import torch

from layerloom.figures.kinds import Axis, Chart, Series
from layerloom.inspection.probed_network import ProbedNetwork
from layerloom.runtime.fit.splits import epoch_order
from layerloom.runtime.model.calling import batch_loss
from layerloom.runtime.model.source import Array

_WORK = 20_000_000_000  # multiply-adds
_FEWEST_ROWS, _MOST_ROWS, _REPEATS = 64, 2000, 3
_MOST_COLUMNS, _MOST_SHOWN = 300, 12


@torch.no_grad()
def importance(probed: ProbedNetwork, rows: Array) -> Chart | None:
    """None unless the network reads a table of several columns."""
    columns = list(_columns(probed))
    if not probed.session.batching.by_rows or not 1 < len(columns) <= _MOST_COLUMNS:
        return None
    count = probed.affordable(_WORK // (len(columns) * _REPEATS), _FEWEST_ROWS, _MOST_ROWS)
    batch = probed.session.batch(epoch_order(rows, 0, 0)[:count])
    module, signature = probed.module.eval(), probed.signature
    orders = [
        epoch_order(np.arange(probed.session.size_of(batch)), 0, repeat)
        for repeat in range(_REPEATS)
    ]
    intact, rises = batch_loss(module, signature, batch).item(), np.zeros(len(columns))
    for number, (_, name, span) in enumerate(columns):
        for order in orders:
            shuffled = batch[name].clone()
            shuffled[..., span] = batch[name][..., span][order]
            changed = batch | {name: shuffled}
            rises[number] += (batch_loss(module, signature, changed).item() - intact) / _REPEATS
    first = np.argsort(-rises, kind="stable")[:_MOST_SHOWN]
    return Chart(
        "Permutation importance",
        f"the first {len(first)} of {len(columns)} columns" * (len(columns) > len(first)),
        Axis("rise in the loss when shuffled"),
        Axis(names=tuple(columns[each][0] for each in first)),
        [Series("rise", rises[first], np.arange(len(first)), "bars", legend="")],
    )


def _columns(probed: ProbedNetwork) -> Iterator[tuple[str, str, slice]]:
    """Each column's name, its input, and its features there, which are shuffled together."""
    for terminal in probed.signature.inputs:
        columns = getattr(probed.dataset.encoding.fields[terminal.field], "columns", [])
        widths = [1 if terminal.vocabulary else len(each.feature_names()) for each in columns]
        if sum(widths) == terminal.shape[-1]:  # or else they are the steps of a series
            for column, width, end in zip(columns, widths, np.cumsum(widths), strict=True):
                yield column.name, terminal.name, slice(end - width, end)

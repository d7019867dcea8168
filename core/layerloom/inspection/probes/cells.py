"""The states and gates of a recurrent layer, which torch's kernel hides."""

from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from layerloom.analysis.places import Place
from layerloom.figures.explanations.cell import Cell
from layerloom.figures.kinds import STRONG, Axis, Chart, Picture, Series
from layerloom.inspection.calls import call_of
from layerloom.inspection.probed_network import ProbedNetwork, array
from layerloom.inspection.samples import tokens_of
from layerloom.inspection.structure import RECURRENT
from layerloom.runtime.model.source import Array
from layerloom.training.monitor import Watch

_UNITS_SHOWN = 16
_NOT_IN_BANDS = ("candidate", "from the input", "from the state")


def states(probed: ProbedNetwork, watch: Watch) -> Chart:
    place, found, _ = _insides(probed, watch)
    found = {name: each for name, each in found.items() if name not in _NOT_IN_BANDS}
    bands = np.concatenate([each.T for each in found.values()])
    ends, borders = (0.5, bands.shape[1] + 0.5), np.arange(len(found) - 1) + 0.5
    lines = Series("", np.tile(ends, len(borders)), borders.repeat(2), "links", STRONG, "")
    return Chart(
        f"States and gates of {place.name}",
        f"{len(bands) // len(found)} units · {_which(probed, place, watch)}",
        Axis("step", whole=True, limits=ends),
        Axis(names=tuple(found)),
        [lines] if len(borders) else [],
        Picture(bands, "diverging", (-1, 1), "value"),
    )


def cell(probed: ProbedNetwork, watch: Watch) -> Cell:
    place, found, first = _insides(probed, watch)
    length, tokens = len(found["hidden"]), tokens_of(probed, probed.row(watch.sample))
    tokens = tokens if len(tokens) == length else [f"step {n + 1}" for n in range(length)]
    shown = [
        each.replace("\n", "↵").replace(" ", "␣") if len(each) == 1 else each for each in tokens
    ]
    kind: Any = place.step.layer.title
    activation = getattr(place.step.layer, "activation", "tanh")
    return Cell(place.name, _which(probed, place, watch), kind, shown, found, first, activation)


def _which(probed: ProbedNetwork, place: Place, watch: Watch) -> str:
    layer = place.step.layer
    parts = ["first layer"] if getattr(layer, "layers", 1) > 1 else []
    parts += ["forwards"] if getattr(layer, "bidirectional", False) else []
    return " · ".join([*parts, probed.describe(watch.sample)])


def _insides(probed: ProbedNetwork, watch: Watch) -> tuple[Place, dict[str, Array], Array]:
    """Steps × the first units of each state and gate; and the hidden state that it starts from."""
    place = probed.selected(watch.node, probed.structure.of_kind(*RECURRENT))
    inputs = probed.inputs([probed.row(watch.sample)])
    layer, (given, *state), _ = call_of(probed, place, nn.RNNBase, inputs)
    first = given.new_zeros(layer.hidden_size)
    if state and state[0] is not None:
        first = (state[0][0] if isinstance(state[0], tuple) else state[0])[0, 0]
    found = _unrolled(layer, given[0, : probed.length(place.step.given, watch.sample)], first)
    return place, {name: array(e[:, :_UNITS_SHOWN]) for name, e in found.items()}, array(first)


def _unrolled(layer: Any, steps: Tensor, hidden: Tensor) -> dict[str, Tensor]:
    cell, moments = torch.zeros_like(hidden), []
    for now in F.linear(steps, layer.weight_ih_l0, layer.bias_ih_l0):
        before = F.linear(hidden, layer.weight_hh_l0, layer.bias_hh_l0)
        if isinstance(layer, nn.LSTM):
            write, keep, new, read = (now + before).chunk(4)
            write, keep, new, read = write.sigmoid(), keep.sigmoid(), new.tanh(), read.sigmoid()
            cell = keep * cell + write * new
            hidden = read * cell.tanh()
            parts = {"cell": cell, "input gate": write, "forget gate": keep, "output gate": read}
            parts["candidate"] = new
        elif isinstance(layer, nn.GRU):
            reset, keep, _ = (now + before).sigmoid().chunk(3)
            now, before = now.chunk(3)[2], before.chunk(3)[2]
            new = (now + reset * before).tanh()
            hidden = keep * hidden + (1 - keep) * new
            parts = {"reset gate": reset, "update gate": keep, "candidate": new}
            parts |= {"from the input": now, "from the state": before}
        else:
            hidden = getattr(torch, layer.nonlinearity)(now + before)
            parts = {"from the input": now, "from the state": before}
        moments.append({"hidden": hidden, **parts})
    return {name: torch.stack([each[name] for each in moments]) for name in moments[0]}

"""What a forecasting model takes from the training data, besides its scaling."""

from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import nn

from ...model.batching import Fields, batching_for
from ...model.calling import raw_outputs
from ...model.signature import Signature
from ...model.source import Array
from .least_squares import correction, shifts_in, smoother

if TYPE_CHECKING:
    from .encoders import WindowEncoder

_MOST_WINDOWS, _BATCH = 6000, 128
_LONGEST, _RECENT, _MOST_FEATURES = 400, 4, 600  # steps, steps, and those of one regression


@torch.no_grad()
def start(
    past: "WindowEncoder", model: nn.Module, signature: Signature, fields: Fields, rows: Array
) -> None:
    given, output = signature.inputs[0], signature.outputs[0]
    if not past.horizon or output.shape != [past.series * past.horizon]:
        return
    if given.scaling == output.scaling != "none":
        # On one scale, a value of the window can stand for a forecast.
        for ours, theirs in zip(output.buffers, given.buffers, strict=True):
            model.get_buffer(ours).copy_(
                model.get_buffer(theirs)[: past.series].repeat(past.horizon)
            )
    shape = output.shape[0], np.prod(given.shape)
    for layer in () if output.has_deviation else model.modules():
        if type(layer).__name__ == "LinearForecast" and layer.get_buffer("weight").shape == shape:
            _fit(model.eval(), layer, signature, fields, rows, past)
    model.train()


def _fit(
    model: nn.Module,
    layer: nn.Module,
    signature: Signature,
    fields: Fields,
    rows: Array,
    past: "WindowEncoder",
) -> None:
    rows = rows[np.argsort(fields[f"{signature.inputs[0].field}.times"][rows], kind="stable")]
    gap = past.horizon * past.series_count
    if len(rows) > _MOST_WINDOWS:
        rows = rows[np.sort(np.random.default_rng(0).permutation(len(rows))[:_MOST_WINDOWS])]
    units, size = layer.get_buffer("weight").shape
    places = np.arange(size).reshape(past.window, -1)
    owns, others = places[-_LONGEST:, : past.series].T, _other_groups(places, past)
    used = np.unique(np.concatenate([*owns, *others]))
    values, errors, gains = _measured(model, layer, signature, fields, rows, used)
    weights = np.zeros((size + 1, units))  # The last row is the bias.
    values = np.column_stack([values, np.ones(len(rows))])
    used = np.append(used, size)
    for own in owns:
        values[:, np.searchsorted(used, own)] -= values[:, np.searchsorted(used, own[-1:])]
    for number, own in enumerate(owns):
        steps = slice(number, None, past.series)
        scaled, left = values * gains[:, number, None], errors[:, steps]
        own_columns = np.searchsorted(used, own)
        weights[own, steps] = smoother(scaled[:, own_columns], left, past.seasons)
        left = left - scaled[:, own_columns] @ weights[own, steps]
        shifts = np.zeros((len(own) - 1, len(used)))
        shifts[:, own_columns] = shifts_in(scaled[:, own_columns])
        for group in [used[-1:], own, *others]:
            features = scaled[:, columns := np.searchsorted(used, group)]
            found = correction(features, left, shifts[:, columns], gap)
            weights[group, steps] += found
            left = left - features @ found
    for own in owns:  # The weights are for changes from the last step.
        weights[own[-1]] = -weights[own[:-1]].sum(0)
    layer.get_buffer("weight").copy_(torch.from_numpy(weights[:-1].T))
    layer.get_buffer("bias").copy_(torch.from_numpy(weights[-1]))


def _other_groups(places: Array, past: "WindowEncoder") -> list[Array]:
    """Sets of the window's values that may say more, the likeliest first."""
    known = places.shape[1] - len(past.names_ahead())
    ahead = [
        places[-steps:, column]
        for steps in (past.horizon, _LONGEST)
        for column in range(known, places.shape[1])
    ]
    names = past.feature_names()
    calendar = [n for n, name in enumerate(names[:known]) if name.endswith((" sin", " cos"))]
    groups = [*ahead, places[-1, calendar], places[-1], places[-_RECENT:].ravel()]
    return [each for each in groups if 0 < len(each) <= _MOST_FEATURES and places.shape[1] > 1]


def _measured(
    model: nn.Module,
    layer: nn.Module,
    signature: Signature,
    fields: Fields,
    rows: Array,
    used: Array,
) -> list[Array]:
    """What the layer gets, the model's errors without it, and how much it moves the answer."""
    batching, output = batching_for(signature, fields), signature.outputs[0]
    shift, scale = map(model.get_buffer, output.buffers)
    seen: list[torch.Tensor] = []
    hook = layer.register_forward_pre_hook(lambda _, given: seen.append(given[0].flatten(1)))
    parts = []
    for some in np.split(rows, range(_BATCH, len(rows), _BATCH)):
        batch = {name: torch.from_numpy(each) for name, each in batching.batch(some).items()}
        answers = []
        for bias in (1, 0):
            layer.get_buffer("bias").fill_(bias)
            answers.append(raw_outputs(model, signature.inputs_in(batch))[0])
        errors = (batch[output.name] - shift) / scale - answers[1]
        parts.append([seen[-1][:, used], errors, answers[0] - answers[1]])
        seen.clear()
    hook.remove()
    return [torch.cat(each).double().numpy() for each in zip(*parts, strict=True)]

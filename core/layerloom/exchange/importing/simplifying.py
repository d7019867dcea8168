"""Merge drafts that one node stands for, as a person would have drawn it."""

from collections import Counter

import torch
from torch import Tensor

from layerloom.exchange.importing.drafts import Draft, upstream
from layerloom.layers import LAYERS
from layerloom.layers.terminals import Output


def simplified(drafts: list[Draft], unscaling: list[Draft]) -> list[Draft]:
    """Inputs, and the Outputs in `unscaling`, take over any fixed shift and scale beside them."""
    outputs = [each for each in drafts if each.type == Output.key]
    drafts = _live(drafts, outputs)
    readers = Counter(source for each in drafts for source in each.sources)
    for draft in (each for each in drafts if each.sources):
        if readers[source := draft.sources[0]] == 1 and _merged(source, draft):
            readers[source] = readers[draft]
            for each in drafts:
                each.sources = [source if other is draft else other for other in each.sources]
    for output in unscaling:
        while found := _affine(output.sources[0]):
            factor, offset = found
            shift, scale = output.tensors.values() or (0, 1)
            output.tensors = {"shift": shift + scale * offset, "scale": scale * factor}
            output.sources = list(output.sources[0].sources)
    return _live(drafts, outputs)


def last_width(output: Draft) -> Draft | None:
    """The layer whose width an Output's target could set."""
    draft = output.sources[0]
    while LAYERS[draft.type].keeps_width and len(draft.sources) == 1:
        draft = draft.sources[0]
    return draft if LAYERS[draft.type].width_setting else None


def _live(drafts: list[Draft], outputs: list[Draft]) -> list[Draft]:
    needed = upstream(outputs)
    return [each for each in drafts if each in needed]


def _merged(source: Draft, draft: Draft) -> bool:
    if draft.type == "pick_step":
        summary = "both ends" if source.settings.get("bidirectional") else "last"
        if source.settings.get("gives") != "every step" or draft.settings["step"] != summary:
            return False
        source.settings["gives"], source.gives = "last step", draft.gives
        return True
    if source.type == "linear" and draft.type == "offset" and not source.settings["bias"]:
        if draft.settings["each"] != "channel":
            return False
        source.settings["bias"], source.tensors["bias"] = True, draft.tensors["weight"].flatten()
        return True
    if source.sources or not (found := _affine(draft)):
        return False
    factor, offset = found
    shift, scale = source.tensors.values() or (0, 1)
    source.tensors = {"shift": shift - scale * offset / factor, "scale": scale / factor}
    source.settings["scaling"] = "standard"
    return True


def _affine(draft: Draft) -> tuple[Tensor, Tensor] | None:
    """Each channel's factor and offset, if it is fixed and can be undone."""
    ones, settings = torch.ones(draft.gives.width, dtype=torch.float64), draft.settings
    if draft.type == "scale":
        found = ones * settings["factor"], ones * settings.get("offset", 0)
    elif (
        draft.type in ("gain", "offset") and settings["each"] == "channel" and "frozen" in settings
    ):
        weights = draft.tensors["weight"].flatten().double()
        found = (weights, 0 * ones) if draft.type == "gain" else (ones, weights)
    else:
        return None
    return found if found[0].all() else None

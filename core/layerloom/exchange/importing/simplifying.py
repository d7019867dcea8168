"""Merge drafts that one node stands for, as a person would have drawn it."""

from collections import Counter

import torch
from torch import Tensor

from layerloom.exchange.importing.arranging import covering
from layerloom.exchange.importing.drafts import Builder, Draft, Value, upstream
from layerloom.layers.tensor_type import TensorType
from layerloom.layers.terminals import Input, Output

_FIXED = "fixed_gain", "fixed_offset"


def simplified(drafts: list[Draft], unscaling: list[Draft]) -> list[Draft]:
    """Inputs, and the Outputs in `unscaling`, take over any fixed shift and scale beside them."""
    outputs = [each for each in drafts if each.type == Output.key]
    drafts = _live(drafts, outputs)
    readers = Counter(source for each in drafts for source in each.sources)
    for draft in (each for each in drafts if each.type == "linear"):
        _take_in_attention(draft, readers)
    for draft in (each for each in drafts if each.sources):
        if readers[source := draft.sources[0]] == 1 and _merged(source, draft):
            readers[source] = readers[draft]
            for each in drafts:
                each.sources = [source if other is draft else other for other in each.sources]
    for output in unscaling:
        _take_scaling(output)
    return _live(drafts, outputs)


def _take_in_attention(last: Draft, readers: Counter[Draft]) -> None:
    """With the Linear layers before and after it, Dot-product attention is Multi-head attention."""
    (attention,) = last.sources
    first = attention.sources
    layers = [*first, last]
    if attention.type != "dot_product_attention" or attention.settings["scale"] != "auto":
        return
    if any(each.type != "linear" or readers[each] > 1 for each in first) or readers[attention] > 1:
        return
    (source,) = first[0].sources
    widths = {each.gives.width for each in (source, *layers)}
    frozen = {"frozen" in each.settings for each in layers}
    if len(widths) > 1 or len(frozen) > 1 or any(each.sources != [source] for each in first):
        return
    tensors = {
        "in_proj_weight": torch.cat([each.tensors["weight"] for each in first]),
        "out_proj.weight": last.tensors["weight"],
    }
    if has_bias := any(each.settings["bias"] for each in layers):
        *before, after = (
            each.tensors.get("bias", torch.zeros(source.gives.width)) for each in layers
        )
        tensors |= {"in_proj_bias": torch.cat(before), "out_proj.bias": after}
    settings = {name: attention.settings[name] for name in ("heads", "causal", "dropout")}
    last.type, last.sources, last.tensors = "attention", [source], tensors
    last.settings = settings | {"bias": has_bias} | ({"frozen": True} if frozen.pop() else {})
    last.calls = tuple(call for call in last.calls if all(call in e.calls for e in layers))


def _take_scaling(output: Draft) -> None:
    reader = output.sources[0] if output.sources[0].type == "reshape" else output
    while found := _affine(source := reader.sources[0]):
        if reader is not output and source.type != "scale":
            return  # The channels are others after the Reshape.
        factor, offset = (
            found if reader is output else (e[0].expand(output.gives.width) for e in found)
        )
        shift, scale = output.tensors.values() or (0, 1)
        output.tensors = {"shift": shift + scale * offset, "scale": scale * factor}
        reader.sources = list(source.sources)


def picking_early(builder: Builder, answer: Value) -> Value:
    """If the only answer is one step of several, take that step before the layers for each step."""
    answer = covering(builder, answer)
    pick = last = answer.draft
    reader = None
    while pick.settings.get("step") in ("first", "last") and _is_stepwise(layer := pick.sources[0]):
        pick.sources, layer.sources = layer.sources, [pick]
        pick.gives, layer.gives = TensorType((pick.sources[0].gives.width,)), pick.gives
        pick.calls = layer.calls[: -1 if layer.calls and layer.calls[-1].is_layer else None]
        builder.drafts.remove(pick)
        builder.drafts.insert(builder.drafts.index(layer), pick)
        if reader:
            reader.sources = [layer]
        last, reader = last if reader else layer, layer
    return Value(last, answer.index)


def _is_stepwise(draft: Draft) -> bool:
    kinds = ("linear", "dropout", "relu", "sigmoid", "tanh")
    return draft.type in kinds and draft.gives.layout == "steps" == draft.sources[0].gives.layout


def unfreeze_if_all_frozen(drafts: list[Draft]) -> None:
    """A model that was frozen for predicting is imported to be trained."""
    layers = [
        each
        for each in drafts
        if each.tensors and each.type not in (Input.key, Output.key, *_FIXED)
    ]
    if all("frozen" in each.settings for each in layers):
        for each in layers:
            del each.settings["frozen"]


def follow_target(output: Draft) -> None:
    """Let the last layer take its width from the target, so that other classes fit."""
    draft = output.sources[0]
    states = {each.next_from for each in upstream([output])}
    while draft.layer.keeps_width and len(draft.sources) == 1 and draft not in states:
        draft = draft.sources[0]
    if name := draft.layer.width_setting:
        draft.settings[name] = "auto"


def _live(drafts: list[Draft], outputs: list[Draft]) -> list[Draft]:
    needed = upstream(outputs)
    return [each for each in drafts if each in needed]


def _merged(source: Draft, draft: Draft) -> bool:
    if draft.type == "scale" == source.type and draft.settings["factor"] == 1:
        source.settings["offset"] = source.settings.get("offset", 0) + draft.settings.get(
            "offset", 0
        )
        return True
    if draft.type == "pick_step":
        summary = "both ends" if source.settings.get("bidirectional") else "last"
        if source.settings.get("gives") != "every step" or draft.settings["step"] != summary:
            return False
        source.settings["gives"], source.gives = "last step", draft.gives
        return True
    if source.type != Input.key or not (found := _affine(draft)):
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
    elif draft.type in _FIXED and settings["each"] == "channel":
        values = draft.tensors["values"].flatten().double()
        found = (values, 0 * ones) if draft.type == "fixed_gain" else (ones, values)
    else:
        return None
    return found if found[0].all() else None

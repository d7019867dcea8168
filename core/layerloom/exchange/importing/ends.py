"""The Inputs and Outputs of an imported network, and the schema that they imply."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from layerloom.exchange.importing.arranging import covering, fronted, wire_for
from layerloom.exchange.importing.building import Built
from layerloom.exchange.importing.drafts import Builder, Draft, Value, upstream
from layerloom.exchange.importing.recording import Recording
from layerloom.layers.base import Family
from layerloom.layers.terminals import Output
from layerloom.project.graph import EXIT
from layerloom.project.schema import MAX_CLASSES, DataField

_NO_NAMES = ("x", "X", "xb", "input", "inputs", "data", "src", "args")


@dataclass(frozen=True)
class End:
    draft: Draft
    field: DataField
    result: str
    index: Tensor  # of the original's result
    wanted: Tensor  # the same elements, as the Output has them

    def expected(self, result: Tensor) -> Tensor:
        by_index = result.new_zeros(int(self.index.max()) + 1)
        by_index[self.index] = result
        return by_index[self.wanted]


def input_fields(built: Built, recording: Recording) -> list[DataField]:
    fields: list[DataField] = []
    padded = recording.recorder.is_padded or built.builder.masks_padding
    for draft in built.inputs:
        given = draft.gives
        if draft.name in _NO_NAMES and not built.inputs[1:]:
            usual = {1: "features", 3: "image"}.get(len(given.shape), "values")
            draft.name = "text" if given.vocabulary else usual
        draft.settings["field"] = draft.name if fields else ""
        if recording.is_trained and len(given.shape) != 3:
            draft.settings["scaling"] = "none"  # Its weights were made for the values as they are.
        fields.append(
            DataField(
                name=draft.name,
                role="input",
                shape=given.shape,
                layout="steps" if given.layout == "steps" else "grid",
                vocabulary=given.vocabulary,
                padded=bool(given.vocabulary and padded),
            )
        )
    return fields


def answers(results: dict[str, Value]) -> dict[str, Value]:
    """Not the codes and hidden states that a model returns beside its answer."""
    carried = {name: each for name, each in results.items() if (each.index >= 0).all()} or results
    inner = upstream([source for each in carried.values() for source in each.draft.sources])
    if all(each.draft in inner for each in carried.values()):  # A Loop's states feed each other.
        return dict([next(iter(carried.items()))])
    firsts = {each.draft: name for name, each in reversed(carried.items())}
    return {
        n: each
        for n, each in carried.items()
        if firsts[each.draft] == n and each.draft not in inner
    }


def add_output(
    builder: Builder,
    name: str,
    value: Value,
    first: DataField,
    task: str | None,
    classes: list[str],
    labels: list[str],
) -> End:
    builder.calls = ()
    value = _activated_after_loop(builder, covering(builder, value))
    returned = value.index
    if score := _two_class_score(value.draft):
        value = Value.of(builder.add("sigmoid", score))
        returned = torch.cat([value.index + len(returned), value.index], 1)
    front, last = fronted(value)[0], value.draft
    index = front.index if front.index.dim() > 1 else front.index[:, None]
    size, shape = index[0].numel(), tuple(index.shape[1:])
    gives_shares = last.type in ("softmax", "log_softmax")
    is_yes_or_no = size == 1 and (last.type == "sigmoid" or task == "classify")
    has_input_shape = shape == first.shape or (
        size == math.prod(first.shape) and 1 in (len(shape), len(first.shape))
    )
    # As many scores as features are not a reconstruction unless something narrows in between.
    narrows = first.shape[1:] or any(each.gives.size < size for each in upstream([last]))
    copies = task == "reconstruct" or (not task and narrows and not (gives_shares or is_yes_or_no))
    settings = {}
    if last.layer.family is Family.ACTIVATION:
        is_module = any(each.is_layer for each in last.calls)
        last.calls = last.calls[-1:] if is_module else ()  # out of any block
    if copies and has_input_shape and not first.vocabulary:
        field, index = first, index.reshape(-1, *first.shape)
        settings["target"] = first.name
        last = wire_for(builder, front.viewed(index), steps=first.layout == "steps")
    elif task != "regress" and (gives_shares or is_yes_or_no or _scores(last, first, task)):
        count = max(2, last.gives.width)
        names = classes if len(classes) == count else map(str, range(count))
        spatial = last.gives.spatial if size > last.gives.width else ()
        field = DataField(name=name, role="target", shape=spatial, classes=tuple(names))
        index = Value.of(last).index
        if last.gives.spatial and not spatial:
            last = builder.adapter("flatten", last)
    else:
        field = DataField(name=name, role="target", shape=shape)
        if shape == (len(labels),):
            field = field.replace(holds="labels", label_names=tuple(labels))
        last = wire_for(builder, front.viewed(index))
    output = builder.place(Draft(Output.key, settings, [last], last.gives))
    return End(output, field, name, returned, index)


def _activated_after_loop(builder: Builder, value: Value) -> Value:
    """An Output must see that its values are shares already."""
    exit = value.draft
    is_state = any(each.next_from is exit for each in builder.drafts)
    if exit.type != EXIT or is_state or exit.sources[0].type not in ("softmax", "sigmoid"):
        return value
    (activation,) = exit.sources
    exit.sources = list(activation.sources)
    return Value(builder.add(activation.type, exit), value.index)


def _two_class_score(last: Draft) -> Draft | None:
    """x, if this is sigmoid([−x, x]), as which one score for two classes is exported."""
    if last.type != "sigmoid" or last.gives.shape != (2,) or last.sources[0].type != "concatenate":
        return None
    negated, score = last.sources[0].sources
    is_negated = negated.sources == [score] and negated.settings == {"factor": -1, "offset": 0}
    return score if is_negated else None


def _scores(last: Draft, first: DataField, task: str | None) -> bool:
    """Whether it looks like a score for each class, of a sample or of each step of a text."""
    given = last.gives
    if not 2 <= given.width <= MAX_CLASSES or last.type == "sigmoid":
        return False
    if task == "classify":
        return True
    by_step = first.vocabulary and given.layout == "steps"
    is_bounded = last.layer.family is Family.ACTIVATION
    return not is_bounded and (given.size == given.width or bool(by_step))

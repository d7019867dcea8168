"""From a recorded graph to drafts. What cannot be converted leaves a marked gap."""

from dataclasses import dataclass
from typing import Any

from torch import fx

from layerloom.exchange.importing import convert_structure  # noqa: F401  (with the other tables)
from layerloom.exchange.importing.conversions import CONVERSIONS, require
from layerloom.exchange.importing.drafts import Builder, Draft, Unsupported, Value
from layerloom.exchange.importing.recording import Argument, Recording
from layerloom.layers.tensor_type import TensorType
from layerloom.layers.terminals import Input
from layerloom.project.graph import CUSTOM
from layerloom.project.schema import MAX_RANK


@dataclass
class Built:
    builder: Builder
    inputs: list[Draft]
    results: dict[str, Value | None]  # None after a gap that could not be bridged
    gaps: list[str]


def build(recording: Recording) -> Built:
    """A matrix may be channels × length or steps × features; the simpler reading is taken."""
    has_rows = any(len(each.shape) == 2 for each in recording.arguments)
    readings = [False, True] if has_rows else [False]
    options = (_build(recording, as_steps) for as_steps in readings)
    return min(options, key=lambda each: (len(each.gaps), len(each.builder.drafts)))


def _build(recording: Recording, as_steps: bool) -> Built:
    builder, nodes = Builder(recording.arguments[0].batch), list(recording.recorder.graph.nodes)
    values: dict[fx.Node, Any] = {
        node: _input(builder, each, as_steps)
        for node, each in zip(nodes, recording.arguments, strict=False)
    }
    inputs, gaps = list(builder.drafts), []
    needed = dict.fromkeys(recording.results.values())  # each with the last node that reads it
    for node in reversed(nodes):
        for source in node.all_input_nodes if node in needed else ():
            needed.setdefault(source, node)
    for node in (each for each in nodes[len(inputs) :] if each in needed):
        builder.calls, builder.shape = node.meta["calls"], node.meta.get("shape", ())
        given = [values[each] for each in node.all_input_nodes]
        for call in builder.calls:
            for name, argument in call.arguments.items():
                if isinstance(value := values.get(argument), Value):
                    value.draft.passed_as.setdefault(call, name)
        try:
            values[node] = _convert(builder, node, values)
        except Unsupported as reason:
            if str(reason):
                gaps.append(f"{_describe(node)}: it {reason}")
            values[node] = _gap(builder, node, given)
        for source in node.all_input_nodes:
            if needed[source] is node:
                del values[source]  # A large network's indices would fill the memory.
    results = {name: values[node] for name, node in recording.results.items()}
    results = {name: each if isinstance(each, Value) else None for name, each in results.items()}
    return Built(builder, inputs, results, list(dict.fromkeys(gaps)))


def _input(builder: Builder, argument: Argument, as_steps: bool) -> Value:
    is_sequence = argument.vocabulary or (as_steps and len(argument.shape) == 2)
    gives = TensorType(argument.shape, "steps" if is_sequence else "grid", argument.vocabulary)
    value = Value.of(builder.place(Draft(Input.key, {}, [], gives, name=argument.name)))
    return value.viewed(argument.as_taken(value.index))


@dataclass(frozen=True)
class _Unknown:
    """What follows from a gap, until there is a tensor with its batch first again."""

    sources: list[Draft]


def _convert(builder: Builder, node: fx.Node, values: dict[fx.Node, Any]) -> Any:
    name = node.meta["name"]
    require(name in CONVERSIONS or name == "part", "has no layer here")
    require(not any(isinstance(values[each], _Unknown) for each in node.all_input_nodes), "")
    args, kwargs = fx.map_arg((node.args, node.kwargs), values.__getitem__)
    if name == "part":
        parts, index = args
        require(index < len(parts), "gives indices or weights that no layer gives")  # type: ignore[arg-type,operator]
        return parts[index]  # type: ignore[index]
    try:
        result = CONVERSIONS[name](builder, *args, **kwargs)
    except (TypeError, AttributeError, ValueError, IndexError, RuntimeError) as error:
        raise Unsupported("is called with arguments that no layer takes") from error
    if isinstance(result, Value):
        require(result.index.shape == builder.shape, "gives another shape than the layer would")
    return result


def _gap(builder: Builder, node: fx.Node, given: list[Any]) -> Value | _Unknown:
    """An empty Custom node, after which the conversion can go on."""
    sources: list[Draft] = []
    for each in given:
        parts = each if isinstance(each, list) else [each]
        sources += (part.draft for part in parts if isinstance(part, Value))
        sources += each.sources if isinstance(each, _Unknown) else []
    sources, shape = list(dict.fromkeys(sources)), builder.shape
    if shape[:1] != (builder.batch,) or len(shape) > MAX_RANK + 1 or 0 in shape:
        return _Unknown(sources)
    gives = TensorType(shape[1:] or (1,))
    if sources and sources[0].gives.shape == gives.shape and not sources[0].gives.vocabulary:
        gives = sources[0].gives
    value = Value.of(
        builder.place(Draft(CUSTOM, {}, sources, gives, builder.calls, name=_name(node)))
    )
    return value.viewed(value.index.view(shape))


def _name(node: fx.Node) -> str:
    return str((node.all_input_nodes[0] if node.meta["name"] == "part" else node).meta["name"])


def _describe(node: fx.Node) -> str:
    calls = node.meta["calls"]
    return _name(node) + (f" in {calls[-1].path} ({calls[-1].kind})" if calls else "")

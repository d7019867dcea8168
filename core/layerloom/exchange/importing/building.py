"""From a recorded graph to drafts. What cannot be converted leaves a marked gap."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from torch import fx

from layerloom.exchange.importing import convert_attention  # noqa: F401  (with the other tables)
from layerloom.exchange.importing.conversions import CONVERSIONS, require
from layerloom.exchange.importing.convert_loops import Placing, Values, convert_loop
from layerloom.exchange.importing.drafts import Builder, Draft, Unsupported, Value
from layerloom.exchange.importing.gaps import NO_LAYER, ODD_ARGUMENTS, Gap, explained
from layerloom.exchange.importing.recording import Argument, Recording
from layerloom.exchange.importing.repetition import Loop, find_loops, is_first_state
from layerloom.layers.custom import MAX_PORTS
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
    loops = find_loops(list(recording.recorder.graph.nodes))
    options = (_build(recording, as_steps, loops) for as_steps in readings)
    return min(options, key=lambda each: (len(each.gaps), len(each.builder.drafts)))


class _MustUnroll(Exception):
    def __init__(self, loop: Loop) -> None:
        self.loop = loop


def _build(recording: Recording, as_steps: bool, loops: list[Loop]) -> Built:
    try:
        return _Building(recording, as_steps, loops).run()
    except _MustUnroll as error:
        return _build(recording, as_steps, [each for each in loops if each is not error.loop])


class _Building:
    def __init__(self, recording: Recording, as_steps: bool, loops: list[Loop]) -> None:
        self.builder, self.loops = Builder(recording.arguments[0].batch), loops
        self.nodes = list(recording.recorder.graph.nodes)
        self.results = {n: e for n, e in recording.results.items() if n not in recording.inner}
        self.values: Values = {
            node: _input(self.builder, each, as_steps)
            for node, each in zip(self.nodes, recording.arguments, strict=False)
        }
        self.columns = {node: column for loop in loops for column in loop.body for node in column}
        self.needed = self._needed()

    def _needed(self) -> set[fx.Node]:
        """A Loop runs the same nodes at every step."""
        needed, pending = set(), list(self.results.values())
        while pending:
            if (node := pending.pop()) not in needed:
                needed.add(node)
                column = self.columns.get(node, ())
                pending += column
                pending += (e for e in node.all_input_nodes if not (column and is_first_state(e)))
        return needed

    def run(self) -> Built:
        builder, values = self.builder, self.values
        inputs, gaps = list(builder.drafts), []
        ends = {loop.body[-1][-1]: loop for loop in self.loops}
        unread = Counter(source for node in self.needed for source in node.all_input_nodes)
        unread.update(self.results.values())
        for node in self.nodes[len(inputs) :]:
            if node in ends:
                values |= self._loop(ends[node])
            if node not in self.needed or node in self.columns:
                continue
            try:
                values[node] = self._convert(node, values)
            except Unsupported as reason:
                if str(reason):
                    gaps.append(node.meta.get("gap") or Gap(_name(node), str(reason), _place(node)))
                values[node] = _gap(builder, node, [values[each] for each in node.all_input_nodes])
            unread.subtract(node.all_input_nodes)
            for source in (each for each in node.all_input_nodes if not unread[each]):
                del values[source]  # A large network's indices would fill the memory.
        results = {name: values[node] for name, node in self.results.items()}
        results = {n: each if isinstance(each, Value) else None for n, each in results.items()}
        return Built(builder, inputs, results, explained(gaps))

    def _loop(self, loop: Loop) -> Values:
        own = {node for column in loop.body for node in column}
        if own.isdisjoint(self.needed):
            return {}
        read = {source for node in self.needed - own for source in node.all_input_nodes}
        read.update(self.results.values())
        try:
            return convert_loop(self.builder, loop, self.values, self.needed, read, self._convert)
        except Unsupported as error:
            raise _MustUnroll(loop) from error

    def _convert(self, node: fx.Node, values: Values, placed: Placing = tuple) -> Any:
        builder = self.builder
        builder.calls, builder.shape = placed(node.meta["calls"]), node.meta.get("shape", ())
        for call in builder.calls:
            for name, argument in call.arguments.items():
                if isinstance(value := values.get(argument), Value):
                    value.draft.passed_as.setdefault(call, name)
        return _convert(builder, node, values)


def _input(builder: Builder, argument: Argument, as_steps: bool) -> Value:
    is_sequence = argument.vocabulary or (as_steps and len(argument.shape) == 2)
    gives = TensorType(argument.shape, "steps" if is_sequence else "grid", argument.vocabulary)
    value = Value.of(builder.place(Draft(Input.key, {}, [], gives, name=argument.name)))
    return value.viewed(argument.as_taken(value.index))


@dataclass(frozen=True)
class _Unknown:
    """What follows from a gap, until there is a tensor with its batch first again."""

    sources: list[Draft]


def _convert(builder: Builder, node: fx.Node, values: Values) -> Any:
    name = node.meta["name"]
    require((name in CONVERSIONS and "gap" not in node.meta) or name == "part", NO_LAYER)
    require(not any(isinstance(values[each], _Unknown) for each in node.all_input_nodes), "")
    args, kwargs = fx.map_arg((node.args, node.kwargs), values.__getitem__)
    if name == "part":
        parts, index = args
        require(index < len(parts), "gives indices or weights that no layer gives")  # type: ignore[arg-type,operator]
        return parts[index]  # type: ignore[index]
    try:
        result = CONVERSIONS[name](builder, *args, **kwargs)
    except (TypeError, AttributeError, ValueError, IndexError, RuntimeError) as error:
        raise Unsupported(ODD_ARGUMENTS) from error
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
    settings = {"input_count": min(max(1, len(sources)), MAX_PORTS)}
    value = Value.of(
        builder.place(Draft(CUSTOM, settings, sources, gives, builder.calls, name=_name(node)))
    )
    return value.viewed(value.index.view(shape))


def _name(node: fx.Node) -> str:
    return str((node.all_input_nodes[0] if node.meta["name"] == "part" else node).meta["name"])


def _place(node: fx.Node) -> str:
    calls = node.meta["calls"]
    return f"in {calls[-1].path} ({calls[-1].kind})" if calls else ""

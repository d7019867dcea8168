"""The drafts of a Loop: its Block inputs, one step of its body, and its Block outputs."""

from collections.abc import Callable, Collection
from dataclasses import replace
from typing import Any

import torch
from torch import fx

from layerloom.exchange.importing.arranging import wire_for
from layerloom.exchange.importing.conversions import require
from layerloom.exchange.importing.drafts import Builder, Draft, Value
from layerloom.exchange.importing.recording import Call
from layerloom.exchange.importing.repetition import Column, Feed, Loop, is_first_state
from layerloom.layers.tensor_type import TensorType
from layerloom.project.graph import ENTRY, EXIT

Values = dict[fx.Node, Any]
Placing = Callable[[tuple[Call, ...]], tuple[Call, ...]]  # from a node's calls to its drafts'


def convert_loop(
    builder: Builder, loop: Loop, values: Values, needed: Collection[fx.Node],
    read: Collection[fx.Node], convert: Callable[[fx.Node, Values, Placing], Any],
) -> Values:  # fmt: skip
    """The values of the loop's nodes that are `read` after it."""
    body = [column for column in loop.body if column[-1] in needed]
    used = dict.fromkeys(source for column in body for source in column[-1].all_input_nodes)
    feeds = [loop.feeds[each] for each in used if each in loop.feeds]
    calls = next(c[-1].meta["calls"] for c in loop.body if loop.cell in c[-1].meta["calls"])
    outside = calls[: calls.index(loop.cell)]
    require(all(c[0].meta["calls"][: len(outside)] == outside for c in body), "leaves its module")
    steps = len(body[0])
    gives_all = any(node in read for column in body for node in column[:-1])
    settings: dict[str, Any] = {"gives": "every step"} if gives_all else {}
    if not any(each.reads == "each step" for each in feeds):
        settings["steps"] = steps
    own = (*outside, Call(f"{loop.cell.path} loop", f"{loop.cell.kind} loop", False, loop=settings))

    builder.calls = outside
    wires = [_wire(builder, feed, values) for feed in feeds]
    require(any(wires), "takes nothing from outside")
    builder.calls, inner = own, Values()
    for feed, wire in zip(feeds, wires, strict=True):
        inner[feed.nodes[-1]] = _entry(builder, feed, wire, values, _name(loop, feed))
    for node in (column[-1] for column in body):
        inner[node] = convert(node, inner, lambda calls: (*own, *calls[len(outside) :]))

    builder.calls, results = own, Values()
    states = {feed.carries: inner[feed.nodes[-1]].draft for feed in feeds if feed.carries}
    for column in (c for c in body if c in states or any(node in read for node in c)):
        wire = _flat(builder, inner[column[-1]])
        gives = TensorType((steps, wire.gives.size), "steps") if gives_all else wire.gives
        exit = builder.place(Draft(EXIT, {}, [wire], gives, own, name="out"))
        if state := states.get(column):
            state.next_from, exit.name = exit, f"new_{state.name}"
        results |= _by_step(exit, column)
    return results


def _flat(builder: Builder, value: Any) -> Draft:
    require(isinstance(value, Value), "carries something other than a tensor")
    return wire_for(builder, value.viewed(_as_rows(builder, value)))


def _as_rows(builder: Builder, value: Value) -> torch.Tensor:
    index = value.index
    is_list = index.numel() == builder.batch * max(1, *index.shape[1:])
    require(is_list and len(index) == builder.batch, "steps with more than a list of features")
    return index.reshape(builder.batch, -1)


def _wire(builder: Builder, feed: Feed, values: Values) -> Draft | None:
    """What the Loop's port is wired to. A state that starts from zeros needs nothing."""
    if feed.carries and is_first_state(feed.nodes[0]):
        return None
    nodes = feed.nodes if feed.reads == "each step" else feed.nodes[:1]
    given: list[Any] = [values.get(node) for node in nodes]
    first = given[0]
    require(all(isinstance(e, Value) and e.draft is first.draft for e in given), "has no sequence")
    require(not first.draft.gives.vocabulary, "takes tokens")
    if feed.reads == "the whole":
        return first.draft  # type: ignore[no-any-return]
    if feed.reads == "a state":
        return _flat(builder, first)
    index = torch.stack([_as_rows(builder, each) for each in given], 1)
    return wire_for(builder, first.viewed(index), steps=True)


def _entry(builder: Builder, feed: Feed, wire: Draft | None, values: Values, name: str) -> Value:
    settings: dict[str, Any] = {} if feed.reads == "the whole" else {"reads": feed.reads}
    entry = Draft(
        ENTRY, settings, [wire] if wire else [], TensorType((1,)), builder.calls, name=name
    )
    if wire and feed.reads == "the whole":
        return replace(values[feed.nodes[0]], draft=builder.place(replace(entry, gives=wire.gives)))  # type: ignore[no-any-return]
    shape = torch.Size(feed.nodes[-1].meta["shape"])
    entry.gives = TensorType((shape[1:].numel(),))
    if not wire:
        settings["features"] = entry.gives.size
    return Value(builder.place(entry), Value.of(entry).index.view(shape))


def _name(loop: Loop, feed: Feed) -> str:
    """That of the argument that it is to a submodule, if it is one."""
    calls = (call for column in loop.body for call in column[-1].meta["calls"] if not call.is_layer)
    node = feed.nodes[-1]
    named = (name for call in calls for name, each in call.arguments.items() if each is node)
    usual = {"a state": "state", "each step": "x", "the whole": "context"}[feed.reads]
    return next(named, usual) if feed.carries else usual


def _by_step(exit: Draft, column: Column) -> Values:
    index, shape = Value.of(exit).index, column[-1].meta["shape"]
    if not exit.gives.is_sequence:
        return {column[-1]: Value(exit, index.view(shape))}
    return {node: Value(exit, index[:, n].reshape(shape)) for n, node in enumerate(column)}

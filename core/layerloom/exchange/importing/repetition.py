"""Find the loops that a recording holds unrolled: a submodule called in steps that carry a state.

A loop is a table of nodes, with a row for each step and a column for each operation of its body.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from torch import Tensor, fx, nn
from torch.utils import _pytree as pytree

from layerloom.exchange.importing.recording import FIRST_STATE, Call

_FEWEST_STEPS = 3
_PICKING = ("getitem", "select", "narrow")
# Of the sequence's step, these only make it ready for the cell, which is done before the loop.
_PREPARING = (
    *_PICKING, "view", "reshape", "flatten", "squeeze", "unsqueeze", "contiguous", "embedding",
)  # fmt: skip

Column = tuple[fx.Node, ...]


@dataclass(frozen=True)
class Feed:
    """What one argument of the body is at each step."""

    reads: Literal["the whole", "each step", "a state"]
    nodes: Column
    carries: Column | None = None  # the column whose value a state has at the next step


@dataclass(frozen=True, eq=False)
class Loop:
    cell: Call  # at the last step
    body: list[Column]
    feeds: dict[fx.Node, Feed]  # by their node at the last step


def find_loops(nodes: Sequence[fx.Node]) -> list[Loop]:
    nodes = [node for node in nodes if node.op != "placeholder" and not is_first_state(node)]
    keys = list(map(_key, nodes))
    starts: dict[str, dict[Call, int]] = defaultdict(dict)  # by path, the outer modules first
    for place, node in enumerate(nodes):
        for call in node.meta["calls"]:
            starts[call.path].setdefault(call, place)
    loops, taken = [], set[fx.Node]()
    for run in (run for calls in starts.values() for run in _even_runs(calls)):
        (_, first), (_, second), *_ = run
        period, cell = second - first, run[-1][0]
        for start in range(max(0, first - period + 1), first + 1):
            end = start + period * len(run)
            repeats = end <= len(keys) and keys[start : end - period] == keys[start + period : end]
            if not (repeats and taken.isdisjoint(nodes[start:end])):
                continue
            if loop := _loop(
                cell, [tuple(nodes[n:end:period]) for n in range(start, start + period)]
            ):
                loops.append(loop)
                taken.update(nodes[start:end])
                break
    return loops


def _even_runs(starts: dict[Call, int]) -> Iterator[list[tuple[Call, int]]]:
    """Calls that follow each other at one distance."""
    run: list[tuple[Call, int]] = []
    for call, start in starts.items():
        if run[1:] and start - run[-1][1] != run[1][1] - run[0][1]:
            if len(run) >= _FEWEST_STEPS:
                yield run
            run = [] if len(run) >= _FEWEST_STEPS else run[-1:]
        run.append((call, start))
    if len(run) >= _FEWEST_STEPS:
        yield run


def is_first_state(node: fx.Node) -> bool:
    return bool(node.meta["name"] == FIRST_STATE)


def _arguments(node: fx.Node) -> list[Any]:
    return pytree.tree_leaves((node.args, dict(node.kwargs)))


def _key(node: fx.Node) -> Hashable:
    """The same for the nodes of one column."""

    def constant(value: object) -> object:
        if isinstance(value, Tensor):
            return (
                value.item()
                if value.dim() == 0
                else (value.data_ptr(), value.shape, value.stride())
            )
        return id(value) if isinstance(value, nn.Module) else repr(value)

    name, paths = node.meta["name"], tuple(call.path for call in node.meta["calls"])
    constants = [None if isinstance(each, fx.Node) else constant(each) for each in _arguments(node)]
    return name, paths, node.meta.get("shape"), None if name in _PICKING else tuple(constants)


def _loop(cell: Call, columns: list[Column]) -> Loop | None:
    body: list[Column] = []
    inner = {node for column in columns for node in column}
    for column in columns:
        is_from_outside = all(inner.isdisjoint(node.all_input_nodes) for node in column)
        if is_from_outside and column[0].meta["name"] in _PREPARING:
            inner.difference_update(column)
        elif len({repr(each.args[1:]) for each in column if each.meta["name"] in _PICKING}) > 1:
            return None  # It picks by the step's number from what the loop itself computes.
        else:
            body.append(column)
    feeds: dict[fx.Node, Feed] = {}
    carried = {column[:-1]: column for column in body}
    for column in body:
        given = ([e for e in _arguments(node) if isinstance(e, fx.Node)] for node in column)
        for sources in (each for each in zip(*given, strict=True) if each not in body):
            if inner.isdisjoint(sources):
                feed = Feed("each step" if len(set(sources)) > 1 else "the whole", sources)
            elif sources[1:] in carried and sources[0] not in inner:
                feed = Feed("a state", sources, carried[sources[1:]])
            else:
                return None
            known = feeds.setdefault(sources[-1], feed)
            if not _is_same(known, feed):
                return None
    states = {node for node, each in feeds.items() if each.carries}
    own = (column[-1] for column in body if cell in column[-1].meta["calls"])
    has_state = any(not states.isdisjoint(node.all_input_nodes) for node in own)
    return Loop(cell, body, feeds) if has_state else None


def _is_same(one: Feed, other: Feed) -> bool:
    from_zeros = all(is_first_state(each.nodes[0]) for each in (one, other))
    return one.nodes[from_zeros:] == other.nodes[from_zeros:]

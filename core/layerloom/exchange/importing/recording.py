"""A torch.fx trace whose proxies carry real values, so that code may ask for sizes and loop."""

import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor, fx
from torch.utils import _pytree as pytree

BATCH = 3
FIRST_STATE = "first_state"  # the operation that gives the zeros which a cell starts from

_SIZE_ALONE = ("zeros_like", "ones_like", "full_like", "new_zeros", "new_ones", "new_full")
_READS_VALUES = ("item", "tolist", "numpy")
_WRITES_INTO = "it writes results into a part of a tensor; torch.stack of a list would convert"


class Untraceable(Exception):
    pass


@dataclass(frozen=True, eq=False)
class Call:
    """One call of a submodule."""

    path: str
    kind: str
    is_layer: bool  # one of torch's own, with no submodules
    arguments: dict[str, fx.Node] = field(default_factory=dict, compare=False)  # its tensors
    loop: dict[str, Any] | None = None  # the settings of the Loop that it stands for, if it does


class Traced(fx.Proxy):
    tracer: "Recorder"

    def __init__(self, node: fx.Node, tracer: "Recorder", value: Tensor) -> None:
        super().__init__(node, tracer)
        self.value, self.version = value, value._version
        node.meta["shape"] = tuple(value.shape)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") or name in ("value", "version", "node", "tracer"):
            raise AttributeError(name)
        if name in _READS_VALUES:
            raise Untraceable(f"it takes values out of a tensor with {name}()")
        found = getattr(self.value, name)
        if callable(found):
            return lambda *args, **kwargs: self.tracer.create_proxy(
                "call_method", name, (self, *args), kwargs
            )
        if isinstance(found, Tensor):
            return self.tracer.record(name, operator.attrgetter(name), self)
        return found

    def __len__(self) -> int:
        return len(self.value)

    def __iter__(self) -> Iterator[Any]:
        yield from self.unbind()

    def __bool__(self) -> bool:
        raise Untraceable("what it does depends on the values in a tensor")

    def __setitem__(self, key: object, value: object) -> None:
        def assign(target: Tensor, key: Any, value: Any) -> Tensor:
            target[key] = value
            return target

        self.tracer.record("assignment to a part of a tensor", assign, self, key, value)


class Recorder(fx.proxy.GraphAppendingTracer):
    """Each node has its operation's plain name, and weights stand in its arguments as tensors."""

    def __init__(self) -> None:
        super().__init__(fx.Graph())
        self.calls: list[Call] = []
        self.changes_views = False  # whether a tensor was read after a change to a view of it
        self.draws = False  # whether it drew random numbers that the recording holds as constants
        self.is_padded = False  # whether the model was told, or worked out, where each text ends

    def input(self, name: str, value: Tensor) -> Traced:
        node = self.graph.placeholder(f"input{len(self.graph.nodes)}")
        node.meta["name"] = name
        return Traced(node, self, value.clone())

    def noise(self, value: Tensor) -> Traced:
        return Traced(self._node("randn", torch.randn, (), {}), self, value)

    def first_state(self, zeros: Tensor, like: Traced) -> Traced:
        return Traced(self._node(FIRST_STATE, torch.zeros, (like.node,), {}), self, zeros.clone())

    def create_proxy(  # type: ignore[override]
        self, kind: str, target: Any, args: tuple[Any, ...], kwargs: dict[str, Any], **_: object
    ) -> Any:
        if kind == "call_method":
            name, function = target, getattr(Tensor, target)
        else:
            name, function = target.__name__, target
        return self.record(name.strip("_"), function, *args, **kwargs)

    def record(self, name: str, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        given = [each for each in pytree.tree_leaves((args, kwargs)) if isinstance(each, Traced)]
        versions = [each.value._version for each in given]
        self.changes_views |= versions != [each.version for each in given]
        if name == "setitem":
            raise Untraceable(_WRITES_INTO)
        with torch.no_grad():
            result = function(*_each(args, "value"), **_each(kwargs, "value"))
        parts, structure = pytree.tree_flatten(result)
        if name in _SIZE_ALONE or not any(isinstance(each, Tensor) for each in parts):
            return result
        node = self._node(name, function, _each(args, "node"), _each(kwargs, "node"))
        if not isinstance(result, Tensor):
            parts = [
                Traced(self._node("part", operator.getitem, (node, index), {}), self, each)
                if isinstance(each, Tensor)
                else each
                for index, each in enumerate(parts)
            ]
            return pytree.tree_unflatten(parts, structure)
        for each, version in zip(given, versions, strict=True):
            if each.value is result and result._version != version:
                each.node, each.version = node, result._version  # It was changed in place.
        return Traced(node, self, result)

    def _node(self, name: str, function: Callable[..., Any], args: Any, kwargs: Any) -> fx.Node:
        node = self.graph.create_node("call_function", function, args, kwargs, name="step")
        node.meta.update(name=name, calls=tuple(self.calls))
        return node


def _each(arguments: Any, part: str) -> Any:
    return fx.node.map_aggregate(
        arguments, lambda each: getattr(each, part) if isinstance(each, Traced) else each
    )


@dataclass(frozen=True)
class Argument:
    name: str
    shape: tuple[int, ...]
    vocabulary: int = 0
    batch_axis: int | None = 0  # None for a model that takes one sample at a time
    channels_last: bool = False  # in the model; `shape` has them first, as images are read

    @property
    def batch(self) -> int:
        return 1 if self.batch_axis is None else BATCH

    def as_taken(self, batch: Tensor) -> Tensor:
        batch = batch.movedim(1, -1) if self.channels_last else batch
        return batch[0] if self.batch_axis is None else batch.movedim(0, self.batch_axis)

    def example(self) -> Tensor:
        size = self.batch, *self.shape
        if self.vocabulary:
            return torch.randint(min(1, self.vocabulary - 1), self.vocabulary, size)
        return torch.randn(size)


@dataclass
class Recording:
    title: str
    arguments: list[Argument]
    recorder: Recorder
    results: dict[str, fx.Node]
    # The original's results for inputs whose batch is first.
    original: Callable[[Sequence[Tensor]], Sequence[Tensor]]
    is_trained: bool
    task: str | None = None
    classes: dict[str, list[str]] = field(default_factory=dict)
    labels: dict[str, list[str]] = field(default_factory=dict)  # of outputs with several
    notes: list[str] = field(default_factory=list)
    inner: set[str] = field(default_factory=set)  # results that are known to need no Output

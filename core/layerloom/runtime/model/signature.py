"""How a generated model is called: the fields that go in and the fields that it predicts."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, Literal, TypedDict, TypeVar, cast

Scaling = Literal["standard", "range", "none"]
# Whether a sample is a node of one graph, that with some neighbours, a link, or a whole graph.
GraphTask = Literal["nodes", "neighbourhoods", "links", "graphs"] | None
Values = TypeVar("Values")  # an array or a tensor


@dataclass(frozen=True)
class Terminal:
    """One input or output of the model."""

    name: str
    field: str
    shape: list[int]
    scaling: Scaling
    buffers: list[str]  # the model's shift and scale for this field, unless scaling is "none"
    classes: list[str]
    holds: str = "numbers"  # or category, labels, image, mask, series, text, graph, ...
    label_names: Sequence[str] = ()  # of which a sample can have several
    layout: str = "grid"
    vocabulary: int = 0
    distribution: str | None = None
    outputs_per_value: int = 1
    class_weights: str | None = None  # the model's buffer of weights for the loss
    threshold: float | None = None  # of two classes, the second is chosen from this probability up
    margins: Sequence[Any] = ()  # a number's 90% interval reaches this far to either side

    @property
    def buffer_shape(self) -> list[int]:
        """One value for each feature or channel."""
        first, *others = self.shape or [1]
        return others if self.layout == "steps" else [first] + [1] * len(others)

    @property
    def has_deviation(self) -> bool:
        """Whether it is decoded as the means followed by as many deviations."""
        return self.outputs_per_value > 1

    def decide(self, probabilities: Values) -> Values:
        """The index of the class to answer with, or whether each label applies."""
        values = cast(Any, probabilities)
        if self.label_names:
            return cast(Values, values >= (self.threshold or 0.5))
        if self.threshold is None:
            return cast(Values, values.argmax(1))
        return cast(Values, (values[:, 1] >= self.threshold) * 1)


class PhaseCall(TypedDict):
    method: str  # of the model, which gives the phase's loss
    batch: list[str]  # the method's arguments, by their names in a batch
    trains: str  # a submodule; or if empty, the weights that no phase names
    rate: float  # times the recipe's


class Sampler(TypedDict):
    """`model.generate` takes each noise and then any classes, and gives values of a field."""

    field: str
    shape: list[int]
    noise: list[list[int]]
    is_uniform: list[bool]
    steps: int  # of denoising
    by_class: str  # the name of one of `Signature.wired`, if any


@dataclass(frozen=True)
class Signature:
    """`model(*inputs)` gives raw outputs for `model.loss(*raw, *targets)` and `decode(*raw)`."""

    inputs: list[Terminal]
    outputs: list[Terminal]
    penalised: bool  # `forward` returns a scalar last, which only `loss` takes
    graph: GraphTask
    wired: Sequence[Terminal] = ()  # the targets that Target nodes read
    phases: Sequence[PhaseCall] = ()  # in place of `loss`, if losses are drawn
    sampler: Sampler | None = None

    @property
    def terminals(self) -> list[Terminal]:
        return [*self.inputs, *self.outputs, *self.wired]

    @property
    def arguments(self) -> list[str]:
        return [each.name for each in self.inputs] + (["edges", "index"] if self.graph else [])

    @property
    def shared(self) -> list[str]:
        """The arguments that are the same in every batch, as a single graph is."""
        of_graph = [each.name for each in self.inputs if each.layout in ("nodes", "edges")]
        return [*of_graph, "edges"] if self.graph in ("nodes", "links") else []

    def inputs_in(self, batch: Mapping[str, Values]) -> list[Values]:
        return [batch[name] for name in self.arguments]

    def targets_in(self, batch: Mapping[str, Values]) -> list[Values]:
        return [batch[output.name] for output in self.reported.values()]

    @cached_property
    def reported(self) -> dict[int, Terminal]:
        """By position, the first output for each field. A later one only helps in training."""
        first = {terminal.field: index for index, terminal in reversed([*enumerate(self.outputs)])}
        return {index: self.outputs[index] for index in sorted(first.values())}

    @property
    def fields(self) -> list[str]:
        return [terminal.field for terminal in self.terminals]

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, state: dict[str, Any]) -> "Signature":
        if "holds" not in state["inputs"][0]:
            from .migration import with_holds

            state = with_holds(state)
        sides = ("inputs", "outputs", "wired")
        state = state | {side: [Terminal(**t) for t in state.get(side, ())] for side in sides}
        return cls(**state)

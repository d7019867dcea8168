"""What analysis finds."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

from layerloom.layers.base import Layer, Plan
from layerloom.layers.blocks import BlockUse
from layerloom.layers.tensor_type import TensorType
from layerloom.project.document import Project
from layerloom.project.graph import OUTSIDE, Node, Wire
from layerloom.runtime.base.errors import UserError
from layerloom.runtime.model.signature import GraphTask


@dataclass(frozen=True)
class Fix:
    label: str
    apply: Callable[[Project], Project] = field(compare=False)


@dataclass(frozen=True)
class Problem:
    message: str
    node: str | None = None
    severity: Literal["error", "warning"] = "error"
    fix: Fix | None = None
    inner: tuple[str, ...] = ()  # if `node` is a block, the ids that lead on to the cause

    @property
    def path(self) -> str | None:
        return self.node and "/".join((self.node, *self.inner))

    def __str__(self) -> str:
        return f"{self.message} Fix: {self.fix.label}." if self.fix else self.message


class Step(NamedTuple):
    """A node that works where it stands."""

    node: Node
    layer: Layer
    wires: tuple[Wire, ...]  # in the order of the layer's ports
    plan: Plan
    inputs: tuple[TensorType, ...]  # as it takes them
    views: tuple[str, ...]  # source that lays each input out for it
    repeats: tuple["Analysis", ...]  # the inside of each repeat, if it is a block

    @property
    def given(self) -> TensorType | None:
        """Its first input."""
        return self.inputs[0] if self.inputs else None

    @property
    def shares(self) -> str:
        """The node whose weights it uses, if not its own."""
        return self.layer.shares if isinstance(self.layer, BlockUse) else ""

    @property
    def entries(self) -> list[str]:
        """For each of a block's wires, the id of the node at which it arrives inside."""
        assert isinstance(self.layer, BlockUse)
        return [self.layer.entry_ids[wire.target_port] for wire in self.wires]

    @property
    def sharers(self) -> list[tuple[str, "Step"]]:
        """Itself and the uses within it that take others' weights, with each owner as seen from
        here."""
        inner = (each for inside in self.repeats for each in inside.borrowers)
        own = [(self.shares, self)] if self.shares else []
        return own + [(owner.removeprefix(OUTSIDE), step) for owner, step in inner]

    @property
    def learns(self) -> bool:
        return bool(self.plan.parameters) and not self.plan.frozen

    @property
    def reconstructs(self) -> bool:
        """Whether it is an Output whose target is an input."""
        binding = self.plan.binding
        return bool(binding and binding.distribution and binding.field.role == "input")

    @property
    def outputs(self) -> dict[str, TensorType]:
        if not self.plan.further_outputs:  # the usual case, for speed
            return {port.name: self.plan.output for port in self.layer.outputs[:1]}
        types = (self.plan.output, *self.plan.further_outputs)
        return {port.name: each for port, each in zip(self.layer.outputs, types, strict=False)}


@dataclass(frozen=True)
class Analysis:
    steps: dict[str, Step]  # by id; each comes after those that feed it
    used: frozenset[str]  # the nodes that reach an Output, or all of them while there is none
    problems: tuple[Problem, ...]
    # By the id of a block's use: its first repeat, or the one that fails.
    insides: dict[str, "Analysis"] = field(default_factory=dict)
    end_ids: tuple[str, ...] = ()  # of a block's inputs and outputs, as its graph lists them

    @property
    def network(self) -> list[Step]:
        return [step for node_id, step in self.steps.items() if node_id in self.used]

    def ends(self, type: str) -> list[Step]:
        """A block's inputs or outputs, in the order of its ports."""
        return [self.steps[i] for i in self.end_ids if self.steps[i].node.type == type]

    @cached_property
    def borrowers(self) -> list[tuple[str, Step]]:
        """The uses within a block that take their weights from outside it, with each owner."""
        sharers = (each for step in self.network if step.repeats for each in step.sharers)
        return [(owner, step) for owner, step in sharers if owner.startswith(OUTSIDE)]

    @property
    def is_penalised(self) -> bool:
        return any(step.plan.penalty for step in self.network)

    @property
    def parameters(self) -> int:
        return sum(step.plan.parameters for step in self.network)

    @property
    def multiply_adds(self) -> int:
        return sum(step.plan.multiply_adds for step in self.network)

    @cached_property
    def layer_count(self) -> int:
        """With every block and repeat written out."""
        inner = (inside.layer_count for step in self.steps.values() for inside in step.repeats)
        return len(self.steps) + sum(inner)

    @property
    def graph_task(self) -> GraphTask:
        ends = [step for step in self.network if step.plan.binding and step.plan.output.per_node]
        if ends and any(
            s.plan.binding.field.layout == "links" for s in self.network if s.plan.binding
        ):
            return "links"
        if any(s.plan.binding and s.plan.binding.field.holds == "neighbourhoods" for s in ends):
            return "neighbourhoods"
        return "nodes" if any(step.wires for step in ends) else "graphs" if ends else None

    @property
    def reconstructs(self) -> bool:
        return any(step.reconstructs for step in self.network)

    @property
    def errors(self) -> list[Problem]:
        return [problem for problem in self.problems if problem.severity == "error"]

    def require_clean(self) -> "Analysis":
        if self.errors:
            raise UserError(" ".join(map(str, self.errors)))
        return self

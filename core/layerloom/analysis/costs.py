"""What a network costs to run and to train, and how much of its input each layer sees."""

import itertools
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from layerloom.analysis.result import Analysis, Step
from layerloom.layers.base import Family
from layerloom.layers.blocks import LoopUse
from layerloom.project.document import Project
from layerloom.project.graph import ENTRY, EXIT
from layerloom.project.schema import format_shape

_BYTES = 4  # of a float32
_STATES = {"adamw": 2, "adam": 2, "rmsprop": 1, "adagrad": 1}  # kept for each weight
_BY_POSITION = (
    Family.TERMINAL, Family.DENSE, Family.ACTIVATION, Family.NORMALISATION,
    Family.REGULARISATION, Family.MERGE,
)  # fmt: skip
_VIEWS = ("flatten", "reshape", "permute", "slice", "split", "crop", "output", ENTRY, EXIT)


@dataclass(frozen=True)
class Memory:
    """Bytes for one step of training."""

    weights: int
    gradients: int
    optimiser: int
    activations: int
    batch: int

    @property
    def total(self) -> int:
        return self.weights + self.gradients + self.optimiser + self.activations


class Reach(NamedTuple):
    """The receptive field along each axis, and the distance between neighbours, in the input."""

    size: tuple[float, ...]
    spacing: tuple[float, ...]

    def __str__(self) -> str:
        return format_shape([math.ceil(round(each, 6)) for each in self.size])


def flops(step: Step) -> int:
    """For one sample, forwards. A multiplication and its addition count as two."""
    return 2 * step.plan.multiply_adds


def training_memory(project: Project, analysis: Analysis) -> Memory:
    """An estimate: each layer's output is kept, and the largest also needs its gradient."""
    recipe, samples = project.recipe, project.data_schema.samples.train
    batch = recipe.batch_for(samples or (recipe.batch_size if recipe.batch_size != "all" else 1))
    learned = sum(_learned(step) for step in analysis.network)
    states = _STATES.get(recipe.optimiser, int(recipe.momentum > 0))
    largest = max((step.plan.output.size for step in analysis.network), default=0)
    kept = sum(_kept(step) for step in analysis.network) + largest
    counts = (analysis.parameters, learned, learned * states, kept * batch)
    weights, gradients, optimiser, activations = (_BYTES * count for count in counts)
    return Memory(weights, gradients, optimiser, activations, batch)


def _learned(step: Step) -> int:
    if step.repeats and not step.shares:
        return sum(_learned(each) for inside in step.repeats for each in inside.network)
    return step.plan.parameters if step.learns else 0


def _kept(step: Step) -> int:
    if step.repeats:
        inner = (each for inside in step.repeats for each in inside.network)
        return step.plan.passes * sum(map(_kept, inner))
    return 0 if step.node.type in _VIEWS else step.plan.output.size


def receptive_fields(
    analysis: Analysis, entered: tuple[str, ...] = (), last: str = ""
) -> dict[str, Reach]:
    """At the top or within these blocks, up to `last`. A step that sees all is left out."""
    fields = _fields(analysis, {}, (*entered, last)[0])
    for node_id, stop in itertools.pairwise((*entered, last)):
        if (step := analysis.steps.get(node_id)) is None:
            return {}
        analysis = step.repeats[0]
        fields = _fields(analysis, _arriving(step, fields), stop)
    return {node_id: reach for (node_id, _), reach in reversed(fields.items())}


_Fields = dict[tuple[str, str], Reach]  # by a node's id and its output port


def _fields(analysis: Analysis, arriving: Mapping[str, Reach | None], last: str = "") -> _Fields:
    fields: _Fields = {}
    for node_id, step in analysis.steps.items():
        ports = list(step.outputs) or [""]
        if step.repeats:
            reaches = _through_block(step, fields)
        else:
            own = arriving.get(node_id) if step.node.type == ENTRY else _reach(step, fields)
            reaches = [own] * len(ports)
        fields |= {(node_id, p): reach for p, reach in zip(ports, reaches, strict=True) if reach}
        if node_id == last:
            break
    return fields


def _arriving(block: Step, fields: _Fields) -> dict[str, Reach | None]:
    if isinstance(block.layer, LoopUse):
        return {}
    reaches = (fields.get((wire.source, wire.source_port)) for wire in block.wires)
    return dict(zip(block.entries, reaches, strict=True))


def _through_block(block: Step, fields: _Fields) -> list[Reach | None]:
    arriving = _arriving(block, fields)
    for inside in block.repeats:
        inner = _fields(inside, arriving)
        results = [inner.get((end.node.id, "")) for end in inside.ends(EXIT)]
        arriving[block.entries[0]] = results[0]
    return results


def _reach(step: Step, fields: _Fields) -> Reach | None:
    positions = step.plan.output.spatial
    if not step.wires:
        ones = (1.0,) * len(positions)
        return Reach(ones, ones) if positions else None
    sockets = ((wire.source, wire.source_port) for wire in step.wires)
    given = [fields[each] for each in sockets if each in fields]
    if len(given) < len(step.wires) or any(len(each.size) != len(positions) for each in given):
        return None
    reach = given[0]
    if given[1:]:
        reach = Reach(tuple(map(max, *(each.size for each in given))), reach.spacing)
    if not (windows := step.plan.spans):
        is_local = step.layer.family in _BY_POSITION or step.layer.takes_tokens
        return reach if is_local else None
    sides = list(zip(reach.size, reach.spacing, windows, strict=True))
    return Reach(
        tuple(size + (window - 1) * spacing for size, spacing, (window, _) in sides),
        tuple(spacing * stride for _, spacing, (_, stride) in sides),
    )

"""Networks that torch would run, but that cannot do what their author means."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from layerloom.analysis.result import Step
from layerloom.layers.base import Family
from layerloom.layers.faults import Dissolve, Fault, Insert
from layerloom.project.graph import EXIT

_LINEAR = ("linear", "conv", "conv_transpose")
_ONLY_REARRANGE = ("flatten", "reshape", "permute", "dropout")


class Flaw(NamedTuple):
    step: Step
    fault: Fault


def design_flaws(steps: Mapping[str, Step]) -> Iterator[Flaw]:
    """`steps` are those of the network, each after its feeders."""
    readers = Counter(wire.source for step in steps.values() for wire in step.wires)
    decoders = [step for step in steps.values() if step.reconstructs]
    yield from (copies := [flaw for output in decoders for flaw in _copying(output, steps)])
    for step in (each for each in steps.values() if each.wires):
        feeder = steps.get(step.wires[0].source)
        if step.node.type == "linear" and (first := _linear_before(step, steps, readers)):
            # An autoencoder's code is often linear: being narrow is what it is for.
            narrows = first.given and first.plan.output.width < first.given.width
            if not (copies or (decoders and narrows)):
                yield Flaw(step, _stacked(first))
        elif step.plan.binding and feeder and feeder.node.type == "relu" and not step.plan.warning:
            yield Flaw(step, _clipped(feeder))
        elif (distribution := step.plan.binding and step.plan.binding.distribution) and feeder:
            last = _last_inside(feeder, step.wires[0].source_port)
            if last is not feeder and last.layer.key == distribution.applies:
                text = (
                    f"applies a {last.node.type} itself, so {last.node.name} in {feeder.node.name} "
                    "makes two. Remove it from the block."
                )
                yield Flaw(step, Fault(text))


def _last_inside(step: Step, port: str) -> Step:
    """The layer that gives a block's output, however deep it is. Any other step is itself."""
    if not step.repeats:
        return step
    inside = step.repeats[-1]
    (wire,) = inside.ends(EXIT)[list(step.outputs).index(port)].wires
    return _last_inside(inside.steps[wire.source], wire.source_port)


def _linear_before(step: Step, steps: Mapping[str, Step], readers: Counter[str]) -> Step | None:
    feeder = steps.get(step.wires[0].source)
    while feeder and feeder.node.type in _ONLY_REARRANGE and readers[feeder.node.id] == 1:
        feeder = steps.get(feeder.wires[0].source)
    is_plain = feeder and feeder.node.type in _LINEAR and readers[feeder.node.id] == 1
    return feeder if is_plain else None


def _stacked(first: Step) -> Fault:
    return Fault(
        f"follows {first.node.name} with no activation between, so together they can do no more "
        "than one linear layer: B(A x) = (B A) x.",
        Insert("relu"),
    )


def _clipped(relu: Step) -> Fault:
    return Fault(
        f"gets its answer from {relu.node.name}, which passes no gradient back while it gives 0, "
        "so an answer that starts too low is never corrected.",
        Dissolve(feeder=True),
    )


def _copying(output: Step, steps: Mapping[str, Step]) -> Iterator[Flaw]:
    """Look for a route from the input that is nowhere narrower than it, and free of noise."""
    assert output.plan.binding
    field = output.plan.binding.field
    values = math.prod(field.shape)
    starts = [
        i
        for i, s in steps.items()
        if not s.wires and s.plan.binding and s.plan.binding.field == field
    ]
    if output.node.id in (reached := _reached(steps, starts, values)):
        first = next(s for s in reached.values() if any(w.source in starts for w in s.wires))
        wire = next(n for n, w in enumerate(first.wires) if w.source in starts)
        # Noise on one wire helps only if every such route takes that wire.
        others = {i: step for i, step in steps.items() if step is not first}
        helps = output.node.id not in _reached(others, starts, values)
        message = (
            f"leads to {output.node.name} through no layer narrower than the {values:,} values of "
            f"{field.name!r}, so the network can just copy them. Narrow a layer, or add noise or a "
            "penalty."
        )
        yield Flaw(first, Fault(message, Insert("masking_noise", wire=wire) if helps else None))


def _reached(steps: Mapping[str, Step], starts: list[str], values: int) -> dict[str, Step]:
    reached: dict[str, Step] = {}
    for node_id, step in steps.items():
        is_fed = node_id in starts or any(wire.source in reached for wire in step.wires)
        if is_fed and _lets_through(step, values):
            reached[node_id] = step
    return reached


def _lets_through(step: Step, values: int) -> bool:
    for inside in step.repeats:
        reached = _reached(inside.steps, step.entries, values)
        if any(each.node.id not in reached for each in inside.ends(EXIT)):
            return False
    hinders = step.layer.family is Family.REGULARISATION or step.plan.penalty
    given = (step.plan.output, *step.plan.further_outputs)
    return not hinders and sum(each.size for each in given) >= values

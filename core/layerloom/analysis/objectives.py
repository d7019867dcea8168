"""What a drawing asks for beyond its Outputs: phases of training, and a part that makes samples."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass

from layerloom.analysis.design_flaws import Flaw
from layerloom.analysis.result import Step
from layerloom.layers.faults import Change, Fault
from layerloom.layers.generative import (
    DenoisedSamples,
    FieldPlan,
    Noising,
    RandomValues,
    Samples,
    TargetValues,
    can_be_generated,
)
from layerloom.layers.losses import Loss
from layerloom.layers.pairing import StopGradient
from layerloom.layers.penalties import VariationalSampling
from layerloom.project.graph import Wire
from layerloom.project.schema import DataField

Steps = Mapping[str, Step]  # those of the network, each after its feeders


@dataclass(frozen=True)
class Phase:
    """Losses that are added up and train the same weights."""

    ends: list[Step]  # Outputs, too, if it trains the rest
    trains: str  # the id of the node that holds the weights; empty for the rest
    rate: float


@dataclass(frozen=True)
class Generator:
    """The part of the drawing that makes new data."""

    end: Step  # a Samples node, or the Output of a variational autoencoder
    field: DataField
    noise: list[Step]  # the nodes whose values sampling draws in their place
    classes: list[Step]  # the Targets that it reads


def is_loss(step: Step) -> bool:
    """Whether it is a Loss node, or an Output whose target is a wire."""
    return not step.layer.outputs and bool(step.plan.penalty)


def outputs_of(steps: Steps) -> list[Step]:
    """Those that predict a field."""
    return [step for step in steps.values() if step.plan.binding and step.wires]


def field_of(step: Step) -> DataField:
    """Of a Target or a Samples node."""
    assert isinstance(step.plan, FieldPlan)
    return step.plan.field


def feeding(
    steps: Steps, ids: Iterable[str], stops_at: Callable[[Step], bool] = lambda step: False
) -> list[Step]:
    """These nodes and those that lead to them, in the order of computing."""
    found = set(ids)
    for node_id, step in reversed(list(steps.items())):
        if node_id in found and not stops_at(step):
            found.update(wire.source for wire in step.wires)
    return [step for node_id, step in steps.items() if node_id in found]


def phases_of(steps: Steps) -> list[Phase]:
    """In the order in which a step runs them. A drawing without Loss nodes has none."""
    groups: dict[str, list[Step]] = {}
    for step in filter(is_loss, steps.values()):
        groups.setdefault(_trained_by(step, steps), []).append(step)
    rest = [*outputs_of(steps), *groups.pop("", [])] if groups else []
    named = [Phase(ends, owner, _rate(ends[0])) for owner, ends in groups.items()]
    return [*named, Phase(rest, "", 1.0)] if rest else named


def generator_of(steps: Steps) -> Generator | None:
    if end := next((step for step in steps.values() if isinstance(step.layer, Samples)), None):
        return _generator(steps, end, field_of(end))
    for output in outputs_of(steps):
        assert output.plan.binding
        if can_be_generated(field := output.plan.binding.field):
            found = _generator(steps, output, field)
            is_variational = [each.node.type for each in found.noise] == [VariationalSampling.key]
            if is_variational and not _inputs_of(steps, found):
                return found
    return None


def answer_of(steps: Steps) -> Wire | None:
    """What a network without Outputs gives: the first wire into a loss that needs no Target."""
    wires = (wire for step in filter(is_loss, steps.values()) for wire in step.wires)
    return next((each for each in wires if not depends_on_target(steps, each.source)), None)


def depends_on_target(steps: Steps, node_id: str) -> bool:
    return bool(_targets_in(feeding(steps, [node_id])))


def objective_faults(steps: Steps) -> Iterator[Flaw]:
    """Each of these stops training."""
    for output in outputs_of(steps):
        for target in _targets_in(feeding(steps, [output.node.id])):
            message = (
                f"leads to {output.node.name}, which would then be told its own answer. Wire it "
                "only to losses or to a generator."
            )
            yield Flaw(target, Fault(message))
    yield from _sampling_faults(steps)
    yield from _phase_faults(steps)


def untrained(steps: Steps) -> Iterator[Flaw]:
    """Nodes with weights that no gradient reaches. They may be meant so."""
    phases = phases_of(steps) or [Phase(outputs_of(steps), "", 1.0)]
    trained = {owner for phase in phases for owner in _learners(steps, phase, phases)}
    for node_id, step in steps.items():
        if step.learns and node_id not in trained:
            yield Flaw(step, Fault("is trained by no loss, so it keeps its first weights."))


def _trained_by(loss: Step, steps: Steps) -> str:
    named = loss.layer.trains if isinstance(loss.layer, Loss) else ""
    return (steps[named].shares or named) if named in steps else named


def _rate(loss: Step) -> float:
    return loss.layer.rate if isinstance(loss.layer, Loss) else 1.0


def _targets_in(steps: Collection[Step]) -> list[Step]:
    return [step for step in steps if isinstance(step.layer, TargetValues)]


def _learners(steps: Steps, phase: Phase, phases: Collection[Phase]) -> set[str]:
    """The nodes whose weights the phase changes."""
    ends = (each.node.id for each in phase.ends)
    reached = feeding(steps, ends, lambda step: isinstance(step.layer, StopGradient))
    owners = {step.node.id for step in reached}
    owners |= {owner for step in reached for owner, _ in step.sharers}
    owners = {each for each in owners if each in steps and steps[each].learns}
    return owners & {phase.trains} if phase.trains else owners - {each.trains for each in phases}


def _phase_faults(steps: Steps) -> Iterator[Flaw]:
    phases = phases_of(steps) or [Phase(outputs_of(steps), "", 1.0)]
    for phase in phases:
        if not phase.ends:
            message = "needs a loss to learn from. Add an Output or a node such as Distance loss."
            yield Flaw(
                next(each for each in steps.values() if not each.layer.outputs), Fault(message)
            )
            return
        first = phase.ends[0]
        if not _learners(steps, phase, phases):
            yield Flaw(first, _nothing_to_learn(steps, phase, has_others=len(phases) > 1))
        for other in phase.ends if phase.trains else ():
            if _rate(other) != phase.rate:
                message = (
                    f"trains the same weights as {first.node.name}, so the two are added up and "
                    f"need one rate, not {_rate(other):g} and {phase.rate:g}."
                )
                same = Change(f"Set its relative rate to {phase.rate:g}", {"rate": phase.rate})
                yield Flaw(other, Fault(message, same))


def _nothing_to_learn(steps: Steps, phase: Phase, *, has_others: bool) -> Fault:
    if not phase.trains:
        reason = "belong to no other loss" if has_others else "are free to change"
        return Fault(f"has nothing to learn: no layer before it has weights that {reason}.")
    name = steps[phase.trains].node.name if phase.trains in steps else repr(phase.trains)
    return Fault(
        f"should train {name}, but its gradient reaches no such weights that are free to change.",
        Change("Train the rest of the weights", {"trains": None}),
    )


def _draws_for(end: Step) -> Callable[[Step], bool]:
    """Whether sampling puts noise of its own in a node's place."""
    denoises = isinstance(end.layer, DenoisedSamples)
    kinds = Noising if denoises else (RandomValues, VariationalSampling)
    return lambda step: isinstance(step.layer, kinds)


def _generator(steps: Steps, end: Step, field: DataField) -> Generator:
    part = feeding(steps, [end.node.id], is_drawn := _draws_for(end))
    return Generator(end, field, list(filter(is_drawn, part)), _targets_in(part))


def _inputs_of(steps: Steps, generator: Generator) -> list[Step]:
    part = feeding(steps, [generator.end.node.id], _draws_for(generator.end))
    return [step for step in part if step.plan.binding and not step.wires]


def _sampling_faults(steps: Steps) -> Iterator[Flaw]:
    ends = [step for step in steps.values() if isinstance(step.layer, Samples)]
    for extra in ends[1:]:
        yield Flaw(extra, Fault(f"is a second end for samples, beside {ends[0].node.name}."))
    if ends and (message := _why_no_samples(steps, _generator(steps, ends[0], field_of(ends[0])))):
        yield Flaw(ends[0], Fault(message))


def _why_no_samples(steps: Steps, generator: Generator) -> str:
    end, field = generator.end, generator.field
    if isinstance(end.layer, DenoisedSamples):
        if len(generator.noise) != 1:
            return "needs exactly one Noising before it, outside any block."
        (noising,) = generator.noise
        part = feeding(steps, [end.node.id], _draws_for(end))
        leaving = (w for step in part for w in step.wires if w.source == noising.node.id)
        if any(wire.source_port == "velocity" for wire in leaving):
            return f"depends on the velocity of {noising.node.name}, which only training knows."
        if noising.plan.output.shape != end.plan.output.shape:
            return f"makes {end.plan.output}, but {noising.node.name} gives {noising.plan.output}."
    elif not generator.noise:
        return "needs Random values before it, or every sample would be the same."
    if inputs := _inputs_of(steps, generator):
        return f"depends on {inputs[0].node.name}, but new samples must come from noise alone."
    if generator.classes[1:] or any(not field_of(each).classes for each in generator.classes):
        return "can depend on one Target at most, and that must be a class."
    bindings = (step.plan.binding for step in steps.values() if not step.wires)
    if not any(each and each.field == field for each in bindings):
        return f"takes its scale from an Input of {field.name!r}, and none leads to a loss."
    return ""

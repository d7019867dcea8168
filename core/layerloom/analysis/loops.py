"""Plan a use of a Loop: a block whose one set of weights is run for each of several steps."""

from collections.abc import Callable, Mapping
from dataclasses import replace

from layerloom.analysis.blocks import Given, checked_inside, summary_of
from layerloom.analysis.places import every_place
from layerloom.analysis.result import Analysis
from layerloom.layers.base import Incoming, Plan
from layerloom.layers.block_ends import Entry
from layerloom.layers.blocks import INNER_PENALTY, LoopUse
from layerloom.layers.faults import Change, Fault, Insert
from layerloom.layers.tensor_type import TensorType
from layerloom.project.graph import ENTRY, EXIT
from layerloom.project.schema import MAX_RANK


def plan_loop(
    layer: LoopUse, given: Given, analyse_inside: Callable[[Given], Analysis]
) -> tuple[Plan, tuple[Analysis, ...]]:
    """The plan, and the analysis of one step."""
    if layer.repeat > 1:
        once = Change("Repeat once", {"repeat": None})
        raise Fault("is a Loop, which has steps and no repeats.", once)
    sequence = _sequence_walked(layer, given)
    inside = checked_inside(analyse_inside(given), "inside")
    count = sequence.shape[0] if sequence else layer.steps
    if sequence:
        _check_walk(inside, sequence)
    results = [step.plan.output.arranged("shown")[0] for step in inside.ends(EXIT)]
    if layer.gives == "every step":
        results = [_stacked(each, count, sequence) for each in results]
    plan = Plan(
        results[0],
        further_outputs=tuple(results[1:]),
        penalty=INNER_PENALTY if inside.is_penalised else "",
        parameters=0 if layer.shares else inside.parameters,
        frozen=not any(step.learns for step in inside.network),
        multiply_adds=count * inside.multiply_adds,
        passes=count,
        summary=f"↻ {count} · {summary_of(layer)}",
        idle_settings=("repeat", "steps") if sequence else ("repeat",),
    )
    return plan, (inside,)


_LAST_STEP = Change("Give the last step", {"gives": None})


def _sequence_walked(layer: LoopUse, given: Mapping[str, Incoming]) -> TensorType | None:
    """The first of the sequences that set the number of steps, if any do."""
    if not given:
        raise Fault("needs a wire into one of its ports, which gives it the samples.")
    walked: list[Incoming] = []
    for index, (entry, each) in enumerate(given.items()):
        if each.type.vocabulary:
            raise Fault(f"needs numbers but gets {each}.", Insert("embedding", wire=index))
        if entry not in layer.walked:
            continue
        if each.type.layout != "steps":
            fix = None if each.type.spatial else Insert("repeat", wire=index)
            raise Fault(f"needs a sequence or an image to step along but gets {each}.", fix)
        if walked and each.type.with_width(1) != walked[0].type.with_width(1):
            raise Fault(f"cannot step along both {walked[0]} and {each}, whose steps differ.")
        walked.append(each)
    return walked[0].type if walked else None


def _check_walk(inside: Analysis, sequence: TensorType) -> None:
    for step in inside.ends(ENTRY):
        assert isinstance(step.layer, Entry)
        if step.layer.reads == "the step number" and step.layer.counts != "from 0":
            raise Fault(
                f"steps along a sequence, whose length may vary, so {step.node.name} must count "
                "from 0."
            )
    for place in every_place(inside) if sequence.padding else ():
        if place.is_layer and (place.step.plan.penalty or place.step.node.type == "batch_norm"):
            raise Fault(
                f"holds {place.name}, which averages over the batch and so would count the padding "
                "of shorter texts. Put it after the Loop."
            )


def _stacked(result: TensorType, count: int, sequence: TensorType | None) -> TensorType:
    if not result.spatial:
        steps = replace(result.over_same_rows(count, result.width), layout="steps")
        return (
            replace(steps, padding=sequence.padding, leading=sequence.leading)
            if sequence
            else steps
        )
    if result.padding or (sequence and sequence.padding):
        message = f"cannot give {result} for every step, since the texts differ in length."
        raise Fault(message, _LAST_STEP)
    if len(result.shape) == MAX_RANK:
        message = f"cannot give {result} for every step: a shape has at most {MAX_RANK} sizes."
        raise Fault(message, _LAST_STEP)
    return result.over_same_rows(count, *result.shape)

"""Checks of a graph as a whole, once each node has been worked out."""

from functools import partial

from layerloom.analysis.blocks import check_sharing
from layerloom.analysis.design import design_flaws
from layerloom.analysis.fixes import output_fix, remove_branch
from layerloom.analysis.result import Fix, Problem
from layerloom.analysis.survey import Survey
from layerloom.layers.faults import Fault
from layerloom.project.graph import ENTRY


def check_whole(survey: Survey) -> None:
    _check_ends(survey)
    if any(problem.severity == "error" for problem in survey.problems):
        return
    _check_sharing(survey)
    if not (survey.in_block or any(survey.steps[node_id].learns for node_id in survey.used)):
        survey.report(
            survey.nodes[survey.outputs[0]],
            "has nothing to learn: no layer before it has weights that are free to change.",
        )
    if survey.project.data and not survey.in_block:
        _check_fields(survey)
    network = {i: step for i, step in survey.steps.items() if i in survey.used}
    for step, fault in design_flaws(network):
        survey.report(step.node, str(fault), survey.fix(fault, step.node, step.wires), warning=True)
    _check_branches(survey)


def _check_ends(survey: Survey) -> None:
    if survey.in_block:
        entries = [n for n in survey.nodes.values() if n.type == ENTRY and n.id in survey.used]
        is_explained = any(problem.severity == "error" for problem in survey.problems)
        if (len(survey.outputs) != 1 or len(entries) != 1) and not is_explained:
            survey.problems.append(Problem("a block needs one input that leads to one output."))
    elif not survey.nodes:
        survey.problems.append(Problem("The canvas is empty. Start with an Input."))
    elif not survey.outputs:
        fix = output_fix(survey.project.replace(graph=survey.graph))
        message = "The network has no Output. Add one after its last layer."
        survey.problems.append(Problem(message, fix=fix))


def _check_sharing(survey: Survey) -> None:
    for step in (each for each in survey.steps.values() if each.repeats and each.shares):
        try:
            check_sharing(
                step, survey.steps.get(step.shares) if step.shares in survey.used else None
            )
        except Fault as fault:
            survey.report(step.node, str(fault), survey.fix(fault, step.node, ()))


def _check_fields(survey: Survey) -> None:
    bindings = [b for i in survey.used if (b := survey.steps[i].plan.binding)]
    reconstructs = any(survey.steps[node_id].reconstructs for node_id in survey.used)
    for each in survey.project.data_schema.fields:
        end = "Input reads" if each.role == "input" else "Output predicts"
        if all(each != b.field for b in bindings) and not (reconstructs and each.role == "target"):
            survey.problems.append(Problem(f"No {end} {each.name!r}.", severity="warning"))


def _check_branches(survey: Survey) -> None:
    feeding = {wire.source for wire in survey.graph.wires}
    for node_id, step in survey.steps.items():
        if node_id not in survey.used and node_id not in feeding:
            # One that a bypass cuts off is wanted again when the bypass ends.
            is_cut_off = any(wire.source == node_id for wire in survey.project.graph.wires)
            fix = Fix("Remove the branch", partial(remove_branch, end=node_id))
            message = "reaches no Output, so it is left out of the model."
            survey.report(step.node, message, None if is_cut_off else fix)

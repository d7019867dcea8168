"""Checks of a graph as a whole, once each node has been worked out."""

from functools import partial

from layerloom.analysis.blocks import check_sharing
from layerloom.analysis.design_flaws import design_flaws
from layerloom.analysis.fixes import output_fix, remove_branch
from layerloom.analysis.graph_check import GraphCheck
from layerloom.analysis.result import Fix, Problem
from layerloom.layers.faults import Fault
from layerloom.project.graph import ENTRY


def check_whole(check: GraphCheck) -> None:
    _check_ends(check)
    if any(problem.severity == "error" for problem in check.problems):
        return
    _check_sharing(check)
    if not (check.in_block or any(check.steps[node_id].learns for node_id in check.used)):
        check.report(
            check.nodes[check.outputs[0]],
            "has nothing to learn: no layer before it has weights that are free to change.",
        )
    if check.project.data and not check.in_block:
        _check_fields(check)
    network = {i: step for i, step in check.steps.items() if i in check.used}
    for step, fault in design_flaws(network):
        check.report(step.node, str(fault), check.fix(fault, step.node, step.wires), warning=True)
    _check_branches(check)


def _check_ends(check: GraphCheck) -> None:
    if check.in_block:
        entries = [n for n in check.nodes.values() if n.type == ENTRY and n.id in check.used]
        is_explained = any(problem.severity == "error" for problem in check.problems)
        if (len(check.outputs) != 1 or len(entries) != 1) and not is_explained:
            check.problems.append(Problem("a block needs one input that leads to one output."))
    elif not check.nodes:
        check.problems.append(Problem("The canvas is empty. Start with an Input."))
    elif not check.outputs:
        fix = output_fix(check.project.replace(graph=check.graph))
        message = "The network has no Output. Add one after its last layer."
        check.problems.append(Problem(message, fix=fix))


def _check_sharing(check: GraphCheck) -> None:
    for step in (each for each in check.steps.values() if each.repeats and each.shares):
        try:
            check_sharing(step, check.steps.get(step.shares) if step.shares in check.used else None)
        except Fault as fault:
            check.report(step.node, str(fault), check.fix(fault, step.node, ()))


def _check_fields(check: GraphCheck) -> None:
    bindings = [b for i in check.used if (b := check.steps[i].plan.binding)]
    reconstructs = any(check.steps[node_id].reconstructs for node_id in check.used)
    for each in check.project.data_schema.fields:
        end = "Input reads" if each.role == "input" else "Output predicts"
        if all(each != b.field for b in bindings) and not (reconstructs and each.role == "target"):
            check.problems.append(Problem(f"No {end} {each.name!r}.", severity="warning"))


def _check_branches(check: GraphCheck) -> None:
    feeding = {wire.source for wire in check.graph.wires}
    for node_id, step in check.steps.items():
        if node_id not in check.used and node_id not in feeding:
            # One that a bypass cuts off is wanted again when the bypass ends.
            is_cut_off = any(wire.source == node_id for wire in check.project.graph.wires)
            fix = Fix("Remove the branch", partial(remove_branch, end=node_id))
            message = "reaches no Output, so it is left out of the model."
            check.report(step.node, message, None if is_cut_off else fix)

"""Checks of a graph as a whole, once each node has been worked out."""

from functools import partial

from layerloom.analysis.blocks import check_sharing
from layerloom.analysis.design_flaws import design_flaws
from layerloom.analysis.fixes import output_fix, remove_branch
from layerloom.analysis.graph_check import GraphCheck
from layerloom.analysis.objectives import Steps, generator_of, objective_faults, untrained
from layerloom.analysis.result import Fix, Problem
from layerloom.layers.faults import Change, Fault
from layerloom.project import edits
from layerloom.project.data_settings import DataSettings
from layerloom.project.graph import OUTSIDE


def check_whole(check: GraphCheck) -> None:
    _check_ends(check)
    if any(problem.severity == "error" for problem in check.problems):
        return
    _check_sharing(check)
    _check_frozen_alike(check)
    network = {i: step for i, step in check.steps.items() if i in check.used}
    if not check.in_block:
        _check_objectives(check, network)
    if check.project.data and not check.in_block:
        _check_fields(check)
        _check_condition(check, network, check.project.data)
        _check_batch(check)
    for step, fault in design_flaws(network):
        check.report(step.node, str(fault), check.fix(fault, step.node, step.wires), warning=True)
    _check_branches(check)


def _check_ends(check: GraphCheck) -> None:
    if check.in_block:
        _check_states(check)
        is_explained = any(problem.severity == "error" for problem in check.problems)
        if not (check.outputs and check.entries) and not is_explained:
            check.problems.append(Problem("a block needs an input and an output."))
    elif not check.nodes:
        check.problems.append(Problem("The canvas is empty. Start with an Input."))
    elif not check.outputs:
        fix = output_fix(check.project.replace(graph=check.graph))
        message = "The network has no Output. Add one after its last layer."
        check.problems.append(Problem(message, fix=fix))


def _check_states(check: GraphCheck) -> None:
    feeders = {i: check.nodes[i].settings.get("becomes") for i in check.outputs}
    for state in (check.nodes[i] for i in check.entries):
        own = [check.nodes[i].name for i, becomes in feeders.items() if becomes == state.id]
        if state.settings.get("reads") != "a state" or len(own) == 1:
            continue
        if own:
            check.report(state, f"is a state, and both {own[0]} and {own[1]} are set to become it.")
            continue
        fix = None
        if free := next((check.nodes[i] for i, becomes in feeders.items() if not becomes), None):
            edit = partial(edits.set_settings, node_id=free.id, changes={"becomes": state.id})
            fix = Fix(f"Let {free.name} become it", edit)
        check.report(state, "is a state, but no Block output becomes it at the next step.", fix)


def _check_objectives(check: GraphCheck, network: Steps) -> None:
    if not any(step.plan.binding and not step.wires for step in network.values()):
        check.problems.append(Problem("No Input leads to a loss, so the data teaches nothing."))
        return
    faults = list(objective_faults(network))
    for step, fault in faults or untrained(network):
        fix = check.fix(fault, step.node, step.wires)
        check.report(step.node, str(fault), fix, warning=not faults)


def _check_sharing(check: GraphCheck) -> None:
    for step in (each for each in check.steps.values() if each.repeats):
        for owner, sharer in step.sharers:
            if check.in_block and owner.startswith(OUTSIDE):
                continue  # The graph around this one checks it.
            try:
                check_sharing(sharer, check.steps.get(owner) if owner in check.used else None)
            except Fault as fault:
                if sharer is step:
                    check.report(step.node, str(fault), check.fix(fault, step.node, ()))
                else:
                    check.report(step.node, f"holds {sharer.node.name}, which {fault}")
                break


def _check_frozen_alike(check: GraphCheck) -> None:
    """The use that owns the weights decides whether they learn."""
    for step in check.steps.values():
        if not (owner := check.steps.get(step.shares)):
            continue
        is_frozen = dict(owner.layer).get("frozen", False)
        if is_frozen != dict(step.layer)["frozen"]:
            state = "frozen" if is_frozen else "not frozen"
            alike = Change(f"Mark it as {state}", {"frozen": is_frozen or None})
            fault = Fault(f"has the weights of {owner.node.name}, which are {state}.", alike)
            check.report(step.node, str(fault), check.fix(fault, step.node, ()), warning=True)


def _check_fields(check: GraphCheck) -> None:
    bindings = [b for i in check.used if (b := check.steps[i].plan.binding)]
    reconstructs = any(check.steps[node_id].reconstructs for node_id in check.used)
    # Drawn losses need not predict what the data offers as a target.
    is_free = reconstructs or not any(each.distribution for each in bindings)
    for each in check.project.data_schema.fields:
        end = "Input reads" if each.role == "input" else "Output predicts"
        is_needed = not (each.is_optional or (is_free and each.role == "target"))
        if is_needed and all(each != b.field for b in bindings):
            check.problems.append(Problem(f"No {end} {each.name!r}.", severity="warning"))


def _check_batch(check: GraphCheck) -> None:
    recipe, schema = check.project.recipe, check.project.data_schema
    if schema.graph_task == "neighbourhoods" and recipe.batch_size == "all":
        epochs = min(recipe.epochs, max(1, 500_000 // max(1, schema.samples.train)))
        changed = recipe.changed(batch_size=512, epochs=epochs)
        fix = Fix("Take 512 nodes at a time", lambda project: project.replace(recipe=changed))
        message = "Each node brings its own sample of neighbours, so a batch cannot hold them all."
        check.problems.append(Problem(message, fix=fix))


def _check_condition(check: GraphCheck, network: Steps, data: DataSettings) -> None:
    generator, target = generator_of(network), check.project.data_schema.find("", "target")
    is_named = data.task == "generate" and data.targets != data.guessed_targets
    if generator and target and is_named and not generator.classes:
        message = (
            f"is told no Target, so its samples lack {target.name!r}. Name no target in the data, "
            "and that is generated with the other columns."
        )
        check.report(generator.end.node, message, warning=True)


def _check_branches(check: GraphCheck) -> None:
    feeding = {wire.source for wire in check.graph.wires}
    for entry in (check.nodes[each] for each in check.entries if each not in feeding):
        check.report(entry, "feeds nothing in the block.", warning=True)
    for node_id, step in check.steps.items():
        if node_id not in check.used and node_id not in feeding:
            # One that a bypass cuts off is wanted again when the bypass ends.
            is_cut_off = any(wire.source == node_id for wire in check.project.graph.wires)
            fix = Fix("Remove the branch", partial(remove_branch, end=node_id))
            message = "reaches no Output, so it is left out of the model."
            check.report(step.node, message, None if is_cut_off else fix)

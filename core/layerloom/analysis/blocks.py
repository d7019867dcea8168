"""Plan a use of a block from the analysis of the block's own graph."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from layerloom.analysis.ports import check_looking_ahead
from layerloom.analysis.result import Analysis, Fix, Problem, Step
from layerloom.layers.base import Family, Incoming, Layer, Plan
from layerloom.layers.blocks import INNER_PENALTY, BlockUse, LoopUse, layers_of
from layerloom.layers.faults import Change, Fault
from layerloom.layers.tensor_type import Arrangement, companions
from layerloom.layers.weights import Learned
from layerloom.project import edits
from layerloom.project.document import Project
from layerloom.project.graph import EXIT, Wire
from layerloom.project.inside import within
from layerloom.project.limits import MAX_LAYERS
from layerloom.project.schema import Schema

Given = dict[str, Incoming]  # what is wired into a block, by the id of its node inside

_WIDTHS = ("channels", "units")


def specialised(project: Project, use: BlockUse, links: Mapping[str, str] | None = None) -> Project:
    """The block opened, with this use's values, or else these links, for its exposed settings."""
    graph, layers = project.blocks[use.block_name].graph, layers_of(project)
    values: dict[str, Any] = {
        **use.values(),
        **{key: f"${name}" for key, name in (links or {}).items()},
    }
    nodes = []
    for node in (each.with_links_resolved(values) for each in graph.nodes):
        is_taken_on = use.handed_down and issubclass(layers.get(node.type, Layer), Learned)
        nodes.append(
            node.replace(settings=node.settings | use.handed_down) if is_taken_on else node
        )
    return project.replace(graph=graph.replace(nodes=tuple(nodes)))


class InnerFault(Fault):
    """A block fails through a problem of its own graph."""

    def __init__(self, message: str, inside: Analysis) -> None:
        super().__init__(message)
        self.inside = inside


def lifted(problem: Problem, message: str, use_id: str, use: BlockUse) -> Problem:
    """A problem inside a block, as one of the node that uses the block."""
    fix = problem.fix and Fix(
        problem.fix.label, partial(within, use.block_name, partial(_for_any_use, problem.fix, use))
    )
    inner = (problem.node, *problem.inner) if problem.node else ()
    return Problem(message, use_id, problem.severity, fix, inner)


def _for_any_use(fix: Fix, use: BlockUse, project: Project) -> Project:
    """A layer that it adds follows the exposed width that it equals, so as to suit other uses."""
    before, fixed = project.graph.by_id(), fix.apply(project)
    followed = {n.links().get(key, "") for n in before.values() for key in _WIDTHS}
    links = {value: f"${name}" for name, value in use.values().items() if name in followed}
    for node in (each for each in fixed.graph.nodes if each.id not in before):
        widths = ((key, node.settings.get(key)) for key in _WIDTHS)
        changes = {key: links[n] for key, n in widths if isinstance(n, int) and n in links}
        fixed = edits.set_settings(fixed, node.id, changes)
    return fixed


def arrange_for_block(
    use: BlockUse, wires: Sequence[Wire], inputs: Sequence[Incoming], schema: Schema
) -> tuple[Given, tuple[str, ...]]:
    """Each input as the block takes it, and the source that lays it out so."""
    given, views = {}, []
    for wire, each in zip(wires, inputs, strict=True):
        entry = use.entry_ids[wire.target_port]
        check_looking_ahead(use, each, schema)
        wish: Arrangement = "any"
        if isinstance(use, LoopUse):
            wish = "steps" if entry in use.walked else "shown" if entry in use.states else "any"
        arranged, view = each.type.arranged(wish)
        given[entry] = replace(each, type=arranged, on_wire=each.type)
        views.append(view)
    return given, tuple(views)


def plan_block(
    layer: BlockUse, given: Given, analyse_inside: Callable[[Given], Analysis]
) -> tuple[Plan, tuple[Analysis, ...]]:
    """The plan, and the analysis of each repeat."""
    if layer.repeat > 1 and len(layer.outputs) > 1:
        raise Fault(
            f"has {len(layer.outputs)} outputs, and only a block with one can be repeated.",
            Change("Repeat once", {"repeat": None}),
        )
    repeats: list[Analysis] = []
    layers, first_given = 0, given
    for number in range(1, layer.repeat + 1):
        if _companions(given) != _companions(first_given):
            raise Fault("cannot be repeated, since it sums up the texts or graphs that it takes.")
        inside = analyse_inside(given)
        if (layers := layers + inside.layer_count) > MAX_LAYERS and not inside.errors:
            raise Fault(f"has over {MAX_LAYERS:,} layers with its repeats, which is the limit.")
        place = f"in repeat {number}" if layer.repeat > 1 else "inside"
        repeats.append(checked_inside(inside, place))
        results = [step.plan.output for step in inside.ends(EXIT)]
        first = next(iter(given))
        given = {**given, first: replace(given[first], type=results[0])}
    plan = Plan(
        results[0],
        further_outputs=tuple(results[1:]),
        penalty=INNER_PENALTY if repeats[0].is_penalised else "",
        parameters=0 if layer.shares else sum(inside.parameters for inside in repeats),
        frozen=not any(step.learns for inside in repeats for step in inside.network),
        multiply_adds=sum(inside.multiply_adds for inside in repeats),
        summary=summary_of(layer) + (f" × {layer.repeat}" if layer.repeat > 1 else ""),
        idle_settings=("repeat",) if results[1:] else (),
    )
    return plan, tuple(repeats)


def summary_of(use: BlockUse) -> str:
    values = [str(value) for value in use.values().values()]
    return " · ".join(filter(None, [use.title, ", ".join(values[:2])]))


def checked_inside(inside: Analysis, place: str) -> Analysis:
    if inside.errors:
        raise InnerFault(f"has a problem {place}: {inside.errors[0].message}", inside)
    for step in inside.network:
        if step.plan.binding or step.layer.family is Family.OBJECTIVE:
            raise Fault(f"holds {step.node.name}, which can only stand outside a block.")
    return inside


def _companions(given: Given) -> object:
    return companions(each.type for each in given.values())


def check_sharing(step: Step, owner: Step | None) -> None:
    own = Change("Give it its own weights", {"shares": None})
    if owner is None or owner.node.type != step.node.type or owner.shares:
        raise Fault("shares weights with a node that is not a use of its block with weights.", own)
    if _construction(owner) != _construction(step):
        raise Fault(
            f"cannot share the weights of {owner.node.name}: their settings or inputs differ.", own
        )


def _construction(step: Step) -> list[object]:
    """All that shapes its module and the call of it."""
    if not step.repeats:
        return [step.plan.module, step.plan.call, step.views]
    texts, has_graph = companions(step.inputs)
    use = step.layer
    stepping = (use.gives, use.walked or use.steps) if isinstance(use, LoopUse) else ()
    masks = [each.padding and (texts.index(each.padding), each.leading) for each in step.inputs]
    inner = [_construction(each) for inside in step.repeats for each in inside.network]
    return [step.entries, masks, has_graph, stepping, inner]

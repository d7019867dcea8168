"""Plan a use of a block from the analysis of the block's own graph."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from layerloom.analysis.result import Analysis, Fix, Problem, Step
from layerloom.layers.base import Incoming, Layer, Plan
from layerloom.layers.blocks import BlockUse, layers_of
from layerloom.layers.faults import Change, Fault
from layerloom.layers.weights import Learned
from layerloom.project import edits
from layerloom.project.document import Project
from layerloom.project.graph import EXIT
from layerloom.project.inside import within
from layerloom.project.limits import MAX_LAYERS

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
        freezes = use.frozen and issubclass(layers.get(node.type, Layer), Learned)
        nodes.append(node.replace(settings={**node.settings, "frozen": True}) if freezes else node)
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


def plan_block(
    layer: BlockUse, given: Incoming, analyse_inside: Callable[[Incoming], Analysis]
) -> tuple[Plan, tuple[Analysis, ...]]:
    """The plan, and the analysis of each repeat."""
    repeats: list[Analysis] = []
    layers = 0
    for number in range(1, layer.repeat + 1):
        inside = analyse_inside(given)
        if (layers := layers + inside.layer_count) > MAX_LAYERS and not inside.errors:
            raise Fault(f"has over {MAX_LAYERS:,} layers with its repeats, which is the limit.")
        place = f"in repeat {number}" if layer.repeat > 1 else "inside"
        if inside.errors:
            raise InnerFault(f"has a problem {place}: {inside.errors[0].message}", inside)
        for step in inside.network:
            if step.plan.penalty or step.plan.binding:
                raise Fault(f"holds {step.node.name}, which can only stand outside a block.")
        (last,) = (step for step in inside.network if step.node.type == EXIT)
        given = replace(given, type=last.plan.output)
        repeats.append(inside)
    learns = any(step.learns for inside in repeats for step in inside.network)
    values = [str(value) for value in layer.values().values()]
    plan = Plan(
        given.type,
        parameters=0 if layer.shares else sum(inside.parameters for inside in repeats),
        frozen=not learns,
        multiply_adds=sum(inside.multiply_adds for inside in repeats),
        summary=" · ".join(filter(None, [layer.title, ", ".join(values[:2])]))
        + f" × {layer.repeat}" * (layer.repeat > 1),
        pools_nodes=not given.type.per_node,
        per_edge=given.type.per_edge,
    )
    return plan, tuple(repeats)


def check_sharing(step: Step, owner: Step | None) -> None:
    own = Change("Give it its own weights", {"shares": None})
    if owner is None or owner.node.type != step.node.type or owner.shares:
        raise Fault("shares weights with a node that is not a use of its block with weights.", own)
    if _construction(owner) != _construction(step):
        raise Fault(
            f"cannot share the weights of {owner.node.name}: their settings or inputs differ.", own
        )


def _construction(step: Step) -> list[object]:
    inner = (each for inside in step.repeats for each in inside.network)
    return [(each.plan.module, each.plan.call, each.views, _construction(each)) for each in inner]

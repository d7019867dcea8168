"""Plan a use of a block from the analysis of the block's own graph."""

from collections.abc import Callable, Mapping
from dataclasses import replace

from layerloom.analysis.result import Analysis, Step
from layerloom.layers.base import Incoming, Layer, Plan
from layerloom.layers.blocks import EXIT, BlockUse
from layerloom.layers.faults import Change, Fault
from layerloom.layers.weights import Learned
from layerloom.project.graph import Graph


def specialised(graph: Graph, use: BlockUse, layers: Mapping[str, type[Layer]]) -> Graph:
    """Inside a block, a setting of "$channels" stands for the exposed setting `channels`."""
    marks = {f"${name}": value for name, value in use.values().items()}
    nodes = []
    for node in graph.nodes:
        settings = {name: marks.get(str(value), value) for name, value in node.settings.items()}
        if use.frozen and issubclass(layers.get(node.type, Layer), Learned):
            settings["frozen"] = True
        nodes.append(node.replace(settings=settings))
    return graph.replace(nodes=tuple(nodes))


def plan_block(
    layer: BlockUse, given: Incoming, analyse_inside: Callable[[Incoming], Analysis]
) -> tuple[Plan, tuple[Analysis, ...]]:
    """The plan, and the analysis of each repeat."""
    repeats: list[Analysis] = []
    for number in range(1, layer.repeat + 1):
        inside = analyse_inside(given)
        place = f"in repeat {number}" if layer.repeat > 1 else "inside"
        if inside.errors:
            raise Fault(f"has a problem {place}: {inside.errors[0].message}")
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
        summary=" ".join([layer.title, *values[:2]]) + f" × {layer.repeat}" * (layer.repeat > 1),
        pools_nodes=not given.type.per_node,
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

"""What happens at a layer's ports: inputs are laid out for it, and companions pass through."""

from collections.abc import Sequence
from dataclasses import replace

from layerloom.layers.base import Family, Incoming, Layer, Plan
from layerloom.layers.faults import Fault, Insert
from layerloom.layers.terminals import Output
from layerloom.project.schema import Schema


def arrange(
    layer: Layer, inputs: Sequence[Incoming], schema: Schema
) -> tuple[tuple[Incoming, ...], tuple[str, ...]]:
    """The inputs as the layer takes them, and the source that lays each one out so."""
    arranged, views = [], []
    for index, each in enumerate(inputs):
        _check(layer, each, inputs[0], index, schema)
        check_looking_ahead(layer, each, schema)
        wish = layer.takes(inputs[0].type, schema)
        given, view = each.type, ""
        if given.adapter_to(inputs[0].type) and not layer.separate_inputs:
            # Inputs meet axis for axis as their wires show them, and the first names the axes.
            given, view = given.arranged("shown")
            given = replace(given, layout="grid" if given.is_sequence else "steps")
        if wish == "any" and index and len(each.type.shape) == 2 and not layer.separate_inputs:
            wish = "steps" if inputs[0].type.layout == "steps" else "channels"
        given, turn = given.arranged(wish)
        same = given is each.type
        arranged.append(each if same else replace(each, type=given, on_wire=each.type))
        views.append(view + turn)
    return tuple(arranged), tuple(views)


def check_looking_ahead(layer: Layer, given: Incoming, schema: Schema) -> None:
    """Each wire on its own: an encoder may look ahead, while its decoder may not."""
    has_answers = given.type.spatial and schema.holds_answers(given.type.padding)
    if has_answers and (cure := layer.against_looking_ahead()):
        raise Fault("lets each step see later ones, which are the answers it must give.", cure)


def with_companions(plan: Plan, inputs: Sequence[Incoming]) -> Plan:
    """Edges travel on until the nodes are pooled, and a mask while there are steps."""
    if not inputs:
        return plan
    first = inputs[0].type
    if not (first.padding or first.per_node or plan.output.padding or plan.output.per_node):
        return plan
    masked = plan.output if plan.sets_padding else first
    output, *further = (
        replace(
            each,
            padding=masked.padding if each.spatial else None,
            leading=masked.leading if each.spatial else 0,
            per_node=first.per_node and not plan.pools_nodes,
            per_edge=first.per_edge if plan.per_edge is None else plan.per_edge,
        )
        for each in (plan.output, *plan.further_outputs)
    )
    return replace(plan, output=output, further_outputs=tuple(further))


def _check(layer: Layer, given: Incoming, first: Incoming, index: int, schema: Schema) -> None:
    if given.type.vocabulary and not layer.takes_tokens:
        raise Fault(f"needs numbers but gets {given}.", Insert("embedding", wire=index))
    if given.type.padding and not (layer.skips_padding or _answers_each_step(layer, schema)):
        raise Fault(
            f"needs a fixed length, but the texts in {given} differ in length. Sum them up first.",
            Insert("global_pool", wire=index),
        )
    masks = {(each.type.padding, each.type.leading) for each in (given, first)}
    other_length = len(masks) > 1 and given.type.spatial and not layer.separate_inputs
    rows = {(each.type.per_node, each.type.per_edge) for each in (given, first)}
    # A graph layer says itself what each of its ports takes.
    if other_length or (len(rows) > 1 and layer.family is not Family.GRAPH):
        raise Fault(f"cannot combine {first} with {given}, which are not over the same items.")


def _answers_each_step(layer: Layer, schema: Schema) -> bool:
    """Such a target has no class where the padding is."""
    target = schema.find(layer.target, "target") if isinstance(layer, Output) else None
    return bool(target and target.has_ignored and len(target.shape) == 1)

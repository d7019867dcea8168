"""Which layers could stand in a place, and swapping one layer for another."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from layerloom.analysis.analyse import analyse_use
from layerloom.analysis.ports import arrange
from layerloom.analysis.result import Step
from layerloom.analysis.wiring import ports
from layerloom.layers.base import Family, Incoming, Layer, Site
from layerloom.layers.blocks import layers_of
from layerloom.layers.faults import Fault, NoTarget
from layerloom.project import edits
from layerloom.project.document import Project
from layerloom.project.graph import Node
from layerloom.runtime.base.errors import UserError


def fitting_after(
    project: Project, step: Step, port: str, layers: Iterable[type[Layer]]
) -> list[type[Layer]]:
    """Those that work, with their default settings, on what leaves this port."""
    given = Incoming(step.outputs[port], step.node.name, step.layer)
    return [
        each for each in layers if each.inputs and _fits(project, each.model_construct(), given)
    ]


def _fits(project: Project, layer: Layer, given: Incoming) -> bool:
    if layer.family is Family.BLOCK:
        is_flat = bool(getattr(layer, "walked", ())) and not given.type.spatial
        return not (is_flat or analyse_use(project, layer.key, given).errors)
    needed = sum(port.wires_needed for port in layer.inputs)
    try:
        inputs, _ = arrange(layer, [given] * needed, project.data_schema)
        layer.planned(Site(inputs, None, project.data_schema, smallest_batch=2))
    except Fault as fault:
        return isinstance(fault, NoTarget)
    return True


def can_replace(project: Project, node: Node, layer: type[Layer]) -> bool:
    """Whether the layer has a port for each of the node's wires."""
    inputs, outputs = ([port.name for port in side] for side in ports(project, node))
    entering = [w.target_port for w in project.graph.wires if w.target == node.id]
    leaving = [w.source_port for w in project.graph.wires if w.source == node.id]
    room_in = dict(zip(inputs, layer.inputs, strict=False))
    return set(leaving) <= set(outputs[: len(layer.outputs)]) and all(
        name in room_in and (room_in[name].merges or entering.count(name) == 1) for name in entering
    )


def swap(project: Project, node: Node, layer: type[Layer], typed: Mapping[str, Any]) -> Project:
    """It keeps its wires, the settings that still apply, and a name that the user gave it."""
    if not can_replace(project, node, layer):
        raise UserError(f"{layer.title} has no ports for the wires of {node.name}.")
    old, settings, name = layers_of(project).get(node.type), dict(node.settings), node.name
    if old and old.width_setting in settings and layer.width_setting:
        settings[layer.width_setting] = settings.pop(old.width_setting)
    if old and old.stem != layer.stem and re.fullmatch(rf"{re.escape(old.stem)}\d+", name):
        name = edits.unused(layer.stem, {each.name for each in project.graph.nodes})
    kept = {key: value for key, value in settings.items() if _suits(layer, key, value)}
    entering, leaving = (
        {before.name: after.name for before, after in zip(had, has, strict=False)}
        for had, has in zip(ports(project, node), (layer.inputs, layer.outputs), strict=True)
    )
    wires = (
        wire.replace(
            target_port=entering[wire.target_port] if wire.target == node.id else wire.target_port,
            source_port=leaving[wire.source_port] if wire.source == node.id else wire.source_port,
        )
        for wire in project.graph.wires
    )
    changed = edits.change_nodes(
        project, {node.id: {"type": layer.key, "name": name, "settings": kept}}
    )
    return edits.set_settings(edits.with_parts(changed, wires=wires), node.id, typed)


def _suits(layer: type[Layer], name: str, value: object) -> bool:
    if isinstance(value, str) and value.startswith("$"):
        return name in layer.described()
    try:
        layer.checked({name: value})
    except UserError:
        return False
    return name != "shares"

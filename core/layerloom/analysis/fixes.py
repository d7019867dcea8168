"""Turn a layer's proposed remedy into an edit of the project."""

from collections.abc import Mapping, Sequence
from functools import partial

from layerloom.analysis.result import Fix, Step
from layerloom.analysis.wiring import free_outputs
from layerloom.layers import LAYERS
from layerloom.layers.faults import Change, Dissolve, Insert, MatchTarget, Remedy
from layerloom.layers.terminals import Output
from layerloom.project import edits
from layerloom.project.document import Project
from layerloom.project.graph import ENTRY, Node, Wire


def to_fix(
    remedy: Remedy | None,
    node: Node,
    wires: Sequence[Wire],
    steps: Mapping[str, Step],
    drawn: Mapping[Wire, Wire],
) -> Fix | None:
    """`drawn` gives the wire on the canvas for each that bridges a bypassed node."""

    def insertion(insert: Insert) -> Fix:
        layer, wire = LAYERS[insert.layer], wires[insert.wire]
        edit = partial(
            edits.insert_on_wire,
            wire=drawn.get(wire, wire),
            type=layer.key,
            stem=layer.stem,
            settings=insert.settings,
        )
        return Fix(f"Insert {layer.title} after {steps[wire.source].node.name}", edit)

    match remedy:
        case Change(label, settings):
            return Fix(label, partial(edits.set_settings, node_id=node.id, changes=settings))
        case Dissolve(feeder):
            doomed = steps[wires[0].source].node if feeder else node
            return Fix(f"Remove {doomed.name}", lambda project: edits.dissolve(project, doomed.id))
        case Insert():
            return insertion(remedy)
        case MatchTarget(width):
            step = steps[wires[0].source]
            while step.layer.keeps_width and len(step.wires) == 1:
                step = steps[step.wires[0].source]
            name = step.layer.width_setting
            if name and getattr(step.layer, name) != "auto":
                change = partial(edits.set_settings, node_id=step.node.id, changes={name: "auto"})
                return Fix(f"Let {step.node.name} give {width}", change)
            given = steps[wires[0].source].outputs[wires[0].source_port]
            if given.spatial and given.layout == "grid":
                return insertion(Insert("conv", {"channels": "auto", "kernel": 1}))
            return insertion(Insert("linear", {"units": "auto"}))
    return None


def remove_branch(project: Project, end: str) -> Project:
    """The node, and those that feed nothing else."""
    graph = project.graph
    branch = graph.upstream([end])
    others = (node.id for node in graph.nodes if node.id not in branch or node.type == ENTRY)
    return edits.remove(project, branch - graph.upstream(others))


def output_fix(project: Project) -> Fix | None:
    """An Output after the last layer, if only one could be meant."""
    free = free_outputs(project)
    if len(free) != 1:
        return None
    ((last, port),) = free

    def add(project: Project) -> Project:
        place = edits.free_place(project, last.x + edits.COLUMN_PITCH, last.y)
        node = edits.new_node(project, Output.key, Output.stem, *place)
        wire = Wire(source=last.id, source_port=port, target=node.id)
        return edits.connect(edits.add_node(project, node), wire)

    return Fix(f"Add an Output after {last.name}", add)

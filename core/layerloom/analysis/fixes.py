"""Turn a layer's proposed remedy into an edit of the project."""

from collections.abc import Mapping, Sequence
from functools import partial

from layerloom.analysis.result import Fix, Step
from layerloom.layers import LAYERS
from layerloom.layers.faults import Change, Dissolve, Insert, MatchTarget, Remedy
from layerloom.project import edits
from layerloom.project.graph import Node, Wire


def to_fix(
    remedy: Remedy | None, node: Node, wires: Sequence[Wire], steps: Mapping[str, Step]
) -> Fix | None:
    match remedy:
        case Change(label, settings):
            return Fix(label, partial(edits.set_settings, node_id=node.id, changes=settings))
        case Dissolve(feeder):
            doomed = steps[wires[0].source].node if feeder else node
            return Fix(f"Remove {doomed.name}", partial(edits.dissolve, node_id=doomed.id))
        case Insert():
            return _insertion(remedy, wires, steps)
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
                return _insertion(Insert("conv", {"channels": "auto", "kernel": 1}), wires, steps)
            return _insertion(Insert("linear", {"units": "auto"}), wires, steps)
    return None


def _insertion(insert: Insert, wires: Sequence[Wire], steps: Mapping[str, Step]) -> Fix:
    layer, wire = LAYERS[insert.layer], wires[insert.wire]
    settings = {k: list(v) if isinstance(v, tuple) else v for k, v in insert.settings.items()}
    return Fix(
        f"Insert {layer.title} after {steps[wire.source].node.name}",
        partial(
            edits.insert_on_wire, wire=wire, type=layer.key, stem=layer.stem, settings=settings
        ),
    )

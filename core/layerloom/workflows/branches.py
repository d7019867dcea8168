"""Keep the Inputs in step with the data: a branch for each field, joined before the head."""

from collections.abc import Sequence

from layerloom.analysis import wiring
from layerloom.analysis.analyse import analyse
from layerloom.analysis.result import Analysis, Step
from layerloom.data.suggestions import Part, summary_of
from layerloom.layers import LAYERS
from layerloom.layers.blocks import layers_of
from layerloom.layers.terminals import Input
from layerloom.project import edits
from layerloom.project.document import Project
from layerloom.project.graph import Node, Wire
from layerloom.project.schema import DataField, Schema

_JOIN = "concatenate"


def add_chain(
    project: Project, parts: Sequence[Part], x: int, y: int
) -> tuple[Project, list[Node]]:
    nodes: list[Node] = []
    for number, part in enumerate(parts):
        key, settings = (part, {}) if isinstance(part, str) else part
        place = x + number * edits.COLUMN_PITCH, y
        node = edits.new_node(project, key, layers_of(project)[key].stem, *place, settings)
        project = edits.add_node(project, node)
        if nodes:
            project = wiring.connect(project, Wire(source=nodes[-1].id, target=node.id))
        nodes.append(node)
    return project, nodes


def rebind_inputs(project: Project, schema: Schema) -> Project:
    """Each Input keeps its field, or takes the likest free one, or goes with its branch."""
    nodes = [node for node in project.graph.nodes if node.type == Input.key]
    fields = [each for each in schema.fields if each.role == "input"]
    olds = [project.data_schema.find(str(n.settings.get("field", "")), "input") for n in nodes]
    names = {each.name for each in fields}
    taken = {old.name: old.name for old in olds if old and old.name in names}
    for node, old in zip(nodes, olds, strict=True):
        name = old.name if old else node.id
        free = [each for each in fields if each.name not in taken.values()]
        new = [each for each in free if not project.data_schema.find(each.name, "input")]
        alike = [each for each in new if old and _form(each) == _form(old)]
        if name not in taken and (found := alike or ([] if taken else free)):
            taken[name] = found[0].name
        if name not in taken:
            project = without_branch(project, node)
            continue
        chosen = taken[name] if taken[name] != fields[0].name else None
        project = edits.set_settings(project, node.id, {"field": chosen})
        if old and node.name == old.name:
            project = edits.rename(project, node.id, taken[name])
    return project


def with_branches(project: Project, old: Schema) -> Project:
    """Give each new input field that no Input reads a branch of its own."""
    for field in project.data_schema.fields:
        analysis = analyse(project)
        read = {step.plan.binding.field.name for step in analysis.network if step.plan.binding}
        is_new = field.role == "input" and not old.find(field.name, "input")
        if not is_new or field.name in read or analysis.reconstructs:
            continue
        if (ports := _ports_for(project, field)) or field.layout == "edges":
            project = _wired(project, field, ports) if ports else project
        elif field.steps_of:
            project = _joined_by_step(project, field, analysis)
        elif heads := _heads(analysis):
            project = _joined(project, field, heads[0], _summary(analysis, field))
        elif field.holds == "image":  # A network for masks takes it as further channels.
            layers = [step for step in analysis.network if step.wires and step.node.type != _JOIN]
            project = _joined(project, field, layers[0], []) if layers else project
    return project


def with_branch(project: Project, name: str, parts: Sequence[Part]) -> Project:
    """The input of this name goes through the parts, and joins the rest before the head."""
    field = project.data_schema.find(name, "input")
    assert field
    return _joined(project, field, _heads(analyse(project))[0], parts)


def _heads(analysis: Analysis) -> list[Step]:
    """The Linear layers that work on whole samples."""
    return [
        step
        for step in analysis.network
        if step.node.type == "linear"
        and not step.plan.output.per_node
        and (step.plan.output.members or not step.plan.output.spatial)
    ]


def _ports_for(project: Project, field: DataField) -> list[tuple[str, str]]:
    """The free second ports that are meant for such a field, as GINE's is for bonds."""
    wired = {(wire.target, wire.target_port) for wire in project.graph.wires}
    layers = ((node.id, LAYERS.get(node.type)) for node in project.graph.nodes)
    found = [
        (i, e.inputs[1].name) for i, e in layers if e and field.holds in getattr(e, "reads", ())
    ]
    return [each for each in found if each not in wired]


def _wired(project: Project, field: DataField, ports: list[tuple[str, str]]) -> Project:
    nodes = project.graph.nodes
    x, y = min(node.x for node in nodes), max(node.y for node in nodes) + edits.ROW_PITCH
    parts: list[Part] = [("input", {"field": field.name})]
    if field.vocabulary:  # It needs the width of what it meets.
        first = next(wire for wire in project.graph.wires if wire.target == ports[0][0])
        met = analyse(project).steps.get(first.source)
        parts.append(("lookup", {"features": met.plan.output.width} if met else {}))
    project, branch = add_chain(project, parts, x, y)
    project = edits.rename(project, branch[0].id, field.name)
    for node_id, port in ports:
        wire = Wire(source=branch[-1].id, target=node_id, target_port=port)
        project = wiring.connect(project, wire)
    return project


def _joined_by_step(project: Project, field: DataField, analysis: Analysis) -> Project:
    """Before the first layer that learns from the features of those steps."""
    for step in analysis.network:
        given = step.given
        if step.learns and given and given.padding == field.steps_of and not given.vocabulary:
            return _joined(project, field, step, [("embedding", {"features": 16})])
    return project


def _summary(analysis: Analysis, field: DataField) -> list[Part]:
    """A further text goes through the block that reads another by the same tokens."""
    for step in analysis.network if field.padded else ():
        given = step.given
        if step.repeats and step.plan.frozen and given and given.vocabulary == field.vocabulary:
            twin = {"shares": step.shares or step.node.id, "frozen": True}
            return [(step.node.type, twin), "global_pool"]
    return summary_of(field)


def _joined(project: Project, field: DataField, head: Step, summary: Sequence[Part]) -> Project:
    nodes, into_head, given = project.graph.nodes, head.wires[0], head.plan.output
    x, y = min(node.x for node in nodes), max(node.y for node in nodes) + edits.ROW_PITCH
    join = into_head.source
    if project.graph.by_id()[join].type != _JOIN:
        project = edits.insert_on_wire(project, into_head, _JOIN, LAYERS[_JOIN].stem, {})
        join = project.graph.nodes[-1].id
        port = LAYERS[_JOIN].inputs[0].name
        wires = (
            w.replace(target_port=port) if w.target == join else w for w in project.graph.wires
        )
        project = edits.with_parts(project, wires=wires)
    parts: list[Part] = [("input", {"field": field.name}), *summary]
    if given.members:
        parts.append(("ensemble", {"members": given.copies}))
    project, branch = add_chain(project, parts, x, y)
    project = edits.rename(project, branch[0].id, field.name)
    port = LAYERS[_JOIN].inputs[-1].name
    return wiring.connect(project, Wire(source=branch[-1].id, target=join, target_port=port))


def without_branch(project: Project, start: Node) -> Project:
    """Without the node, and whatever has nothing to work on once it has gone."""
    gone, graph = {start.id}, project.graph
    while True:
        fed = {wire.target for wire in graph.wires if wire.source in gone}
        # A wire into "like" gives only a shape.
        kept = (w for w in graph.wires if w.source not in gone and w.target_port != "like")
        lost = fed - gone - {wire.target for wire in kept}
        if not lost:
            break
        gone |= lost
    project = edits.remove(project, gone)
    for node_id in fed - gone:
        is_join = graph.by_id()[node_id].type == _JOIN
        if is_join and sum(wire.target == node_id for wire in project.graph.wires) == 1:
            project = edits.dissolve(project, node_id)
    return project


def _form(field: DataField) -> tuple[int, bool, bool, bool]:
    return len(field.shape), field.layout == "edges", bool(field.vocabulary), field.padded

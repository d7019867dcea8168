"""Work out every node's shape, marking only the node where a problem starts."""

from dataclasses import dataclass, field
from functools import partial

from layerloom.analysis.arrival import arrange, with_companions
from layerloom.analysis.blocks import check_sharing, plan_block, specialised
from layerloom.analysis.fixes import to_fix
from layerloom.analysis.result import Analysis, Fix, Problem, Step
from layerloom.analysis.wiring import loose_end, trace_wiring, wires_by_port
from layerloom.layers.base import Incoming, Layer, Plan, Site
from layerloom.layers.blocks import ENTRY, EXIT, BlockUse, Entry, Exit, layers_of
from layerloom.layers.faults import Fault, NoTarget, SpatialMismatch, Unwired
from layerloom.layers.tensor_type import TensorType
from layerloom.layers.terminals import Output
from layerloom.project import edits
from layerloom.project.document import Project
from layerloom.project.graph import NOTE, Graph, Node, Wire
from layerloom.runtime.errors import UserError

MAX_LAYER_PARAMETERS = 1_000_000_000
MAX_SAMPLE_VALUES = 250_000_000
MAX_BLOCK_DEPTH = 16


def analyse(project: Project) -> Analysis:
    return _Analyser(project, project.graph, _Place()).run()


@dataclass(frozen=True)
class _Place:
    """Where a graph stands: at the top, or inside these blocks and given this input."""

    blocks: tuple[str, ...] = ()
    given: Incoming | None = None
    known: dict[object, Analysis] = field(default_factory=dict)  # shared by all places


class _Analyser:
    def __init__(self, project: Project, graph: Graph, place: _Place) -> None:
        self.project, self.graph, self.place = project, graph, place
        self.specs = dict(layers_of(project))
        if place.blocks:
            self.specs[ENTRY], self.specs[EXIT] = Entry, Exit
        self.nodes = {node.id: node for node in graph.nodes if node.type != NOTE}
        self.wiring = trace_wiring(graph)
        last = EXIT if place.blocks else Output.key
        self.outputs = [node.id for node in graph.nodes if node.type == last]
        self.used = frozenset(graph.upstream(self.outputs) or self.nodes)
        self.layers: dict[str, Layer] = {}
        self.steps: dict[str, Step] = {}
        self.problems: list[Problem] = []
        self.lacks_target: set[str] = set()  # through the fault of an Output, which says so itself

    def run(self) -> Analysis:
        for node in self.nodes.values():
            self._read_settings(node)
        self._report_loops()
        wanted = self._wanted_types()
        for node_id in self.wiring.order:
            if node_id in self.layers:
                self._plan(self.nodes[node_id], wanted.get(node_id))
        self._check_whole()
        self.problems.sort(key=lambda problem: problem.severity != "error")
        return Analysis(self.steps, self.used, tuple(self.problems))

    def _report(
        self, node: Node, message: str, fix: Fix | None = None, *, warning: bool = False
    ) -> None:
        # A node that reaches no Output is left out of the model, so it cannot stop training.
        blocks = node.id in self.used and not warning
        self.problems.append(
            Problem(f"{node.name} {message}", node.id, "error" if blocks else "warning", fix)
        )

    def _read_settings(self, node: Node) -> None:
        if node.type not in self.specs:
            self._report(node, f"is a {node.type!r} layer, which this Layerloom does not have.")
            return
        try:
            self.layers[node.id] = self.specs[node.type].checked(node.settings)
        except UserError as error:
            defaults = dict.fromkeys(node.settings)
            reset = partial(edits.set_settings, node_id=node.id, changes=defaults)
            self._report(node, f"has a bad setting: {error}.", Fix("Reset its settings", reset))

    def _report_loops(self) -> None:
        nodes = self.graph.by_id()
        for wire, around in self.wiring.loops.items():
            source, target = nodes[wire.source], nodes[wire.target]
            route = " → ".join(nodes[node_id].name for node_id in around)
            label = f"Remove the wire from {source.name} to {target.name}"
            fix = Fix(label, partial(edits.remove, wires=[wire]))
            self._report(target, f"is in a cycle, so it would need its own result: {route}.", fix)
            self.layers.pop(target.id, None)

    def _wanted_types(self) -> dict[str, TensorType]:
        """Carry each Output's need upstream, for the layers whose size is "auto"."""
        wanted: dict[str, TensorType] = {}
        for node_id in reversed(self.wiring.order):
            layer = self.layers.get(node_id)
            for wire in self.wiring.incoming[node_id]:
                need = None
                if isinstance(layer, Output):
                    try:
                        need = layer.needs(self.project.data_schema, self.layers.get(wire.source))
                    except Fault:
                        self.lacks_target |= self.graph.upstream([node_id])
                elif layer:
                    need = layer.wants(wanted.get(node_id))
                if need:
                    wanted[wire.source] = need
        return wanted

    def _plan(self, node: Node, wanted: TensorType | None) -> None:
        layer = self.layers[node.id]
        wires: tuple[Wire, ...] = ()
        try:
            if isinstance(layer, Output):
                layer.needs(self.project.data_schema, None)
            wires = wires_by_port(layer, self.wiring.incoming[node.id])
            if any(w.source in self.nodes and w.source not in self.steps for w in wires):
                return
            step = self.steps[node.id] = self._step(node, wires, wanted)
        except Unwired as fault:
            wire = None if self.place.blocks else loose_end(self.project, node, fault.port)
            label = f"Connect {self.nodes[wire.source].name} to it" if wire else ""
            fix = Fix(label, partial(edits.connect, wire=wire)) if wire else None
            self._report(node, str(fault), fix)
            return
        except Fault as fault:
            if not (isinstance(fault, NoTarget) and node.id in self.lacks_target):
                cause = self._rounding_before(node) if isinstance(fault, SpatialMismatch) else ""
                self._report(node, f"{fault}{cause}", to_fix(fault.remedy, node, wires, self.steps))
            return
        if warning := step.plan.warning:
            fix = to_fix(warning.remedy, node, wires, self.steps)
            self._report(node, str(warning), fix, warning=True)

    def _step(self, node: Node, wires: tuple[Wire, ...], wanted: TensorType | None) -> Step:
        layer, schema = self.layers[node.id], self.project.data_schema
        inputs, views = arrange(layer, list(map(self._incoming, wires)), schema)
        repeats: tuple[Analysis, ...] = ()
        if isinstance(layer, BlockUse):
            plan, repeats = plan_block(layer, inputs[0], partial(self._inside, layer))
        elif isinstance(layer, Entry) and self.place.given:
            plan = Plan(self.place.given.type)
        else:
            batch = self.project.recipe.batch_for(schema.samples.train or 2)
            plan = layer.planned(Site(inputs, wanted, schema, batch))
        _check_size(plan)
        given = inputs[0].type if inputs else None
        return Step(node, layer, wires, with_companions(plan, inputs), given, views, repeats)

    def _inside(self, use: BlockUse, given: Incoming) -> Analysis:
        blocks, known = (*self.place.blocks, use.block_name), self.place.known
        if use.block_name in self.place.blocks:
            raise Fault(f"makes a block contain itself: {' → '.join(blocks)}.")
        if len(blocks) > MAX_BLOCK_DEPTH:
            raise Fault(f"nests blocks more than {MAX_BLOCK_DEPTH} deep.")
        key = use.block_name, *use.values().values(), use.frozen, given.type
        if key not in known:
            graph = specialised(self.project.blocks[use.block_name].graph, use, self.specs)
            known[key] = _Analyser(self.project, graph, _Place(blocks, given, known)).run()
        return known[key]

    def _incoming(self, wire: Wire) -> Incoming:
        feeder = self.steps.get(wire.source)
        if feeder is None or wire.source_port not in feeder.outputs:
            name = self.graph.by_id()[wire.source].name
            raise Fault(f"is wired to {wire.source_port!r}, which {name} does not give.")
        return Incoming(feeder.outputs[wire.source_port], feeder.node.name, feeder.layer)

    def _rounding_before(self, node: Node) -> str:
        upstream = self.graph.upstream([node.id])
        for step in reversed(self.steps.values()):
            if step.plan.rounding and step.node.id in upstream:
                return f" Before that, {step.node.name} {step.plan.rounding}."
        return ""

    def _check_whole(self) -> None:
        if self.place.blocks:
            entries = [n for n in self.nodes.values() if n.type == ENTRY and n.id in self.used]
            if len(self.outputs) != 1 or len(entries) != 1:
                self.problems.append(Problem("a block needs one input that leads to one output."))
        elif not self.nodes:
            self.problems.append(Problem("The canvas is empty. Start with an Input."))
        elif not self.outputs:
            self.problems.append(
                Problem("The network has no Output. Add one after its last layer.")
            )
        if any(problem.severity == "error" for problem in self.problems):
            return
        for step in self.steps.values():
            try:
                if step.shares:
                    owner = self.steps.get(step.shares) if step.shares in self.used else None
                    check_sharing(step, owner)
            except Fault as fault:
                self._report(step.node, str(fault), to_fix(fault.remedy, step.node, (), self.steps))
        if not (self.place.blocks or any(self.steps[node_id].learns for node_id in self.used)):
            self._report(
                self.nodes[self.outputs[0]],
                "has nothing to learn: no layer before it has weights that are free to change.",
            )
        if self.project.data and not self.place.blocks:
            self._check_fields()
        feeding = {wire.source for wire in self.graph.wires}
        for node_id, step in self.steps.items():
            if node_id not in self.used and node_id not in feeding:
                self._report(step.node, "reaches no Output, so it is left out of the model.")

    def _check_fields(self) -> None:
        bindings = [b for i in self.used if (b := self.steps[i].plan.binding)]
        reconstructs = any(each.distribution and each.field.role == "input" for each in bindings)
        for each in self.project.data_schema.fields:
            end = "Input reads" if each.role == "input" else "Output predicts"
            if all(each != b.field for b in bindings) and not (
                reconstructs and each.role == "target"
            ):
                self.problems.append(Problem(f"No {end} {each.name!r}.", severity="warning"))


def _check_size(plan: Plan) -> None:
    if plan.parameters > MAX_LAYER_PARAMETERS:
        raise Fault(
            f"would have {plan.parameters:,} parameters, and the limit for one layer is "
            f"{MAX_LAYER_PARAMETERS:,}. Shrink its input or its width."
        )
    if plan.output.size > MAX_SAMPLE_VALUES:
        raise Fault(
            f"would give {plan.output} = {plan.output.size:,} values a sample, and the limit is "
            f"{MAX_SAMPLE_VALUES:,}."
        )

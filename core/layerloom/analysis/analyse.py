"""Work out every node's shape, marking only the node where a problem starts."""

from functools import partial

from layerloom.analysis.fixes import to_fix
from layerloom.analysis.result import Analysis, Fix, Problem, Step
from layerloom.analysis.wiring import trace_wiring, wires_by_port
from layerloom.layers import LAYERS
from layerloom.layers.base import Incoming, Layer, Plan, Site
from layerloom.layers.faults import Fault, NoTarget, SpatialMismatch
from layerloom.layers.tensor_type import TensorType
from layerloom.layers.terminals import Output
from layerloom.project import edits
from layerloom.project.document import Project
from layerloom.project.graph import Node, Wire
from layerloom.runtime.errors import UserError

MAX_LAYER_PARAMETERS = 1_000_000_000
MAX_SAMPLE_VALUES = 250_000_000


def analyse(project: Project) -> Analysis:
    return _Analyser(project).run()


class _Analyser:
    def __init__(self, project: Project) -> None:
        self.project = project
        self.nodes = project.graph.by_id()
        self.wiring = trace_wiring(project.graph)
        self.outputs = [node.id for node in project.graph.nodes if node.type == Output.key]
        self.used = frozenset(project.graph.upstream(self.outputs) or self.nodes)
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
        if node.type not in LAYERS:
            self._report(node, f"is a {node.type!r} layer, which this Layerloom does not have.")
            return
        try:
            self.layers[node.id] = LAYERS[node.type].checked(node.settings)
        except UserError as error:
            defaults = dict.fromkeys(node.settings)
            reset = partial(edits.set_settings, node_id=node.id, changes=defaults)
            self._report(node, f"has a bad setting: {error}.", Fix("Reset its settings", reset))

    def _report_loops(self) -> None:
        for wire, around in self.wiring.loops.items():
            source, target = self.nodes[wire.source], self.nodes[wire.target]
            route = " → ".join(self.nodes[node_id].name for node_id in around)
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
                        self.lacks_target |= self.project.graph.upstream([node_id])
                elif layer:
                    need = layer.wants(wanted.get(node_id))
                if need:
                    wanted[wire.source] = need
        return wanted

    def _plan(self, node: Node, wanted: TensorType | None) -> None:
        layer, schema = self.layers[node.id], self.project.data_schema
        wires: tuple[Wire, ...] = ()
        try:
            if isinstance(layer, Output):
                layer.needs(schema, None)
            wires = wires_by_port(layer, self.wiring.incoming[node.id])
            if any(wire.source not in self.steps for wire in wires):
                return
            batch = self.project.recipe.batch_for(schema.samples.train or 2)
            plan = layer.planned(Site(tuple(map(self._incoming, wires)), wanted, schema, batch))
            _check_size(plan)
        except Fault as fault:
            if isinstance(fault, NoTarget) and node.id in self.lacks_target:
                return
            cause = self._rounding_before(node) if isinstance(fault, SpatialMismatch) else ""
            self._report(node, f"{fault}{cause}", to_fix(fault.remedy, node, wires, self.steps))
            return
        self.steps[node.id] = Step(node, layer, wires, plan)
        if plan.warning:
            fix = to_fix(plan.warning.remedy, node, wires, self.steps)
            self._report(node, str(plan.warning), fix, warning=True)

    def _incoming(self, wire: Wire) -> Incoming:
        feeder = self.steps[wire.source]
        if wire.source_port not in feeder.outputs:
            raise Fault(
                f"is wired to {wire.source_port!r}, which {feeder.node.name} does not give."
            )
        return Incoming(feeder.outputs[wire.source_port], feeder.node.name, feeder.layer)

    def _rounding_before(self, node: Node) -> str:
        upstream = self.project.graph.upstream([node.id])
        for step in reversed(self.steps.values()):
            if step.plan.rounding and step.node.id in upstream:
                return f" Before that, {step.node.name} {step.plan.rounding}."
        return ""

    def _check_whole(self) -> None:
        if not self.nodes:
            self.problems.append(Problem("The canvas is empty. Start with an Input."))
        elif not self.outputs:
            self.problems.append(
                Problem("The network has no Output. Add one after its last layer.")
            )
        if any(problem.severity == "error" for problem in self.problems):
            return
        if not any(self.steps[node_id].learns for node_id in self.used):
            self._report(
                self.nodes[self.outputs[0]],
                "has nothing to learn: no layer before it has weights that are free to change.",
            )
        feeding = {wire.source for wire in self.project.graph.wires}
        for node_id, step in self.steps.items():
            if node_id not in self.used and node_id not in feeding:
                self._report(step.node, "reaches no Output, so it is left out of the model.")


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

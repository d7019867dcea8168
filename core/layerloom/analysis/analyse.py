"""Work out every node's shape, marking only the node where a problem starts."""

from dataclasses import dataclass, field, replace
from functools import partial

from layerloom.analysis.blocks import (
    Given,
    InnerFault,
    arrange_for_block,
    lifted,
    plan_block,
    specialised,
)
from layerloom.analysis.graph_check import GraphCheck
from layerloom.analysis.loops import plan_loop
from layerloom.analysis.memo import Memo, Planned
from layerloom.analysis.ports import arrange, with_companions
from layerloom.analysis.result import Analysis, Fix, Problem, Step
from layerloom.analysis.whole_graph import check_whole
from layerloom.analysis.wiring import loose_end, trace_wiring, wires_by_port
from layerloom.layers.base import Incoming, Layer, Plan, Site
from layerloom.layers.block_ends import Entry, Exit
from layerloom.layers.blocks import BlockUse, LoopUse, layers_of, specs_of
from layerloom.layers.faults import Fault, NoTarget, SpatialMismatch, Unwired
from layerloom.layers.tensor_type import TensorType
from layerloom.project import edits
from layerloom.project.document import Project
from layerloom.project.graph import ENTRY, Node, Wire
from layerloom.project.limits import MAX_BLOCK_DEPTH, MAX_LAYER_PARAMETERS, MAX_SAMPLE_VALUES
from layerloom.project.schema import Schema
from layerloom.runtime.base.errors import UserError


def analyse(project: Project, memo: Memo | None = None) -> Analysis:
    """Pass the same `memo` each time to make analysis after a small edit quick."""
    memo = memo or Memo()
    memo.begin(project)
    return _Analyser(project, _Place(memo)).run()


def analyse_use(
    project: Project, type: str, given: Incoming | None = None, memo: Memo | None = None
) -> Analysis:
    """The inside of a block at its defaults. Given nothing, it has problems but no shapes."""
    use = layers_of(project)[type].model_construct()
    assert isinstance(use, BlockUse)
    inputs = None
    if given:
        wires = [
            Wire(source="", target="", target_port=p.name) for p in use.inputs if not p.optional
        ]
        inputs, _ = arrange_for_block(use, wires, [given] * len(wires), Schema())
    place = _Place(memo or Memo(), (use.block_name,), inputs)
    return _Analyser(specialised(project, use), place).run()


@dataclass(frozen=True)
class _Place:
    """Where a graph stands: at the top, or inside these blocks with these inputs and needs."""

    memo: Memo
    blocks: tuple[str, ...] = ()
    given: Given | None = None
    wanted: dict[str, TensorType] = field(default_factory=dict)  # by the id of a Block output
    known: dict[object, Analysis] = field(default_factory=dict)  # shared by all places


class _Analyser(GraphCheck):
    def __init__(self, project: Project, place: _Place) -> None:
        super().__init__(project, in_block=bool(place.blocks))
        self.place, self.specs = place, specs_of(project, inside=self.in_block)
        self.wiring = (trace_wiring if self.in_block else place.memo.wiring)(self.graph)
        self.turns = {node_id: turn for turn, node_id in enumerate(self.wiring.order)}
        self.layers: dict[str, Layer] = {}
        self.insides: dict[str, Analysis] = {}
        self.wanted_at: dict[tuple[str, str], TensorType] = {}  # by a block's id and output port
        self.lacks_target: set[str] = set()  # through the fault of an Output, which says so itself

    def run(self) -> Analysis:
        for node in self.nodes.values():
            self._read_settings(node)
        self._report_loops()
        wanted = self._wanted_types()
        for node_id in self.wiring.order:
            if node_id in self.layers:
                self._plan(self.nodes[node_id], wanted.get(node_id))
        check_whole(self)
        self.problems.sort(key=lambda problem: problem.severity != "error")
        ends = (*self.entries, *self.outputs) if self.in_block else ()
        return Analysis(self.steps, self.used, tuple(self.problems), self.insides, ends)

    def _read_settings(self, node: Node) -> None:
        if node.type not in self.specs:
            plugin = self.project.plugins.get(node.type)
            lack = f"needs the plug-in {plugin}" if plugin else "this Layerloom does not have"
            self.report(node, f"is a {node.type!r} layer, which {lack}.")
            return
        try:
            self.layers[node.id] = self.place.memo.layer(self.specs[node.type], node)
        except UserError as error:
            defaults = dict.fromkeys(node.settings)
            reset = partial(edits.set_settings, node_id=node.id, changes=defaults)
            self.report(node, f"has a bad setting: {error}.", Fix("Reset its settings", reset))

    def _report_loops(self) -> None:
        nodes = self.graph.by_id()
        for wire, around in self.wiring.loops.items():
            source, target = nodes[wire.source], nodes[wire.target]
            route = " → ".join(nodes[node_id].name for node_id in around)
            label = f"Remove the wire from {source.name} to {target.name}"
            fix = Fix(label, partial(edits.remove, wires=[self.drawn.get(wire, wire)]))
            self.report(target, f"is in a cycle, so it would need its own result: {route}.", fix)
            self.layers.pop(target.id, None)

    def _wanted_types(self) -> dict[str, TensorType]:
        """Carry each Output's need upstream, for the layers whose size is "auto"."""
        wanted = self._wanted_of_exits()
        for node_id in reversed(self.wiring.order):
            layer = self.layers.get(node_id)
            for wire in self.wiring.incoming[node_id]:
                need = None
                if layer and self._follows_data(node_id):
                    try:
                        need = layer.needs(self.project.data_schema, self.layers.get(wire.source))
                    except Fault:
                        self.lacks_target |= self.graph.upstream([node_id])
                elif layer:
                    need = layer.wants(wanted.get(node_id))
                if need:
                    wanted[wire.source] = self.wanted_at[wire.source, wire.source_port] = need
        return wanted

    def _wanted_of_exits(self) -> dict[str, TensorType]:
        """One that becomes a state must match that state, whatever is wanted outside."""
        wanted = dict(self.place.wanted)
        for node_id in self.outputs:
            if isinstance(exit := self.layers.get(node_id), Exit) and exit.becomes:
                wanted.pop(node_id, None)
                state = self.layers.get(exit.becomes)
                if isinstance(state, Entry) and state.reads == "a state":
                    wanted[node_id] = self._arriving(exit.becomes, state).output
        return wanted

    def _arriving(self, node_id: str, entry: Entry) -> Plan:
        given = {key: each.type for key, each in (self.place.given or {}).items()}
        first = next(iter(given.values()), TensorType((1,)))
        return entry.arriving(given.get(node_id), first)

    def _follows_data(self, node_id: str) -> bool:
        """Whether it is an end whose shape the data may decide, and not a second wire."""
        if self.in_block or node_id not in self.outputs:
            return False
        return all(wire.target_port == "in" for wire in self.wiring.incoming[node_id])

    def _plan(self, node: Node, wanted: TensorType | None) -> None:
        layer = self.layers[node.id]
        wires: tuple[Wire, ...] = ()
        try:
            if self._follows_data(node.id):
                layer.needs(self.project.data_schema, None)
            wires = wires_by_port(layer, self.wiring.incoming[node.id])
            for each in wires:
                if each.source not in self.steps and each.source in self.nodes:
                    return
            if node.type == ENTRY and self.place.given is None:
                return
            step = self.steps[node.id] = self._step(node, wires, wanted)
        except Unwired as fault:
            wire = loose_end(self.project.replace(graph=self.graph), node, fault.port)
            label = f"Connect {self.nodes[wire.source].name} to it" if wire else ""
            fix = Fix(label, partial(edits.connect, wire=wire)) if wire else None
            self.report(node, str(fault), fix)
        except InnerFault as fault:
            self.insides[node.id] = fault.inside
            self._lift(node, fault.inside.errors[0], str(fault))
        except Fault as fault:
            if not (isinstance(fault, NoTarget) and node.id in self.lacks_target):
                cause = self._rounding_before(node) if isinstance(fault, SpatialMismatch) else ""
                self.report(node, f"{fault}{cause}", self.fix(fault, node, wires))
        else:
            if warning := step.plan.warning:
                self.report(node, str(warning), self.fix(warning, node, wires), warning=True)
            if step.repeats:
                self._take_in(step)

    def _take_in(self, step: Step) -> None:
        """A block's warnings are given once, on its first use."""
        inside = self.insides[step.node.id] = step.repeats[0]
        if next(i for i in self.insides if self.nodes[i].type == step.node.type) == step.node.id:
            for problem in inside.problems:
                self._lift(step.node, problem, f"has a warning inside: {problem.message}")

    def _lift(self, node: Node, problem: Problem, message: str) -> None:
        use = self.layers[node.id]
        assert isinstance(use, BlockUse)
        problem = lifted(problem, f"{node.name} {message}", node.id, use)
        self.problems.append(
            problem if node.id in self.used else replace(problem, severity="warning")
        )

    def _step(self, node: Node, wires: tuple[Wire, ...], wanted: TensorType | None) -> Step:
        layer, schema = self.layers[node.id], self.project.data_schema
        incoming = [self._incoming(wire) for wire in wires]
        if isinstance(layer, Entry):
            return Step(node, layer, wires, self._arriving(node.id, layer), (), (), ())
        if isinstance(layer, BlockUse):
            given, views = arrange_for_block(layer, wires, incoming, schema)
            inside = partial(self._inside, node, layer)
            plan, repeats = (
                plan_loop(layer, given, inside)
                if isinstance(layer, LoopUse)
                else plan_block(layer, given, inside)
            )
            _check_size(plan)
            types = tuple(each.type for each in given.values())
            return Step(node, layer, wires, plan, types, views, repeats)

        def work_out() -> Planned:
            inputs, views = arrange(layer, incoming, schema)
            batch = self.project.recipe.batch_for(schema.samples.train or 2)
            plan = layer.planned(Site(inputs, wanted, schema, batch))
            _check_size(plan)
            return with_companions(plan, inputs), tuple(each.type for each in inputs), views

        return Step(
            node, layer, wires, *self.place.memo.plan(layer, incoming, wanted, work_out), ()
        )

    def _inside(self, node: Node, use: BlockUse, given: Given) -> Analysis:
        blocks, known = (*self.place.blocks, use.block_name), self.place.known
        if use.block_name in self.place.blocks:
            raise Fault(f"makes a block contain itself: {' → '.join(blocks)}.")
        if len(blocks) > MAX_BLOCK_DEPTH:
            raise Fault(f"nests blocks more than {MAX_BLOCK_DEPTH} deep.")
        needs = {i: self.wanted_at.get((node.id, port)) for port, i in use.exit_ids.items()}
        wanted = {exit: need for exit, need in needs.items() if need}
        stepping: tuple[object, ...] = ()
        if isinstance(use, LoopUse):
            stepping = use.steps, use.gives
            if use.gives == "every step":
                wanted = {exit: TensorType((need.width,)) for exit, need in wanted.items()}
        types = [(entry, each.type) for entry, each in given.items()]
        settings = *use.values().values(), *use.handed_down.items()
        key = use.block_name, *settings, *stepping, *types, *wanted.items()
        if key not in known:
            place = _Place(self.place.memo, blocks, given, wanted, known)
            known[key] = _Analyser(specialised(self.project, use), place).run()
        return known[key]

    def _incoming(self, wire: Wire) -> Incoming:
        feeder = self.steps.get(wire.source)
        if feeder is None or (given := feeder.outputs.get(wire.source_port)) is None:
            name = self.graph.by_id()[wire.source].name
            raise Fault(f"is wired to {wire.source_port!r}, which {name} does not give.")
        return Incoming(given, feeder.node.name, feeder.layer, self.turns[wire.source])

    def _rounding_before(self, node: Node) -> str:
        upstream = self.graph.upstream([node.id])
        for step in reversed(self.steps.values()):
            if step.plan.rounding and step.node.id in upstream:
                return f" Before that, {step.node.name} {step.plan.rounding}."
        return ""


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

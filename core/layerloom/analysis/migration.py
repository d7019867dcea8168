"""Drawings of format 1, redrawn to compute what they did.

In that format some layers took a sequence as features × steps, whatever its wire showed. Each such
turn becomes a node. Those have no weights, and other nodes keep their names and their order.
"""

from collections.abc import Mapping, Sequence

from layerloom.analysis.analyse import analyse, analyse_use
from layerloom.analysis.memo import Memo
from layerloom.analysis.result import Analysis
from layerloom.analysis.wiring import trace_wiring
from layerloom.layers import LAYERS
from layerloom.layers.activations import Softmax
from layerloom.layers.base import Incoming, Layer
from layerloom.layers.block_ends import Entry
from layerloom.layers.merging import Concatenate
from layerloom.layers.tensor_type import TensorType
from layerloom.project import edits
from layerloom.project.document import Project
from layerloom.project.fragments import merged_blocks
from layerloom.project.graph import BLOCK_PREFIX, CUSTOM, EXIT, Block, Node, Wire
from layerloom.project.inside import block_name, opened
from layerloom.project.limits import MAX_BLOCK_DEPTH

_ANY_SEQUENCE = TensorType((64, 64), "steps")  # for a block whose input is not known


def from_format_1(old: Project) -> Project:
    migration = _Migration(old)
    project, added = migration.redrawn(old)
    for name in old.blocks:
        if name not in migration.seen:
            migration.block(name, {}, [])
    project = project.replace(blocks=old.blocks | migration.blocks)
    variants = []
    for variant in old.variants:
        _, needed = _Migration(old).redrawn(edits.apply_variant(old, variant))
        for wire in (each for each in needed if each not in added):
            project, node = _insert(project, wire, needed[wire].type)
            project = edits.change_nodes(project, {node.id: {"bypassed": True}})
            added[wire] = node.replace(bypassed=True)
        # A variant that gives a node's type also ends its bypass.
        types = {added[wire].id: node.type for wire, node in needed.items()}
        without = (n.id for wire, n in added.items() if wire not in needed and not n.bypassed)
        variants.append(
            variant.replace(types=variant.types | types, without=(*variant.without, *without))
        )
    return project.replace(variants=tuple(variants))


class _TurningSoftmax(Softmax):
    arrangement = "channels"


class _TurningConcatenate(Concatenate):
    arrangement = "channels"


class _AsInFormat1(Memo):
    """These two left a sequence turned round, which decided what later layers did."""

    def layer(self, spec: type[Layer], node: Node) -> Layer:
        old = {Softmax.key: _TurningSoftmax, Concatenate.key: _TurningConcatenate}
        return super().layer(old.get(node.type, spec), node)


class _Migration:
    def __init__(self, old: Project) -> None:
        self.old = old
        self.blocks: dict[str, Block] = {}  # one whose uses need different turns is copied
        self.seen: set[str] = set()
        self._names: dict[object, str] = {}
        self._entered: list[str] = []

    def block(self, name: str, settings: Mapping[str, object], inputs: list[TensorType]) -> str:
        """The name of the redrawn block for a use that has these settings and meets each input."""
        block, inputs = self.old.blocks[name], list(dict.fromkeys(inputs)) or [_ANY_SEQUENCE]
        own = {k: v for k in block.settings if isinstance(v := settings.get(k), int | float)}
        repeats = settings.get("repeat", 1) != 1
        key = name, *own.items(), *inputs, repeats
        if name in self._entered or len(self._entered) > MAX_BLOCK_DEPTH:
            return name
        if key not in self._names:
            self.seen.add(name)
            self._entered.append(name)
            use = block.replace(settings=block.settings | own)
            inside, _ = self.redrawn(opened(self.old, name), use, inputs)
            if repeats:  # The next repeat meets what the first gives.
                steps = (s for a in self._analysed(inside, use, inputs) for s in a.steps.values())
                inputs += [step.plan.output for step in steps if step.node.type == EXIT]
                inside, _ = self.redrawn(opened(self.old, name), use, inputs)
            self._entered.pop()
            redrawn = {name: block.replace(graph=inside.graph)}
            self.blocks, names = merged_blocks(self.blocks, redrawn)
            self._names[key] = names[name]
        return self._names[key]

    def redrawn(
        self, project: Project, use: Block | None = None, inputs: Sequence[TensorType] = ()
    ) -> tuple[Project, dict[Wire, Node]]:
        """Its graph, which is the inside of `use` if any, and the node put on each old wire."""
        graph, added, analysed = project.graph, {}, None
        nodes, wiring = graph.by_id(), trace_wiring(graph)
        bridges = graph.bridged({node.id for node in graph.nodes if node.bypassed})
        for node in map(nodes.__getitem__, wiring.order):
            if analysed is not project:
                analysed, analyses = project, self._analysed(project, use, inputs)
            wires = [each for each in wiring.incoming[node.id] if each in bridges]
            # The wire that the others followed comes first.
            wires.sort(key=lambda wire: wire.target_port not in ("like", "mean"))
            cases = [[_carried(each, bridges[wire]) for wire in wires] for each in analyses]
            firsts = [types[0] for types in cases if types and types[0]]
            if name := block_name(self.old, node):
                settings = node.with_links_resolved(use.settings if use else {}).settings
                type = BLOCK_PREFIX + self.block(name, settings, firsts)
                blocks = self.old.blocks | self.blocks
                if type != node.type or blocks != project.blocks:
                    project = edits.change_nodes(project, {node.id: {"type": type}})
                    project = project.replace(blocks=blocks)
            elif node.type == CUSTOM and any(each.layout == "signal" for each in firsts):
                project = edits.set_settings(project, node.id, {"channels_first": True})
            for index, wire in enumerate(wires):
                adapters = (_adapter(node.type, types[index], types[0]) for types in cases)
                if adapter := next(filter(None, adapters), None):
                    project, added[wire] = _insert(project, wire, adapter)
        return project, added

    def _analysed(
        self, project: Project, use: Block | None, inputs: Sequence[TensorType]
    ) -> list[Analysis]:
        if use is None:
            return [analyse(project, _AsInFormat1())]
        name = self._entered[-1]
        whole = project.replace(blocks=project.blocks | {name: use.replace(graph=project.graph)})
        given = (Incoming(each, name, Entry()) for each in inputs)
        return [analyse_use(whole, BLOCK_PREFIX + name, each, _AsInFormat1()) for each in given]


def _adapter(type: str, given: TensorType | None, first: TensorType | None) -> str | None:
    """The layer that turns one of a node's inputs as format 1 did, if it did."""
    if type == "matmul":
        return "as_channels" if given is None or given.is_sequence else None
    if type in ("flatten", "reshape", "permute"):
        return "as_channels" if given and given.layout == "signal" else None
    return given.adapter_to(first) if given and first else None


def _carried(analysis: Analysis, wire: Wire) -> TensorType | None:
    step = analysis.steps.get(wire.source)
    return step.outputs.get(wire.source_port) if step else None


def _insert(project: Project, wire: Wire, type: str) -> tuple[Project, Node]:
    project = edits.insert_on_wire(project, wire, type, LAYERS[type].stem, {})
    return project, project.graph.nodes[-1]

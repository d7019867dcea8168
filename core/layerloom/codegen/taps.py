"""The model's calls again, one to a line with blocks written out, so that each value can be seen.

Hooks would miss functional calls. `_tap(place, value)` sees each node's output, and what it returns
goes on in its place; `_penalty(place, value)` sees each term of a penalty. In a Loop `_tap` sees
one step: number `_at`, or else the last that every sample of the batch has. A drawn loss counts as
a penalty here, and `_targets` is a batch for the Target nodes to read.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from layerloom.analysis.places import Place, inner_places
from layerloom.analysis.result import Analysis
from layerloom.codegen.body import Socket
from layerloom.codegen.loops import LOOP_NAMES, LoopWriter
from layerloom.codegen.module import Module, mask_of, port_variables
from layerloom.codegen.names import Namer
from layerloom.layers.base import code
from layerloom.layers.blocks import LoopUse
from layerloom.project.graph import ENTRY, EXIT, OUTSIDE

_Scope = tuple[Module, str]  # a graph, and the submodule that it stands for


@dataclass(frozen=True)
class Taps:
    """`text` defines taps(self, *inputs), which returns the value at each of `returned`, and
    loss_terms, which takes what `loss` does and returns each Output's term."""

    text: str
    places: list[Place]
    submodules: dict[str, str]  # by path, for the nodes that have one
    returned: list[str]


class TapWriter:
    def __init__(self, inside: Callable[[Analysis], Module], masks: Mapping[str, str]) -> None:
        self._inside, self._masks = inside, masks
        self._lines: list[str] = []
        self._places: list[Place] = []
        self._submodules: dict[str, str] = {}
        self._returned: dict[str, str] = {}
        self._variables: dict[Socket, str] = {}  # by path and port
        self._tap, self._passes = "_tap", 1  # within Loops: the tap, and how often a node runs

    def write(
        self,
        module: Module,
        arguments: Sequence[str],
        setup: Sequence[str],
        inputs: Mapping[str, str],
        outputs: Mapping[str, tuple[Socket, str]],
    ) -> Taps:
        """By node id: the source of each Input's value, and what each Output takes and how."""
        for node_id, step in module.steps.items():
            place = Place(node_id, step.node.name, step)
            if node_id in inputs:
                self._lines.append("self = _model")
                self._keep(place, inputs[node_id])
            elif node_id in outputs:
                socket, view = outputs[node_id]
                self._lines.append(f"_tap({len(self._places)}, {self._variables[socket]}{view})")
                if (loss := module.operation(step, self._masks)).penalty:
                    term = loss.penalty.format(*(self._variables[each] for each in loss.inputs))
                    self._lines.append(f"_penalty({len(self._places)}, {term})")
                self._places.append(place)
            else:
                self._node([(module, "")], place)
        hooks = "_tap=lambda place, value: value, _penalty=lambda place, value: None"
        hooks += ", _at=None, _targets={}"
        lines = [
            f"def taps(self, {', '.join(arguments)}, {hooks}):",
            "_model, _seen = self, {}",
            *setup,
            *self._lines,
            f"return [{', '.join(self._returned.values())}]",
        ]
        return Taps("\n    ".join(lines), self._places, self._submodules, list(self._returned))

    def _node(self, scopes: Sequence[_Scope], place: Place) -> None:
        """`scopes` are the graphs around the node, from the outermost to its own."""
        step, (module, owner) = place.step, scopes[-1]
        values = [self._variables[place.beside(w.source), w.source_port] for w in step.wires]
        weights = step.shares or step.node.id
        holder, held_in = scopes[-1 - weights.count(OUTSIDE)]
        own = f"{held_in}.{holder.names[weights.replace(OUTSIDE, '')]}".lstrip(".")
        if step.repeats or step.plan.module:
            self._submodules[place.path] = own
        if step.repeats:
            given = dict(zip(step.entries, map(str.__add__, values, step.views), strict=True))
            write = self._loop if isinstance(step.layer, LoopUse) else self._block
            self._keep(place, write(scopes, place, own, given), list(step.outputs))
            return
        operation = module.operation(step, self._masks)
        self._lines.append(f"self = _model.get_submodule({owner!r})")
        if operation.penalty:
            term = operation.penalty.format(*values)
            term = f"({term}) / {self._passes}" if self._passes > 1 else term
            self._lines.append(f"_penalty({len(self._places)}, {term})")
        self._keep(place, operation.call.format(*values), list(step.outputs))

    def _block(
        self, scopes: Sequence[_Scope], place: Place, own: str, given: dict[str, str]
    ) -> str:
        """Write its nodes out, and give the source of its outputs."""
        repeats = place.step.repeats
        for number, inside in enumerate(repeats):
            scope = self._inside(inside), f"{own}.{number}" if repeats[1:] else own
            exits = {}
            for inner in inner_places(place, number):
                node = inner.step.node
                if node.type == ENTRY:
                    self._keep(inner, given[node.id])
                elif node.type == EXIT:
                    wire = inner.step.wires[0]
                    self._keep(inner, self._variables[inner.beside(wire.source), wire.source_port])
                    exits[node.id] = self._variables[inner.path, "out"]
                else:
                    self._node([*scopes, scope], inner)
            results = [exits[each.node.id] for each in inside.ends(EXIT)]
            given = {**given, next(iter(given)): results[0]}
        return ", ".join(results)

    def _loop(self, scopes: Sequence[_Scope], place: Place, own: str, given: dict[str, str]) -> str:
        """Write a function for one step and one for the whole Loop, and give the call of that."""
        use, number = place.step, len(self._places)
        assert isinstance(use.layer, LoopUse)
        namer = Namer([*LOOP_NAMES, *self._masks.values()])
        names = port_variables(use.repeats[0], namer)
        tap, watched, step, loop = (f"_{each}{number}" for each in ("tap", "at", "step", "loop"))
        around = self._lines, self._tap, self._passes
        self._lines, self._tap, self._passes = [], tap, self._passes * use.plan.passes
        arguments = {s.node.id: f"_in{n}" for n, s in enumerate(use.repeats[0].ends(ENTRY))}
        results = self._block(scopes, place, own, arguments)
        body, (self._lines, self._tap, self._passes) = self._lines, around
        stepping = LoopWriter(use, namer, names).lines(
            lambda values: code(step, "t", *values), self._masks, str(use.layer.steps), tapped=True
        )
        lengths = f"torch.tensor({use.layer.steps})"
        for entry, each in zip(use.entries, use.inputs, strict=True):
            if entry in use.layer.walked:
                lengths = f"torch.tensor({given[entry]}.shape[1])"
                lengths = f"{mask_of(each, self._masks)}.sum(1)" if each.padding else lengths
        self._lines += [
            f"_last = {lengths} - 1",
            f"{watched} = (_last.min() if _at is None else _last.max().clamp(max=_at)).item()",
            f"def {step}(_t, {', '.join(arguments.values())}):",
            f"    def {tap}(place, value):",
            f"        if _t == {watched}:",
            f"            value = {self._tap}(place, value)",
            *(["            _seen[place] = value"] if self._tap == "_tap" else []),
            "        return value",
            *(f"    {line}" for line in [*body, f"return {results}"]),
            f"def {loop}({', '.join(names[each] for each in given)}):",
            "    from builtins import enumerate, range, zip",  # An Input may have such a name.
            *(f"    {line}" for line in stepping),
        ]
        return code(loop, *given.values())

    def _keep(self, place: Place, expression: str, ports: Sequence[str] = ("out",)) -> None:
        index = len(self._places)
        names = [f"_{index}_{number}" for number in range(len(ports))]
        self._places.append(place)
        self._lines += [
            f"{', '.join(names)} = {expression}",
            f"{names[0]} = {self._tap}({index}, {names[0]})",
        ]
        self._variables |= {(place.path, p): name for p, name in zip(ports, names, strict=True)}
        self._returned[place.path] = names[0] if self._tap == "_tap" else f"_seen[{index}]"

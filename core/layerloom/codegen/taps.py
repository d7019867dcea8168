"""The model's calls again, one to a line with blocks written out, so that each value can be seen.

Hooks would miss functional calls. `_tap(place, value)` sees each node's output, and what it returns
goes on in its place; `_penalty(place, value)` sees each penalty.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from layerloom.analysis.places import Place, inner_places
from layerloom.analysis.result import Analysis
from layerloom.codegen.body import Socket
from layerloom.codegen.module import Module
from layerloom.project.graph import ENTRY, EXIT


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
                self._places.append(place)
            else:
                self._node(module, place, "")
        hooks = "_tap=lambda place, value: value, _penalty=lambda place, value: None"
        lines = [
            f"def taps(self, {', '.join(arguments)}, {hooks}):",
            "_model = self",
            *setup,
            *self._lines,
            f"return [{', '.join(self._returned.values())}]",
        ]
        return Taps("\n    ".join(lines), self._places, self._submodules, list(self._returned))

    def _node(self, module: Module, place: Place, owner: str) -> None:
        """`owner` is the submodule that `module` stands for."""
        step = place.step
        operation = module.operation(step, self._masks)
        values = [self._variables[place.beside(source), port] for source, port in operation.inputs]
        own = f"{owner}.{module.names[step.shares or step.node.id]}".lstrip(".")
        if step.repeats or step.plan.module:
            self._submodules[place.path] = own
        if step.repeats:
            self._keep(place, self._block(place, own, values[0] + step.views[0]))
            return
        self._lines.append(f"self = _model.get_submodule({owner!r})")
        if operation.penalty:
            term = operation.penalty.format(*values)
            self._lines.append(f"_penalty({len(self._places)}, {term})")
        self._keep(place, operation.call.format(*values), list(step.outputs))

    def _block(self, place: Place, own: str, value: str) -> str:
        repeats = place.step.repeats
        for number, inside in enumerate(repeats):
            module = self._inside(inside)
            for inner in inner_places(place, number):
                if inner.step.node.type == ENTRY:
                    self._keep(inner, value)
                elif inner.step.node.type == EXIT:
                    wire = inner.step.wires[0]
                    value = self._variables[inner.beside(wire.source), wire.source_port]
                    self._keep(inner, value)
                else:
                    self._node(module, inner, f"{own}.{number}" if repeats[1:] else own)
        return value

    def _keep(self, place: Place, expression: str, ports: Sequence[str] = ("out",)) -> None:
        index = len(self._places)
        names = [f"_{index}_{number}" for number in range(len(ports))]
        self._places.append(place)
        self._lines += [
            f"{', '.join(names)} = {expression}",
            f"{names[0]} = _tap({index}, {names[0]})",
        ]
        self._variables |= {(place.path, p): name for p, name in zip(ports, names, strict=True)}
        self._returned[place.path] = names[0]

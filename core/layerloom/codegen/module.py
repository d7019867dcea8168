"""What the model's class and a block's class have in common: submodules and their calls."""

from collections.abc import Callable, Iterable, Mapping, Sequence

from layerloom.analysis.result import Analysis, Step
from layerloom.codegen.body import Operation
from layerloom.codegen.names import Namer
from layerloom.layers.base import code
from layerloom.layers.tensor_type import TensorType, companions
from layerloom.project.graph import ENTRY, EXIT, OUTSIDE


def companion_names(types: Iterable[TensorType], masks: Mapping[str, str]) -> list[str]:
    """The variables of what travels with these wires, and so is passed into a block."""
    texts, has_graph = companions(types)
    return [masks[field] for field in texts] + (["edges", "index"] if has_graph else [])


def mask_of(given: TensorType, masks: Mapping[str, str]) -> str:
    name = masks.get(given.padding or "", "mask")
    return f"with_leading({name}, {given.leading})" if given.leading else name


def port_variables(inside: Analysis, namer: Namer) -> dict[str, str]:
    """A variable for each input and output of a block, by id."""
    entries = [step.node for step in inside.ends(ENTRY)]
    is_plain = len(entries) == 1 or entries[0].name.lower() in ("in", "input", "inputs", "x")
    names = {entries[0].id: "inputs"} if is_plain else {}
    names |= {node.id: namer.claim(node.name, "input") for node in entries[len(names) :]}
    return names | {s.node.id: namer.claim(s.node.name, "out") for s in inside.ends(EXIT)}


class Module:
    def __init__(
        self, steps: Sequence[Step], namer: Namer, construct: Callable[[Step], str]
    ) -> None:
        """`construct` gives the source that builds a use of a block."""
        self.steps = {step.node.id: step for step in steps}
        self.namer, self._construct = namer, construct
        self.names = {s.node.id: namer.claim(s.node.name, s.layer.stem) for s in steps}
        self.borrowed: dict[str, str] = {}  # in a block, the argument for each owner outside it

    def submodule(self, node_id: str) -> str:
        return (
            self.borrowed[node_id] if node_id.startswith(OUTSIDE) else f"self.{self.names[node_id]}"
        )

    def constructions(self) -> list[tuple[str, str]]:
        """Each line of `__init__`, with the id of its node."""
        lines = []
        for node_id, step in self.steps.items():
            module = self._construct(step) if step.repeats and not step.shares else step.plan.module
            built = [f"{{module}} = {module}"] if module else []
            for line in (*built, *step.plan.setup):
                lines.append((node_id, line.replace("{module}", f"self.{self.names[node_id]}")))
        return lines

    def operation(self, step: Step, masks: Mapping[str, str]) -> Operation:
        """`masks` names the variable of each padded field's mask."""
        node_id = step.node.id
        names = {(node_id, port): self._variable(step, port) for port in step.outputs}
        call = step.plan.call
        if step.repeats:
            owners = dict.fromkeys(owner for owner, _ in step.repeats[0].borrowers)
            call = code(
                "{module}",
                *(f"{{{index}}}" for index in range(len(step.wires))),
                *companion_names(step.inputs, masks),
                *(self.submodule(owner.removeprefix(OUTSIDE)) for owner in owners),
            )
        own_masks = [mask_of(each, masks) for each in step.inputs]
        fields = {
            "module": self.submodule(step.shares or node_id),
            "mask": own_masks[0] if own_masks else "",
            "masks": own_masks,
            "edges": "edges",
            "index": "index",
        }
        views = [f"{{{index}}}{view}" for index, view in enumerate(step.views)]
        call, penalty = (each.format(*views, **fields) for each in (call, step.plan.penalty))
        inputs = tuple((wire.source, wire.source_port) for wire in step.wires)
        return Operation(step, call, inputs, names, penalty)

    def _variable(self, step: Step, port: str) -> str:
        """One of a layer's several outputs goes by its port's name, where nothing else does."""
        name = self.names[step.node.id]
        if len(step.outputs) == 1:
            return name
        is_clear = not step.repeats and port != "out" and self.namer.is_free(port)
        return self.namer.claim(port if is_clear else f"{name}_{port}", "out")

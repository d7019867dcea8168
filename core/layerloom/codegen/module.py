"""What the model's class and a block's class have in common: submodules and their calls."""

from collections.abc import Callable, Mapping, Sequence

from layerloom.analysis.result import Step
from layerloom.codegen.body import Operation, Socket
from layerloom.codegen.names import Namer
from layerloom.layers.tensor_type import TensorType


def companions(given: TensorType | None) -> list[str]:
    """What travels with a wire, and so is passed into a block."""
    if given is None:
        return []
    return ["mask"] * bool(given.padding) + ["edges", "index"] * given.per_node


def _mask(given: TensorType, masks: Mapping[str, str]) -> str:
    name = masks.get(given.padding or "", "mask")
    return f"with_leading({name}, {given.leading})" if given.leading else name


class Module:
    def __init__(
        self, steps: Sequence[Step], namer: Namer, construct: Callable[[Step], str]
    ) -> None:
        """`construct` gives the source that builds a use of a block."""
        self.steps = {step.node.id: step for step in steps}
        self.namer, self._construct = namer, construct
        self.names = {s.node.id: namer.claim(s.node.name, s.layer.stem) for s in steps}

    def constructions(self) -> list[tuple[str, str]]:
        """Each line of `__init__`, with the id of its node."""
        lines = []
        for node_id, step in self.steps.items():
            module = self._construct(step) if step.repeats and not step.shares else step.plan.module
            for line in (*[f"{{module}} = {module}"] * bool(module), *step.plan.setup):
                lines.append((node_id, line.replace("{module}", f"self.{self.names[node_id]}")))
        return lines

    def operation(self, step: Step, masks: Mapping[str, str]) -> Operation:
        """`masks` names the variable of each padded field's mask."""
        node_id, name = step.node.id, self.names[step.node.id]
        several = len(step.outputs) > 1
        names: dict[Socket, str] = {
            (node_id, port): self.namer.claim(f"{name}_{port}", port) if several else name
            for port in step.outputs
        }
        whole_mask = masks.get((step.given and step.given.padding) or "", "mask")
        passed = "".join(f", {whole_mask if c == 'mask' else c}" for c in companions(step.given))
        call = f"{{module}}({{0}}{passed})" if step.repeats else step.plan.call
        own_masks = [_mask(each, masks) for each in step.inputs]
        fields = {
            "module": f"self.{self.names[step.shares or node_id]}",
            "mask": own_masks[0] if own_masks else "",
            "masks": own_masks,
            "edges": "edges",
            "index": "index",
        }
        views = [f"{{{index}}}{view}" for index, view in enumerate(step.views)]
        call, penalty = (each.format(*views, **fields) for each in (call, step.plan.penalty))
        inputs = tuple((wire.source, wire.source_port) for wire in step.wires)
        return Operation(step, call, inputs, names, penalty)

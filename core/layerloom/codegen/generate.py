"""The model's class: its layers, `forward`, its loss and its decoding."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from layerloom.analysis.result import Analysis, Step
from layerloom.codegen.body import Operation, Socket, write_body, write_taps
from layerloom.codegen.names import Namer, class_name
from layerloom.layers.base import Binding
from layerloom.runtime.signature import Signature, Terminal

_BUFFERS = {"standard": ("mean", "std"), "range": ("min", "range"), "none": ()}


@dataclass(frozen=True)
class ModelSource:
    text: str
    class_name: str
    signature: Signature
    attributes: dict[str, str]  # node id to the submodule that holds its weights
    lines: dict[str, list[int]]  # node id to its lines of `text`, counted from 0
    tapped: str  # defines taps(self, *inputs), which returns the output of each of `tapped_nodes`
    tapped_nodes: list[str]


def generate(analysis: Analysis, title: str) -> ModelSource:
    return _Writer(analysis.require_clean().network, class_name(title)).write()


class _Writer:
    def __init__(self, steps: list[Step], name: str) -> None:
        self.steps = {step.node.id: step for step in steps}
        self.class_name = name
        self.namer = Namer()
        self.names = {s.node.id: self.namer.claim(s.node.name, s.layer.stem) for s in steps}
        self.bindings = {s.node.id: s.plan.binding for s in steps if s.plan.binding}
        self.terminals = {i: self._terminal(i, binding) for i, binding in self.bindings.items()}
        self.inputs = {i: each for i, each in self.terminals.items() if not each.distribution}
        self.outputs = {i: each for i, each in self.terminals.items() if each.distribution}
        self.text: list[str] = []
        self.lines: dict[str, list[int]] = defaultdict(list)

    def write(self) -> ModelSource:
        arguments = {(node_id, "out"): each.name for node_id, each in self.inputs.items()}
        operations = [op for step in self.steps.values() if (op := self._operation(step))]
        self._write_init()
        self._write_forward(operations, arguments)
        self._write_loss()
        self._write_decode()
        self._write_predict()
        body = "\n".join(self.text)
        header = [
            *(["import torch"] if "torch." in body else []),
            "import torch.nn.functional as F",
            "from torch import Tensor, nn",
            "",
            "",
            f"class {self.class_name}(nn.Module):",
        ]
        taps = {node_id: name for (node_id, _), name in arguments.items()}
        taps |= {each.step.node.id: next(iter(each.names.values())) for each in operations}
        tapped = [*write_taps(operations, arguments), f"return [{', '.join(taps.values())}]"]
        return ModelSource(
            text="\n".join([*header, body, ""]),
            class_name=self.class_name,
            signature=Signature(list(self.inputs.values()), list(self.outputs.values())),
            attributes={i: self.names[i] for i, step in self.steps.items() if step.plan.parameters},
            lines={i: [len(header) + n for n in numbers] for i, numbers in self.lines.items()},
            tapped="\n    ".join([f"def taps(self, {', '.join(arguments.values())}):", *tapped]),
            tapped_nodes=list(taps),
        )

    def _terminal(self, node_id: str, binding: Binding) -> Terminal:
        name = self.names[node_id]
        return Terminal(
            name=name,
            field=binding.field.name,
            shape=list(binding.field.shape),
            scaling=binding.scaling,
            buffers=[
                self.namer.claim(f"{name}_{part}", part) for part in _BUFFERS[binding.scaling]
            ],
            classes=list(binding.field.classes),
            distribution=binding.distribution.name if binding.distribution else None,
        )

    def _operation(self, step: Step) -> Operation | None:
        node_id, name = step.node.id, self.names[step.node.id]
        if node_id in self.outputs or (node_id in self.inputs and not self.inputs[node_id].buffers):
            return None
        if node_id in self.inputs:
            return Operation(
                step, _scaled(name, self.inputs[node_id]), (), {(node_id, "out"): name}
            )
        several = len(step.outputs) > 1
        names = {
            (node_id, port): self.namer.claim(f"{name}_{port}", port) if several else name
            for port in step.outputs
        }
        inputs = tuple((wire.source, wire.source_port) for wire in step.wires)
        return Operation(step, step.plan.call.replace("{module}", f"self.{name}"), inputs, names)

    def _add(self, line: str, nodes: Sequence[str] = ()) -> None:
        for node_id in nodes:
            self.lines[node_id].append(len(self.text))
        self.text.append(" " * 8 + line)

    def _define(self, name: str, arguments: Sequence[str], returns: str, doc: str = "") -> None:
        parameters = ", ".join(["self", *(f"{argument}: Tensor" for argument in arguments)])
        self.text += [""] * bool(self.text) + [f"    def {name}({parameters}) -> {returns}:"]
        if doc:
            self._add(f'"""{doc}"""')

    @property
    def _returns(self) -> str:
        return "Tensor" if len(self.outputs) == 1 else "tuple[Tensor, ...]"

    def _write_init(self) -> None:
        self._define("__init__", [], "None")
        self._add("super().__init__()")
        for node_id, step in self.steps.items():
            if step.plan.module:
                self._add(f"self.{self.names[node_id]} = {step.plan.module}", [node_id])
        if any(terminal.buffers for terminal in self.terminals.values()):
            self._add("# Measured on the training data and saved with the weights.")
        for node_id, terminal in self.terminals.items():
            shape = ", ".join(map(str, terminal.shape[:1] + [1] * (len(terminal.shape) - 1)))
            for buffer, fill in zip(terminal.buffers, ("zeros", "ones"), strict=False):
                self._add(f'self.register_buffer("{buffer}", torch.{fill}({shape}))', [node_id])

    def _write_forward(self, operations: list[Operation], arguments: dict[Socket, str]) -> None:
        results = []
        for node_id in self.outputs:
            wire = self.steps[node_id].wires[0]
            if self.bindings[node_id].absorbs_feeder:
                wire = self.steps[wire.source].wires[0]
            results.append((wire.source, wire.source_port))
        read = {*results, *(socket for each in operations for socket in each.inputs)}
        needed = [each for each in operations if not read.isdisjoint(each.names)]
        statements, returned = write_body(needed, arguments, results)
        self._define("forward", list(arguments.values()), self._returns)
        for statement in statements:
            self._add(str(statement), [each.step.node.id for each in statement.operations])
        self._add(f"return {', '.join(returned)}", list(self.outputs))

    def _write_loss(self) -> None:
        targets = {
            node_id: self.namer.claim(each.field if each.classes else "target", "target")
            for node_id, each in self.outputs.items()
        }
        self._define("loss", [*(self.names[i] for i in self.outputs), *targets.values()], "Tensor")
        terms = {}
        for node_id, terminal in self.outputs.items():
            binding, target = self.bindings[node_id], targets[node_id]
            assert binding.distribution
            if terminal.buffers:
                self._add(f"{target} = {_scaled(target, terminal)}", [node_id])
            term = binding.distribution.loss.format(output=terminal.name, target=target)
            terms[node_id] = term if binding.weight == 1 else f"{binding.weight} * {term}"
        for index, (node_id, term) in enumerate(terms.items()):
            verb = "return" if index == len(terms) - 1 else "loss ="
            self._add(f"{verb} {'loss + ' if index else ''}{term}", [node_id])

    def _write_decode(self) -> None:
        kinds = {
            "class probabilities" if each.classes else "values in the data's own units": None
            for each in self.outputs.values()
        }
        doc = f"Turn what `forward` returns into {' and '.join(kinds)}."
        names = [terminal.name for terminal in self.outputs.values()]
        self._define("decode", names, self._returns, doc)
        for node_id, terminal in self.outputs.items():
            distribution = self.bindings[node_id].distribution
            assert distribution
            value = distribution.decode.format(output=terminal.name)
            if terminal.buffers:
                value = "{0} * self.{2} + self.{1}".format(value, *terminal.buffers)
            self._add(f"{terminal.name} = {value}" if names[1:] else f"return {value}", [node_id])
        if names[1:]:
            self._add(f"return {', '.join(names)}")

    def _write_predict(self) -> None:
        names = [terminal.name for terminal in self.inputs.values()]
        self._define("predict", names, self._returns)
        self._add(f"return self.decode({'*' * (len(self.outputs) > 1)}self({', '.join(names)}))")


def _scaled(variable: str, terminal: Terminal) -> str:
    shift, scale = terminal.buffers
    return f"({variable} - self.{shift}) / self.{scale}"

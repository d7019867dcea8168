"""The model's module: the helpers that its layers need, and its class."""

import re
from dataclasses import dataclass

from layerloom.analysis.result import Analysis, Step
from layerloom.codegen.body import PENALTY, Operation, Socket, write_body, write_taps
from layerloom.codegen.listing import Listing
from layerloom.codegen.names import Namer, class_name
from layerloom.codegen.terminals import Terminals, scaled
from layerloom.runtime.signature import Signature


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
    return _Writer(analysis.require_clean().network, title).write()


class _Writer:
    def __init__(self, steps: list[Step], title: str) -> None:
        self.steps = {step.node.id: step for step in steps}
        self.helpers = list(dict.fromkeys(s.plan.definition for s in steps if s.plan.definition))
        defined = re.findall(r"^(?:def|class) (\w+)", "".join(self.helpers), re.MULTILINE)
        self.class_name, self.namer = class_name(title, defined), Namer(defined)
        self.names = {s.node.id: self.namer.claim(s.node.name, s.layer.stem) for s in steps}
        self.bindings = {s.node.id: s.plan.binding for s in steps if s.plan.binding}
        penalised = any(step.plan.penalty for step in steps)
        self.terminals = Terminals(self.bindings, self.names, self.namer, penalised)
        self.listing = Listing()

    def write(self) -> ModelSource:
        arguments = {(i, "out"): each.name for i, each in self.terminals.inputs.items()}
        operations = [op for step in self.steps.values() if (op := self._operation(step))]
        self._write_init()
        self._write_forward(operations, arguments)
        self.terminals.write_methods(self.listing)
        body = "\n".join(self.listing.lines) + "\n"
        head = "\n".join(
            [*(f"{each}\n" for each in self.helpers), f"\nclass {self.class_name}(nn.Module):\n"]
        )
        head = f"{_imports(head + body)}\n{head}"
        offset = head.count("\n")
        taps = {node_id: name for (node_id, _), name in arguments.items()}
        taps |= {each.step.node.id: next(iter(each.names.values())) for each in operations}
        tapped = [*write_taps(operations, arguments), f"return [{', '.join(taps.values())}]"]
        return ModelSource(
            text=head + body,
            class_name=self.class_name,
            signature=self.terminals.signature,
            attributes={i: self.names[i] for i, step in self.steps.items() if step.plan.parameters},
            lines={i: [offset + n for n in lines] for i, lines in self.listing.owners.items()},
            tapped="\n    ".join([f"def taps(self, {', '.join(arguments.values())}):", *tapped]),
            tapped_nodes=list(taps),
        )

    def _own(self, node_id: str, source: str) -> str:
        return source.replace("{module}", f"self.{self.names[node_id]}")

    def _operation(self, step: Step) -> Operation | None:
        node_id, name = step.node.id, self.names[step.node.id]
        if step.plan.binding:
            terminal = self.terminals.inputs.get(node_id)
            if terminal and terminal.buffers:
                return Operation(step, scaled(name, terminal), (), {(node_id, "out"): name})
            return None
        several = len(step.outputs) > 1
        names = {
            (node_id, port): self.namer.claim(f"{name}_{port}", port) if several else name
            for port in step.outputs
        }
        inputs = tuple((wire.source, wire.source_port) for wire in step.wires)
        call, penalty = (self._own(node_id, each) for each in (step.plan.call, step.plan.penalty))
        return Operation(step, call, inputs, names, penalty)

    def _write_init(self) -> None:
        self.listing.method("__init__", [], 0)
        self.listing.add("super().__init__()")
        for node_id, step in self.steps.items():
            construction = [f"{{module}} = {step.plan.module}"] if step.plan.module else []
            for line in (*construction, *step.plan.setup):
                self.listing.add(self._own(node_id, line), [node_id])
        self.terminals.write_buffers(self.listing)

    def _write_forward(self, operations: list[Operation], arguments: dict[Socket, str]) -> None:
        results = []
        for node_id in self.terminals.outputs:
            wire = self.steps[node_id].wires[0]
            if self.bindings[node_id].absorbs_feeder:
                wire = self.steps[wire.source].wires[0]
            results.append((wire.source, wire.source_port))
        read = {*results, *(socket for each in operations for socket in each.inputs)}
        needed = [each for each in operations if not read.isdisjoint(each.names)]
        statements, returned = write_body(needed, arguments, results)
        returned += [PENALTY] * self.terminals.signature.penalised
        self.listing.method("forward", list(arguments.values()), len(returned))
        for statement in statements:
            self.listing.add(str(statement), (each.step.node.id for each in statement.operations))
        self.listing.add(f"return {', '.join(returned)}", self.terminals.outputs)


def _imports(code: str) -> str:
    needed = {"torch": "import torch\n", "F": "import torch.nn.functional as F\n"}
    used = (line for name, line in needed.items() if re.search(rf"\b{name}\.", code))
    return "".join(used) + "from torch import Tensor, nn\n"

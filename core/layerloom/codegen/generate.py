"""The model's source file: the helpers and blocks that it needs, and its class."""

import re
from dataclasses import dataclass

from layerloom.analysis.result import Analysis, Step
from layerloom.codegen.blocks import BlockClasses, every_step
from layerloom.codegen.body import PENALTY, Operation, Socket, write_body, write_taps
from layerloom.codegen.listing import Listing
from layerloom.codegen.module import Module
from layerloom.codegen.names import Namer, class_name
from layerloom.codegen.terminals import Terminals, scaled
from layerloom.runtime.signature import Signature

_IMPORTS = {
    "torch": "import torch",
    "F": "import torch.nn.functional as F",
    "gnn": "import torch_geometric.nn as gnn",
}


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
    return _Writer(analysis.require_clean(), title).write()


class _Writer:
    def __init__(self, analysis: Analysis, title: str) -> None:
        steps = analysis.network
        sources = (step.plan.definition or "" for step in every_step(steps))
        parts = (part.strip() for source in sources for part in source.split("\n\n\n"))
        self.helpers = [f"\n{part}\n" for part in dict.fromkeys(parts) if part]
        defined = re.findall(r"^(?:def|class) (\w+)", "".join(self.helpers), re.MULTILINE)
        self.class_name = class_name(title, [*defined, "Repeat"])
        self.blocks = BlockClasses(steps, [*defined, self.class_name])
        self.module = Module(steps, Namer(defined), self.blocks.construct)
        self.terminals = Terminals(self.module, analysis.graph_task)
        self.listing = Listing()
        self.masks: dict[str, str] = {}  # each padded field's mask
        self.mask_sources: dict[str, str] = {}
        for node_id, terminal in self.terminals.inputs.items():
            if self.module.steps[node_id].plan.output.padding and terminal.field not in self.masks:
                name = self.module.namer.claim("mask", "mask") if self.masks else "mask"
                self.masks[terminal.field], self.mask_sources[name] = name, f"{terminal.name} != 0"

    def write(self) -> ModelSource:
        module, signature = self.module, self.terminals.signature
        arguments = {(i, "out"): each.name for i, each in self.terminals.inputs.items()}
        operations = [op for step in module.steps.values() if (op := self._operation(step))]
        calls = " ".join(each.call for each in operations)
        masks = [
            f"{m} = {s}" for m, s in self.mask_sources.items() if re.search(rf"\b{m}\b", calls)
        ]
        self._write_init()
        self._write_forward(operations, arguments, masks)
        self.terminals.write_methods(self.listing)
        body = "\n".join(self.listing.lines) + "\n"
        definitions = [*self.helpers, *self.blocks.definitions]
        head = "\n".join([*definitions, f"\nclass {self.class_name}(nn.Module):\n"])
        head = f"{_imports(head + body)}\n{head}"
        offset = head.count("\n")
        taps = {node_id: name for (node_id, _), name in arguments.items()}
        taps |= {each.step.node.id: next(iter(each.names.values())) for each in operations}
        tapped = [
            *masks,
            *write_taps(operations, arguments),
            f"return [{', '.join(taps.values())}]",
        ]
        return ModelSource(
            text=head + body,
            class_name=self.class_name,
            signature=signature,
            attributes={i: module.names[i] for i, s in module.steps.items() if s.plan.parameters},
            lines={i: [offset + n for n in lines] for i, lines in self.listing.owners.items()},
            tapped="\n    ".join([f"def taps(self, {', '.join(signature.arguments)}):", *tapped]),
            tapped_nodes=list(taps),
        )

    def _operation(self, step: Step) -> Operation | None:
        if not step.plan.binding:
            return self.module.operation(step, self.masks)
        terminal = self.terminals.inputs.get(step.node.id)
        if terminal and terminal.buffers:
            names = {(step.node.id, "out"): terminal.name}
            return Operation(step, scaled(terminal.name, terminal), (), names)
        return None

    def _write_init(self) -> None:
        self.listing.method("__init__", [], 0)
        self.listing.add("super().__init__()")
        for node_id, line in self.module.constructions():
            self.listing.add(line, [node_id])
        self.terminals.write_buffers(self.listing)

    def _write_forward(
        self, operations: list[Operation], arguments: dict[Socket, str], masks: list[str]
    ) -> None:
        steps, signature = self.module.steps, self.terminals.signature
        results, views = [], []
        for node_id in self.terminals.outputs:
            step = steps[node_id]
            view = step.views[0] + "[index]" * step.plan.output.per_node
            if step.plan.binding and step.plan.binding.absorbs_feeder:
                step = steps[step.wires[0].source]
                view = step.views[0] + view
            results.append((step.wires[0].source, step.wires[0].source_port))
            views.append(view)
        read = {*results, *(socket for each in operations for socket in each.inputs)}
        needed = [each for each in operations if not read.isdisjoint(each.names)]
        statements, variables = write_body(needed, arguments, results)
        returned = [*map(str.__add__, variables, views), *[PENALTY] * signature.penalised]
        self.listing.method("forward", signature.arguments, len(returned), _DOCS[signature.graph])
        for line in masks:
            self.listing.add(line)
        for statement in statements:
            self.listing.add(str(statement), (each.step.node.id for each in statement.operations))
        self.listing.add(f"return {', '.join(returned)}", self.terminals.outputs)


_DOCS = {
    None: "",
    "nodes": "`edges` is 2 x edges, and `index` lists the nodes to answer for.",
    "graphs": "`edges` is 2 x edges, and `index` gives each node's graph.",
}


def _imports(code: str) -> str:
    used = (line for name, line in _IMPORTS.items() if re.search(rf"\b{name}\.", code))
    return "\n".join([*used, "from torch import Tensor, nn\n"])

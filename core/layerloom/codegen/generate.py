"""The model's source file: the helpers and blocks that it needs, and its class."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache

from layerloom.analysis.result import Analysis, Step
from layerloom.codegen.blocks import REPEAT_CLASSES, BlockClasses, every_step
from layerloom.codegen.body import PENALTY, Operation, Socket, Statement, write_body
from layerloom.codegen.listing import Listing
from layerloom.codegen.module import Module
from layerloom.codegen.names import Namer, class_name
from layerloom.codegen.objectives import Objectives, leading_to, own_names
from layerloom.codegen.roles import named_by_role
from layerloom.codegen.taps import Taps, TapWriter
from layerloom.codegen.terminals import Terminals, scaled
from layerloom.runtime.model.batching import batching_kind
from layerloom.runtime.model.signature import Signature

_IMPORTS = {
    "torch": "import torch",
    "F": "import torch.nn.functional as F",
}


@dataclass(frozen=True)
class ModelSource:
    text: str
    class_name: str
    signature: Signature
    attributes: dict[str, str]  # node id to the submodule that holds its weights
    lines: dict[str, list[int]]  # a node's path to its lines of `text`, counted from 0
    taps: Callable[[], Taps]  # written on first use, since only training needs them

    @property
    def tapped(self) -> str:
        return self.taps().text

    @property
    def tapped_nodes(self) -> list[str]:
        return self.taps().returned


def generate(analysis: Analysis, title: str) -> ModelSource:
    return _Writer(analysis.require_clean(), title).write()


class _Writer:
    def __init__(self, analysis: Analysis, title: str) -> None:
        steps = analysis.network
        sources = (step.plan.definition or "" for step in every_step(steps))
        parts = (part.strip() for source in sources for part in source.split("\n\n\n"))
        self.helpers = [f"\n{part}\n" for part in dict.fromkeys(parts) if part]
        defined = re.findall(r"^(?:def|class) (\w+)", "".join(self.helpers), re.MULTILINE)
        self.class_name = class_name(title, [*defined, *REPEAT_CLASSES])
        self.blocks = BlockClasses(steps, [*defined, self.class_name])
        self.module = Module(steps, Namer([*defined, *own_names(steps)]), self.blocks.construct)
        self.terminals = Terminals(self.module, analysis.graph_task)
        self.objectives = Objectives(self.module, self.terminals, self._result)
        self.listing = Listing()
        self.masks: dict[str, str] = {}  # each padded field's mask
        self.mask_sources: dict[str, str] = {}
        for node_id, terminal in self.terminals.inputs.items():
            padding = self.module.steps[node_id].plan.output.padding
            if padding and padding not in self.masks:
                name = self.module.namer.claim("mask", "mask") if self.masks else "mask"
                source = "{} != 0" if terminal.vocabulary else "({} != 0).any(2)"
                self.masks[padding], self.mask_sources[name] = name, source.format(terminal.name)

    def write(self) -> ModelSource:
        module = self.module
        arguments = {(i, "out"): each.name for i, each in self.terminals.inputs.items()}
        operations = [op for step in module.steps.values() if (op := self._operation(step))]
        results = {self._result(i)[0]: each.name for i, each in self.terminals.outputs.items()}
        operations = named_by_role(operations, results if len(results) > 1 else {}, module.namer)
        calls = " ".join(each.call for each in operations)
        masks = [
            f"{m} = {s}" for m, s in self.mask_sources.items() if re.search(rf"\b{m}\b", calls)
        ]
        self._write_init()
        if self.terminals.outputs:
            self._write_forward(operations, arguments, masks)
            self.terminals.write_methods(self.listing)
        self.objectives.write(self.listing, operations, masks)
        body = "\n".join(self.listing.lines) + "\n"
        definitions = [*self.helpers, *self.blocks.definitions]
        head = "\n".join([*definitions, f"\nclass {self.class_name}(nn.Module):\n"])
        head = f"{_imports(head + body)}\n{head}"
        offset = head.count("\n")
        lines = {i: [offset + n for n in lines] for i, lines in self.listing.owners.items()}
        return ModelSource(
            text=head + body,
            class_name=self.class_name,
            signature=self.terminals.signature,
            attributes={i: module.names[i] for i, s in module.steps.items() if s.plan.parameters},
            lines=lines | self.blocks.lines(list(module.steps.values()), head),
            taps=cache(self._write_taps),
        )

    def _write_taps(self) -> Taps:
        terminals = self.terminals
        inputs = {
            node_id: scaled(each.name, each) if each.buffers else each.name
            for node_id, each in terminals.inputs.items()
        }
        masks = [f"{name} = {source}" for name, source in self.mask_sources.items()]
        inputs |= self.objectives.sources
        masks += self.objectives.targets_in_taps
        ends = (i for i, step in self.module.steps.items() if not step.layer.outputs)
        outputs = {node_id: self._result(node_id) for node_id in ends}
        taps = TapWriter(self.blocks.module_of, self.masks).write(
            self.module, terminals.signature.arguments, masks, inputs, outputs
        )
        terms = [
            f"def loss_terms(self, {', '.join(terminals.loss_arguments)}):",
            *terminals.loss_setup,
            f"return [{', '.join(terminals.loss_terms.values())}]",
        ]
        return replace(taps, text=taps.text + "\n\n\n" + "\n    ".join(terms))

    def _result(self, output: str) -> tuple[Socket, str]:
        """What an Output takes, and the source that lays it out."""
        step = self.module.steps[output]
        view = step.views[0] + (
            "[index]" if step.plan.output.per_node and step.plan.binding else ""
        )
        if step.plan.binding and step.plan.binding.absorbs_feeder:
            step = self.module.steps[step.wires[0].source]
            view = step.views[0] + view
        return (step.wires[0].source, step.wires[0].source_port), view

    def _operation(self, step: Step) -> Operation | None:
        if source := self.objectives.sources.get(step.node.id):
            return Operation(
                step, source, (), {(step.node.id, "out"): self.module.names[step.node.id]}
            )
        if step.layer.outputs and not step.plan.binding:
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
        signature = self.terminals.signature
        results, views = zip(*map(self._result, self.terminals.outputs), strict=True)
        # What only the auxiliary Outputs need comes last, so that predicting can stop before it.
        main = leading_to([results[n] for n in signature.reported], operations)
        main_ids = {each.step.node.id for each in main}
        rest = [
            each for each in leading_to(results, operations) if each.step.node.id not in main_ids
        ]
        statements, variables = write_body([*main, *rest], arguments, results)
        returned = list(map(str.__add__, variables, views))
        returned += [PENALTY] if signature.penalised else []
        switch = self.terminals.auxiliary_switch
        options = [f"{switch}: bool = True"] if switch else []
        self.listing.method("forward", signature.arguments, len(returned), options=options)
        for name, (meaning, _) in batching_kind(signature.graph).companions.items():
            self.listing.add(f"# `{name}` {meaning}.")
        for line in masks:
            self.listing.add(line)
        first = [each for each in statements if each.operations[0].step.node.id in main_ids]
        self._add(first)
        if switch:
            answers = ", ".join(returned[n] for n in signature.reported)
            self.listing.add(f"if not {switch}:")
            self.listing.add(
                f"    return {answers}"
                if len(signature.reported) > 1
                else f"    return ({answers},)"
            )
        self._add(statements[len(first) :])
        self.listing.add(f"return {', '.join(returned)}", self.terminals.outputs)

    def _add(self, statements: list[Statement]) -> None:
        for statement in statements:
            self.listing.add(str(statement), (each.step.node.id for each in statement.operations))


def _imports(code: str) -> str:
    used = (line for name, line in _IMPORTS.items() if re.search(rf"\b{name}\.", code))
    own = ["import custom\n"] if re.search(r"= custom\.", code) else []  # for Custom nodes
    return "\n".join([*used, "from torch import Tensor, nn\n", *own])

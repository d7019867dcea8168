"""A class for each block. Sizes that differ between its uses become the constructor's arguments."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from layerloom.analysis.result import Analysis, Step
from layerloom.codegen.body import PENALTY, write_body
from layerloom.codegen.loops import LOOP_NAMES, LoopWriter
from layerloom.codegen.module import Module, companion_names, port_variables
from layerloom.codegen.names import Namer, class_name
from layerloom.codegen.roles import named_by_role
from layerloom.layers.base import code
from layerloom.layers.blocks import BlockUse, LoopUse
from layerloom.layers.tensor_type import companions
from layerloom.project.graph import ENTRY, EXIT

_INTEGER = re.compile(r"(?<![\w.])(?<!e-)\d+(?![\w.])")
_PLAIN_EXIT = re.compile(r"out(put)?_?\d*")
_REPEATS = {
    "Repeat": '''
class Repeat(nn.Sequential):
    """Blocks in a row, each also given the same further arguments."""

    def forward(self, x: Tensor, *others: Tensor) -> Tensor:
        for block in self:
            x = block(x, *others)
        return x
''',
    "RepeatWithPenalty": '''
class RepeatWithPenalty(nn.Sequential):
    """Blocks in a row, and the sum of their penalties."""

    def forward(self, x: Tensor, *others: Tensor) -> tuple[Tensor, Tensor]:
        total = 0
        for block in self:
            x, penalty = block(x, *others)
            total = total + penalty
        return x, total
''',
}
REPEAT_CLASSES = tuple(_REPEATS)


@dataclass(frozen=True)
class _Use:
    step: Step
    layer: BlockUse
    inside: Analysis


@dataclass(frozen=True)
class _Written:
    module: Module
    lines: dict[str, list[int]]  # each node's, counted from the start of `__init__`'s body


def every_step(steps: Sequence[Step]) -> Iterator[Step]:
    """These steps and those within their blocks, each after the steps that it contains."""
    seen: set[int] = set()

    def visit(step: Step) -> Iterator[Step]:
        for inside in step.repeats:
            if id(inside) not in seen:
                seen.add(id(inside))
                for each in inside.network:
                    yield from visit(each)
        yield step

    for step in steps:
        yield from visit(step)


class BlockClasses:
    def __init__(self, steps: Sequence[Step], taken: Sequence[str]) -> None:
        self.definitions: list[str] = []
        self.taken = [*taken, *REPEAT_CLASSES]
        self._calls: dict[int, str] = {}  # by the identity of the analysis of a block's inside
        self._written: dict[int, _Written] = {}
        self._classes: dict[int, str] = {}
        uses: dict[str, dict[int, _Use]] = defaultdict(dict)
        depths: dict[str, int] = defaultdict(int)
        for step in every_step(steps):
            if isinstance(layer := step.layer, BlockUse):
                uses[layer.block_name] |= {
                    id(each): _Use(step, layer, each) for each in step.repeats
                }
                inner = (s.layer for s in step.repeats[0].network if isinstance(s.layer, BlockUse))
                depths[layer.block_name] = max((depths[i.block_name] + 1 for i in inner), default=0)
        for name in sorted(uses, key=depths.__getitem__):
            self._define(name, list(uses[name].values()))

    def construct(self, step: Step) -> str:
        calls = [self._calls[id(inside)] for inside in step.repeats]
        if len(calls) == 1:
            return calls[0]
        runs = [(call, len(list(same))) for call, same in groupby(calls)]
        parts = (f"*({call} for _ in range({n}))" if n > 1 else call for call, n in runs)
        takes_more = step.wires[1:] or any(companions(step.inputs)) or step.repeats[0].borrowers
        row = "RepeatWithPenalty" if step.plan.penalty else "Repeat" if takes_more else ""
        if row and _REPEATS[row] not in self.definitions:
            self.definitions.insert(0, _REPEATS[row])
        return f"{row or 'nn.Sequential'}({', '.join(parts)})"

    def module_of(self, inside: Analysis) -> Module:
        return self._written[id(inside)].module

    def lines(self, steps: Sequence[Step], text: str, prefix: str = "") -> dict[str, list[int]]:
        """By path, the lines of `text` that belong to each node of the blocks' first repeats."""
        found: dict[str, list[int]] = {}
        for step in steps:
            for inside in step.repeats[:1]:
                path = f"{prefix}{step.node.id}/"
                start = text.count("\n", 0, text.index(f"class {self._classes[id(inside)]}(")) + 2
                own = self._written[id(inside)].lines
                found |= {path + i: [start + n for n in lines] for i, lines in own.items()}
                found |= self.lines(inside.network, text, path)
        return found

    def _define(self, name: str, uses: list[_Use]) -> None:
        alike: dict[tuple[str, str], list[tuple[_Use, list[str]]]] = defaultdict(list)
        for use in uses:
            init, forward = self._methods(use)
            alike[_INTEGER.sub("{}", init), forward].append((use, _INTEGER.findall(init)))
        roles = _roles([[use for use, _ in members] for members in alike.values()])
        for role, ((skeleton, forward), members) in zip(roles, alike.items(), strict=True):
            title = class_name(f"{name} {role}", self.taken)
            self.taken.append(title)
            columns = list(zip(*(sizes for _, sizes in members), strict=True))
            arguments = _name_arguments(columns, [use for use, _ in members])
            init = skeleton.format(*(arguments.get(column, column[0]) for column in columns))
            parameters = "".join(f", {each}: int" for each in arguments.values())
            self.definitions.append(
                f"\nclass {title}(nn.Module):\n    def __init__(self{parameters}) -> None:\n"
                f"{init}\n\n{forward}\n"
            )
            for index, (use, _) in enumerate(members):
                self._classes[id(use.inside)] = title
                self._calls[id(use.inside)] = f"{title}({', '.join(c[index] for c in arguments)})"

    def _methods(self, use: _Use) -> tuple[str, str]:
        """The body of `__init__`, and the other methods."""
        inside, is_loop = use.inside, isinstance(use.layer, LoopUse)
        entries, exits = inside.ends(ENTRY), inside.ends(EXIT)
        inner = [step for step in inside.network if step.node.type not in (ENTRY, EXIT)]
        namer = Namer([*self.taken, *(LOOP_NAMES if is_loop else ())])
        module = Module(inner, namer, self.construct)
        names = port_variables(inside, namer)
        types = use.step.inputs if is_loop else [step.plan.output for step in entries]
        texts, _ = companions(types)
        masks = {f: namer.claim("mask_2", "mask") if n else "mask" for n, f in enumerate(texts)}
        owners = dict(inside.borrowers)
        module.borrowed = {
            i: namer.claim(f"shared_{step.node.name}", "shared") for i, step in owners.items()
        }
        returned = [(step.wires[0].source, step.wires[0].source_port) for step in exits]
        pairs = zip(returned, (names[step.node.id] for step in exits), strict=True)
        named = {s: n for s, n in pairs if exits[1:] and not _PLAIN_EXIT.fullmatch(n)}
        statements, results = write_body(
            named_by_role([module.operation(step, masks) for step in inner], named, namer),
            {(step.node.id, "out"): names[step.node.id] for step in entries},
            returned,
        )
        results += [PENALTY] if inside.is_penalised else []
        constructions = module.constructions()
        init = ["super().__init__()", *(line for _, line in constructions)]
        if isinstance(use.layer, LoopUse) and not use.layer.walked:
            init.append(f"self.steps = {use.layer.steps}")
        lines: dict[str, list[int]] = defaultdict(list)
        for number, (node_id, _) in enumerate(constructions, 1):
            lines[node_id].append(number)
        for number, statement in enumerate(statements, len(init) + 2):
            for operation in statement.operations:
                lines[operation.step.node.id].append(number)
        self._written[id(inside)] = _Written(module, lines)

        def method(name: str, tensors: list[str], body: list[str]) -> str:
            parameters = [f"{each}: Tensor" for each in tensors]
            parameters += [f"{each}: nn.Module" for each in module.borrowed.values()]
            returns = "tuple[Tensor, ...]" if results[1:] else "Tensor"
            return f"    def {name}(self, {', '.join(parameters)}) -> {returns}:\n{_indented(body)}"

        # One class serves several sizes, so its lines carry no shapes.
        body = [str(replace(each, shows_shape=False)) for each in statements]
        if results == ["x"] and statements[-1].variables == "x":
            results = [statements[-1].expression]
            body.pop()
        body.append(f"return {', '.join(results)}")
        travelling = companion_names((step.plan.output for step in entries), masks)
        arguments = [*(names[step.node.id] for step in entries), *travelling]
        if not is_loop:
            return _indented(init), method("forward", arguments, body)
        loop = LoopWriter(use.step, namer, names).lines(
            lambda values: code("self.step", *values, *travelling, *module.borrowed.values()),
            masks,
            "self.steps",
        )
        wired = [*(names[each] for each in use.step.entries), *companion_names(types, masks)]
        methods = method("step", arguments, body), method("forward", wired, loop)
        return _indented(init), "\n\n".join(methods)


def _indented(lines: list[str]) -> str:
    return "\n".join(" " * 8 + line for line in lines)


def _roles(classes: list[list[_Use]]) -> list[str]:
    """What tells apart the classes of one block, each given by its uses: a setting, or a use."""
    if len(classes) == 1:
        return [""]
    for name in classes[0][0].layer.exposed:
        values = [{use.layer.values()[name] for use in uses} for uses in classes]
        if sum(map(len, values)) == len(set.union(*values)) == len(classes):
            return [f"{name} {value:g}" for (value,) in values]
    return ["", *(f"for {uses[0].step.node.name}" for uses in classes[1:])]


def _name_arguments(columns: list[tuple[str, ...]], uses: list[_Use]) -> dict[tuple[str, ...], str]:
    """A name for each size that varies: that of the setting or the input width that it equals."""
    entries = [use.inside.ends(ENTRY) for use in uses]
    known = {
        tuple(str(use.layer.values()[name]) for use in uses): name for name in uses[0].layer.exposed
    }
    known.setdefault(tuple(str(use.step.plan.passes) for use in uses), "steps")
    for number, steps in enumerate(zip(*entries, strict=True)):
        name = f"{steps[0].node.name}_width" if number else "width_in"
        known.setdefault(tuple(str(step.plan.output.width) for step in steps), name)
    namer = Namer(["range", "super"])
    varying = dict.fromkeys(column for column in columns if len(set(column)) > 1)
    return {column: namer.claim(known.get(column, "size"), "size") for column in varying}

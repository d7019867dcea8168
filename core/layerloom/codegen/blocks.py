"""A class for each block. Sizes that differ between its uses become the constructor's arguments."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from layerloom.analysis.result import Analysis, Step
from layerloom.codegen.body import write_body
from layerloom.codegen.module import Module, companions
from layerloom.codegen.names import Namer, class_name
from layerloom.layers.blocks import BlockUse
from layerloom.project.graph import ENTRY, EXIT

_INTEGER = re.compile(r"(?<![\w.])(?<!e-)\d+(?![\w.])")
_REPEAT = '''
class Repeat(nn.Sequential):
    """Blocks in a row, each also given the mask or the edges."""

    def forward(self, x: Tensor, *companions: Tensor) -> Tensor:
        for block in self:
            x = block(x, *companions)
        return x
'''


@dataclass(frozen=True)
class _Use:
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
        self.taken = [*taken, "Repeat"]
        self._calls: dict[int, str] = {}  # by the identity of the analysis of a block's inside
        self._written: dict[int, _Written] = {}
        self._classes: dict[int, str] = {}
        uses: dict[str, dict[int, _Use]] = defaultdict(dict)
        depths: dict[str, int] = defaultdict(int)
        for step in every_step(steps):
            if isinstance(layer := step.layer, BlockUse):
                uses[layer.block_name] |= {id(each): _Use(layer, each) for each in step.repeats}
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
        if companions(step.given) and _REPEAT not in self.definitions:
            self.definitions.insert(0, _REPEAT)
        return f"{'Repeat' if companions(step.given) else 'nn.Sequential'}({', '.join(parts)})"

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
            init, forward = self._methods(use.inside)
            alike[_INTEGER.sub("{}", init), forward].append((use, _INTEGER.findall(init)))
        for (skeleton, forward), members in alike.items():
            title = class_name(name, self.taken)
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

    def _methods(self, inside: Analysis) -> tuple[str, str]:
        steps = inside.network
        (entry,), (last,) = ([s for s in steps if s.node.type == end] for end in (ENTRY, EXIT))
        inner = [step for step in steps if step is not entry and step is not last]
        module = Module(inner, Namer(self.taken), self.construct)
        operations = [module.operation(step, {}) for step in inner]
        socket, wire = (entry.node.id, "out"), last.wires[0]
        statements, (result,) = write_body(
            operations, {socket: "inputs"}, [(wire.source, wire.source_port)]
        )
        arguments = ", ".join(f"{n}: Tensor" for n in ["inputs", *companions(entry.plan.output)])
        # One class serves several sizes, so its lines carry no shapes.
        body = [str(replace(each, shows_shape=False)) for each in statements]
        constructions = module.constructions()
        init = ["super().__init__()", *(line for _, line in constructions)]
        lines: dict[str, list[int]] = defaultdict(list)
        for number, (node_id, _) in enumerate(constructions, 1):
            lines[node_id].append(number)
        for number, statement in enumerate(statements, len(init) + 2):
            for operation in statement.operations:
                lines[operation.step.node.id].append(number)
        self._written[id(inside)] = _Written(module, lines)
        forward = _indented([*body, f"return {result}"])
        return _indented(init), f"    def forward(self, {arguments}) -> Tensor:\n{forward}"


def _indented(lines: list[str]) -> str:
    return "\n".join(" " * 8 + line for line in lines)


def _name_arguments(columns: list[tuple[str, ...]], uses: list[_Use]) -> dict[tuple[str, ...], str]:
    """A name for each size that varies: that of the setting or the input width that it equals."""
    entries = (next(s for s in use.inside.network if s.node.type == ENTRY) for use in uses)
    known = {
        tuple(str(use.layer.values()[name]) for use in uses): name for name in uses[0].layer.exposed
    }
    known.setdefault(tuple(str(step.plan.output.width) for step in entries), "width_in")
    namer = Namer(["range", "super"])
    varying = dict.fromkeys(column for column in columns if len(set(column)) > 1)
    return {column: namer.claim(known.get(column, "size"), "size") for column in varying}

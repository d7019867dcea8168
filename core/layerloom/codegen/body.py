"""The statements of `forward`: chains share the variable x, and branches get names."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from layerloom.analysis.result import Step
from layerloom.layers.blocks import INNER_PENALTY
from layerloom.layers.tensor_type import TensorType

Socket = tuple[str, str]  # a node's id and one of its output ports

PENALTY, INNER = "penalty", INNER_PENALTY

_ROOM = 62  # for an expression, leaving space for its variable and its shape
_MOST_PER_LINE = 3


@dataclass(frozen=True)
class Operation:
    step: Step
    call: str  # with {0}, {1}, ... for its inputs
    inputs: tuple[Socket, ...]
    names: Mapping[Socket, str]  # for each output, if it needs a variable of its own
    penalty: str = ""
    keeps_name: bool = False  # even where x would do

    @property
    def wraps(self) -> bool:
        """Whether any expression can take the place of its input."""
        is_first = re.match(r"[\w.]+\(\{0\}[,)]", self.call)
        return self.step.layer.wraps and bool(is_first) and self.call.count("{0}") == 1


@dataclass(frozen=True)
class Statement:
    variables: str
    expression: str
    operations: tuple[Operation, ...]
    shows_shape: bool = True

    @property
    def can_nest(self) -> bool:
        """An Input's scaling keeps a line of its own."""
        return self.variables == "x" and bool(self.operations[0].inputs)

    def __str__(self) -> str:
        if self.variables == PENALTY or not self.shows_shape:
            return f"{self.variables} = {self.expression}"
        shapes = ", ".join(map(_comment, self.operations[-1].step.outputs.values()))
        return f"{self.variables} = {self.expression}  # {shapes}"


def _comment(given: TensorType) -> str:
    """The tensor's own shape, which for a signal is the reverse of its wire's."""
    sizes = str(given).replace("≤", "up to ").split("×")
    if given.layout == "signal":
        sizes[-2:] = sizes[-1], sizes[-2]
    return " x ".join(sizes)


def write_body(
    operations: Sequence[Operation],
    arguments: Mapping[Socket, str],
    results: Sequence[Socket],
    *,
    with_penalties: bool = True,
) -> tuple[list[Statement], list[str]]:
    """The statements, and the variable that holds each result after them."""
    readers = Counter([socket for each in operations for socket in each.inputs] + list(results))
    variables = dict(arguments)
    statements: list[Statement] = []
    earlier = ""  # what a penalty is added to
    for index, operation in enumerate(operations):
        following = operations[index + 1].inputs if operations[index + 1 :] else results
        own, *others = operation.names
        is_read_next = readers[own] == 1 and own in following
        passing = is_read_next and not others and not operation.keeps_name
        names = [name if readers[socket] else "_" for socket, name in operation.names.items()]
        assigned = "x" if passing else ", ".join(names)
        values = [variables[socket] for socket in operation.inputs]
        penalty = operation.penalty if with_penalties else ""
        adds_inner = penalty == INNER and bool(earlier)
        if operation.penalty == INNER:  # A block gives it after its outputs, wanted or not.
            assigned += f", {INNER if earlier else PENALTY}" if penalty else ", _"
        elif penalty:
            term = earlier + penalty.format(*values)
            statements.append(Statement(PENALTY, term, (operation,)))
        earlier = f"{PENALTY} + " if penalty else earlier
        statement = Statement(assigned, operation.call.format(*values), (operation,))
        if values == ["x"] and operation.wraps and statements[-1].can_nest:
            last = statements[-1]
            nested = operation.call.format(last.expression)
            if len(nested) <= _ROOM and len(last.operations) < _MOST_PER_LINE:
                statements.pop()
                together = (*last.operations, operation)
                statement = replace(statement, expression=nested, operations=together)
        if statement.variables != statement.expression:
            statements.append(statement)
        if adds_inner:
            statements.append(Statement(PENALTY, earlier + INNER, (operation,)))
        variables |= {own: "x"} if passing else operation.names
    return statements, [variables[socket] for socket in results]

"""The user's own nn.Module. Its shapes are measured elsewhere and kept in its node."""

import ast
import keyword
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from pydantic import NonNegativeInt, PositiveInt, create_model

from layerloom.layers.base import Family, Layer, Plan, Port, Site, code
from layerloom.layers.faults import Change, Fault
from layerloom.layers.tensor_type import Arrangement, TensorType
from layerloom.layers.weights import Learned
from layerloom.project.graph import CUSTOM
from layerloom.project.schema import Schema
from layerloom.project.settings import Frozen, setting
from layerloom.runtime.base.errors import UserError, counted

Shape = tuple[PositiveInt, ...]

MAX_PORTS = 8


class Measurement(Frozen):
    digest: str  # of the Python that was run
    call: str
    given: Shape
    further_given: tuple[Shape, ...] = ()
    gives: Shape = ()
    further_gives: tuple[Shape, ...] = ()
    parameters: NonNegativeInt = 0
    error: str = ""

    @property
    def inputs(self) -> tuple[Shape, ...]:
        return self.given, *self.further_given


@dataclass(frozen=True)
class Request:
    file: str
    call: str
    inputs: tuple[Shape, ...]


Requests = dict[Request, Measurement | None]
_requests: ContextVar[Requests | None] = ContextVar("requests", default=None)


@contextmanager
def noting_requests() -> Iterator[Requests]:
    """The measurements that analysis looks for meanwhile, and what it finds."""
    requests: Requests = {}
    token = _requests.set(requests)
    try:
        yield requests
    finally:
        _requests.reset(token)


class Custom(Learned):
    """Runs an nn.Module of your own from a Python file, with one or several tensors in and out. You
    are asked before the file first runs, and again when it changes."""

    key = CUSTOM
    title = "Custom"
    family = Family.DENSE
    synonyms = ("python", "module", "own")
    formula = "y = module(x)"
    separate_inputs = True

    file: str = setting("", "The Python file that defines it.", kind="python file")
    class_name: str = setting("", "The name of its class.", label="Class", kind="text")
    arguments: str = setting(
        "",
        "Plain values for its constructor, such as: width, hidden=32. The word width stands for "
        "the features or channels that come in.",
        kind="text",
    )
    input_count: int = setting(
        1, "How many tensors its forward takes, in order.", label="Inputs", high=MAX_PORTS
    )
    output_count: int = setting(
        1, "How many tensors it returns, as a tuple.", label="Outputs", high=MAX_PORTS
    )
    channels_first: bool = setting(
        False, "Give it a sequence as features × steps, as Conv1d expects.", advanced=True
    )
    measured: tuple[Measurement, ...] = ()

    @classmethod
    def with_ports_for(cls, settings: Mapping[str, object]) -> type[Layer]:
        counts = (settings.get(name) for name in ("input_count", "output_count"))
        return _with_ports(*(n if type(n) is int and 1 <= n <= MAX_PORTS else 1 for n in counts))

    @property
    def digest(self) -> str:
        """Of the version of its Python that it stands for."""
        return self.measured[0].digest if self.measured else ""

    def takes(self, given: TensorType, schema: Schema) -> Arrangement:
        return "channels" if self.channels_first else "shown"

    def plan(self, site: Site) -> Plan:
        given = site.input
        if not self.file or not is_name(self.class_name):
            raise Fault("needs a Python file and the name of an nn.Module class in it.")
        try:
            call = f"{self.class_name}({plain_arguments(self.arguments, width=given.width)})"
        except UserError as error:
            raise Fault(f"has bad arguments: {error}") from error
        shapes = tuple(each.type.shape for each in site.inputs)
        wanted, inputs = (self.digest, call, shapes), " and ".join(map(str, site.inputs))
        found = next((m for m in self.measured if (m.digest, m.call, m.inputs) == wanted), None)
        if (requests := _requests.get()) is not None:
            request = Request(self.file, call, shapes)
            requests[request] = requests.get(request, found) and found
        if found is None:
            raise Fault(
                f"is not measured yet for {inputs}, which takes a run of {Path(self.file).name}."
            )
        if found.error or not found.gives:
            raise Fault(f"fails on {inputs}: {found.error}")
        results = [
            replace(given, shape=shape) if len(shape) == len(given.shape) else TensorType(shape)
            for shape in (found.gives, *found.further_gives)
        ]
        if len(results) != self.output_count:
            outputs = counted(self.output_count, "output")
            raise Fault(
                f"has {outputs}, but {self.class_name} returns {counted(len(results), 'tensor')}.",
                Change(f"Set its outputs to {len(results)}", {"output_count": len(results)}),
            )
        # Any batch norm in it must stay frozen too.
        module = "{module}.eval()" if self.frozen else "{module}"
        return Plan(
            results[0],
            f"custom.{call}",
            code(module, *(f"{{{number}}}" for number in range(len(shapes)))),
            further_outputs=tuple(results[1:]),
            parameters=found.parameters,
            multiply_adds=found.parameters * (given.size // given.width),
            summary=self.class_name,
        )


@cache
def _with_ports(inputs: int, outputs: int) -> type[Custom]:
    if inputs == outputs == 1:
        return Custom
    layer = create_model("Custom", __base__=Custom, __doc__=Custom.__doc__)
    layer.inputs, layer.outputs = (
        (Port(name), *(Port(f"{name} {number}") for number in range(2, count + 1)))
        for name, count in (("in", inputs), ("out", outputs))
    )
    return layer


def is_name(text: str) -> bool:
    return text.isidentifier() and not keyword.iskeyword(text)


def plain_arguments(text: str, **words: int) -> str:
    """The source of arguments that are literal values or these words, and so run nothing."""

    def source(node: ast.expr) -> str:
        if isinstance(node, ast.Name) and node.id in words:
            return str(words[node.id])
        written = repr(ast.literal_eval(node))
        ast.literal_eval(written)  # Infinity, for one, does not read back.
        return written

    try:
        call = ast.parse(f"f({text})", mode="eval").body
        if isinstance(call, ast.Call) and isinstance(call.func, ast.Name):
            names = [each.arg for each in call.keywords]
            named = (f"{each.arg}={source(each.value)}" for each in call.keywords)
            written = ", ".join([*map(source, call.args), *named])
            if all(names) and len(set(names)) == len(names) and not set("{}") & set(written):
                return written
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        pass
    raise UserError(f"{text!r} is not a list of plain values, such as 10, hidden=32, mode='same'.")

"""The user's own nn.Module. Its shapes are measured elsewhere and kept in its node."""

import ast
import keyword
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from pathlib import Path

from pydantic import NonNegativeInt, PositiveInt

from layerloom.layers.base import Family, Plan, Site
from layerloom.layers.faults import Fault
from layerloom.layers.tensor_type import Arrangement, TensorType
from layerloom.layers.weights import Learned
from layerloom.project.graph import CUSTOM
from layerloom.project.schema import Schema
from layerloom.project.settings import Frozen, setting
from layerloom.runtime.base.errors import UserError


class Measurement(Frozen):
    digest: str  # of the Python that was run
    call: str
    given: tuple[PositiveInt, ...]
    gives: tuple[PositiveInt, ...] = ()
    parameters: NonNegativeInt = 0
    error: str = ""


@dataclass(frozen=True)
class Request:
    file: str
    call: str
    given: tuple[int, ...]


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
    """Runs an nn.Module of your own from a Python file, with one tensor in and one out. You are
    asked before the file first runs, and again when it changes."""

    key = CUSTOM
    title = "Custom"
    family = Family.DENSE
    synonyms = ("python", "module", "own")
    formula = "y = module(x)"

    file: str = setting("", "The Python file that defines it.", kind="python file")
    class_name: str = setting("", "The name of its class.", label="Class", kind="text")
    arguments: str = setting(
        "",
        "Plain values for its constructor, such as: width, hidden=32. The word width stands for "
        "the features or channels that come in.",
        kind="text",
    )
    channels_first: bool = setting(
        False, "Give it a sequence as features × steps, as Conv1d expects.", advanced=True
    )
    measured: tuple[Measurement, ...] = ()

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
        wanted = self.digest, call, given.shape
        found = next((m for m in self.measured if (m.digest, m.call, m.given) == wanted), None)
        if (requests := _requests.get()) is not None:
            request = Request(self.file, call, given.shape)
            requests[request] = requests.get(request, found) and found
        if found is None:
            raise Fault(
                f"is not measured yet for {site.inputs[0]}, which takes a run of "
                f"{Path(self.file).name}."
            )
        if found.error or not found.gives:
            raise Fault(f"fails on {site.inputs[0]}: {found.error}")
        same_axes = len(found.gives) == len(given.shape)
        return Plan(
            replace(given, shape=found.gives) if same_axes else TensorType(found.gives),
            f"custom.{call}",
            # Any batch norm in it must stay frozen too.
            call="{module}.eval()({0})" if self.frozen else Plan.call,
            parameters=found.parameters,
            multiply_adds=found.parameters * (given.size // given.width),
            summary=self.class_name,
        )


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

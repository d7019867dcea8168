"""All that a model must remember in order to read its data again, as plain JSON."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace
from importlib import import_module
from importlib.metadata import entry_points
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from ..base.errors import UserError
from .reading import Reading
from .signature import Signature, Terminal
from .source import Array, Source

if TYPE_CHECKING:
    from .job import Job

Answers = dict[tuple[str, str], list[str]]  # by the start and the end of each column's name

_ENCODERS: dict[str, type["Encoder"]] = {}


@dataclass(frozen=True)
class Encoder:
    """Makes one field of a source into an array, and a model's output for it into answers."""

    key: ClassVar[str]  # the folder in kinds/, a full stop, and a name
    holds: ClassVar[str] = "numbers"
    layout: ClassVar[str] = "grid"
    is_padded: ClassVar[bool] = False
    is_optional: ClassVar[bool] = False  # whether a network may well leave it unread
    draws: ClassVar[bool] = False  # whether its answers are pictures

    def __init_subclass__(cls, key: str) -> None:
        if _ENCODERS.setdefault(key, cls) is not cls:
            raise ValueError(f"there is already an encoder with the key {key!r}")
        cls.key = key

    @classmethod
    def from_json(cls, state: dict[str, Any]) -> Self:
        return cls(**state)

    def encode(self, source: Source) -> Array:
        raise NotImplementedError

    def column_names(self) -> list[str]:
        return []

    def feature_names(self) -> list[str]:
        return []

    def one_hot(self) -> Array:
        """The features that are only ever 0 or 1, as an index."""
        return np.zeros(0, int)

    def token_names(self) -> list[str]:
        return []

    def start(self, *arguments: Any) -> None:
        """Fit a new model to an input, given the model, its signature, the fields and the rows."""

    def answers(self, output: Terminal, values: Array) -> Answers:
        return {}

    def for_samples(self, output: Terminal, job: "Job", rows: Array) -> Terminal:
        """With a row of margins for each sample, if their intervals differ."""
        return output

    def own_rows(self, job: "Job") -> Iterator[dict[str, list[str]]] | None:
        """The columns of `predict` in pieces, unless they are its `answers` for each sample."""
        return None

    def with_beam(self, beam: int) -> Self:
        raise UserError("Only a model that translates has a beam.")

    def explained(self, terminal: Terminal) -> str:
        """For whoever calls an export: what the values are, unless they are plain numbers."""
        return ""

    def draw(self, values: Array, path: Path) -> None:
        raise NotImplementedError


@dataclass(frozen=True)
class Targets:
    """What to predict and how to split. With a `window`, a sample is a stretch of rows."""

    classes: list[str]
    numbers: list[str]
    labels: list[str] = field(default_factory=list)  # the columns with several in a cell
    window: int = 0
    horizon: int = 0
    stride: int = 1
    method: str = "stratified"  # or random, time, group or none
    by: list[str] = field(default_factory=list)  # the columns that give the time or the group
    optional: list[str] = field(default_factory=list)  # targets of which a sample needs only one
    keeps_parts: bool = True  # whether a part that the data itself defines stands
    copies: list[str] | None = None  # if copies stay together, the columns that they agree in
    tested: list[str] = field(default_factory=list)  # the groups that are the test part
    relatives: dict[str, Any] = field(default_factory=dict)  # the groups, if not `by`'s values


@dataclass(frozen=True)
class Encoding:
    """How files become named fields."""

    fields: dict[str, Encoder]
    reading: Reading
    targets: Targets
    input_count: int = 1  # The inputs come first among the fields.
    identifier: str = ""  # the column that predictions repeat, to say which row is which
    augmentation: dict[str, Any] = field(default_factory=dict)  # empty if there is none

    @property
    def inputs(self) -> list[Encoder]:
        return list(self.fields.values())[: self.input_count]

    def open(self, path: Path, *, to_predict: bool = False) -> Source:
        if not path.exists():
            raise UserError(f"The data is missing: there is no file or folder at {path}.")
        source: Source = of_kind(self.reading.kind, "opening").open_source(path, self, to_predict)
        return source

    def augmented(self, batch: dict[str, Any], signature: Signature, *seeds: int) -> dict[str, Any]:
        """A training batch, as `augment` in its kind's augmentation.py changes it."""
        if not self.augmentation:
            return batch
        augment = of_kind(self.reading.kind, "augmentation").augment
        return dict(augment(batch, signature, self.augmentation, seeds))

    def to_json(self) -> dict[str, Any]:
        fields = {name: {"kind": each.key, **asdict(each)} for name, each in self.fields.items()}
        rest = asdict(replace(self, fields={}, reading=Reading()))
        return rest | {"fields": fields, "reading": self.reading.to_json()}

    @classmethod
    def from_json(cls, state: dict[str, Any]) -> "Encoding":
        if "reading" not in state:
            from .migration import from_format_1

            state = from_format_1(state)
        fields = {name: _encoder(**each) for name, each in state["fields"].items()}
        reading, targets = Reading.from_json(state["reading"]), Targets(**state["targets"])
        return replace(cls(**state), fields=fields, reading=reading, targets=targets)


def _encoder(kind: str, **state: Any) -> Encoder:
    of_kind(kind.partition(".")[0], "encoders")
    return _ENCODERS[kind].from_json(state)


def of_kind(kind: str, module: str) -> Any:
    if kind.isidentifier() and Path(__file__).parents[1].joinpath("kinds", kind).is_dir():
        return import_module(f"..kinds.{kind}.{module}", __package__)
    for plugin in entry_points(group="layerloom.kinds", name=kind):
        return import_module(f"{plugin.module}.{module}")
    raise UserError(f"This Layerloom knows no kind of data called {kind!r}. A plug-in may add it.")

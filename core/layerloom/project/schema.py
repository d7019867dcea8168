"""What the data holds, cached in the project so that it checks without reading the data."""

import re
from collections.abc import Sequence
from typing import Any, Literal, Self

from pydantic import NonNegativeInt, PositiveInt, model_validator

from layerloom.project.settings import Frozen
from layerloom.runtime.base.errors import UserError, counted
from layerloom.runtime.model.migration import holds_by_shape
from layerloom.runtime.model.signature import GraphTask

Role = Literal["input", "target"]

MAX_RANK = 4
MAX_CLASSES = 100_000


class DataField(Frozen):
    """Values of one shape for each sample or node. With `classes`, each value is one of those."""

    name: str
    role: Role
    shape: tuple[PositiveInt, ...] = ()
    classes: tuple[str, ...] = ()
    layout: Literal["grid", "steps", "nodes", "edges", "links"] = "grid"
    vocabulary: NonNegativeInt = 0  # if any, the values are token numbers
    padded: bool = False  # with token 0, after the end of each text
    steps_of: str = ""  # the padded field whose steps it shares, as a word's shape does the word's
    is_optional: bool = False  # whether a network may well leave it unread
    has_ignored: bool = False  # whether some positions have no class, and hold -1
    label_names: tuple[str, ...] = ()  # of which a sample can have several, each as 0 or 1
    rate: NonNegativeInt = 0  # of a sound, its samples a second
    series: NonNegativeInt = 0  # if several are forecast, how many; they are the first features
    # numbers, category, labels, image, mask, series, text, graph, or what another kind of data adds
    holds: str = ""

    @model_validator(mode="after")
    def _is_values_or_classes(self) -> Self:
        if not (self.shape or self.classes) or len(self.shape) + bool(self.classes) > MAX_RANK:
            raise ValueError(f"a field needs classes or a shape, with at most {MAX_RANK} sizes")
        if self.layout == "steps" and len(self.shape) != (1 if self.vocabulary else 2):
            raise ValueError("a field of steps needs a length and either features or a vocabulary")
        if self.label_names and (self.classes or self.shape != (len(self.label_names),)):
            raise ValueError("a field of labels needs one value for each label, and no classes")
        vars(self)["holds"] = self.holds or holds_by_shape(vars(self), self.name, self.role)
        return self

    def describe(self) -> str:
        shape = format_shape(self.shape)
        if self.holds == "boxes":  # Each has four edges, and a value for each class.
            return f"up to {self.shape[0]:,} boxes of {self.shape[1] - 4} kinds"
        if self.holds == "link":
            return f"one of {self.shape[0]:,} nodes"
        if (
            self.vocabulary
            and self.shape == (1,)
            and self.holds in ("graph", "neighbourhoods", "relation")
        ):
            return f"one of {self.vocabulary:,} names"
        if self.holds == "transcript":
            return f"up to {counted(self.shape[0], 'character')}, of {self.vocabulary - 1:,} kinds"
        if self.vocabulary:
            length = f"up to {shape}" if self.padded else shape
            return f"{length} tokens, from a vocabulary of {self.vocabulary:,}"
        if self.rate:
            return f"{self.shape[-1] / self.rate:.3g} s of sound at {self.rate:,} Hz"
        if len(self.shape) == 1 and not self.classes:
            shape = counted(self.shape[0], "label" if self.label_names else "number")
        if self.classes:
            positions = f" at each of {shape} positions" if shape else ""
            shape = f"{len(self.classes)} classes{positions}"
        return shape + {"nodes": " for each node", "edges": " for each edge"}.get(self.layout, "")

    def retyped(self, text: str) -> "DataField":
        """This field as the user typed it: a shape such as 3×32×32, or "10 classes"."""
        match = re.fullmatch(r"\s*(\d{1,9})\s*class(es)?\s*", text, re.IGNORECASE)
        if not match:
            return DataField(
                name=self.name, role=self.role, shape=parse_shape(re.sub("numbers?", "", text))
            )
        if self.role == "input":
            raise UserError("An input needs a shape, such as 20 or 3×32×32.")
        if not 2 <= int(match[1]) <= MAX_CLASSES:
            raise UserError(f"There must be from 2 to {MAX_CLASSES:,} classes.")
        return DataField(
            name=self.name, role=self.role, classes=tuple(map(str, range(int(match[1]))))
        )


class SampleCounts(Frozen):
    train: int = 0
    validation: int = 0
    test: int = 0


class Schema(Frozen):
    fields: tuple[DataField, ...] = (
        DataField(name="image", role="input", shape=(1, 28, 28)),
        DataField(name="label", role="target", classes=tuple(map(str, range(10)))),
    )
    samples: SampleCounts = SampleCounts()

    @model_validator(mode="before")
    @classmethod
    def _with_forecast_of_format_1(cls, stored: Any) -> Any:
        """Only the name of its input tells a forecast's target from other numbers."""
        match stored:
            case {
                "fields": [
                    {"name": "past" | "past in", "layout": "steps", "vocabulary": 0} as past,
                    dict(future),
                ]
            }:
                return stored | {"fields": [past, {"holds": "series"} | future]}
        return stored

    @property
    def graph_task(self) -> GraphTask:
        if any(field.layout == "links" for field in self.fields):
            return "links"
        if any(field.holds == "neighbourhoods" for field in self.fields):
            return "neighbourhoods"
        roles = {field.role for field in self.fields if field.layout == "nodes"}
        return "nodes" if "target" in roles else "graphs" if roles else None

    @property
    def continues_text(self) -> bool:
        """Whether each step's target is the next step's input."""
        roles = {field.role for field in self.fields if field.holds == "text" and not field.padded}
        return roles == {"input", "target"}

    def holds_answers(self, steps_of: str | None) -> bool:
        """Whether, in a sequence with that field's padding, the later steps are the answers."""
        fed_back = {each.name for each in self.fields if each.holds == "answer so far"}
        return self.continues_text or steps_of in fed_back

    def find(self, name: str, role: Role) -> DataField | None:
        """The named field or, for an empty name, the first with this role."""
        matches = (f for f in self.fields if (f.name == name if name else f.role == role))
        return next(matches, None)

    def with_field(self, field: DataField) -> "Schema":
        by_name = {each.name: each for each in (*self.fields, field)}
        return self.replace(fields=tuple(by_name.values()))


def format_shape(shape: Sequence[int | str]) -> str:
    return "×".join(map(str, shape))


def parse_shape(text: str) -> tuple[int, ...]:
    sizes = re.split(r"[\s,x×*]+", text.strip(" ()[],").lower())
    if len(sizes) > MAX_RANK or not all(re.fullmatch(r"0*[1-9]\d{0,8}", size) for size in sizes):
        raise UserError(
            f"{text!r} is not a shape. Type 1 to {MAX_RANK} sizes, such as 20 or 3×32×32."
        )
    return tuple(map(int, sizes))

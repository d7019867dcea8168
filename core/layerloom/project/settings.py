"""Typed settings that describe themselves, so that forms, checks and docs derive from one place."""

import re
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal, Self, get_args, get_origin

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from layerloom.runtime.base.errors import UserError

Kind = Literal[
    "integer", "number", "flag", "choice", "shape", "input field", "target field", "twin",
    "state", "learner", "text", "python file",
]  # fmt: skip


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    def replace(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)


@dataclass(frozen=True)
class Setting:
    name: str
    label: str
    help: str
    default: Any
    kind: Kind
    low: float
    high: float
    words: tuple[str, ...]  # a choice's options, or what may stand in place of a number or shape
    advanced: bool

    def accepts(self) -> str:
        span = f"from {self.low:,.10g} to {self.high:,.10g}"
        forms = {
            "integer": [f"a whole number {span}"],
            "number": [f"a number {span}"],
            "shape": [f"whole numbers {span}"],
            "flag": ["true or false"],
            "choice": [],
            "text": ["text"],
            "learner": ["the id of a node with weights"],
            "python file": ["the path of a Python file"],
        }
        return " or ".join(forms.get(self.kind, ["a field's name"]) + list(map(repr, self.words)))

    def read(self, text: str) -> object:
        """The value that a user means. Text that is none is given back, for `checked` to refuse."""
        text = text.strip().lower()
        try:
            if self.kind == "shape":
                return tuple(map(int, re.split(r"[\s,x×*]+", text.strip("()[], "))))
            if self.kind in ("integer", "number"):
                number = float(text.replace(",", ".") if self.kind == "number" else text)
                return int(number) if self.kind == "integer" and number.is_integer() else number
        except ValueError:
            pass
        words = {word.lower(): word for word in self.words}
        begun = (word for lower, word in words.items() if text and lower.startswith(text))
        return words.get(text) or next(begun, text)


def setting(
    default: Any,
    help: str,
    *,
    label: str | None = None,
    low: float = 1,
    high: float = 1_000_000,
    advanced: bool = False,
    kind: Kind | None = None,
) -> Any:
    extra: dict[str, Any] = {"low": low, "high": high, "advanced": advanced, "kind": kind}
    return Field(default, title=label, description=help, json_schema_extra=extra)


class Settings(Frozen):
    """A model whose fields are declared with `setting`."""

    @classmethod
    def described(cls) -> dict[str, Setting]:
        return _describe(cls)

    @classmethod
    def checked(cls, values: dict[str, Any]) -> Self:
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            first = error.errors()[0]
            if not first["loc"]:
                raise UserError(first["msg"].removeprefix("Value error, ")) from error
            name = str(first["loc"][0])
            if name not in cls.described():
                raise UserError(f"there is no setting {name!r}") from error
            raise UserError(_complaint(cls.described()[name], values[name])) from error

    def changed(self, **changes: Any) -> Self:
        return self.checked({**dict(self), **changes})

    @model_validator(mode="after")
    def _within_ranges(self) -> Self:
        for name, each in self.described().items():
            value = getattr(self, name)
            if each.kind in ("integer", "number", "shape") and not isinstance(value, str):
                numbers = value if isinstance(value, tuple) else (value,)
                if not numbers or not all(each.low <= number <= each.high for number in numbers):
                    raise ValueError(_complaint(each, value))
        return self


def _complaint(each: Setting, value: object) -> str:
    return f"{each.label.lower()} must be {each.accepts()}, not {value!r}"


@cache
def _describe(model: type[Settings]) -> dict[str, Setting]:
    described = {}
    for name, info in model.model_fields.items():
        if not isinstance(info.json_schema_extra, dict):
            continue
        extra: dict[str, Any] = info.json_schema_extra
        is_union = get_origin(info.annotation) not in (None, Literal, tuple)
        options = get_args(info.annotation) if is_union else (info.annotation,)
        kinds: dict[object, Kind] = {int: "integer", float: "number", bool: "flag", tuple: "shape"}
        described[name] = Setting(
            name=name,
            label=info.title or name.replace("_", " ").capitalize(),
            help=info.description or "",
            default=info.default,
            kind=extra["kind"] or kinds.get(get_origin(options[0]) or options[0], "choice"),
            low=extra["low"],
            high=extra["high"],
            words=tuple(w for o in options if get_origin(o) is Literal for w in get_args(o)),
            advanced=extra["advanced"],
        )
    return described

"""Data settings as they are typed on a command line, such as images.size=96x96."""

import re
from collections.abc import Sequence
from typing import get_args

from layerloom.project.data_settings import (
    ColumnOptions,
    ColumnRole,
    Copies,
    DataSettings,
    Rows,
    SplitMethod,
    SplitRule,
    Task,
)
from layerloom.project.schema import parse_shape
from layerloom.project.settings import Settings
from layerloom.runtime.base.errors import UserError, listed

_WORDS: dict[str, object] = {"task": Task, "rows": Rows, "copies": Copies}
# A column's name may hold full stops and equals signs.
_OF_COLUMN = re.compile(rf"(?s)columns\.(.+)\.({'|'.join(ColumnOptions.model_fields)})=(.*)")


def with_typed(settings: DataSettings, typed: Sequence[str]) -> DataSettings:
    for text in typed:
        # A column's name may hold an equals sign, and a role cannot.
        name, _, value = text.rpartition("=") if text.startswith("roles.") else text.partition("=")
        try:
            if of_column := _OF_COLUMN.fullmatch(text):
                settings = _with_spelling(settings, *of_column.groups())
            else:
                settings = _with_one(settings, name, value)
        except UserError as error:
            raise UserError(
                f"In {text.removeprefix('roles.')!r}: {error}".rstrip(".") + "."
            ) from error
    return settings


def _with_spelling(settings: DataSettings, column: str, name: str, value: str) -> DataSettings:
    options = settings.columns.get(column, ColumnOptions()).changed(**{name: value})
    return settings.replace(columns=settings.columns | {column: options})


def _with_one(settings: DataSettings, name: str, value: str) -> DataSettings:
    group, _, member = name.partition(".")
    if group == "roles" or not name:
        return settings.replace(roles=settings.roles | {member: _one_of(ColumnRole, value)})
    if name in _WORDS:
        return settings.replace(**{name: _one_of(_WORDS[name], value)})
    if name == "target":
        return settings.replace(targets=(value,), guessed_targets=())
    if name == "split_by":
        method, _, column = value.partition(":")
        tested = ""
        if method == "test":  # test:speaker=anna,ben
            method, (column, _, tested) = "group", column.rpartition("=")
            if not (column and tested):
                raise UserError(
                    "name a column and its values that test, as in test:speaker=anna,ben"
                )
        rule = SplitRule().replace(
            method=_one_of(SplitMethod, method),
            columns=(column,) if column else (),
            tested=tuple(filter(None, map(str.strip, tested.split(",")))),
        )
        return settings.replace(split_by=rule)
    groups = {key: each for key, each in settings if isinstance(each, Settings)}
    names = [f"{key}.{field}" for key, each in groups.items() for field in type(each).model_fields]
    if name not in names:
        names += [f"columns.NAME.{field}" for field in ColumnOptions.model_fields]
        raise UserError(f"there is no such setting, only {listed([*_WORDS, *names], 60)}")
    described = groups[group].described().get(member)
    is_shape = described and described.kind == "shape" and value not in described.words
    changed = groups[group].changed(**{member: parse_shape(value) if is_shape else value})
    return settings.replace(**{group: changed})


def _one_of(choices: object, value: str) -> str:
    if value not in get_args(choices):
        raise UserError(f"{value!r} is not one of {listed(get_args(choices))}")
    return value

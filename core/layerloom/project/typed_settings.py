"""Data settings as they are typed on a command line, such as images.size=96x96."""

from collections.abc import Sequence
from typing import get_args

from layerloom.project.data_settings import ColumnRole, DataSettings, Rows, SplitMethod, SplitRule
from layerloom.project.schema import parse_shape
from layerloom.project.settings import Settings
from layerloom.runtime.errors import UserError, listed


def with_typed(settings: DataSettings, typed: Sequence[str]) -> DataSettings:
    for text in typed:
        # A column's name may hold an equals sign, and a role cannot.
        name, _, value = text.rpartition("=") if text.startswith("roles.") else text.partition("=")
        try:
            settings = _with_one(settings, name, value)
        except UserError as error:
            raise UserError(
                f"In {text.removeprefix('roles.')!r}: {error}".rstrip(".") + "."
            ) from error
    return settings


def _with_one(settings: DataSettings, name: str, value: str) -> DataSettings:
    group, _, member = name.partition(".")
    if group == "roles" or not name:
        return settings.replace(roles=settings.roles | {member: _one_of(ColumnRole, value)})
    if name == "rows":
        return settings.replace(rows=_one_of(Rows, value))
    if name == "split_by":
        method, _, column = value.partition(":")
        rule = SplitRule().replace(
            method=_one_of(SplitMethod, method), columns=(column,) * bool(column)
        )
        return settings.replace(split_by=rule)
    groups = {key: each for key, each in settings if isinstance(each, Settings)}
    names = [f"{key}.{field}" for key, each in groups.items() for field in type(each).model_fields]
    if name not in names:
        raise UserError(f"there is no such setting, only {listed(['rows', *names], 40)}")
    described = groups[group].described().get(member)
    is_shape = described and described.kind == "shape" and value not in described.words
    changed = groups[group].changed(**{member: parse_shape(value) if is_shape else value})
    return settings.replace(**{group: changed})


def _one_of(choices: object, value: str) -> str:
    if value not in get_args(choices):
        raise UserError(f"{value!r} is not one of {listed(get_args(choices))}")
    return value

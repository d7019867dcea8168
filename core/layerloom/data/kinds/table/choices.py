"""What the user has said about columns, in the terms of the stored reading."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from layerloom.project.data_settings import ColumnOptions, ColumnRole, DataSettings
from layerloom.runtime.base.errors import UserError
from layerloom.runtime.kinds.table.spelling import name_key, number_in

NONE = "none"  # for `missing`: no value means missing, however far out
SEPARATORS = {"semicolon": ";", "bar": "|", "comma": ",", "space": " ", "slash": "/"}


def column_meant(typed: str, columns: Sequence[str]) -> str | None:
    """A user may give a column in any spelling, or by its number, counted from 1."""
    if typed in columns:
        return typed
    if typed.isdecimal() and 0 < int(typed) <= len(columns):
        return columns[int(typed) - 1]
    return _by_key(tuple(columns)).get(name_key(typed))


@lru_cache(maxsize=2)
def _by_key(columns: tuple[str, ...]) -> dict[str, str]:
    return {name_key(name): name for name in reversed(columns)}


def chosen_roles(columns: Sequence[str], settings: DataSettings) -> dict[str, ColumnRole]:
    """A role may outlive its column, when the file changes."""
    roles = settings.roles.items()
    return {name: role for typed, role in roles if (name := column_meant(typed, columns))}


def options_of(name: str, columns: Sequence[str], settings: DataSettings) -> ColumnOptions:
    found = (
        each for typed, each in settings.columns.items() if column_meant(typed, columns) == name
    )
    return next(found, None) or _NO_OPTIONS


def chosen_syntax(name: str, columns: Sequence[str], settings: DataSettings) -> dict[str, Any]:
    """Those parts of the column's Syntax that are not left to a guess."""
    options, file = options_of(name, columns, settings), settings.file
    marks, orders = {"point": ".", "comma": ","}, {"day first": True, "month first": False}
    missing = [] if options.missing == NONE else _listed(options.missing)
    chosen = {
        "decimal": marks.get(options.decimal, marks.get(file.decimal)),
        "duration": options.duration,
        "strip": _listed(options.strip) or None,
        "day_first": orders.get(options.dates, orders.get(file.dates)),
        "century": options.century,
        "merges": {"merged": True, "distinct": False}.get(options.spellings),
        "renames": _typed_renames(options.rename) or None,
        "separator": SEPARATORS.get(options.separator),
        "missing": [*missing, *_typed_codes(file.missing)] or None,
    }
    return {part: value for part, value in chosen.items() if value not in (None, "auto")}


def _listed(text: str) -> list[str]:
    return list(filter(None, map(str.strip, text.split("|"))))


def _typed_renames(text: str) -> dict[str, str]:
    pairs = [[side.strip() for side in each.rsplit("=", 1)] for each in _listed(text)]
    if not all(len(each) == 2 and all(each) for each in pairs):
        raise UserError(f"Labels are renamed as in Y=yes|1=yes, and not as in {text!r}.")
    return {each[0]: each[1] for each in pairs}


def _typed_codes(text: str) -> list[str]:
    codes = [] if text == NONE else text.replace(", ", " ").split()
    if any(math.isnan(number_in(each, ".")[0]) for each in codes):
        raise UserError(
            f"The codes for missing values must be numbers, such as -9999, not {text!r}."
        )
    return codes


_NO_OPTIONS = ColumnOptions()

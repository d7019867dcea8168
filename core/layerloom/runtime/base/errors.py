"""Failures that the user can put right, and how they are worded."""

from collections.abc import Sequence


class UserError(Exception):
    """Its message names the file, the place and the cause, and is shown without a traceback."""


class Caution(str):
    """A note about something that could spoil a result."""


def explain(error: UserError | OSError) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    return str(error)


def listed(names: Sequence[str], most: int = 12) -> str:
    shown = ", ".join(repr(name) for name in names[:most])
    return shown + (f" and {len(names) - most:,} more" if len(names) > most else "")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")

"""Which files a load reads: a pack holds just those, and no command may replace one.

Each function that opens a file of data calls `record`, so no caller need know the kind of data.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from .errors import UserError

_files: ContextVar[set[str] | None] = ContextVar("files", default=None)
_boundary: ContextVar[Path | None] = ContextVar("boundary", default=None)


@contextmanager
def recording_files() -> Iterator[set[str]]:
    """An outer recording hears nothing meanwhile."""
    names: set[str] = set()
    token = _files.set(names)
    try:
        yield names
    finally:
        _files.reset(token)


@contextmanager
def confined_to(folder: Path | None) -> Iterator[None]:
    """Meanwhile, reading a file outside `folder` is an error."""
    token = _boundary.set(folder)
    try:
        yield
    finally:
        _boundary.reset(token)


def may_read(path: Path | str) -> bool:
    folder = _boundary.get()
    return folder is None or Path(os.path.abspath(path)).is_relative_to(folder)


def record(*paths: Path | str) -> None:
    """Call it on the thread that loads, also for a file whose content comes from a cache."""
    if _boundary.get() and (outside := next((e for e in paths if not may_read(e)), None)):
        raise UserError(
            f"The data came in a pack, and names {outside}, which is outside {_boundary.get()}. "
            "To use that file, choose its folder yourself."
        )
    if (names := _files.get()) is not None:
        names.update(os.fspath(each) for each in paths)

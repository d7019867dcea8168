"""Reading a file that may be gzipped, and writing one so that a crash cannot damage it."""

import codecs
import errno
import gzip
import io
import json
import os
import re
import secrets
import shutil
import time
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from math import inf
from pathlib import Path
from typing import Any, TextIO

from .errors import UserError
from .files_read import record

ADD_FORCE = "Choose another name, or add --force to replace it."
_CONTROL = re.compile("[\x01-\x08\x0e-\x19]")
_CHARACTERS_TRIED = 100_000
_RETRIES, _RETRY_SECONDS = 20, 0.05


def read_bytes(path: Path) -> bytes:
    record(path)
    if path.suffix.lower() != ".gz":
        return path.read_bytes()
    try:
        # In pieces: one large copy would hold the interpreter, and so stall a window.
        with gzip.open(path) as packed:
            shutil.copyfileobj(packed, content := io.BytesIO(), 2**20)
        return content.getvalue()
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise UserError(f"{path} is damaged or cut short: {error}.") from error


def read_text(path: Path, kind: str, encoding: str = "") -> str:
    """With its lines ending in \\n. `kind` says what the file should be."""
    import charset_normalizer

    # Among digits it finds signs such as ≤ and × too odd, and would turn down valid UTF-8 or rank
    # it below the same bytes as letters of cp1252.
    allowed = ["utf_8", "utf_16", *([encoding] if encoding else ["cp1252", "latin_1"])]
    matches = charset_normalizer.from_bytes(read_bytes(path), cp_isolation=allowed, threshold=inf)
    found = next((each for each in matches if each.encoding == "utf_8"), matches.best())
    if found is None or _is_binary(str(found)):
        raise UserError(f"{path} is not {kind}.")
    return str(found).rstrip("\x1a").replace("\r\n", "\n").replace("\r", "\n")


def _is_binary(text: str) -> bool:
    """Loggers and databases leave a few NULs in text. Wide encodings have one for each letter."""
    if "\0" not in text:
        return False
    start = text[:_CHARACTERS_TRIED]
    return len(re.findall("\0+", start)) > len(start) / 5 or bool(_CONTROL.search(start))


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except json.JSONDecodeError as error:
        cut_short = error.pos >= len(error.doc.rstrip()) or "Unterminated" in error.msg
        cause = "it ends too soon, so it was probably cut short" if cut_short else error.msg
        raise UserError(
            f"{path} is damaged at line {error.lineno}, column {error.colno}: {cause}. "
            "The file has not been changed."
        ) from error
    except (ValueError, RecursionError) as error:
        raise UserError(f"{path} is not readable JSON text: {error}.") from error


def as_text(text: str) -> str:
    """Keep a spreadsheet from running a class or file name as a formula."""
    is_formula = text.startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{text}" if is_formula and not re.fullmatch(r"[+-]+[\d.]*|.", text) else text


def is_occupied(path: Path) -> bool:
    """Whether it is a file, or a folder with something in it."""
    return path.exists() and (path.is_file() or any(path.iterdir()))


def require_unread(paths: Iterable[Path], read: Iterable[Path], what: str) -> None:
    """None of `paths` may be among the files `read`, under any name. `what` says what those are."""
    present = {identity: path for path in paths if (identity := _identity(path))}
    for file in read if present else ():
        if (identity := _identity(file)) in present:
            raise UserError(
                f"{present[identity]} is {what}, so it is never replaced. Choose another name."
            )


def _identity(path: Path) -> object:
    """Equal for links to one file, and for names that differ in case where the disk ignores it."""
    try:
        state = path.stat()
    except OSError:
        return None
    return (state.st_dev, state.st_ino) if state.st_ino else path.resolve()  # Some shares give 0.


def make_scratch(parent: Path) -> Path:
    """A new hidden folder, whose files inherit the permissions that `parent` gives.

    On Windows, those of `tempfile.mkdtemp` would stay private to their owner, and it would retry
    almost for ever where access is denied.
    """
    (scratch := parent / f".draft-{secrets.token_hex(6)}").mkdir()
    return scratch


def is_writable(folder: Path) -> bool:
    """Or, if it is not there yet, whether it could be made. Only a trial heeds every ACL."""
    there = next(filter(os.path.exists, (folder, *folder.parents)), folder)
    try:
        make_scratch(there).rmdir()
    except OSError as error:
        return error.errno == errno.ENOSPC  # The write itself will name that cause.
    return True


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path whose file or folder becomes `path` only if the block succeeds."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        scratch = make_scratch(path.parent)
        try:
            yield (draft := scratch / path.name)
            _move(draft, path)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
    except OSError as error:
        if error.errno and (not error.filename or ".draft-" in str(error.filename)):
            error.filename = str(path)
        raise


@contextmanager
def writing_csv(path: Path) -> Iterator[TextIO]:
    """Excel reads UTF-8 only after a byte order mark. Plain ASCII, which needs none, gets none."""
    with replacing(path) as draft:
        with draft.open("w", encoding="utf-8", newline="") as file:
            yield file
        if not (content := draft.read_bytes()).isascii():
            draft.write_bytes(codecs.BOM_UTF8 + content)


def _move(draft: Path, path: Path) -> None:
    """A folder's other files stay, and a replaced file keeps its mode."""
    if draft.is_dir() and path.is_dir():
        for each in list(draft.iterdir()):
            _move(each, path / each.name)
        return
    if draft.is_file():
        with draft.open("r+b") as file:
            os.fsync(file.fileno())
        with suppress(OSError):  # There is no earlier file, or its disk has no modes.
            shutil.copymode(path, draft)
    _rename(draft, path)


def _rename(draft: Path, path: Path) -> None:
    """Windows refuses for as long as another program is reading `path`."""
    for _ in range(_RETRIES):
        with suppress(PermissionError):
            return os.replace(draft, path)
        time.sleep(_RETRY_SECONDS)
    return os.replace(draft, path)


def write_json(path: Path, value: object) -> None:
    with replacing(path) as draft:
        text = json.dumps(value, indent=2, ensure_ascii=False) + "\n"
        draft.write_text(text, encoding="utf-8", newline="\n")

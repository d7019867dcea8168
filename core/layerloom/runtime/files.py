"""Reading a file that may be gzipped, and writing one so that a crash cannot damage it."""

import gzip
import io
import json
import os
import re
import shutil
import tempfile
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from math import inf
from pathlib import Path
from typing import Any

from .errors import UserError

TEXT_SUFFIXES = (".csv", ".tsv", ".txt", ".dat", ".data", ".tab", ".asc", ".xy", ".gz")
_ENCODINGS = ["utf_8", "utf_16", "cp1252", "latin_1"]
_CONTROL = re.compile("[\x01-\x08\x0e-\x19]")
_CHARACTERS_TRIED = 100_000
_RETRIES, _RETRY_SECONDS = 20, 0.05


def read_bytes(path: Path) -> bytes:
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

    content = read_bytes(path)
    try:
        if encoding:
            found: object = content.decode(encoding).removeprefix("\ufeff")
        else:
            # Among digits it finds signs such as ≤ and × too odd, and would turn down valid UTF-8
            # or rank it below the same bytes as letters of cp1252.
            matches = charset_normalizer.from_bytes(content, cp_isolation=_ENCODINGS, threshold=inf)
            found = next((each for each in matches if each.encoding == "utf_8"), matches.best())
    except (LookupError, UnicodeError) as error:
        raise UserError(f"{path} cannot be read in the encoding {encoding!r}: {error}.") from error
    if found is None or _is_binary(str(found)):
        raise UserError(f"{path} is not {kind}.")
    return str(found).replace("\r\n", "\n").replace("\r", "\n")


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


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path whose file or folder becomes `path` only if the block succeeds."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".draft-") as scratch:
            draft = Path(scratch) / path.name
            yield draft
            if draft.is_file():
                with draft.open("r+b") as file:
                    os.fsync(file.fileno())
            if draft.is_dir() and path.is_dir():
                # Files that the user added to the folder stay.
                shutil.copytree(draft, path, dirs_exist_ok=True)
            else:
                _rename(draft, path)
    except OSError as error:
        if error.errno and (not error.filename or ".draft-" in str(error.filename)):
            error.filename = str(path)
        raise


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

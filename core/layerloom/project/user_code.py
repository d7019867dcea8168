"""A user's own Python: what it consists of, and whether it may run.

Consent is to the contents, so a change needs it anew. What runs is kept, so that a trained run
still loads after the file has changed.
"""

import ast
import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import platformdirs

from layerloom.runtime.base.errors import UserError
from layerloom.runtime.base.files import replacing


@dataclass(frozen=True)
class UserCode:
    path: Path
    files: dict[str, bytes]  # it and what it imports from beside it, by relative path

    @classmethod
    def read(cls, path: Path) -> "UserCode":
        if not (path.is_file() and path.suffix == ".py"):
            raise UserError(f"There is no Python file at {path}.")
        files, pending = {}, [path]
        while pending:
            each = pending.pop()
            if (name := each.relative_to(path.parent).as_posix()) not in files:
                files[name] = each.read_bytes()
                pending += _imported(files[name], each, path.parent)
        return cls(path, files)

    @classmethod
    def as_measured(cls, path: Path, digest: str) -> "UserCode":
        """The file as it is, or else as it was kept."""
        kept = [kept_folder(digest) / path.name] if digest.isalnum() else []
        for each in (path, *kept):
            if each.is_file() and (code := cls.read(each)).digest == digest:
                return cls(path, code.files)
        raise UserError(f"{path} is missing, or has changed since this network was made with it.")

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(repr(sorted(self.files.items())).encode()).hexdigest()

    def write(self, folder: Path) -> None:
        # The main file goes last, so that its presence shows that the copy is whole.
        for name, content in reversed(self.files.items()):
            with replacing(folder / name) as draft:
                draft.write_bytes(content)


class NotAllowed(UserError):
    def __init__(self, code: UserCode) -> None:
        super().__init__(
            f"A Custom node would run {code.path}, which has not been allowed. If you trust that "
            "file, say so when the window asks, or add --allow-python to the command."
        )


class _Consent:
    """For this process. The window fills it from the user's settings."""

    def __init__(self) -> None:
        self.to_everything = False
        self.digests: set[str] = set()

    def covers(self, code: UserCode) -> bool:
        return self.to_everything or code.digest in self.digests

    def require(self, code: UserCode) -> None:
        if not self.covers(code):
            raise NotAllowed(code)
        if not (kept_folder(code.digest) / code.path.name).exists():
            code.write(kept_folder(code.digest))


CONSENT = _Consent()


def kept_folder(digest: str) -> Path:
    return platformdirs.user_data_path("Layerloom", False) / "python" / digest


def classes_in(path: Path) -> list[str]:
    """Those that could be modules, found without running the file."""
    try:
        statements = ast.parse(path.read_bytes()).body
    except (OSError, SyntaxError, ValueError):
        return []
    classes = [each for each in statements if isinstance(each, ast.ClassDef)]
    named = (c for c in classes if any(getattr(part, "name", "") == "forward" for part in c.body))
    return [each.name for each in [*named] or classes]


def _imported(source: bytes, file: Path, root: Path) -> Iterator[Path]:
    try:
        nodes = ast.walk(ast.parse(source))
    except (SyntaxError, ValueError):
        return  # Running it will say what is wrong.
    for node in nodes:
        if not isinstance(node, ast.Import | ast.ImportFrom):
            continue
        folder, package = root, []
        if isinstance(node, ast.ImportFrom):
            package = node.module.split(".") if node.module else []
            folder = file.parents[min(node.level, len(file.parents)) - 1] if node.level else root
        for alias in node.names if folder.is_relative_to(root) else ():
            parts = [*package, *alias.name.split(".")]
            for count in range(1, len(parts) + 1):
                stem = folder.joinpath(*parts[:count])
                yield from filter(Path.is_file, (stem.with_suffix(".py"), stem / "__init__.py"))

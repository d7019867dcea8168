"""The package `custom`, from which generated source takes the classes of Custom nodes."""

import importlib
import sys
import tempfile
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType

from torch import nn

from layerloom.analysis.result import Analysis
from layerloom.codegen.blocks import every_step
from layerloom.layers.custom import Custom, is_name
from layerloom.project.user_code import CONSENT, UserCode
from layerloom.runtime.base.errors import UserError

_NAME = "custom"
_BESIDE = """import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parent))  # The files here import each other by name.

"""


def custom_classes(analysis: Analysis) -> dict[str, UserCode]:
    classes: dict[str, UserCode] = {}
    for step in every_step(analysis.network):
        if isinstance(layer := step.layer, Custom):
            code = UserCode.as_measured(Path(layer.file), layer.digest)
            CONSENT.require(code)
            if (first := classes.setdefault(layer.class_name, code)).digest != code.digest:
                raise UserError(
                    f"{first.path} and {code.path} both give a {layer.class_name}. Rename one."
                )
    return classes


def write_package(classes: Mapping[str, UserCode], folder: Path) -> None:
    files: dict[str, bytes] = {}
    lines = []
    for class_name, code in sorted(classes.items()):
        stem = code.path.stem
        stem = stem if is_name(stem) and stem != "__init__" else f"file_{code.digest[:8]}"
        lines.append(f"from .{stem} import {class_name} as {class_name}\n")
        for name, content in code.files.items():
            name = f"{stem}.py" if name == code.path.name else name
            if files.setdefault(name, content) != content:
                raise UserError(f"The Custom nodes use two different files {name}. Rename one.")
    beside = _BESIDE if any(len(code.files) > 1 for code in classes.values()) else ""
    files["__init__.py"] = (beside + "".join(lines)).encode()
    UserCode(folder, files).write(folder / _NAME)


@contextmanager
def importing_from(folder: Path) -> Iterator[None]:
    """Afterwards its modules are forgotten, so that another version can be loaded."""
    search, writes_bytecode = list(sys.path), sys.dont_write_bytecode
    # The folder may hold a whole environment, whose modules stay.
    known, elsewhere = set(sys.modules), set(map(Path, search)) - {folder}
    sys.path.insert(0, str(folder))
    sys.dont_write_bytecode = True
    importlib.invalidate_caches()
    try:
        yield
    finally:
        roots = [root for each in sys.path if (root := Path(each)).is_relative_to(folder)]
        for name in sys.modules.keys() - known:
            if any(_was_found_in(root, name) for root in roots if root not in elsewhere):
                del sys.modules[name]
        sys.path[:], sys.dont_write_bytecode = search, writes_bytecode


def _was_found_in(root: Path, name: str) -> bool:
    spec = getattr(sys.modules[name], "__dict__", {}).get("__spec__")
    own = root.joinpath(*name.split("."))
    if spec and spec.origin:
        return Path(spec.origin) in (own.with_suffix(".py"), own / "__init__.py")
    return own.is_dir()  # a package without an __init__.py


@contextmanager
def custom_package(classes: Mapping[str, UserCode]) -> Iterator[ModuleType | None]:
    """While this lasts, `import custom` finds these classes."""
    if not classes:
        yield None
        return
    with tempfile.TemporaryDirectory() as scratch, importing_from(Path(scratch)):
        write_package(classes, Path(scratch))
        try:
            package = importlib.import_module(_NAME)
        except (Exception, SystemExit) as error:
            raise UserError(describe_failure(error, Path(scratch))) from error
        for name, code in classes.items():
            found = getattr(package, name)
            if not (isinstance(found, type) and issubclass(found, nn.Module)):
                raise UserError(f"{name} in {code.path.name} is not a subclass of nn.Module.")
        yield package


def describe_failure(error: BaseException, folder: Path) -> str:
    """What went wrong in the user's code, which lies in `folder`, and at which of its lines."""
    frames = traceback.extract_tb(error.__traceback__)
    lines = [(Path(each.filename), each.lineno) for each in frames]
    message = str(error)
    if isinstance(error, SyntaxError):
        lines.append((Path(error.filename or ""), error.lineno))
        message = error.msg
    elif isinstance(error, ImportError) and error.path:
        message = message.removesuffix(f" ({error.path})")
    own = [
        f"{file.name}, line {number}: "
        for file, number in lines
        if folder in file.parents
        and file.name != "__init__.py"
        and "site-packages" not in file.parts
    ]
    return f"{''.join(own[-1:])}{type(error).__name__}: {' '.join(message.split())[:400]}"

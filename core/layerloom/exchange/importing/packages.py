"""Let a file that lies in a package import the rest of that package."""

import ast
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec
from pathlib import Path
from types import ModuleType
from typing import Any

from layerloom.training.custom_package import importing_from

_INIT = "__init__.py"


def package_folders(path: Path) -> list[Path]:
    """From the outermost to the file's own. Its imports can show one that has no __init__.py."""
    parents = list(path.parents)[:-1]
    depth = next((n for n, each in enumerate(parents) if not (each / _INIT).is_file()), 0)
    try:
        nodes = ast.walk(ast.parse(path.read_bytes()))
    except (SyntaxError, ValueError):
        return []  # Running it will say what is wrong.
    for node in nodes:
        if isinstance(node, ast.ImportFrom) and node.level:
            depth = max(depth, node.level)
        elif isinstance(node, ast.ImportFrom):
            depth = max(depth, _depth_of(node.module or "", parents))
        elif isinstance(node, ast.Import):
            depth = max(depth, *(_depth_of(each.name, parents) for each in node.names))
    return parents[:depth][::-1]


def _depth_of(module: str, parents: list[Path]) -> int:
    """How many folders up the package stands that holds this module, if it is among them."""
    top, *inner = module.split(".")
    for depth, folder in enumerate(parents, 1):
        found = folder.joinpath(*inner)
        if inner and folder.name == top and (found.is_dir() or found.with_suffix(".py").is_file()):
            return depth
    return 0


@contextmanager
def inside_package(folders: list[Path]) -> Iterator[str]:
    """Gives the name of the innermost package, or none if there are no folders."""
    if not folders:
        yield ""
        return
    names = [each.name.replace(".", "_") for each in folders]
    if names[0] in sys.modules:  # such as a folder called code
        names[0] = f"imported_{names[0]}"
    with importing_from(folders[0].parent):
        try:
            for depth, folder in enumerate(folders, 1):
                package = _lazy_package(".".join(names[:depth]), folder)
                sys.modules[package.__name__] = package
                if parent := package.__name__.rpartition(".")[0]:
                    setattr(sys.modules[parent], names[depth - 1], package)
            yield ".".join(names)
        finally:
            for name in [each for each in sys.modules if each.partition(".")[0] == names[0]]:
                del sys.modules[name]


def _lazy_package(name: str, folder: Path) -> ModuleType:
    """Its __init__.py often imports every other model, so it runs only once a name needs it."""
    spec = ModuleSpec(name, None, is_package=True)
    spec.submodule_search_locations = [str(folder)]
    package, init = module_from_spec(spec), folder / _INIT

    def find(wanted: str) -> Any:
        is_module = (folder / wanted).is_dir() or (folder / f"{wanted}.py").is_file()
        if is_module or (wanted.startswith("__") and wanted not in ("__all__", "__version__")):
            raise AttributeError(wanted)
        del vars(package)["__getattr__"]
        exec(compile(init.read_bytes(), str(init), "exec"), vars(package))
        return getattr(package, wanted)

    if init.is_file():
        vars(package).update(__getattr__=find, __file__=str(init))
    return package

"""Which modules of the runtime a model needs, and which packages those import."""

import ast
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from layerloom import runtime
from layerloom.runtime.model.encoding import Encoding

RUNTIME = Path(runtime.__file__).parent


def modules_for(encoding: Encoding, scripts: Iterable[Path]) -> list[Path]:
    """All that the scripts import at their top, and what this data makes them import later."""
    reading, targets, kinds = encoding.reading, encoding.targets, RUNTIME / "kinds"
    pending = [kinds / reading.kind / "opening.py", *scripts]
    pending += [
        kinds / each.key.partition(".")[0] / "encoders.py" for each in encoding.fields.values()
    ]
    pending += [
        kinds / "table" / "formats" / f"{name}.py"
        for name in reading.formats
        if name.isidentifier()
    ]
    # A table's folder serves every kind. In any other, all is for its own.
    pending += [] if (own := kinds / reading.kind) == kinds / "table" else _but_sampling(own)
    if targets.method == "time" or any(each.role == "date" for each in reading.columns.values()):
        pending.append(kinds / "table" / "dates.py")
    if targets.window:
        pending.append(RUNTIME / "fit" / "ordered_splits.py")
    if targets.relatives:
        pending.append(RUNTIME / "fit" / "relatives.py")
    found: set[Path] = set()
    while pending:
        if (file := pending.pop()).is_file() and file not in found:
            found.add(file)
            pending += [file.with_name("__init__.py"), file.parent.with_name("__init__.py")]
            pending += _imported_at_top(file)
    return sorted(each for each in found if each.is_relative_to(RUNTIME))


def _but_sampling(folder: Path) -> list[Path]:
    return [each for each in folder.glob("*.py") if each.name != "sampling.py"]


def imported_packages(files: Iterable[Path]) -> set[str]:
    """The top-level names, beyond the standard library, that they import anywhere."""
    names: set[str] = set()
    for node in (each for file in files for each in ast.walk(ast.parse(file.read_bytes()))):
        if isinstance(node, ast.Import):
            names.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            names.add(node.module)
    return {name.partition(".")[0] for name in names} - sys.stdlib_module_names


def _imported_at_top(file: Path) -> Iterator[Path]:
    for node in ast.parse(file.read_bytes()).body:
        if isinstance(node, ast.ImportFrom):
            start = file.parents[node.level - 1] if node.level else RUNTIME.parent
            module = start.joinpath(*(node.module or "").split("."))
            yield module.with_suffix(".py")
            yield from (module / f"{alias.name}.py" for alias in node.names)

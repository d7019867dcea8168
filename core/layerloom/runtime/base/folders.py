"""The files within a folder."""

import os
from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np

from ..model.source import Array
from .progress import report


def list_files(root: Path) -> list[str]:
    """Sorted paths within `root`, without the hidden files that systems and programs leave."""
    names: list[str] = []
    visited = set()
    for folder, subfolders, files in os.walk(root, followlinks=True):
        report("Listing the files")
        real = os.path.realpath(folder)
        subfolders[:] = sorted(n for n in subfolders if not n.startswith((".", "__MACOSX")))
        subfolders[:] = [n for n in subfolders if not n.endswith(".runs") and real not in visited]
        if real not in visited:
            prefix = "".join(f"{part}/" for part in Path(folder).relative_to(root).parts)
            names += [prefix + name for name in files if not name.startswith((".", "~$"))]
        visited.add(real)
    return sorted(names)


def ending_in(names: Sequence[str], suffixes: Collection[str]) -> list[str]:
    endings = tuple(suffixes)
    return [name for name in names if name.lower().endswith(endings)]


def file_states(root: Path, names: Sequence[str]) -> Array:
    """The size and time of change of each file; zeros for one that is absent."""
    prefix, states = os.path.join(root, "") if root.parts else "", []
    for name in names:
        try:
            state = os.stat(prefix + name)
            states += [state.st_size, state.st_mtime_ns]
        except (OSError, ValueError):
            states += [0, 0]
    return np.array(states, np.int64).reshape(-1, 2)

"""The files within a folder, and what its subfolders say about them."""

import os
from collections.abc import Collection, Sequence
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from .progress import report
from .source import PART_NAMES, TRAIN, Array, Labels
from .subjects import NUMBERED_INDIVIDUAL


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


class Nesting(NamedTuple):
    parts: Array | None  # if train, val and test folders give them
    classes: Labels  # the outer folder
    inner: Labels  # the folder within that


def read_subfolders(names: Sequence[str]) -> Nesting:
    places = Labels.of([name[: name.rfind("/") + 1] or "/" for name in names])
    folders = [[part for part in each.split("/") if part] for each in places.values]
    # An unpacked archive often wraps everything in one more folder.
    wrappers = len(list(takewhile(lambda each: len(set(each)) == 1, zip(*folders, strict=False))))
    folders = [each[wrappers:] for each in folders]
    tops, parts = {each[0].lower() for each in folders if each}, None
    if tops <= PART_NAMES.keys() and any(PART_NAMES[top] == TRAIN for top in tops):
        parts = places.recoded([PART_NAMES[each[0].lower()] if each else TRAIN for each in folders])
        folders = [each[1:] for each in folders]
    if all(each[1:] and NUMBERED_INDIVIDUAL.match(each[0]) for each in folders):
        inner = {each[1] for each in folders}
        if 1 < len(inner) < len({each[0] for each in folders}):  # patient7/benign
            folders = [[each[1], each[0]] for each in folders]

    def level(depth: int) -> Labels:
        found = Labels.of(each[depth] if each[depth:] else "" for each in folders)
        return Labels(found.values, places.recoded(found.codes.tolist()))

    return Nesting(parts, level(0), level(1))


def file_states(root: Path, names: Sequence[str]) -> Array:
    """The size and time of change of each file; zeros for one that is absent."""
    prefix, states = os.path.join(root, ""), []
    for name in names:
        try:
            state = os.stat(prefix + name)
            states += [state.st_size, state.st_mtime_ns]
        except (OSError, ValueError):
            states += [0, 0]
    return np.array(states, np.int64).reshape(-1, 2)

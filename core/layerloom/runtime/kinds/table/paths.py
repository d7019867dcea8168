"""What the folders and names of files say about them: their part, their class and their group."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import dropwhile, takewhile
from typing import NamedTuple

import numpy as np

from ...model.source import TRAIN, Array, Labels
from .cells import Cells
from .subjects import NUMBERED_INDIVIDUAL, PIECES
from .table import FILE, PART_NAMES

LABEL = "label"

_BATCH = re.compile(r"(?i)(batch|plate|run|session|site|exp|experiment|fold|part|rep)[ _-]?\d+")
_MOST_STRAYS = 2  # such as "unlabelled" beside train and test
_NUMBERED_NAME = re.compile(r"(?:.*/)?([^\W\d_][^\d/]*?)[ ._(-]*\d+\)?\.\w+")
# What cameras, scanners and scripts call any picture, or a piece of one.
_NO_CLASS = re.compile(
    r"(?i)(im(g|age)?|dsc[fn]?|dcim|dji|gopr|pxl|p|pic(ture)?|photo|scan|screenshot|frame|file"
    r"|fig(ure)?|untitled|train(ing)?|val(id)?|test)([ ._-].*)?"
    rf"|.*[ _-]({PIECES})"
)
_FEWEST_IN_CLASS = 6  # on average
ORIGINS = (IN_NAME := "path", SUBFOLDER := "subfolder")
_WHOLE = re.compile(rf"(?i).*[^/](?=[ _-]({PIECES})[ _-]?\d)")
_FEWEST = 3  # one for each part of the split
_NAMES_TRIED = 200


class Nesting(NamedTuple):
    parts: Array | None  # if train, val and test folders give them
    classes: Labels  # the outer folder
    inner: Labels  # the folder within that


def columns_of_paths(names: Sequence[str], *, in_names: bool = False) -> dict[str, Cells]:
    """The file, and any part, class and origin. With `in_names`, names may give the class."""
    parts, classes, _ = read_subfolders(names)
    if in_names and not classes.values:
        classes = classes_in_names(names, parts) or classes
    columns = {FILE: Labels.of(names)}
    if parts is not None:
        columns["split"] = Labels(["train", "validation", "test"], parts)
    if classes.values:
        columns[LABEL] = classes
    columns |= origins_of(names, has_classes=bool(classes.values))
    return {name: Cells(each) for name, each in columns.items()}


def read_subfolders(names: Sequence[str]) -> Nesting:
    places = Labels.of([name[: name.rfind("/") + 1] or "/" for name in names])
    folders = [[part for part in each.split("/") if part] for each in places.values]
    outer = _wrappers(folders)
    folders, parts = [each[outer:] for each in folders], None
    for depth in (0, 1):  # train/cat or cat/train
        if parts is None and (found := _parts_at(folders, depth)):
            parts, folders = places.spread(found[0], -1), found[1]
    if all(each[1:] and _is_occasion(each[0]) for each in folders):
        classes, occasions = ({each[depth] for each in folders} for depth in (1, 0))
        if len(classes) > 1 and (
            len(classes) < len(occasions) or all(map(_BATCH.fullmatch, occasions))
        ):
            folders = [[each[1], each[0]] for each in folders]  # patient7/benign

    def level(depth: int) -> Labels:
        found = Labels.of(each[depth] if each[depth:] else "" for each in folders)
        return Labels(found.values, places.spread(found.codes, -1))

    return Nesting(parts, level(0), level(1))


def classes_in_names(names: Sequence[str], parts: Array | None) -> Labels | None:
    """As in cat.1.jpg and dog.7.jpg. Only files that do not train may lack one."""
    words = []
    for row, name in enumerate(names):
        match = _NUMBERED_NAME.fullmatch(name)
        words.append(match[1].lower() if match and not _NO_CLASS.fullmatch(match[1]) else "")
        if not words[-1] and (parts is None or parts[row] == TRAIN):
            return None
    classes = Labels.of(words)
    return classes if 1 < len(classes.values) <= len(names) / _FEWEST_IN_CLASS else None


def _is_occasion(name: str) -> bool:
    return bool(NUMBERED_INDIVIDUAL.match(name) or _BATCH.fullmatch(name))


def _wrappers(folders: list[list[str]]) -> int:
    """How many outer folders hold all of these, as an unpacked archive's does."""
    return len(list(takewhile(lambda each: len(set(each)) == 1, zip(*folders, strict=False))))


def _part_named(name: str) -> tuple[int, str]:
    """The part that a folder such as training_set holds, or -1; and the rest of its name."""
    words = re.split(r"[\W_]+", "test" if name == "test1" else name)  # Kaggle's cats and dogs
    parts = {PART_NAMES[word.lower()] for word in words if word.lower() in PART_NAMES}
    rest = "_".join(word for word in words if word.lower() not in PART_NAMES)
    return parts.pop() if len(parts) == 1 else -1, rest


def _parts_at(folders: list[list[str]], depth: int) -> tuple[list[int], list[list[str]]] | None:
    """Each place's part and its other folders, if the folders at this depth are parts."""
    named = {each[depth]: _part_named(each[depth]) for each in folders if each[depth:]}
    parts = [named[each[depth]][0] if each[depth:] else TRAIN for each in folders]
    counts = Counter(part for part, _ in named.values())
    has_classes = any(each[1:] for each, part in zip(folders, parts, strict=True) if part == TRAIN)
    # A train may be a vehicle, so it takes a second part, and few folders that are none.
    is_split = len(counts.keys() - {-1}) > 1 or [name.lower() for name in named] == ["train"]
    if not (
        counts[TRAIN] and is_split and counts[-1] <= _MOST_STRAYS * (has_classes and not depth)
    ):
        return None
    others = []
    for each, part in zip(folders, parts, strict=True):
        rest = [named[each[depth]][1]] if each[depth:] and counts[part] > 1 else []  # train_cat
        inner = dropwhile(each[depth : depth + 1].__contains__, each[depth + 1 :])  # train/train
        others.append([*each[:depth], *filter(None, rest), *inner] if part >= 0 else [])
    # A part may have no classes, and the innermost folder may be the only class.
    skipped = _wrappers([each[:-1] for each in others if each])
    return parts, [each[skipped:] for each in others]


def origins_of(names: Sequence[str], *, has_classes: bool) -> dict[str, Labels]:
    """The surest sign comes first. With `has_classes`, the outer folders are those."""
    nesting = read_subfolders(names)
    classes = nesting.classes if has_classes else None
    found = {
        IN_NAME: _named(names, NUMBERED_INDIVIDUAL),
        SUBFOLDER: nesting.inner if has_classes else nesting.classes,
    }
    if not _divides(found[IN_NAME], classes):
        found[IN_NAME] = _named(names, _WHOLE)
    # slide1 and slide2 within a patient's folder must not be parted.
    parts_folders = _pairs(found[SUBFOLDER], found[IN_NAME]) > len(found[SUBFOLDER].values)
    signs = ORIGINS[::-1] if parts_folders else ORIGINS
    return {sign: found[sign] for sign in signs if _divides(found[sign], classes)}


def _named(names: Sequence[str], pattern: re.Pattern[str]) -> Labels:
    if not any(map(pattern.search, names[:: 1 + len(names) // _NAMES_TRIED])):
        return Labels([], np.full(len(names), -1))
    return Labels.of(match[0].lower() if match else "" for match in map(pattern.search, names))


def _divides(labels: Labels, classes: Labels | None) -> bool:
    known = np.count_nonzero(labels.codes >= 0)
    if not (_FEWEST <= len(labels.values) < known and known > len(labels.codes) / 2):
        return False
    # If a class is one subject, as in telling faces apart, it cannot be held out.
    return classes is None or _pairs(classes, labels) >= 2 * len(classes.values)


def _pairs(first: Labels, second: Labels) -> int:
    return len(np.unique(first.codes * (len(second.values) + 1) + second.codes + 1))

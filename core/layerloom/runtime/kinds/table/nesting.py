"""What the folders and names of files say about them: their part, their class and their group."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import dropwhile, takewhile
from typing import NamedTuple

from ...model.source import PART_NAMES, TRAIN, Array, Labels
from .subjects import NUMBERED_INDIVIDUAL, PIECES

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


class Nesting(NamedTuple):
    parts: Array | None  # if train, val and test folders give them
    classes: Labels  # the outer folder
    inner: Labels  # the folder within that


def read_subfolders(names: Sequence[str]) -> Nesting:
    places = Labels.of([name[: name.rfind("/") + 1] or "/" for name in names])
    folders = [[part for part in each.split("/") if part] for each in places.values]
    outer = _wrappers(folders)
    folders, parts = [each[outer:] for each in folders], None
    for depth in (0, 1):  # train/cat or cat/train
        if parts is None and (found := _parts_at(folders, depth)):
            parts, folders = places.recoded(found[0]), found[1]
    if all(each[1:] and _is_occasion(each[0]) for each in folders):
        classes, occasions = ({each[depth] for each in folders} for depth in (1, 0))
        if len(classes) > 1 and (
            len(classes) < len(occasions) or all(map(_BATCH.fullmatch, occasions))
        ):
            folders = [[each[1], each[0]] for each in folders]  # patient7/benign

    def level(depth: int) -> Labels:
        found = Labels.of(each[depth] if each[depth:] else "" for each in folders)
        return Labels(found.values, places.recoded(found.codes.tolist()))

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

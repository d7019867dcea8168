"""What the folders and names of files say about them: their part, their class and their group."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import takewhile

import numpy as np

from layerloom.data.kinds.table.subjects import NUMBERED_INDIVIDUAL, PIECES
from layerloom.runtime.kinds.table.joining import PARTS
from layerloom.runtime.kinds.table.paths import (
    LABEL,
    FileRules,
    PathRule,
    Paths,
    part_in,
    without_common_folders,
)
from layerloom.runtime.kinds.table.table import PART_NAMES, Table
from layerloom.runtime.model.source import TRAIN, Labels

FOLDER, SPLIT = "folder", "split"
ORIGINS = (IN_NAME := "path", SUBFOLDER := "subfolder")
NUMBERED_PART = re.compile(r"(folder|name) \d+")

_BATCH = re.compile(r"(?i)(batch|plate|run|session|site|exp|experiment|fold|part|rep)[ _-]?\d+")
_MOST_STRAYS = 2  # such as "unlabelled" beside train and test
_WORD_AND_NUMBER = PathRule("path", r"(?:^|/)([^\W\d_][^\d/]*?)[ ._(-]*\d+\)?\.\w+$")
# What cameras, scanners and scripts call any picture, or a piece of one.
_NO_CLASS = re.compile(
    r"(im(g|age)?|dsc[fn]?|dcim|dji|gopr|pxl|p|pic(ture)?|photo|scan|screenshot|frame|file"
    r"|fig(ure)?|untitled|train(ing)?|val(id)?|test)([ ._-].*)?"
    rf"|.*[ _-]({PIECES})"
)
_FEWEST_IN_CLASS = 6  # on average
_WHOLES = (f"({NUMBERED_INDIVIDUAL})", rf"^(.*[^/])[ _-](?:{PIECES})[ _-]?\d")
# How tools name the altered copies of a picture.
_ALTERED = (
    r"(?:\.rf\.[0-9a-f]{32}|[ _-](?:aug|[hv]?flip|rot|mirror)(?:mented|ped|ated|ed)?[ _-]?\d*)"
)
_FEWEST = 3  # one for each part of the split
_NAMES_TRIED, _MOST_PARTS = 200, 8
_LEVEL = "[^/]+/"
# After a space or an underscore, a number keeps its sign and its decimals: cell_-21, dose_0.25mM.
_WORD = r"(?>(?<![^ _])-?[^\W\d_]*\d+\.\d+[^\W\d_]*(?![^ _-])|-?[^ _.-]+)"
_GAP = r"(?:[ _.]|(?<![ _])-|-(?!\d))++"


def with_paths(
    rules: FileRules, names: Sequence[str], taken: Collection[str] = (), *, in_names: bool = False
) -> FileRules:
    """With `in_names`, names may give the class. `taken` are the columns of any sheet."""
    paths = Paths(without_common_folders(list(filter(None, names))))
    some = Paths(paths.names[:: 1 + len(paths.names) // _NAMES_TRIED])
    folders = [each.split("/")[1:-1] for each in paths.texts("folder").values]
    split, outer, inner = _parts(folders)
    if _are_occasions(paths, outer, inner):  # patient7/benign
        outer, inner = inner, outer
    has_folders = bool(paths.column(outer).values)
    label = outer if has_folders else _class_in_names(paths, split) if in_names else None
    found = {SPLIT: split, FOLDER if taken else LABEL: label}
    found |= _origins(paths, some, inner, paths.column(label) if label else None)
    depth = Counter(name.count("/") for name in some.names).most_common(1)[0][0]
    shown = [paths.column(each).codes for each in found.values() if each]
    for level in range(depth):
        rule = PathRule("folder", f"([^/]+)/(?:{_LEVEL}){{{depth - 1 - level}}}$")
        if not any(np.array_equal(paths.column(rule).codes, each) for each in shown):
            found[f"folder {level + 1}"] = rule if paths.column(rule).values[1:] else None
    parts = [PathRule("name", f"^(?:{_WORD}{_GAP}){{{n}}}({_WORD})") for n in range(_MOST_PARTS)]
    parts = list(takewhile(lambda each: (some.column(each).codes >= 0).mean() > 0.9, parts))
    for number, rule in enumerate(parts if parts[1:] else (), 1):
        found[f"name {number}"] = rule if some.column(rule).values[1:] else None
    stored = {name: each._asdict() for name, each in found.items() if each and name not in taken}
    return replace(rules, paths=stored, depth=depth)


def _parts(folders: list[list[str]]) -> tuple[PathRule | None, PathRule, PathRule]:
    """Any rule for the split, as in train/cat or cat/train, and those for two further levels."""

    def level(above: str, skipped: int = 0) -> PathRule:
        return PathRule("folder", f"^/{above}{_LEVEL * skipped}([^/]+)/")

    for depth in (0, 1):
        parts = {each[depth]: part_in(each[depth]) for each in folders if each[depth:]}
        counts = Counter(parts.values())
        has_classes = any(each[1:] and parts.get(each[0]) == TRAIN for each in folders)
        strays = _MOST_STRAYS if has_classes and not depth else 0
        # A train may be a vehicle, so it takes a second part, and few folders that are none.
        is_split = len(counts.keys() - {-1}) > 1 or [name.lower() for name in parts] == ["train"]
        if not (counts[TRAIN] and is_split and counts[-1] <= strays):
            continue
        titles = {name: PARTS[part] for name, part in parts.items() if part >= 0}
        split = level("", depth)._replace(values={"": PARTS[TRAIN]} | titles)
        if depth:
            return split, level(""), level("", 2)
        if counts[TRAIN] > 1:  # train_cat
            words = {name: re.split(r"[\W_]+", name) for name in titles}
            rests = {
                n: "_".join(w for w in e if w.lower() not in PART_NAMES) for n, e in words.items()
            }
            return split, level("")._replace(values=rests), level("", 1)
        # Folders that hold all of a part, as in train/images/cat, are passed over. A class is not.
        shared = {name: _common([e for e in folders if e[:1] == [name]]) for name in titles}
        classes = {e[n] for e in folders if e and (n := len(shared.get(e[0], e))) < len(e)}
        kept = [[e[0], *takewhile(({*e} - classes).__contains__, e[1:])] for e in shared.values()]
        above = f"(?:{'|'.join(re.escape('/'.join(each)) for each in kept)})/"
        return split, level(above), level(above, 1)
    return None, level(""), level("", 1)


def _common(folders: list[list[str]]) -> list[str]:
    levels = zip(*folders, strict=False)
    return [each[0] for each in takewhile(lambda each: len(set(each)) == 1, levels)]


def _are_occasions(paths: Paths, outer: PathRule, inner: PathRule) -> bool:
    occasions, classes = paths.column(outer).values, paths.column(inner)
    are_batches = all(map(_BATCH.fullmatch, occasions))
    are_people = all(re.match(rf"{NUMBERED_INDIVIDUAL}|\d{{3,}}$", e.lower()) for e in occasions)
    is_nested = len(classes.values) > 1 and classes.codes.min() >= 0
    return is_nested and (are_batches or (are_people and len(classes.values) < len(occasions)))


def other_classes(table: Table) -> list[str]:
    """Levels of folders that recur within the classes, as healthy does within apple and pear."""
    levels = [n for n in table.added if n == SUBFOLDER or n.startswith(f"{FOLDER} ")]
    return [
        name
        for name in levels
        if (inner := table.labels(name)).values[1:]
        and _pairs(table.labels(LABEL), inner) > 1.5 * len(inner.values)
        and not all(each.isdigit() or _BATCH.fullmatch(each) for each in inner.values)
    ]


def _class_in_names(paths: Paths, split: PathRule | None) -> PathRule | None:
    """As in cat.1.jpg and dog.7.jpg. Only files that do not train may lack one."""
    words = []
    for name in paths.names:
        if (word := _WORD_AND_NUMBER.value(name.lower())) and not _NO_CLASS.fullmatch(word):
            words.append(word)
        elif not split or split.value(f"/{name}") == PARTS[TRAIN]:
            return None
    rule = _WORD_AND_NUMBER._replace(values=dict(zip(words, words, strict=True)))
    return rule if 1 < len(set(words)) <= len(paths.names) / _FEWEST_IN_CLASS else None


def _origins(
    paths: Paths, some: Paths, inner: PathRule, classes: Labels | None
) -> dict[str, PathRule]:
    """What may tell whom a file is from. The surest sign comes first."""
    rules = [PathRule("path", each) for each in _WHOLES]
    if some.column(PathRule("path", rf"({_ALTERED})\.\w+$")).values:
        rules.append(PathRule("path", rf"^(.+?){_ALTERED}{{0,4}}\.\w+$"))
    named = [e for e in rules if some.column(e).values and _divides(paths.column(e), classes)]
    found, folders = {IN_NAME: named[0]} if named else {}, paths.column(inner)
    if not _divides(folders, classes):
        return found
    # slide1 and slide2 within a patient's folder must not be parted.
    if named and _pairs(folders, paths.column(named[0])) > len(folders.values):
        return {SUBFOLDER: inner} | found
    return found | {SUBFOLDER: inner}


def _divides(labels: Labels, classes: Labels | None) -> bool:
    known = np.count_nonzero(labels.codes >= 0)
    if not (_FEWEST <= len(labels.values) < known and known > len(labels.codes) / 2):
        return False
    # If a class is one subject, as in telling faces apart, it cannot be held out.
    return classes is None or _pairs(classes, labels) >= 2 * len(classes.values)


def _pairs(first: Labels, second: Labels) -> int:
    return len(np.unique(first.codes * (len(second.values) + 1) + second.codes + 1))

"""Which files come from one patient, slide or film, as far as their paths tell."""

import re
from collections.abc import Sequence

import numpy as np

from ...model.source import Labels
from .nesting import read_subfolders
from .subjects import NUMBERED_INDIVIDUAL, PIECES

ORIGINS = (IN_NAME := "path", SUBFOLDER := "subfolder")
_WHOLE = re.compile(rf"(?i).*[^/](?=[ _-]({PIECES})[ _-]?\d)")
_FEWEST = 3  # one for each part of the split
_NAMES_TRIED = 200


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

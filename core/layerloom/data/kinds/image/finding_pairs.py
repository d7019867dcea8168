"""Which images are the targets of others, as clean ones are of noisy ones."""

import re
from collections import Counter, defaultdict
from contextlib import suppress
from itertools import combinations
from pathlib import Path

import numpy as np

from layerloom.data.advice.notes import Question, answer
from layerloom.data.kinds.image.finding_masks import pairing_rule
from layerloom.runtime.base.errors import UserError
from layerloom.runtime.kinds.image.decoding import DAMAGE, read_picture
from layerloom.runtime.kinds.image.form import ImageForm
from layerloom.runtime.kinds.image.masks import pair_with_masks

_FEWEST, _TRIED, _NAMES_TRIED, _SIDE = 3, 12, 100, 48
_MOST_FOLDERS, _MOST_SCALES = 12, 4
_LIKELIER = 0.2  # by how much the edges of a pair correlate more than those of other images do


def find_targets(root: Path, names: list[str], chosen: str) -> tuple[dict[str, str], list[str]]:
    """The rule that pairs inputs with the `chosen` targets; or else a question, if any may be."""
    if chosen not in ("", "none"):
        if not (rule := pairing_rule(root, names, chosen.strip("/"))):
            raise UserError(
                f"{root}: nothing in {chosen!r} is named or numbered like other images."
            )
        return rule, []
    twins = [] if chosen else [*_twin_folders(names), *_twin_words(names)]
    for one, other in dict.fromkeys(tuple(sorted(each)) for each in twins):
        marks = (re.compile(rf"(?<![^\W_]){re.escape(e)}(?![^\W_]).*/") for e in (one, other))
        inside = (list(filter(each.search, names)) for each in marks)
        some = sorted({name for each in inside for name in each[:_NAMES_TRIED]})
        rule = pairing_rule(root, some, other)
        if rule and _show_the_same(root, pair_with_masks(some, rule)):
            text = (
                f"The images in {one!r} and {other!r} seem to be pairs that show the same. "
                "Should one be predicted from the other?"
            )
            answers = [answer(f"Predict {e}", f"images.target_folder={e}") for e in (one, other)]
            undo = answer("They are classes", "images.target_folder=none")
            return {}, [Question(text, *answers, undo, blocks=True)]
    return {}, []


def _twin_folders(names: list[str]) -> list[list[str]]:
    """Where one level has just two folders, with about as many files each."""
    levels = defaultdict[int, list[str]](list)
    for name in names:
        for level, folder in enumerate(name.split("/")[-2::-1]):
            levels[level].append(folder)
    counted = (np.unique(each, return_counts=True) for each in levels.values())
    return [
        folders.tolist()
        for folders, counts in counted
        if len(folders) == 2 and counts.min() >= max(_FEWEST, 0.8 * counts.max())
    ]


def _twin_words(names: list[str]) -> list[list[str]]:
    """Two words of which each folder has one, as in train_HR, valid_HR and train_LR/X2."""
    folders, marked = Counter(name.rpartition("/")[0] for name in names), defaultdict(set)
    for folder in folders if len(folders) <= _MOST_FOLDERS else ():
        for word in re.findall(r"[^\W_]+", folder):
            marked[word].add(folder)
    twins = dict[frozenset[str], list[str]]()
    for one, other in combinations(marked, 2):
        few, many = sorted(sum(folders[e] for e in marked[word]) for word in (one, other))
        is_parted = few + many == len(names) and marked[one].isdisjoint(marked[other])
        if is_parted and few >= max(_FEWEST, many / _MOST_SCALES):
            twins.setdefault(frozenset(marked[one]), [one, other])
    return list(twins.values())


def _show_the_same(root: Path, pairs: dict[str, str]) -> bool:
    """Their edges lie in the same places, whatever their colours."""
    if not (whole := [each for each in pairs.items() if each[1]]):
        return False
    some = whole[:: 1 + len(whole) // _TRIED]
    with suppress(*DAMAGE), np.errstate(invalid="ignore", divide="ignore"):
        edges = []
        for name in (each[side] for side in (0, 1) for each in some):
            grey = read_picture(root / name, ImageForm(1, _SIDE, _SIDE))[0].astype(float)
            edges.append(np.hypot(*np.gradient(grey)).ravel())
        likeness = np.corrcoef(edges)[: len(some), len(some) :]
        others = np.diagonal(np.roll(likeness, 1, axis=1))
        return bool(np.median(np.diagonal(likeness) - others) > _LIKELIER)
    return False

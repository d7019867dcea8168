"""Whether the pages of TIFF stacks are slices, and the columns that number slices."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from layerloom.data.advice.notes import Question, answer
from layerloom.data.kinds.image.finding_masks import have_few_values
from layerloom.project.data_settings import DataSettings
from layerloom.runtime.base.folders import ending_in
from layerloom.runtime.kinds.image.stacks import TIFF_SUFFIXES, slice_count, with_slices
from layerloom.runtime.kinds.table.paths import FileRules, PathRule, stem_of

STACK, SLICE = "stack", "number"  # columns
_TRIED = 8  # files
_MOST_CHANNELS = 8  # Stacks with more pages could as well be slices.


def are_slices(root: Path, images: list[str], settings: DataSettings) -> tuple[bool, list[str]]:
    """The answer, and any question."""
    if (chosen := settings.images.stacks) != "auto":
        return chosen == "slices", []
    tiffs = ending_in(images, TIFF_SUFFIXES)
    some = (tiffs[n] for n in np.random.default_rng(0).permutation(len(tiffs))[:_TRIED])
    pages = {name: count for name in some if (count := slice_count(root / name)) > 1}
    of_masks = [name for name in pages if have_few_values(root, with_slices(root, [name]))]
    is_likely = 0 < len(of_masks) < len(pages)
    if not (is_likely or max(pages.values(), default=0) > _MOST_CHANNELS):
        return False, []
    name = max(sorted(pages), key=pages.__getitem__)
    taken = "each is an image, since the masks have pages too" if is_likely else "they are channels"
    text = f"{name!r} has {pages[name]} pages. For now {taken}. Are they slices or channels?"
    answers = (answer(f"They are {e}", f"images.stacks={e}") for e in ("slices", "channels"))
    return is_likely, [Question(text, *answers)]


def with_slice_columns(rules: FileRules, names: list[str]) -> FileRules:
    """The stack that a slice is from, or the number in the name of each of a row of files."""
    if rules.slices:
        column = {STACK: PathRule("folder", r"(?i)^/(.*\.tiff?)/$")}
    else:
        column = {SLICE: (rule := PathRule("name", r"(\d+)\D*$"))}
        stems = list(map(stem_of, names))
        are_alike = len({re.sub(rule.pattern, "", each) for each in stems}) == 1
        if not (are_alike and len(set(map(rule.value, stems)) - {""}) == len(names)):
            return rules
    return replace(rules, paths=rules.paths | {n: each._asdict() for n, each in column.items()})

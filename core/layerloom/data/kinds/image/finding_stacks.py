"""Whether the pages of TIFF stacks are slices, and which slices or frames must stay together."""

import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from layerloom.data.advice.notes import Guess, Question, answer
from layerloom.data.dataset import ColumnReading
from layerloom.data.files.groupings import ask_for_group, possible_groups
from layerloom.data.files.path_columns import FOLDER
from layerloom.data.kinds.image.finding_masks import have_few_values
from layerloom.project.data_settings import DataSettings
from layerloom.runtime.base.errors import listed
from layerloom.runtime.base.folders import ending_in
from layerloom.runtime.kinds.image.decoding import DAMAGE, read_picture
from layerloom.runtime.kinds.image.form import ImageForm
from layerloom.runtime.kinds.image.sources import ImageFiles
from layerloom.runtime.kinds.image.stacks import TIFF_SUFFIXES, slice_count, stack_of, with_slices
from layerloom.runtime.kinds.table.paths import LABEL, FileRules, PathRule, stem_of
from layerloom.runtime.model.encoding import Targets
from layerloom.runtime.model.source import VALIDATION, Array

STACK, SLICE = "stack", "number"  # columns
_TRIED = 8  # files
_MOST_CHANNELS = 8  # Stacks with more pages could as well be slices.
_FEWEST_STACKS, _FEWEST_SLICES = 6, 10
_NEARER = 0.1  # by how much neighbouring slices correlate more than others do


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


def in_blocks(
    source: ImageFiles, readings: list[ColumnReading], targets: Targets, settings: DataSettings
) -> Targets:
    """A slice is nearly a copy of its neighbours, so they must not be scattered over the split."""
    if settings.split_by.method != "auto":
        return targets
    stacks = {stack_of(name) for name in source.files[""] if stack_of(name) != name}
    if len(stacks) >= _FEWEST_STACKS and STACK in source.table.added:
        return replace(targets, method="group", by=[STACK])
    if stacks:
        return replace(targets, method="time", by=[])
    table = source.table
    is_free = not targets.by and VALIDATION not in table.parts()[1]
    if is_free and SLICE in table.added and _follow_on(source):
        text = "Images with neighbouring numbers are alike, as slices or frames are, so they "
        text += "split as blocks."
        source.notes.append(Guess(text, answer("They are unrelated", "split_by=random")))
        return replace(targets, method="time", by=[SLICE])
    names = possible_groups(table, readings, targets, settings)
    names = [name for name in names if len(table.labels(name).values) >= _FEWEST_STACKS]
    # Fewer folders are more likely kinds, such as benign and malignant.
    if folder := next((name for name in (LABEL, FOLDER) if name in names), ""):
        text = "The folder seems to tell where an image is from: "
        text += f"{listed(table.labels(folder).values, 3)}."
        source.notes.append(Guess(text, answer("It does not", "split_by=stratified")))
        return replace(targets, method="group", by=[folder])
    alike = [name for name in names if _go_together(source, table.labels(name).codes)]
    source.notes += ask_for_group(table, names, alike, "the patient, the specimen or the scene")
    return targets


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


def _follow_on(source: ImageFiles) -> bool:
    if source.count < _FEWEST_SLICES:
        return False
    order = np.argsort(source.table.numbers(SLICE).values)
    starts = np.linspace(0, source.count - 2, _TRIED).astype(int)
    return _are_alike(source, order[starts], order[starts + 1])


def _go_together(source: ImageFiles, groups: Array) -> bool:
    order = np.argsort(groups, kind="stable")
    starts = np.flatnonzero(np.diff(groups[order]) == 0)
    starts = starts[np.linspace(0, len(starts) - 1, _TRIED).astype(int)]
    return _are_alike(source, order[starts], order[starts + 1])


def _are_alike(source: ImageFiles, firsts: Array, seconds: Array) -> bool:
    """Whether each of the first images is more like its partner than like another's."""
    with suppress(*DAMAGE), np.errstate(invalid="ignore", divide="ignore"):
        names = [source.files[""][row] for row in np.append(firsts, seconds)]
        small = [read_picture(source.root / name, ImageForm(1, 32, 32)).ravel() for name in names]
        likeness = np.corrcoef(small)[:_TRIED, _TRIED:]
        others = np.diagonal(np.roll(likeness, _TRIED // 2, axis=1))
        return bool(np.quantile(np.diagonal(likeness) - others, 0.25) > _NEARER)
    return False

"""Which images with masks, targets or boxes must stay in one part of the split."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from layerloom.data.advice.notes import Guess, answer
from layerloom.data.dataset import ColumnReading
from layerloom.data.files.columns import by_origin
from layerloom.data.files.groupings import ask_for_group, possible_groups
from layerloom.data.files.path_columns import FOLDER
from layerloom.data.kinds.image.finding_stacks import SLICE, STACK
from layerloom.project.data_settings import DataSettings
from layerloom.runtime.kinds.image.decoding import DAMAGE, read_picture
from layerloom.runtime.kinds.image.form import ImageForm
from layerloom.runtime.kinds.image.sources import ImageFiles
from layerloom.runtime.kinds.image.stacks import stack_of
from layerloom.runtime.kinds.table.paths import LABEL
from layerloom.runtime.model.encoding import Targets
from layerloom.runtime.model.source import VALIDATION, Array

_TRIED = 8  # pairs of images
_FEWEST_STACKS, _FEWEST_SLICES = 6, 10
_NEARER = 0.1  # by how much neighbouring slices correlate more than others do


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
        return by_origin(table, targets, folder, "folder", "an image")
    alike = [name for name in names if _go_together(source, table.labels(name).codes)]
    source.notes += ask_for_group(table, names, alike, "the patient, the specimen or the scene")
    return targets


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

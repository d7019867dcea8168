"""The labels of a set of images while they are being changed, with undo."""

import csv
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from layerloom.data.dataset import Dataset
from layerloom.figures.kinds import Picture, image_of
from layerloom.project.data_settings import DataSettings, FileOrigin
from layerloom.runtime.base.errors import UserError
from layerloom.runtime.base.files import as_text, writing_csv
from layerloom.runtime.kinds.table.joining import PARTS
from layerloom.runtime.kinds.table.paths import LABEL
from layerloom.runtime.model.source import Array


class _Changes(NamedTuple):
    labels: dict[str, str]
    excluded: frozenset[str]


def can_label(settings: DataSettings | None, dataset: Dataset | None) -> bool:
    """Image files that have one class each, or no target yet."""
    if not (settings and dataset and isinstance(settings.origin, FileOrigin)):
        return False
    targets = [each.holds for each in dataset.schema.fields if each.role == "target"]
    has_files = dataset.schema.fields[0].holds == "image" and bool(dataset.sample_names)
    return has_files and targets in ([], ["category"])


class Labelling:
    def __init__(self, settings: DataSettings, dataset: Dataset) -> None:
        if not can_label(settings, dataset):
            raise UserError("Only image files with one class each, or none yet, can be labelled.")
        self._settings, self.dataset = settings, dataset
        self.names: list[str] = dataset.sample_names or []
        self.column = next(iter(dataset.encoding.targets.classes), LABEL)
        target = dataset.schema.find("", "target")
        self.had_target, self.classes = bool(target), list(target.classes if target else ())
        self._found = dataset.fields[target.name] if target else np.full(len(self.names), -1)
        self._rows = {name: row for row, name in enumerate(self.names)}
        self.parts = np.full(len(self.names), -1)
        for part, rows in enumerate(dataset.splits):
            self.parts[rows] = part
        first = _Changes(settings.labels.get(self.column, {}), frozenset(settings.excluded))
        self._past, self._future = [first], list[_Changes]()
        self._follow()

    @property
    def settings(self) -> DataSettings:
        """With the changes."""
        old, (labels, excluded) = self._settings, self._past[-1]
        columns = {
            name: each for name, each in (old.labels | {self.column: labels}).items() if each
        }
        gains_target = self.gains_target and old.task == "reconstruct"
        return old.replace(
            labels=columns,
            excluded=tuple(sorted(excluded)),
            task="auto" if gains_target else old.task,
        )

    @property
    def gains_target(self) -> bool:
        return not self.had_target and len(set(self._past[-1].labels.values())) > 1

    @property
    def can_undo(self) -> bool:
        return len(self._past) > 1

    @property
    def can_redo(self) -> bool:
        return bool(self._future)

    @property
    def taught(self) -> Array:
        """Each image's class, or -1 if it has none or is excluded."""
        return np.where(self.is_excluded, -1, self.codes)

    @property
    def is_open(self) -> Array:
        """Whether each image still waits for a label."""
        return np.asarray((self.codes < 0) & ~self.is_excluded)

    def row_of(self, name: str) -> int:
        if name not in self._rows:
            raise UserError(f"There is no image {name!r}. They are named like {self.names[0]!r}.")
        return self._rows[name]

    def as_read(self, row: int) -> Picture:
        """As the network gets it, which may be small and stretched."""
        return _picture(np.asarray(self.dataset.fields[self.dataset.schema.fields[0].name][row]))

    def from_file(self, row: int, longest: int) -> Picture:
        """In its own shape, with at most so many pixels a side."""
        from layerloom.runtime.kinds.image.decoding import DAMAGE, read_picture, stored_form

        if paths := self.dataset.facts.image_paths:
            with suppress(*DAMAGE):  # Loading the data has listed such a file.
                form = stored_form(path := Path(paths[row]))
                share = min(1, longest / max(form.height, form.width))
                height, width = (max(1, round(share * each)) for each in form.shape[1:])
                intensity = self._settings.images.intensity
                form = replace(form, height=height, width=width, intensity=intensity)
                return _picture(read_picture(path, form))
        return self.as_read(row)

    def label(self, rows: Sequence[int], labels: Iterable[str]) -> None:
        """An image that is given a label is no longer excluded."""
        given = {self.names[row]: each.strip() for row, each in zip(rows, labels, strict=False)}
        if not all(given.values()):
            raise UserError("A class needs a name.")
        known = {e.casefold(): e for e in self.classes} | {each: each for each in self.classes}
        given = {name: known.get(e) or known.get(e.casefold(), e) for name, e in given.items()}
        old = self._past[-1]
        self._change(_Changes(old.labels | given, old.excluded.difference(given)))

    def accept(self, rows: Sequence[int], suggested: Array) -> None:
        """If some of them lack a label, the others keep theirs and those excluded stay so."""
        is_open = self.is_open
        rows = [row for row in rows if is_open[row]] or rows
        self.label(rows, (self.classes[suggested[row]] for row in rows))

    def exclude(self, rows: Sequence[int], *, is_excluded: bool = True) -> None:
        old, names = self._past[-1], {self.names[row] for row in rows}
        excluded = old.excluded | names if is_excluded else old.excluded - names
        self._change(old._replace(excluded=excluded))

    def undo(self) -> None:
        if self.can_undo:
            self._future.append(self._past.pop())
            self._follow()

    def redo(self) -> None:
        if self._future:
            self._past.append(self._future.pop())
            self._follow()

    def save_sheet(self, path: Path) -> int:
        """Each image that has a label and is not excluded. Gives how many those are."""
        rows = np.flatnonzero(self.taught >= 0)
        header = ["file", self.column]
        columns = [[self.names[n] for n in rows], [self.classes[n] for n in self.codes[rows]]]
        if self.had_target and (self.parts[rows] > 0).any():
            header.append("split")
            columns.append([PARTS[max(0, n)] for n in self.parts[rows]])
        with writing_csv(path) as file:
            lines = header, *zip(*columns, strict=True)
            csv.writer(file).writerows(map(as_text, cells) for cells in lines)
        return len(rows)

    def _change(self, new: _Changes) -> None:
        if new != self._past[-1]:
            self._past.append(new)
            self._future.clear()
            self._follow()

    def _follow(self) -> None:
        """A class keeps its number, and so its key, even when it has lost its images."""
        labels, excluded = self._past[-1]
        self.classes += [
            each for each in dict.fromkeys(labels.values()) if each not in self.classes
        ]
        numbers = {name: number for number, name in enumerate(self.classes)}
        self.codes = np.array(self._found, np.int64)
        self.is_changed, self.is_excluded = np.zeros((2, len(self.names)), bool)
        for name in labels.keys() & self._rows.keys():
            row = self._rows[name]
            self.codes[row], self.is_changed[row] = numbers[labels[name]], True
        self.is_excluded[[self._rows[name] for name in excluded & self._rows.keys()]] = True


def _picture(pixels: Array) -> Picture:
    is_bytes = pixels.dtype == np.uint8
    return image_of(pixels, "", (0, 255) if is_bytes else (pixels.min(), pixels.max()))

"""The distinct labels of a column, in the order people expect."""

import re

import numpy as np

from layerloom.data.dataset import Dataset
from layerloom.project.schema import MAX_CLASSES
from layerloom.runtime.base.errors import UserError, listed
from layerloom.runtime.kinds.table.spelling import are_sections, label_key
from layerloom.runtime.model.source import Array, Labels, Source


def distinct_labels(
    labels: Labels, rows: Array | slice, *, merge: bool = True, least: int = 1
) -> list[str]:
    """Sorted. With `merge`, each label is given once, in its commonest spelling."""
    counts = np.bincount(labels.codes[rows] + 1, minlength=len(labels.values) + 1)[1:]
    counts[counts < least] = 0
    merge = merge and not are_sections(labels.values)
    spellings: dict[str, str] = {}
    for index in np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]:
        label = labels.values[index]
        key = label_key(label) if merge else label
        spellings.setdefault(key, key if _is_number(key) and not label.isdigit() else label)
    return sorted(spellings.values(), key=_natural)


def target_classes(source: Source, column: str, *, merge: bool = True) -> list[str]:
    classes = distinct_labels(source.labels(column), slice(None), merge=merge)
    if len(classes) < 2:
        found = f"only {listed(classes)}" if classes else "no values"
        raise UserError(f"{source.path}: {column!r} has {found}, so there is nothing to predict.")
    if len(classes) > MAX_CLASSES or len(classes) > max(20, 0.9 * source.count):
        raise UserError(
            f"{source.path}: {column!r} has {len(classes):,} different values in "
            f"{source.count:,} samples ({listed(classes, 3)}), too many to be classes."
        )
    if len(classes) > 20 and all(map(_is_number, classes)) and source.count < 10 * len(classes):
        source.notes.append(f"{column!r} gives {len(classes):,} classes; should it be regressed?")
    return classes


def class_counts(dataset: Dataset, name: str, rows: Array) -> Array:
    classes = next(each.classes for each in dataset.schema.fields if each.name == name)
    return np.bincount(dataset.fields[name][rows].ravel(), minlength=len(classes))


def is_imbalanced(counts: Array) -> bool:
    present = counts[counts > 0]
    return bool(len(present) and present.max() >= 3 * present.min())


def _is_number(text: str) -> bool:
    return bool(re.fullmatch(r"-?\d+(\.\d+)?", text))


def _natural(label: str) -> tuple[float, list[tuple[str, int]], str]:
    pieces = re.findall(r"(\D*)(\d{0,18})", label.casefold())
    number = float(label) if _is_number(label) else np.inf
    return number, [(text, int(digits or -1)) for text, digits in pieces], label

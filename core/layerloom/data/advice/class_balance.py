"""Classes that are too rare to learn, or much rarer than others."""

import numpy as np

from layerloom.data.dataset import Dataset
from layerloom.runtime.base.errors import Caution, listed
from layerloom.scoring.metrics import is_imbalanced

_RARE = 5  # training samples


def class_notes(dataset: Dataset) -> list[str]:
    notes: list[str] = []
    for field in (each for each in dataset.schema.fields if each.classes and not each.shape):
        counts = dataset.class_counts(field.name)
        rare = [field.classes[index] for index in np.flatnonzero((counts < _RARE) & (counts > 0))]
        if unseen := [field.classes[index] for index in np.flatnonzero(counts == 0)]:
            notes.append(
                f"{field.name!r} has classes that no training sample has, so they are never "
                f"predicted: {listed(unseen, 5)}. Check how they are spelled."
            )
        if rare and len(dataset.splits.test):
            notes.append(
                f"{field.name!r} has classes with fewer than {_RARE} training samples, too few to "
                f"learn or to score: {listed(rare, 5)}."
            )
        if is_imbalanced(counts):
            most, least = counts.argmax(), np.where(counts, counts, counts.max()).argmin()
            notes.append(
                f"{field.name!r} is imbalanced, with {counts[most]:,} {field.classes[most]!r} to "
                f"{counts[least]:,} {field.classes[least]!r}. Balanced accuracy leads the scores."
            )
    return list(map(Caution, notes))

"""What could spoil a result, once the data is split: copies, rare classes and imbalance."""

import numpy as np

from layerloom.data.classes import class_counts, is_imbalanced
from layerloom.data.dataset import Dataset, Remedy
from layerloom.project.data_settings import SplitRule
from layerloom.runtime.base.errors import counted, listed
from layerloom.runtime.kinds.image.sources import ImageSource
from layerloom.runtime.model.source import Array, Source

_RARE = 5  # training samples


def find_flaws(dataset: Dataset, source: Source) -> dict[str, Remedy | None]:
    return _copies(dataset, source) | _shared_groups(dataset, source) | _class_sizes(dataset)


def _class_sizes(dataset: Dataset) -> dict[str, Remedy | None]:
    flaws: dict[str, Remedy | None] = {}
    for field in (each for each in dataset.schema.fields if each.classes and not each.shape):
        counts = class_counts(dataset, field.name, dataset.splits.train)
        rare = [field.classes[index] for index in np.flatnonzero(counts < _RARE)]
        if rare and len(dataset.splits.test):
            flaws[
                f"{field.name!r} has classes with fewer than {_RARE} training samples, too few to "
                f"learn or to score: {listed(rare, 5)}."
            ] = None
        if is_imbalanced(counts):
            most, least = counts.argmax(), np.where(counts, counts, counts.max()).argmin()
            flaws[
                f"{field.name!r} is imbalanced, with {counts[most]:,} {field.classes[most]!r} to "
                f"{counts[least]:,} {field.classes[least]!r}. Balanced accuracy leads the scores."
            ] = Remedy("Weigh the classes equally")
    return flaws


def _copies(dataset: Dataset, source: Source) -> dict[str, Remedy | None]:
    train, *others = dataset.splits
    if dataset.kind not in ("table", "images") or not len(held_out := np.concatenate(others)):
        return {}
    digests = source.digests if isinstance(source, ImageSource) else None
    if digests is None:
        inputs = [each.name for each in dataset.schema.fields if each.role == "input"]
        digests = np.sum([_digests(dataset.fields[name]) for name in inputs], axis=0)
    known = np.sort(digests[train])
    places = np.searchsorted(known, wanted := np.sort(digests[held_out])).clip(max=len(known) - 1)
    # Where the inputs can take only a few values, equal rows are not copies.
    is_varied = np.count_nonzero(np.diff(known)) >= len(known) / 3
    if not (count := int((known[places] == wanted).sum())) or not is_varied:
        return {}
    message = (
        f"Copies of training samples flatter the scores: {count:,} among the {len(held_out):,} "
        "held out."
    )
    if dataset.kind == "images":
        copies = held_out[np.isin(digests[held_out], known)]
        names = [source.files[row] for row in copies] if source.files else []
        return {message + f" Such as {listed(names, 3)}." * bool(names): None}
    columns = tuple(each.name for each in dataset.columns if each.is_input)
    rule = SplitRule(method="group", columns=columns)
    is_free = (
        dataset.encoding.targets.method in ("stratified", "random") and not dataset.given_parts
    )
    return {message: Remedy("Keep copies together", {"split_by": rule}) if is_free else None}


def _digests(values: Array) -> Array:
    cells = np.ascontiguousarray(values).reshape(len(values), -1)
    words: Array = cells.view(np.uint32 if cells[0].nbytes % 4 == 0 else np.uint8)
    factors = np.random.default_rng(words.shape[1]).integers(
        2**63, size=words.shape[1], dtype=np.uint64
    )
    digests: Array = np.einsum("ij,j->i", words, factors)
    return digests


def _shared_groups(dataset: Dataset, source: Source) -> dict[str, Remedy | None]:
    """The data's own split may put one patient on both sides."""
    targets = dataset.encoding.targets
    if targets.method != "group" or not dataset.given_parts:
        return {}
    groups, (train, *others) = source.groups(targets.by), dataset.splits
    if not (count := len(np.intersect1d(groups[train], groups[np.concatenate(others)]))):
        return {}
    message = (
        f"The data's own split has {counted(count, 'value')} of {listed(targets.by)} both in and "
        "out of training, which flatters the scores."
    )
    rule = SplitRule(method="group", columns=tuple(targets.by))
    return {message: Remedy("Split anew by group", {"split_by": rule})}

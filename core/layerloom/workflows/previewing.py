"""What the Data page shows of some samples. Augmenting takes torch, which data/ does without."""

from functools import partial

from layerloom.data.dataset import Dataset
from layerloom.data.kinds.base import Thumbnail
from layerloom.runtime.model.signature import Signature, Terminal
from layerloom.runtime.model.source import Array


def thumbnails(dataset: Dataset) -> tuple[list[Thumbnail], str]:
    return dataset.kind.thumbnails(dataset, partial(_augmented, dataset))


def _augmented(dataset: Dataset, values: Array) -> Array:
    """Some samples of the first input."""
    import torch

    field = dataset.schema.fields[0]
    given = Terminal(field.name, field.name, list(field.shape), "none", [], [], field.holds)
    batch = {field.name: torch.from_numpy(values)}
    varied = dataset.encoding.augmented(batch, Signature([given], [], False, None), 0)
    changed: Array = varied[field.name].numpy()
    return changed

"""Batches of texts of like length, without the padding that none of them needs."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from ..model.batching import Fields
from ..model.calling import Batch
from ..model.encoding import Encoding
from ..model.signature import Signature
from ..model.source import Array

# Batches have only these few lengths, since a step is recorded once for each shape.
_QUANTILES = 0.25, 0.5, 0.7, 0.85, 0.95, 1


class LikeLengths:
    def __init__(
        self, signature: Signature, encoding: Encoding, fields: Fields, rows: Array
    ) -> None:
        """`rows` are the samples that train."""
        self._text_of, lengths = {}, dict[str, Array]()
        for each in signature.terminals:
            encoder, values = encoding.fields[each.field], fields[each.field]
            if encoder.is_padded and each in signature.inputs:
                text, is_used = getattr(encoder, "steps_of", "") or each.field, values != 0
            elif lengths and each.classes and len(each.shape) == 1:  # a class for each step
                text, is_used = list(lengths)[-1], values >= 0
            else:
                continue
            self._text_of[each.name] = text
            used = is_used.shape[1] - is_used[:, ::-1].argmax(1)
            lengths[text] = np.maximum(used, lengths.get(text, 1))
        self._limits = {
            text: np.quantile(each[rows], _QUANTILES, method="higher")
            for text, each in lengths.items()
        }
        fitting = [np.searchsorted(self._limits[text], each) for text, each in lengths.items()]
        self._buckets = np.max(fitting, axis=0) if fitting else None

    def order(self, shuffled: Array, sizes: Sequence[int], *seeds: int) -> Array:
        """Consecutive batches of these sizes then hold like lengths, and come in a random order."""
        if self._buckets is None:
            return shuffled
        *batches, last = _cut(shuffled[np.argsort(self._buckets[shuffled], kind="stable")], sizes)
        turns = np.random.default_rng([*seeds, 1]).permutation(len(batches))
        return np.concatenate([*(batches[each] for each in turns), last])

    def trimmed(
        self, batches: Iterable[Batch], rows: Array, sizes: Sequence[int]
    ) -> Iterator[Batch]:
        """No layer heeds padding, so this changes nothing but the time that they take."""
        for batch, part in zip(batches, _cut(rows, sizes), strict=True):
            bucket = 0 if self._buckets is None else self._buckets[part].max()
            for name, text in self._text_of.items():
                batch[name] = batch[name][:, : self._limits[text][bucket]].contiguous()
            yield batch


def _cut(rows: Array, sizes: Sequence[int]) -> list[Array]:
    return np.split(rows, np.cumsum(sizes)[:-1])

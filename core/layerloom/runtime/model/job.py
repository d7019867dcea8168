"""Samples to predict, as a kind of data is given them to write its answers."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..base.files import as_text
from .batching import Fields, batching_for
from .prediction_files import Columns
from .signature import Signature
from .source import Array, Outputs, Source

_BATCH_VALUES = 200_000


class Job(NamedTuple):
    signature: Signature
    source: Source
    fields: Fields
    samples: Array
    images: Path | None  # the folder for pictures
    run: Callable[[list[Array]], list[Array]]  # the answer for each target, for a batch of inputs

    def outputs(self) -> Outputs:
        signature, fields = self.signature, self.fields
        count = (batching := batching_for(signature, fields)).count
        # A token soon becomes many values.
        values = sum(fields[e.field].size * (32 if e.vocabulary else 1) for e in signature.inputs)
        size = count if signature.shared else min(1024, _BATCH_VALUES // max(1, values // count))
        size = max(1, min(size, batching.most_samples))
        for rows in np.split(self.samples, range(size, len(self.samples), size)):
            yield rows, self.run(signature.inputs_in(batching.inputs(rows)))

    def name_of(self, row: int) -> str:
        return self.source.keys["file"][row] if "file" in self.source.keys else f"{row + 1:06d}"

    def keys(self, rows: Sequence[int] | Array) -> Columns:
        """The columns that say which sample each answer is for."""
        return {key: [as_text(e[r]) for r in rows] for key, e in self.source.keys.items() if e}

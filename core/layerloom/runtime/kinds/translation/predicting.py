"""The rows of `predict` for a model that translates."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from ...base.files import as_text
from ...model.job import Job
from ...model.prediction_files import Columns
from .decoding import search

if TYPE_CHECKING:
    from .encoders import TranslationEncoder

_MOST_VALUES, _MOST_TOGETHER = 20_000_000, 256


def translated(encoder: "TranslationEncoder", job: Job) -> Iterator[Columns]:
    values, signature = encoder.beam * encoder.length * len(encoder.classes), job.signature
    size = max(1, min(_MOST_TOGETHER, _MOST_VALUES // values))
    for rows in np.split(job.samples, range(size, len(job.samples), size)):
        inputs = [job.fields[each.field][rows] for each in signature.inputs]
        tokens, shares = (each[:, 0] for each in search(signature, job.run, inputs, encoder.beam))
        yield job.keys(rows) | {
            "prediction": [as_text(encoder.spelled(each)) for each in tokens.tolist()],
            "probability": [f"{each:.6g}" for each in shares.prod(1)],
        }

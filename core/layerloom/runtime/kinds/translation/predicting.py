"""The rows of `predict` for a model that translates."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import nn

from ...base.files import as_text
from ...model.batching import Fields
from ...model.calling import decoded, raw_outputs
from ...model.prediction_files import Columns
from ...model.signature import Signature
from ...model.source import Array, Source
from .decoding import search
from .encoders import TranslationEncoder

_MOST_VALUES, _MOST_TOGETHER = 20_000_000, 256


def translated(
    encoder: TranslationEncoder,
    model: nn.Module,
    signature: Signature,
    source: Source,
    fields: Fields,
) -> Iterator[Columns]:
    @torch.inference_mode()
    def predict(inputs: list[Array]) -> list[Array]:
        raw = raw_outputs(model.eval(), list(map(torch.from_numpy, inputs)))
        return [each.numpy() for each in decoded(model, raw)]

    values = encoder.beam * encoder.length * len(encoder.classes)
    size = max(1, min(_MOST_TOGETHER, _MOST_VALUES // values))
    for rows in np.split(np.arange(source.count), range(size, source.count, size)):
        inputs = [fields[each.field][rows] for each in signature.inputs]
        tokens, shares = (each[:, 0] for each in search(signature, predict, inputs, encoder.beam))
        yield {key: [as_text(e[row]) for row in rows] for key, e in source.keys.items() if e} | {
            "prediction": [as_text(encoder.spelled(each)) for each in tokens.tolist()],
            "probability": [f"{each:.6g}" for each in shares.prod(1)],
        }

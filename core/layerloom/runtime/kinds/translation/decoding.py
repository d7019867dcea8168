"""Write a translation token by token, with any function that runs the model. It needs no torch."""

import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ...feeding import read_batches
from ...model.encoding import Encoding
from ...model.signature import Signature
from ...model.source import Array
from ..text.tokens import PADDING, UNKNOWN, without_padding

END = PADDING
_HOPELESS = np.log(1e-4)  # as likely as the best candidate

Predict = Callable[[list[Array]], list[Array]]


def search(
    signature: Signature, predict: Predict, inputs: list[Array], beam: int
) -> tuple[Array, Array]:
    """Beam search, which with a beam of 1 is greedy.

    Gives samples × beam × steps of tokens, the likeliest first, and the probability of each token.
    """
    count, (length,) = len(inputs[0]), signature.outputs[0].shape
    tokens, shares = np.full((count, beam, length), END), np.ones((count, beam, length))
    totals = np.full((count, beam), -np.inf)
    totals[:, 0] = 0
    is_open, samples = np.isfinite(totals), np.arange(count)[:, None]
    for step in range(length):
        rows, ranks = np.nonzero(is_open)
        if not len(rows):
            break
        given = with_written(signature, [each[rows] for each in inputs], tokens[rows, ranks, :step])
        following = np.zeros((count, beam, len(signature.outputs[0].classes)))
        following[..., END] = 1  # A candidate that has ended stays as it is.
        following[rows, ranks] = predict(given)[0][:, :, step]
        following[..., UNKNOWN] = 0
        with np.errstate(divide="ignore"):
            longer = (totals[..., None] + np.log(following)).reshape(count, -1)
        best = np.argpartition(-longer, beam - 1, axis=1)[:, :beam]
        best = best[samples, np.argsort(-longer[samples, best], axis=1)]
        parents, chosen = np.divmod(best, following.shape[2])
        tokens, shares = tokens[samples, parents], shares[samples, parents]
        tokens[..., step], shares[..., step] = chosen, following[samples, parents, chosen]
        totals = longer[samples, best]
        totals[totals < totals[:, :1] + _HOPELESS] = -np.inf
        is_open = np.isfinite(totals) & (chosen != END)
    return tokens, shares * np.isfinite(totals)[..., None]


def with_written(signature: Signature, inputs: list[Array], written: Array) -> list[Array]:
    """The inputs for the step after these tokens."""
    return [
        np.hstack([each[:, :1], written]) if end.holds == "answer so far" else without_padding(each)
        for end, each in zip(signature.inputs, inputs, strict=True)
    ]


def translations(
    path: str | Path,
    metadata: Mapping[str, str],
    run: Callable[[dict[str, Array]], list[Array]],
    beam: int | None = None,
) -> Iterator[str]:
    """One for each text of the file. `run` gives an exported model's outputs for named inputs."""
    signature = Signature.from_json(json.loads(metadata["signature"]))
    output = signature.outputs[0]
    encoder: Any = Encoding.from_json(json.loads(metadata["encoding"])).fields[output.field]
    encoder = replace(encoder, beam=beam or encoder.beam)

    def predict(inputs: list[Array]) -> list[Array]:
        """At the lengths of training, since an export may take no others."""
        pairs = zip(signature.inputs, inputs, strict=True)
        return run({t.name: np.pad(a, [(0, 0), (0, t.shape[0] - a.shape[1])]) for t, a in pairs})

    for batch in read_batches(path, metadata):
        for tokens in search(signature, predict, signature.inputs_in(batch), encoder.beam)[0][:, 0]:
            yield encoder.spelled(tokens.tolist())

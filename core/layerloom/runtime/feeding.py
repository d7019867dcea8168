"""From raw files to the arrays that an exported model takes. It needs no torch."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np

from .base.errors import UserError, counted
from .model.batching import Batching, Fields, batching_for, encode_fields
from .model.encoding import Encoding
from .model.signature import Signature
from .model.source import Array, Source


def arguments_for(batching: Batching, rows: Array) -> dict[str, Array]:
    """Pixels are stored as bytes, but a model takes them as float32."""
    arrays = batching.inputs(rows).items()
    return {name: np.asarray(a, np.float32 if a.dtype == np.uint8 else None) for name, a in arrays}


def read_inputs(
    signature: Signature, encoding: Encoding, path: Path
) -> tuple[Source, Fields, Array]:
    """The source, its encoded fields, and the samples that get an answer."""
    names = [each.field for each in signature.inputs]
    source = encoding.open(path, to_predict=True)
    fields = encode_fields(encoding, source, names)
    return source, fields, source.answered(batching_for(signature, fields).count)


def read_batches(
    path: str | Path,
    metadata: Mapping[str, str],
    size: int = 64,
    unreadable: dict[int, str] | None = None,
) -> Iterator[dict[str, Array]]:
    """The model's inputs by name, given the metadata of its ONNX, pt2 or safetensors file.

    A model would answer for a sample that cannot be read, so that is an error. Or give a dict as
    `unreadable`: it gets each one's place among the samples and the reason, and a blank stands in.
    """
    signature = Signature.from_json(json.loads(metadata["signature"]))
    encoding = Encoding.from_json(json.loads(metadata["encoding"]))
    source, fields, samples = read_inputs(signature, encoding, Path(path))
    places = np.flatnonzero(np.isin(samples, list(source.lost))).tolist()
    lost = {place: source.lost[samples[place]] for place in places}
    if unreadable is not None:
        unreadable.update(lost)
    elif lost:
        names = source.names
        first = repr(names[samples[places[0]]]) if names else f"number {places[0] + 1}"
        raise UserError(
            f"{path} has {counted(len(lost), 'sample')} that cannot be read, such as {first} "
            f"({lost[places[0]]}). To go on, give read_batches an empty dict as `unreadable`, and "
            "disregard the answers at the places that it then holds."
        )
    for rows in np.split(samples, range(size, len(samples), size)):
        yield arguments_for(batching_for(signature, fields), rows)

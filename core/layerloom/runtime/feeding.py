"""From raw files to the arrays that an exported model takes. It needs no torch."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np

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
    path: str | Path, metadata: Mapping[str, str], size: int = 64
) -> Iterator[dict[str, Array]]:
    """The model's inputs by name, given the metadata of its ONNX, pt2 or safetensors file."""
    signature = Signature.from_json(json.loads(metadata["signature"]))
    encoding = Encoding.from_json(json.loads(metadata["encoding"]))
    _, fields, samples = read_inputs(signature, encoding, Path(path))
    for rows in np.split(samples, range(size, len(samples), size)):
        yield arguments_for(batching_for(signature, fields), rows)

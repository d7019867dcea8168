"""Samples as a batch: the model's arguments by name, and each target by its Output's name."""

import sys
from collections.abc import Collection, Mapping
from typing import Any, ClassVar

from .encoding import Encoding, of_kind
from .signature import GraphTask, Signature
from .source import Array, Source

Fields = Mapping[str, Array]


def encode_fields(encoding: Encoding, source: Source, names: Collection[str]) -> dict[str, Array]:
    """What goes with a field is named after it, as `nodes.edges` is."""
    fields = {name: encoding.fields[name].encode(source) for name in dict.fromkeys(names)}
    for name in list(fields):
        if companions := getattr(encoding.fields[name], "companions", None):
            fields |= {f"{name}.{part}": values for part, values in companions(source).items()}
    return fields


class Batching:
    """A sample is one row of each field. A kind of data for which it is not has a subclass."""

    by_rows = True
    in_patches = False  # whether the network sees one piece of a sample at a time
    repeats_shapes = True  # whether batches of as many samples have the same shapes
    sizes_vary = False  # if not, whether they are small and differ only in their numbers of rows
    most_samples = sys.maxsize  # to score at a time
    # The arguments after the inputs: what each means, and the names of its axes that vary.
    companions: ClassVar[dict[str, tuple[str, dict[int, str]]]] = {}

    def __init__(self, signature: Signature, fields: Fields) -> None:
        self.signature, self.fields = signature, fields
        self.count = len(fields[signature.inputs[0].field])

    def inputs(self, samples: Array) -> dict[str, Array]:
        return {each.name: self.fields[each.field][samples] for each in self.signature.inputs}

    def batch(self, samples: Array) -> dict[str, Array]:
        targets = *self.signature.outputs, *self.signature.wired
        return self.inputs(samples) | {e.name: self.fields[e.field][samples] for e in targets}

    @staticmethod
    def example_companions(rows: int) -> list[Array]:
        return []

    def visits(self, samples: Array, *seeds: int) -> Array:
        """What an epoch with these seeds goes through, or without any, what scores its end."""
        return samples

    def rows_of(self, field: str, samples: Array) -> Array:
        return samples

    def per_sample(self, values: Array, batch: Mapping[str, Any]) -> Array:
        """From values with the rows of the batch's first input."""
        return values


def batching_kind(graph: GraphTask) -> type[Batching]:
    if graph is None:
        return Batching
    folder = "link" if graph == "links" else "graph"
    kinds: dict[str, type[Batching]] = of_kind(folder, "batching").BATCHINGS
    return kinds[graph]


def batching_for(signature: Signature, fields: Fields) -> Batching:
    own: type[Batching] | None = getattr(fields[signature.inputs[0].field], "batching", None)
    return (own or batching_kind(signature.graph))(signature, fields)

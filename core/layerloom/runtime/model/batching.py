"""The arrays that a model is called with, for some samples."""

from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, cast

import numpy as np

from .encoders import NodesEncoder
from .encoding import Encoding
from .signature import Signature, Terminal
from .source import Array, Source

if TYPE_CHECKING:
    from ..kinds.graph.graphs import Graphs

# Kept among the fields of a graph, under names that no column can have.
EDGES, MEMBERS = "\nedges", "\nmembers"

Fields = Mapping[str, Array]


def encode_fields(encoding: Encoding, source: Source, names: Collection[str]) -> dict[str, Array]:
    fields = {name: encoding.fields[name].encode(source) for name in dict.fromkeys(names)}
    if any(isinstance(encoding.fields[name], NodesEncoder) for name in names):
        graphs = cast("Graphs", source)
        fields[EDGES] = graphs.edges
        if graphs.members is not None:
            fields[MEMBERS] = graphs.members
    return fields


def sample_count(signature: Signature, fields: Fields) -> int:
    if signature.graph == "graphs":
        return int(fields[MEMBERS][-1]) + 1
    return len(fields[signature.inputs[0].field])


def take_inputs(signature: Signature, fields: Fields, rows: Array) -> list[Array]:
    arrays = [fields[terminal.field] for terminal in signature.inputs]
    if signature.graph is None:
        return [each[rows] for each in arrays]
    if signature.graph == "nodes":
        return [*arrays, fields[EDGES], rows]
    # Several graphs are one graph whose parts do not touch.
    starts, ends = np.searchsorted(fields[MEMBERS], [rows, rows + 1])
    first_edges, last_edges = np.searchsorted(fields[EDGES][0], [starts, ends])
    sizes = ends - starts
    shifts = np.repeat(sizes.cumsum() - ends, last_edges - first_edges)
    edges = fields[EDGES][:, _spans(first_edges, last_edges)] + shifts
    nodes = _spans(starts, ends)
    return [*(each[nodes] for each in arrays), edges, np.repeat(np.arange(len(rows)), sizes)]


def take(signature: Signature, fields: Fields, rows: Array) -> list[Array]:
    """The inputs, then the targets."""
    targets = (fields[terminal.field][rows] for terminal in signature.outputs)
    return [*take_inputs(signature, fields, rows), *targets]


def rows_of(terminal: Terminal, fields: Fields, samples: Array) -> Array:
    """The rows of its field that belong to these samples."""
    if terminal.layout == "nodes" and MEMBERS in fields:
        return np.flatnonzero(np.isin(fields[MEMBERS], samples))
    return samples


def _spans(starts: Array, ends: Array) -> Array:
    sizes = ends - starts
    spans: Array = np.arange(sizes.sum()) + np.repeat(ends - sizes.cumsum(), sizes)
    return spans

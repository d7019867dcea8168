"""Graphs as arrays with the names of torch_geometric, or in the TU format."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from ...base.errors import UserError
from ...base.files import read_text
from ...model.reading import Reading
from ...model.source import Array
from ..table.formats.arrays import unused_notes
from ..table.formats.typed import cells_of
from ..table.reader import TableReader
from ..table.table import Table
from .graphs import ENDS, GraphTables

_PARTS = ("train", "val", "test")
_ARRAYS = {"edge_index", "edges", "x", "features", "y", "labels", "batch"}
_ARRAYS |= {"edge_attr", "edge_weight", "edge_type", *(f"{part}_mask" for part in _PARTS)}


def is_tu(path: Path) -> bool:
    return any(path.glob("*_A.txt")) and any(path.glob("*_graph_indicator.txt"))


def read_arrays(path: Path, reader: TableReader) -> GraphTables | None:
    arrays, notes = dict(reader.arrays(path)), []
    for name in ("edge_index", "edges", "batch") if path.suffix.lower() == ".mat" else ():
        if name in arrays and arrays[name].dtype.kind in "iuf" and arrays[name].min() >= 1:
            arrays[name] = arrays[name] - 1
            notes.append(f"{name!r} counts from 1, as MATLAB does.")
    if tables := _of_arrays(path, arrays, reader.reading):
        unused = {name: "no part of a graph" for name in arrays if name not in _ARRAYS}
        tables.edges.notes += [*notes, *unused_notes(unused)]
    return tables


def _of_arrays(path: Path, arrays: Mapping[str, Array], reading: Reading) -> GraphTables | None:
    """With the names of torch_geometric. None if the arrays hold no edges."""
    if (edges := arrays.get("edge_index", arrays.get("edges"))) is None:
        return None
    features, members = arrays.get("x", arrays.get("features")), arrays.get("batch")
    labels = arrays.get("y", arrays.get("labels"))
    of_nodes = next((each for each in (features, members, labels) if each is not None), None)
    if of_nodes is None or not of_nodes.ndim or edges.ndim != 2 or 2 not in edges.shape:
        raise UserError(f"{path} needs x or y, with a row for each node, and edge_index, 2×edges.")
    count = len(of_nodes) if members is None else int(members.max()) + 1
    about = {} if labels is None else {"label": labels}
    if masks := {part: arrays[name] for part in _PARTS if (name := f"{part}_mask") in arrays}:
        about["split"] = np.select([each.astype(bool) for each in masks.values()], list(masks), "")
    for name, values in about.items():
        if values.size != count:
            raise UserError(f"{path} has {count:,} samples but {values.size:,} values for {name}.")
    nodes = {} if features is None else _numbered("x", features)
    nodes |= {} if members is None else {"graph": members}
    ends = dict(zip(ENDS, edges if len(edges) == 2 else edges.T, strict=True))
    if "edge_attr" in arrays:
        ends |= _numbered("e", arrays["edge_attr"])
    if "edge_weight" in arrays:
        ends["weight"] = arrays["edge_weight"]
    if "edge_type" in arrays:
        ends["type"] = np.char.add("type ", arrays["edge_type"].astype(str))
    links = _table(path, ends, None, reading)
    if members is None:
        return GraphTables(_table(path, nodes | about, 0, reading), links)
    graphs = _table(path, {"id": np.arange(count), **about}, 0, reading)
    return GraphTables(_table(path, nodes, 0, reading), links, graphs)


def _numbered(stem: str, values: Array) -> dict[str, Array]:
    return {f"{stem}{n}": each for n, each in enumerate(values.reshape(len(values), -1).T)}


def _table(
    path: Path, columns: Mapping[str, Array], first_id: int | None, reading: Reading
) -> Table:
    counts = {each.size for each in columns.values()}
    if len(counts) > 1:
        raise UserError(f"{path}: {', '.join(list(columns)[:4])} differ in their number of values.")
    if first_id is not None:
        columns = {"id": np.arange(counts.pop()) + first_id, **columns}
    return Table(path, {name: cells_of(each.ravel()) for name, each in columns.items()}, reading)


def read_tu(folder: Path, reading: Reading) -> GraphTables:
    stem = next(folder.glob("*_A.txt")).name.removesuffix("A.txt")

    def read(part: str, kind: type = np.int64) -> Array | None:
        if not (path := folder / f"{stem}{part}.txt").exists():
            return None
        try:
            return np.loadtxt(read_text(path, "text").split("\n"), kind, delimiter=",", ndmin=2)
        except ValueError as error:
            raise UserError(f"{path} is damaged: {error}") from error

    edges, members = read("A"), read("graph_indicator")
    assert edges is not None and members is not None
    nodes = {"graph": members}
    if (kinds := read("node_labels")) is not None:
        nodes["kind"] = np.char.add("kind ", kinds[:, 0].astype(str))
    if (attributes := read("node_attributes", float)) is not None:
        nodes |= _numbered("x", attributes)
    if (bonds := read("edge_labels")) is not None and len(bonds) == len(edges):
        # So that layers which take no edge features learn of them too.
        for bond in np.unique(bonds[:, 0]):
            counts = np.bincount(edges[bonds[:, 0] == bond, 0].clip(0), minlength=len(members) + 1)
            nodes[f"edges of kind {bond}"] = counts[1 : len(members) + 1]
    if len(nodes) == 1:
        nodes["one"] = np.ones(len(members))
    labels = read("graph_labels")
    labels = read("graph_attributes", float) if labels is None else labels
    about = {"label": np.full(members.max(), np.nan) if labels is None else labels[:, 0]}
    links = _table(folder, dict(zip(ENDS, edges.T, strict=False)), None, reading)
    return GraphTables(_table(folder, nodes, 1, reading), links, _table(folder, about, 1, reading))

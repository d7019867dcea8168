"""Graphs: nodes.csv and edges.csv, with graphs.csv if there are many; TU files; or arrays."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from ...base.errors import UserError
from ...base.files import read_text
from ...model.reading import Reading, Syntax
from ...model.source import Array, Source
from ..table.formats.arrays import unused_notes
from ..table.formats.typed import cells_of
from ..table.reader import TableReader
from ..table.spelling import places
from ..table.table import Table

STRUCTURE_COLUMNS = ("id", "graph", "split")
_ENDS, _PARTS = ("source", "target"), ("train", "val", "test")
_ARRAYS = {"edge_index", "edges", "x", "features", "y", "labels", "batch"}
_ARRAYS |= {f"{part}_mask" for part in _PARTS}


class Graphs(Source):
    """A sample is a row of `graphs` if there is that table, and otherwise a row of `nodes`."""

    def __init__(self, path: Path, nodes: Table, edges: Table, graphs: Table | None) -> None:
        self.nodes, self.table = nodes, graphs or nodes
        super().__init__(path, self.table.count)
        self.notes = nodes.notes
        ends = np.stack([_rows_named(edges, end, nodes) for end in _ENDS])
        # Undirected, each edge once in each direction, and sorted by source.
        self.edges: Array = np.unique(np.concatenate([ends, ends[::-1]], axis=1), axis=1)
        self.keys["id"] = self.table.cells("id").written.values
        self.members = _rows_named(nodes, "graph", graphs) if graphs else None
        if self.members is not None:
            steps = np.diff(self.members, prepend=-1, append=self.count)
            if (steps < 0).any() or (steps > 1).any():
                raise UserError(f"{path}: list each graph's nodes together, in the graphs' order.")
            if (self.members[ends[0]] != self.members[ends[1]]).any():
                raise UserError(f"{edges.path} has an edge between two different graphs.")


def _rows_named(table: Table, column: str, owner: Table) -> Array:
    """For each row of `table`, the row of `owner` whose id it gives in `column`."""
    ids, cells = owner.cells("id").written, table.cells(column).written
    if len(ids.values) != owner.count:
        raise UserError(f"{owner.path}: every row needs an id of its own.")
    rows = cells.spread(places(cells.values, ids.values), -1)
    if (rows < 0).any():
        raise UserError(
            f"{table.path}, row {rows.argmin() + 1} of the data: its {column} is not an id in "
            f"{owner.path.name}."
        )
    return rows


def graphs_at(path: Path, reader: TableReader) -> Graphs | None:
    if _is_graph_folder(path):
        return _read_graphs(path, reader)
    arrays, notes = dict(reader.arrays(path)), []
    for name in ("edge_index", "edges", "batch") if path.suffix.lower() == ".mat" else ():
        if name in arrays and arrays[name].dtype.kind in "iuf" and arrays[name].min() >= 1:
            arrays[name] = arrays[name] - 1
            notes.append(f"{name!r} counts from 1, as MATLAB does.")
    if graphs := _graphs_of_arrays(path, arrays, reader.reading):
        unused = {name: "no part of a graph" for name in arrays if name not in _ARRAYS}
        graphs.notes += [*notes, *unused_notes(unused)]
    return graphs


def _is_graph_folder(path: Path) -> bool:
    return (path / "edges.csv").exists() or (
        any(path.glob("*_A.txt")) and any(path.glob("*_graph_indicator.txt"))
    )


def _read_graphs(folder: Path, reader: TableReader) -> Graphs:
    if not (folder / "edges.csv").exists():
        return _read_tu(folder, reader.reading)
    reader = reader.expecting({"id": Syntax(), **reader.reading.columns})
    nodes, edges = (
        reader.read(folder / "nodes.csv"),
        reader.expecting(dict.fromkeys(_ENDS, Syntax())).read(folder / "edges.csv"),
    )
    graphs = reader.read(folder / "graphs.csv") if (folder / "graphs.csv").exists() else None
    return Graphs(folder, nodes, edges, graphs)


def _graphs_of_arrays(path: Path, arrays: Mapping[str, Array], reading: Reading) -> Graphs | None:
    """With the names of torch_geometric. None if the arrays hold no edges."""
    if (edges := arrays.get("edge_index", arrays.get("edges"))) is None:
        return None
    features, members = arrays.get("x", arrays.get("features")), arrays.get("batch")
    if features is None or not features.ndim or edges.ndim != 2 or 2 not in edges.shape:
        raise UserError(f"{path} needs x, with a row for each node, and edge_index, 2×edges.")
    count = len(features) if members is None else int(members.max()) + 1
    about = {} if (labels := arrays.get("y", arrays.get("labels"))) is None else {"label": labels}
    if masks := {part: arrays[name] for part in _PARTS if (name := f"{part}_mask") in arrays}:
        about["split"] = np.select([each.astype(bool) for each in masks.values()], list(masks), "")
    for name, values in about.items():
        if values.size != count:
            raise UserError(f"{path} has {count:,} samples but {values.size:,} values for {name}.")
    nodes = _numbered("x", features) | ({} if members is None else {"graph": members})
    ends = dict(zip(_ENDS, edges if len(edges) == 2 else edges.T, strict=True))
    if members is None:
        return Graphs(
            path, _table(path, nodes | about, 0, reading), _table(path, ends, 0, reading), None
        )
    graphs = _table(path, {"id": np.arange(count), **about}, 0, reading)
    return Graphs(path, _table(path, nodes, 0, reading), _table(path, ends, 0, reading), graphs)


def _numbered(stem: str, values: Array) -> dict[str, Array]:
    return {f"{stem}{n}": each for n, each in enumerate(values.reshape(len(values), -1).T)}


def _table(path: Path, columns: Mapping[str, Array], first_id: int, reading: Reading) -> Table:
    counts = {each.size for each in columns.values()}
    if len(counts) > 1:
        raise UserError(f"{path}: {', '.join(list(columns)[:4])} differ in their number of values.")
    columns = {"id": np.arange(counts.pop()) + first_id, **columns}
    return Table(path, {name: cells_of(each.ravel()) for name, each in columns.items()}, reading)


def _read_tu(folder: Path, reading: Reading) -> Graphs:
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
        # The layers take no edge features, so a node is told how many edges it has of each kind.
        for bond in np.unique(bonds[:, 0]):
            counts = np.bincount(edges[bonds[:, 0] == bond, 0].clip(0), minlength=len(members) + 1)
            nodes[f"edges of kind {bond}"] = counts[1 : len(members) + 1]
    if len(nodes) == 1:
        nodes["one"] = np.ones(len(members))
    labels = read("graph_labels")
    labels = read("graph_attributes", float) if labels is None else labels
    about = {"label": np.full(members.max(), np.nan) if labels is None else labels[:, 0]}
    tables = (
        _table(folder, each, 1, reading)
        for each in (nodes, dict(zip(_ENDS, edges.T, strict=False)), about)
    )
    return Graphs(folder, *tables)

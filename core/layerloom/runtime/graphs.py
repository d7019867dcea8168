"""Graphs: a folder with nodes.csv and edges.csv, and graphs.csv if there are many; or TU files."""

from pathlib import Path

import numpy as np

from .encoders import match_labels
from .errors import UserError
from .source import PART_NAMES, Array, Labels, Numbers, Source
from .tables import Table

STRUCTURE_COLUMNS = ("id", "graph", "split")


class Graphs(Source):
    """A sample is a row of `graphs` if there is that table, and otherwise a row of `nodes`."""

    def __init__(self, path: Path) -> None:
        nodes, edges, graphs = _read_tu(path) if any(path.glob("*_A.txt")) else _read_csv(path)
        self.nodes, self.samples = nodes, graphs or nodes
        super().__init__(path, self.samples.count)
        ends = np.stack([_rows_named(edges, end, nodes) for end in ("source", "target")])
        # Undirected, each edge once in each direction, and sorted by source.
        self.edges: Array = np.unique(np.concatenate([ends, ends[::-1]], axis=1), axis=1)
        self.ids = self.samples.labels("id").values
        self.members = _rows_named(nodes, "graph", graphs) if graphs else None
        if self.members is not None:
            steps = np.diff(self.members, prepend=-1, append=self.count)
            if (steps < 0).any() or (steps > 1).any():
                raise UserError(f"{path}: list each graph's nodes together, in the graphs' order.")
            if (self.members[ends[0]] != self.members[ends[1]]).any():
                raise UserError(f"{edges.path} has an edge between two different graphs.")
        if "split" in self.samples.columns:
            parts = self.samples.labels("split")
            self.parts = parts.recoded([PART_NAMES.get(name.lower(), -1) for name in parts.values])

    def labels(self, column: str) -> Labels:
        return self.samples.labels(column)

    def numbers(self, column: str) -> Numbers:
        return self.samples.numbers(column)


def _rows_named(table: Table, column: str, owner: Table) -> Array:
    """For each row of `table`, the row of `owner` whose id it gives in `column`."""
    ids = owner.labels("id")
    if len(ids.values) != owner.count:
        raise UserError(f"{owner.path}: every row needs an id of its own.")
    rows = match_labels(table.labels(column), ids.values)
    if (rows < 0).any():
        raise UserError(
            f"{table.path}, row {rows.argmin() + 1} of the data: its {column} is not an id in "
            f"{owner.path.name}."
        )
    return rows


def _read_csv(folder: Path) -> tuple[Table, Table, Table | None]:
    graphs = folder / "graphs.csv"
    nodes = Table.read(folder / "nodes.csv", ["id"])
    edges = Table.read(folder / "edges.csv", ["source", "target"])
    return nodes, edges, Table.read(graphs, ["id"]) if graphs.exists() else None


def _read_tu(folder: Path) -> tuple[Table, Table, Table]:
    edges = next(folder.glob("*_A.txt"))

    def lines(part: str) -> list[str]:
        path = edges.with_name(edges.name.replace("_A.txt", f"_{part}.txt"))
        optional = part != "graph_indicator"
        return [] if optional and not path.exists() else path.read_text("utf-8-sig").split("\n")

    def table(name: str, columns: dict[str, list[str]]) -> Table:
        filled = {
            title: [each for each in cells if each.strip()] for title, cells in columns.items()
        }
        present = {title: cells for title, cells in filled.items() if cells}
        if len({len(cells) for cells in present.values()}) > 1:
            raise UserError(f"{folder}: the files about {name} differ in their number of lines.")
        rows = (
            ",".join([str(n), *row]) for n, row in enumerate(zip(*present.values(), strict=True), 1)
        )
        return Table(folder / name, "\n".join([",".join(["id", *present]), *rows]), ["id"])

    attributes = lines("node_attributes")
    names = ",".join(f"x{n}" for n in range(attributes[0].count(",") + 1)) if attributes else "x"
    members = lines("graph_indicator")
    kinds = [f"kind {each}" for each in lines("node_labels") if each.strip()]
    constant = {} if kinds or attributes else {"one": ["1" for each in members if each.strip()]}
    nodes = table("nodes", {"graph": members, "kind": kinds, names: attributes, **constant})
    labels = lines("graph_labels") or lines("graph_attributes")
    if not labels:
        labels = ["?"] * len(nodes.labels("graph").values)
    return nodes, Table.read(edges, ["source", "target"]), table("graphs", {"label": labels})

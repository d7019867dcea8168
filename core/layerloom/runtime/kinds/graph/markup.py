"""GraphML and GML files as a table of nodes and one of edges."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ...base.errors import UserError
from ...base.files import read_text
from ...model.reading import Reading
from ..table.cells import Cells
from ..table.table import Table
from .graphs import ENDS, GraphTables


def is_markup(path: Path) -> bool:
    return path.is_file() and path.name.lower().removesuffix(".gz").endswith((".graphml", ".gml"))


def read_markup(path: Path, reading: Reading) -> GraphTables:
    graph = _parsed(path, read_text(path, "GraphML or GML", reading.encoding))
    if not graph.number_of_edges():
        raise UserError(f"{path} has no edges.")
    of_nodes, of_edges = (graph.graph.get(f"{each}_default", {}) for each in ("node", "edge"))
    nodes = [{"id": name} | of_nodes | data | {"id": name} for name, data in graph.nodes(data=True)]
    edges = [
        # An edge's id is its name, and no feature.
        dict.fromkeys(ENDS) | of_edges | data | {"source": source, "target": target, "id": None}
        for source, target, data in graph.edges(data=True)
    ]
    tables = (_table(path, rows, reading) for rows in (nodes, edges))
    return GraphTables(next(tables), next(tables), directed=graph.is_directed())


def _parsed(path: Path, text: str) -> Any:
    import networkx

    if len(re.findall(r"<graph[\s>]", text)) > 1:
        raise UserError(f"{path} holds several graphs. Save each in a file of its own.")
    try:
        if text.lstrip().startswith("<"):
            return networkx.parse_graphml(text, force_multigraph=True)
        # Published files repeat edges without saying so.
        graph = networkx.parse_gml(
            re.sub(r"\bgraph\s*\[", r"\g<0> multigraph 1 ", text, count=1), "id"
        )
    except (networkx.NetworkXError, SyntaxError, ValueError, KeyError, TypeError) as error:
        raise UserError(f"{path} is damaged, or is not GraphML or GML: {error}") from error
    labels = {node: str(label) for node, label in graph.nodes(data="label") if label is not None}
    if len(set(labels.values())) < len(graph):
        return graph
    for _, data in graph.nodes(data=True):
        del data["label"]
    return networkx.relabel_nodes(graph, labels)


def _table(path: Path, rows: Sequence[Mapping[str, Any]], reading: Reading) -> Table:
    """What is not one value, such as how a node is drawn, is left out."""
    names = {n: None for row in rows for n, e in row.items() if isinstance(e, str | int | float)}
    columns = {
        name: Cells.of("" if (value := row.get(name)) is None else str(value) for row in rows)
        for name in names
    }
    return Table(path, columns, reading)

"""Open graphs as a model's training data was opened."""

from pathlib import Path

from ...base.errors import UserError
from ...model.encoding import Encoding
from ...model.reading import Syntax
from ..table.encoders import ColumnsEncoder
from ..table.reader import TableReader
from .arrays import is_tu, read_arrays, read_tu
from .graphs import GraphRules, Graphs, GraphTables
from .markup import is_markup, read_markup


def open_source(path: Path, encoding: Encoding, to_predict: bool) -> Graphs:
    reader, rules = TableReader(encoding.reading), GraphRules.of(encoding.reading)
    if (path / rules.edges).is_file():
        reader = reader.expecting({rules.id: Syntax(), **reader.reading.columns})
        graphs = reader.read(path / "graphs.csv") if (path / "graphs.csv").exists() else None
        edges = reader.expecting(rules.edge_syntaxes).read(path / rules.edges)
        tables = GraphTables(reader.read(path / rules.nodes), edges, graphs)
    elif not (found := in_graph_format(path, reader)):
        raise UserError(f"The model reads a graph, but {path} has no {rules.edges}.")
    else:
        tables = found
        tables.edges.syntaxes = rules.edge_syntaxes
    source = Graphs(path, tables, rules)
    for each in encoding.inputs:
        table = source.edge_table if each.layout == "edges" else source.nodes
        table.require(each.column_names())
        source.notes += (
            each.remarks(table) if to_predict and isinstance(each, ColumnsEncoder) else []
        )
    return source


def in_graph_format(path: Path, reader: TableReader) -> GraphTables | None:
    """Such a format says itself which parts are the nodes and the edges."""
    if is_markup(path):
        return read_markup(path, reader.reading)
    return read_tu(path, reader.reading) if is_tu(path) else read_arrays(path, reader)

"""Open graphs as a model's training data was opened."""

from pathlib import Path

from ...base.errors import UserError
from ...model.encoding import Encoding
from ..table.opening import with_inputs
from ..table.reader import TableReader
from .graphs import Graphs, graphs_at


def open_source(path: Path, encoding: Encoding, to_predict: bool) -> Graphs:
    if not (graphs := graphs_at(path, TableReader(encoding.reading))):
        raise UserError(f"The model reads a graph, but {path} has no edges.csv.")
    with_inputs(graphs.nodes, encoding, to_predict)
    return graphs

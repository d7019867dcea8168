"""Open questions for a link model, or its training data again."""

from dataclasses import replace
from pathlib import Path

from ...base.errors import UserError, listed
from ...model.encoding import Encoding
from ...model.reading import Syntax
from ...model.source import Source
from ..graph.graphs import GraphRules
from ..graph.opening import in_graph_format
from ..table.cells import Cells
from ..table.reader import TableReader
from ..table.table import Table
from .encoders import LinksEncoder
from .links import Links
from .questions import Questions, usual_names


def open_source(path: Path, encoding: Encoding, to_predict: bool) -> Source:
    rules, reader = GraphRules.of(encoding.reading), TableReader(encoding.reading)
    graph = next(e for e in encoding.fields.values() if isinstance(e, LinksEncoder)).graph()
    is_folder = path.is_dir() and (path / rules.edges).is_file()
    whole = None if is_folder else in_graph_format(path, reader)
    if to_predict and (is_folder or whole):
        # Given the graph itself, every node is asked about every relation.
        asked = [(node, each) for node in graph.nodes for each in graph.relations or [""]]
        nodes, relations = map(Cells.of, zip(*asked, strict=True))
        columns = {rules.source: nodes} | ({rules.relation: relations} if rules.relation else {})
        return Questions(path, Table(path, columns, reader.reading), rules, graph)
    file = path / rules.edges if is_folder else path
    if to_predict:
        return Questions(path, *_asked_in(file, reader, rules), graph)
    table = whole.edges if whole else reader.expecting(rules.edge_syntaxes).read(file)
    table.require([*filter(None, (rules.source, rules.relation, rules.target))])
    shares = encoding.reading.files["shares"]
    return Links(table, rules, (graph.nodes, graph.relations), graph.features, shares)


def _asked_in(path: Path, reader: TableReader, rules: GraphRules) -> tuple[Table, GraphRules]:
    """The columns have the names of the training data or the usual ones, or else their order."""
    usual = usual_names(rules)
    for each in (usual,) if rules.source.startswith("column ") else (rules, usual):
        names = [*filter(None, (each.source, each.relation, each.target))]
        table = reader.expecting(dict.fromkeys(names, Syntax())).read(path)
        if all(map(table.has, names[:-1])):
            return table, each
    stored, width = list(rules.edge_syntaxes), len(table.columns)
    own = [*filter(None, (rules.source, rules.relation, rules.target))]
    order = stored if width == len(stored) else own
    source, relation, target = (
        f"column {order.index(name) + 1}" if name in order else name
        for name in (rules.source, rules.relation, rules.target)
    )
    if width not in (len(stored), len(names) - 1, len(names)) or not table.has(source):
        raise UserError(
            f"{path} needs the columns {listed(names[:-1])}, and may have {names[-1]!r}."
        )
    return table, replace(rules, source=source, relation=relation, target=target)

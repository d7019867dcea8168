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
    table.require(rules.link_columns)
    shares = encoding.reading.files["shares"]
    return Links(table, rules, (graph.nodes, graph.relations), graph.features, shares)


def _asked_in(path: Path, reader: TableReader, rules: GraphRules) -> tuple[Table, GraphRules]:
    """The columns have the names of the training data or the usual ones, or else their order."""
    usual = usual_names(rules)
    for each in (usual,) if rules.source.startswith("column ") else (rules, usual):
        table = reader.expecting(dict.fromkeys(each.link_columns, Syntax())).read(path)
        has_end = table.has(each.source) or table.has(each.target)
        if has_end and all(map(table.has, each.link_columns[1:-1])):
            return table, each
    for order in list(rules.edge_syntaxes), rules.link_columns, rules.link_columns[:-1]:
        titles = {name: f"column {number}" for number, name in enumerate(order, 1)}
        table = reader.expecting(dict.fromkeys(titles.values(), Syntax())).read(path)
        if table.columns == list(titles.values()):
            source, relation = titles[rules.source], titles.get(rules.relation, "")
            target = titles.get(rules.target, usual.target)
            return table, replace(rules, source=source, relation=relation, target=target)
    *needed, last = usual.link_columns
    raise UserError(f"{path} needs the columns {listed(needed)}, and may have {last!r}.")

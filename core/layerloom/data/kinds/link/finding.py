"""Whether a table is a list of links or of triples, and which column is the relation."""

import re
from dataclasses import replace

from layerloom.data.found import Found
from layerloom.data.kinds.graph import finding
from layerloom.data.kinds.graph.finding import FoundGraph
from layerloom.data.kinds.table.targets import find_column
from layerloom.project.data_settings import GraphOptions
from layerloom.runtime.kinds.graph.graphs import GraphRules, GraphTables
from layerloom.runtime.kinds.table.spelling import name_key
from layerloom.runtime.kinds.table.table import Table

_RELATION = re.compile(
    r"(edge |link )?(relation(ship)?|rel|predicate|property|type|kind|r|p)( id)?"
)
_MOST_COLUMNS = 5


def find_links(found: Found) -> FoundGraph | None:
    """A graph with its nodes; or a lone table that looks the part, or is said to hold links."""
    settings, options = found.settings, found.settings.graph
    if not (graph := found.once(finding.find_graph)):
        if settings.task != "link" and not _may_be_links(found.table):
            return None
        table = finding.read_edges(found, found.path)
        ends = finding.find_ends(table, options)
        if settings.task != "link" and not (ends and _look_like_ends(table, ends)):
            return None
        source, target = ends or _outer_columns(table)
        rules = GraphRules(
            edges="", source=source, target=target, directed=options.directed == "yes"
        )
        graph = FoundGraph(GraphTables(None, table), rules)
    relation = _relation(graph.tables.edges, graph.rules, options)
    return replace(graph, rules=replace(graph.rules, relation=relation))


def _own_columns(table: Table) -> list[str]:
    return [name for name in table.columns if name not in (*table.added, table.parts()[0])]


def _may_be_links(table: Table) -> bool:
    """Cheaply, since every table is asked."""
    names = _own_columns(table)
    if not 2 <= len(names) <= _MOST_COLUMNS or table.recording_column:
        return False
    pairs = [(first, second) for n, first in enumerate(names) for second in names[n + 1 :]]
    if any(map(finding.are_named_as_ends, pairs)):
        return True
    is_listing = names[0] == "column 1" and table.path.suffix.lower() != ".csv"
    return len(names) <= 3 and (is_listing or finding.are_names(table, names[0]))


def _look_like_ends(table: Table, ends: tuple[str, str]) -> bool:
    names = _own_columns(table)
    if not finding.are_alike(table, ends):
        return False
    if finding.are_named_as_ends(ends):
        return True
    if finding.are_names(table, ends[0]):
        # Two teams and a result are a table; a relation stands between its ends, or has no header.
        return len(names) == 2 or ends == _outer_columns(table) or names[0] == "column 1"
    return len(names) == 2 and not any((table.numbers(end).values % 1).any() for end in ends)


def _outer_columns(table: Table) -> tuple[str, str]:
    names = _own_columns(table)
    is_triple = len(names) == 3 and finding.are_names(table, names[2])
    return (names[0], names[2]) if is_triple else finding.first_two(table)


def _relation(table: Table, rules: GraphRules, options: GraphOptions) -> str:
    if options.relation:
        return "" if options.relation == "none" else find_column(table, options.relation)
    names = _own_columns(table)
    others = [name for name in names if name not in (rules.source, rules.target)]
    named = [name for name in others if _RELATION.fullmatch(name_key(name))]
    # Gephi's column Type says only Directed or Undirected.
    named = [name for name in named if table.cells(name).written.values[1:]]
    is_triple = len(others) == 1 and (names[1] == others[0] or finding.are_names(table, others[0]))
    if named or not is_triple:
        return next(iter(named), "")
    return others[0] if names[1] == others[0] or table.cells(others[0]).written.values[1:] else ""

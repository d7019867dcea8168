"""Whether a table is a list of links or of triples, and which column is the relation."""

import re
from dataclasses import replace
from itertools import combinations, islice

from layerloom.data.found import Found
from layerloom.data.kinds.graph import finding
from layerloom.data.kinds.graph.finding import FoundGraph
from layerloom.data.kinds.table.dates import holds_dates
from layerloom.data.kinds.table.numbers import holds_numbers
from layerloom.data.kinds.table.targets import find_column
from layerloom.project.data_settings import GraphOptions
from layerloom.runtime.base.errors import UserError
from layerloom.runtime.base.folders import ending_in
from layerloom.runtime.kinds.graph.graphs import GraphRules, GraphTables
from layerloom.runtime.kinds.table.formats.folders import TEXT_SUFFIXES
from layerloom.runtime.kinds.table.spelling import name_key
from layerloom.runtime.kinds.table.table import Table

_RELATION = re.compile(
    r"(edge |link )?(relation(ship)?|rel|predicate|property|type|kind|r|p)( id)?"
)
_OTHERS = (".nt", ".parquet", ".xlsx", ".xls", ".ods")
_MOST_COLUMNS, _MOST_FILES, _FEWEST_OF_A_KIND = 5, 10, 20


def find_links(found: Found) -> FoundGraph | None:
    """A graph with its nodes; or a lone table that looks the part, or is said to hold links."""
    settings, options = found.settings, found.settings.graph
    if not (graph := found.once(finding.find_graph)):
        is_listing = found.path.suffix.lower() in finding.EDGE_SUFFIXES
        is_meant = settings.task == "link" or is_listing
        if not (is_meant or _may_be_links(found)):
            return None
        table = finding.read_edges(found, found.path)
        if not (is_meant or _own_columns(table)[1:]):
            return None
        ends = finding.find_ends(table, options) or _outer_columns(table)
        ends = finding.first_two(table) if is_listing and not options.source else ends
        if not (is_meant or _look_like_ends(table, ends)):
            return None
        source, target = ends
        rules = GraphRules(
            edges="", source=source, target=target, directed=options.directed == "yes"
        )
        graph = FoundGraph(GraphTables(None, table), rules)
    relation = _relation(graph.tables.edges, graph.rules, options)
    is_undirected = {"no": True, "yes": False}.get(options.directed, graph.tables.directed is False)
    rules = replace(graph.rules, relation=relation, symmetric=bool(relation) and is_undirected)
    if options.ends == "two kinds":
        if graph.tables.nodes:
            raise UserError("With a table of nodes, give every node an id of its own.")
        rules = replace(rules, end_kinds=[rules.source, rules.target])
    return replace(graph, rules=rules)


def _own_columns(table: Table) -> list[str]:
    """After a triple, a column that never varies says nothing, as the full stops of N-Triples."""
    others = {*table.added, table.parts()[0]}
    names = [name for name in table.columns if name not in others]
    return names[:3] + [name for name in names[3:] if table.cells(name).written.values[1:]]


def _may_be_links(found: Found) -> bool:
    """Cheaply, since all data is asked."""
    paths = list(islice(found.path.iterdir(), _MOST_FILES + 1)) if found.path.is_dir() else []
    tables = ending_in([each.name for each in paths or [found.path]], (*TEXT_SUFFIXES, *_OTHERS))
    has_folders = any(each.is_dir() and each.suffix != ".runs" for each in paths)
    if not tables or paths[_MOST_FILES:] or has_folders:
        return False
    try:
        table = found.table
    except UserError:  # Another kind of data may read it, or will say why it cannot.
        return False
    names = _own_columns(table)
    if not 0 < len(names) <= _MOST_COLUMNS or table.recording_column:
        return False
    if not names[1:]:  # Spaces may part the names.
        rows = (each.removesuffix(" .") for each in table.cells(names[0]).text.values[:200])
        return {len(each.split()) for each in rows} in ({2}, {3})
    if any(map(finding.are_named_as_ends, combinations(names, 2))):
        return True
    is_listing = names[0] == "column 1" and table.path.suffix.lower() != ".csv"
    return len(names) <= 3 and (is_listing or finding.are_names(table, names[0]))


def _look_like_ends(table: Table, ends: tuple[str, str]) -> bool:
    names, is_alike = _own_columns(table), finding.are_alike(table, ends)
    others = [name for name in names if name not in ends]
    is_counted = holds_numbers(table, ends[0]) or holds_dates(table, ends[0])
    if others and is_counted and name_key(ends[0]) == "start":
        return False  # A span, as of time, often starts where another ends.
    if finding.are_named_as_ends(ends):
        return is_alike or (len(others) == 1 and bool(_RELATION.fullmatch(name_key(others[0]))))
    if not all(finding.are_names(table, end) for end in ends):
        return (
            is_alike and not others and not any((table.numbers(e).values % 1).any() for e in ends)
        )
    if is_alike:
        # Two teams and a result are a table; a relation stands between its ends, or has no header.
        return not others or ends == _outer_columns(table) or names[0] == "column 1"
    # Heads may be of another kind than tails, as drugs and diseases are.
    if others != ["column 2"] or not finding.are_names(table, others[0]):
        return False
    heads, relations, tails = (len(table.cells(name).written.values) for name in names)
    return min(heads, tails) >= max(_FEWEST_OF_A_KIND, 2 * relations)


def _outer_columns(table: Table) -> tuple[str, str]:
    names = _own_columns(table)
    is_triple = len(names) == 3 and finding.are_names(table, names[2])
    return (names[0], names[2]) if is_triple else finding.first_two(table)


def _may_name_relations(table: Table, name: str) -> bool:
    is_few = len(table.cells(name).written.values) < table.count / 2
    return is_few and finding.are_names(table, name) and not holds_dates(table, name)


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
        # Triples may go on with a date or a confidence.
        is_between = names[:3:2] == [rules.source, rules.target]
        is_relation = is_between and _may_name_relations(table, names[1])
        return next(iter(named), names[1] if is_relation else "")
    return others[0] if names[1] == others[0] or table.cells(others[0]).written.values[1:] else ""

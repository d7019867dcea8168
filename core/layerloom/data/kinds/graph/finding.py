"""Which files hold a graph's nodes and edges, and which columns its ids and ends."""

import os
import re
from dataclasses import dataclass, replace
from itertools import combinations
from pathlib import Path

from layerloom.data.advice.notes import Guess, Question, answer
from layerloom.data.found import Found
from layerloom.data.kinds.table.targets import find_column
from layerloom.project.data_settings import GraphOptions
from layerloom.runtime.base.errors import UserError, listed
from layerloom.runtime.kinds.graph.graphs import GraphRules, GraphTables
from layerloom.runtime.kinds.graph.opening import in_graph_format
from layerloom.runtime.kinds.table.formats.folders import parts_among, tables_among
from layerloom.runtime.kinds.table.spelling import name_key
from layerloom.runtime.kinds.table.table import Table
from layerloom.runtime.model.reading import Reading

_EDGE_FILE = re.compile(r"(?i)(\b|_)(edge|links|cites|citations|connections|relationships|ties)")
_NODE_FILE = re.compile(r"(?i)node|vert(ex|ices)|label|feature")
EDGE_SUFFIXES = (".edges", ".edgelist", ".cites")
_NAMED = "( ?(node|id|name|entity))*"
_SOURCE = re.compile(f"(source|src|from|head|subject|sender|origin|start|citing|u|h){_NAMED}")
_TARGET = re.compile(f"(target|dst|dest(ination)?|to|tail|object|receiver|end|cited|v|t){_NAMED}")
_MOST_FILES, _MOST_COLUMNS, _FEWEST_NODES = 4, 6, 8


@dataclass(frozen=True)
class FoundGraph:
    tables: GraphTables
    rules: GraphRules


def find_graph(found: Found) -> FoundGraph | None:
    """A file in a format for graphs, or a folder with a table of edges."""
    options = found.settings.graph
    if not (graph := _in_folder(found) if found.path.is_dir() else None):
        if not (tables := in_graph_format(found.path, found.reader)):
            return None
        graph = FoundGraph(tables, GraphRules())
    directed = {"yes": True, "no": False}.get(options.directed, bool(graph.tables.directed))
    return replace(graph, rules=replace(graph.rules, directed=directed))


def _in_folder(found: Found) -> FoundGraph | None:
    options, folder, files = found.settings.graph, found.path, sorted(os.listdir(found.path))
    files = [name for name in files if not name.startswith((".", "~$"))]
    if absent := [name for name in (options.edges, options.nodes) if name and name not in files]:
        raise UserError(f"{folder} has no file {absent[0]!r}, only {listed(files)}.")
    names = tables_among(files) + [name for name in files if name.endswith(EDGE_SUFFIXES)]
    names = [n for n in names if n != "graphs.csv" and not n.endswith(("npy", "npz"))]
    is_few = len(files) <= 3 * _MOST_FILES and len(names) <= _MOST_FILES
    named = [name for name in names if _EDGE_FILE.search(name)] if is_few else []
    if stated := options.edges or ("edges.csv" if "edges.csv" in files else ""):
        named = [stated]
    elif not is_few or parts_among(names) or any(name.endswith("_A.txt") for name in names):
        return None
    for edges in named or (names if len(names) == 2 else []):
        others = [options.nodes] if options.nodes else [name for name in names if name != edges]
        others.sort(key=lambda name: (name != "nodes.csv", not _NODE_FILE.search(name)))
        try:
            if graph := _of_files(
                found, edges, others, is_stated=bool(stated), is_named=bool(named)
            ):
                return graph
        except UserError:
            if stated:
                raise
    return None


def _of_files(
    found: Found, edge_file: str, others: list[str], *, is_stated: bool, is_named: bool
) -> FoundGraph | None:
    folder, options = found.path, found.settings.graph
    edges = read_edges(found, folder / edge_file)
    ends = find_ends(edges, options) or (first_two(edges) if is_stated else None)
    if not ends:
        return None
    rules = GraphRules(edges=edge_file, source=ends[0], target=ends[1])
    in_edges = {name for end in ends for name in edges.cells(end).written.values}
    for node_file in others[:_MOST_FILES]:
        nodes = found.reader.read(folder / node_file)
        is_meant = node_file in (options.nodes, "nodes.csv")
        if id := _id_column(nodes, in_edges, is_meant):
            if not (is_named or are_named_as_ends(ends) or are_names(edges, ends[0])):
                # Any two columns of counts may happen to lie among another table's row numbers.
                if not in_edges <= set(nodes.cells(id).written.values) or _is_one_table(found):
                    return None
                edges.notes.append(_if_edges(edge_file, ends, node_file, id))
            graphs = folder / "graphs.csv"
            tables = GraphTables(
                nodes, edges, found.reader.read(graphs) if graphs.exists() else None
            )
            if (edge_file, node_file) != ("edges.csv", "nodes.csv"):
                edges.notes.append(f"The nodes are in {node_file}, and the edges in {edge_file}.")
            if unused := [name for name in others if name != node_file]:
                edges.notes.append(f"Not used: {listed(unused)}.")
            return FoundGraph(tables, replace(rules, nodes=node_file, id=id))
    return FoundGraph(GraphTables(None, edges), rules) if is_stated else None


def _is_one_table(found: Found) -> bool:
    try:
        return found.table is not None
    except UserError:
        return False


def _if_edges(edge_file: str, ends: tuple[str, str], node_file: str, id: str) -> Question:
    text = (
        f"Does each row of {edge_file} link two rows of {node_file}, whose {id!r} it gives as "
        f"{ends[0]!r} and {ends[1]!r}? If not, choose one of the two files as the data."
    )
    return Question(text, answer("Yes, they are a graph", f"graph.edges={edge_file}"), blocks=True)


def _id_column(nodes: Table, in_edges: set[str], is_meant: bool) -> str:
    """The column of distinct values that has most of the edges' ends."""
    if is_meant and nodes.has("id"):
        return nodes.find("id")
    shared = {
        name: len(in_edges.intersection(ids))
        for name in nodes.columns[:_MOST_COLUMNS]
        if len(ids := nodes.cells(name).written.values) == nodes.count
    }
    best = max(shared, key=shared.__getitem__, default="")
    if best and shared[best] > min(nodes.count, len(in_edges)) / 2:
        return best
    if is_meant:
        raise UserError(f"{nodes.path} needs a column with the ids that the edges use, once each.")
    return ""


def read_edges(found: Found, path: Path) -> Table:
    """Among names alone, only the names themselves show whether the first row is a header."""
    reader = found.reader.expecting({})
    table = reader.read(path)
    if len(table.columns) - len(table.added) == 1 and reader.settings.file.delimiter == "auto":
        reader.settings = reader.settings.replace(
            file=reader.settings.file.replace(delimiter="spaces")
        )
        table = reader.read(path)
    if reader.settings.file.header == "auto" and has_data_for_header(table):
        reader.settings = reader.settings.replace(file=reader.settings.file.replace(header="no"))
        table = reader.read(path)
        undo = answer("It names the columns", "file.header=yes")
        table.notes.append(Guess("The first row is a link, so the columns are numbered.", undo))
    return table


def has_data_for_header(table: Table) -> bool:
    names = [name for name in table.columns[:_MOST_COLUMNS] if name not in table.added]
    return any(not set(names).isdisjoint(table.cells(name).text.values) for name in names)


def find_ends(table: Table, options: GraphOptions) -> tuple[str, str] | None:
    """Those that the user chose, or that are named so, or that share most of their values."""
    if options.source or options.target:
        if not (options.source and options.target) or options.source == options.target:
            raise UserError("Name two columns, as graph.source and graph.target.")
        return find_column(table, options.source), find_column(table, options.target)
    sources, targets = (
        [name for name in table.columns if pattern.fullmatch(name_key(name))]
        for pattern in (_SOURCE, _TARGET)
    )
    if sources and targets:
        return sources[0], targets[0]
    pairs = list(
        combinations([n for n in table.columns[:_MOST_COLUMNS] if n not in table.added], 2)
    )
    best = max(pairs, key=lambda pair: shared_values(table, pair)[0], default=None)
    return best if best and are_alike(table, best) else None


def first_two(table: Table) -> tuple[str, str]:
    if len(names := [name for name in table.columns if name not in table.added]) < 2:
        raise UserError(f"{table.path} needs two columns, for the two ends of each edge.")
    return names[0], names[1]


def shared_values(table: Table, pair: tuple[str, str]) -> tuple[int, int]:
    """How many values both columns have, and how many the less varied one has."""
    first, second = (table.cells(name).written.values for name in pair)
    return len(set(first).intersection(second)), min(len(first), len(second))


def are_alike(table: Table, pair: tuple[str, str]) -> bool:
    shared, fewest = shared_values(table, pair)
    return shared >= max(_FEWEST_NODES, fewest / 5)


def are_named_as_ends(pair: tuple[str, str]) -> bool:
    return bool(_SOURCE.fullmatch(name_key(pair[0])) and _TARGET.fullmatch(name_key(pair[1])))


def are_names(table: Table, column: str) -> bool:
    return bool(table.numbers(column).unreadable.mean() > 0.5)


def stored_columns(table: Table, used: list[str]) -> dict[str, dict[str, object]]:
    """The syntax of the columns that are used. Without a header, all are needed to count them."""
    is_numbered = table.columns[0] == "column 1"
    kept = [n for n in table.columns if n in used or (is_numbered and n not in table.added)]
    return dict(Reading(columns={name: table.syntax(name) for name in kept}).to_json()["columns"])

"""What a list of links leaves open, as questions."""

from layerloom.data.advice.notes import Question, answer
from layerloom.data.kinds.graph.finding import FoundGraph, are_named_as_ends, are_names
from layerloom.data.kinds.graph.kind import WEIGHTS
from layerloom.data.kinds.table.choices import chosen_roles
from layerloom.project.data_settings import DataSettings
from layerloom.runtime.kinds.table.spelling import label_key
from layerloom.runtime.kinds.table.table import Table

_NO_LINK = ("0", "-1", "false", "no")


def questions_about(graph: FoundGraph, settings: DataSettings) -> list[str]:
    edges, used = graph.tables.edges, graph.rules.link_columns
    settled = {*used, *edges.added, edges.parts()[0], *chosen_roles(edges.columns, settings)}
    others = [name for name in edges.columns if name not in settled]
    questions = _if_of_two_kinds(graph) if settings.graph.ends == "auto" else []
    if not graph.rules.edges and settings.task == "auto":
        questions += _if_measured(graph, others)
    if labelled := _if_labelled(edges, others):
        return questions + labelled
    if len(others) == 1 and not (graph.rules.relation or settings.graph.relation):
        questions += _if_relation(edges, others[0])
    return questions


def _if_of_two_kinds(graph: FoundGraph) -> list[str]:
    """Users and items are each numbered from 1, and nothing in the numbers shows it."""
    edges, ends = graph.tables.edges, (graph.rules.source, graph.rules.target)
    if graph.tables.nodes or are_named_as_ends(ends) or any(are_names(edges, e) for e in ends):
        return []
    sources, targets = (edges.cells(end).written.values for end in ends)
    if (shared := next(filter(set(targets).__contains__, sources), None)) is None:
        return []
    text = f"Is {shared} in {ends[0]!r} the same thing as {shared} in {ends[1]!r}?"
    same = answer("Yes, as with two friends", "graph.ends=one kind")
    other = answer("No, as with a user and a film", "graph.ends=two kinds")
    return [Question(text, same, other, blocks=True)]


def _if_measured(graph: FoundGraph, others: list[str]) -> list[str]:
    """A solute, a solvent and a solubility look just like an edge and its weight."""
    rules = graph.rules
    is_plain = rules.relation or are_named_as_ends((rules.source, rules.target))
    if is_plain or not others or others[-1].lower() in WEIGHTS:
        return []
    text = f"Predict {others[-1]!r}, or which {rules.source!r} and {rules.target!r} are linked?"
    column = answer(f"Predict {others[-1]!r}", f"target={others[-1]}")
    return [Question(text, column, answer("Find missing links", "task=link"), blocks=True)]


def _if_labelled(edges: Table, others: list[str]) -> list[str]:
    """Pairs often come with a column that says which of them are linked."""
    for name in others:
        labels = edges.labels(name).values
        if len(labels) == 2 and (no := [e for e in labels if label_key(e).lower() in _NO_LINK]):
            text = (
                f"Are the rows with {no[0]} in {name!r} links too? For now they are. If they are "
                "pairs without a link, remove them from the file."
            )
            return [Question(text, answer("Every row is a link", f"roles.{name}=ignore"))]
    return []


def _if_relation(edges: Table, name: str) -> list[str]:
    """Numbered relations look just like weights."""
    values = edges.cells(name).written.values
    if not (all(map(str.isdigit, values)) and 1 < len(values) < edges.count / 2):
        return []
    text = f"Does {name!r} say what kind of link each row is? For now it is not used."
    yes = answer("It is the relation", f"graph.relation={name}")
    return [Question(text, yes, answer("Leave it out", "graph.relation=none"))]

"""What a link model is asked, and its likeliest answers among the links that it does not know."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from ...base.errors import Caution, counted, listed
from ...model.source import Array, Outputs
from ..graph.graphs import GraphRules
from ..table.table import Table
from .links import Asking, KnownGraph, Tails, numbered, on_own_side

LISTED = 10  # answers to each question


def usual_names(rules: GraphRules) -> GraphRules:
    if rules.relation:
        return replace(rules, source="head", relation="relation", target="tail")
    return replace(rules, source="source", target="target")


class Questions(Asking):
    """Each row gives a head or a tail, and asks for the other; or gives both, to be ranked."""

    def __init__(self, path: Path, table: Table, rules: GraphRules, graph: KnownGraph) -> None:
        links = numbered(table, rules, graph.nodes, graph.relations)
        asks_head = links[:, 0] == -1
        questions = np.where(asks_head[:, None], graph.both_ways(links)[len(links) :], links)
        is_lost = (links == -2).any(1) | (links[:, 1] < 0) | (questions[:, 0] < 0)
        questions[is_lost] = 0, 0, -1
        super().__init__(path, graph, questions)
        self.table, self.notes = table, table.notes
        cells = [
            table.cells(name).written.texts() if name and table.has(name) else [""] * table.count
            for name in (rules.source, rules.relation, rules.target)
        ]
        usual = usual_names(rules)
        titles = usual.source, usual.relation, usual.target
        self.keys = {title: each for title, each in zip(titles, cells, strict=True) if title}
        lacking = f"it needs a {usual.source} or a {usual.target}"
        lacking += ", and a relation" if rules.relation else ""
        for row in np.flatnonzero(is_lost).tolist():
            names = [each[row] for each, code in zip(cells, links[row], strict=True) if code == -2]
            self.lost[row] = f"{listed(names)} is not in the graph" if names else lacking
        if unknown := [f"row {table.file_rows[r] + 1}: {why}" for r, why in self.lost.items()]:
            text = f"No answer for {counted(len(unknown), 'row')}"
            self.notes.append(Caution(f"{text} ({'; '.join(unknown[:5])})."))
        self._known = graph.both_ways(graph.links)
        self._tails = Tails(self._known)

    def pooled(self, outputs: Outputs) -> Outputs:
        return ((rows, [self.likeliest(rows, each) for each in scores]) for rows, scores in outputs)

    def likeliest(self, rows: Array, scores: Array) -> Array:
        """For each row: some nodes, their probabilities, and the rank of the node that it gives.

        A probability is a node's share among those that are not yet linked. What is lacking is NaN.
        """
        questions, each = self.questions[rows], np.arange(len(rows))
        given, open_ones = scores[each, questions[:, 2]][:, None], scores.astype(float)
        asking, links = self._tails.of(questions)
        open_ones[asking, self._known[links, 2]] = -np.inf
        open_ones[on_own_side(self.graph.sides, questions[:, 0])] = -np.inf
        if not self.graph.relations:
            open_ones[each, questions[:, 0]] = -np.inf
        count = min(LISTED, scores.shape[1])
        best = np.sort(np.argpartition(-open_ones, count - 1, axis=1)[:, :count])
        best = best[each[:, None], np.argsort(-open_ones[each[:, None], best], kind="stable")]
        with np.errstate(invalid="ignore"):
            shares = np.exp(open_ones - open_ones.max(1, keepdims=True))
            shares = shares[each[:, None], best] / shares.sum(1, keepdims=True)
        is_open = np.isfinite(open_ones[each[:, None], best])
        open_ones[each, questions[:, 2]] = -np.inf
        ranks = 1 + (open_ones > given).sum(1) + (open_ones == given).sum(1) / 2
        ranks[questions[:, 2] < 0] = np.nan
        return np.hstack([*np.where(is_open, [best, shares], np.nan), ranks[:, None]])

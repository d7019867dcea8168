"""The scores within each value of a column."""

from collections.abc import Iterator

import numpy as np

from layerloom.data.builtin.origins import located
from layerloom.data.kinds.table.targets import find_column
from layerloom.figures.kinds import Table, format_number
from layerloom.inspection.probed_network import ProbedNetwork
from layerloom.results.wording import format_score, metric_label
from layerloom.runtime.kinds.table import table as tables
from layerloom.runtime.model.source import Array
from layerloom.scoring.evaluation import Evaluation, interval_within

_MOST_GROUPS, _MOST_LEVELS, _PARTS = 30, 12, 4


def scores_by(probed: ProbedNetwork, evaluation: Evaluation, typed: str) -> Table:
    """Any column will do, whether or not the network reads it."""
    data = probed.session.network.project.data
    assert data
    with located(data.origin) as path:
        table = probed.dataset.encoding.open(path).table
        column = find_column(table, typed)
        groups = [each for each in _groups(table, column, evaluation.rows) if each[1].any()]
    first, *others = names = list(evaluation.scores())[1:]
    rows = []
    for title, members in groups[:_MOST_GROUPS]:
        scores = evaluation.scores(members.astype(int))
        cells = [format_score(n, scores[n]) if np.isfinite(scores[n]) else "–" for n in names]
        ends = interval_within(evaluation, members) or ()
        span = " – ".join(format_score(first, end) for end in ends)
        rows.append([title, f"{members.sum():,}", cells[0], span, *cells[1:]])
    header = [column, "samples", metric_label(first), "95% interval", *map(metric_label, others)]
    caption = f"the {_MOST_GROUPS} largest groups" if len(groups) > _MOST_GROUPS else ""
    return Table(f"Scores by {column}", caption, header, rows)


def _groups(table: tables.Table, column: str, rows: Array) -> Iterator[tuple[str, Array]]:
    """Each value, the commonest first; of many numbers, the quartiles."""
    labels, numbers = table.labels(column), table.numbers(column)
    codes, values = labels.codes[rows], numbers.values[rows]
    is_known = ~np.isnan(values)
    if len(labels.values) > _MOST_LEVELS and is_known.any() and not numbers.unreadable.any():
        edges = np.unique(np.quantile(values[is_known], np.linspace(0, 1, _PARTS + 1)))
        parts, ends = np.searchsorted(edges[1:], values), _told_apart(edges)
        for index, (low, high) in enumerate(zip(ends, ends[1:] or ends, strict=False)):
            yield f"{low} to {high}", is_known & (parts == index)
        yield "missing", ~is_known
        return
    for code in np.argsort(-np.bincount(codes[codes >= 0]), kind="stable")[: _MOST_GROUPS + 1]:
        yield labels.values[code], codes == code
    yield "missing", codes < 0


def _told_apart(numbers: Array) -> list[str]:
    """With as many digits as it takes."""
    texts = [format_number(each) for each in numbers]
    for digits in range(4, 18):
        if len(set(texts)) == len(texts):
            break
        texts = [f"{each:,.{digits}g}".replace("-", "−") for each in numbers]
    return texts

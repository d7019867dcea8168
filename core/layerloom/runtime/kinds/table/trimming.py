"""From what a file holds to the table in it: its columns' names, and its rows of data alone."""

import re
from collections.abc import Sequence

import numpy as np

from ...base.errors import counted, listed
from ...model.source import Array
from . import spelling as cells
from .cells import Stored
from .layout import Layout

_FOOTER_ROWS = 20
_MOST_ROWS_WITH_SUBTOTALS = 100_000
_SUMMARY = re.compile(
    r"(?i)((grand |sub-?|column |overall )?(totals?|sum|mean|average)|avg|median|st\.? ?d(ev)?"
    r"|std\.? ?(dev|err|error)|standard (deviation|error)|variance|minimum|maximum)\.?:?"
)
# These are codes and names too, so they count only beside the others or below an empty row.
_SHORT_SUMMARY = re.compile(r"(?i)(s\.?d|s\.?e(\.?m)?|n|min|max|count|range|var|%?(cv|rsd)%?)\.?:?")


def rows_of_data(layout: Layout, columns: list[Stored], notes: list[str]) -> Array:
    """Whether each row is data, and not empty, a repeat of the header, or a note or total below."""
    kept = np.ones(len(columns[0].values), bool)
    blank = np.flatnonzero(~columns[0].filled())
    for column in columns[1:]:
        blank = blank[~column.filled(blank)]
    if layout.width == 1:  # An empty line is then a missing value, unless none follows it.
        blank = blank[blank == np.arange(len(kept) - len(blank), len(kept))]
    if len(blank):
        kept[blank] = False
        notes.append(f"Skipped {counted(len(blank), 'empty row')}, from row {blank[0] + 1} on.")
    if repeats := _header_repeats(layout.header or [], columns):
        kept[repeats] = False
        notes.append(f"Skipped {counted(len(repeats), 'repeat')} of the header.")
    ending = _ending(layout, columns, kept)
    summaries = {row: label for row, label in ending.items() if label} | _subtotals(columns)
    kept[[*ending, *summaries]], footers = False, sum(not label for label in ending.values())
    if summaries:
        labels = list(dict.fromkeys(summaries[row] for row in sorted(summaries)))
        notes.append(f"Skipped {counted(len(summaries), 'summary row')}: {listed(labels)}.")
    for count, place in ((layout.titles, "above"), (footers, "below")):
        if count:
            notes.append(f"Skipped {counted(count, 'line')} of notes {place} the table.")
    return kept


def name_columns(
    header: list[str] | None, columns: list[Stored], known: Sequence[str], targets: Sequence[str]
) -> dict[str, Stored]:
    """`known` lists the columns that a model was trained on, and `targets` may be absent."""
    titles = (header or []) + [""] * (len(columns) - len(header or []))
    used = [(n, c) for n, c in zip(titles, columns, strict=True) if n or c.filled().any()]
    if header is None:
        for names in (known, [name for name in known if name not in targets]):
            for candidates in (columns, [column for _, column in used]):
                if len(names) == len(candidates):
                    return dict(zip(names, candidates, strict=True))
    named: dict[str, Stored] = {}
    for number, (title, column) in enumerate(used, 1):
        name = title or f"column {number}"
        named[f"{name} ({number})" if name in named else name] = column
    return named


def _header_repeats(header: list[str], columns: list[Stored]) -> list[int]:
    for name, column in zip(header, columns, strict=False):
        if name and not cells.fitting_marks(name):
            if not (column.text and name in column.text.values):
                return []
            rows = np.flatnonzero(column.text.codes == column.text.values.index(name)).tolist()
            return [r for r in rows if [each.at(r) for each in columns[: len(header)]] == header]
    return []


def _ending(layout: Layout, columns: list[Stored], kept: Array) -> dict[int, str]:
    """The rows below the data, each with its label if it is a summary and not a note."""
    found: dict[int, str] = {}
    certain = 0
    for row in np.flatnonzero(kept)[::-1][: _FOOTER_ROWS * (layout.width > 1)].tolist():
        values = [column.at(row) for column in columns]
        label = next(filter(None, values), "")
        position = values.index(label)
        above = [each[position] for each in layout.sample if position < len(each)]
        if not label or above.count(label) > 1 or cells.fitting_marks(label):
            break
        if _SUMMARY.fullmatch(label) or _SHORT_SUMMARY.fullmatch(label):
            found[row] = label
        elif _is_note(list(filter(None, values)), layout):
            found[row] = ""
        else:
            break
        if not _SHORT_SUMMARY.fullmatch(label) or (row and not kept[row - 1]):
            certain = len(found)
    has_summary = any(map(_SUMMARY.fullmatch, found.values()))
    return found if has_summary else dict(list(found.items())[:certain])


def _subtotals(columns: list[Stored]) -> dict[int, str]:
    """Rows such as Mean anywhere in a first column that otherwise names or numbers each row."""
    first, text = columns[0], columns[0].text
    if not text or len(columns) < 2 or len(text.codes) > _MOST_ROWS_WITH_SUBTOTALS:
        return {}
    if not (codes := [n for n, label in enumerate(text.values) if _SUMMARY.fullmatch(label)]):
        return {}
    codes += [n for n, label in enumerate(text.values) if _SHORT_SUMMARY.fullmatch(label)]
    rows = np.flatnonzero(np.isin(text.codes, codes))
    named = np.count_nonzero(text.codes >= 0) - len(rows)
    is_rare = len(rows) < np.count_nonzero(first.filled()) / 2
    if not is_rare or len(text.values) - len(codes) < 0.9 * named:
        return {}
    sure = {row for row in rows.tolist() if _SUMMARY.fullmatch(text.at(row))}
    for row in rows.tolist():
        sure |= {row} if row - 1 in sure else set()
    return {row: text.at(row) for row in sure}


def _is_note(filled: list[str], layout: Layout) -> bool:
    usual = np.median([sum(map(bool, each)) for each in layout.sample])
    is_short = len(filled) <= max(1, layout.width // 4) and len(filled) < usual
    return bool(is_short and (" " in filled[0] or filled[0][0] in "#*(`"))

"""From what a file holds to the table in it: its columns' names, and its rows of data alone."""

from collections.abc import Sequence

import numpy as np

from . import cells
from .errors import counted
from .source import Array
from .stored import Stored
from .table_layout import Layout

_FOOTER_ROWS = 20


def rows_of_data(layout: Layout, columns: list[Stored], notes: list[str]) -> Array:
    """Whether each row is data, and not empty, a repeat of the header, or a note or total below."""
    kept = np.ones(len(columns[0].values), bool)
    blank = np.flatnonzero(~columns[0].filled())
    for column in columns[1:]:
        blank = blank[~column.filled(blank)]
    trailing = blank == np.arange(len(kept) - len(blank), len(kept))
    kept[blank[trailing]] = False
    # In a table of one column an empty line is a row with a missing value.
    if layout.width > 1 and len(gaps := blank[~trailing]):
        kept[gaps] = False
        notes.append(f"Skipped {counted(len(gaps), 'empty row')}, from row {gaps[0] + 1} on.")
    if repeats := _header_repeats(layout.header or [], columns):
        kept[repeats] = False
        notes.append(f"Skipped {counted(len(repeats), 'repeat')} of the header.")
    footers = 0
    for row in np.flatnonzero(kept)[::-1][:_FOOTER_ROWS]:
        if not _is_footer([column.at(row) for column in columns], layout):
            break
        kept[row], footers = False, footers + 1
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


def _is_footer(row: list[str], layout: Layout) -> bool:
    filled = [cell for cell in row if cell]
    if not filled:
        return False
    position = row.index(filled[0])
    above = [each[position] for each in layout.sample if position < len(each)]
    if layout.width == 1 or above.count(filled[0]) > 1 or cells.fitting_marks(filled[0]):
        return False
    is_total = filled[0].lower().rstrip(":") in ("total", "totals", "sum", "grand total")
    usual = np.median([sum(map(bool, each)) for each in layout.sample])
    is_short = len(filled) <= max(1, layout.width // 4) and len(filled) < usual
    return is_total or bool(is_short and (" " in filled[0] or filled[0][0] in "#*(`"))

"""Which of a table's first rows name its columns, and which are titles, settings or units."""

import re
from collections import Counter
from dataclasses import dataclass, field
from itertools import zip_longest

import numpy as np

from layerloom.runtime.base.errors import Caution
from layerloom.runtime.kinds.table.delimited import Row, commonest, has_row_names
from layerloom.runtime.kinds.table.spelling import fitting_marks, has_value, name_key, number_in
from layerloom.runtime.model.source import Array

_COMMENT = re.compile(r"[#%]+( |$)")


@dataclass(frozen=True)
class Header:
    names: list[str] | None
    body: int  # the first row of data
    titles: int  # how many of the rows above it give no names
    notes: list[str] = field(default_factory=list)


def find_header(rows: list[Row], wanted: set[str], present: bool | None) -> Header:
    """`wanted` has the keys of names that a header would hold."""
    start = _first_table_row(rows)
    seems_present = _is_header(rows[start].cells, [row.cells for row in rows[start + 1 :]])
    if present is False or not (present or seems_present):
        guess = Header(None, start, start)
    else:
        guess = header_at(rows, start)
    named = max(range(len(rows)), key=lambda index: matches(rows[index].cells, wanted))
    is_better = matches(rows[named].cells, wanted) > matches(guess.names or [], wanted)
    return header_at(rows, named) if is_better and present is not False else guess


def header_at(rows: list[Row], start: int) -> Header:
    """With the groups above it, or the further names below it."""
    cells, titles, body = [row.cells for row in rows], start, start + 1
    names = _uncommented(cells[start], cells[body:])
    is_grouped = start and _repeats(names) and not _follows_blank(rows, start)
    if is_grouped and not _repeats(joined := _joined(cells[start - 1], names)):
        names, titles = joined, titles - 1
    # Units that add nothing to the names are skipped with the other rows.
    if _is_units(cells[body:]):
        below = cells[body]
        if _repeats(names) or any(b and not a for a, b in zip(names[1:], below[1:], strict=False)):
            names, body = _joined(names, below), body + 1
            if not names[0] and any(cells[body][:1]) and not any(cells[body][1:]):
                names = [cells[body][0], *names[1:]]  # pandas names the index on a row of its own.
    names, notes = _aligned(names, cells[body:])
    return Header(names, body, titles, notes)


def matches(cells: list[str], wanted: set[str]) -> int:
    found = wanted.intersection(map(name_key, cells)) if wanted else set()
    # A name such as "0" also occurs as a value, so numbers count only if all are there.
    return len(found) if found == wanted else sum(not fitting_marks(name) for name in found)


def may_be_data(names: list[str], body: list[list[str]]) -> bool:
    """Above texts that do not recur, as in pairs of sentences, nothing proves a header."""
    columns = [below for _, below in _columns(names, body)]
    return len(columns) > 1 and not any(is_numeric(each) or _recur(each) for each in columns)


def _recur(cells: list[str]) -> bool:
    return len(set(cells)) <= len(cells) / 4


def is_numeric(cells: list[str]) -> bool:
    return sum(bool(fitting_marks(cell)) for cell in cells[:30]) > 0.8 * len(cells[:30])


def _filled(row: Row) -> int:
    return sum(map(bool, row.cells))


def _follows_blank(rows: list[Row], index: int) -> bool:
    return index > 0 and rows[index - 1].end < rows[index].start


def _repeats(names: list[str]) -> bool:
    return len(set(names) - {""}) < sum(map(bool, names))


def _joined(groups: list[str], names: list[str]) -> list[str]:
    """Two rows as one. A group's name reaches over the empty cells on its right."""
    pairs = list(zip_longest(groups, names, fillvalue=""))
    reached: list[str] = []
    for group, _ in pairs:
        reached.append(group or "".join(reached[-1:]))
    spans, uses, tops = Counter(reached), Counter(names), Counter(groups)
    joined = []
    for (own, name), group in zip(pairs, reached, strict=True):
        if not name or name == own or (own and spans[own] == uses[name] == 1):
            joined.append(own)
        else:
            is_shared = uses[name] > 1 or tops[group] > 1
            joined.append(f"{group} {name}".strip() if is_shared else name)
    return joined


def _uncommented(names: list[str], body: list[list[str]]) -> list[str]:
    """NumPy and gnuplot write a header as a comment. In "# of rooms" the sign is a word."""
    if not body or not names[0].startswith(("#", "%")):
        return names
    if not names[0].strip("#%"):
        return names[len(names) > commonest(list(map(len, body))) :]
    is_comment = re.match("(?!# of )#", names[0]) and is_numeric(body[-1])
    return [names[0].lstrip("# "), *names[1:]] if is_comment else names


def _aligned(names: list[str], body: list[list[str]]) -> tuple[list[str], list[str]]:
    """A header of another width than its rows may put every name above the wrong column."""
    if not body:
        return names, []
    width = commonest(list(map(len, body)))
    has_unnamed = any(any(row[len(names) :]) for row in body)
    if has_row_names(names, body):
        note = "The header is one name short, so the first column is taken as row names, as in R."
        return ["", *names], [note]
    if (has_unnamed and len(names) < width) or any(names[max(map(len, body)) :]):
        return names, [
            Caution(
                f"The header has {len(names):,} names and the rows have {width:,} values. They are "
                "matched from the left; if that is wrong, give each column one name."
            )
        ]
    return names, []


def _past_preamble(rows: list[Row], start: int) -> int:
    """Instruments write their settings above the header, in rows as full as the table's."""
    later = [row.cells for row in rows[len(rows) // 2 :]]
    columns = [list(filter(has_value, each)) for each in zip_longest(*later, fillvalue="")]
    numeric = [index for index, column in enumerate(columns) if is_numeric(column)]
    if len(rows) < 8 or not numeric:
        return start
    width = commonest(list(map(len, later)))

    def is_data(cells: list[str]) -> bool:
        values = [cells[n] for n in numeric if n < len(cells) and has_value(cells[n])]
        return bool(values) and all(map(fitting_marks, values))

    def fits(cells: list[str]) -> bool:
        return len(_uncommented(cells, later)) == width

    data = next((n for n in range(start, len(rows)) if is_data(rows[n].cells)), start)
    for index in range(start + 1, data):
        row, first = rows[index], rows[start]
        if any(map(fitting_marks, row.cells)) or _filled(row) <= width / 2:
            continue
        is_full = _filled(row) >= width and not _repeats(row.cells)
        above = (cell for each in rows[start:index] for cell in each.cells)
        if (
            (_follows_blank(rows, index) and not _follows_blank(rows, index + 1))
            or _filled(first) > width + 1
            or (_COMMENT.match(first.cells[0]) and fits(row.cells))
            or (is_full and any(map(fitting_marks, above)))
        ):
            start = index
    are_remarks = all(_COMMENT.match(r.cells[0]) and not fits(r.cells) for r in rows[start:data])
    return data if are_remarks else start


def _first_table_row(rows: list[Row]) -> int:
    """Titles and notes above a table fill fewer cells than its rows do."""
    usual = commonest([_filled(row) for row in rows])
    # Row names have an empty corner above them, which is no sign of a title.
    fullness = (_filled(row) + (0 if row.cells[0] else 0.5) for row in rows)
    start = next(n for n, each in enumerate(fullness) if each > usual / 2)
    for index in range(start + 1, min(start + 8, len(rows) - 1)):
        row = rows[index]
        if _filled(row) > _filled(rows[start]) and not any(map(fitting_marks, row.cells)):
            below = [later.cells for later in rows[index + 1 :]]
            if _names_numbers(row.cells, below):
                start = index
    return _past_preamble(rows, start)


def _columns(first: list[str], body: list[list[str]]) -> list[tuple[str, list[str]]]:
    """Each cell of the first row that has a value, with the values below it."""
    pairs = [
        (cell, [row[index] for row in body if index < len(row) and has_value(row[index])])
        for index, cell in enumerate(first)
        if has_value(cell)
    ]
    return [(cell, below) for cell, below in pairs if below]


def _names_numbers(first: list[str], body: list[list[str]]) -> bool:
    return any(not fitting_marks(cell) and is_numeric(b) for cell, b in _columns(first, body))


def _is_units(body: list[list[str]]) -> bool:
    """Whether the first row under a header only gives units, such as mm and kg."""
    if len(body) < 4 or any(map(fitting_marks, body[0])):
        return False
    return _names_numbers(body[0], body[1:])


def _is_header(first: list[str], body: list[list[str]]) -> bool:
    if not any(map(fitting_marks, first)) and not body:
        return True
    counting = [str(number) for number in range(len(first))]
    if _names_numbers(first, body) or (len(first) > 2 and first == counting):
        return True
    # Numbers in order, such as years or wavelengths, above rows that are unlike them.
    numbers, *below = (
        np.array([number_in(c, ".")[0] for c in row[1:200]]) for row in (first, *body[:20])
    )
    if (
        len(numbers) > 2
        and len(below) > 2
        and not fitting_marks(first[0])
        and _is_in_order(numbers)
    ):
        is_even = [len(each) > 2 and np.ptp(np.diff(each)) == 0 for each in (numbers, *below)]
        is_alone_even = is_even[0] and not any(is_even[1:])
        if is_alone_even or (len(numbers) > 5 and not any(map(_is_in_order, below))):
            return True
        if not first[0] and all(row[0] for row in body):
            return True
    columns = _columns(first, body)
    text = [(cell, below) for cell, below in columns if not is_numeric(below)]
    recurs = [cell in below for cell, below in text if _recur(below)]
    return not any(recurs) if recurs else bool(text) and len(text) == len(columns)


def _is_in_order(numbers: Array) -> bool:
    return bool((np.diff(numbers) > 0).all() or (np.diff(numbers) < 0).all())

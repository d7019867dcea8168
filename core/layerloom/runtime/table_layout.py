"""Where the table is within a text file: its delimiter, its header and its first row of data."""

import csv
import io
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from .cells import fitting_marks, has_value, is_numeric, name_key, number_in, tidy

# Rarest inside a value first, so that it wins a tie: 1,5;2,5 is split on the semicolon.
_DELIMITERS = "\t;|,"
_HEAD_ROWS, _HEAD_CELLS = 200, 40_000
HEAD_CHARACTERS = 4_000_000
_PLAIN_NUMBER = re.compile(r"[+-]?\d*[.,]?\d+([eE][+-]?\d+)?")

csv.field_size_limit(2**31 - 1)  # Under a wrong delimiter, a whole wide row is one field.


@dataclass(frozen=True)
class Layout:
    delimiter: str
    header: list[str] | None
    width: int
    body_offset: int  # in characters
    titles: int  # rows of other text above the table
    sample: list[list[str]]


@dataclass(frozen=True)
class _Row:
    cells: list[str]
    offset: int
    end: int

    @property
    def filled(self) -> int:
        return sum(map(bool, self.cells))


def find_layout(
    text: str, expected: Sequence[str] = (), delimiter: str = "", header: bool | None = None
) -> Layout | None:
    """None if the text has no rows. `expected` names columns that a header would hold."""
    wanted = {name_key(name) for name in expected}
    readings = {each: _head(text, each) for each in delimiter or _DELIMITERS}
    if not all(readings.values()):
        return None
    delimiter = max(readings, key=lambda each: _fitness(readings[each], wanted))
    rows = readings[delimiter]
    start = max(range(len(rows)), key=lambda index: _matches(rows[index], wanted))
    has_header = _matches(rows[start], wanted) > 0
    if not has_header:
        start = _first_table_row(rows)
        has_header = _is_header(rows[start].cells, [row.cells for row in rows[start + 1 :]])
    has_header = has_header if header is None else header
    first, body = rows[start], rows[start + has_header :]
    has_units = has_header and _is_units([row.cells for row in body])
    above_body = body.pop(0) if has_units else first
    return Layout(
        delimiter=delimiter,
        header=first.cells if has_header else None,
        width=max(len(first.cells), _usual([len(row.cells) for row in rows[start:]])),
        body_offset=above_body.end if has_header else first.offset,
        titles=start + has_units,
        sample=[row.cells for row in body],
    )


def is_spaced(text: str, layout: Layout) -> bool:
    """Whether runs of spaces split the rows better than the layout's delimiter does."""
    lines = text[:HEAD_CHARACTERS].split("\n", _HEAD_ROWS)[:_HEAD_ROWS]
    rows = [words for line in lines[-20:] if (words := _words(line))]
    widths = list(map(len, rows))
    if not rows or _usual(widths) < 2 or widths.count(_usual(widths)) < 0.7 * len(rows):
        return False
    return _numeric_share(rows) > max(_numeric_share(layout.sample[-20:]), 0.5 * (layout.width > 1))


def spaces_as_tabs(text: str) -> str:
    return "\n".join("\t".join(_words(line)) for line in text.split("\n"))


def _words(line: str) -> list[str]:
    return re.findall(r'"[^"]*"|\S+', line) if '"' in line else line.split()


def _numeric_share(rows: list[list[str]]) -> float:
    filled = [cell for row in rows for cell in row[:100] if has_value(cell)]
    return sum(bool(_PLAIN_NUMBER.fullmatch(cell)) for cell in filled) / max(1, len(filled))


def _head(text: str, delimiter: str) -> list[_Row]:
    stream = io.StringIO(text[:HEAD_CHARACTERS])
    rows: list[_Row] = []
    offset = count = 0
    try:
        for cells in csv.reader(stream, delimiter=delimiter, skipinitialspace=True):
            row = _Row([tidy(cell) for cell in cells], offset, stream.tell())
            offset = row.end
            if row.filled:
                rows.append(row)
            count += len(cells)
            if len(rows) == _HEAD_ROWS or (count > _HEAD_CELLS and len(rows) >= 10):
                break
    except csv.Error:
        pass  # A quote that never closes; the full read reports its line.
    return rows


def _usual(counts: list[int]) -> int:
    tally = Counter(counts)
    return max(tally, key=lambda count: (tally[count], count))


def _matches(row: _Row, wanted: set[str]) -> int:
    found = wanted.intersection(map(name_key, row.cells)) if wanted else set()
    # A name such as "0" also occurs as a value, so numbers count only if all are there.
    return len(found) if found == wanted else sum(not fitting_marks(name) for name in found)


def _fitness(rows: list[_Row], wanted: set[str]) -> tuple[int, float, bool]:
    widths = [len(row.cells) for row in rows]
    width = _usual(widths)
    regularity = widths.count(width) / len(rows) if width > 1 else 0.0
    return max(_matches(row, wanted) for row in rows), regularity, width > 1


def _first_table_row(rows: list[_Row]) -> int:
    """Titles and notes above a table fill fewer cells than its rows do."""
    usual = _usual([row.filled for row in rows])
    # Row names have an empty corner above them, which is no sign of a title.
    start = next(n for n, row in enumerate(rows) if row.filled + (not row.cells[0]) / 2 > usual / 2)
    for index in range(start + 1, min(start + 8, len(rows) - 1)):
        row = rows[index]
        if row.filled > rows[start].filled and not any(map(fitting_marks, row.cells)):
            below = [later.cells for later in rows[index + 1 :]]
            if _names_numbers(row.cells, below):
                start = index
    return start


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
    # An empty corner, above row names and beside numbers in order, such as years or wavelengths.
    numbers = [number_in(cell, ".") for cell in first[1:]]
    in_order = len(numbers) > 2 and all(a < b for a, b in pairwise(numbers))
    if in_order and not first[0] and all(row[0] for row in body):
        return True
    columns = _columns(first, body)
    text = [(cell, below) for cell, below in columns if not is_numeric(below)]
    recurs = [cell in below for cell, below in text if len(set(below)) <= len(below) / 4]
    return not any(recurs) if recurs else bool(text) and len(text) == len(columns)

"""Delimited text. A valid file is read as RFC 4180 says, before anything forgiving is tried."""

import csv
import io
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import NamedTuple

from ...model.reading import Reading
from .cells import Cells
from .spelling import fitting_marks, name_key, number_in, tidy

# Rarest inside a value first, so that it wins a tie: 1,5;2,5 is split on the semicolon.
DELIMITERS = "\t;|,"
HEAD_ROWS, HEAD_CELLS, HEAD_CHARACTERS = 200, 40_000, 4_000_000

csv.field_size_limit(2**31 - 1)  # Under a wrong delimiter, a whole wide row is one field.


class Row(NamedTuple):
    cells: list[str]
    start: int  # in characters
    end: int


@dataclass(frozen=True)
class Layout:
    """Where the table is within a text."""

    delimiter: str
    names: list[str] | None
    start: int  # of the first row of data, in characters
    sample: list[list[str]]
    quotes: bool = True
    notes: list[str] = field(default_factory=list)

    @property
    def width(self) -> int:
        return max(len(self.names or ()), commonest([len(row) for row in self.sample] or [0]))


def commonest(counts: list[int]) -> int:
    tally = Counter(counts)
    return max(tally, key=lambda count: (tally[count], count))


def _rows(lines: io.StringIO, delimiter: str, quotes: bool, *, strict: bool) -> Iterator[list[str]]:
    mark = '"' if quotes else None
    return csv.reader(
        lines, delimiter=delimiter, quotechar=mark, strict=strict, skipinitialspace=True
    )


def head_rows(text: str, delimiter: str, quotes: bool, start: int = 0) -> list[Row]:
    """The first rows that hold anything."""
    lines = io.StringIO(text[:HEAD_CHARACTERS])
    lines.seek(start)
    rows: list[Row] = []
    count = 0
    for cells in _rows(lines, delimiter, quotes, strict=False):
        row, start = Row(list(map(tidy, cells)), start, lines.tell()), lines.tell()
        rows, count = [*rows, row] if any(row.cells) else rows, count + len(cells)
        if len(rows) == HEAD_ROWS or (count > HEAD_CELLS and len(rows) >= 10):
            break
    return rows


def find_layout(text: str, reading: Reading, given: str) -> tuple[int, Layout]:
    """The header is the row with most of the stored names. Gives how well it fits, too."""
    known = {name_key(name): each for name, each in reading.in_file.items()}
    roles = {key: each.role for key, each in known.items() if not each.is_target}
    needed = {key for key, role in roles.items() if role == "number"}
    inputs = {key for key, role in roles.items() if role not in ("ignore", "identifier")}
    counts = len(known), len(roles)
    best = -1, Layout(",", None, 0, [])
    for delimiter in given or dict.fromkeys(reading.delimiter.strip(" ") + DELIMITERS):
        rows = head_rows(text, delimiter, reading.quotes)
        cells = [row.cells for row in rows]
        width = commonest(list(map(len, cells)) or [0])
        for index, row in enumerate(rows):
            names = _names(cells, index, set(known), width)
            found = known.keys() & map(name_key, names)
            # A name such as 0 also occurs as a value, so numbers count only if all are there.
            score = len(found) if found >= needed else sum(not fitting_marks(n) for n in found)
            if 2 * score > max(best[0], 0):
                layout = Layout(delimiter, names, row.end, cells[index + 1 :], reading.quotes)
                best = 2 * score, layout
            if (score >= max(counts[1], 1) and found >= inputs) or (index > 30 and best[0] > 0):
                break
        full = [
            n
            for n, row in enumerate(cells)
            if len(row) == width and sum(map(bool, row)) > width / 2
        ]
        if full and (score := int(width in counts)) > best[0]:
            layout = Layout(delimiter, None, rows[full[0]].start, cells[full[0] :], reading.quotes)
            best = score, layout
        if best[0] >= 2 * max(counts[1], 2):
            break
    return best


def parse_valid(body: str, layout: Layout) -> list[Cells] | None:
    """None if the text is not valid CSV, or has a row that is too long."""
    with suppress(csv.Error):
        rows = list(_rows(io.StringIO(body), layout.delimiter, layout.quotes, strict=True))
        width = layout.width
        if not any("".join(row[width:]).strip() for row in rows if row[width:]):
            return columns_of(rows, width)
    return None


def columns_of(rows: list[list[str]], width: int) -> list[Cells]:
    columns = zip_longest(range(width), *(row[:width] for row in rows), fillvalue="")
    return [Cells.of(each[1:]) for each in columns]  # type: ignore[arg-type]


def _names(rows: list[list[str]], index: int, known: set[str], width: int) -> list[str]:
    """A name may continue the one above it, or be written as a comment."""
    row, below, names, group = rows[index], rows[index + 1 :], [], ""
    for own, top in zip_longest(row, rows[index - 1][: len(row)] if index else (), fillvalue=""):
        group = top or group
        forms = f"{group} {own}".strip(), own, own.lstrip("#% "), "" if fitting_marks(own) else top
        names.append(next((each for each in forms if name_key(each) in known), own))
    if len(names) > width and not names[0].strip("#%"):
        return names[1:]
    if below and not (names[0] or any(below[0][1:])):
        return [below[0][0], *names[1:]]  # pandas names the index on a row of its own.
    return ["", *names] if has_row_names(names, below) else names


def has_row_names(names: list[str], body: list[list[str]]) -> bool:
    """R writes no name above them, so its header is one short."""
    if not any(any(row[len(names) :]) for row in body[:20]):
        return False
    firsts = {
        row[0] for row in body if not (fitting_marks(row[0]) and number_in(row[0], ".")[0] % 1)
    }
    return len(firsts) == len(body) and commonest(list(map(len, body))) == len(names) + 1

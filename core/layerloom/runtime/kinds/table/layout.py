"""Where the table is within a text file: its delimiter, its header and its first row of data."""

import csv
import io
from collections.abc import Sequence
from dataclasses import dataclass

from ...model.choices import Choices
from .headers import Row, commonest, find_header, header_at, matches
from .spelling import name_key, tidy

# Rarest inside a value first, so that it wins a tie: 1,5;2,5 is split on the semicolon.
_DELIMITERS = "\t;|,"
HEAD_ROWS, _HEAD_CELLS = 200, 40_000
HEAD_CHARACTERS = 4_000_000

csv.field_size_limit(2**31 - 1)  # Under a wrong delimiter, a whole wide row is one field.


@dataclass(frozen=True)
class Layout:
    delimiter: str
    header: list[str] | None
    width: int
    body_offset: int  # in characters
    titles: int  # rows of other text above the table
    sample: list[list[str]]
    notes: list[str]


def find_layout(text: str, known: Sequence[str], choices: Choices) -> Layout | None:
    """None if the text has no rows. `known` names columns that a header would hold."""
    wanted, above = {name_key(name) for name in known}, max(0, choices.header_line - 1)
    skipped = text[:HEAD_CHARACTERS].split("\n", above)[:above]
    start = sum(map(len, skipped)) + len(skipped)
    readings = {each: _head(text, each, start) for each in choices.delimiter or _DELIMITERS}
    if not all(readings.values()):
        return None
    delimiter = max(readings, key=lambda each: _fitness(readings[each], wanted))
    rows = readings[delimiter]
    if choices.header_line and choices.header is not False:
        header = header_at(rows, 0)
    else:
        header = find_header(rows, wanted, choices.header)
    sample = [row.cells for row in rows[header.body :]]
    first = header.names or sample[0]
    return Layout(
        delimiter=delimiter,
        header=header.names,
        width=max(len(first), commonest(list(map(len, sample or [first])))),
        body_offset=rows[header.body - 1].end if header.names else rows[header.body].offset,
        titles=header.titles + sum(bool(line.strip(f" {delimiter}")) for line in skipped),
        sample=sample,
        notes=header.notes,
    )


def _head(text: str, delimiter: str, offset: int) -> list[Row]:
    stream = io.StringIO(text[:HEAD_CHARACTERS])
    stream.seek(offset)
    rows: list[Row] = []
    count = 0
    try:
        for cells in csv.reader(stream, delimiter=delimiter, skipinitialspace=True):
            follows_blank = bool(rows) and rows[-1].end < offset
            row = Row([tidy(cell) for cell in cells], offset, stream.tell(), follows_blank)
            offset = row.end
            if row.filled:
                rows.append(row)
            count += len(cells)
            if len(rows) == HEAD_ROWS or (count > _HEAD_CELLS and len(rows) >= 10):
                break
    except csv.Error:
        pass  # A quote that never closes; the full read reports its line.
    return rows


def _fitness(rows: list[Row], wanted: set[str]) -> tuple[int, float, bool]:
    widths = [len(row.cells) for row in rows]
    width = commonest(widths)
    regularity = widths.count(width) / len(rows) if width > 1 else 0.0
    return max(matches(row.cells, wanted) for row in rows), regularity, width > 1

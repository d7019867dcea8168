"""Delimited text that is not valid CSV, as when a quotation mark is ordinary text."""

import csv
import io
from itertools import islice
from pathlib import Path

from ....base.errors import UserError
from ..cells import Cells
from ..delimited import Layout, columns_of

_LONGEST_CELL = 1000  # in lines


def parse(path: Path, text: str, layout: Layout) -> list[Cells]:
    """Where quoting does not give a whole row, the line's quotation marks are ordinary text."""
    lines, rows, at = io.StringIO(text[layout.start :]).readlines(), [], 0
    delimiter, width = layout.delimiter, layout.width
    while at < len(lines):
        following = islice(map(lines.__getitem__, range(at, len(lines))), _LONGEST_CELL)
        reader = csv.reader(following, delimiter=delimiter, strict=True, skipinitialspace=True)
        try:
            row, used = next(reader) if layout.quotes else None, reader.line_num
        except csv.Error:
            row, used = None, 1
        whole = (line.count(delimiter) == width - 1 for line in lines[at : at + used])
        if row is None or (used > 1 and (len(row) != width or (width > 1 and all(whole)))):
            row, used = lines[at].rstrip("\n").split(delimiter), 1
            is_padded = any(each.strip()[:1] == '"' == each.strip()[-1:] for each in row)
            if layout.quotes and (len(row) > width or is_padded):
                row = next(
                    csv.reader(lines[at : at + 1], delimiter=delimiter, skipinitialspace=True)
                )
        if "".join(row[width:]).strip():
            line = text.count("\n", 0, layout.start) + at + 1
            raise UserError(
                f"{path}, line {line}: it has {len(row)} values where the table has {width}. Put "
                f"quotation marks around a value that contains {delimiter!r}."
            )
        rows.append(row)
        at += used
    return columns_of(rows, width)

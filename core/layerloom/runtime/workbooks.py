"""Spreadsheets. A sheet becomes text, so that titles and notes are found as in any table."""

import csv
import io
from collections.abc import Sequence
from pathlib import Path

from python_calamine import CalamineError, CalamineWorkbook

from .cells import name_key
from .errors import UserError, listed

_HEAD_ROWS = 30


def read_sheet(path: Path, wanted: str, known: Sequence[str]) -> tuple[str, str, list[str]]:
    """The sheet as tab-separated text, its name, and the names of all that hold something."""
    try:
        with path.open("rb") as file:  # so that the content decides the format, not the name
            book = CalamineWorkbook.from_filelike(file)
        sheets = {name: book.get_sheet_by_name(name) for name in book.sheet_names}
    except CalamineError as error:
        raise UserError(f"{path} cannot be read as a spreadsheet: {error}.") from error
    filled = [name for name, sheet in sheets.items() if sheet.height]
    if not filled:
        raise UserError(f"{path} is empty.")
    if wanted.isdecimal() and wanted not in sheets and 0 < int(wanted) <= len(sheets):
        wanted = list(sheets)[int(wanted) - 1]
    if wanted and wanted not in filled:
        raise UserError(f"{path} has no filled sheet {wanted!r}, only {listed(filled)}.")

    def promise(name: str) -> tuple[int, int]:
        head = {name_key(str(c)) for row in sheets[name].to_python(nrows=_HEAD_ROWS) for c in row}
        return len(head & set(map(name_key, known))), sheets[name].height * sheets[name].width

    name = wanted or max(filled, key=promise)
    stream = io.StringIO()
    rows = ([_written(cell) for cell in row] for row in sheets[name].to_python())
    csv.writer(stream, delimiter="\t", lineterminator="\n").writerows(rows)
    return stream.getvalue(), name, filled


def _written(cell: object) -> str:
    if isinstance(cell, float):
        text = f"{cell:.15g}"
        # A fourth decimal keeps 1.234 from looking like a thousand.
        return text + "0" * (text[-4:-3] == "." and "e" not in text)
    return " ".join(str(cell).split())

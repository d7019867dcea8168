"""Spreadsheets. A sheet becomes text, so that titles and notes are found as in any table."""

import csv
import io
import re
import zipfile
from contextlib import suppress
from pathlib import Path
from xml.etree import ElementTree

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    MergedCellsNotSupported,
    SheetVisibleEnum,
)

from ....base.errors import Caution, UserError, counted, listed
from ..reader import TableReader
from ..spelling import name_key
from ..table import Table

_HEAD_ROWS = 30
_ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
# A formula's cell without a result. One whose result is an empty text has the type str.
_UNCOMPUTED = re.compile(
    rb'<c r="(\w+)"(?![^>]*t="str")[^>]*><f[^>]*(?:/>|>[^<]*</f>)(?:<v ?/>|<v></v>)?</c>'
)

Merge = tuple[int, int, int]  # the first row, the last row and the column


def read(path: Path, reader: TableReader) -> Table:
    """The sheet with most of the stored names; else the stored one, or the largest on show."""
    if path.suffix.lower() == ".zip":
        raise UserError(f"{path} is an archive. Unpack it, and choose the file or folder within.")
    try:
        with path.open("rb") as file:  # so that the content decides the format, not the name
            book = CalamineWorkbook.from_filelike(file)
        sheets = {name: _sheet(book, name) for name in book.sheet_names}
    except CalamineError as error:
        raise UserError(f"{path} cannot be read as a spreadsheet: {error}.") from error
    shown = {e.name for e in book.sheets_metadata if e.visible == SheetVisibleEnum.Visible}
    known = set(map(name_key, reader.reading.columns))

    def promise(name: str) -> tuple[int, bool, int]:
        head = {name_key(str(c)) for row in sheets[name].to_python(nrows=_HEAD_ROWS) for c in row}
        is_stored, size = name == reader.reading.sheet, sheets[name].height * sheets[name].width
        return len(head & known), is_stored, size

    filled = [name for name, sheet in sheets.items() if sheet.height]
    hidden = [name for name in filled if name not in shown and name != reader.reading.sheet]
    if hidden == filled:
        but = f", but for the hidden {listed(hidden)}. To read one, name it" if hidden else ""
        raise UserError(f"{path} is empty{but}.")
    likeliest = sorted((name for name in filled if name not in hidden), key=promise, reverse=True)
    name = reader.sheet(path, [n for n in sheets if n in shown or n in likeliest], likeliest)
    stream = io.StringIO()
    csv.writer(stream, delimiter="\t", lineterminator="\n").writerows(_rows(path, sheets[name]))
    table = reader.parse(path, stream.getvalue(), "\t")
    has_gaps = not all(table.cells(each).filled().all() for each in table.columns)
    if has_gaps and (cells := _uncomputed(path, book.sheet_names.index(name) + 1)):
        text = f"{path.name} holds no result for {counted(len(cells), 'formula')}, which count as "
        text += f"missing: {listed(cells, 3)}. Open it in a spreadsheet program and save it."
        table.notes.append(Caution(text))
    if hidden:
        table.notes.append(f"{counted(len(hidden), 'hidden sheet')} ignored: {listed(hidden)}.")
    return table


def _sheet(book: CalamineWorkbook, name: str) -> CalamineSheet:
    try:
        return book.get_sheet_by_name(name, load_merged_cells=True)
    except MergedCellsNotSupported:  # in ods
        return book.get_sheet_by_name(name, load_merged_cells=False)


def _uncomputed(path: Path, number: int) -> list[str]:
    """Scripts write formulas without computing them, and calamine gives those cells as empty."""
    with suppress(zipfile.BadZipFile, KeyError), zipfile.ZipFile(path) as archive:
        content = archive.read(f"xl/worksheets/sheet{number}.xml")
        return list(map(bytes.decode, _UNCOMPUTED.findall(content) if b"</f>" in content else ()))
    return []


def _merged(path: Path, sheet: CalamineSheet) -> list[Merge]:
    try:
        ranges = sheet.merged_cell_ranges or []
    except CalamineError:
        return _merged_in_ods(path, sheet.name)
    return [(first, last, column) for (first, column), (last, _) in ranges]


def _merged_in_ods(path: Path, name: str) -> list[Merge]:
    """calamine reads the values of this format, but not which cells are merged."""
    with zipfile.ZipFile(path) as archive:
        content = archive.read("content.xml") if "content.xml" in archive.namelist() else b""
    if b"number-rows-spanned" not in content:
        return []
    try:
        tables = ElementTree.fromstring(content).iter(f"{_ODS}table")
    except ElementTree.ParseError as error:
        raise UserError(f"{path} is damaged: {error}.") from error
    found, top = [], 0
    for row in (
        r for t in tables if t.get(f"{_ODS}name") == name for r in t.iter(f"{_ODS}table-row")
    ):
        left = 0
        for cell in row:
            if (height := _count(cell, "rows-spanned")) > 1:
                found.append((top, top + height - 1, left))
            left += _count(cell, "columns-repeated")
        top += _count(row, "rows-repeated")
    return found


def _count(element: ElementTree.Element, what: str) -> int:
    written = element.get(f"{_ODS}number-{what}", "")
    return int(written) if written.isdecimal() else 1


def _rows(path: Path, sheet: CalamineSheet) -> list[list[str]]:
    """From the sheet's first row on. A cell that is merged downwards is repeated in each row."""
    top, left = sheet.start or (0, 0)
    rows: list[list[str]] = [[] for _ in range(top)]
    rows += ([_written(cell) for cell in row] for row in sheet.to_python())
    for first, last, column in _merged(path, sheet):
        if top <= first < len(rows) and 0 <= column - left < len(rows[first]):
            for row in rows[first + 1 : last + 1]:
                row[column - left] = rows[first][column - left]
    return rows


def _written(cell: object) -> str:
    if isinstance(cell, float):
        text = f"{cell:.15g}"
        # A fourth decimal keeps 1.234 from looking like a thousand.
        return text + ("0" if text[-4:-3] == "." and "e" not in text else "")
    return " ".join(str(cell).split())

"""Guess a text table's delimiter, its header and its first row of data."""

from pathlib import Path

from layerloom.data.advice.notes import Guess, answer
from layerloom.data.kinds.table.headers import find_header, header_at, matches, may_be_data
from layerloom.project.data_settings import FileOptions
from layerloom.runtime.base.errors import Caution, UserError, counted, listed
from layerloom.runtime.kinds.table.delimited import (
    DELIMITERS,
    HEAD_CHARACTERS,
    Layout,
    Row,
    commonest,
    head_rows,
)
from layerloom.runtime.kinds.table.formats.aligned import PLAIN_NUMBER, spaces_as_tabs
from layerloom.runtime.kinds.table.spelling import has_value, name_key


def guess(
    path: Path, text: str, known: list[str], options: FileOptions, delimiter: str
) -> tuple[str, Layout]:
    """The text, with tabs in place of spaces if those split it, and its layout."""
    wanted = set(map(name_key, known))
    layout = _layout(path, text, wanted, options, delimiter.strip(" ") or DELIMITERS)
    if delimiter == " " or (not delimiter and _is_spaced(text, layout)):
        text = spaces_as_tabs(text)
        layout = _layout(path, text, wanted, options, "\t")
        layout.notes.extend(_short_rows(text, layout))
    return text, layout


def _layout(
    path: Path, text: str, wanted: set[str], options: FileOptions, delimiters: str
) -> Layout:
    above = 0 if options.header_line == "auto" else options.header_line - 1
    skipped = text[:HEAD_CHARACTERS].split("\n", above)[:above]
    start, quotes = sum(map(len, skipped)) + len(skipped), options.quotes != "text"
    heads = {each: head_rows(text, each, quotes, start) for each in delimiters}
    if not all(heads.values()):
        raise UserError(
            f"{path} is empty from line {above + 1} on." if above else f"{path} is empty."
        )
    delimiter = max(heads, key=lambda each: _fitness(heads[each], wanted))
    rows, present = heads[delimiter], {"yes": True, "no": False}.get(options.header)
    is_placed = options.header_line != "auto" and present is not False
    header = header_at(rows, 0) if is_placed else find_header(rows, wanted, present)
    notes = list(header.notes)
    if titles := header.titles + sum(bool(line.strip(f" {delimiter}")) for line in skipped):
        told = f"Skipped {counted(titles, 'line')} of notes above the table."
        undo = answer("The first line is the header", "file.header_line=1")
        notes.append(told if is_placed else Guess(told, undo))
    if header.names is None and present is None:
        undo = answer("It names the columns", "file.header=yes")
        notes.append(Guess("The first row looks like data, so the columns are numbered.", undo))
    sample = [row.cells for row in rows[header.body :]]
    if header.names and not (present or is_placed) and may_be_data(header.names, sample):
        told = f"The first row is taken as the columns' names: {listed(header.names, 3)}."
        notes.append(Guess(told, answer("It is data", "file.header=no")))
    body = rows[header.body - 1].end if header.names else rows[header.body].start
    return Layout(delimiter, header.names, body, sample, quotes, notes)


def _fitness(rows: list[Row], wanted: set[str]) -> tuple[int, float, bool]:
    widths = [len(row.cells) for row in rows]
    width = commonest(widths)
    regularity = widths.count(width) / len(rows) if width > 1 else 0.0
    return max(matches(row.cells, wanted) for row in rows[:30]), regularity, width > 1


def _is_spaced(text: str, layout: Layout) -> bool:
    """Whether runs of spaces split the rows better than the layout's delimiter does."""
    is_regular = {len(row) for row in layout.sample} == {len(layout.names or ())}
    if layout.width > 1 and is_regular and not layout.notes:
        return False
    head = "\n".join(text[:HEAD_CHARACTERS].split("\n", 200)[:200])
    rows = [line.split("\t") for line in spaces_as_tabs(head).split("\n")[-20:] if line]
    widths = list(map(len, rows))
    if not rows or commonest(widths) < 2 or widths.count(commonest(widths)) < 0.7 * len(rows):
        return False
    least = 0.5 if layout.width > 1 else 0
    return _numeric_share(rows) > max(_numeric_share(layout.sample[-20:]), least)


def _numeric_share(rows: list[list[str]]) -> float:
    filled = [cell for row in rows for cell in row[:100] if has_value(cell)]
    return sum(bool(PLAIN_NUMBER.fullmatch(cell)) for cell in filled) / max(1, len(filled))


def _short_rows(tabbed: str, layout: Layout) -> list[str]:
    """A note on the rows whose missing value could be any of them."""
    lines, width = tabbed[layout.start :].split("\n"), layout.width
    short = [
        number
        for number, line in enumerate(lines, tabbed.count("\n", 0, layout.start) + 1)
        if line.count("\t") < width - 1 and PLAIN_NUMBER.fullmatch(line.split("\t")[-1])
    ]
    if not short:
        return []
    note = (
        f"Values are lacking in {counted(len(short), 'row')}, from line {short[0]} on, and spaces "
        "do not show which. The last are taken as missing; write NA for any other."
    )
    return [Caution(note)]

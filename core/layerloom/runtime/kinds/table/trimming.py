"""Rows that are no samples: empty ones, repeats of the header, units, totals and notes."""

import re
import zlib

import numpy as np

from ...base.errors import UserError, counted, listed
from ...model.source import Array
from .spelling import has_value, label_key
from .table import Table

SUMMARY = re.compile(
    r"(?i)((grand |sub-?|column |overall )?(totals?|sum|mean|average)|avg|median|st\.? ?d(ev)?"
    r"|std\.? ?(dev|err|error)|standard (deviation|error)|variance|minimum|maximum)\.?:?"
)
# These are codes and names too, so they count only beside the others or below an empty row.
_SHORT_SUMMARY = re.compile(r"(?i)(s\.?d|s\.?e(\.?m)?|n|min|max|count|range|var|%?(cv|rsd)%?)\.?:?")
NOTE = re.compile(r"[#*(`].*|[^:]*[^\d:]: .*")
EDGE_ROWS = 20


def without_other_rows(table: Table) -> Table:
    """A row that could be a sample is never dropped."""
    return without(table, filled := filled_rows(table), other_rows(table, filled))


def filled_rows(table: Table) -> Array:
    filled = np.zeros(table.count, bool)
    for name in table.columns:
        filled = filled if filled.all() else filled | table.cells(name).filled()
    if not table.columns[1:]:  # An empty line is then a missing value, unless none follows it.
        filled[: np.flatnonzero(filled).max(initial=0)] = True
    return filled


def without(table: Table, filled: Array, others: dict[int, tuple[str, str]]) -> Table:
    if len(empty := np.flatnonzero(~filled)):
        table.notes.append(
            f"Skipped {counted(len(empty), 'empty row')}, from row {empty[0] + 1} on."
        )
    if labels := list(dict.fromkeys(others[row][1] for row in sorted(others))):
        rows = counted(len(others), "row")
        table.notes.append(f"Skipped {rows} of names, units, totals or notes: {listed(labels, 5)}.")
    if not len(kept := np.setdiff1d(np.flatnonzero(filled), list(others), assume_unique=True)):
        raise UserError(f"{table.path} has no rows of data.")
    return table if len(kept) == table.count else table.take(kept)


def other_rows(table: Table, filled: Array) -> dict[int, tuple[str, str]]:
    """For each, the column and the cell that show it."""
    found, first, rows = {}, table.columns[0], np.flatnonzero(filled)
    for name in table.columns:
        syntax, cells = table.syntax(name), table.cells(name)
        words = set(syntax.skips)
        is_named = name == first and syntax.role in ("number", "date", "identifier")
        if is_named and table.reading.skips_summaries and table.columns[1:]:
            words |= set(filter(SUMMARY.fullmatch, cells.text.values)) - set(syntax.keeps)
        for row in np.flatnonzero(cells.holding(words)).tolist() if words else ():
            found[row] = name, cells.text.values[cells.text.codes[row]]
    stored = [each for each in table.reading.skipped_rows if each[0] < table.count]
    for row, values in cells_in(table, np.array([row for row, _ in stored], int)).items():
        if [row, checksum(table, values)] in stored:
            found[row] = next(iter(values.items()))
    # Files that were joined end to end repeat their header.
    repeats = np.flatnonzero(table.cells(named := table.columns[-1]).holding([named]))
    for row, values in cells_in(table, np.append(repeats, rows[:1])).items():
        if table.columns[1:] and all(name == value for name, value in values.items()):
            found[row] = next(iter(values.items()))
    if table.reading.skips_summaries and table.columns[1:] and len(rows) > 1:
        for row, values in cells_in(table, rows[: min(3, len(rows) - 1)]).items():
            if row not in found and not _gives_units(table, values):
                break
            found[row] = next(iter(values.items()))
        for row, values in cells_in(table, rows[1:][::-1][:EDGE_ROWS]).items():
            is_apart = not filled[row - 1] or row - 1 in found
            if row not in found and not _ends_table(table, values, is_apart):
                break
            found[row] = next(iter(values.items()))
    return found


def is_summary(label: str) -> bool:
    return bool(SUMMARY.fullmatch(label) or _SHORT_SUMMARY.fullmatch(label))


def checksum(table: Table, values: dict[str, str]) -> int:
    """Without the targets, which a file to predict may lack."""
    cells = (label_key(cell) for name, cell in values.items() if not table.syntax(name).is_target)
    return zlib.crc32("\t".join(cells).encode(errors="replace"))


def cells_in(table: Table, rows: Array) -> dict[int, dict[str, str]]:
    columns = {name: table.cells(name).texts_in(rows) for name in table.columns[:100]}
    found = ({name: each[n] for name, each in columns.items() if each[n]} for n in range(len(rows)))
    return {row: values for row, values in zip(rows.tolist(), found, strict=True) if values}


def _gives_units(table: Table, values: dict[str, str]) -> bool:
    if len(values) > 1 and re.fullmatch("[-–—]+", "".join(values.values())):
        return True
    return (
        any(map(has_value, values.values()))
        and all(
            (syntax := table.syntax(name)).role not in ("category", "embedded", "labels", "text")
            and not (re.match(r"\W*\d", cell) or cell in syntax.missing + syntax.keeps)
            for name, cell in values.items()
        )
        and any(table.syntax(name).role == "number" for name in values)
    )


def _ends_table(table: Table, values: dict[str, str], is_apart: bool) -> bool:
    name, label = next(iter(values.items()))
    role, is_short = table.syntax(name).role, len(values) <= max(1, len(table.columns) // 4)
    if label in table.syntax(name).keeps + table.syntax(name).missing:
        return False
    if role == "text":
        return is_short and is_apart and bool(NOTE.fullmatch(label))
    is_word = role in ("number", "date") and not re.search(r"^\W*\d", label)
    if is_short and (NOTE.fullmatch(label) or (" " in label and (is_word or is_apart))):
        return True
    return (is_word or is_apart) and is_summary(label)

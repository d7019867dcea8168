"""Guess which rows are no samples, and store that so that the runtime finds the same ones."""

import re
from typing import NamedTuple

import numpy as np

from layerloom.data.advice.notes import Guess, Question, answer
from layerloom.data.kinds.table.choices import chosen_roles, options_of
from layerloom.data.kinds.table.headers import is_numeric
from layerloom.data.kinds.table.totals import total_rows
from layerloom.project.data_settings import DataSettings
from layerloom.runtime.base.errors import listed
from layerloom.runtime.kinds.table import trimming
from layerloom.runtime.kinds.table.spelling import fitting_marks, has_value
from layerloom.runtime.kinds.table.table import Table
from layerloom.runtime.model.source import Array

_MOST_HEADER_ROWS, _FEWEST_ROWS = 3, 10
_KEEP = "file.summaries=kept"


class Skipped(NamedTuple):
    row: int
    column: str
    label: str  # the cell in that column which marks the row
    cells: dict[str, str]


def trimmed(table: Table, settings: DataSettings, skipped: list[Skipped]) -> Table:
    """The rows that it leaves out are added to `skipped`."""
    chosen = chosen_roles(table.columns, settings)
    for name in table.columns:
        role = chosen.get(name, "ignore")
        table.restate(name, role=rough_role(table, name) if role == "ignore" else role)
    filled = trimming.filled_rows(table)
    rows = np.flatnonzero(filled)
    if table.reading.skips_summaries and len(rows) >= _FEWEST_ROWS and table.columns[1:]:
        for name, label in (*_further_header(table, rows), *_summaries(table, rows)):
            table.restate(name, skips=[*table.syntax(name).skips, label])
    others = trimming.other_rows(table, filled)
    if table.reading.skips_summaries and table.columns[1:]:
        _ask_if_reordered(table)
        for row, values in trimming.cells_in(table, rows[-trimming.EDGE_ROWS :]).items():
            name, label = next(iter(values.items()))
            if row - 1 in others and trimming.is_summary(label) and _is_single(table, name, label):
                others.setdefault(row, (name, label))
        totals = total_rows(table, np.setdiff1d(rows, list(others), assume_unique=True))
        for row, values in trimming.cells_in(table, np.array(totals, int)).items():
            others[row] = next(iter(values.items()))
    cells = trimming.cells_in(table, np.array(list(others), int))
    skipped += [Skipped(row, *each, cells.get(row, {})) for row, each in others.items()]
    table = trimming.without(table, filled, others)
    if others and table.reading.skips_summaries:
        table.notes[-1] = Guess(table.notes[-1], answer("They are samples", _KEEP))
    return table


def ask_if_stacked(table: Table, numeric: list[str], settings: DataSettings) -> None:
    """Names over the numbers, below an empty row, start another table."""
    below = np.flatnonzero(np.diff(table.file_rows[:-1]) > 1) + 1
    if not (len(below) and numeric[1:]):
        return
    rows = below[sum(table.numbers(name).unreadable[below].astype(int) for name in numeric) > 1]
    for row, values in trimming.cells_in(table, rows[: trimming.EDGE_ROWS]).items():
        if any(map(fitting_marks, values.values())):
            continue
        if options_of(numeric[0], table.columns, settings).others == "auto":
            text = (
                f"Another table seems to start in row {table.file_rows[row] + 1}, under "
                f"{listed(list(values.values()), 3)}. If so, give each a file or sheet of its own."
            )
            one = answer("It is all one table", f"columns.{numeric[0]}.others=accepted")
            table.notes.append(Question(text, one, blocks=True))
        return


def store_decisions(table: Table, skipped: list[Skipped]) -> list[list[int]]:
    """The columns' roles are now final, and may no longer lead to what their rough ones did.

    Gives the place and the checksum of each skipped row that no stored label would find again.
    """
    skipped = [e for e in skipped if e.label != e.column and all(map(table.has, e.cells))]
    for name in filter(table.has, {each.column for each in skipped}):
        is_text, values = table.syntax(name).role == "text", set(table.cells(name).written.values)
        labels = {e.label for e in skipped if e.column == name and not fitting_marks(e.label)}
        # A note need not be carried into exports.
        labels = {each for each in labels if is_text or not trimming.NOTE.fullmatch(each)}
        table.restate(name, skips=sorted(labels - values))
    for name, label in trimming.other_rows(table, np.ones(table.count, bool)).values():
        table.restate(name, keeps=[*table.syntax(name).keeps, label])
    unlabelled = (e for e in skipped if e.cells and e.label not in table.syntax(e.column).skips)
    return [[each.row, trimming.checksum(table, each.cells)] for each in unlabelled]


def rough_role(table: Table, name: str) -> str:
    cells = table.cells(name)
    texts = cells.text.values
    sample = list(filter(has_value, texts[:: 1 + len(texts) // 30]))
    if cells.values is not None or (sample and is_numeric(sample)):
        return "number"
    if len(texts) <= table.count / 2:
        return "category"
    return "text" if np.mean([each.count(" ") for each in sample] or [0]) >= 2 else "identifier"


def _is_single(table: Table, name: str, label: str) -> bool:
    return int(table.cells(name).holding([label]).sum()) == 1


def _ask_if_reordered(table: Table) -> None:
    """Files that were joined end to end may not have the same columns in the same places."""
    names = [each for each in table.columns[:100] if not fitting_marks(each)]
    ends = (table.cells(name).holding(names) for name in (table.columns[0], table.columns[-1]))
    rows = np.flatnonzero(np.logical_or(*ends))
    are_labels = len(rows) > max(1, table.count / 10)
    for row, values in () if are_labels else trimming.cells_in(table, rows).items():
        is_moved = any(cell in names and cell != name for name, cell in values.items())
        if row and is_moved and len(set(values.values()) & set(names)) > max(1, len(values) / 2):
            text = (
                f"{table.path.name}, row {row + 1} of the data, names the columns again, but as "
                f"{listed(list(values.values()))}. Give all rows the columns of the first header."
            )
            table.notes.append(Question(text, answer("It is a sample", _KEEP), blocks=True))
            return


def _further_header(table: Table, rows: Array) -> list[tuple[str, str]]:
    """Surveys put words such as Response under each name, which no later row repeats."""
    found = []
    for values in trimming.cells_in(table, rows[:_MOST_HEADER_ROWS]).values():
        roles = [table.syntax(name).role for name, each in values.items() if has_value(each)]
        if roles.count("category") + 2 * roles.count("number") < 2 or not all(
            not re.match(r"\W*\d", each) and _is_single(table, name, each)
            for name, each in values.items()
        ):
            break
        found.append(next(iter(values.items())))
    return found


def _summaries(table: Table, rows: Array) -> list[tuple[str, str]]:
    """Last rows such as Mean under categories, if their numbers or blanks bear it out."""
    found, kinds = [], [n for n in table.columns if table.syntax(n).role == "category"]
    for row, values in trimming.cells_in(table, rows[::-1][: trimming.EDGE_ROWS]).items():
        name, label = next(iter(values.items()))
        if not any(map(fitting_marks, values.values())):
            continue
        if not (trimming.is_summary(label) and _is_single(table, name, label)):
            break
        columns = (table.numbers(n).values for n in values if table.syntax(n).role == "number")
        fits = (
            np.isclose(f(e[:row]), e[row], 0.01) for e in columns for f in (np.nanmean, np.nansum)
        )
        if trimming.SUMMARY.fullmatch(label) and (not values.keys() >= set(kinds) or any(fits)):
            found.append((name, label))
    return found

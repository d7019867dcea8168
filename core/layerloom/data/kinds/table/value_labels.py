"""Whether a column with value labels is a category, and what the user is told of them."""

from collections import defaultdict

from layerloom.data.advice.notes import Guess, answer
from layerloom.runtime.base.errors import listed
from layerloom.runtime.kinds.table.table import Table

_LABELLED_SHARE = 2 / 3  # A scale with labels at its ends and its middle has fewer.


def is_labelled(table: Table, name: str) -> bool:
    """Whether its codes have labels, apart from a stray one."""
    used, count = _in_use(table, name)
    return len(used) > _LABELLED_SHARE * count


def settle_labels(table: Table, name: str, role: str) -> list[str]:
    """They are stored, so that a later file may hold either the codes or the labels."""
    if not (declared := table.cells(name).declared) or role == "identifier":
        return []
    table.restate(name, value_labels=declared.value_labels, missing_ranges=declared.missing_ranges)
    used, count = _in_use(table, name)
    if role == "number" and 0 < len(used) < count:
        shown = listed([f"{code} = {label}" for code, label in used.items()], 4)
        text = f"{name!r} is read as numbers, since only some have a label: {shown}."
        missing = answer("Those mean missing", f"columns.{name}.missing={'|'.join(used)}")
        return [Guess(text, missing, answer("It is a category", f"roles.{name}=category"))]
    codes = defaultdict(list)
    for code, label in used.items() if role != "number" else ():
        codes[label].append(code)
    return [
        f"In {name!r}, the codes {listed(each)} have one label, {label!r}, and are one category."
        for label, each in codes.items()
        if each[1:]
    ]


def _in_use(table: Table, name: str) -> tuple[dict[str, str], int]:
    """The labels of the codes that occur, and how many codes do."""
    cells = table.cells(name)
    if not (cells.codes and cells.declared and cells.declared.value_labels):
        return {}, 0
    book, codes = cells.declared.value_labels, cells.codes.written.values
    return {code: book[code] for code in codes if code in book}, len(codes)

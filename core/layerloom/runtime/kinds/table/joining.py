"""Match the rows of a table to files: by path, by name, or by an id within the name."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...base.errors import Caution, counted, listed
from ...base.files_read import may_read
from ...model.source import Array
from .table import Table

_WORD = re.compile(r"\d+|[^\W\d_]+")
_MOST_WORDS = 12
_CHANCE_MATCHES = 20  # as of the rows 1, 2, 3 with figure1.png, figure2.png, figure3.png
_MOST_COLUMNS_TRIED = 30
_LONG_TABLE = 10_000  # Writing out its measurements, to try them as names, would take seconds.
_NEARLY = 0.9  # A counter has no typing errors, so it may match a few more than the right column.
_FILE_WORDS = ("image", "img", "file", "filename", "photo", "picture", "scan", "path")


@dataclass(frozen=True)
class Join:
    column: str
    rows: Array  # of the table, in order; a row recurs for each of its files
    files: list[str]  # empty for a row that has none
    rivals: list[str]  # columns that match as well, but give the rows other files

    def remarks(self, table: Table, names: Sequence[str]) -> list[str]:
        cells = table.cells(self.column).written.texts()
        lone = [cells[row] for row, name in zip(self.rows, self.files, strict=True) if not name]
        spare = sorted(set(names) - set(self.files))
        how = f"The rows of {table.path.name} are matched to files by {self.column!r}."
        if self.rivals:
            how = Caution(
                f"{how} {listed(self.rivals, 3)} would match too, with other files. If that is the "
                "right column, give it the role image, or remove the other."
            )
        return [how] + [
            Caution(f"Left out {counted(len(unmatched), noun)} {reason}: {listed(unmatched, 10)}.")
            for unmatched, noun, reason in (
                (lone, "row", f"whose {self.column!r} matches no file, or several"),
                (spare, "file", f"that no row of {table.path.name} names"),
            )
            if unmatched
        ]


def join(table: Table, names: Sequence[str], column: str = "") -> Join | None:
    """Without a `column`, the one that fits best, if it covers half of the rows or the files."""
    columns = [table.find(column)] if column else table.columns[:_MOST_COLUMNS_TRIED]
    if not column and table.count > max(_LONG_TABLE, 2 * len(names)):
        columns = [name for name in columns if not (table.numbers(name).values % 1 > 0).any()]
    if not columns:
        return None
    by_path = _paths(names)
    found = [(name, _by_path(table.cells(name).written.values, by_path)) for name in columns]
    # Where names have leading zeros, or only a counter matches, an id within them may do better.
    if not any(
        _matched(files) >= _NEARLY * min(table.count, len(names)) and not _counts_rows(table, name)
        for name, files in found
    ):
        words = [_words(os.path.splitext(name.rpartition("/")[2])[0]) for name in names]
        found += [(n, _by_id(table.cells(n).written.values, names, words)) for n in columns]
    top = max(found, key=lambda each: _matched(each[1]))[1]
    found = [
        (name, files)
        for name, files in found
        if _matched(files) >= _NEARLY * _matched(top)
        and (files is top or len(files) >= _NEARLY * len(top))
        and (any(files) if column else _covers(table, names, name, files))
    ]
    if not found:
        return None
    hints = {*_FILE_WORDS, *_words(names[0].rpartition("/")[2])}

    def merit(name: str, files: list[list[str]]) -> tuple[bool, bool, int]:
        is_hinted = any(word in hints and word.isalpha() for word in _words(name))
        return is_hinted, not _counts_rows(table, name), _matched(files)

    best, files = max(found, key=lambda each: merit(*each))
    rivals = list(dict.fromkeys(name for name, others in found if name != best and others != files))
    of_rows = [
        (files[code] if code >= 0 else []) or [""] for code in table.cells(best).written.codes
    ]
    rows = np.repeat(np.arange(table.count), list(map(len, of_rows)))
    return Join(best, rows, [name for each in of_rows for name in each], rivals)


def path_column(table: Table, suffixes: Sequence[str]) -> str:
    """The first column whose cells are names of such files."""
    for name in table.columns:
        sample = table.cells(name).text.values[:20]
        if sum(cell.lower().endswith(tuple(suffixes)) for cell in sample) > len(sample) / 2:
            return name
    return ""


def folder_of(table: Table, column: str) -> Path:
    """Where the column's paths lead, if they lead anywhere; otherwise the table's own folder."""
    home = table.path.parent
    cells = (cell.replace("\\", "/") for cell in table.cells(column).written.values)
    places = {os.path.normpath(home.resolve() / os.path.dirname(c)) for c in cells if "/" in c}
    found = [place for place in places if may_read(place) and os.path.isdir(place)]
    inside = all(Path(place).is_relative_to(home.resolve()) for place in found)
    return home if inside else Path(os.path.commonpath(found))


def _matched(files: list[list[str]]) -> int:
    return sum(map(bool, files))


def _counts_rows(table: Table, column: str) -> bool:
    """A column 1, 2, 3, ... matches numbered files whatever the order of the rows."""
    first = table.cells(column).written.values[:1]
    return first in (["0"], ["1"]) and bool((np.diff(table.numbers(column).values) == 1).all())


def _covers(table: Table, names: Sequence[str], column: str, files: list[list[str]]) -> bool:
    # A column of a few small numbers is found in many names by chance.
    matched = _matched(files)
    is_repeated_key = matched > min(len(names) / 2, _CHANCE_MATCHES) and max(map(len, files)) == 1
    is_key = len(files) > table.count / 2 or is_repeated_key
    return is_key and (matched > len(files) / 2 or matched > max(len(names) / 2, _CHANCE_MATCHES))


def _plain(path: str) -> str:
    return unicodedata.normalize("NFC", path).casefold().replace("\\", "/")


def _endings(path: str) -> list[str]:
    parts = _plain(path).split("/")
    return ["/".join(parts[start:]) for start in range(len(parts))]


def _paths(names: Sequence[str]) -> dict[str, list[str]]:
    index = defaultdict(list)
    for name in names:
        for ending in (*_endings(name), *_endings(os.path.splitext(name)[0])):
            index[ending].append(name)
    return index


def _by_path(cells: list[str], index: dict[str, list[str]]) -> list[list[str]]:
    def files(cell: str) -> list[str]:
        stem, suffix = os.path.splitext(cell)
        endings = _endings(cell) + (_endings(stem) if suffix[1:].isalpha() else [])
        found = next((index[ending] for ending in endings if ending in index), [])
        exact = [name for name in found if name == cell.replace("\\", "/").removeprefix("./")]
        return found if len(found) == 1 else exact

    return list(map(files, cells))


def _words(text: str) -> tuple[str, ...]:
    return tuple(word.lstrip("0") or "0" for word in _WORD.findall(_plain(text)))


def _by_id(cells: list[str], names: Sequence[str], words: list[tuple[str, ...]]) -> list[list[str]]:
    """The id stands at one place in every name, so tile 3 of slide 12 is not taken for slide 3."""
    ids = [_words(cell) for cell in cells]
    lengths, wanted = {len(each) for each in ids if each}, set(ids)
    best: dict[tuple[str, ...], list[str]] = {}
    longest = min(_MOST_WORDS, max(map(len, words)))
    for place in (*range(longest), *range(-1, -longest - 1, -1)) if len(wanted) == len(ids) else ():
        found = defaultdict(list)
        for name, parts in zip(names, words, strict=True):
            end = len(parts) + place + 1
            keys = (parts[place : place + n] if place >= 0 else parts[:end][-n:] for n in lengths)
            if key := max((key for key in keys if key in wanted), key=len, default=None):
                found[key].append(name)
        if _reach(found) > _reach(best):
            best = found
    return [best.get(each, []) for each in ids]


def _reach(found: dict[tuple[str, ...], list[str]]) -> tuple[int, int]:
    return len(found), sum(map(len, found.values()))

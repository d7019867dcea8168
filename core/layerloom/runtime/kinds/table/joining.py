"""Match the rows of a table to files: by path, by name, or by an id within the path."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache, cached_property, lru_cache
from itertools import chain
from pathlib import Path

import numpy as np

from ...base.errors import Caution, counted, listed
from ...base.files_read import may_read
from .formats.folders import stacked
from .paths import part_in, stem_of
from .table import Table

PARTS = ("train", "validation", "test")
# Where an id may stand: the name or a folder above it, and a word from its start or its end.
ANYWHERE_IN_NAME = [[0, place] for place in (*range(12), *range(-1, -13, -1))]
_WORD = re.compile(r"\d+|[^\W\d_]+")

Matches = list[list[str]]  # the files of each cell


class FileIndex:
    def __init__(self, names: Sequence[str], sheet: str) -> None:
        """A sheet such as train.csv does not label test/, if there is a folder of its own part."""
        part, of_folder = part_in(sheet), cache(part_in)
        parts = [of_folder(name.rpartition("/")[0]) for name in names] if part >= 0 else []
        if part in parts:
            names = [name for name, each in zip(names, parts, strict=True) if each in (part, -1)]
        self.names, self._exact, self._words = names, set(names), dict[int, list[tuple[str, ...]]]()

    def matches(
        self, cells: list[str], places: list[list[int]], column: str = ""
    ) -> tuple[Matches, list[list[int]]]:
        """By path, unless more match as ids at one of the `places`, which is then given back."""
        best: tuple[Matches, list[list[int]]] = [self._by_path(e, column) for e in cells], []
        ids = list(map(words_in, cells)) if places and not all(best[0]) else []
        for level, place in places if ids and len(set(ids)) == len(ids) else ():
            if _reach(found := self._by_id(ids, level, place)) > _reach(best[0]):
                best = found, [[level, place]]
        return best

    @cached_property
    def _by_ending(self) -> dict[str, list[str]]:
        return _by_ending(tuple(self.names))

    def _by_path(self, cell: str, column: str) -> list[str]:
        """Of several files of one name, it is that in the folder named like the `column`."""
        if (exact := cell.replace("\\", "/").removeprefix("./")) in self._exact:
            return [exact]
        stem, _, suffix = cell.rpartition(".")
        endings = _endings(cell) + (_endings(stem) if stem and suffix.isalpha() else [])
        found = next(filter(None, map(self._by_ending.get, endings)), [])
        if found[1:]:
            found = self._by_ending.get(_plain(f"{column}/{cell}"), [])
        return [] if found[1:] else found

    def _by_id(self, ids: list[tuple[str, ...]], level: int, place: int) -> Matches:
        """The id stands at one place in every name, so tile 3 of slide 12 is not slide 3."""
        if level not in self._words:
            folders = ("".join(name.split("/")[-1 - level : -level]) for name in self.names)
            self._words[level] = list(map(words_in, folders if level else map(stem_of, self.names)))
        found: dict[tuple[str, ...], list[str]] = {each: [] for each in ids}
        lengths = sorted({len(each) for each in ids if each}, reverse=True)
        for name, words in zip(self.names, self._words[level], strict=True):
            for length in lengths if -len(words) <= place < len(words) else ():
                key = words[place:][:length] if place >= 0 else words[: place + 1 or None][-length:]
                if key in found:
                    found[key].append(name)
                    break
        return list(found.values())


def join(
    path: Path,
    sheets: Mapping[str, Table],
    names: Sequence[str],
    joins: Mapping[str, list[list[int]]],
) -> tuple[Table, dict[str, list[str]]]:
    """The sheets' rows, each once for every file that the first column names; and the files.

    A row without a file keeps its place, so that predictions line up with the rows.
    """
    first, named = next(iter(joins)), {column: Matches() for column in joins}
    for name, sheet in sheets.items():
        index = FileIndex(names, name)
        for column, places in joins.items():
            cells = sheet.cells(column).written
            matches = [*index.matches(cells.values, places, column)[0], []]
            named[column] += [matches[code] or [""] for code in cells.codes.tolist()]
    parts = [PARTS[part] if (part := part_in(name)) >= 0 else name for name in sheets]
    titles = parts if len(set(parts)) == len(parts) else sheets
    whole, *others = sheets.values()
    whole = stacked(path, dict(zip(titles, sheets.values(), strict=True))) if others else whole
    rows = np.repeat(np.arange(whole.count), list(map(len, named[first])))
    files = {column: [each[row][0] for row in rows.tolist()] for column, each in named.items()}
    files[first], table = list(chain(*named[first])), whole.take(rows)
    title = " and ".join(sheets)
    table.notes = [*table.notes, f"The rows of {title} are matched to files by {listed([*joins])}."]
    for column, found in files.items():
        lone = table.cells(column).texts_in(np.flatnonzero([not name for name in found]))
        table.notes += left_out(lone, "row", f"whose {column!r} matches no file, or several")
    spare = sorted(set(names).difference(*files.values()))
    table.notes += left_out(spare, "file", f"that no row of {title} names")
    return table, files


def left_out(names: Sequence[str], noun: str, reason: str) -> list[str]:
    text = f"Left out {counted(len(names), noun)} {reason}: {listed(names, 10)}."
    return [Caution(text)] if names else []


def path_columns(table: Table, suffixes: Sequence[str]) -> list[str]:
    """Those whose cells are names of such files."""
    samples = ((name, table.cells(name).text.values[:20]) for name in table.columns)
    ends = tuple(suffixes)
    return [n for n, some in samples if 2 * sum(e.lower().endswith(ends) for e in some) > len(some)]


def folder_of(table: Table, columns: Sequence[str]) -> Path:
    """Where the columns' paths lead, if they lead anywhere; otherwise the table's own folder."""
    home = table.path.parent.resolve()
    cells = (cell.replace("\\", "/") for n in columns for cell in table.cells(n).written.values)
    places = {os.path.normpath(home / e) for e in {os.path.dirname(c) for c in cells if "/" in c}}
    found = [place for place in places if may_read(place) and os.path.isdir(place)]
    inside = all(Path(place).is_relative_to(home) for place in found)
    return table.path.parent if inside else Path(os.path.commonpath(found))


def words_in(text: str) -> tuple[str, ...]:
    return tuple(word.lstrip("0") or "0" for word in _WORD.findall(_plain(text)))


@lru_cache(maxsize=1)  # A first reading chooses the column, and then joins by it.
def _by_ending(names: tuple[str, ...]) -> dict[str, list[str]]:
    index = defaultdict(list)
    for name in names:
        for ending in _endings(name):
            index[ending].append(name)
            index[ending.rpartition(".")[0]].append(name)
    return index


def _plain(path: str) -> str:
    return unicodedata.normalize("NFC", path).casefold().replace("\\", "/")


def _endings(path: str) -> list[str]:
    if not (parts := _plain(path).split("/"))[1:]:
        return parts
    return ["/".join(parts[start:]) for start in range(len(parts))]


def _reach(matches: Matches) -> tuple[int, int]:
    return sum(map(bool, matches)), sum(map(len, matches))

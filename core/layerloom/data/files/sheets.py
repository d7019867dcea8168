"""Which tables label the files beside them, and by which column; and which files go unused."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from layerloom.data.advice.notes import Question, answer
from layerloom.data.files.path_columns import with_paths
from layerloom.data.kinds.table.choices import NONE
from layerloom.project.data_settings import DataSettings
from layerloom.runtime.base.errors import UserError, counted, listed
from layerloom.runtime.base.files import read_text
from layerloom.runtime.base.files_read import recording_files
from layerloom.runtime.kinds.table.formats import folders
from layerloom.runtime.kinds.table.formats.many_files import heading_of
from layerloom.runtime.kinds.table.joining import ANYWHERE_IN_NAME, FileIndex, Matches, words_in
from layerloom.runtime.kinds.table.paths import FileRules, part_in, stem_of
from layerloom.runtime.kinds.table.reader import TableReader
from layerloom.runtime.kinds.table.table import Table

MOST_SHEETS = 6
_CHANCE_MATCHES = 20  # as of the rows 1, 2, 3 with figure1.png, figure2.png, figure3.png
_MOST_COLUMNS_TRIED = 30
_LONG_TABLE = 10_000  # Writing out its measurements, to try them as names, would take seconds.
_NEARLY = 0.9  # A counter has no typing errors, so it may match a few more than the right column.
_FILE_WORDS = ("image", "img", "file", "filename", "photo", "picture", "scan", "path")
_IN_FOLDERS = [[level, place] for level in (1, 2) for place in (0, -1)]
_NO_DATA = re.compile(rf"{folders.ABOUT.pattern}|thumbs\.db|desktop\.ini")


class Join(NamedTuple):
    column: str
    matches: Matches
    places: list[list[int]]
    notes: Sequence[str] = ()

    @property
    def count(self) -> int:  # type: ignore[override]
        return sum(map(bool, self.matches))


def _has_fractions(table: Table, name: str) -> bool:
    return bool((table.numbers(name).values[:: 1 + table.count // _LONG_TABLE] % 1 > 0).any())


def best_join(table: Table, index: FileIndex, column: str = "") -> Join | None:
    """Without a `column`, the one that fits best, if it covers half of the rows or the files."""
    names = index.names
    columns = [table.find(column)] if column else table.columns[:_MOST_COLUMNS_TRIED]
    if not column and table.count > max(_LONG_TABLE, 2 * len(names)):
        columns = [name for name in columns if not _has_fractions(table, name)]
    # A table with a row for each folder, and no label to give, only spells out their names.
    counts = (len(table.cells(name).written.values) for name in columns)
    has_values = any(1 < count < table.count for count in counts)
    found: list[Join] = []
    for places in ([], ANYWHERE_IN_NAME + (_IN_FOLDERS if column or has_values else [])):
        enough = _NEARLY * min(table.count, len(names))
        if not any(e.count >= enough and not _counts_rows(table, e.column) for e in found):
            found = [
                Join(n, *index.matches(table.cells(n).written.values, places, n)) for n in columns
            ]
    top = max(found, key=lambda each: each.count, default=Join("", [], []))
    found = [
        each
        for each in found
        if each.count >= _NEARLY * top.count
        and len(each.matches) >= _NEARLY * len(top.matches)
        and (each.count if column else _covers(table, names, each))
    ]
    if not found:
        return None
    hints = {*_FILE_WORDS, *filter(str.isalpha, words_in(stem_of(names[0])))}

    def merit(each: Join) -> tuple[bool, bool]:
        return not hints.isdisjoint(words_in(each.column)), not _counts_rows(table, each.column)

    best = max(found, key=lambda each: (merit(each), each.count))
    if not column and any(level for level, _ in best.places):
        text = f"{best.column!r} in {table.path.name} names the folders. Do its rows label them?"
        no = answer("No, the folders are the classes", f"file.name_column={NONE}")
        yes = answer("Yes, predict one of its columns", f"file.name_column={best.column}")
        return best._replace(notes=[Question(text, yes, no, blocks=True)])
    if not (rivals := [each for each in found if each.matches != best.matches]):
        return best
    options = [each.column for each in (best, *rivals)]
    text = f"In {table.path.name}, {listed(options, 4)} all match the files, but in different ways."
    answers = (answer(name, f"file.name_column={name}") for name in options)
    is_open = merit(best) in map(merit, rivals)
    question = Question(f"{text} Which column names them?", *answers, blocks=is_open)
    return best._replace(notes=[question])


def find_sheets(
    folder: Path, tables: Sequence[str], names: list[str], reader: TableReader, column: str
) -> tuple[dict[str, Table], Join | None]:
    """The table that names most files, with those like it for the other parts of the split."""
    found: dict[str, tuple[Table, Join]] = {}
    for name in tables if column != NONE else ():
        with suppress(UserError), recording_files():  # It counts as read only if it is used.
            table = reader.read(folder / name)
            is_sheet = table.columns[1:] and "submission" not in name.lower()
            if is_sheet and (join := best_join(table, FileIndex(names, name), column)):
                found[name] = table, join
    if not found and tables and column not in ("", NONE):
        raise UserError(f"{folder}: no table has a column {column!r} that names the other files.")
    if not found:
        return {}, None
    best = max(found, key=lambda name: (part_in(name) <= 0, found[name][1].count))
    chosen, join = {part_in(best): best}, found[best][1]
    for name, (_, other) in found.items() if part_in(best) >= 0 else ():
        if other.column == join.column and part_in(name) >= 0:
            chosen.setdefault(part_in(name), name)
            join.places.extend(each for each in other.places if each not in join.places)
    return {name: found[name][0] for _, name in sorted(chosen.items())}, join


def file_each(
    folder: Path,
    names: list[str],
    everything: list[str],
    reader: TableReader,
    settings: DataSettings,
) -> tuple[FileRules | None, list[str]]:
    """The rules for a folder whose files are each a recording or a document; and notes."""
    if not names[1:] or folders.are_pieces(folder, names):
        return None, unused_notes(everything, names)
    odd = _unlike_the_rest(folder, names)
    usual = [name for name in names if name not in odd]
    sheets, join = find_sheets(folder, odd, usual, reader, settings.file.name_column)
    if not join and (parts := folders.parts_among(names)):
        return None, unused_notes(everything, parts.values())
    # Without a join, a file that lies among the others may be one, though written otherwise.
    places = {(name.count("/"), Path(name).suffix) for name in usual}
    is_apart = {n: join or (usual and (n.count("/"), Path(n).suffix) not in places) for n in odd}
    rules = FileRules(skipped=[name for name in odd if is_apart[name] and name not in sheets])
    names = [name for name in names if name not in rules.skipped]
    if not join:
        return with_paths(rules, names), unused_notes(everything, names)
    columns, joins = next(iter(sheets.values())).columns, {join.column: join.places}
    rules = replace(rules, sheets=[*map(str.lower, sheets)], sheet_columns=columns, joins=joins)
    used = [name for each in join.matches for name in each] if len(sheets) == 1 else usual
    return with_paths(rules, used, columns), [*join.notes, *unused_notes(everything, names)]


def unused_files(names: Sequence[str], used: Collection[str]) -> list[str]:
    """Apart from those that only describe the data, or that a system leaves behind."""
    rest = sorted(set(names).difference(used))
    return [n for n in rest if not _NO_DATA.fullmatch(n.rpartition("/")[2])]


def unused_notes(names: Sequence[str], used: Collection[str]) -> list[str]:
    unused = unused_files(names, used)
    return [f"Not used: {described(unused)}."] if unused else []


def described(names: Sequence[str]) -> str:
    """Files, with those of one kind in one folder together."""
    groups: dict[tuple[str, str], list[str]] = {}
    for name in names:
        groups.setdefault((name[: name.rfind("/") + 1], Path(name).suffix), []).append(name)
    texts = [
        f"{counted(len(each), f'{suffix} file'.strip())} in {folder or './'}" if each[2:]
        else listed(each)
        for (folder, suffix), each in groups.items()
    ]  # fmt: skip
    more = f"; and more, {counted(len(names), 'file')} in all" if texts[6:] else ""
    return "; ".join(texts[:6]) + more


def _unlike_the_rest(folder: Path, names: list[str]) -> list[str]:
    """Files with a rare form of name, and another suffix or heading than the usual ones."""
    shapes = [re.sub(r"\d+", "0", name.rpartition("/")[2]) for name in names]
    counts = Counter(shapes)
    rare = [name for name, shape in zip(names, shapes, strict=True) if counts[shape] <= 3]

    def form(name: str) -> tuple[str, str]:
        if (suffix := Path(name).suffix.lower()) not in folders.TEXT_SUFFIXES:
            return suffix, ""
        with suppress(UserError), recording_files():
            return suffix, heading_of(read_text(folder / name, "text", ""))
        return suffix, ""

    forms = Counter(map(form, names[:: 1 + len(names) // 20]))
    (usual, count), suffixes = forms.most_common(1)[0], Counter(Path(n).suffix for n in names)
    rare.sort(key=lambda name: (suffixes[Path(name).suffix], name.count("/")))
    return [name for name in rare[:200] if count == 1 or form(name) != usual][:MOST_SHEETS]


def _counts_rows(table: Table, column: str) -> bool:
    """A column 1, 2, 3, ... matches numbered files whatever the order of the rows."""
    first = table.cells(column).written.values[:1]
    return first in (["0"], ["1"]) and bool((np.diff(table.numbers(column).values) == 1).all())


def _covers(table: Table, names: Sequence[str], join: Join) -> bool:
    # A column of a few small numbers is found in many names by chance.
    count, cells = join.count, len(join.matches)
    is_repeated = count > min(len(names) / 2, _CHANCE_MATCHES) and max(map(len, join.matches)) == 1
    is_key = cells > table.count / 2 or is_repeated
    return is_key and (count > cells / 2 or count > max(len(names) / 2, _CHANCE_MATCHES))

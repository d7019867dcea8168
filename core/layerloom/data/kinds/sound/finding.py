"""Find the sound files at a path, and the rules that give each its labels."""

from dataclasses import dataclass, replace
from pathlib import Path

from layerloom.data.files.path_columns import SPLIT, with_paths
from layerloom.data.files.sheets import MOST_SHEETS, Join, best_join, find_sheets, unused_files
from layerloom.data.found import Found
from layerloom.data.kinds.table.choices import NONE, chosen_roles
from layerloom.runtime.base.errors import UserError, listed
from layerloom.runtime.base.files_read import record
from layerloom.runtime.base.folders import ending_in
from layerloom.runtime.files.tables import Located, files_near, no_files, with_path_columns
from layerloom.runtime.kinds.image.decoding import IMAGE_SUFFIXES
from layerloom.runtime.kinds.sound.opening import CONVERT, OTHER_SOUNDS, SOUNDS, table_of_clips
from layerloom.runtime.kinds.table.formats.folders import tables_among
from layerloom.runtime.kinds.table.joining import FileIndex, path_columns
from layerloom.runtime.kinds.table.paths import FileRules
from layerloom.runtime.kinds.table.table import Table


@dataclass(frozen=True)
class FoundSounds:
    table: Table  # with a row for each clip
    root: Path
    files: list[str]
    names: list[str]  # what to call each row
    rules: FileRules
    unused: list[str]  # files


def find_sounds(found: Found) -> FoundSounds | None:
    path, roles = found.path, found.settings.roles.values()
    names = found.names if path.is_dir() else [path.name]
    sounds, tables = ending_in(names, SOUNDS.suffixes), tables_among(names)
    most_others = max(len(tables), len(ending_in(names, IMAGE_SUFFIXES)))
    if "image" in roles and "sound" not in roles:
        return None
    if sounds and ("sound" in roles or len(sounds) >= 0.9 * most_others):
        return _in_folder(found, names, sounds, tables)
    if len(others := ending_in(names, OTHER_SOUNDS)) > most_others:
        raise UserError(f"{path}: sounds such as {listed(others, 1)} cannot be read. {CONVERT}")
    is_table = path.is_file() and tables and found.settings.task != "forecast"
    return _named_by_table(found) if is_table and not found.reader.arrays(path) else None


def _in_folder(found: Found, names: list[str], sounds: list[str], tables: list[str]) -> FoundSounds:
    root, reader = found.path if found.path.is_dir() else found.path.parent, found.reader
    if len(tables) > MOST_SHEETS:  # as when each clip has a text file beside it
        tables = [name for name in tables if not name.lower().endswith(".txt")]
    tried = tables if len(tables) <= MOST_SHEETS else []
    trying = reader.for_other_files() if tried[1:] else reader
    sheets, join = find_sheets(root, tried, sounds, trying, _name_column(found))
    if tried[1:]:
        sheets = {name: reader.read(root / name) for name in sheets}
    record(*(root / name for name in sheets))
    located = Located(root, sounds, sheets, FileRules(sheets=[*sheets]))
    return _opened(found, located, join, unused_files(names, [*sheets, *sounds]))


def _named_by_table(found: Found) -> FoundSounds | None:
    table, roles = found.table, chosen_roles(found.table.columns, found.settings)
    chosen = [name for name, role in roles.items() if role == "sound"]
    named = chosen or [n for n in path_columns(table, [*SOUNDS.suffixes]) if n not in roles]
    if not named or found.settings.file.name_column == NONE:
        return None
    rules = FileRules(joins={named[0]: []}, image_folder=found.settings.file.image_folder)
    root, sounds = files_near(table, rules, SOUNDS)
    if sounds and (join := best_join(table, FileIndex(sounds, table.path.name), named[0])):
        return _opened(found, Located(root, sounds, {table.path.name: table}, rules), join, [])
    if chosen or len(table.columns) < 3:
        raise UserError(no_files(table.path, named[0], root, SOUNDS))
    table.notes.append(no_files(table.path, named[0], root, SOUNDS))
    return None


def _opened(found: Found, located: Located, join: Join | None, unused: list[str]) -> FoundSounds:
    rules = replace(located.rules, joins={join.column: join.places} if join else {})
    table, files, names = table_of_clips(found.path, located._replace(rules=rules), found.reader)
    taken = [*table.columns, *([SPLIT] if table.parts()[0] else [])] if join else []
    rules = with_paths(rules, files, taken, in_names=not join)
    table = with_path_columns(table, located.root, files, rules, to_predict=False)
    table.notes += join.notes if join else []
    return FoundSounds(table, located.root, files, names, rules, unused)


def _name_column(found: Found) -> str:
    chosen = [name for name, role in found.settings.roles.items() if role == "sound"]
    return found.settings.file.name_column or next(iter(chosen), "")

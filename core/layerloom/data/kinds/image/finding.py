"""Find the images at a path, and the rules that give each its labels, further images or mask."""

import re
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from layerloom.data.advice.notes import Guess, Question, answer
from layerloom.data.files.path_columns import SPLIT, with_paths
from layerloom.data.files.sheets import MOST_SHEETS, Join, best_join, find_sheets, unused_files
from layerloom.data.found import Found
from layerloom.data.kinds.image.finding_masks import (
    ask_if_unpaired,
    find_masks,
    have_few_values,
    masks_by_words,
)
from layerloom.data.kinds.image.finding_pairs import find_targets
from layerloom.data.kinds.image.finding_stacks import are_slices, with_slice_columns
from layerloom.data.kinds.table.choices import NONE, chosen_roles
from layerloom.project.data_settings import DataSettings
from layerloom.runtime.base.errors import Caution, UserError, listed
from layerloom.runtime.base.files_read import record, recording_files
from layerloom.runtime.base.folders import ending_in
from layerloom.runtime.files.tables import Located, files_near, no_files
from layerloom.runtime.kinds.image.decoding import IMAGE_SUFFIXES
from layerloom.runtime.kinds.image.idx import is_idx
from layerloom.runtime.kinds.image.masks import listed_parts, pair_with_masks
from layerloom.runtime.kinds.image.opening import IMAGES, image_array, image_files
from layerloom.runtime.kinds.image.sources import ImageFiles, ImageSource
from layerloom.runtime.kinds.image.stacks import stack_of, with_slices
from layerloom.runtime.kinds.table.formats.folders import tables_among
from layerloom.runtime.kinds.table.joining import FileIndex, path_columns
from layerloom.runtime.kinds.table.paths import LABEL, FileRules, part_in, stem_of
from layerloom.runtime.kinds.table.table import Table
from layerloom.runtime.model.migration import MASKS_BY_WORDS

_USUAL_FOLDERS = ("images", "img", "photos")
_MOST_FIGURES = 10
_BOX_EDGE = re.compile(r"(?i)[xy][ _]?(min|max)|b?box([ _].*)?")


@dataclass(frozen=True)
class FoundImages:
    source: ImageSource
    rules: FileRules = field(default_factory=FileRules)
    unused: list[str] = field(default_factory=list)  # files


def find_images(found: Found, old: FileRules | None = None) -> FoundImages | None:
    """`old` are a run's rules, which settle the masks and the columns that name files."""
    path, settings = found.path, found.settings
    names = found.names if path.is_dir() else [path.name]
    images, tables = ending_in(names, IMAGE_SUFFIXES), tables_among(names)
    if images and len(images) >= 0.9 * len(tables) and not is_idx(path):
        return _in_folder(found, names, images, tables, old)
    if array := image_array(path, found.reader):
        return FoundImages(array)
    is_table = path.is_file() and settings.task != "forecast" and not found.reader.arrays(path)
    return _named_by_table(found, old) if is_table else None


def _in_folder(
    found: Found, names: list[str], images: list[str], tables: list[str], old: FileRules | None
) -> FoundImages | None:
    path, settings, reader = found.path, found.settings, found.reader
    root = path if path.is_dir() else path.parent
    rules, notes = FileRules(masks=masks_by_words(images) if old else {}), list[str]()
    if not old:
        rules, notes = _paired_files(root, images, settings)
    masks, lists = rules.masks, [] if old else _lists_of_parts(root, names, images, rules)
    rules = replace(rules, masks=masks | {"lists": "\n".join(lists)}) if lists else rules
    if len(tables) > MOST_SHEETS:  # as when each image has a text file of boxes
        tables = [name for name in tables if not name.lower().endswith(".txt")]
    tried = tables if len(tables) <= MOST_SHEETS and not masks and (not old or old.joins) else []
    trying = reader.for_other_files() if tried[1:] else reader
    sheets, join = find_sheets(root, tried, images, trying, _name_column(found, old))
    if tried[1:]:  # The rules of format 1 took a single sheet.
        sheets = {name: reader.read(root / name) for name in list(sheets)[: 1 if old else None]}
    record(*(root / name for name in sheets))
    is_few = not (sheets or masks) and len(images) <= _MOST_FIGURES and len(tables) == 1
    if is_few and LABEL not in with_paths(FileRules(), images).paths:
        return None  # They are the table's figures.
    made = _opened(found, root, images, sheets, replace(rules, sheets=[*sheets]), join, old)
    made.source.notes += notes
    if not (masks or sheets or notes or old):
        made.source.notes += ask_if_unpaired(root, images, settings.images.mask_folder)
    if masks and isinstance(source := made.source, ImageFiles):
        images = list(map(stack_of, [*source.files[""], *(source.mask_files or ())]))
    used = [*sheets, *images, *lists]
    return replace(made, unused=unused_files(names, used))


def _lists_of_parts(root: Path, names: list[str], images: list[str], rules: FileRules) -> list[str]:
    """Such as ImageSets/Segmentation/val.txt, unless the folders give the split."""
    texts = ending_in(names, [".txt"]) if rules.masks and not rules.slices else []
    lists = [name for name in texts if stem_of(name).isalpha() and part_in(stem_of(name)) >= 0]
    if not lists:
        return []
    files = list(pair_with_masks(images, rules.masks, root.name))
    if SPLIT in with_paths(FileRules(), files).paths:
        return []
    own = [name for name in lists if "/Segmentation/" in f"/{name}"]  # VOC has others for boxes.
    with recording_files():
        return [name for name in own or lists if listed_parts(root, [name], files)]


def _paired_files(
    root: Path, images: list[str], settings: DataSettings
) -> tuple[FileRules, list[str]]:
    """With the rule that gives each image its mask or target, if they have any."""
    slices, notes = are_slices(root, images, settings)
    names, options = with_slices(root, images) if slices else images, settings.images
    masks, said = dict[str, str](), list[str]()
    if options.target_folder in ("", "none"):
        masks, said = find_masks(root, names, options.mask_folder)
    # A name such as gt or labels marks masks, but also the targets of other images.
    is_by_name = masks is MASKS_BY_WORDS and not have_few_values(root, _masks_among(names, masks))
    if not masks or is_by_name:
        targets, asked = find_targets(root, names, options.target_folder)
        targets |= {"no data": options.ignore_value} if targets and options.ignore_value else {}
        if targets or asked:
            return FileRules(masks=targets, are_targets=bool(targets), slices=slices), notes + asked
    return FileRules(masks=masks, slices=slices), notes + said


def _masks_among(names: list[str], rule: dict[str, str]) -> list[str]:
    return list(filter(None, pair_with_masks(names, rule).values()))


def _named_by_table(found: Found, old: FileRules | None) -> FoundImages | None:
    table, folder = found.table, found.settings.file.image_folder
    roles = chosen_roles(table.columns, found.settings)
    if (column := _name_column(found, old)) == NONE:
        return None
    is_needed, named = bool(column or folder), _file_columns(found, table)
    # Any table might hold labels, so without a file's name in it only likely folders are searched.
    within = [] if named or is_needed else [f"{n}/" for n in (*_USUAL_FOLDERS, table.path.stem)]
    column = column if table.has(column) else next(iter(named), "")
    joins = {name: list[list[int]]() for name in named}
    rules = FileRules(joins=joins, image_folder=folder, within=within)
    root, images = files_near(table, rules, IMAGES)
    if images and (join := best_join(table, FileIndex(images, table.path.name), column)):
        if roles.get(join.column, "image") not in ("image", "mask") and not is_needed:
            return None
        return _opened(found, root, images, {table.path.name: table}, rules, join, old)
    if is_needed or (column and len(table.columns) < 3):
        raise UserError(no_files(table.path, column, root, IMAGES))
    table.notes += [no_files(table.path, column, root, IMAGES)] if column else []
    return None


def _opened(
    found: Found,
    root: Path,
    images: list[str],
    sheets: dict[str, Table],
    rules: FileRules,
    join: Join | None,
    old: FileRules | None,
) -> FoundImages:
    notes: list[str] = []
    if join:
        name, table = next(iter(sheets.items()))
        rules = replace(rules, joins={join.column: join.places})
        if not old:
            rules, notes = _with_columns(found, table, root, FileIndex(images, name), rules, join)
        notes += _boxes_in(table)
    source = image_files(found.path, Located(root, images, sheets, rules), found.reader)
    taken = [*source.table.columns, *([SPLIT] if source.table.parts()[0] else [])] if join else []
    rules = with_paths(rules, source.files[""], taken, in_names=not (join or rules.masks))
    if rules.slices or (rules.masks and not old):
        rules = with_slice_columns(rules, source.files[""])
    source.add_columns(rules, to_predict=False)
    source.notes += notes
    return FoundImages(source, rules)


def _boxes_in(sheet: Table) -> list[str]:
    if not (edges := [name for name in sheet.columns if _BOX_EDGE.fullmatch(name)]):
        return []
    text = (
        f"{sheet.path.name} seems to hold boxes ({listed(edges, 4)}), but each row is taken as a "
        "whole image. To detect objects, save the boxes as Pascal VOC, COCO or YOLO."
    )
    return [Caution(text)]


def _with_columns(
    found: Found, table: Table, root: Path, index: FileIndex, rules: FileRules, first: Join
) -> tuple[FileRules, list[str]]:
    """With every other column that names images or masks, and those that are one label."""
    roles, joins = chosen_roles(table.columns, found.settings), {first.column: first}
    named = [name for name in _file_columns(found, table) if name != first.column]
    for each in filter(None, (best_join(table, index, name) for name in named)):
        if each.column in roles or each.matches != first.matches:
            joins[each.column] = each
    masks = [name for name in joins if roles.get(name) == "mask"]
    notes = [] if joins.keys() - {first.column} else list(first.notes)
    if len(joins) > 1 and not masks:
        files = {n: [each[0] for each in join.matches if each] for n, join in joins.items()}
        plain = [name for name in joins if have_few_values(root, files[name])]
        if len(plain) < len(joins) and (masks := [name for name in plain if name not in roles]):
            undo = answer("They are inputs", f"roles.{masks[0]}=image")
            notes.append(Guess(f"{masks[0]!r} names masks: its files have few values.", undo))
    if masks[1:]:
        text = f"Each of {listed(masks)} could name the masks. Which should be predicted?"
        answers = (
            answer(name, *(f"roles.{n}={'mask' if n == name else 'ignore'}" for n in masks))
            for name in masks
        )
        notes = [Question(text, *answers, blocks=True)]
    if not (inputs := [name for name in joins if name not in masks]):
        raise UserError(f"{table.path}: {masks[0]!r} names masks, but no column names images.")
    rest = [name for name in table.columns if name not in joins]
    is_one_hot = rest[1:] and not (
        table.has(LABEL) or set(rest) & {*found.settings.targets, *roles}
    )
    if is_one_hot and all(set(table.cells(n).written.values) <= {"0", "1"} for n in rest):
        is_single = (np.nansum([table.numbers(n).values for n in rest], axis=0) == 1).all()
        rules = replace(rules, one_hot=rest if is_single else [])
    places = {name: joins[name].places for name in (*inputs, *masks[:1])}
    return replace(rules, joins=places, mask_column=next(iter(masks), "")), notes


def _file_columns(found: Found, table: Table) -> list[str]:
    usual = dict.fromkeys(path_columns(table, [*IMAGE_SUFFIXES]), "image")
    roles = usual | chosen_roles(table.columns, found.settings)
    return [name for name in table.columns if roles.get(name) in ("image", "mask")]


def _name_column(found: Found, old: FileRules | None) -> str:
    chosen = [name for name, role in found.settings.roles.items() if role == "image"]
    return next(
        filter(None, [*(old.joins if old else ()), found.settings.file.name_column, *chosen]), ""
    )

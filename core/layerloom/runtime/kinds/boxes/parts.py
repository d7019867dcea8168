"""The split that the data states: by lists of images, by COCO's files, or by folders."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ...base.folders import ending_in
from ...model.source import TEST, TRAIN, VALIDATION
from ..table.paths import YEAR, part_in, without_common_folders
from .annotations import Annotations, text_of
from .matching import ImageIndex, Mention, folder_of, stem

_NUMBERED_TEST = re.compile(r"(?i)test[ _-]?\d{1,3}(?!\d)")

Claims = dict[str, set[int]]  # the parts that one kind of statement gives to each image


@dataclass
class Parts:
    of_images: dict[str, int] = field(default_factory=dict)  # empty if the data has no split
    lists: list[str] = field(default_factory=list)  # the files that were read
    unplaced: list[str] = field(default_factory=list)  # images in no part, which train
    repeated: list[str] = field(default_factory=list)  # images in several
    strays: list[str] = field(default_factory=list)  # listed images that are not there


def stated_parts(root: Path, names: Sequence[str], annotations: Annotations) -> Parts:
    images, found = sorted(annotations.boxes), Parts()
    listed = _by_lists(root, names, annotations, found)
    by_file = _by_names(annotations.named_in)
    by_folder = _by_names({name: [folder_of(name)] for name in images})
    # A train may be a vehicle, and a test a tube, so folders must place most of the images.
    if 2 * len({*listed, *by_file, *by_folder}) <= len(images):
        by_folder = {}
    kinds = [listed, by_file, by_folder]
    if not any(TRAIN in parts for claims in kinds for parts in claims.values()):
        kinds = [listed]
    # What calls everything train, as CVAT's train.txt does, gives way to a real split.
    kinds.sort(key=lambda claims: not any(parts - {TRAIN} for parts in claims.values()))
    stated = {name: next((e[name] for e in kinds if name in e), set()) for name in images}
    found.repeated = [name for name, parts in stated.items() if len(parts) > 1]
    found.unplaced = [name for name, parts in stated.items() if not parts and any(kinds)]
    # An image in two parts is held out, unless nothing would then be left to train on.
    can_train = {TRAIN} in stated.values()
    placed = {
        name: TRAIN if TRAIN in parts and not can_train else max(parts, default=TRAIN)
        for name, parts in stated.items()
    }
    if TRAIN in placed.values() and (found.lists or {*placed.values()} != {TRAIN}):
        found.of_images = placed
    else:
        found.unplaced = []
    return found


def _by_lists(root: Path, names: Sequence[str], annotations: Annotations, found: Parts) -> Claims:
    """Such as ImageSets/Main/train.txt."""
    titles = {name: YEAR.sub("", stem(name)).strip("_- ") for name in ending_in(names, [".txt"])}
    lists = [n for n, e in titles.items() if e == "trainval" or (e.isalpha() and part_in(e) >= 0)]
    lists = [name for name in lists if "/Main/" in f"/{name}"] or lists  # VOC has other tasks.
    images, used = ImageIndex(names, annotations.chosen), set(annotations.files)
    claims: Claims = defaultdict(set)
    for name in sorted(set(lists) - used, key=lambda name: (titles[name] == "trainval", name)):
        lines = list(filter(None, map(str.strip, text_of(root / name).splitlines())))
        matches = images.match([Mention(name, line) for line in lines])
        for image in annotations.boxes.keys() & {each.image for each in matches}:
            if titles[name] != "trainval":
                claims[image].add(part_in(titles[name]))
            elif VALIDATION not in claims[image]:
                claims[image].add(TRAIN)
        if matches:
            there = {each.number for each in matches}
            found.strays += [line for number, line in enumerate(lines) if number not in there]
            found.lists.append(name)
    return claims


def _by_names(paths: Mapping[str, Collection[str]]) -> Claims:
    """Of the folders or files that each image is in. The outermost name that states one counts."""
    whole = sorted({path for each in paths.values() for path in each})
    levels = [each.split("/") for each in without_common_folders(whole)]
    parts = {name: part_in(re.sub(r"\d", "", name)) for each in levels for name in each}
    tests = [name for name in parts if parts[name] == TEST and _NUMBERED_TEST.search(name)]
    parts |= dict.fromkeys(tests if tests[1:] else (), -1)  # test1 and test2 of an experiment
    of_paths = {
        path: next((parts[name] for name in each if parts[name] >= 0), -1)
        for path, each in zip(whole, levels, strict=True)
    }
    claims = {image: {of_paths[path] for path in each} - {-1} for image, each in paths.items()}
    return {image: each for image, each in claims.items() if each}

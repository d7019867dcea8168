"""Boxes from Pascal VOC's XML files, COCO's JSON files or YOLO's text files."""

import json
import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, TypeVar
from xml.etree import ElementTree

from ...base.errors import UserError
from ...base.files import read_bytes, read_text
from ...base.folders import ending_in
from ...base.progress import report
from ..image.decoding import stored_form
from .matching import ImageIndex, Match, Mention, folder_of, shared_start, stem

_CLASS_LISTS = ("classes.txt", "obj.names", "classes.names", "_darknet.labels", "labels.txt")
_COCO_KEYS = ("image_id", "category_id", "bbox", "iscrowd")
_ROUNDING = 0.001  # of the image's side, by which two files may differ about one box
_LEEWAY = 0.5  # by which a YOLO box may leave its image
_OVERHANG = 0.1  # of the image's side. More is no slip of the hand.

Item = TypeVar("Item")


class Box(NamedTuple):
    """Its edges are shares of the image's width and height."""

    name: str
    left: float
    top: float
    right: float
    bottom: float

    @property
    def has_area(self) -> bool:
        return self.right > self.left and self.bottom > self.top


@dataclass
class Annotations:
    chosen: Sequence[str] = ()  # the files and folders that the user prefers to their rivals
    boxes: dict[str, list[Box]] = field(default_factory=dict)  # for each image that is annotated
    declared: list[str] = field(default_factory=list)  # classes
    named_in: dict[str, list[str]] = field(default_factory=dict)  # each image's COCO files
    files: list[str] = field(default_factory=list)  # those that were used
    faults: dict[str, str] = field(default_factory=dict)  # why a file could not be used
    crowds: list[str] = field(default_factory=list)  # an image for each region of many objects
    strays: list[str] = field(default_factory=list)  # annotated images that are not there
    seconds: list[str] = field(default_factory=list)  # a file for each image with a likelier one
    # Two places or folders of images that fit equally well, and an example. The first is read.
    rivals: dict[tuple[str, str], str] = field(default_factory=dict)
    rival_images: dict[tuple[str, str], str] = field(default_factory=dict)
    overhanging: list[str] = field(default_factory=list)  # an image for each box far beyond it
    sizes: dict[str, tuple[float, float]] = field(default_factory=dict)  # that boxes were drawn at
    firsts: dict[str, Match] = field(default_factory=dict)  # by which each image has its boxes

    def add(self, file: str, match: Match, boxes: list[Box]) -> bool:
        """Whether the image takes them, as it does its first. They are cut at its edges."""
        if (image := match.image) in self.faults:
            self.seconds.append(file)
            return False
        cut = [Box(b.name, *(min(max(e, 0), 1) for e in b[1:])) for b in boxes]
        if (first := self.firsts.setdefault(image, match)) is match:
            self.overhanging += [
                image for box in boxes if min(box[1:]) < -_OVERHANG or max(box[1:]) > 1 + _OVERHANG
            ]
            self.boxes[image] = cut
        elif not _are_alike(cut, self.boxes[image]):
            if first.rank != match.rank:
                self.seconds.append(file)
            elif first.place != match.place:
                self.rivals.setdefault((first.place, match.place), image)
            else:
                del self.boxes[image]
                self.faults[image] = f"{file}: it gives {image} a second, different set of boxes"
        return first is match


def read_voc(root: Path, names: Sequence[str], chosen: Sequence[str]) -> Annotations:
    images, files = ImageIndex(names, chosen), ending_in(names, [".xml"])
    found = Annotations(chosen, rival_images=images.ties)
    matches = [(files[each.number], each) for each in images.match(list(map(_by_name, files)))]
    # A file that is not named like an image may state one. That is often stale, so it comes last.
    matched, stated = {name for name, _ in matches}, dict[str, Mention]()
    for name in _each([name for name in files if name not in matched]):
        with _noting(found, name):
            if (tree := ElementTree.fromstring(read_bytes(root / name))).tag == "annotation":
                path = "" if images.has(name) else tree.findtext("filename", "").strip()
                stated[name] = Mention(folder_of(name), path)
    files = list(stated)
    matches += [(files[e.number], e._replace(rank=())) for e in images.match([*stated.values()])]
    found.strays = sorted(stated.keys() - {name for name, _ in matches})
    for name, match in _each(matches):
        with _noting(found, name, match.image):
            tree = ElementTree.fromstring(read_bytes(root / name))
            if tree.tag != "annotation":
                continue
            sides = (
                float(tree.findtext(f"size/{e}", "").strip() or 0) for e in ("width", "height")
            )
            size = _size(root / match.image, *sides)
            if found.add(name, match, [_voc_box(each, size) for each in tree.findall("object")]):
                found.sizes[match.image] = size
                found.files.append(name)
    return found


class _CocoImage(NamedTuple):
    mention: Mention
    stated: dict[str, Any]
    regions: list[dict[str, Any]]
    classes: dict[str, str]


def read_coco(root: Path, names: Sequence[str], chosen: Sequence[str]) -> Annotations:
    images, entries = ImageIndex(names, chosen), list[_CocoImage]()
    found = Annotations(chosen, rival_images=images.ties)
    for name in _each(ending_in(names, [".json"])):
        with _noting(found, name):
            entries += _coco_images(root, name, found)
    matches = images.match([each.mention for each in entries])
    there = {each.number for each in matches}
    found.strays += [
        f"{each.mention.place}: {each.mention.path}"
        for number, each in enumerate(entries)
        if number not in there
    ]
    for match in _each(matches):
        (name, _), stated, regions, classes = entries[match.number]
        with _noting(found, name, image := match.image):
            size = _size(root / image, stated.get("width"), stated.get("height"))
            boxes = [_coco_box(each, classes, size) for each in regions if not each.get("iscrowd")]
            before = len(found.seconds)
            if found.add(name, match, boxes):
                found.sizes[image] = size
                found.crowds += [image] * (len(regions) - len(boxes))
            if not (match.is_doubtful and found.seconds[before:]):  # It may mean another image.
                found.named_in.setdefault(image, []).append(name)
    return found


def read_yolo(root: Path, names: Sequence[str], chosen: Sequence[str]) -> Annotations:
    images = ImageIndex(names, chosen)
    found, lists = Annotations(chosen, rival_images=images.ties), _yolo_lists(root, names)
    files = [name for name in ending_in(names, [".txt"]) if name not in lists]
    matches, nearest = images.match(list(map(_by_name, files))), dict[str, list[_YoloList]]()
    for match in _each(matches):
        if match.place not in nearest:
            nearest[match.place] = _nearest(lists, match.place, images)
        name, (own, *equals) = files[match.number], nearest[match.place]
        with _noting(found, name, match.image):
            if found.add(name, match, boxes := _yolo_boxes(root / name, own)):
                found.files.append(name)
                for other in equals:
                    if _yolo_boxes(root / name, own._replace(classes=other.classes)) != boxes:
                        found.rivals.setdefault((own.file, other.file), match.image)
    for name in sorted(set(files) - {files[each.number] for each in matches}):
        with suppress(ValueError, OSError, UserError):  # Other text is no annotation.
            if (near := nearest.get(folder_of(name))) and _yolo_boxes(root / name, near[0]):
                found.strays.append(name)
    found.files += lists
    used = {own.file for own, *_ in nearest.values()}
    found.declared = [e for name in lists if name in used for e in lists[name].classes.values()]
    # An image without objects needs no file, but a folder without any file is not annotated.
    folders = set(map(folder_of, found.boxes))
    annotated = {(folder_of(name), stem(name)) for name in (*found.boxes, *found.faults)}
    for name in images.names:
        if folder_of(name) in folders and (folder_of(name), stem(name)) not in annotated:
            found.boxes[name] = []
    return found


READERS: dict[str, Callable[[Path, Sequence[str], Sequence[str]], Annotations]] = {
    "voc": read_voc,
    "coco": read_coco,
    "yolo": read_yolo,
}


def _by_name(file: str) -> Mention:
    return Mention(folder_of(file), file.rpartition("/")[2])


def _are_alike(first: list[Box], second: list[Box]) -> bool:
    return len(first) == len(second) and all(
        a.name == b.name and math.dist(a[1:], b[1:]) < _ROUNDING
        for a, b in zip(sorted(first), sorted(second), strict=True)
    )


def _voc_box(stored: ElementTree.Element, size: tuple[float, float]) -> Box:
    edges = [float(stored.findtext(f"bndbox/{e}", "")) for e in ("xmin", "ymin", "xmax", "ymax")]
    return _box(stored.findtext("name", ""), edges, size)


def _coco_images(root: Path, name: str, found: Annotations) -> list[_CocoImage]:
    content = read_bytes(root / name)
    if b"categories" not in content.replace(b"\0", b""):
        return []
    stored, of_image = json.loads(content), defaultdict(list)
    classes = {str(each["id"]): str(each["name"]) for each in stored["categories"]}
    # COCO's own key points repeat the boxes of people.
    has_points = any("keypoints" in each for each in stored["categories"])
    if has_points and name.replace("person_keypoints", "instances") in found.files:
        return []
    for each in stored["annotations"]:  # Outlines would fill the memory.
        kept = {key: each[key] for key in _COCO_KEYS if key in each}
        of_image[str(each["image_id"])].append(kept)
    ids = {str(each["id"]) for each in stored["images"]}
    entries = [
        _CocoImage(Mention(name, str(each["file_name"])), each, of_image[str(each["id"])], classes)
        for each in stored["images"]
    ]
    found.strays += [f"{name}: image {each}" for each in of_image if each not in ids]
    found.declared += classes.values()
    found.files.append(name)
    return entries


def _coco_box(stored: dict[str, Any], classes: dict[str, str], size: tuple[float, float]) -> Box:
    if (number := str(stored["category_id"])) not in classes:
        raise ValueError(f"image {stored['image_id']} has a box of the unlisted category {number}")
    x, y, width, height = map(float, stored["bbox"])
    return _box(classes[number], [x, y, x + width, y + height], size)


class _YoloList(NamedTuple):
    file: str
    classes: dict[int, str]
    has_points: bool = False  # whether key points follow each box


def _yolo_lists(root: Path, names: Sequence[str]) -> dict[str, _YoloList]:
    lists = {}
    for name in names:
        if name.rpartition("/")[2].lower() in _CLASS_LISTS:
            lines = filter(None, map(str.strip, text_of(root / name).splitlines()))
            lists[name] = _YoloList(name, dict(enumerate(lines)))
        elif name.lower().endswith((".yaml", ".yml")):
            import yaml

            if "names" not in (text := text_of(root / name)) and "kpt_shape" not in text:
                continue
            try:
                # It builds only text, so that the classes no and 007 keep their names.
                stored = yaml.load(text, yaml.BaseLoader)
            except yaml.YAMLError as error:
                raise UserError(f"{root / name} is not valid YAML: {error}") from error
            stored, classes = stored if isinstance(stored, dict) else {}, {}
            if isinstance(listed := stored.get("names"), list):
                classes = dict(enumerate(map(str, listed)))
            elif isinstance(listed, dict):
                classes = {int(n): str(each) for n, each in listed.items() if n.isdecimal()}
            if classes or "kpt_shape" in stored:
                lists[name] = _YoloList(name, classes, "kpt_shape" in stored)
    return lists


def _nearest(lists: dict[str, _YoloList], folder: str, images: ImageIndex) -> list[_YoloList]:
    """The lists of classes that are nearest to a folder of labels; several if they are as near."""

    def nearness(each: _YoloList) -> tuple[int, ...]:
        above = each.file.split("/")[:-1]
        shared = shared_start(above, folder.split("/"))
        # As task_a.yaml is for task_a/. The usual names of lists say nothing.
        is_namesake = stem(each.file) in {*folder.casefold().split("/")} - {"data", "obj", "labels"}
        return shared, shared == len(above), is_namesake, images.favour(each.file)

    named = [each for each in lists.values() if each.classes] or [_YoloList("", {})]
    settings = (each for each in lists.values() if each.file.lower().endswith((".yaml", ".yml")))
    has_points = max(settings, key=nearness, default=named[0]).has_points
    best = max(map(nearness, named))
    return [each._replace(has_points=has_points) for each in named if nearness(each) == best]


def _yolo_boxes(path: Path, stated: _YoloList) -> list[Box]:
    lines = filter(None, map(str.split, text_of(path).splitlines()))
    return [_yolo_box(e[:5] if stated.has_points else e, stated.classes) for e in lines]


def _yolo_box(line: list[str], classes: dict[int, str]) -> Box:
    """A class, and then a centre and a size with any confidence, or the points of an outline."""
    number, *values = map(float, line)
    if len(values) in (4, 5):
        x, y, width, height = values[:4]
        values = [x - width / 2, y - height / 2, x + width / 2, y + height / 2]
    elif len(values) < 6 or len(values) % 2:
        raise ValueError(f"a line has {len(line)} values, and a box has five")
    else:
        values = [min(values[::2]), min(values[1::2]), max(values[::2]), max(values[1::2])]
    if not number.is_integer() or min(values) < -_LEEWAY or max(values) > 1 + _LEEWAY:
        raise ValueError("a box needs a class number, and then shares of the image from 0 to 1")
    return _box(classes.get(int(number), str(int(number))), values, (1, 1))


def _box(name: str, edges: list[float], size: tuple[float, float]) -> Box:
    if not name.strip() or not all(map(math.isfinite, edges)):
        raise ValueError("a box lacks its class or an edge")
    shares = [each / side for each, side in zip(edges, size * 2, strict=True)]
    (left, right), (top, bottom) = sorted(shares[::2]), sorted(shares[1::2])
    return Box(name.strip(), left, top, right, bottom)


def _size(image: Path, width: float | None, height: float | None) -> tuple[float, float]:
    """That which the boxes were drawn at, though the image may have been resized since."""
    if width and height:
        return float(width), float(height)
    form = stored_form(image)
    return form.width, form.height


@contextmanager
def _noting(found: Annotations, name: str, image: str = "") -> Iterator[None]:
    """A damaged file costs only its own image, which is noted under its name."""
    try:
        yield
    except (
        ElementTree.ParseError,
        LookupError,
        TypeError,
        ValueError,
        OSError,
        UserError,
    ) as error:
        why = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
        found.faults[name if image in found.boxes else image or name] = f"{name}: {why}"


def _each(items: list[Item]) -> Iterator[Item]:
    for number, each in enumerate(items):
        report("Reading the boxes", number / len(items))
        yield each


def text_of(path: Path) -> str:
    return read_text(path, "text", "") if read_bytes(path).strip() else ""

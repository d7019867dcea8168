"""Boxes from Pascal VOC's XML files, COCO's JSON files or YOLO's text files."""

import json
import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

from ...base.errors import UserError
from ...base.files import read_bytes, read_text
from ...base.folders import ending_in
from ...base.progress import report
from ..image.decoding import IMAGE_SUFFIXES, stored_form
from ..table.paths import part_in

_CLASS_LISTS = ("classes.txt", "obj.names", "classes.names", "_darknet.labels", "labels.txt")
_LEEWAY = 0.5  # by which a YOLO box may leave its image
_OVERHANG = 0.1  # of the image's side. More is no slip of the hand.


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
    boxes: dict[str, list[Box]] = field(default_factory=dict)  # for each image that is annotated
    declared: list[str] = field(default_factory=list)  # classes
    parts: dict[str, int] = field(default_factory=dict)  # where an annotation's file names one
    files: list[str] = field(default_factory=list)  # those that were used
    faults: dict[str, str] = field(default_factory=dict)  # why a file could not be used
    crowds: list[str] = field(default_factory=list)  # an image for each region of many objects
    strays: list[str] = field(default_factory=list)  # annotated images that are not there
    overhanging: list[str] = field(default_factory=list)  # an image for each box far beyond it
    sizes: dict[str, tuple[float, float]] = field(default_factory=dict)  # that boxes were drawn at

    def add(self, image: str, boxes: list[Box]) -> None:
        """They are cut at the image's edges."""
        self.overhanging += [
            image for box in boxes if min(box[1:]) < -_OVERHANG or max(box[1:]) > 1 + _OVERHANG
        ]
        self.boxes[image] = [Box(b.name, *(min(max(e, 0), 1) for e in b[1:])) for b in boxes]


class ImageIndex:
    def __init__(self, names: Sequence[str]) -> None:
        self.names, self._by_stem = ending_in(names, IMAGE_SUFFIXES), defaultdict(list)
        for name in self.names:
            self._by_stem[_stem(name)].append(name)

    def find(self, name: str, near: str = "") -> str:
        """Among images of that name, the one whose folders are likest its own or those `near`."""
        name = name.replace("\\", "/")
        words = set(_words(f"{near}/{name}"))
        found = self._by_stem.get(_stem(name)) or self._by_stem.get(_stem(f"{name}.x"), [])
        return max(found, key=lambda e: (len(words & set(_words(e))), -len(e)), default="")

    def likeliest_first(self, files: list[str]) -> list[str]:
        """Where several annotate one image, as old copies do, that with its folders counts."""
        return sorted(files, key=lambda e: (-len({*_words(e)} & {*_words(self.find(e))}), len(e)))


def read_voc(root: Path, names: Sequence[str]) -> Annotations:
    found, images = Annotations(), ImageIndex(names)
    for name in _each(images.likeliest_first(ending_in(names, [".xml"]))):
        with _noting(found, name, images.find(name)):
            tree = ElementTree.fromstring(read_bytes(root / name))
            if tree.tag != "annotation":
                continue
            if not (image := images.find(name) or images.find(tree.findtext("filename", ""), name)):
                found.strays.append(name)
                continue
            if image in found.boxes:
                continue
            stated = (
                float(tree.findtext(f"size/{e}", "").strip() or 0) for e in ("width", "height")
            )
            size = found.sizes[image] = _size(root / image, *stated)
            boxes = [
                _box(
                    each.findtext("name", ""),
                    [
                        float(each.findtext(f"bndbox/{e}", ""))
                        for e in ("xmin", "ymin", "xmax", "ymax")
                    ],
                    size,
                )
                for each in tree.findall("object")
            ]
            found.add(image, boxes)
            found.files.append(name)
    return found


def read_coco(root: Path, names: Sequence[str]) -> Annotations:
    found, images = Annotations(), ImageIndex(names)
    for name in _each(ending_in(names, [".json"])):
        content = read_bytes(root / name)
        if b"categories" not in content.replace(b"\0", b""):
            continue
        with _noting(found, name):
            stored, of_image = json.loads(content), defaultdict(list)
            classes = {str(each["id"]): str(each["name"]) for each in stored["categories"]}
            if any("keypoints" in each for each in stored["categories"]) and found.files:
                continue  # COCO's own key points repeat the boxes of people.
            for each in stored["annotations"]:
                of_image[str(each["image_id"])].append(each)
            for entry in stored["images"]:
                if not (image := images.find(entry["file_name"], name)):
                    found.strays.append(entry["file_name"])
                    continue
                with _noting(found, name, image):
                    size = _size(root / image, entry.get("width"), entry.get("height"))
                    own, found.sizes[image] = of_image[str(entry["id"])], size
                    single = [each for each in own if not each.get("iscrowd")]
                    found.add(image, [_coco_box(each, classes, size) for each in single])
                    found.crowds += [image] * (len(own) - len(single))
                if (part := part_in(re.sub(r"\d", "", name))) >= 0:
                    found.parts[image] = part
            ids = {str(entry.get("id")) for entry in stored["images"]}
            found.strays += [f"{name}: image {each}" for each in of_image if each not in ids]
            found.declared += classes.values()
            found.files.append(name)
    return found


def read_yolo(root: Path, names: Sequence[str]) -> Annotations:
    found, images = Annotations(), ImageIndex(names)
    classes = _yolo_classes(root, names, found)
    lists = set(found.files)
    for name in _each(images.likeliest_first(ending_in(names, [".txt"]))):
        if name not in lists and (image := images.find(name)) and image not in found.boxes:
            with _noting(found, name, image):
                lines = _text(root / name).splitlines()
                found.add(image, [_yolo_box(e.split(), classes) for e in lines if e.strip()])
                found.files.append(name)
    # An image without objects needs no file, but a folder without any file is not annotated.
    folders = {name.rpartition("/")[0] for name in found.boxes}
    for name in images.names:
        if name.rpartition("/")[0] in folders and name not in found.faults:
            found.boxes.setdefault(name, [])
    return found


READERS: dict[str, Callable[[Path, Sequence[str]], Annotations]] = {
    "voc": read_voc,
    "coco": read_coco,
    "yolo": read_yolo,
}


def listed_parts(root: Path, names: Sequence[str]) -> tuple[dict[str, int], list[str]]:
    """Each image's part by lists such as ImageSets/Main/train.txt, and those lists."""
    lists = [
        name
        for name in ending_in(names, [".txt"])
        if _stem(name).isalpha() and part_in(_stem(name)) >= 0
    ]
    trainval = [name for name in names if name.lower().endswith("trainval.txt")]
    if main := [name for name in lists if "/Main/" in f"/{name}"]:  # VOC has lists for other tasks.
        lists, trainval = main, [name for name in trainval if "/Main/" in f"/{name}"]
    parts, images = {}, ImageIndex(names)
    for name in (*trainval, *lists):  # Those in trainval train, unless a list says otherwise.
        for line in filter(None, map(str.strip, _text(root / name).splitlines())):
            parts[images.find(line)] = max(0, part_in(_stem(name)))
    parts.pop("", None)
    return parts, [*trainval, *lists] if parts else []


def _coco_box(stored: dict[str, Any], classes: dict[str, str], size: tuple[float, float]) -> Box:
    if (number := str(stored["category_id"])) not in classes:
        raise ValueError(f"image {stored['image_id']} has a box of the unlisted category {number}")
    x, y, width, height = map(float, stored["bbox"])
    return _box(classes[number], [x, y, x + width, y + height], size)


def _yolo_classes(root: Path, names: Sequence[str], found: Annotations) -> dict[int, str]:
    classes: dict[int, str] = {}
    for name in names:
        if name.lower().endswith((".yaml", ".yml")) and not classes:
            import yaml

            try:
                # It builds only text, so that the classes no and 007 keep their names.
                stored = yaml.load(_text(root / name), yaml.BaseLoader)
            except yaml.YAMLError as error:
                raise UserError(f"{root / name} is not valid YAML: {error}") from error
            listed = stored.get("names") if isinstance(stored, dict) else None
            if isinstance(listed, list):
                classes = dict(enumerate(map(str, listed)))
            elif isinstance(listed, dict):
                classes = {int(n): str(each) for n, each in listed.items() if n.isdecimal()}
            found.files += [name] if classes else []
        elif name.rpartition("/")[2].lower() in _CLASS_LISTS:
            lines = filter(None, map(str.strip, _text(root / name).splitlines()))
            classes = classes or dict(enumerate(lines))
            found.files.append(name)
    found.declared = list(classes.values())
    return classes


def _yolo_box(words: list[str], classes: dict[int, str]) -> Box:
    """A class, and then a centre and a size with any confidence, or the points of an outline."""
    number, *values = map(float, words)
    if len(values) in (4, 5):
        x, y, width, height = values[:4]
        values = [x - width / 2, y - height / 2, x + width / 2, y + height / 2]
    elif len(values) < 6 or len(values) % 2:
        raise ValueError(f"a line has {len(words)} values, and a box has five")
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
        found.faults[image or name] = f"{name}: {why}"


def _each(names: list[str]) -> Iterator[str]:
    for number, name in enumerate(names):
        report("Reading the boxes", number / len(names))
        yield name


def _text(path: Path) -> str:
    return read_text(path, "text", "") if read_bytes(path).strip() else ""


def _stem(name: str) -> str:
    last = name.rpartition("/")[2]
    return (last.rpartition(".")[0] or last).casefold()


def _words(name: str) -> list[str]:
    return re.split(r"[\W_]+", name.casefold())

"""MNIST-style IDX files: a folder of the usual four, or one file of images."""

import math
import re
from pathlib import Path

import numpy as np

from ...base.errors import UserError
from ...base.files import read_bytes
from ...model.reading import Reading
from ...model.source import TEST, TRAIN, Array, Labels
from ..table.cells import Cells
from ..table.formats.typed import cells_of
from ..table.table import Table
from .sources import ImageArray

_NAME = re.compile(r"(?!\.).*?(train|t10k|test)[-_.](images|labels)[-_.]idx[13][-_.]ubyte(\.gz)?")
_USUAL_NAMES = {
    (TRAIN, "images"): "train-images-idx3-ubyte",
    (TRAIN, "labels"): "train-labels-idx1-ubyte",
    (TEST, "images"): "t10k-images-idx3-ubyte",
    (TEST, "labels"): "t10k-labels-idx1-ubyte",
}


def is_idx(path: Path) -> bool:
    return bool(_find_files(path) if path.is_dir() else _NAME.fullmatch(path.name))


def read_idx(path: Path, reading: Reading) -> ImageArray:
    """An optional classes.txt beside the files names the classes, one to a line."""
    if path.is_file():
        pixels = _read_array(path, dimensions=3)[:, None].copy()
        return ImageArray(
            Table(path, {}, reading, {"number": cells_of(np.arange(len(pixels)))}), pixels
        )
    files = _find_files(path)
    for key, name in _USUAL_NAMES.items():
        if key not in files:
            raise UserError(f"{path} lacks {name} (gzipped or not), one of the four IDX files.")
    (train, train_labels), (test, test_labels) = (
        _read_pair(files[part, "images"], files[part, "labels"]) for part in (TRAIN, TEST)
    )
    if train.shape[1:] != test.shape[1:]:
        raise UserError(f"{path}: the training and test images differ in size.")
    numbers, codes = np.unique(np.concatenate([train_labels, test_labels]), return_inverse=True)
    added = {
        "label": Cells(Labels(_class_names(path, numbers.tolist()), codes)),
        "split": Cells(Labels(["train", "test"], np.repeat([0, 1], [len(train), len(test)]))),
    }
    return ImageArray(Table(path, {}, reading, added), np.concatenate([train, test])[:, None])


def _find_files(folder: Path) -> dict[tuple[int, str], Path]:
    matches = ((_NAME.fullmatch(path.name), path) for path in sorted(folder.iterdir()))
    return {
        (TRAIN if match[1] == "train" else TEST, match[2]): path
        for match, path in matches
        if match and path.is_file()
    }


def _read_pair(images_path: Path, labels_path: Path) -> tuple[Array, Array]:
    images, labels = _read_array(images_path, 3), _read_array(labels_path, 1)
    if len(images) != len(labels):
        raise UserError(
            f"{images_path} has {len(images):,} images but {labels_path.name} has "
            f"{len(labels):,} labels."
        )
    return images, labels


def _read_array(path: Path, dimensions: int) -> Array:
    content = read_bytes(path)
    start = 4 + 4 * dimensions
    if content[:4] != bytes([0, 0, 8, dimensions]) or len(content) < start:
        holding = "images" if dimensions == 3 else "labels"
        raise UserError(f"{path} does not start like an IDX file of 8-bit {holding}.")
    shape = np.frombuffer(content, ">u4", dimensions, offset=4).tolist()
    if len(content) - start != math.prod(shape) or not all(shape):
        raise UserError(
            f"{path} is damaged or cut short: its header promises {math.prod(shape):,} values "
            f"and it holds {len(content) - start:,}."
        )
    return np.frombuffer(content, np.uint8, offset=start).reshape(shape)


def _class_names(folder: Path, numbers: list[int]) -> list[str]:
    path = folder / "classes.txt"
    if not path.exists():
        return [str(number) for number in numbers]
    names = [line.strip() for line in read_bytes(path).decode("utf-8-sig", "replace").splitlines()]
    if max(numbers) >= len(names):
        raise UserError(f"{path} has {len(names)} lines, but the labels go up to {max(numbers)}.")
    return [names[number] for number in numbers]

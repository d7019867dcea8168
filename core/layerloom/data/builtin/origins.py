"""Built-in data as ordinary files, so that it goes through the same readers as anyone's."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

import layerloom_resources
from layerloom.data.builtin.downloads import DOWNLOADS, downloaded
from layerloom.data.builtin.generated import write_generated, write_table
from layerloom.project.data_settings import (
    BundledOrigin,
    DataSettings,
    FileOrigin,
    GeneratedOrigin,
    Origin,
    TextOptions,
)
from layerloom.runtime.base.errors import UserError, listed

UNPACKED = ".unpacked"  # marks a folder that came out of a pack
FASHION = "fashion-mnist-sample"
BUNDLED = {
    FASHION: "Fashion-MNIST sample",
    "breast-cancer": "Breast cancer (Wisconsin)",
    "iris": "Iris",
    "wine": "Wine cultivars",
    "diabetes": "Diabetes progression",
    "linnerud": "Linnerud exercises",
    "digits": "Handwritten digits, 8×8",
}
_TARGETS = {
    "breast-cancer": ("diagnosis",),
    "iris": ("species",),
    "wine": ("cultivar",),
    "diabetes": ("progression",),
    "linnerud": ("Weight", "Waist", "Pulse"),
}
# The real set that each sample stands in for.
_REAL_SETS = {
    FASHION: "fashion-mnist",
    "digits": "mnist",
    "masks": "oxford-pets",
    "reviews": "sms-spam",
    "sentences": "shakespeare",
    "seasons": "temperatures",
    "communities": "cora",
    "molecules": "mutag",
}


def describe_origin(origin: Origin) -> str:
    match origin:
        case FileOrigin():
            return Path(origin.path).name
        case BundledOrigin() if origin.name in DOWNLOADS:
            return DOWNLOADS[origin.name].title
        case BundledOrigin():
            return BUNDLED.get(origin.name, origin.name)
        case GeneratedOrigin():
            return "Drawn points" if origin.points else f"Generated: {origin.pattern}"


def real_set(origin: Origin) -> str | None:
    if isinstance(origin, FileOrigin):
        return None
    return _REAL_SETS.get(origin.name if isinstance(origin, BundledOrigin) else origin.pattern)


def download_of(origin: Origin) -> str | None:
    return origin.name if isinstance(origin, BundledOrigin) and origin.name in DOWNLOADS else None


def is_kept(origin: Origin) -> bool:
    """Whether its files outlast a load."""
    return isinstance(origin, FileOrigin) or bool(download_of(origin))


def pack_around(settings: DataSettings) -> Path | None:
    """The unpacked folder that this data must stay within, unless the user points elsewhere."""
    if not isinstance(settings.origin, FileOrigin):
        return None
    path = Path(os.path.abspath(settings.origin.path))
    images = Path(os.path.abspath(path.parent / settings.file.image_folder))
    packs = (each for each in path.parents if os.path.exists(each / UNPACKED))
    return next((each for each in packs if images.is_relative_to(each)), None)


def write_built_in(origin: BundledOrigin | GeneratedOrigin, folder: Path) -> Path:
    """Write the data within `folder` and return its path."""
    if isinstance(origin, GeneratedOrigin):
        return write_generated(origin, folder)
    if origin.name == FASHION:
        return shutil.copytree(layerloom_resources.FOLDER / FASHION, folder / "data")
    if origin.name in DOWNLOADS:
        path = _downloaded(origin.name)
        copy = shutil.copytree if path.is_dir() else shutil.copyfile
        return Path(copy(path, folder / f"data{path.suffix}"))
    if origin.name not in BUNDLED:
        names = listed([*BUNDLED, *DOWNLOADS], 30)
        raise UserError(f"There is no built-in data {origin.name!r}, only {names}.")
    return _write_from_scikit_learn(origin.name, folder)


def usual_settings(origin: Origin) -> DataSettings:
    """How this data is read unless the user says otherwise."""
    settings = DataSettings(origin=origin)
    if name := download_of(origin):
        return settings.replace(**DOWNLOADS[name].settings)
    if isinstance(origin, BundledOrigin) and origin.name in ("diabetes", "linnerud"):
        return settings.replace(targets=_TARGETS[origin.name], task="regress")
    match origin.pattern if isinstance(origin, GeneratedOrigin) else None:
        case "seasons":
            return settings.replace(task="forecast")
        case "sentences":
            return settings.replace(task="generate")
        case "speech":
            return settings.replace(task="transcribe")
        case "dates":
            return settings.replace(task="translate")
        case "names":
            return settings.replace(task="tag")
        case "reviews":
            return settings.replace(roles={"review": "text"})
        case "recall":
            return settings.replace(roles={"letters": "text"}, text=TextOptions(unit="character"))
    return settings


@contextmanager
def located(origin: Origin) -> Iterator[Path]:
    if isinstance(origin, FileOrigin):
        yield Path(origin.path)
    elif name := download_of(origin):
        yield _downloaded(name)
    else:
        with tempfile.TemporaryDirectory() as scratch:
            yield write_built_in(origin, Path(scratch))


def _downloaded(name: str) -> Path:
    if path := downloaded(name):
        return path
    raise UserError(
        f"{DOWNLOADS[name].title} is not on this computer yet. Download it on the Data page, or "
        f"with: layerloom download {name}"
    )


def _write_from_scikit_learn(name: str, folder: Path) -> Path:
    from sklearn import datasets

    options = {"scaled": False} if name == "diabetes" else {}
    found = getattr(datasets, f"load_{name.replace('-', '_')}")(**options)
    if name == "digits":
        images = (found.images * 255 / 16).round().astype(np.uint8)
        np.savez(folder / "data.npz", image=images, label=found.target)
        return folder / "data.npz"
    is_numeric = name in ("diabetes", "linnerud")
    answers = found.target if is_numeric else found.target_names[found.target]
    rows = zip(found.data.tolist(), answers.reshape(len(answers), -1).tolist(), strict=True)
    header = [*found.feature_names, *_TARGETS[name]]
    return write_table(folder / "data.csv", header, ([*row, *answer] for row, answer in rows))

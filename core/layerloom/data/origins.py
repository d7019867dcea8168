"""Built-in data as ordinary files, so that it goes through the same readers as anyone's."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import layerloom_resources
from layerloom.data.generated import write_generated, write_table
from layerloom.project.data_settings import (
    BundledOrigin,
    DataSettings,
    FileOrigin,
    GeneratedOrigin,
    Origin,
    TextOptions,
)
from layerloom.runtime.errors import UserError, listed

FASHION = "fashion-mnist-sample"
BUNDLED = {FASHION: "Fashion-MNIST sample", "breast-cancer": "Breast cancer (Wisconsin)"}


def describe_origin(origin: Origin) -> str:
    match origin:
        case FileOrigin():
            return Path(origin.path).name
        case BundledOrigin():
            return BUNDLED.get(origin.name, origin.name)
        case GeneratedOrigin():
            return f"Generated: {origin.pattern}"


def write_built_in(origin: BundledOrigin | GeneratedOrigin, folder: Path) -> Path:
    """Write the data within `folder` and return its path."""
    if isinstance(origin, GeneratedOrigin):
        return write_generated(origin, folder)
    if origin.name == FASHION:
        return shutil.copytree(layerloom_resources.FOLDER / FASHION, folder / "data")
    if origin.name not in BUNDLED:
        raise UserError(f"There is no bundled data {origin.name!r}, only {listed(list(BUNDLED))}.")
    from sklearn.datasets import load_breast_cancer

    table = load_breast_cancer()
    diagnoses = table.target_names[table.target]
    rows = ([*row, name] for row, name in zip(table.data.tolist(), diagnoses, strict=True))
    return write_table(folder / "data.csv", [*table.feature_names, "diagnosis"], rows)


def usual_settings(origin: Origin) -> DataSettings:
    """How this data is read unless the user says otherwise."""
    settings = DataSettings(origin=origin)
    match origin.pattern if isinstance(origin, GeneratedOrigin) else None:
        case "seasons":
            return settings.replace(task="forecast")
        case "sentences":
            return settings.replace(task="generate")
        case "reviews":
            return settings.replace(roles={"review": "text"})
        case "recall":
            return settings.replace(roles={"letters": "text"}, text=TextOptions(unit="character"))
    return settings


@contextmanager
def located(origin: Origin) -> Iterator[Path]:
    if isinstance(origin, FileOrigin):
        yield Path(origin.path)
    else:
        with tempfile.TemporaryDirectory() as scratch:
            yield write_built_in(origin, Path(scratch))

"""Built-in data as ordinary files, so that it goes through the same readers as anyone's."""

import csv
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import layerloom_resources
from layerloom.data.points import generate_points
from layerloom.project.data_settings import BundledOrigin, FileOrigin, Origin, PointsOrigin
from layerloom.runtime.errors import UserError, listed

FASHION = "fashion-mnist-sample"
BUNDLED = {FASHION: "Fashion-MNIST sample", "breast-cancer": "Breast cancer (Wisconsin)"}


def describe_origin(origin: Origin) -> str:
    match origin:
        case FileOrigin():
            return Path(origin.path).name
        case BundledOrigin():
            return BUNDLED.get(origin.name, origin.name)
        case PointsOrigin():
            return f"Generated points: {origin.pattern}"


def write_built_in(origin: BundledOrigin | PointsOrigin, folder: Path) -> Path:
    """Write the data within `folder` and return its path."""
    if isinstance(origin, PointsOrigin):
        points, labels = generate_points(origin)
        header = ["x1", "x2", "class"]
        rows = [[*p, label] for p, label in zip(points.round(5).tolist(), labels, strict=True)]
    elif origin.name == FASHION:
        return shutil.copytree(layerloom_resources.FOLDER / FASHION, folder / "data")
    elif origin.name in BUNDLED:
        from sklearn.datasets import load_breast_cancer

        table = load_breast_cancer()
        header = [*table.feature_names, "diagnosis"]
        diagnoses = table.target_names[table.target]
        rows = [[*row, name] for row, name in zip(table.data.tolist(), diagnoses, strict=True)]
    else:
        raise UserError(f"There is no bundled data {origin.name!r}, only {listed(list(BUNDLED))}.")
    path = folder / "data.csv"
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([header, *rows])
    return path


@contextmanager
def located(origin: Origin) -> Iterator[Path]:
    if isinstance(origin, FileOrigin):
        yield Path(origin.path)
    else:
        with tempfile.TemporaryDirectory() as scratch:
            yield write_built_in(origin, Path(scratch))

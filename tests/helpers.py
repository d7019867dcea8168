"""Small projects and data, and independent ways to read what Layerloom writes."""

import csv
import gzip
import json
import os
import struct
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import layerloom_resources
from layerloom.data.found import Found
from layerloom.data.loading import load_dataset
from layerloom.layers import LAYERS
from layerloom.project import edits
from layerloom.project.data_settings import DataSettings, FileOptions, FileOrigin
from layerloom.project.document import Project
from layerloom.project.graph import Wire
from layerloom.project.schema import DataField, Schema
from layerloom.project.typed_settings import with_typed
from layerloom.runtime.kinds.table.reader import TableReader
from layerloom.runtime.model.reading import Reading, Syntax
from layerloom.training.monitor import Monitor
from layerloom.workflows.worker import Worker

ROOT = Path(__file__).parent.parent
SHARED = Path(os.environ.get("LAYERLOOM_TEST_DATA", ROOT.parent / "shared" / "data"))
SAMPLE = layerloom_resources.FOLDER / "fashion-mnist-sample"

_WITHOUT_LAYERLOOM = """
import gc, json, os, runpy, sys
gc.disable()  # This and the hard exit save a third of a short script's time.
for name in ("layerloom", "layerloom_gui", "layerloom_resources", "pydantic", "PySide6"):
    sys.modules[name] = None  # makes importing it fail
for sys.argv in json.loads(sys.argv[1]):
    runpy.run_path(sys.argv[0], run_name="__main__")
sys.stdout.flush()
os._exit(0)
"""


def shared(name):
    if not (SHARED / name).exists():
        pytest.skip(f"the real data set {name} is not in {SHARED}")
    return SHARED / name


def named(network, *tensors):
    """A batch of the model's arguments and then its targets."""
    signature = network.signature
    names = signature.arguments + [each.name for each in signature.outputs]
    return dict(zip(names, tensors, strict=True))


def sketch(shape, target=3):
    """A typed schema. `target` is a number of classes or a shape."""
    kind = (
        {"classes": tuple("abcdefghij"[:target])} if isinstance(target, int) else {"shape": target}
    )
    fields = (
        DataField(name="x", role="input", shape=shape),
        DataField(name="y", role="target", **kind),
    )
    return Project(data_schema=Schema(fields=fields))


def add(project, layer, *sources):
    """Add "key" or ("key", settings), fed by ids or (id, port); return the project and its id."""
    key, settings = layer if isinstance(layer, tuple) else (layer, {})
    node = edits.new_node(
        project, key, LAYERS[key].stem, 184 * len(project.graph.nodes), 0, settings
    )
    project = edits.add_node(project, node)
    ports = [port.name for port in LAYERS[key].inputs]
    for index, source in enumerate(sources):
        source, port = source if isinstance(source, tuple) else (source, "out")
        wire = Wire(
            source=source, source_port=port, target=node.id, target_port=ports[index % len(ports)]
        )
        project = edits.connect(project, wire, merges=True)
    return project, node.id


def chain(project, *layers):
    """An Input, the layers, and an Output unless the last layer is one."""
    project, last = add(project, "input")
    ends = layers and "output" in (layers[-1], layers[-1][0])
    for layer in layers if ends else (*layers, "output"):
        project, last = add(project, layer, last)
    return project


def linear(units="auto"):
    return "linear", {"units": units}


def conv(channels, kernel=3, **settings):
    return "conv", {"channels": channels, "kernel": kernel, **settings}


def data_at(path, **settings):
    return DataSettings(origin=FileOrigin(path=str(path)), **settings)


def with_recipe(project, **changes):
    return project.replace(recipe=project.recipe.changed(**changes))


def train(project, folder, device="cpu", monitor=None):
    with closing(Worker()) as worker:
        return worker.train(project, folder, device, monitor or Monitor()).result()


def read_csv(path):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def loaded(folder, rows, **settings):
    return load_dataset(data_at(write_csv(folder / "t.csv", rows), **settings))


def read_table(path, **options):
    """As it is read for a new project."""
    found = Found(Path(path), data_at(path, file=FileOptions(**options)))
    return found.columns and found.table


def reread(path, *columns):
    """As it is read by a model that was trained on these columns of numbers."""
    syntaxes = {name: Syntax("number") for name in columns}
    return TableReader(Reading(columns=syntaxes)).read(Path(path))


def said(dataset):
    return [*dataset.notes, *dataset.questions]


def answered(settings, note, label):
    """The settings after a click on one of the note's answers."""
    (chosen,) = (each for each in note.answers if label in each.label)
    return with_typed(settings, chosen.changes)


def write_csv(path, rows, **dialect):
    with open(path, "w", encoding="utf-8", newline="") as file:
        csv.writer(file, **dialect).writerows(rows)
    return path


def plants(count=90):
    """A header and rows: two measurements, a category, a weight that follows from them, a class."""
    random = np.random.default_rng(0)
    rows = [["height", "width", "soil", "weight", "kind"]]
    for index in range(count):
        height = round(1200 + 300 * (index % 3) + random.normal(0, 40), 2)
        width = round(random.uniform(1, 9), 2)
        soil = ("clay", "sand", "löss")[random.integers(3)]
        weight = round(5000 + 2 * height + 100 * width, 1)
        rows.append([height, width, soil, weight, ("fern", "moss", "reed")[index % 3]])
    return rows


def read_idx(folder, part):
    images, labels = (
        gzip.decompress((folder / f"{part}-{name}-ubyte.gz").read_bytes())
        for name in ("images-idx3", "labels-idx1")
    )
    return np.frombuffer(images[16:], np.uint8).reshape(-1, 28, 28), np.frombuffer(
        labels[8:], np.uint8
    )


def write_idx(folder, part, images, labels, suffix=""):
    folder.mkdir(exist_ok=True)
    pack = gzip.compress if suffix else bytes
    for name, values in (("images-idx3", images), ("labels-idx1", labels)):
        header = struct.pack(f">{values.ndim + 1}I", 0x800 + values.ndim, *values.shape)
        (folder / f"{part}-{name}-ubyte{suffix}").write_bytes(pack(header + values.tobytes()))


def write_pngs(folder, images, labels=None):
    for index, pixels in enumerate(images):
        path = folder / ("" if labels is None else str(labels[index])) / f"{index:05d}.png"
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(path)
    return folder


def run_without_layerloom(folder, *arguments, then=()):
    """A script with its arguments, and then any other, which saves loading torch again."""
    scripts = [list(map(str, each)) for each in (arguments, then) if each]
    command = [sys.executable, "-c", _WITHOUT_LAYERLOOM, json.dumps(scripts)]
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout

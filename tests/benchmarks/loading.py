"""How long data takes to be ready to train on, at full size and at a tenth of it.

Each figure comes from a process of its own, and leaves out the time to import libraries.
"""

import argparse
import json
import os
import resource
import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from tests.benchmarks.common import layerloom, python

MEMORY_LIMIT = 3 * 2**29


def write_table(path, rows):
    """36 columns of decimals, 8 with gaps; 8 of whole numbers; 5 of categories; and a class."""
    import duckdb

    decimals = [
        f"round(random() * {10 ** (n % 4)}, 4) x{n}"
        if n % 5
        else f"CASE WHEN random() > 0.02 THEN round(random() * 100, 3) END x{n}"
        for n in range(36)
    ]
    counts = [f"(random() * 1000)::INT count{n}" for n in range(8)]
    kinds = [f"'kind ' || (random() * {3 + 3 * n})::INT kind{n}" for n in range(5)]
    columns = ", ".join([*decimals, *counts, *kinds, "(random() > 0.5)::INT AS label"])
    duckdb.sql(f"SELECT {columns} FROM range({rows})").write_csv(str(path))


def write_photos(folder, count, size=(160, 120), grain=0):
    from PIL import Image, ImageChops

    def write(number):
        blocks = np.random.default_rng(number).integers(0, 128 + number % 2 * 128, (6, 8, 3))
        photo = Image.fromarray(blocks.astype(np.uint8)).resize(size)
        if grain:  # A smooth picture is much quicker to decode than a real one.
            noise = Image.effect_noise(size, grain).convert("RGB")
            photo = ImageChops.add(photo, noise, offset=-128)
        photo.save(folder / "ab"[number % 2] / f"{number}.jpg")

    for name in "ab":
        (folder / name).mkdir(parents=True)
    with ThreadPoolExecutor() as pool:
        list(pool.map(write, range(count)))


def ours(path):
    import duckdb  # noqa: F401

    from layerloom.data.loading import load_dataset
    from layerloom.runtime.kinds.table.formats import large  # noqa: F401
    from layerloom.runtime.model.scaling import fit_scaling
    from layerloom.runtime.model.signature import Signature, Terminal
    from layerloom.workflows.fitting import data_at, file_origin

    yield
    dataset = load_dataset(data_at(file_origin(path), None))
    if dataset.kind.name == "table":  # The other side scales its numbers too.
        field = dataset.schema.fields[0]
        scaled = Terminal("x", field.name, list(field.shape), "standard", ["mean", "std"], [])
        signature = Signature([scaled], [], False, None)
        fit_scaling(signature, dataset.encoding, dataset.fields, dataset.splits.train)


def theirs(path):
    import pandas
    from sklearn import compose, impute, pipeline, preprocessing

    yield
    table = pandas.read_csv(path).drop(columns="label")
    numbers = table.select_dtypes("number").columns
    filled = impute.SimpleImputer(strategy="median")
    compose.make_column_transformer(
        (pipeline.make_pipeline(filled, preprocessing.StandardScaler()), numbers),
        (preprocessing.OneHotEncoder(), table.columns.difference(numbers)),
    ).fit_transform(table)


def time_one(side, path):
    steps = {"ours": ours, "theirs": theirs}[side](Path(path))
    next(steps)
    started = time.perf_counter()
    next(steps, None)
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(json.dumps([time.perf_counter() - started, megabytes]))


def timed(side, path):
    code = "import sys; from tests.benchmarks.loading import time_one; time_one(*sys.argv[1:])"
    return json.loads(python("-c", code, side, path))


def described(runs):
    seconds, megabytes = map(statistics.median, zip(*runs, strict=True))
    return f"{seconds:.2f} s, {megabytes:,.0f} MB"


def tables(folder, rounds):
    for rows in (100_000, 1_000_000):
        write_table(path := folder / "table.csv", rows)
        runs = [[timed(side, path) for side in ("ours", "theirs")] for _ in range(rounds)]
        ours, theirs = map(described, zip(*runs, strict=True))
        print(f"{rows:,} × 50: {ours}; pandas and scikit-learn {theirs}", flush=True)


def images(folder, rounds):
    for count in (5000, 50_000):
        write_photos(path := folder / str(count), count)
        first, *again = (timed("ours", path) for _ in range(1 + rounds))
        print(f"{count:,} JPEGs: {described([first])}; reopened {described(again)}", flush=True)


def beyond_memory(folder, rounds):
    """The limit is on the process's own memory; the system may drop mapped pages at any time."""
    from layerloom.project.document import Project
    from layerloom.storage.project_file import save_project
    from tests.helpers import chain, data_at, linear

    write_photos(folder / "set", 4000)
    settings = data_at(folder / "set")
    settings = settings.replace(images=settings.images.changed(size=(480, 480)))
    project = chain(Project(data=settings), ("average_pool", {"size": 16}), "flatten", linear())
    save_project(project, folder / "p.layerloom")
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_LIMIT, MEMORY_LIMIT))
    run = layerloom("train", folder / "p.layerloom", "--epochs", 1, "--batch-size", 16, "--json")
    print(
        f"{4000 * 3 * 480**2 / 2**30:.1f} GB of pixels within {MEMORY_LIMIT / 2**30} GB: accuracy "
        f"{run['metrics']['test']['accuracy']:.3f} after {run['seconds']:.0f} s"
    )


def main():
    parts = {each.__name__: each for each in (tables, images, beyond_memory)}
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("parts", nargs="*", default=list(parts))
    options.add_argument("--rounds", type=int, default=3)
    options = options.parse_args()
    for name in options.parts:
        with tempfile.TemporaryDirectory() as scratch:
            os.environ["LAYERLOOM_CACHE"] = str(Path(scratch) / "cache")
            parts[name](Path(scratch), options.rounds)


if __name__ == "__main__":
    main()

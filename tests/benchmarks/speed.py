"""Training speed of `layerloom train`, alternating with other frameworks; medians.

Lightning and Keras come with the extra `peers`, and are left out where they are not installed.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path
from statistics import geometric_mean, median

import numpy as np

from tests.benchmarks.common import later_speed, layerloom, parser, unpacked_images
from tests.helpers import SHARED, write_csv

EPOCHS = {"tabular-mlp": 3, "mlp": 4, "lenet5": 2, "small-cnn": 2, "lstm": 2, "gru": 2, "gcn": 200}


def write_table(path, rows):
    random = np.random.default_rng(0)
    x = random.normal(size=(rows, 20)).round(4)
    y = x[:, 0] * x[:, 1] + x[:, 2:8].sum(axis=1) / 2 + random.normal(0, 0.5, rows) > 0
    body = [[*values, int(label)] for values, label in zip(x.tolist(), y, strict=True)]
    return write_csv(path, [[*(f"x{n}" for n in range(20)), "y"], *body])


def data_for(name, folder, options):
    if name == "tabular-mlp":
        return write_table(folder / "table.csv", 100_000)
    if name == "gcn":
        return SHARED / "graphs/cora/cora.npz"
    # The perceptron is quick enough to need every image.
    count = None if name == "mlp" else options.images
    return unpacked_images(options.fashion_mnist, folder / name, count)


def measured(*arguments):
    """Samples a second, validation loss, the whole command's seconds, and its peak megabytes."""
    started = time.perf_counter()
    with tempfile.TemporaryFile("w+") as errors:
        command = [sys.executable, "-m", *map(str, arguments)]
        process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors, text=True)
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            errors.seek(0)
            sys.exit(errors.read())
    result = json.loads(output[f"\n{output}".rindex("\n{") :])  # Lightning prints a summary first.
    speed = later_speed(result) if "metrics" in result else result["samples_per_second"]
    loss = result["metrics"]["validation"]["loss"] if "metrics" in result else result["loss"]
    return speed, loss, time.perf_counter() - started, usage.ru_maxrss / 1024


def compare(name, folder, options):
    data, project, epochs = (
        data_for(name, folder, options),
        folder / f"{name}.layerloom",
        EPOCHS[name],
    )
    layerloom("new", project, "--template", name, "--data", data)
    os.environ["LAYERLOOM_CACHE"] = str(folder / f"{name} cache")  # so the first round is cold
    recipe = json.dumps(json.loads(project.read_text())["recipe"])
    peers = (
        ["geometric"] if name == "gcn" else ["stock", *filter(find_spec, ("lightning", "keras"))]
    )
    commands = {
        "layerloom": [
            "layerloom",
            "train",
            project,
            "--epochs",
            epochs,
            "--device",
            options.device,
            "--json",
        ],
        **{
            p: ["tests.benchmarks.peers", p, name, data, epochs, options.device, recipe]
            for p in peers
        },
    }
    rounds = [[measured(*each) for each in commands.values()] for _ in range(options.rounds)]
    speeds = []
    for side, runs in zip(commands, zip(*rounds, strict=True), strict=True):
        speed, loss, seconds, megabytes = map(median, zip(*runs, strict=True))
        speeds.append(speed)
        print(
            f"{name}, {side}: {speed:,.0f} samples/s; loss {loss:.3f}; the whole command "
            f"{seconds:.1f} s ({runs[0][2]:.1f} s cold), {megabytes:,.0f} MB"
        )
    print(f"{name}: {(ratio := speeds[0] / max(speeds[1:])):.2f}× the fastest peer", flush=True)
    return ratio


def main():
    options = parser(__doc__)
    options.add_argument("templates", nargs="*", default=[name for name in EPOCHS if name != "gcn"])
    options.add_argument("--rounds", type=int, default=3)
    options.add_argument("--images", type=int, help="use only this many of the 60,000")
    options = options.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        ratios = [compare(name, Path(scratch), options) for name in options.templates]
    print(f"Geometric mean: {geometric_mean(ratios):.2f}×")


if __name__ == "__main__":
    main()

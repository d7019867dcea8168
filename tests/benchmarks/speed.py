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

from layerloom.analysis.analyse import analyse
from layerloom.storage.project_file import save_project
from layerloom.training.devices import plan_run
from layerloom.workflows.starting import new_project
from tests.benchmarks.common import later_speed, parser, unpacked_images
from tests.helpers import SHARED, write_csv

EPOCHS = {"tabular-mlp": 3, "mlp": 4, "lenet5": 2, "small-cnn": 2, "lstm": 2, "gru": 2, "gcn": 200}
_CONTENDING = 0.75  # of the fastest peer's speed; a slower one runs only in the first round
_RATIOS = "{:.2f}× the fastest peer; with auto {:.2f}×, or {:.2f}× if peers use bfloat16 too"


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


def commands_for(name, folder, options):
    """By side and precision. bfloat16 is tried only where `auto` chooses it."""
    data, epochs, commands = data_for(name, folder, options), EPOCHS[name], {}
    project = new_project(name, data)
    rows = project.recipe.batch_for(project.data_schema.samples.train)
    chosen = plan_run(analyse(project), rows, options.device, "auto").precision
    peers = ["geometric"] if name == "gcn" else ["tuned", *filter(find_spec, options.peers)]
    for precision in dict.fromkeys(["float32", chosen]):
        recipe = project.recipe.changed(precision=precision)
        save_project(project.replace(recipe=recipe), path := folder / f"{precision}.layerloom")
        words = "--epochs", epochs, "--device", options.device, "--json"
        commands["layerloom", precision] = ["layerloom", "train", path, *words]
        for peer in ["stock", *peers] if precision == "float32" and name != "gcn" else peers:
            words = peer, name, data, epochs, options.device, recipe.model_dump_json()
            commands[peer, precision] = ["tests.benchmarks.peers", *words]
    return commands


def compare(name, folder, options):
    """Over the fastest peer: in float32; and with `auto`, over float32 and over any precision."""
    commands = commands_for(name, folder, options)
    os.environ["LAYERLOOM_CACHE"] = str(folder / f"{name} cache")  # so the first round is cold
    runs = {side: [measured(*command)] for side, command in commands.items()}
    rivals = (side for side in runs if side[0] != "layerloom" and side[1] == "float32")
    best = max(runs[side][0][0] for side in rivals)
    for _ in range(1, options.rounds):
        for side, command in commands.items():
            if runs[side][0][0] > _CONTENDING * best:
                runs[side].append(measured(*command))
    ours, theirs = {}, {}
    for (side, precision), each in runs.items():
        speed, loss, seconds, megabytes = map(median, zip(*each, strict=True))
        fastest = ours if side == "layerloom" else theirs
        fastest[precision] = max(speed, fastest.get(precision, 0))
        print(
            f"{name}, {side}, {precision}: {speed:,.0f} samples/s; loss {loss:.3f}; the whole "
            f"command {seconds:.1f} s ({each[0][2]:.1f} s cold), {megabytes:,.0f} MB"
        )
    exact, auto = ours["float32"], ours.get("mixed", ours["float32"])
    ratios = exact / theirs["float32"], auto / theirs["float32"], auto / max(theirs.values())
    print(f"{name}: {_RATIOS.format(*ratios)}", flush=True)
    return ratios


def main():
    options = parser(__doc__)
    options.add_argument("templates", nargs="*", default=[name for name in EPOCHS if name != "gcn"])
    options.add_argument("--peers", nargs="*", default=["lightning", "keras"])
    options.add_argument("--rounds", type=int, default=3)
    options.add_argument("--images", type=int, help="use only this many of the 60,000")
    options = options.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        ratios = [compare(name, Path(scratch), options) for name in options.templates]
    print(f"Geometric mean: {_RATIOS.format(*map(geometric_mean, zip(*ratios, strict=True)))}")


if __name__ == "__main__":
    main()

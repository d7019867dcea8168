"""Seconds from launch until `lenet5` has 90% validation accuracy on Fashion-MNIST.

Each side has its own default recipe: the template's, or the usual loop with Adam at 0.001.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from tests.benchmarks.common import layerloom, parser, unpacked_images

GOAL, MOST_EPOCHS = 0.9, 40


def stock(data, seed):
    import torch

    from tests.benchmarks.peers import loaders_for, model_for

    model, (train, validation) = model_for("lenet5", seed), loaders_for("lenet5", data, 128)
    optimiser = torch.optim.Adam(model.parameters())
    for epoch in range(1, MOST_EPOCHS + 1):
        for x, y in train:
            optimiser.zero_grad()
            torch.nn.functional.cross_entropy(model(x), y).backward()
            optimiser.step()
        with torch.no_grad():
            hits = sum((model(x).argmax(1) == y).sum().item() for x, y in validation)
        if hits >= GOAL * len(validation.dataset):
            return epoch
    sys.exit(f"The stock loop had not reached {GOAL:.0%} after {MOST_EPOCHS} epochs.")


def theirs(data, seed):
    started = time.perf_counter()
    command = [sys.executable, "-m", __spec__.name, "--stock", data, "--seeds", str(seed)]
    process = subprocess.Popen(command, stdout=subprocess.PIPE)
    epoch, seconds = int(process.stdout.readline()), time.perf_counter() - started
    process.wait()
    return seconds, epoch


def ours(project, seed):
    from layerloom.runs.history import HistoryReader

    run = project.with_name(f"seed-{seed}")
    command = ["-m", "layerloom", "train", project, "--seed", str(seed), "--out", run]
    started, history = time.perf_counter(), HistoryReader(run / "history.jsonl")
    process = subprocess.Popen([sys.executable, *command], stderr=subprocess.DEVNULL)
    try:
        while True:
            has_ended = process.poll() is not None
            for record in history.read() if (run / "run.json").exists() else ():
                if record.part == "validation" and record.scores["accuracy"] >= GOAL:
                    return time.perf_counter() - started, round(record.epoch)
            if has_ended:
                sys.exit(f"Layerloom did not reach {GOAL:.0%}.")
            time.sleep(0.1)
    finally:
        process.kill()
        process.wait()


def main():
    options = parser(__doc__)
    options.add_argument("--seeds", type=int, default=3)
    options.add_argument("--stock", type=Path, help="run only the stock loop, on this folder")
    options = options.parse_args()
    if options.stock:
        print(stock(options.stock, options.seeds), flush=True)
        return
    with tempfile.TemporaryDirectory() as scratch:
        data = unpacked_images(options.fashion_mnist, Path(scratch) / "data")
        project = Path(scratch) / "p.layerloom"
        layerloom("new", project, "--template", "lenet5", "--data", data)
        times = []
        for seed in range(options.seeds):
            (own, epoch), (other, other_epoch) = ours(project, seed), theirs(data, seed)
            times.append((own, other))
            print(f"Seed {seed}: {own:.1f} s (epoch {epoch}); stock {other:.1f} s ({other_epoch})")
    own, other = map(median, zip(*times, strict=True))
    print(f"Medians: {own:.1f} s against {other:.1f} s, {other / own:.1f}× sooner")


if __name__ == "__main__":
    main()

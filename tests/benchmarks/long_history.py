"""In a real window: the cost of the curves after ten thousand steps and after a million.

The history is synthetic, with a record for every step, which is more than any real run keeps.
It needs a display and Linux's /proc; on a server, run it under xvfb-run.
"""

import json
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import numpy as np

from tests.benchmarks.common import layerloom, parser, python
from tests.benchmarks.window import longest_stall, open_window

_STEPS_PER_EPOCH = 100


def records(first, count):
    from layerloom.runs.history import Record

    noise = np.random.default_rng(first).random(count).tolist()
    for step, jitter in enumerate(noise, first + 1):
        loss, epoch = (1 + jitter) / step**0.2, step / _STEPS_PER_EPOCH
        yield Record("steps", step, epoch, {"loss": loss, "rate": 0.01})
        for part in ("train", "validation") if step % _STEPS_PER_EPOCH == 0 else ():
            yield Record(part, step, epoch, {"loss": loss, "accuracy": 1 - loss / 2})


def resident_megabytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * 4096 / 1e6


def drive(path, steps):
    """Open the run, then go on adding to it as training would, and time each redraw."""
    window = open_window(path.parent)
    training, board = window.training, window.workspace.board
    longest_stall(lambda: training.devices.descriptions)
    started = time.perf_counter()
    window.files.open_path(path)
    stall = longest_stall(lambda: board["loss"].figure)
    found = {"seconds to read": time.perf_counter() - started, "longest stall reading, ms": stall}
    settled = time.perf_counter() + 1
    longest_stall(lambda: board["gradients"].figure and time.perf_counter() > settled)
    times = []
    for turn in range(60):
        added = list(records(steps + turn * _STEPS_PER_EPOCH, _STEPS_PER_EPOCH))
        started = time.perf_counter()
        training.curves.add(added)
        training.ticked.emit()
        for name in ("loss", "score"):
            board[name].repaint()
        times.append(1000 * (time.perf_counter() - started))
    print(json.dumps(found | {"redraw, ms": median(times), "memory, MB": resident_megabytes()}))
    window.close()


def main():
    from layerloom.runs.history import append_history

    parser(__doc__).parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch) / "long.layerloom"
        layerloom("new", path, "--template", "xor")
        history = Path(layerloom("train", path, "--epochs", 1, "--json")["run"]) / "history.jsonl"
        for steps in (10_000, 1_000_000):
            history.write_text("")
            append_history(history, records(0, steps))
            found = json.loads(
                python("-m", "tests.benchmarks.long_history", "--drive", path, steps)
            )
            print(f"{steps:,} steps", {key: round(value, 1) for key, value in found.items()})


if __name__ == "__main__":
    if sys.argv[1:2] == ["--drive"]:
        drive(Path(sys.argv[2]), int(sys.argv[3]))
    else:
        main()

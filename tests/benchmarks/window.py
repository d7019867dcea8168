"""In a real window: time to open, the longest stalls, and training speed beside headless.

It needs a display; on a server, run it under xvfb-run.
"""

import json
import shutil
import sys
import tempfile
import time
from collections import defaultdict
from itertools import pairwise
from pathlib import Path
from statistics import median

from tests.benchmarks.common import layerloom, parser, python


def open_window(settings_folder):
    from PySide6.QtCore import QSettings
    from PySide6.QtWidgets import QApplication

    from layerloom_gui.application import configure
    from layerloom_gui.window import Window

    application = QApplication([])
    QSettings.setDefaultFormat(QSettings.Format.IniFormat)
    QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, str(settings_folder))
    configure(application)
    QSettings().setValue("device", "cpu")
    window = Window()
    window.show()
    application.processEvents()
    return window


def longest_stall(until):
    """Run the event loop until then, and return its longest gap in milliseconds."""
    from PySide6.QtCore import QEventLoop, Qt, QTimer

    ticks, loop = [time.perf_counter()], QEventLoop()
    timer = QTimer(interval=20, timerType=Qt.TimerType.PreciseTimer)
    timer.timeout.connect(lambda: ticks.append(time.perf_counter()) or (until() and loop.exit()))
    timer.start()
    loop.exec()
    timer.stop()
    return 1000 * max(later - earlier for earlier, later in pairwise(ticks))


def frequency(times, seconds):
    """Between the first and the last, unless they leave out more than one of the `seconds`."""
    return len(times[1:]) / max(times[-1] - times[0], seconds - 1) if times[1:] else 0


def drive(path, started):
    """Open the project, wait for torch, train, and print what a user would have felt."""
    from PySide6.QtCore import QTimer

    window = open_window(path.parent)
    found = {"seconds to open": time.time() - started}
    training, board = window.training, window.workspace.board
    found["longest stall loading torch, ms"] = longest_stall(lambda: training.devices.descriptions)
    QTimer.singleShot(0, lambda: window.files.open_path(path))
    found["longest stall opening, ms"] = longest_stall(lambda: not window.data.loading)
    shown, changes, moments = {}, defaultdict(list), []

    def note_changes():
        """From the first point to the last step. Nothing changes while the run is scored."""
        progress = training.monitor.progress
        if not board["loss"].figure or progress.step == progress.steps:
            return
        figures = {name: board[name].figure for name in board.opened}
        figures["canvas"] = training.monitor.readings.get("overview")
        moments.append((time.perf_counter(), time.thread_time()))
        for name, figure in figures.items():
            changes[name] += [moments[-1][0]] * (figure is not shown.get(name))
        shown.update(figures)

    training.ticked.connect(note_changes)
    pressed = time.perf_counter()
    window.train()
    stall = longest_stall(lambda: not training.active)
    seconds, busy = (last - first for first, last in zip(moments[0], moments[-1], strict=True))
    found |= {
        "seconds from Train to the first point": moments[0][0] - pressed,
        "longest stall training, ms": stall,
        "GUI thread busy, %": 100 * busy / seconds,
        **{f"{name} per second": frequency(times, seconds) for name, times in changes.items()},
        "samples/s": training.report.samples_per_second,
    }
    print(json.dumps(found))
    window.close()


def measure(path, *, window_first):
    """One run each way. The machine's speed drifts, so only neighbours are compared."""

    def in_window():
        return json.loads(python("-m", "tests.benchmarks.window", "--drive", path, time.time()))

    def headless():
        report = layerloom("train", path, "--device", "cpu", "--json")
        return {"headless samples/s": report["samples_per_second"]}

    found = {}
    for run in (in_window, headless) if window_first else (headless, in_window):
        found |= run()
        shutil.rmtree(path.with_suffix(".runs"))
    return found | {"share of headless speed": found["samples/s"] / found["headless samples/s"]}


def main():
    from tests.benchmarks.speed import write_table

    epochs = {"tabular-mlp": 8, "lenet5": 2, "small-cnn": 1}
    options = parser(__doc__)
    options.add_argument("templates", nargs="*", default=list(epochs))
    options.add_argument("--rounds", type=int, default=5)
    options = options.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for name in options.templates:
            path, data = Path(scratch) / f"{name}.layerloom", options.fashion_mnist
            if name == "tabular-mlp":
                data = write_table(Path(scratch) / "table.csv", 100_000)
            layerloom("new", path, "--template", name, "--data", data)
            stored = json.loads(path.read_text())
            stored["recipe"] |= {"epochs": epochs[name], "patience": "off"}
            path.write_text(json.dumps(stored))
            rounds = [measure(path, window_first=n % 2 == 0) for n in range(options.rounds)]
            print(f"{name}: median (lowest to highest)")
            for key in rounds[0]:
                values = [each[key] for each in rounds]
                spread = f"({min(values):,.2f} to {max(values):,.2f})"
                print(f"  {key}: {median(values):,.2f} {spread}", flush=True)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--drive"]:
        drive(Path(sys.argv[2]), float(sys.argv[3]))
    else:
        main()

"""In a real window: time to open, the longest stalls, and training speed beside headless.

It needs a display; on a server, run it under xvfb-run.
"""

import json
import shutil
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path
from statistics import median

from tests.benchmarks.common import layerloom, parser, python


def drive(path, started):
    """Open the project, wait for torch, train, and print what a user would have felt."""
    from PySide6.QtCore import QSettings, Qt, QTimer
    from PySide6.QtWidgets import QApplication

    from layerloom_gui.application import configure
    from layerloom_gui.window import Window

    application = QApplication([])
    configure(application)
    QSettings.setDefaultFormat(QSettings.Format.IniFormat)
    QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, str(path.parent))
    QSettings().setValue("device", "cpu")
    window = Window()
    window.show()
    application.processEvents()
    found = {"seconds to open": time.time() - started}

    def longest_stall(until):
        ticks = [time.perf_counter()]
        timer = QTimer(interval=10, timerType=Qt.TimerType.PreciseTimer)
        timer.timeout.connect(
            lambda: ticks.append(time.perf_counter()) or (until() and application.exit())
        )
        timer.start()
        application.exec()
        timer.stop()
        return 1000 * max(later - earlier for earlier, later in pairwise(ticks))

    found["longest stall loading torch, ms"] = longest_stall(lambda: window.training.devices)
    window.files.open_path(path)
    longest_stall(lambda: not window.data.loading)
    pressed = time.perf_counter()
    window.train()
    stall = longest_stall(window.workspace.board["loss"].plot.isVisible)
    found["seconds from Train to the first point"] = time.perf_counter() - pressed
    found["longest stall training, ms"] = max(
        stall, longest_stall(lambda: not window.training.active)
    )
    found["samples/s"] = window.training.report.samples_per_second
    print(json.dumps(found))
    window.close()


def main():
    from tests.benchmarks.speed import write_table

    options = parser(__doc__)
    options.add_argument("--rounds", type=int, default=3)
    options = options.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        table = write_table(Path(scratch) / "table.csv", 100_000)
        for name, data, epochs in [("tabular-mlp", table, 6), ("lenet5", options.fashion_mnist, 2)]:
            path = Path(scratch) / f"{name}.layerloom"
            layerloom("new", path, "--template", name, "--data", data)
            stored = json.loads(path.read_text())
            stored["recipe"]["epochs"] = epochs
            path.write_text(json.dumps(stored))
            rounds = []
            for _ in range(options.rounds):
                found = json.loads(
                    python("-m", "tests.benchmarks.window", "--drive", path, time.time())
                )
                headless = layerloom("train", path, "--device", "cpu", "--json")
                rounds.append(found | {"headless samples/s": headless["samples_per_second"]})
                shutil.rmtree(path.with_suffix(".runs"))
            print(name, {key: round(median(each[key] for each in rounds), 2) for key in rounds[0]})


if __name__ == "__main__":
    if sys.argv[1:2] == ["--drive"]:
        drive(Path(sys.argv[2]), float(sys.argv[3]))
    else:
        main()

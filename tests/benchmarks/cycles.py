"""Edit, train, stop and switch project many times in a window, watching threads and memory."""

import argparse
import os
import sys
import tempfile
import threading
import time
from pathlib import Path

import psutil
from PySide6.QtCore import QEvent, QSettings
from PySide6.QtWidgets import QApplication, QMessageBox

from layerloom_gui.application import configure
from layerloom_gui.window import Window

TEMPLATES = ["xor", "tabular-mlp", "spirals", "regression"]
MOST_GROWTH_MB = 0.1  # for each cycle of the second half


def spin_until(condition):
    while not condition():
        QApplication.processEvents()
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
        time.sleep(0.005)


def cycle(window, number, templates):
    editor, training = window.editor, window.training
    window.files.open_template(templates[number % len(templates)])
    spin_until(lambda: not window.data.loading)
    recipe = editor.project.recipe.changed(epochs=100_000, patience="off", seed=number)
    editor.apply("change the seed", editor.project.replace(recipe=recipe))
    editor.select([editor.project.graph.nodes[1].id])
    window.commands["train"].trigger()
    spin_until(lambda: training.curves.epoch or not training.active)
    if number % 3:  # Otherwise it is the switch that stops it.
        window.commands["stop"].trigger()
        spin_until(lambda: not training.active)
    assert training.error is None, training.error


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cycles", type=int, default=200)
    parser.add_argument("templates", nargs="*", default=TEMPLATES)
    options = parser.parse_args()
    cycles, process, errors, sizes = options.cycles, psutil.Process(), [], []
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["XDG_DATA_HOME"] = scratch
        QSettings.setDefaultFormat(QSettings.Format.IniFormat)
        QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, scratch)
        configure(application := QApplication([]))
        buttons = QMessageBox.StandardButton
        QMessageBox.exec = lambda box: buttons.Yes if box.button(buttons.Yes) else buttons.Discard
        sys.excepthook = lambda *error: errors.append(sys.__excepthook__(*error))
        window = Window()
        window.show()
        for number in range(1, cycles + 1):
            cycle(window, number, options.templates)
            sizes.append(process.memory_info().rss / 1e6)
            if number % 20 == 0:
                counts = f"{process.num_threads()} threads, {len(application.allWidgets())} widgets"
                print(f"Cycle {number}: {sizes[-1]:.0f} MB, {counts}", flush=True)
        window.close()
        left = [each.name for each in threading.enumerate()[1:]]
        left += map(str, Path(scratch).glob("Layerloom/unsaved/*"))
    growth = (sizes[-1] - sizes[cycles // 2]) / (cycles / 2)
    print(f"{len(errors)} errors; left behind: {left}; {growth:.3f} MB a cycle in the second half.")
    sys.exit(bool(errors or left or growth > MOST_GROWTH_MB))


if __name__ == "__main__":
    main()

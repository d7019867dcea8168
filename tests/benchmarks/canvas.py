"""The canvas beside NodeGraphQt's, an edit's delay, and the time until the window can be used.

It needs a display, and NodeGraphQt, which Layerloom does not otherwise use:
pip install --no-deps --target FOLDER NodeGraphQt Qt.py, then --nodegraphqt FOLDER.
"""

import argparse
import json
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from tests.benchmarks.common import python

MODULE = "tests.benchmarks.canvas"
FRAMES = 40


def residual_network(count):
    """Residual units of six nodes, each wider than the last so that no two plans are the same."""
    from layerloom.project import layout
    from layerloom.project.document import Project
    from layerloom.project.graph import Graph, Node, Wire

    layers, skips = [("input", {})], []
    while len(layers) + 9 <= count:
        width = {"channels": 8 + len(skips)}
        skips.append((len(layers), len(layers) + 4))
        layers += [("conv", width), ("batch_norm", {}), ("relu", {}), ("conv", width)]
        layers += [("add", {}), ("relu", {})]
    layers += [("dropout", {})] * (count - len(layers) - 3)
    layers += [("global_pool", {}), ("linear", {"units": "auto"}), ("output", {})]
    nodes = [
        Node(id=f"n{i}", type=t, name=f"{t}{i}", settings=s) for i, (t, s) in enumerate(layers)
    ]
    pairs = [*((i, i + 1) for i in range(count - 1)), *skips]
    wires = [Wire(source=f"n{a}", target=f"n{b}") for a, b in pairs]
    return Project(graph=layout.tidy(Graph(nodes=tuple(nodes), wires=tuple(wires))))


def milliseconds(action):
    """Until the result is painted."""
    from PySide6.QtWidgets import QApplication

    started = time.perf_counter()
    action()
    QApplication.processEvents()
    return 1000 * (time.perf_counter() - started)


def wait(duration):
    """QTest.qWait would hold the interpreter's lock, and starve the thread that loads torch."""
    from PySide6.QtCore import QEventLoop, QTimer

    loop = QEventLoop()
    QTimer.singleShot(duration, loop.quit)
    loop.exec()


def panning(view):
    """A frame of a drag with the middle button, which both canvases pan with."""
    from PySide6.QtCore import QEvent, QObject, QPoint, Qt
    from PySide6.QtTest import QTest

    class Paints(QObject):
        count = 0

        def eventFilter(self, watched, event):
            self.count += event.type() == QEvent.Type.Paint
            return False

    viewport, button, paints = view.viewport(), Qt.MouseButton.MiddleButton, Paints()
    viewport.installEventFilter(paints)
    start = QPoint(3, 3)  # NodeGraphQt does not pan from a node.
    before = view.mapToScene(start)
    QTest.mousePress(viewport, button, pos=start)
    places = [start + QPoint(6 + 2 * (n % 4), 2 * (n % 3)) for n in range(FRAMES)]
    times = [milliseconds(lambda p=place: QTest.mouseMove(viewport, p)) for place in places]
    QTest.mouseRelease(viewport, button, pos=places[-1])
    assert paints.count >= FRAMES and view.mapToScene(start) != before
    return median(times)


def new_window(folder):
    from PySide6.QtCore import QSettings
    from PySide6.QtWidgets import QApplication

    from layerloom_gui.application import configure
    from layerloom_gui.window import Window

    QSettings.setDefaultFormat(QSettings.Format.IniFormat)
    QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, str(folder))
    application = QApplication([])
    configure(application)
    window = Window()
    window.show()
    return application, window


def ours(path):

    from layerloom.project import edits

    _, window = new_window(path.parent)
    window.files.new()
    while not window.training.devices.descriptions:  # Let torch finish loading.
        wait(50)
    editor, canvas = window.editor, window.workspace.canvas
    found = {"open": milliseconds(lambda: window.files.open_path(path))}
    assert canvas.shown_area.contains(canvas.diagram.bounds) and not editor.analysis.problems
    found |= {"pan": panning(canvas), "size": canvas.viewport().size().toTuple()}
    canvas.reveal("n1")
    wait(300)
    times = []
    for padding in range(2, 2 + FRAMES):  # Every later shape changes, to one not seen before.
        change = {"padding": padding}
        shape = canvas.diagram.nodes["n2"].face.shape
        edited = edits.set_settings(editor.project, "n1", change)
        times.append(milliseconds(lambda project=edited: editor.apply("pad", project)))
        assert canvas.diagram.nodes["n2"].face.shape != shape
    found["edit of every shape"] = median(times)
    last = f"n{len(editor.nodes) - 2}"
    changes = (edits.set_settings(editor.project, last, {"bias": n % 2 > 0}) for n in range(FRAMES))
    found["edit of one node"] = median(
        milliseconds(lambda project=each: editor.apply("bias", project)) for each in changes
    )
    editor.mark_saved(path)
    window.close()
    return found


def theirs(path, width, height):
    from NodeGraphQt import BaseNode, NodeGraph
    from PySide6.QtWidgets import QApplication

    class Layer(BaseNode):
        __identifier__, NODE_NAME = "benchmark", "layer"

        def __init__(self):
            super().__init__()
            self.add_input("in", multi_input=True)
            self.add_output("out")

    stored, application = json.loads(path.read_text())["graph"], QApplication([])
    session = {
        "nodes": {
            n["id"]: {"type_": "benchmark.Layer", "name": n["name"], "pos": [n["x"], n["y"]]}
            for n in stored["nodes"]
        },
        "connections": [
            {"out": [w["source"], "out"], "in": [w["target"], "in"]} for w in stored["wires"]
        ],
    }
    path.with_suffix(".json").write_text(json.dumps(session))
    graph = NodeGraph()
    graph.register_node(Layer)
    graph.widget.resize(width, height)
    graph.widget.show()
    wait(300)

    def load():
        graph.load_session(str(path.with_suffix(".json")))
        graph.clear_selection()
        graph.fit_to_selection()

    found = {"open": milliseconds(load)}
    assert len(graph.all_nodes()) == len(stored["nodes"])
    application.processEvents()
    return found | {"pan": panning(graph.viewer())}


def start(folder, started):
    application, window = new_window(folder)
    application.processEvents()
    found = {"welcome page": time.time() - started}
    window.files.open_template("lenet5")
    application.processEvents()
    found["template on the canvas"] = time.time() - started
    window.close()
    return found


def measured(*arguments):
    return json.loads(python("-m", MODULE, "--drive", *arguments).splitlines()[-1])


def medians(rounds):
    return {
        key: round(median(each[key] for each in rounds), 2) for key in rounds[0] if key != "size"
    }


def main():
    from layerloom.storage.project_file import save_project

    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("--nodegraphqt", type=Path, help="the folder that it is installed in")
    options.add_argument("--nodes", type=int, nargs="*", default=[300, 2000])
    options.add_argument("--rounds", type=int, default=3)
    options = options.parse_args()
    rounds = range(options.rounds)
    with tempfile.TemporaryDirectory() as scratch:
        for count in options.nodes:
            save_project(residual_network(count), path := Path(scratch) / "large.layerloom")
            found = [measured("ours", path) for _ in rounds]
            print(f"{count} nodes, Layerloom, ms:", medians(found), flush=True)
            if options.nodegraphqt:
                size = found[0]["size"]
                other = [measured("theirs", path, *size, options.nodegraphqt) for _ in rounds]
                print(f"{count} nodes, NodeGraphQt, ms:", medians(other), flush=True)
        starts = []
        for _ in rounds:
            starts.append(measured("start", scratch, time.time()))
            started = time.time()
            python("-c", "import torch")
            starts[-1]["python -c 'import torch'"] = time.time() - started
        print("Seconds from launch:", medians(starts))


def drive(job, path, *rest):
    if job == "theirs":
        sys.path.append(rest[2])
        return theirs(Path(path), int(rest[0]), int(rest[1]))
    return ours(Path(path)) if job == "ours" else start(path, float(rest[0]))


if __name__ == "__main__":
    if sys.argv[1:2] == ["--drive"]:
        print(json.dumps(drive(*sys.argv[2:])))
    else:
        main()

"""The run on the canvas: thumbnails, wire tints and diagnoses."""

from dataclasses import replace

from PySide6.QtCore import QObject

from layerloom.inspection.views import OVERVIEW
from layerloom.runs.findings import Finding
from layerloom.training.monitor import Overview
from layerloom_gui.canvas.live import LiveMark
from layerloom_gui.canvas.view import Canvas
from layerloom_gui.state.training import Training
from layerloom_gui.views.tables import to_image

_TINTS = 8  # so that a wire is repainted only when its gradient has really changed


class CanvasMarks(QObject):
    def __init__(self, canvas: Canvas, training: Training) -> None:
        super().__init__(canvas)
        self._canvas, self._training = canvas, training
        self._shown: tuple[object, list[Finding]] = (None, [])
        self._marks: dict[str, LiveMark] = {}
        canvas.view_changed.connect(self._watch)
        training.begun.connect(self._watch)
        training.begun.connect(self._refresh)
        training.ticked.connect(self._refresh)

    def _watch(self) -> None:
        self._training.watch(paths=frozenset(self._canvas.visible_paths()))

    def _refresh(self) -> None:
        training = self._training
        reading = training.monitor.readings.get(OVERVIEW) if training.marks_canvas else None
        findings = training.findings
        if (reading, findings) == self._shown:
            return
        if reading is not self._shown[0]:
            self._marks = _marks(reading) if isinstance(reading, Overview) else {}
        self._shown, marks = (reading, findings), dict(self._marks)
        for finding in reversed(findings):
            parts = [part.partition("#")[0] for part in finding.node.split("/")]
            # A block shows what is wrong inside it.
            for path in ("/".join(parts[:depth]) for depth in range(1, len(parts) + 1)):
                mark = marks.get(path, LiveMark())
                marks[path] = replace(mark, badge=finding.kind, detail=str(finding))
        self._canvas.show_live(marks)


def _marks(overview: Overview) -> dict[str, LiveMark]:
    images = {path: to_image(pixels) for path, pixels in overview.thumbnails.items()}
    tints = {path: round(share * _TINTS) / _TINTS for path, share in overview.gradients.items()}
    marks = {path: LiveMark(images.get(path), tints.get(path)) for path in images | tints}
    for path, lines in overview.captions.items():
        marks[path] = replace(marks[path], caption="".join(lines[:1]), detail="\n".join(lines))
    return marks

"""Drawing and moving the points of a two-dimensional data set."""

import numpy as np
from PySide6.QtCore import Signal
from PySide6.QtWidgets import QDialog, QWidget

from layerloom.figures.kinds import Axis, Chart, scatter
from layerloom.figures.scales import padded
from layerloom.project.data_settings import Point
from layerloom_gui.panels.fields import Combo
from layerloom_gui.views.figure_plot import FigurePlot
from layerloom_gui.widgets import STRETCH, button, column, label, row

_CLASSES = 4
_MOVE, _ERASE = "Move", "Erase"
_REACH, _SPACING = 0.04, 0.025  # of the plot's side: of the pointer, and along a stroke


class PointsDialog(QDialog):
    chosen = Signal(object)  # the points

    def __init__(self, parent: QWidget, points: list[Point]) -> None:
        super().__init__(parent)
        self.setWindowTitle("Draw the points")
        self.resize(640, 640)
        self.points, self._held = points, -1
        self._limits = [padded(np.array([each[axis] for each in points])) for axis in (0, 1)]
        count = max(_CLASSES, *(each[2] + 1 for each in points))
        self.tool, self.plot = Combo(), FigurePlot()
        self.tool.setAccessibleName("Tool")
        self.tool.setMinimumContentsLength(14)
        self.tool.addItems([*(f"Draw class {n}" for n in range(count)), _MOVE, _ERASE])
        self._train = button("Train on these", self._accept, "primary")
        tools = row(self.tool, label("Click or drag in the plot.", "muted"), STRETCH)
        ends = button("Cancel", self.reject), self._train
        self.setLayout(
            column(tools, self.plot, row(button("Clear", self._clear), STRETCH, *ends), margin=16)
        )
        self.plot.pointed.connect(self._point)
        self.plot.released.connect(self._let_go)
        self.finished.connect(self.deleteLater)
        self._draw()

    def _point(self, x: float, y: float) -> None:
        sides = [high - low for low, high in self._limits]
        places = np.array([each[:2] for each in self.points]).reshape(-1, 2)
        distances = np.hypot(*((places - (x, y)) / sides).T)
        if self.tool.currentText() == _ERASE:
            self.points = [self.points[n] for n in np.flatnonzero(distances > _REACH)]
        elif self.tool.currentText() == _MOVE:
            if self._held < 0 and (distances < _REACH).any():
                self._held = int(distances.argmin())
            if self._held >= 0:
                self.points[self._held] = x, y, self.points[self._held][2]
        elif self._held < 0 or distances[self._held] > _SPACING:
            self._held = len(self.points)
            self.points.append((x, y, self.tool.currentIndex()))
        self._draw()

    def _let_go(self) -> None:
        self._held = -1

    def _clear(self) -> None:
        self.points = []
        self._draw()

    def _draw(self) -> None:
        rows = np.array(self.points).reshape(-1, 3)
        classes = np.unique(rows[:, 2]).astype(int).tolist()
        series = [scatter(str(each), rows[rows[:, 2] == each], each) for each in classes]
        x, y = (Axis(f"x{n}", limits=each) for n, each in enumerate(self._limits, 1))
        self.plot.show_figure(Chart("", "", x, y, series))
        self._train.setEnabled(len(classes) > 1)
        self._train.setToolTip("" if classes[1:] else "Draw at least two classes.")

    def _accept(self) -> None:
        self.chosen.emit(tuple(self.points))
        self.accept()

"""The data as it was read: rows of a table, images, signals, or points in the plane."""

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QColor, QIcon, QImage, QPixmap
from PySide6.QtWidgets import (
    QAbstractItemView,
    QFrame,
    QListView,
    QListWidget,
    QListWidgetItem,
    QPlainTextEdit,
    QSizePolicy,
    QWidget,
)

from layerloom.data.dataset import Dataset
from layerloom.runtime.sampling import epoch_order
from layerloom.runtime.source import Array
from layerloom.workflows.previewing import Thumbnail
from layerloom_gui import theme
from layerloom_gui.panels.rows_preview import RowsPreview
from layerloom_gui.views.plots import make_plot
from layerloom_gui.widgets import column, holding, label, row, tooltip

_POINTS, _SIGNALS = 1500, 12
_THUMBNAIL = 64


class Preview(QWidget):
    def __init__(self, dataset: Dataset, pictures: tuple[list[Thumbnail], str]) -> None:
        super().__init__()
        self.table = RowsPreview(dataset) if dataset.columns else None
        if dataset.kind == "text":
            beside: QWidget | None = QPlainTextEdit(dataset.first_rows[0][0], readOnly=True)
            assert beside
            beside.setAccessibleName("The start of the text")
        elif dataset.kind == "images":
            beside = holding(
                column(_images(pictures[0]), label(pictures[1], "muted", wrap=True), spacing=2)
            )
        else:
            beside = _plot(
                dataset,
                epoch_order(
                    dataset.splits.train[:: 1 + len(dataset.splits.train) // (10 * _POINTS)], 0, 0
                )[:_POINTS],
            )
        layout = row()
        for part in filter(None, (self.table, beside)):
            layout.addWidget(part, 1)
        self.setLayout(layout)


def _images(thumbnails: list[Thumbnail]) -> QListWidget:
    grid = QListWidget()
    grid.setAccessibleName("Some of the training images")
    grid.setViewMode(QListView.ViewMode.IconMode)
    grid.setMovement(QListView.Movement.Static)
    grid.setResizeMode(QListView.ResizeMode.Adjust)
    grid.setSelectionMode(QAbstractItemView.SelectionMode.NoSelection)
    grid.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
    grid.setFrameShape(QFrame.Shape.NoFrame)
    height, width, _ = thumbnails[0].pixels.shape
    size = QSize(min(4 * _THUMBNAIL, max(_THUMBNAIL, _THUMBNAIL * width // height)), _THUMBNAIL)
    grid.setIconSize(size)
    grid.setGridSize(size + QSize(16, 28 if thumbnails[0].caption else 12))
    modes = Qt.TransformationMode
    mode = modes.SmoothTransformation if height > 2 * _THUMBNAIL else modes.FastTransformation
    for each in thumbnails:
        image = QImage(each.pixels.tobytes(), width, height, 3 * width, QImage.Format.Format_RGB888)
        scaled = QPixmap.fromImage(image.copy()).scaled(
            size * 2, Qt.AspectRatioMode.KeepAspectRatio, mode
        )
        grid.addItem(item := QListWidgetItem(QIcon(scaled), each.caption))
        item.setToolTip(tooltip(each.name))
    return grid


def _plot(dataset: Dataset, rows: Array) -> QWidget | None:
    """For data that has two dimensions: a series in time, a curve, or points in the plane."""
    features, *targets = dataset.schema.fields
    names = [each.name for each in dataset.columns if each.is_feature]
    numeric = all(
        each.role == "number" and not each.missing for each in dataset.columns if each.is_input
    )
    target = dataset.fields[targets[0].name] if targets else np.zeros(rows.max() + 1, int)
    if dataset.kind == "series":
        plot = make_plot("row", targets[0].name)
        plot.plot(target[: max(map(max, filter(len, dataset.splits))) + 1, 0], pen=theme.SERIES[0])
    elif dataset.kind == "recordings":
        plot = make_plot("step", names[0] if features.shape[1] > 1 else "value")
        for each in rows[:_SIGNALS]:
            hue = theme.SERIES[target[each] % len(theme.SERIES) if target.ndim == 1 else 0]
            plot.plot(dataset.fields[features.name][each, :, 0], pen=hue)
    elif dataset.kind == "table" and numeric and len(names) + (target.ndim == 2) == 2:
        plot = make_plot(*names, *[each.name for each in targets[: target.ndim - 1]])
        points = np.column_stack([dataset.fields[features.name][rows], target[rows]])[:, :2]
        classes = target[rows] if target.ndim == 1 else np.zeros(len(rows), int)
        for index in np.unique(classes):
            brush = QColor(theme.SERIES[index % len(theme.SERIES)])
            plot.addItem(
                pg.ScatterPlotItem(pos=points[classes == index], size=5, pen=None, brush=brush)
            )
    else:
        return None
    widget: QWidget = plot
    widget.setAccessibleName("A plot of the data")
    return widget

"""The data as it was read: rows of a table, images, or points in the plane."""

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtGui import QColor, QIcon, QImage, QPixmap
from PySide6.QtWidgets import (
    QAbstractItemView,
    QFrame,
    QListView,
    QListWidget,
    QListWidgetItem,
    QPlainTextEdit,
    QTableWidget,
    QTableWidgetItem,
    QWidget,
)

from layerloom.data.dataset import Dataset
from layerloom.runtime.sampling import epoch_order
from layerloom.runtime.source import Array
from layerloom_gui import theme
from layerloom_gui.views.plots import make_plot
from layerloom_gui.widgets import row, tooltip

_IMAGES = 60
_POINTS = 1500
_COLUMNS = 200
_THUMBNAIL = 64


class Preview(QWidget):
    column_clicked = Signal(int)

    def __init__(self, dataset: Dataset) -> None:
        super().__init__()
        rows = epoch_order(dataset.splits.train, 0, 0)
        if dataset.kind == "text":
            self.setLayout(row(QPlainTextEdit(dataset.first_rows[0][0], readOnly=True)))
            return
        if dataset.kind == "images":
            self.setLayout(row(_images(dataset, rows[:_IMAGES])))
            return
        self.table = _table(dataset)
        self.table.horizontalHeader().sectionClicked.connect(self.column_clicked)
        layout = row(self.table)
        if plot := _plot(dataset, rows[:_POINTS]):
            layout.addWidget(plot)
            layout.setStretch(0, 1)
            layout.setStretch(1, 1)
        self.setLayout(layout)


def _table(dataset: Dataset) -> QTableWidget:
    columns = dataset.columns[:_COLUMNS]
    table = QTableWidget(len(dataset.first_rows), len(columns))
    table.setAccessibleName("First rows of the data")
    table.setEditTriggers(QAbstractItemView.EditTrigger.NoEditTriggers)
    table.setSelectionMode(QAbstractItemView.SelectionMode.NoSelection)
    table.setWordWrap(False)
    table.verticalHeader().hide()
    table.verticalHeader().setDefaultSectionSize(22)
    table.horizontalHeader().setMaximumSectionSize(max(220, 800 // len(columns)))
    for index, each in enumerate(columns):
        role = "ignored" if each.role == "ignore" else each.role
        header = QTableWidgetItem(f"{each.name}\n{'target: ' * each.is_target}{role} ▾")
        header.setToolTip(tooltip(f"{each.missing:,} missing. Click to change how it is used."))
        table.setHorizontalHeaderItem(index, header)
        for number, cells in enumerate(dataset.first_rows):
            item = QTableWidgetItem(cells[index])
            if each.is_target:
                item.setBackground(theme.translucent(theme.colours.accent, 0.22))
            elif each.role == "ignore":
                item.setForeground(theme.translucent(theme.colours.muted, 0.6))
            table.setItem(number, index, item)
    table.resizeColumnsToContents()
    for index in [index for index, each in enumerate(columns) if each.is_target][::-1]:
        header_view = table.horizontalHeader()
        header_view.moveSection(header_view.visualIndex(index), 0)  # Targets come first.
    return table


def _images(dataset: Dataset, rows: Array) -> QListWidget:
    grid = QListWidget()
    grid.setAccessibleName("Some of the training images")
    grid.setViewMode(QListView.ViewMode.IconMode)
    grid.setMovement(QListView.Movement.Static)
    grid.setResizeMode(QListView.ResizeMode.Adjust)
    grid.setSelectionMode(QAbstractItemView.SelectionMode.NoSelection)
    grid.setFrameShape(QFrame.Shape.NoFrame)
    targets = dataset.schema.fields[1:]
    masks = [field for field in targets if field.shape]
    size = QSize(_THUMBNAIL * (2 if masks else 1), _THUMBNAIL)
    grid.setIconSize(size)
    grid.setGridSize(size + QSize(16, 28 if targets and not masks else 12))
    images = dataset.fields[dataset.schema.fields[0].name][rows]
    if images.dtype != np.uint8:
        images = (255 * (images - images.min()) / (np.ptp(images) or 1)).astype(np.uint8)
    for number, pixels in zip(rows, images, strict=True):
        if masks:
            shades = dataset.fields[masks[0].name][number] * 255 // (len(masks[0].classes) - 1)
            pixels = np.concatenate([pixels, np.broadcast_to(shades, pixels.shape)], 2).astype(
                np.uint8
            )
        _, height, width = pixels.shape
        rgb = np.broadcast_to(pixels.transpose(1, 2, 0), (height, width, 3)).tobytes()
        image = QImage(rgb, width, height, 3 * width, QImage.Format.Format_RGB888)
        scaled = QPixmap.fromImage(image.copy()).scaled(
            size * 2, Qt.AspectRatioMode.KeepAspectRatio
        )
        grid.addItem(QListWidgetItem(QIcon(scaled), dataset.class_name(number) or ""))
    return grid


def _plot(dataset: Dataset, rows: Array) -> QWidget | None:
    """For data that has two dimensions: a series in time, a curve, or points in the plane."""
    features, *targets = dataset.schema.fields
    names = [each.name for each in dataset.columns if each.is_feature]
    numeric = all(each.role == "number" for each in dataset.columns if each.is_feature)
    target = dataset.fields[targets[0].name] if targets else np.zeros(rows.max() + 1, int)
    if dataset.kind == "series":
        plot = make_plot("row", targets[0].name)
        plot.plot(target[: max(map(max, filter(len, dataset.splits))) + 1, 0], pen=theme.SERIES[0])
    elif dataset.kind == "table" and numeric and len(names) + (target.ndim == 2) == 2:
        plot = make_plot(*names, *[each.name for each in targets[: target.ndim - 1]])
        points = np.column_stack([dataset.fields[features.name], target])[rows, :2]
        classes = target[rows] if target.ndim == 1 else np.zeros(len(rows), int)
        for index in np.unique(classes):
            brush = QColor(theme.SERIES[index % len(theme.SERIES)])
            plot.addItem(
                pg.ScatterPlotItem(pos=points[classes == index], size=5, pen=None, brush=brush)
            )
    else:
        return None
    widget: QWidget = plot
    return widget

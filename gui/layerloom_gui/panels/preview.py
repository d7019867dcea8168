"""The data as it was read: rows of a table, images, signals, or points in the plane."""

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QIcon, QImage, QPixmap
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
from layerloom.data.kinds.base import Thumbnail
from layerloom_gui.panels.clips_preview import ChosenClip
from layerloom_gui.panels.rows_preview import RowsPreview
from layerloom_gui.views.figure_plot import FigurePlot
from layerloom_gui.widgets import column, holding, label, row, tooltip

_SMOOTHED_FROM = 128  # pixels


class Preview(QWidget):
    def __init__(self, dataset: Dataset, pictures: tuple[list[Thumbnail], str]) -> None:
        super().__init__()
        self.table = RowsPreview(dataset) if dataset.columns else None
        picture = _picture_of(dataset, pictures)
        layout = column() if isinstance(picture, FigurePlot) else row()
        for part in filter(None, (self.table, picture)):
            layout.addWidget(part, 1)
        self.setLayout(layout)


def _picture_of(dataset: Dataset, pictures: tuple[list[Thumbnail], str]) -> QWidget | None:
    if not dataset.columns and dataset.first_rows:
        text = QPlainTextEdit(dataset.first_rows[0][0], readOnly=True)
        text.setAccessibleName("The start of the text")
        return text
    if pictures[0]:
        grid = _images(pictures[0])
        layout = column(grid, label(pictures[1], "muted", wrap=True), spacing=2)
        if pictures[0][0].sounds:
            layout.addWidget(ChosenClip(grid, pictures[0]))
        layout.setStretch(0, 1)
        return holding(layout)
    if chart := dataset.kind.chart(dataset):
        plot = FigurePlot()
        plot.setAccessibleName("A plot of the data")
        plot.show_figure(chart)
        return plot
    return None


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
    side = thumbnails[0].height
    size = QSize(min(4 * side, max(side, side * width // height)), side)
    grid.setIconSize(size)
    grid.setGridSize(size + QSize(16, 28 if thumbnails[0].caption else 12))
    modes = Qt.TransformationMode
    mode = modes.SmoothTransformation if height > _SMOOTHED_FROM else modes.FastTransformation
    for each in thumbnails:
        image = QImage(each.pixels.tobytes(), width, height, 3 * width, QImage.Format.Format_RGB888)
        scaled = QPixmap.fromImage(image.copy()).scaled(
            size * 2, Qt.AspectRatioMode.KeepAspectRatio, mode
        )
        grid.addItem(item := QListWidgetItem(QIcon(scaled), each.caption))
        item.setToolTip(tooltip(each.name))
    return grid

"""The chosen clip on the Data page: its waveform, its spectrogram, and buttons to play it."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QAbstractItemView, QListWidget, QWidget
from superqt import QElidingLabel

from layerloom.data.kinds.base import Thumbnail
from layerloom.figures.sounds import spectrogram, waveform
from layerloom_gui import playing
from layerloom_gui.views.figure_plot import FigurePlot
from layerloom_gui.widgets import button, column, icon, label, row

_PLOT_HEIGHT = 130


class ChosenClip(QWidget):
    def __init__(self, grid: QListWidget, clips: list[Thumbnail]) -> None:
        """The `grid` has an item for each of the clips."""
        super().__init__()
        self._grid, self._clips = grid, clips
        self.waveform, self.spectrogram = FigurePlot(), FigurePlot()
        for plot, name in ((self.waveform, "Waveform"), (self.spectrogram, "Spectrogram")):
            plot.setAccessibleName(name)
            plot.setFixedHeight(_PLOT_HEIGHT)
        self.name, self.trouble = QElidingLabel(), label(style="warning", wrap=True)
        self.name.setTextFormat(Qt.TextFormat.PlainText)
        self.buttons = {each: button(each, partial(self._play, each)) for each in clips[0].sounds}
        self.buttons["Play"].setIcon(icon("volume-high"))
        controls = row(*self.buttons.values(), self.name)
        controls.setStretch(len(self.buttons), 1)
        plots = row(self.waveform, self.spectrogram)
        self.setLayout(column(plots, controls, self.trouble, spacing=4))
        self.trouble.hide()
        grid.setAccessibleName("Some of the training clips")
        grid.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        grid.currentRowChanged.connect(self._show)
        grid.itemActivated.connect(lambda: self._play("Play"))
        grid.setCurrentRow(0)

    def _show(self, index: int) -> None:
        clip = self._clips[index]
        self.name.setText(" · ".join(filter(None, (clip.name, clip.caption))))
        self.waveform.show_figure(waveform(clip.sounds["Play"], ""))
        self.spectrogram.show_figure(spectrogram(clip.sounds["Play"], ""))

    def _play(self, version: str) -> None:
        trouble = playing.play(self._clips[self._grid.currentRow()].sounds[version])
        self.trouble.setText(trouble)
        self.trouble.setVisible(bool(trouble))

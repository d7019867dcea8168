"""pyqtgraph in the window's colours."""

import html

import pyqtgraph as pg
from PySide6.QtWidgets import QFrame

from layerloom_gui import theme


def make_plot(bottom: str = "", left: str = "") -> pg.PlotWidget:
    plot = pg.PlotWidget(enableMenu=False)
    dress(plot)
    plot.getPlotItem().setContentsMargins(0, 4, 8, 0)
    for side, text in (("bottom", bottom), ("left", left)):
        label_axis(plot.getAxis(side), text)
    return plot


def dress(plot: pg.PlotWidget) -> None:
    plot.setFrameShape(QFrame.Shape.NoFrame)
    plot.setMouseEnabled(False, False)
    plot.hideButtons()
    axes = [plot.getAxis(side) for side in ("bottom", "left")]
    for axis in axes:
        axis.setStyle(tickFont=theme.font(10), maxTickLevel=1, tickLength=3)
        axis.enableAutoSIPrefix(False)

    def recolour() -> None:
        plot.setBackground(theme.colours.canvas)
        for axis in axes:
            axis.setPen(theme.colours.border)
            axis.setTextPen(theme.colours.muted)  # The label follows it.

    theme.follow(plot, recolour)


def label_axis(axis: pg.AxisItem, text: str) -> None:
    if html.escape(text) != axis.labelText:
        axis.setLabel(html.escape(text), **{"font-size": "10px", "color": theme.colours.muted})

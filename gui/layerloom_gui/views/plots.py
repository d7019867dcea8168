"""An ordinary pyqtgraph plot in the window's colours."""

import html

import pyqtgraph as pg
from PySide6.QtWidgets import QFrame

from layerloom_gui import theme


def make_plot(bottom: str = "", left: str = "") -> pg.PlotWidget:
    plot = pg.PlotWidget(enableMenu=False)
    plot.setFrameShape(QFrame.Shape.NoFrame)
    plot.setMouseEnabled(False, False)
    plot.hideButtons()
    plot.getPlotItem().setContentsMargins(0, 4, 8, 0)
    axes = [plot.getAxis("bottom"), plot.getAxis("left")]
    for axis, text in zip(axes, (bottom, left), strict=True):
        axis.setStyle(tickFont=theme.font(10), maxTickLevel=1, tickLength=3)
        axis.enableAutoSIPrefix(False)
        if text:
            axis.setLabel(html.escape(text), **{"font-size": "10px"})

    def recolour() -> None:
        plot.setBackground(theme.colours.canvas)
        for axis in axes:
            axis.setPen(theme.colours.border)
            axis.setTextPen(theme.colours.muted)  # The label follows it.

    theme.follow(plot, recolour)
    return plot

"""pyqtgraph in the window's colours."""

import html

import pyqtgraph as pg
from PySide6.QtWidgets import QFrame

from layerloom_gui import theme


def make_plot(bottom: str = "", left: str = "") -> pg.PlotWidget:
    plot = pg.PlotWidget(background=theme.colours.canvas, enableMenu=False)
    plot.setFrameShape(QFrame.Shape.NoFrame)
    plot.setMouseEnabled(False, False)
    plot.hideButtons()
    plot.getPlotItem().setContentsMargins(0, 4, 8, 0)
    for side, text in (("bottom", bottom), ("left", left)):
        axis = plot.getAxis(side)
        axis.setPen(theme.colours.border)
        axis.setTextPen(theme.colours.muted)
        axis.setStyle(tickFont=theme.font(10), maxTickLevel=1, tickLength=3)
        axis.enableAutoSIPrefix(False)
        if text:
            axis.setLabel(html.escape(text), **{"font-size": "10px", "color": theme.colours.muted})
    return plot

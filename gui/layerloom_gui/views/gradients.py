"""The size of the gradient in each layer."""

import math

import numpy as np
import pyqtgraph as pg

from layerloom.training.monitor import Gradients, Reading
from layerloom_gui import theme
from layerloom_gui.views.base import View
from layerloom_gui.views.plots import make_plot

_FLOOR = 1e-20
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_LONGEST_NAME = 12


class GradientView(View):
    title = "Gradients"
    hint = "How strongly each layer is learning appears here."
    probe = "gradients"

    def __init__(self) -> None:
        super().__init__(make_plot("root mean square"))
        self.bars = pg.BarGraphItem(x0=[0], x1=[0], y=[0], height=0.6)
        self.bars.setOpts(brush=theme.SERIES[2], pen=pg.mkPen(None))
        self.plot.addItem(self.bars)
        self.plot.invertY(True)
        self.plot.getAxis("left").setStyle(tickLength=0, hideOverlappingLabels=True)
        self._powers: tuple[int, int] | None = None

    def clear(self) -> None:
        super().clear()
        self._powers = None

    def show_reading(self, reading: Reading) -> None:
        assert isinstance(reading, Gradients)
        powers = np.log10(np.nan_to_num(reading.sizes, posinf=1 / _FLOOR).clip(_FLOOR, 1 / _FLOOR))
        low, high = math.floor(powers.min() - 0.3), math.ceil(powers.max())
        if self._powers is None:
            self._name_layers(reading.layers)
        else:
            # The axis only grows, so that a change of the bars means a change of the gradients.
            low, high = min(low, self._powers[0]), max(high, self._powers[1])
        if (low, high) != self._powers:
            self._powers = low, high
            marks = range(low, high + 1, math.ceil((high - low) / 5))
            ticks = [(power, "10" + str(power).translate(_SUPERSCRIPTS)) for power in marks]
            self.plot.getAxis("bottom").setTicks([ticks, []])
            self.plot.setXRange(low, high + 0.08 * (high - low), padding=0)
        self.bars.setOpts(x0=np.full(len(powers), low), x1=powers, y=np.arange(len(powers)))
        self.show_plot("size in each layer, log scale")

    def _name_layers(self, names: list[str]) -> None:
        short = [n if len(n) <= _LONGEST_NAME else f"{n[: _LONGEST_NAME - 1]}…" for n in names]
        every = math.ceil(len(short) / 12)
        self.plot.getAxis("left").setTicks([list(enumerate(short))[::every], []])
        self.plot.setYRange(-0.6, len(names) - 0.4, padding=0)

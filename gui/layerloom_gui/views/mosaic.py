"""Many small images as one, arranged to fill the space they have."""

import math
from functools import cache

import numpy as np
import pyqtgraph as pg

from layerloom.runtime.source import Array
from layerloom_gui.views.base import View
from layerloom_gui.views.plots import make_plot


class MosaicView(View):
    def __init__(self) -> None:
        super().__init__(make_plot())
        for side in ("left", "bottom"):
            self.plot.hideAxis(side)
        self.plot.getPlotItem().setContentsMargins(0, 4, 0, 0)
        self.plot.invertY(True)
        self.image = pg.ImageItem(axisOrder="row-major")
        self.plot.addItem(self.image)
        self._tiles: Array | None = None
        self._stretch = False
        self.plot.getViewBox().sigResized.connect(self._arrange)

    def show_tiles(self, tiles: Array, caption: str, *, stretch: bool = False) -> None:
        """`tiles` is count × height × width × RGB bytes."""
        self._tiles, self._stretch = tiles, stretch
        self.show_plot(caption)
        self._arrange()

    def _arrange(self) -> None:
        if self._tiles is None:
            return
        count, height, width, _ = self._tiles.shape
        gap = 0 if count == 1 else max(1, width // 16)
        cell_height, cell_width = height + gap, width + gap
        room = self.plot.size()

        def scale(columns: int) -> float:
            rows = math.ceil(count / columns)
            return float(
                min(room.width() / (columns * cell_width), room.height() / (rows * cell_height))
            )

        columns = max(range(1, count + 1), key=scale)
        sheet = np.zeros(
            (math.ceil(count / columns) * cell_height, columns * cell_width, 4), np.uint8
        )
        for index, tile in enumerate(self._tiles):
            top, left = index // columns * cell_height, index % columns * cell_width
            cell = sheet[top : top + height, left : left + width]
            cell[..., :3], cell[..., 3] = tile, 255
        self.plot.setAspectLocked(not self._stretch)
        self.image.setImage(sheet, autoLevels=False)
        self.plot.setRange(self.image.boundingRect(), padding=0)


def coloured(shares: Array) -> Array:
    """Values from 0 to 1 as RGB bytes, on a scale that colour blindness does not distort."""
    colours: Array = _viridis()[(shares.clip(0, 1) * 255).astype(np.uint8)]
    return colours


@cache
def _viridis() -> Array:
    table: Array = pg.colormap.get("viridis").getLookupTable(nPts=256, alpha=False)
    return table

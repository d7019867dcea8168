"""An autoencoder's inputs beside what it makes of them."""

import numpy as np

from layerloom.training.monitor import Reading, Reconstructions
from layerloom_gui.views.mosaic import MosaicView, coloured


class ReconstructionView(MosaicView):
    title = "Reconstructions"
    hint = "Inputs and their reconstructions appear here."
    probe = "reconstructions"

    def show_reading(self, reading: Reading) -> None:
        assert isinstance(reading, Reconstructions)
        pair = np.stack([reading.originals, reading.results])
        if reading.originals.ndim == 4:
            beside = np.concatenate(pair, axis=-1).transpose(0, 2, 3, 1)
            tiles = (beside.clip(0, 1) * 255).astype(np.uint8)
            self.show_tiles(tiles, "each input, then its reconstruction")
        else:
            pair = (pair - pair[0].min()) / (np.ptp(pair[0]) or 1)
            tiles = coloured(pair.reshape(2, len(pair[0]), -1))
            self.show_tiles(tiles, "inputs, then reconstructions; one row each", stretch=True)

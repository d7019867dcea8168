"""A thumbnail and a gradient size for each node that can be seen on the canvas."""

import numpy as np
from torch import Tensor

from layerloom.analysis.places import Place
from layerloom.figures.kinds import Picture, Tiles, image_of
from layerloom.figures.pixels import Sheet, paint
from layerloom.inspection.measurements import root_mean_squares, value_gradients
from layerloom.inspection.probed_network import ProbedNetwork, array
from layerloom.inspection.probes.maps import channels_first, thinned
from layerloom.inspection.probes.planes import grid, unit_pictures
from layerloom.inspection.samples import squared
from layerloom.runtime.model.source import Array
from layerloom.training.monitor import Overview, Watch

_SIDE = 16  # of each of up to four maps
_MOST_VALUES = 144
_DECADES = 4  # below the strongest gradient, at which a wire looks dead


def overview(probed: ProbedNetwork, watch: Watch) -> Overview:
    places = [place for path, place in probed.structure.places.items() if path in watch.paths]
    is_plane = probed.structure.dimensions == 2
    inputs = [grid(probed, _SIDE)] if is_plane else probed.inputs([probed.row(watch.sample)])
    values = probed.trace(inputs)
    thumbnails = {
        place.path: _together(unit_pictures(_some_units(values[place.path].flatten(1)), _SIDE))
        if is_plane
        else _thumbnail(place, values[place.path])
        for place in places
    }
    first = probed.structure.inputs[0].path
    if probed.structure.reads_images and first in thumbnails:
        thumbnails[first] = paint(image_of(array(thinned(inputs[0][0], 4 * _SIDE))))
    # Those out of sight count too, so that scrolling does not change the tints.
    paths = [path for path in probed.structure.places if "/" not in path or path in watch.paths]
    gradients = value_gradients(probed, paths)
    # The length, not the mean: spreading a gradient over a large map does not weaken it.
    sizes = np.array(root_mean_squares([[each] for each in gradients.values()]))
    sizes *= np.sqrt([each.numel() for each in gradients.values()])
    powers = np.log10(np.nan_to_num(sizes).clip(1e-30, 1e30))
    shares = (1 + (powers - powers.max()) / _DECADES).clip(0, 1)
    return Overview(thumbnails, dict(zip(gradients, shares.tolist(), strict=True)))


def _thumbnail(place: Place, value: Tensor) -> Array:
    if place.step.plan.output.per_node:
        return paint(Picture(array(value.flatten(1)[: 2 * _SIDE, : 2 * _SIDE].float())))
    maps = channels_first(place, value[0])
    if maps.dim() == 1:
        every = -(-len(maps) // _MOST_VALUES)
        return paint(Picture(squared(array(maps[::every]))))
    if maps.dim() == 2:
        return paint(Picture(array(thinned(maps, 2 * _SIDE))))
    return _together([Picture(each) for each in array(thinned(maps[:4], _SIDE))])


def _some_units(values: Tensor) -> Tensor:
    """As many as make a square."""
    return values[:, :4] if values.shape[1] >= 4 else values[:, -1:]


def _together(pictures: list[Picture]) -> Array:
    return Sheet(Tiles("", "", pictures, columns=2), 1, 1).paint()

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
from layerloom.runtime.model.calling import decoded
from layerloom.runtime.model.source import Array
from layerloom.training.corruption import Corruption
from layerloom.training.monitor import Overview, Watch

_SIDE = 16  # of each of up to four maps
_MOST_VALUES, _MOST_CLASSES = 144, 3
_BEHIND_BARS = 40, 43, 52, 255
_DECADES = 4  # below the strongest gradient, at which a wire looks dead


def overview(probed: ProbedNetwork, watch: Watch) -> Overview:
    places = [place for path, place in probed.structure.places.items() if path in watch.paths]
    is_plane = probed.structure.dimensions == 2
    inputs = [grid(probed, _SIDE)] if is_plane else probed.inputs([probed.row(watch.sample)])
    noise = None if is_plane else Corruption.of(probed.session.network)
    noisy = noise.value(inputs) if noise else inputs[0]
    values = probed.trace(inputs, {noise.path: lambda _: noisy} if noise else None)
    thumbnails = {
        place.path: _together(unit_pictures(_some_units(values[place.path].flatten(1)), _SIDE))
        if is_plane
        else _thumbnail(place, values[place.path])
        for place in places
    }
    first = probed.structure.inputs[0].path
    if probed.structure.reads_images and first in thumbnails:
        thumbnails[first] = _image(inputs[0][0])
        if noise and noise.path in thumbnails:
            thumbnails[noise.path] = _image(noise.as_input(noisy, inputs[0])[0])
    answers = {} if is_plane else _answers(probed, values, watch.paths)
    thumbnails |= {path: picture for path, (picture, _) in answers.items()}
    # Those out of sight count too, so that scrolling does not change the tints.
    paths = [path for path in probed.structure.places if "/" not in path or path in watch.paths]
    gradients = value_gradients(probed, paths)
    # The length, not the mean: spreading a gradient over a large map does not weaken it.
    sizes = np.array(root_mean_squares([[each] for each in gradients.values()]))
    sizes *= np.sqrt([each.numel() for each in gradients.values()])
    powers = np.log10(np.nan_to_num(sizes).clip(1e-30, 1e30))
    shares = (1 + (powers - powers.max()) / _DECADES).clip(0, 1)
    captions = {path: caption for path, (_, caption) in answers.items()}
    return Overview(thumbnails, dict(zip(gradients, shares.tolist(), strict=True)), captions)


def _answers(
    probed: ProbedNetwork, values: dict[str, Tensor], paths: frozenset[str]
) -> dict[str, tuple[Array, list[str]]]:
    """For each Output in sight: its likeliest classes as bars with their names, or its image."""
    places, found = probed.structure.outputs, dict[str, tuple[Array, list[str]]]()
    if not any(place.path in paths for place in places):
        return found
    results = decoded(probed.module, probed.raw(values))
    for place, output, result in zip(places, probed.signature.outputs, results, strict=True):
        names = output.classes or output.label_names
        if output.holds == "image":
            found[place.path] = _image(result[0, : output.shape[0]]), []
        elif output.holds == "mask":
            classes = array(thinned(result[0], 4 * _SIDE).argmax(0))
            found[place.path] = paint(Picture(classes, "labels")), []
        elif names and result.dim() == 2:
            shares = np.nan_to_num(array(result[0].float()))
            top = np.argsort(-shares, kind="stable")[:_MOST_CLASSES].tolist()
            found[place.path] = _bars(shares, top), [f"{names[n]} {shares[n]:.0%}" for n in top]
    return {path: each for path, each in found.items() if path in paths}


def _image(pixels: Tensor) -> Array:
    return paint(image_of(array(thinned(pixels, 4 * _SIDE))))


def _bars(shares: Array, classes: list[int]) -> Array:
    """One above another, each in its class's colour."""
    pixels = paint(Picture(np.tile(np.repeat(classes, _SIDE)[:, None], 3 * _SIDE), "labels"))
    is_inside = np.tile(np.isin(np.arange(_SIDE), range(2, _SIDE - 2)), len(classes))
    lengths = np.repeat(shares[classes], _SIDE) * is_inside * pixels.shape[1]
    pixels[np.arange(pixels.shape[1]) >= lengths[:, None]] = _BEHIND_BARS
    return pixels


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

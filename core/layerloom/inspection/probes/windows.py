"""How a convolution works, and what its filters have learned to find."""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from layerloom.analysis.places import Place
from layerloom.figures.explanations.window import MOST_MAPS, SlidingWindow
from layerloom.figures.kinds import Picture, ReceptiveFields, Tiles, format_number, image_of
from layerloom.inspection.calls import call_of
from layerloom.inspection.probed_network import ProbedNetwork, array
from layerloom.inspection.receptive_fields import receptive_fields, value_at
from layerloom.inspection.views import sliding_windows
from layerloom.inspection.what_if import describe_shifted, shifted_inputs
from layerloom.runtime.fit.splits import epoch_order
from layerloom.runtime.model.source import Array
from layerloom.training.monitor import Watch

_FILTERS, _PATCHES = 8, 7
_SEARCH_WORK, _MOST_SEARCHED, _AT_A_TIME = 20_000_000_000, 512, 32
_ASCENT_STEPS, _ASCENT_RATE = 24, 16  # in grey levels


def convolution(probed: ProbedNetwork, watch: Watch) -> SlidingWindow:
    place = probed.selected(watch.node, sliding_windows(probed.structure))
    inputs = shifted_inputs(probed, watch)
    layer, (given,), _ = call_of(probed, place, nn.Module, inputs)
    result = layer(given)[0, :MOST_MAPS]
    sides = given.dim() - 2

    def pair(name: str, of_a_line: int) -> Any:
        value = getattr(layer, name, of_a_line)
        return (of_a_line, *np.broadcast_to(value, sides).tolist())[-2:]

    parts: dict[str, Any] = {
        "operation": "max" if place.step.node.type == "max_pool" else "mean",
        "counts_padding": getattr(layer, "count_include_pad", False) and any(pair("padding", 0)),
    }
    if isinstance(layer, nn.Conv1d | nn.Conv2d):
        kernels = array(layer.weight[:MOST_MAPS])
        parts = {
            "operation": "convolution",
            "kernels": kernels.reshape(*kernels.shape[:2], -1, kernels.shape[-1]),
            "biases": None if layer.bias is None else array(layer.bias),
            "maps_per_group": layer.out_channels // layer.groups,
        }
    if probed.structure.reads_images and sides == 2:
        image = image_of(array(inputs[0][0]))
        parts["fields"] = ReceptiveFields(image, *receptive_fields(probed, place))
    return SlidingWindow(
        name=place.name,
        sample=describe_shifted(probed, watch),
        given=array(given[0].float()).reshape(given.shape[1], -1, given.shape[-1]),
        result=array(result).reshape(len(result), -1, result.shape[-1]),
        size=pair("kernel_size", 1),
        stride=pair("stride", 1),
        padding=pair("padding", 0),
        dilation=pair("dilation", 1),
        **parts,
    )


def top_patches(probed: ProbedNetwork, watch: Watch) -> Tiles:
    maps = probed.structure.feature_maps
    place = probed.selected(watch.node, maps, next((p for p in maps if p.step.learns), maps[0]))
    width = place.step.plan.output.width
    first = watch.page % math.ceil(width / _FILTERS) * _FILTERS
    filters = list(range(first, min(first + _FILTERS, width)))
    rows = epoch_order(probed.dataset.splits.train, 0, 0)
    rows = rows[: probed.affordable(_SEARCH_WORK, _PATCHES, _MOST_SEARCHED)]
    strengths, positions = _strongest(probed, place, rows, filters)
    fields = receptive_fields(probed, place)
    middle = tuple(len(each) // 2 for each in fields)
    ideal, pictures, headings = _optimised(probed, place, rows, filters, middle), [], []
    for index, number in enumerate(filters):
        pictures.append(_patch(ideal[index], fields, middle, f"filter {number + 1}, optimised"))
        best = np.argsort(-strengths[:, index], kind="stable")[:_PATCHES]
        headings += [f"filter {number + 1}", *map(format_number, strengths[best, index].tolist())]
        for each, image in zip(best, array(probed.inputs(rows[best])[0]), strict=True):
            position = divmod(int(positions[each, index]), len(fields[1]))
            strength = format_number(float(strengths[each, index]), 5)
            label = f"filter {number + 1} gives {strength} in sample {rows[each] + 1}"
            pictures.append(_patch(image, fields, position, label))
    caption = (
        f"filters {first + 1} to {filters[-1] + 1} of {width}: an input optimised for each, "
        f"then the patches of {len(rows)} samples that it answers most strongly"
    )
    in_a_row = len(pictures) // len(filters)
    return Tiles(f"Top patches of {place.name}", caption, pictures, in_a_row, headings=headings)


def _strongest(
    probed: ProbedNetwork, place: Place, rows: Array, filters: list[int]
) -> tuple[Array, Array]:
    """For each sample and filter, the largest value and where it is."""
    found = [
        value_at(probed, place, probed.inputs(some))[:, filters].flatten(2).max(2)
        for some in np.split(rows, range(_AT_A_TIME, len(rows), _AT_A_TIME))
    ]
    values, positions = (array(torch.cat(each)) for each in zip(*found, strict=True))
    return values, positions


def _optimised(
    probed: ProbedNetwork, place: Place, rows: Array, filters: list[int], at: tuple[int, ...]
) -> Array:
    """Gradient ascent on the pixels, from the mean image, for each filter's value at one place."""
    samples, *others = probed.inputs(rows[:_AT_A_TIME])
    count, random = len(filters), torch.Generator().manual_seed(0)
    noise = torch.randn(count, *samples.shape[1:], generator=random).to(samples.device)
    images: Tensor = samples.float().mean(0) + 8 * noise
    others = [each[:1].repeat_interleave(count, 0) for each in others]
    for _ in range(_ASCENT_STEPS):
        with torch.enable_grad():
            maps = value_at(probed, place, [images.requires_grad_(), *others])
            (slopes,) = torch.autograd.grad(
                maps[list(range(count)), filters, at[0], at[1]].sum(), images
            )
        steepest = slopes.abs().amax((1, 2, 3), keepdim=True).clamp(min=1e-30)
        images = (images.detach() + _ASCENT_RATE * slopes / steepest).clamp(0, 255)
    return array(images)


def _patch(image: Array, fields: tuple[Array, Array], at: tuple[int, ...], label: str) -> Picture:
    """All have one size, so one at the image's edge is filled up with black."""
    ends, margins = [], [(0, 0)]
    for field, position in zip(fields, at, strict=True):
        (start, end), size = field[position], max(1, np.diff(field).max())
        ends.append(slice(start, end))
        missing = size - (end - start)
        margins.append((missing, 0) if start == 0 else (0, missing))
    return image_of(np.pad(image[:, *ends], margins), label)

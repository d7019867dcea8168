"""What a layer gives for one sample, and the weights that it has learned, as pictures."""

import math

import numpy as np
import torch
from torch import Tensor

from layerloom.analysis.places import Place
from layerloom.figures.kinds import (
    Axis,
    Chart,
    Palette,
    Picture,
    ReceptiveFields,
    Series,
    Tiles,
    image_of,
)
from layerloom.figures.schematic import signed
from layerloom.inspection.probed_network import ProbedNetwork, array, followed
from layerloom.inspection.receptive_fields import receptive_fields
from layerloom.inspection.what_if import describe_shifted, shifted_inputs
from layerloom.layers.base import Family
from layerloom.project.schema import format_shape
from layerloom.runtime.model.calling import decoded
from layerloom.runtime.model.source import Array
from layerloom.training.monitor import Watch

_MOST_MAPS = 64
_MOST_UNITS = 256
_MOST_SIDE = 128
_MOST_KERNELS = 3  # for each map
_WITHIN_SCALE = 0.998
_KEEPING_MAPS_APART = Family.ACTIVATION, Family.NORMALISATION, Family.POOLING, Family.REGULARISATION
_EXPLAINED = 8


def feature_maps(probed: ProbedNetwork, watch: Watch) -> Chart | Tiles:
    structure = probed.structure
    giving = [place for place in structure.places.values() if place.step.layer.outputs]
    place = probed.selected(watch.node, giving, structure.learning[0])
    inputs = shifted_inputs(probed, watch)
    value = probed.trace(inputs)[place.path]
    given, sample = place.step.plan.output, describe_shifted(probed, watch)
    title = f"Activations of {place.name}"
    if given.per_node:
        row = "edge" if given.per_edge else "node"
        return _matrix(title, f"{len(value):,} {row}s", value.flatten(1), "unit", row)
    maps = channels_first(place, value[0])
    if maps.dim() == 1:
        units = array(maps[:_MOST_UNITS])
        bars = Series("value", np.arange(len(units)) + 1, units, "columns", legend="")
        caption = (
            f"{_part(len(units), given.size)} {'values' if units[1:].size else 'value'} · {sample}"
        )
        x = Axis("unit", whole=True, limits=(0.4, len(units) + 0.6))
        return Chart(title, caption, x, Axis(), [bars])
    if maps.dim() == 2:
        maps = maps[:, : probed.length(given, watch.sample) if given.padding else None]
        return _matrix(
            title, f"{given} · {sample}", maps, "member" if given.members else "step", "unit"
        )
    shown, fields = array(thinned(maps[:_MOST_MAPS])), None
    if structure.reads_images and len(given.spatial) == 2:
        every = math.ceil(max(given.spatial) / _MOST_SIDE)
        rows, columns = (each[::every] for each in receptive_fields(probed, place))
        fields = ReceptiveFields(image_of(array(inputs[0][0])), rows, columns)
    kernels, about_kernels = _kernels_behind(probed, place)
    size = f"{_part(len(shown), given.width)}×{format_shape(given.spatial)}"
    return Tiles(
        f"Feature maps of {place.name}",
        " · ".join(filter(None, (size, about_kernels, sample))),
        _on_one_scale(shown),
        headings=[str(number) for number in range(1, len(shown) + 1)],
        kernels=kernels,
        fields=fields,
        has_colour_bar=True,
    )


def _on_one_scale(maps: Array) -> list[Picture]:
    """The strongest few values lie beyond its end, or they would hide the rest."""
    sizes = np.abs(maps[np.isfinite(maps) & (maps != 0)])
    reach = float(np.quantile(sizes, _WITHIN_SCALE)) if sizes.size else 1
    is_signed = bool((maps < 0).any())
    palette: Palette = "diverging" if is_signed else "sequential"
    limits = -reach if is_signed else 0, reach
    return [Picture(each, palette, limits, f"map {n}") for n, each in enumerate(maps, 1)]


def _kernels_behind(probed: ProbedNetwork, place: Place) -> tuple[list[list[Picture]], str]:
    """Each map's first kernels, and what they are; none if a layer since has mixed the maps."""
    width = place.step.plan.output.width
    while place.is_layer and place.step.layer.family in _KEEPING_MAPS_APART:
        place = probed.structure.places[place.beside(place.step.wires[0].source)]
    if place.step.node.type != "conv" or place.step.plan.output.width != width:
        return [], ""
    weights = array(next(probed.submodule(place).parameters())[:_MOST_MAPS])
    if weights.ndim != 4:
        return [], ""
    shown, channels = weights[:, :_MOST_KERNELS], weights.shape[1]
    reach = float(np.abs(shown).max())
    part = f", first {shown.shape[1]} of {channels} channels" if channels > _MOST_KERNELS else ""
    kernels = [[signed(kernel, reach) for kernel in each] for each in shown]
    return kernels, f"kernels of {place.name}{part}"


def filters(probed: ProbedNetwork, watch: Watch) -> Chart | Tiles:
    weighted = [
        p for p in probed.structure.places.values() if p.is_layer and p.step.plan.parameters
    ]
    place = probed.selected(watch.node, weighted)
    name, found = max(probed.submodule(place).named_parameters(), key=lambda p: p[1].dim())
    weights: Tensor = found
    caption = f"{name}, {format_shape(found.shape)}"
    if (members := place.step.plan.output.copies) > 1 and len(found) % members == 0:
        weights, caption = found.chunk(members)[0], f"{caption}; the first member's"
    image = _flattened_image(probed, place)
    weights = weights.view(len(weights), *image) if image else weights
    weights = weights[:, :, weights.shape[2] // 2] if weights.dim() == 5 else weights
    if weights.dim() < 4 or weights.shape[-2:] == (1, 1):
        matrix = weights.flatten(1) if weights.dim() > 1 else weights[None]
        return _matrix(f"Weights of {place.name}", caption, matrix, "input", "unit")
    if weights.shape[1] == 3:
        colours = array(thinned(weights[:_MOST_MAPS])).transpose(0, 2, 3, 1)
        pictures = [
            Picture(each, "image", (each.min(), each.max()), f"filter {index}")
            for index, each in enumerate(colours, 1)
        ]
        return Tiles(f"Filters of {place.name}", caption, pictures)
    inputs = min(weights.shape[1], 8)
    kernels = array(thinned(weights[: _MOST_MAPS // inputs, :inputs].flatten(0, 1)))
    reach = float(np.abs(kernels).max())
    pictures = [
        Picture(each, "diverging", (-reach, reach), f"filter {n // inputs + 1}.{n % inputs + 1}")
        for n, each in enumerate(kernels)
    ]
    return Tiles(f"Filters of {place.name}", caption, pictures, inputs, has_colour_bar=True)


def grad_cam(probed: ProbedNetwork, watch: Watch) -> Tiles:
    rows = probed.rows(watch.sample, _EXPLAINED)
    place, pictures = class_activations(probed, probed.inputs(rows), watch.node)
    caption = f"yellow speaks most for the answer · first is {probed.describe(watch.sample)}"
    return Tiles(f"Grad-CAM at {place.name}", caption, pictures)


def class_activations(
    probed: ProbedNetwork, inputs: list[Tensor], node: str | None = None
) -> tuple[Place, list[Picture]]:
    """Selvaraju and others' Grad-CAM for each sample's own answer, over its image."""
    maps, output = probed.structure.feature_maps, probed.signature.outputs[0]
    # The last few maps of a deep network are too coarse to say where.
    usual = next((p for p in reversed(maps) if min(p.step.plan.output.spatial) >= 7), maps[0])
    place = probed.selected(node, maps, usual)
    with torch.enable_grad(), torch.backends.cudnn.flags(enabled=False):  # cuDNN's RNNs refuse
        values = probed.trace(inputs, {place.path: followed})
        raw, answers = probed.raw(values)[0], decoded(probed.module, probed.raw(values))[0]
        raw = torch.cat([-raw, raw], 1) if output.classes and raw.shape[1] == 1 else raw
        known = output.classes or output.label_names or [""]
        chosen = output.decide(answers) if output.classes else raw[:, : len(known)].argmax(1)
        score = raw.gather(1, chosen[:, None]).sum()
        (slopes,) = torch.autograd.grad(score, values[place.path], materialize_grads=True)
    heat = (slopes.mean((2, 3), keepdim=True) * values[place.path]).sum(1, keepdim=True).relu()
    heat = torch.nn.functional.interpolate(heat, inputs[0].shape[2:], mode="bilinear")
    names = [known[each] for each in chosen.tolist()]
    return place, [
        Picture(each[0], label=name, under=image_of(image))
        for each, name, image in zip(array(heat), names, array(inputs[0]), strict=True)
    ]


def channels_first(place: Place, value: Tensor) -> Tensor:
    """One sample's values. A volume gives its middle slice."""
    value = value.float()
    if place.step.plan.output.layout == "steps":
        return value.T if value.dim() == 2 else value[None]
    return value[:, value.shape[1] // 2] if value.dim() == 4 else value


def thinned(maps: Tensor, most: int = _MOST_SIDE) -> Tensor:
    every = math.ceil(max(maps.shape[-2:]) / most)
    return maps[..., ::every, ::every]


def _flattened_image(probed: ProbedNetwork, place: Place) -> tuple[int, ...]:
    """The shape of the image that a Linear layer sees as a list, if it does."""
    feeder = probed.structure.places[place.beside(place.step.wires[0].source)].step
    shape = feeder.given.shape if feeder.node.type == "flatten" and feeder.given else ()
    return shape if place.step.node.type == "linear" and len(shape) == 3 else ()


def _matrix(title: str, caption: str, values: Tensor, across: str, up: str) -> Chart:
    shown = array(values[:_MOST_UNITS, : 4 * _MOST_UNITS].float())
    y, x = (
        Axis(label, whole=True, limits=(0.5, size + 0.5))
        for label, size in zip((up, across), shown.shape, strict=True)
    )
    palette: Palette = "diverging" if shown.min() < 0 else "sequential"
    return Chart(title, caption, x, y, heat=Picture(shown, palette, label="value"))


def _part(shown: int, whole: int) -> str:
    return f"first {shown} of {whole:,}" if shown < whole else str(whole)

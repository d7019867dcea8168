"""Reconstructions, the latent space, and decoding any point of it."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from layerloom.analysis.places import Place
from layerloom.figures.kinds import (
    MUTED,
    STRONG,
    Axis,
    Chart,
    Picture,
    Series,
    Tiles,
    image_of,
    scatter,
)
from layerloom.figures.scales import padded
from layerloom.inspection.probed_network import Change, ProbedNetwork, array
from layerloom.inspection.samples import feature_names, groups_of
from layerloom.runtime.base.errors import UserError
from layerloom.runtime.model.calling import decoded
from layerloom.runtime.model.signature import Terminal
from layerloom.runtime.model.source import Array
from layerloom.training.corruption import Corruption
from layerloom.training.monitor import Watch

_RECONSTRUCTIONS = 8
_LATENT_WORK, _FEWEST_POINTS, _MOST_POINTS = 400_000_000, 32, 400
_DECODED_SIDE = 6


def reconstructions(probed: ProbedNetwork, watch: Watch) -> Chart | Tiles:
    index, output = _reconstructed(probed)
    noise = Corruption.of(probed.session.network)
    rows = probed.rows(watch.sample, _RECONSTRUCTIONS // (2 if noise else 1))
    inputs, parts = probed.inputs(rows), {"input": probed.dataset.fields[output.field][rows]}
    changes: dict[str, Change] = {}
    if noise:
        noisy = noise.value(inputs)
        changes[noise.path] = lambda _: noisy
        parts["corrupted"] = array(noise.as_input(noisy, inputs[0]))
    parts["reconstruction"] = _decoded(probed, inputs, changes, index)
    error = np.abs(parts["reconstruction"] - parts["input"])
    if output.holds == "image":
        pictures = []
        for n, each in enumerate(error):
            pictures += [image_of(values[n], name) for name, values in parts.items()]
            pictures.append(Picture(each.mean(0), limits=(0, 255), label="error"))
        return Tiles("Reconstructions", ", ".join([*parts, "error"]), pictures, len(parts) + 1)
    lines = {name: values[0] for name, values in parts.items()}
    return _lines(probed, output, "Reconstruction", probed.describe(watch.sample), lines)


@dataclass(frozen=True, eq=False)
class _Plane:
    """The two directions in which the samples' codes vary most."""

    place: Place
    version: int
    rows: Array
    centre: Tensor
    directions: Tensor  # 2 × the code's size
    points: Array
    series: list[Series]


def latent(probed: ProbedNetwork, watch: Watch) -> Chart:
    plane = _plane(probed, watch)
    size, series = plane.centre.numel(), list(plane.series)
    if watch.point and probed.structure.analysis.reconstructs:
        x, y = np.array(watch.point)[:, None]
        series.append(Series("decoded point", x, y, "rings", STRONG, legend=""))
    word = "component" if size > 2 else "value"
    x_axis, y_axis = (Axis(f"{word} {n + 1}", limits=padded(plane.points[:, n])) for n in range(2))
    return Chart(f"Latent space at {plane.place.name}", "", x_axis, y_axis, series)


def decoder(probed: ProbedNetwork, watch: Watch) -> Chart | Tiles:
    plane, (index, output) = _plane(probed, watch), _reconstructed(probed)
    is_image = output.holds == "image"
    points = np.array([watch.point or (0, 0)])
    caption = "at ({:.2f}, {:.2f}); drag in the latent space".format(*points[0])
    if is_image and not watch.point:
        across, up = np.quantile(plane.points, np.linspace(0.03, 0.97, _DECODED_SIDE), axis=0).T
        points = np.array([(x, y) for y in up[::-1] for x in across])
        caption = "across the latent space; drag there"
    steps = torch.tensor(points).to(plane.centre) @ plane.directions
    codes = plane.centre + steps.view(-1, *plane.centre.shape)
    inputs = probed.inputs(plane.rows[:1].repeat(len(points)))
    results = _decoded(probed, inputs, {plane.place.path: lambda _: codes}, index)
    if not is_image:
        return _lines(probed, output, "Decoder", caption, {"reconstruction": results[0]})
    labels = ("({:.2f}, {:.2f})".format(*point) for point in points)
    return Tiles("Decoder", caption, list(map(image_of, results, labels)), columns=_DECODED_SIDE)


def _plane(probed: ProbedNetwork, watch: Watch) -> _Plane:
    structure = probed.structure
    chosen = structure.places.get(watch.node or "")
    place = chosen if chosen and chosen.step.wires and chosen.step.layer.outputs else structure.code
    earlier: _Plane | None = probed.memory.get(_Plane)
    assert place
    if earlier and earlier.place is place and earlier.version == probed.version:
        return earlier
    rows = probed.held_out[: probed.affordable(_LATENT_WORK, _FEWEST_POINTS, _MOST_POINTS)]
    inputs = probed.inputs(rows)
    codes = probed.trace(inputs)[place.path].float()
    if place.step.plan.output.per_edge:
        raise UserError("Select a layer that gives values for nodes or graphs, not for edges.")
    if place.step.plan.output.per_node:
        if probed.signature.graph == "graphs":
            raise UserError("Select a node after the pooling, where each graph has one code.")
        codes = codes[inputs[-1]]  # the `index`
    centred = (codes - codes.mean(0)).flatten(1).nan_to_num(0, 0, 0).cpu()
    if centred.shape[1] <= 2:
        centre, directions = torch.zeros_like(codes[0]), torch.eye(2, centred.shape[1])
        points = array(codes.flatten(1).cpu() @ directions.T)
    else:
        centre, directions = codes.mean(0), principal_directions(centred)
        # A direction's sign is arbitrary, and the picture should not flip between readings.
        if earlier and earlier.directions.shape == directions.shape:
            agrees = (directions * earlier.directions.cpu()).sum(1, keepdim=True) >= 0
            directions = torch.where(agrees, directions, -directions)
        points = array(centred @ directions.T)
    series = [
        scatter(name, points[members], colour)
        for colour, (name, members) in enumerate(groups_of(probed, rows).items())
    ]
    plane = _Plane(place, probed.version, rows, centre, directions.to(centre), points, series)
    probed.memory[_Plane] = plane
    return plane


def principal_directions(rows: Tensor) -> Tensor:
    """The two unit vectors along which the rows reach furthest from zero."""
    rows = rows / rows.abs().max().clamp_min(1e-30)
    if rows.shape[1] <= len(rows):
        found: Tensor = torch.linalg.eigh(rows.T @ rows)[1].T.flip(0)[:2]
    else:
        found = torch.linalg.eigh(rows @ rows.T)[1].T.flip(0)[:2] @ rows
    return torch.nn.functional.normalize(found[[0, -1]], dim=1)


def _reconstructed(probed: ProbedNetwork) -> tuple[int, Terminal]:
    given = {each.field for each in probed.signature.inputs}
    return next((n, each) for n, each in enumerate(probed.signature.outputs) if each.field in given)


def _decoded(
    probed: ProbedNetwork, inputs: list[Tensor], changes: dict[str, Change], index: int
) -> Array:
    results = decoded(probed.module, probed.raw(probed.trace(inputs, changes)))[index]
    return array(results[:, : probed.signature.outputs[index].shape[0]])


def _lines(
    probed: ProbedNetwork, output: Terminal, title: str, caption: str, lines: dict[str, Array]
) -> Chart:
    """A series' first channel in its own units, or a row's features on the model's one scale."""
    if len(output.shape) == 1:
        shift, scale = (array(probed.module.get_buffer(name)) for name in output.buffers)
        lines = {name: (values - shift) / scale for name, values in lines.items()}
        x, y = Axis(names=tuple(feature_names(probed, output))), Axis("scaled value")
        if "input" not in lines:  # An axis that followed a drag would hide what the drag does.
            y = Axis(y.label, limits=padded(np.append(lines["reconstruction"], [-2, 2])))
    else:
        steps_first = output.layout == "steps"
        lines = {n: (v.T if steps_first else v)[0].ravel() for n, v in lines.items()}
        x, y = Axis("step", whole=True), Axis(feature_names(probed, output)[0])
    places = np.arange(len(lines["reconstruction"]))
    colours = {"input": 0, "corrupted": MUTED, "reconstruction": 1}
    series = [Series(name, places, each, colour=colours[name]) for name, each in lines.items()]
    if "input" in lines:
        error = np.abs(lines["reconstruction"] - lines["input"])
        series.insert(0, Series("error", places, error, "columns", 3))
    return Chart(title, caption, x, y, series)

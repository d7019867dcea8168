"""For data of one or two numbers, what the network does everywhere."""

import numpy as np
import torch
from torch import Tensor

from layerloom.figures.kinds import STRONG, Axis, Chart, Picture, Series, Tiles, scatter
from layerloom.figures.scales import cell_centres, padded
from layerloom.inspection.probed_network import ProbedNetwork, array
from layerloom.inspection.probes.sequences import deviation_lines
from layerloom.inspection.samples import feature_names, groups_of
from layerloom.runtime.fit.splits import epoch_order
from layerloom.runtime.model.source import Array
from layerloom.training.monitor import Watch

_POINTS = 300
_BOUNDARY_SIDE, _RESPONSE_SIDE, _CURVE_POINTS = 64, 32, 200
_MOST_UNITS, _MOST_CLASSES = 36, 10
_CLASS_PITCH = 0.04  # between the rows of samples above a curve of probabilities


def boundary(probed: ProbedNetwork, watch: Watch) -> Chart:
    output, side = probed.signature.outputs[0], _BOUNDARY_SIDE
    answers = array(probed.predict([grid(probed, side)])[0]).reshape(side, side, -1)
    if boundary not in probed.memory:
        rows, given = _shown(probed)
        probed.memory[boundary] = [
            scatter(name, given[members], colour)
            for colour, (name, members) in enumerate(groups_of(probed, rows).items())
        ]
    heat = Picture(answers[..., 0], label="prediction")
    if output.classes:
        heat = Picture(answers, "mixture", label="probability of class")
    x, y = _axes(probed)
    return Chart("Decision boundary", "", x, y, probed.memory[boundary], heat)


def responses(probed: ProbedNetwork, watch: Watch) -> Tiles:
    structure, side = probed.structure, _RESPONSE_SIDE
    giving = [place for place in structure.places.values() if place.step.layer.outputs]
    place = probed.selected(watch.node, giving, next(iter([*structure.gates, *structure.learning])))
    values = probed.trace([grid(probed, side)])[place.path].flatten(1)
    pictures = unit_pictures(values[:, :_MOST_UNITS], side)
    part = (
        f"first {len(pictures)} of {values.shape[1]}; " if values.shape[1] > len(pictures) else ""
    )
    return Tiles(f"Each unit of {place.name}", f"{part}blue is negative", pictures)


def fit(probed: ProbedNetwork, watch: Watch) -> Chart:
    output, (x,) = probed.signature.outputs[0], _axes(probed)
    line = grid(probed, _CURVE_POINTS)
    along, answers = array(line)[:, 0], array(probed.predict([line])[0])
    rows, given = _shown(probed)
    truth = probed.dataset.fields[output.field][rows].reshape(len(rows))
    if output.classes:
        series = []
        for index, name in enumerate(output.classes[:_MOST_CLASSES]):
            members = given[truth == index, 0]
            height = np.full(len(members), 1 + _CLASS_PITCH * (index + 1))
            series += [
                Series(name, along, answers[:, index], "thick", index),
                Series(name, members, height, "points", index, legend=""),
            ]
        y = Axis("probability", limits=(0, 1 + _CLASS_PITCH * (len(series) // 2 + 1)))
        return Chart("Fitted curve", "", x, y, series)
    points = probed.memory.setdefault(fit, Series("samples", given[:, 0], truth, "points"))
    curve = Series("prediction", along, answers[:, 0], "thick", STRONG)
    y = Axis(feature_names(probed, output)[0], limits=padded(truth))
    return Chart("Fitted curve", "", x, y, [points, curve, *deviation_lines(along, answers, 1)])


def grid(probed: ProbedNetwork, side: int) -> Tensor:
    """The centres of even cells over the data, with the first number changing fastest."""
    if (grid, side) not in probed.memory:
        spans = (cell_centres(*padded(values), side) for values in _shown(probed)[1].T)
        points = np.stack([each.ravel() for each in np.meshgrid(*spans)], axis=1)
        probed.memory[grid, side] = torch.tensor(points).float().to(probed.session.device)
    found: Tensor = probed.memory[grid, side]
    return found


def unit_pictures(values: Tensor, side: int) -> list[Picture]:
    """From points × units. A picture's first row is its top, where the second number is highest."""
    maps = array(values.T).reshape(-1, side, side)[:, ::-1]
    return [Picture(each, "diverging", label=f"unit {n}") for n, each in enumerate(maps, 1)]


def _shown(probed: ProbedNetwork) -> tuple[Array, Array]:
    if _shown not in probed.memory:
        rows = epoch_order(probed.dataset.splits.train, 0, 0)[:_POINTS]
        probed.memory[_shown] = rows, probed.dataset.fields[probed.signature.fields[0]][rows]
    found: tuple[Array, Array] = probed.memory[_shown]
    return found


def _axes(probed: ProbedNetwork) -> list[Axis]:
    names = feature_names(probed, probed.signature.inputs[0])
    return [Axis(n, limits=padded(v)) for n, v in zip(names, _shown(probed)[1].T, strict=True)]

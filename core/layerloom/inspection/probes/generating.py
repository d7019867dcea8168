"""What a generative network makes from fixed noise, and how it gets there."""

from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from layerloom.figures.kinds import Chart, Picture, Tiles, image_of, scatter
from layerloom.figures.scales import cell_centres, padded
from layerloom.inspection import generated
from layerloom.inspection.generated import COLUMNS, POINTS
from layerloom.inspection.probed_network import ProbedNetwork, array
from layerloom.inspection.samples import tokens_of
from layerloom.runtime.model.sample_request import Request, condition_of
from layerloom.runtime.model.sampling import Draws, draws_for
from layerloom.runtime.model.source import Array
from layerloom.scoring.charts import probability_bars
from layerloom.training.monitor import Watch

_WORK, _MOST_ROWS = 4_000_000_000, 4  # multiply-adds, and rows of pictures
_FIELD_SIDE, _FLOW_SIDE, _FLOW_TIME = 48, 17, 0.3
_PATHS, _STAGES = 40, 8
_CONTEXT = 24


def samples(probed: ProbedNetwork, watch: Watch) -> Chart | Tiles:
    if generated.makes_images(probed):
        return generated.image_grid(probed, _fixed_draws(probed, COLUMNS), "from fixed noise")
    made = generated.made_from(probed, draws_for(probed.module, probed.signature, Request(POINTS)))
    chart = generated.beside_real(probed, made, "from fixed noise")
    if probed.structure.dimensions != 2 or generated.encoder_of(probed).one_hot().any():
        return chart
    if probed.structure.denoises and not condition_of(probed.signature):
        return _with_flow(probed, chart)
    return _with_verdicts(probed, chart)


def denoising(probed: ProbedNetwork, watch: Watch) -> Chart | Tiles:
    if generated.makes_images(probed):
        stages = _stages(probed, _fixed_draws(probed, 1))
        chosen = np.linspace(0, len(stages) - 1, _STAGES).round().astype(int)
        pictures = [
            image_of(stages[step, sample].clip(0, 255), f"step {step}")
            for sample in range(stages.shape[1])
            for step in chosen
        ]
        return Tiles("Denoising", "from pure noise to a sample", pictures, columns=_STAGES)
    stages = _stages(probed, draws_for(probed.module, probed.signature, Request(_PATHS)))
    charts = [generated.beside_real(probed, each) for each in stages]
    points = np.array([np.c_[each.series[1].x, each.series[1].y] for each in charts])
    links = np.stack([points[:-1], points[1:]], axis=2).reshape(-1, 2)
    real, ends = (last := charts[-1]).series
    series = [
        real,
        scatter("path", links, 0, "links"),
        scatter("noise", points[0], 0, "rings"),
        ends,
    ]
    shown = np.concatenate([links, np.c_[real.x, real.y]])
    x, y = (replace(a, limits=padded(v)) for a, v in zip((last.x, last.y), shown.T, strict=True))
    return Chart("Denoising", "each sample's path", x, y, series)


def next_character(probed: ProbedNetwork, watch: Watch) -> Chart:
    row, output = probed.row(watch.sample), probed.signature.outputs[0]
    shares = array(probed.predict(probed.inputs([row]))[0])[0, :, -1]
    truth = output.classes[probed.dataset.fields[output.field][row, -1]]
    caption = f"after {''.join(tokens_of(probed, row)[-_CONTEXT:])!r}; the text has {truth!r}"
    return probability_bars("Next character", caption, list(map(repr, output.classes)), shares)


def _fixed_draws(probed: ProbedNetwork, columns: int) -> Draws:
    """As many rows as are cheap. The classes take turns."""
    assert probed.signature.sampler
    rows = probed.affordable(_WORK // (COLUMNS * probed.signature.sampler["steps"]), 1, _MOST_ROWS)
    draws = draws_for(probed.module, probed.signature, Request(rows * columns))
    if condition := condition_of(probed.signature):
        return replace(draws, classes=np.arange(len(draws)) % len(condition.classes))
    return draws


def _scaling(probed: ProbedNetwork) -> tuple[Array, Array]:
    """The shift and scale of the field that is generated."""
    assert probed.signature.sampler
    given = next(e for e in probed.signature.inputs if e.field == probed.signature.sampler["field"])
    shift, scale = [array(probed.module.get_buffer(each)) for each in given.buffers] or (0, 1)
    return np.asarray(shift), np.asarray(scale)


def _stages(probed: ProbedNetwork, draws: Draws) -> Array:
    """Steps × samples, in the data's own units, as `generate` passes them to `velocity`."""
    module: Any = probed.module
    seen, velocity = [], module.velocity

    def watched(noisy: Tensor, *others: Tensor) -> Any:
        seen.append(array(noisy))
        return velocity(noisy, *others)

    module.velocity = watched
    try:
        last = array(module.generate(*draws.arguments(slice(None), probed.session.device)))
    finally:
        del module.velocity
    shift, scale = _scaling(probed)
    return np.concatenate([np.array(seen) * scale + shift, last[None]])


def _grid(chart: Chart, side: int) -> Array:
    ends = (axis.limits or (0.0, 1.0) for axis in (chart.x, chart.y))
    spans = (cell_centres(low, high, side) for low, high in ends)
    return np.stack([each.ravel() for each in np.meshgrid(*spans)], axis=1).astype(np.float32)


def _with_flow(probed: ProbedNetwork, chart: Chart) -> Chart:
    points, (shift, scale) = _grid(chart, _FLOW_SIDE), _scaling(probed)
    # Noising shrinks the data towards its mean, which is undone so that the two line up.
    noisy = (
        torch.tensor((1 - _FLOW_TIME) * (points - shift) / scale).to(probed.session.device).float()
    )
    velocity = probed.module.velocity(noisy, torch.full_like(noisy[:, :1], _FLOW_TIME))  # type: ignore[operator]
    pulls = array(noisy - _FLOW_TIME * velocity) * scale + shift - points
    cell = np.ptp(points, axis=0) / _FLOW_SIDE
    pulls /= np.linalg.norm(pulls / cell, axis=1, keepdims=True).clip(0.8) / 0.8
    flow = scatter("flow", np.stack([points, points + pulls], axis=1).reshape(-1, 2), 0, "links")
    return replace(chart, caption="lines show the denoiser's pull", series=[flow, *chart.series])


def _with_verdicts(probed: ProbedNetwork, chart: Chart) -> Chart:
    """Over the scores of the first loss that tells real from fake, if there is one."""
    judges = (each.step for each in probed.structure.of_kind("adversarial_loss"))
    judge = next((step for step in judges if step.wires[1:] and step.plan.output.size == 1), None)
    if judge is None or condition_of(probed.signature):
        return chart
    points = torch.tensor(_grid(chart, _FIELD_SIDE), device=probed.session.device)
    scores = array(probed.trace([points])[judge.wires[0].source]).reshape(_FIELD_SIDE, -1)
    heat = Picture(scores, "diverging", (-4, 4), "discriminator's score")
    real, made = chart.series
    series = [real, replace(made, colour=2)]
    return replace(chart, caption="orange looks real, blue fake", series=series, heat=heat)

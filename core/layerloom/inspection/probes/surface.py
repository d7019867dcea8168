"""The loss on the plane, through the present weights, in which the optimiser has moved most."""

import copy

import numpy as np
import torch
from torch import Tensor

from layerloom.figures.kinds import STRONG, Axis, Chart, Picture, scatter
from layerloom.figures.scales import cell_centres
from layerloom.inspection.probed_network import ProbedNetwork, array
from layerloom.inspection.probes.autoencoding import principal_directions
from layerloom.inspection.weight_path import flattened
from layerloom.runtime.model.calling import batch_loss
from layerloom.training.monitor import Watch

_WORK = 12_000_000_000  # multiply-adds for the whole surface
_SIDES = 9, 21


def surface(probed: ProbedNetwork, watch: Watch) -> Chart:
    module = copy.deepcopy(probed.module).eval()  # The weights that train are never touched.
    weights: list[Tensor] = [each for each in module.parameters() if each.requires_grad]
    here = flattened(weights)
    moves = torch.stack([*probed.path.points, here]) - here
    has_path = len(moves) > 2 and bool(moves.any()) and len(here) > 1
    directions = principal_directions(moves) if has_path else _random_directions(weights)
    path = array(moves @ directions.T) if has_path else np.zeros((1, 2))
    # Both directions get the same margin, since a path is often nearly straight.
    margin = 0.35 * float(np.abs(path).max()) if has_path else 0.5 * float(here.norm()) or 1
    ends = [(float(each.min()) - margin, float(each.max()) + margin) for each in path.T]
    batch = probed.trained_on
    side = int(
        np.clip(
            np.sqrt(probed.affordable(_WORK, 1, 10**6) / probed.session.size_of(batch)), *_SIDES
        )
    )
    across, up = (cell_centres(*each, side).tolist() for each in ends)
    here, directions = here.to(weights[0].device), directions.to(weights[0].device)
    losses, sizes = [], [each.numel() for each in weights]
    for y in up:
        for x in across:
            moved = here + x * directions[0] + y * directions[1]
            for each, values in zip(weights, moved.split(sizes), strict=True):
                each.copy_(values.view(each.shape))
            losses.append(batch_loss(module, probed.signature, batch))
    heights = array(torch.stack(losses)).reshape(side, side)
    x_axis, y_axis = (Axis(f"direction {n + 1}", limits=each) for n, each in enumerate(ends))
    series = [scatter("now", path[-1:], STRONG, "rings")]
    if has_path:
        # The last point of a finished run's path may lie beyond its best weights.
        series.insert(0, scatter("path", path[:-1], 4, "marked"))
    return Chart(
        "Loss surface",
        "" if has_path else "in two random directions",
        x_axis,
        y_axis,
        series,
        Picture(heights, label="loss", log=bool(np.nanmin(heights) > 0)),
    )


def _random_directions(weights: list[Tensor]) -> Tensor:
    """Scaled like each tensor's own values, so that no layer is swamped."""
    random = torch.Generator().manual_seed(0)
    parts = [
        torch.randn(2, w.numel(), generator=random) * w.square().mean().sqrt().item()
        for w in weights
    ]
    return torch.nn.functional.normalize(torch.cat(parts, dim=1), dim=1)

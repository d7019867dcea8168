"""The loss on the plane, through the present weights, in which the optimiser has moved most."""

import copy

import numpy as np
import torch
from torch import Tensor

from layerloom.figures.kinds import Axis, Chart, Picture, scatter
from layerloom.figures.scales import cell_centres
from layerloom.inspection.probed_network import ProbedNetwork, array
from layerloom.inspection.probes.autoencoding import principal_directions
from layerloom.inspection.weight_path import WeightPath, flattened
from layerloom.runtime.model.calling import batch_loss
from layerloom.training.monitor import Watch

_WORK = 12_000_000_000  # multiply-adds for the whole surface
_SIDES = 9, 21
_MOST_EXACT = 4096  # samples
_NOW = 6  # a colour that shows on the surface in either theme


def surface(probed: ProbedNetwork, watch: Watch) -> Chart:
    module = copy.deepcopy(probed.module).eval()  # The weights that train are never touched.
    weights: list[Tensor] = [each for each in module.parameters() if each.requires_grad]
    here = flattened(weights)
    paths = {name: WeightPath.load(file).points for name, file in watch.others.items()}
    paths = {name: each for name, each in paths.items() if each and each[0].shape == here.shape}
    # The last point of a finished run's path may lie beyond its best weights.
    paths[watch.variant or "path"] = probed.path.points
    moves = torch.stack([*(point for each in paths.values() for point in each), here]) - here
    is_exact, has_path = len(here) == 2, len(moves) > 2 and bool(moves.any()) and len(here) > 1
    directions = principal_directions(moves) if has_path else _random_directions(weights)
    # With two weights the plane is all that there is, and its axes are their own values.
    directions, origin = (torch.eye(2), array(here)) if is_exact else (directions, np.zeros(2))
    places = array(moves @ directions.T) if has_path else np.zeros((1, 2))
    # Both directions get the same margin, since a path is often nearly straight.
    margin = 0.35 * float(np.abs(places).max()) if has_path else 0.5 * float(here.norm()) or 1
    ends = [(float(each.min()) - margin, float(each.max()) + margin) for each in places.T]
    rows = probed.dataset.splits.train
    batch = (
        probed.session.batch(rows) if is_exact and len(rows) <= _MOST_EXACT else probed.trained_on
    )
    points = probed.affordable(_WORK, 1, 10**6) / probed.session.size_of(batch)
    side = int(np.clip(np.sqrt(points), *_SIDES))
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
    names = [name for name, each in module.named_parameters() if each.requires_grad]
    names = names if is_exact and len(names) == 2 else ["direction 1", "direction 2"]
    x_axis, y_axis = (
        Axis(name, limits=(low + start, high + start))
        for name, (low, high), start in zip(names, ends, origin.tolist(), strict=True)
    )
    parts = np.split(places + origin, np.cumsum([len(each) for each in paths.values()]))
    series = [
        scatter(name, part, index, "marked")
        for index, (name, part) in enumerate(zip(paths, parts, strict=False))
        if has_path
    ]
    series.append(scatter("now", places[-1:] + origin, _NOW, "rings"))
    return Chart(
        "Loss surface",
        "" if has_path or is_exact else "in two random directions",
        x_axis,
        y_axis,
        series,
        Picture(heights, "contours", label="loss", log=bool(np.nanmin(heights) > 0)),
    )


def _random_directions(weights: list[Tensor]) -> Tensor:
    """Scaled like each tensor's own values, so that no layer is swamped."""
    random = torch.Generator().manual_seed(0)
    parts = [
        torch.randn(2, w.numel(), generator=random) * w.square().mean().sqrt().item()
        for w in weights
    ]
    return torch.nn.functional.normalize(torch.cat(parts, dim=1), dim=1)

"""Boxes as maps: in each cell, the distances to a box's four sides, and for each class whether a
box has its centre there."""

import numpy as np

from layerloom.runtime.model.source import Array
from layerloom.scoring.distributions import Distribution, logits

PRIOR = 0.01  # the confidence that a raw value of 0 stands for
_USUAL_CELLS = 4  # the distance that it stands for

_SOURCE = f'''
def box_maps(output: Tensor) -> tuple[Tensor, Tensor]:
    """Each cell's box as shares of the image, and the logit of each class having a centre there."""
    height, width = output.shape[2:]
    y = torch.arange(height, device=output.device)[:, None] + 0.5
    x = torch.arange(width, device=output.device) + 0.5
    left, top, right, bottom = ({_USUAL_CELLS} * output[:, :4].float().clamp(max=6).exp()).unbind(1)
    edges = (x - left) / width, (y - top) / height, (x + right) / width, (y + bottom) / height
    return torch.stack(edges, dim=1), output[:, 4:].float() - {-logits(np.array(PRIOR)):.4f}


def box_loss(output: Tensor, boxes: Tensor) -> Tensor:
    """A focal loss on a heat map of the centres, and one minus the overlap of the boxes near them.

    `boxes` is batch x boxes x (4 edges, and a 1 under the class). Spare rows hold zeros.
    """
    edges, scores = box_maps(output)
    bumps = []  # around each box's centre: across, and then down
    for axis, cells in enumerate((output.shape[3], output.shape[2])):
        start, end = cells * boxes[..., axis, None], cells * boxes[..., axis + 2, None]
        centre = ((start + end) / 2).floor().clamp(max=cells - 1)
        distance = torch.arange(cells, device=output.device) - centre
        bumps.append(torch.exp(-(distance / (0.1 * (end - start)).clamp(min=0.4)).square() / 2))
    is_real = boxes[..., 4:].sum(2, keepdim=True)
    nearness, nearest = ((is_real * bumps[0])[:, :, None] * bumps[1][..., None]).max(1)
    rows = nearest.flatten(1)[..., None].expand(-1, -1, boxes.shape[2])
    true = boxes.gather(1, rows).transpose(1, 2).unflatten(2, output.shape[2:])
    heat, chance = nearness[:, None] * true[:, 4:], torch.sigmoid(scores)
    at_centres = (1 - chance).square() * F.logsigmoid(scores)
    elsewhere = (1 - heat) ** 4 * chance.square() * F.logsigmoid(-scores)
    focal = -torch.where(heat == 1, at_centres, elsewhere).sum()
    starts, ends = (edges[:, :2], true[:, :2]), (edges[:, 2:], true[:, 2:4])
    spans = torch.minimum(*ends) - torch.maximum(*starts), ends[0] - starts[0], ends[1] - starts[1]
    shared, own, wanted = (each[:, 0].relu() * each[:, 1].relu() for each in spans)
    misfit = 1 - shared / (own + wanted - shared + 1e-9)
    # Each box counts once, however many cells it covers.
    totals = bumps[0].sum(2) * bumps[1].sum(2)
    weights = nearness / totals.gather(1, nearest.flatten(1)).view_as(nearness)
    return (focal + 3 * (weights * misfit).sum()) / is_real.sum().clamp(min=1)


def find_boxes(output: Tensor, most: int) -> Tensor:
    """Batch x boxes x (left, top, right, bottom, confidence, class), the most confident first.

    A box stands where its class is likelier than in the cells around. Spare rows hold zeros.
    """
    edges, scores = box_maps(output)
    is_peak = scores == F.max_pool2d(scores, 3, stride=1, padding=1)
    chances, cells = (torch.sigmoid(scores) * is_peak).flatten(1), edges.shape[2] * edges.shape[3]
    confidence, places = chances.topk(min(most, chances.shape[1]))
    found = edges.flatten(2).gather(2, (places % cells)[:, None].expand(-1, 4, -1)).clamp(0, 1)
    classes = torch.div(places, cells, rounding_mode="floor").float()
    found = torch.cat([found, confidence[:, None], classes[:, None]], dim=1)
    return (found * (confidence[:, None] >= {2 * PRIOR})).transpose(1, 2)
'''


def centres(most: int) -> Distribution:
    return Distribution(
        "centres",
        "focal + IoU",
        "box_loss({output}, {target})",
        f"find_boxes({{output}}, {most})",
        definition=_SOURCE,
        is_map=True,
    )


def raw_boxes(chances: Array, sides: Array) -> Array:
    """What decodes as these maps of the classes, with boxes of one width and height."""
    cells = np.tile(sides / 2 * chances.shape[:0:-1], 2)
    distances = np.log(cells / _USUAL_CELLS)[:, None, None] + np.zeros(chances.shape[1:])
    return np.concatenate([distances, logits(chances) - logits(np.array(PRIOR))])[None]

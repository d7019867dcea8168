"""A convolution of an image and the 2×2 max pool after it, as one matrix product.

torch works on many channels at once, so with few it leaves most of each instruction unused. Here
each pooled pixel is one patch of the image, a pixel wider than the kernel, and each filter is laid
over that patch in its four places.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

_MOST_FILTERS, _LARGEST_PATCH = 15, 128


def gains_from_product(weight: Tensor) -> bool:
    filters, channels, height, width = weight.shape
    return filters <= _MOST_FILTERS and channels * (height + 1) * (width + 1) <= _LARGEST_PATCH


def pooled_convolution(
    images: Tensor, weight: Tensor, bias: Tensor | None, padding: tuple[int, int]
) -> Tensor:
    """The images get no gradient."""
    (down, across), (*_, height, width) = padding, weight.shape
    if torch.is_autocast_enabled("cpu"):
        images, weight = images.bfloat16(), weight.bfloat16()
    padded = functional.pad(images.contiguous(), (across, across, down, down))
    windows = padded.unfold(2, height + 1, 2).unfold(3, width + 1, 2)
    count, _, rows, columns, *_ = windows.shape
    patches = windows.permute(0, 1, 4, 5, 2, 3).reshape(count, -1, rows * columns)
    placed = [functional.pad(weight, (x, 1 - x, y, 1 - y)) for y in (0, 1) for x in (0, 1)]
    pooled = _greatest(torch.cat(placed).flatten(1), patches)
    pooled = pooled if bias is None else pooled + bias.to(pooled.dtype)[:, None]
    return pooled.view(count, -1, rows, columns).contiguous(memory_format=torch.channels_last)


class _Greatest(torch.autograd.Function):
    """Of the four places. Where they tie, as on a flat ground, they share the gradient."""

    @staticmethod
    def forward(ctx: Any, kernels: Tensor, patches: Tensor) -> Tensor:
        values = torch.bmm(kernels.expand(len(patches), -1, -1), patches).unflatten(1, (4, -1))
        greatest: Tensor = values.amax(1)
        ctx.chosen, ctx.patches = values.eq_(greatest[:, None]), patches
        return greatest

    @staticmethod
    def backward(ctx: Any, of_greatest: Tensor) -> tuple[Tensor, None]:
        of_values = ctx.chosen.mul_((of_greatest.contiguous() / ctx.chosen.sum(1))[:, None])
        return torch.bmm(of_values.flatten(1, 2), ctx.patches.mT).sum(0), None


_greatest: Callable[..., Tensor] = _Greatest.apply

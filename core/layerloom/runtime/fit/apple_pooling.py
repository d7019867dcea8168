"""Adaptive pooling on an Apple GPU."""

from functools import partial
from typing import Any

from torch import Tensor, nn

ADAPTIVE_POOLS = (nn.AdaptiveAvgPool1d, nn.AdaptiveAvgPool2d, nn.AdaptiveAvgPool3d)


def pool_unevenly_on_cpu(model: nn.Module) -> None:
    """An Apple GPU refuses adaptive pooling whose windows differ in size."""
    for layer in model.modules():
        if isinstance(layer, ADAPTIVE_POOLS):
            layer.forward = partial(_pool, layer)  # type: ignore[method-assign]


def _pool(layer: Any, x: Tensor) -> Tensor:
    size = layer.output_size
    is_even = isinstance(size, int) and not any(side % size for side in x.shape[2:])
    pooled: Tensor = type(layer).forward(layer, x if is_even else x.cpu())
    return pooled.to(x.device)

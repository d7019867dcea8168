"""Quicker ways to the same result, taken while a step is recorded.

The slower way that one replaces may still be computed; the replay drops it if nothing reads it.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch.overrides import TorchFunctionMode

from layerloom.training.fast.gru import gru
from layerloom.training.fast.pooled_convolution import gains_from_product, pooled_convolution
from layerloom.training.fast.sparse import sparse_linear

_PLAIN_POOL = {"padding": 0, "dilation": 1, "ceil_mode": False, "return_indices": False}
_DENSEST = 0.1
_FEWEST_SPARSE_VALUES = 100_000

Entries = tuple[Tensor, Tensor, Tensor]  # values, rows and columns


class Rewrites(TorchFunctionMode):
    def __init__(self, is_fixed: Callable[[Tensor], bool]) -> None:
        super().__init__()
        self._is_fixed = is_fixed
        # How tensors were made, by their id. Each entry holds its tensor, so the id stays its own.
        self._origins: dict[int, tuple[Tensor, Any, tuple[Any, ...]]] = {}
        self._rules: dict[Any, Callable[..., Any]] = {
            functional.max_pool2d: self._max_pool,
            functional.linear: self._linear,
            torch.gru: self._gru,
        }

    def __torch_function__(
        self, function: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        kwargs, rule = kwargs or {}, self._rules.get(function)
        if rule and (result := rule(*args, **kwargs)) is not None:
            return result
        result = function(*args, **kwargs)
        is_plain = kwargs.keys() <= {"inplace"} and not kwargs.get("inplace")
        if is_plain and function in (functional.relu, functional.conv2d, Tensor.index_put):
            self._origins[id(result)] = result, function, args
        return result

    def _made_by(self, tensor: Tensor, function: Any) -> tuple[Any, ...]:
        _, maker, args = self._origins.get(id(tensor), (None, None, ()))
        return args if maker is function else ()

    def _max_pool(self, x: Tensor, size: Any, *args: Any, **options: Any) -> Tensor | None:
        """ReLU and the maximum commute, and pooling first leaves ReLU a quarter of the values."""
        if rectified := self._made_by(x, functional.relu):
            pooled = self._max_pool(rectified[0], size, *args, **options)
            if pooled is None:
                pooled = functional.max_pool2d(rectified[0], size, *args, **options)
            return functional.relu(pooled)
        halves = size == 2 and not args and options.get("stride") in (None, 2)
        is_plain = all(each == _PLAIN_POOL.get(name, each) for name, each in options.items())
        match self._made_by(x, functional.conv2d):
            case images, weight, bias, (1, 1), (int(down), int(across)), (1, 1), 1:
                if halves and is_plain and gains_from_product(weight) and not images.requires_grad:
                    return pooled_convolution(images, weight, bias, (down, across))
        return None

    def _linear(self, x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor | None:
        is_large = x.dim() == 2 and x.numel() >= _FEWEST_SPARSE_VALUES and not x.requires_grad
        entries = self._entries(x) if is_large and not _is_mixed() else None
        if entries is None or len(entries[0]) > _DENSEST * x.numel():
            return None
        result = sparse_linear(weight, *entries, len(x))
        return result if bias is None else result + bias

    def _entries(self, x: Tensor) -> Entries | None:
        if self._is_fixed(x):
            rows, columns = x.nonzero(as_tuple=True)
            return x[rows, columns], rows, columns
        # This is what Dropout makes when it skips zeros.
        ground, places, values, *adds = self._made_by(x, Tensor.index_put) or (None, (), None)
        is_fixed = len(places) == 2 and all(map(self._is_fixed, (ground, *places)))
        if not is_fixed or adds or ground.any() or (places[0].diff() < 0).any():
            return None
        return values, places[0], places[1]

    def _gru(
        self,
        x: Tensor,
        first: Tensor,
        weights: list[Tensor],
        has_biases: bool,
        layers: int,
        dropout: float,
        training: bool,
        bidirectional: bool,
        batch_first: bool,
    ) -> tuple[Tensor, Tensor] | None:
        if not (has_biases and batch_first):
            return None
        # Its products are so small that converting to bfloat16 would cost what it saves.
        with torch.autocast("cpu", enabled=False):
            x, share = x.float().transpose(0, 1), dropout if training else 0.0
            states, last = gru(x, first.float(), weights, share, 1 + bidirectional)
        return states.transpose(0, 1), last


def _is_mixed() -> bool:
    """The sparse layer's backward pass is for float32."""
    return torch.is_autocast_enabled("cpu")

"""Large float32 matrix products through oneDNN, for a processor on which MKL is slow."""

from typing import Any

import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode

_aten = torch.ops.aten
_LEAST_WORK = 4_000_000  # multiply-adds. A call to oneDNN takes longer to start.


class OneDnnProducts(TorchDispatchMode):
    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # or torch spends a second importing its compiler

    def __torch_dispatch__(
        self, operator: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if operator is _aten.mm.default and _is_large(*args):
            return _product(*args)
        if operator is _aten.addmm.default and not kwargs and _is_large(*args[1:]):
            added, left, right = args
            if added.shape == right.shape[1:]:
                return _linear(left, right, added.contiguous())
            return _product(left, right).add_(added)
        if operator is _aten.bmm.default and not args[1].stride(0):  # the same matrix for all
            left, right = args[0], args[1][0]
            if _is_large(left, right):
                return _product(left.flatten(0, 1), right).unflatten(0, left.shape[:2])
        return operator(*args, **(kwargs or {}))


def _is_large(left: Tensor, right: Tensor) -> bool:
    is_plain = all(e.dtype == torch.float32 and e.layout == torch.strided for e in (left, right))
    return is_plain and left.is_cpu and left.numel() * right.shape[1] >= _LEAST_WORK


def _product(left: Tensor, right: Tensor) -> Tensor:
    if left.stride(1) == 1 or len(right) <= right.shape[1]:
        return _linear(left, right, None)
    # This is the gradient of some weights, over many rows. Turning `left` round would take as long
    # as multiplying, and the same gradient of a 1×1 convolution reads it as it lies.
    shape = len(left), right.shape[1]
    of_output, given = (e.contiguous()[None, None].permute(0, 3, 1, 2) for e in (left.T, right))
    ones, zeros, wanted = [1, 1], [0, 0], [False, True, False]
    _, product, _ = _aten.convolution_backward.default(
        of_output, given, left.new_empty(*shape, 1, 1), None, ones, zeros, ones, False, zeros, 1,
        wanted,
    )  # fmt: skip
    return product.view(shape)  # type: ignore[no-any-return]


def _linear(left: Tensor, right: Tensor, bias: Tensor | None) -> Tensor:
    # With gaps between its rows, oneDNN would fall back on a kernel that is many times slower.
    weight = right.T if right.T.is_contiguous() else right.contiguous().T
    linear = torch.ops.mkldnn._linear_pointwise.default
    return linear(left.contiguous(), weight, bias, "none", [], "")  # type: ignore[no-any-return]

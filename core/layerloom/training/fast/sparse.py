"""A Linear layer on inputs that are mostly zero, as the words of a graph's nodes are."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional


class _Linear(torch.autograd.Function):
    """The input is given by its values and their rows and columns, in row order."""

    @staticmethod
    def forward(
        ctx: Any, weight: Tensor, values: Tensor, rows: Tensor, columns: Tensor, count: int
    ) -> Tensor:
        ctx.given = values, rows, columns, weight.shape[1]
        return _sums(weight.detach().T.contiguous(), columns, rows, values, count)

    @staticmethod
    def backward(ctx: Any, of_output: Tensor) -> tuple[Tensor, None, None, None, None]:
        values, rows, columns, width = ctx.given
        columns, order = columns.sort(stable=True)
        of_weight = _sums(of_output.contiguous(), rows[order], columns, values.take(order), width)
        return of_weight.T, None, None, None, None


sparse_linear: Callable[..., Tensor] = _Linear.apply


def _sums(table: Tensor, picked: Tensor, owners: Tensor, factors: Tensor, count: int) -> Tensor:
    starts = torch.searchsorted(owners.contiguous(), torch.arange(count))
    return functional.embedding_bag(
        picked.contiguous(), table, starts, mode="sum", per_sample_weights=factors
    )

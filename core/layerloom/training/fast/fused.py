"""Each optimiser's update over all the weights at once, by torch's private kernels.

They are those behind `torch.optim.AdamW(fused=True)` and its kin. Calling them directly skips
per-step Python that costs more than a small network's arithmetic, and a second of imports.
"""

from collections.abc import Iterable, Mapping
from typing import Any

import torch
from torch import Tensor

from layerloom.runtime.fit.optimisers import Optimiser

_RMSPROP_DECAY = 0.99


def make_optimiser(parameters: Iterable[Tensor], recipe: Mapping[str, Any]) -> Optimiser:
    """Fused if this torch has the kernels for the device, and otherwise on `torch.optim`."""
    parameters = list(parameters)
    weight = torch.ones(1, device=parameters[0].device, requires_grad=True)
    try:
        with torch.no_grad():
            FusedOptimiser([weight], recipe).update([torch.ones_like(weight)])
    except (AttributeError, TypeError, RuntimeError):
        return Optimiser(parameters, recipe)
    return FusedOptimiser(parameters, recipe)


class FusedOptimiser(Optimiser):
    def update(self, gradients: list[Tensor]) -> None:
        match self._recipe["optimiser"]:
            case "sgd":
                self._sgd(gradients)
            case "adam" | "adamw":
                self._adam(gradients)
            case _:
                self._scale_by_squares(gradients)

    def _sgd(self, gradients: list[Tensor]) -> None:
        torch._fused_sgd_(
            self.parameters,
            gradients,
            self._moments.get("momentum_buffer", []),
            weight_decay=self._recipe["weight_decay"],
            momentum=self._recipe["momentum"],
            lr=self.rate,
            dampening=0.0,
            nesterov=self._recipe["nesterov"] and bool(self._moments),
            maximize=False,
            is_first_step=False,
        )

    def _adam(self, gradients: list[Tensor]) -> None:
        self._steps += 1
        kernel = torch._fused_adamw_ if self._recipe["optimiser"] == "adamw" else torch._fused_adam_
        kernel(
            self.parameters,
            gradients,
            self._moments["exp_avg"],
            self._moments["exp_avg_sq"],
            [],
            [self._steps] * len(gradients),
            lr=self.rate,
            beta1=self._recipe["adam_momentum"],
            beta2=0.999,
            weight_decay=self._recipe["weight_decay"],
            eps=1e-8,
            amsgrad=False,
            maximize=False,
        )

    def _scale_by_squares(self, gradients: list[Tensor]) -> None:
        """AdaGrad divides by the root of all squared gradients, RMSProp by that of recent ones."""
        (squares,) = self._moments.values()
        forgets = self._recipe["optimiser"] == "rmsprop"
        torch._foreach_add_(gradients, self.parameters, alpha=self._recipe["weight_decay"])
        if forgets:
            torch._foreach_mul_(squares, _RMSPROP_DECAY)
        torch._foreach_addcmul_(squares, gradients, gradients, 1 - _RMSPROP_DECAY if forgets else 1)
        roots = torch._foreach_sqrt(squares)
        torch._foreach_add_(roots, 1e-8 if forgets else 1e-10)
        torch._foreach_mul_(gradients, self.rate)
        torch._foreach_addcdiv_(self.parameters, gradients, roots, -1)

"""Each optimiser's update, over all the weights at once.

These are the kernels behind `torch.optim.AdamW(fused=True)` and its kin. Calling them directly
skips per-step Python that costs more than a small network's arithmetic, and a second of imports.
"""

from collections.abc import Iterable, Mapping
from typing import Any

import torch
from torch import Tensor, nn

_RMSPROP_DECAY = 0.99


class Optimiser:
    def __init__(self, parameters: Iterable[Tensor], recipe: Mapping[str, Any]) -> None:
        self.parameters = [each for each in parameters if each.requires_grad]
        self._recipe = recipe
        self._update, moments = {
            "adamw": (self._adam, 2),
            "adam": (self._adam, 2),
            "sgd": (self._sgd, 1 if recipe["momentum"] else 0),
            "adagrad": (self._scale_by_squares, 1),
            "rmsprop": (self._scale_by_squares, 1),
        }[recipe["optimiser"]]
        device = self.parameters[0].device
        # Tensors, so that a captured step sees them change.
        self.rate = torch.zeros((), device=device)
        self._steps = torch.zeros((), device=device)
        self._moments = [[torch.zeros_like(p) for p in self.parameters] for _ in range(moments)]

    @property
    def state(self) -> list[Tensor]:
        """Everything that it carries from one step to the next."""
        return [self._steps, *(each for moments in self._moments for each in moments)]

    def minimise(self, loss: Tensor) -> None:
        """Take one step down the gradient of `loss`."""
        for parameter in self.parameters:
            parameter.grad = None
        # Unlike autograd.grad, this lays each gradient out like its weight, as the kernels assume.
        loss.backward()
        gradients = [p.grad if p.grad is not None else torch.zeros_like(p) for p in self.parameters]
        with torch.no_grad():
            if strength := self._recipe["l1_penalty"]:
                for parameter, gradient in zip(self.parameters, gradients, strict=True):
                    if parameter.dim() > 1:  # weights, not biases
                        gradient.add_(parameter.sign(), alpha=strength)
            if limit := self._recipe["clip_gradients"]:
                nn.utils.clip_grad_norm_(self.parameters, limit)
            self._update(gradients)

    def _sgd(self, gradients: list[Tensor]) -> None:
        torch._fused_sgd_(
            self.parameters,
            gradients,
            self._moments[0] if self._moments else [],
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
            self._moments[0],
            self._moments[1],
            [],
            [self._steps] * len(gradients),
            lr=self.rate,
            beta1=0.9,
            beta2=0.999,
            weight_decay=self._recipe["weight_decay"],
            eps=1e-8,
            amsgrad=False,
            maximize=False,
        )

    def _scale_by_squares(self, gradients: list[Tensor]) -> None:
        """AdaGrad divides by the root of all squared gradients, RMSProp by that of recent ones."""
        (squares,) = self._moments
        forgets = self._recipe["optimiser"] == "rmsprop"
        torch._foreach_add_(gradients, self.parameters, alpha=self._recipe["weight_decay"])
        if forgets:
            torch._foreach_mul_(squares, _RMSPROP_DECAY)
        torch._foreach_addcmul_(squares, gradients, gradients, 1 - _RMSPROP_DECAY if forgets else 1)
        roots = torch._foreach_sqrt(squares)
        torch._foreach_add_(roots, 1e-8 if forgets else 1e-10)
        torch._foreach_mul_(gradients, self.rate)
        torch._foreach_addcdiv_(self.parameters, gradients, roots, -1)

"""Each optimiser's update, as one fused kernel over all the weights.

These are the kernels behind `torch.optim.AdamW(fused=True)` and its kin. Calling them directly
skips per-step Python that costs more than a small network's arithmetic, and a second of imports.
"""

from collections.abc import Iterable

import torch
from torch import Tensor


class Optimiser:
    def __init__(
        self, parameters: Iterable[Tensor], kind: str, weight_decay: float, momentum: float
    ) -> None:
        self.parameters = list(parameters)
        self._kind, self._weight_decay, self._momentum = kind, weight_decay, momentum
        device = self.parameters[0].device
        # Tensors, so that a captured step sees them change.
        self.rate = torch.zeros((), device=device)
        self._steps = torch.zeros((), device=device)
        moments = 2 if kind != "sgd" else 1 if momentum else 0
        self._moments = [[torch.zeros_like(p) for p in self.parameters] for _ in range(moments)]

    def minimise(self, loss: Tensor) -> None:
        """Take one step down the gradient of `loss`."""
        for parameter in self.parameters:
            parameter.grad = None
        # Unlike autograd.grad, this lays each gradient out like its weight, as the kernels assume.
        loss.backward()
        gradients = [p.grad if p.grad is not None else torch.zeros_like(p) for p in self.parameters]
        with torch.no_grad():
            (self._sgd if self._kind == "sgd" else self._adam)(gradients)

    def _sgd(self, gradients: list[Tensor]) -> None:
        torch._fused_sgd_(
            self.parameters,
            gradients,
            self._moments[0] if self._moments else [],
            weight_decay=self._weight_decay,
            momentum=self._momentum,
            lr=self.rate,
            dampening=0.0,
            nesterov=False,
            maximize=False,
            is_first_step=False,
        )

    def _adam(self, gradients: list[Tensor]) -> None:
        self._steps += 1
        kernel = torch._fused_adamw_ if self._kind == "adamw" else torch._fused_adam_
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
            weight_decay=self._weight_decay,
            eps=1e-8,
            amsgrad=False,
            maximize=False,
        )

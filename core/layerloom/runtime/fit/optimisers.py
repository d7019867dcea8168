"""The recipe's optimiser, with its penalty and clipping."""

from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from typing import Any

import torch
from torch import Tensor, nn

# For each optimiser, its class in torch.optim and that class's names for its running averages.
_KINDS = {
    "adamw": ("AdamW", ["exp_avg", "exp_avg_sq"]),
    "adam": ("Adam", ["exp_avg", "exp_avg_sq"]),
    "sgd": ("SGD", ["momentum_buffer"]),
    "adagrad": ("Adagrad", ["sum"]),
    "rmsprop": ("RMSprop", ["square_avg"]),
}


class Optimiser:
    """Its state exists from the start and changes in place, so a checkpoint can be copied in."""

    def __init__(self, parameters: Iterable[Tensor], recipe: Mapping[str, Any]) -> None:
        self.parameters = [each for each in parameters if each.requires_grad]
        self._recipe = recipe
        device = self.parameters[0].device
        # Tensors, so that a captured step sees them change.
        self.rate = torch.zeros((), device=device)
        self._steps = torch.zeros((), device=device)
        is_plain_descent = recipe["optimiser"] == "sgd" and not recipe["momentum"]
        names = [] if is_plain_descent else _KINDS[recipe["optimiser"]][1]
        self._moments = {name: [torch.zeros_like(p) for p in self.parameters] for name in names}

    @property
    def state(self) -> list[Tensor]:
        """Everything that it carries from one step to the next."""
        return [self._steps, *(each for moments in self._moments.values() for each in moments)]

    def minimise(self, loss: Tensor, pool: Callable[[list[Tensor]], None] | None = None) -> None:
        """Take one step down the gradient of `loss`. `pool` shares it between processes."""
        for parameter in self.parameters:
            parameter.grad = None
        # Unlike autograd.grad, this lays each gradient out like its weight, as the kernels assume.
        if loss.requires_grad:
            loss.backward(inputs=self.parameters)
        gradients = [p.grad if p.grad is not None else torch.zeros_like(p) for p in self.parameters]
        with torch.no_grad():
            if pool:
                pool(gradients)
            if strength := self._recipe["l1_penalty"]:
                for parameter, gradient in zip(self.parameters, gradients, strict=True):
                    if parameter.dim() > 1:  # weights, not biases
                        gradient.add_(parameter.sign(), alpha=strength)
            if limit := self._recipe["clip_gradients"]:
                nn.utils.clip_grad_norm_(self.parameters, limit)
            slow = [(p, p.clone()) for p in self.parameters if hasattr(p, "rate_share")]
            self.update(gradients)
            for parameter, before in slow:
                parameter.lerp_(before, 1 - vars(parameter)["rate_share"])

    def update(self, gradients: list[Tensor]) -> None:
        optimiser, steps = self._torch_optimiser, self._steps.cpu()
        for index, parameter in enumerate(self.parameters):
            parameter.grad = gradients[index]
            moments = {name: each[index] for name, each in self._moments.items()}
            optimiser.state[parameter] = {"step": steps.clone(), **moments}
        optimiser.param_groups[0]["lr"] = self.rate.item()
        optimiser.step()
        self._steps += 1

    @cached_property
    def _torch_optimiser(self) -> torch.optim.Optimizer:
        recipe = self._recipe
        options = {"weight_decay": recipe["weight_decay"]}
        if "momentum_buffer" in self._moments:
            options |= {"momentum": recipe["momentum"], "nesterov": recipe["nesterov"]}
        if "exp_avg" in self._moments:
            options["betas"] = recipe["adam_momentum"], 0.999
        kind: type[Any] = getattr(torch.optim, _KINDS[recipe["optimiser"]][0])
        optimiser: torch.optim.Optimizer = kind(self.parameters, **options)
        return optimiser

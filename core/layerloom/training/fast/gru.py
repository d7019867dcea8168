"""A GRU layer with its backward pass written out, since torch has no fused one for CPUs.

Autograd would multiply for the weights' gradient at every step; this does so once for all steps.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

_through_sigmoid = torch.ops.aten.sigmoid_backward.grad_input
_through_tanh = torch.ops.aten.tanh_backward.grad_input


def gru(
    x: Tensor, first: Tensor, weights: list[Tensor], dropout: float, directions: int
) -> tuple[Tensor, Tensor]:
    """As `torch.gru`, with biases and with time first."""
    lasts = []
    for layer in range(len(first) // directions):
        x = functional.dropout(x, dropout) if layer else x
        outputs = []
        for index in range(layer * directions, (layer + 1) * directions):
            of_input, of_state, input_bias, state_bias = weights[4 * index : 4 * index + 4]
            is_backward = index % directions == 1
            # With the new state first, both layers' gradients are slices of one array.
            rolled = (each.roll(first.shape[2], 0) for each in (of_input, input_bias))
            gates = functional.linear(x.flip(0) if is_backward else x.contiguous(), *rolled)
            states = _run_steps(gates, first[index], of_state, state_bias)
            lasts.append(states[-1])
            outputs.append(states.flip(0) if is_backward else states)
        x = torch.cat(outputs, 2) if outputs[1:] else outputs[0]
    return x, torch.stack(lasts)


class _Steps(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, gates: Tensor, first: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        steps, batch, units = len(gates), *first.shape
        states = gates.new_empty(steps + 1, batch, units)
        states[0] = first
        kept, minus_one, turned = [], gates.new_full((), -1), weight.T.contiguous()
        for step in range(steps):
            recalled = torch.addmm(bias, states[step], turned)
            both = torch.add(gates[step, :, units:], recalled[:, : 2 * units]).sigmoid_()
            reset, update, recalled = both[:, :units], both[:, units:], recalled[:, 2 * units :]
            # This is tanh, which torch computes several times more slowly than a sigmoid.
            doubled = torch.addcmul(gates[step, :, :units], reset, recalled).mul_(2)
            new = torch.add(minus_one, doubled.sigmoid_(), alpha=2)
            torch.lerp(new, states[step], update, out=states[step + 1])
            kept.append((reset, update, recalled, new))
        ctx.kept, ctx.states, ctx.weight = kept, states, weight
        return states[1:]

    @staticmethod
    def backward(ctx: Any, of_outputs: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        states, (steps, batch, units) = ctx.states, of_outputs.shape
        # Each step's gradients: of the new state, and of what is recalled for the three gates.
        slopes = of_outputs.new_empty(steps, batch, 4 * units)
        of_state = torch.zeros_like(states[0])
        for step in reversed(range(steps)):
            reset, update, recalled, new = ctx.kept[step]
            of_new, of_reset, of_update, of_recalled = slopes[step].split(units, 1)
            of_state = of_state + of_outputs[step]
            carried = of_state * update
            _through_tanh(of_state - carried, new, grad_input=of_new)
            _through_sigmoid((states[step] - new).mul_(of_state), update, grad_input=of_update)
            _through_sigmoid(of_new * recalled, reset, grad_input=of_reset)
            torch.mul(of_new, reset, out=of_recalled)
            of_state = torch.addmm(carried, slopes[step, :, units:], ctx.weight)
        of_recall = slopes.flatten(0, 1)[:, units:]
        of_gates = slopes[..., : 3 * units]
        return of_gates, of_state, of_recall.T @ states[:-1].flatten(0, 1), of_recall.sum(0)


_run_steps: Callable[..., Tensor] = _Steps.apply

"""One pass forward and back on a fixed training batch, and the measures taken from it."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from layerloom.analysis.places import Place
from layerloom.runtime.models import batch_loss, loss_of
from layerloom.training.frozen import outputs_for
from layerloom.training.probes.subject import Subject, followed
from layerloom.training.traits import BOUNDS

_SATURATED = 0.01  # of the range, from either end


@dataclass(frozen=True, eq=False)
class Survey:
    values: dict[str, Tensor]  # by path
    terms: dict[str, Tensor]  # of the loss, by the path of each Output and penalty
    value_gradients: dict[str, Tensor]
    weight_gradients: dict[Place, list[Tensor]]


def survey(subject: Subject, wanted: Sequence[str] = ()) -> Survey:
    """`wanted` lists the paths whose values' gradients are needed too."""
    session, batch = subject.session, subject.trained_on
    terms: dict[str, Tensor] = {}
    # Training sends no gradient back through a frozen front, and it would cost much to.
    changes = {} if subject.traits.has_frozen_layers else dict.fromkeys(wanted, followed)
    with subject.rehearsal():
        values = subject.trace(batch[: session.input_count], changes, terms)
        extra = [None] * subject.signature.penalised
        losses = session.network.namespace["loss_terms"](
            subject.module, *subject.raw(values), *extra, *batch[session.input_count :]
        )
        terms = dict(zip((p.path for p in subject.traits.outputs), losses, strict=True)) | terms
        reached = [path for path in wanted if values[path].requires_grad]
        loss = torch.stack(list(terms.values())).sum()
        of_weights, of_values = _gradients(subject, loss, [values[path] for path in reached])
    return Survey(values, terms, dict(zip(reached, of_values, strict=True)), of_weights)


def weight_gradients(subject: Subject) -> dict[Place, list[Tensor]]:
    """The same gradients as a survey's, without keeping every value or running a frozen front."""
    with subject.rehearsal():
        batch, inputs = subject.trained_on, subject.session.input_count
        loss = loss_of(subject.module, outputs_for(subject.module, batch, inputs), batch[inputs:])
        return _gradients(subject, loss, [])[0]


def _gradients(
    subject: Subject, loss: Tensor, values: list[Tensor]
) -> tuple[dict[Place, list[Tensor]], list[Tensor]]:
    weights = [each for layer in subject.layers.values() for each in layer]
    found = iter(torch.autograd.grad(loss, weights + values, materialize_grads=True))
    by_layer = {place: [next(found) for _ in layer] for place, layer in subject.layers.items()}
    return by_layer, list(found)


@torch.no_grad()
def root_mean_squares(groups: Sequence[Sequence[Tensor]]) -> list[float]:
    """Of each group's values together."""
    tensors = [each for group in groups for each in group]
    if not tensors:
        return []
    # Squares of a vanishing gradient would underflow in float32, which is all that MPS has.
    wide = torch.float32 if tensors[0].is_mps else torch.float64
    lengths = iter(torch.stack(torch._foreach_norm(tensors, 2, dtype=wide)).tolist())
    return [
        (sum(next(lengths) ** 2 for _ in group) / sum(each.numel() for each in group)) ** 0.5
        for group in groups
    ]


def by_unit(place: Place, value: Tensor) -> Tensor:
    """Samples × units × positions."""
    value = value.transpose(1, 2) if place.step.plan.output.layout == "steps" else value
    return value.reshape(*value.shape[:2], -1) if value.dim() > 1 else value[:, None, None]


@torch.no_grad()
def idle_shares(subject: Subject, values: dict[str, Tensor]) -> dict[Place, float]:
    """For a ReLU, the units that no sample makes active; else the values at its ends."""
    shares = {}
    for place in subject.traits.gates:
        value = values[place.path]
        if bounds := BOUNDS.get(place.step.node.type):
            middle, span = sum(bounds) / 2, bounds[1] - bounds[0]
            shares[place] = ((value - middle).abs() > span * (0.5 - _SATURATED)).float().mean()
        else:
            shares[place] = (by_unit(place, value.sum(0, keepdim=True)).sum(2) == 0).float().mean()
    found = torch.stack(list(shares.values())).tolist() if shares else []
    return dict(zip(shares, found, strict=True))


def time_gradients(subject: Subject, places: Sequence[Place]) -> dict[Place, Tensor]:
    """For each recurrent layer, the size of the loss's gradient at each step of its input."""
    given: dict[Place, Tensor] = {}

    def catch(place: Place, arguments: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
        # A view of its own, so that other readers of the same wire add nothing to its gradient.
        given[place] = followed(arguments[0].view_as(arguments[0]))
        return given[place], *arguments[1:]

    hooks = [
        subject.submodule(place).register_forward_pre_hook(lambda _, a, p=place: catch(p, a))
        for place in places
    ]
    try:
        with subject.rehearsal():
            loss = batch_loss(subject.module, subject.trained_on, subject.session.input_count)
            found = torch.autograd.grad(loss, list(given.values()), materialize_grads=True)
    finally:
        for hook in hooks:
            hook.remove()
    squares = (each.cpu().double().square().mean(2) for each in found)
    # Padding gets no gradient at all, and would only thin the mean.
    sizes = ((each.sum(0) / (each > 0).sum(0).clamp_min(1)).sqrt() for each in squares)
    return dict(zip(given, sizes, strict=True))

"""Measures taken from a pass through the network, on a fixed training batch."""

from collections.abc import Iterator, Sequence

import torch
from torch import Tensor

from layerloom.analysis.places import Place
from layerloom.inspection.probed_network import ProbedNetwork, followed
from layerloom.inspection.structure import BOUNDS
from layerloom.runtime.fit.phases import weights_of
from layerloom.runtime.model.calling import Batch, batch_loss, loss_of, phase_loss
from layerloom.training.frozen_layers import outputs_for

_SATURATED = 0.01  # of the range, from either end


def weight_gradients(probed: ProbedNetwork) -> dict[Place, list[Tensor]]:
    """This keeps no node's values, and does not run a frozen front again."""
    weights = [each for layer in probed.layers.values() for each in layer]
    found = {each: torch.zeros_like(each) for each in weights} if probed.signature.phases else {}
    with probed.rehearsal():
        for loss, trained in _losses(probed, weights):
            found |= zip(trained, _gradients(loss, trained), strict=True)
    return {place: [found[each] for each in layer] for place, layer in probed.layers.items()}


def _losses(probed: ProbedNetwork, weights: list[Tensor]) -> Iterator[tuple[Tensor, list[Tensor]]]:
    """Each phase's loss, with the weights that it trains."""
    module, signature, batch = probed.module, probed.signature, probed.for_gradients
    for phase in signature.phases:
        yield phase_loss(module, phase, batch), weights_of(module, signature, phase)
    if not signature.phases:
        raw = outputs_for(probed.session.network, batch)
        yield loss_of(module, raw, signature.targets_in(batch)), weights


def _gradients(loss: Tensor, values: Sequence[Tensor]) -> Sequence[Tensor]:
    if not loss.requires_grad:  # A Stop gradient inside a block cuts it off.
        return list(map(torch.zeros_like, values))
    return torch.autograd.grad(loss, values, materialize_grads=True)


def value_gradients(probed: ProbedNetwork, paths: Sequence[str]) -> dict[str, Tensor]:
    """Of what these nodes give. As in training, none goes back beyond the first that learns."""
    with probed.rehearsal():
        values, terms = _values_and_terms(probed, probed.for_gradients)
        reached = {path: values[path] for path in paths if values[path].requires_grad}
        loss = torch.stack(list(terms.values())).sum()
        found = _gradients(loss, list(reached.values()))
    return dict(zip(reached, found, strict=True))


def loss_terms(probed: ProbedNetwork) -> dict[Place, float]:
    """What each Output and penalty adds."""
    with probed.rehearsal(), torch.no_grad():
        _, terms = _values_and_terms(probed, probed.trained_on)
    return {probed.structure.places[path]: term.item() for path, term in terms.items()}


def _values_and_terms(
    probed: ProbedNetwork, batch: Batch
) -> tuple[dict[str, Tensor], dict[str, Tensor]]:
    session, penalties = probed.session, dict[str, Tensor]()
    values = probed.trace(probed.signature.inputs_in(batch), None, penalties, batch)
    extra = [None] if probed.signature.penalised else []
    losses = session.network.namespace["loss_terms"](
        probed.module, *probed.raw(values), *extra, *probed.signature.targets_in(batch)
    )
    outputs = (place.path for place in probed.structure.outputs)
    return values, dict(zip(outputs, losses, strict=True)) | penalties


@torch.no_grad()
def root_mean_squares(groups: Sequence[Sequence[Tensor]]) -> list[float]:
    """Of each group's values together."""
    tensors = [each for group in groups for each in group]
    if not tensors:
        return []
    # Squares of a vanishing gradient would underflow in float32, which is all that MPS has.
    wide = torch.float32 if tensors[0].is_mps else torch.float64
    norms = [torch.linalg.vector_norm(each, dtype=wide) for each in tensors]
    lengths = iter(torch.stack(norms).tolist())
    return [
        (sum(next(lengths) ** 2 for _ in group) / sum(each.numel() for each in group)) ** 0.5
        for group in groups
    ]


def _by_unit(place: Place, value: Tensor) -> Tensor:
    """Samples × units × positions."""
    if place.step.plan.output.members:  # Each has units of its own.
        return value.flatten(1)[..., None]
    value = value.transpose(1, 2) if place.step.plan.output.layout == "steps" else value
    return value.reshape(*value.shape[:2], -1) if value.dim() > 1 else value[:, None, None]


def idle_shares(probed: ProbedNetwork) -> dict[Place, float]:
    """For a ReLU, the units that no sample makes active; else the values at its ends."""
    with probed.rehearsal(), torch.no_grad():
        values = probed.trace(
            probed.signature.inputs_in(probed.trained_on), targets=probed.trained_on
        )
    shares = {}
    for place in probed.structure.gates:
        value = values[place.path]
        if bounds := BOUNDS.get(place.step.node.type):
            middle, span = sum(bounds) / 2, bounds[1] - bounds[0]
            shares[place] = ((value - middle).abs() > span * (0.5 - _SATURATED)).float().mean()
        else:
            shares[place] = (_by_unit(place, value.sum(0, keepdim=True)).sum(2) == 0).float().mean()
    found = torch.stack(list(shares.values())).tolist() if shares else []
    return dict(zip(shares, found, strict=True))


def time_gradients(probed: ProbedNetwork, places: Sequence[Place]) -> dict[Place, Tensor]:
    """For each recurrent layer, the size of the loss's gradient at each step of its input."""
    given: dict[Place, Tensor] = {}

    def catch(place: Place, arguments: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
        # A view of its own, so that other readers of the same wire add nothing to its gradient.
        given[place] = followed(arguments[0].view_as(arguments[0]))
        return given[place], *arguments[1:]

    hooks = [
        probed.submodule(place).register_forward_pre_hook(lambda _, a, p=place: catch(p, a))
        for place in places
    ]
    try:
        with probed.rehearsal():
            loss = batch_loss(probed.module, probed.signature, probed.trained_on)
            found = torch.autograd.grad(loss, list(given.values()), materialize_grads=True)
    finally:
        for hook in hooks:
            hook.remove()
    squares = (each.cpu().double().square().mean(2) for each in found)
    # Padding gets no gradient at all, and would only thin the mean.
    sizes = ((each.sum(0) / (each > 0).sum(0).clamp_min(1)).sqrt() for each in squares)
    return dict(zip(given, sizes, strict=True))

"""The numbers for a walk through backpropagation."""

import copy
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from layerloom.figures.explanations.backpropagation import Neurons, Walkthrough
from layerloom.figures.explanations.neurons import NeuronByNeuron
from layerloom.inspection.probed_network import ProbedNetwork, array, followed
from layerloom.inspection.samples import feature_names
from layerloom.inspection.structure import binding_of
from layerloom.runtime.model.calling import Batch, batch_loss, loss_of
from layerloom.runtime.model.source import Array
from layerloom.training.fast.fused import make_optimiser
from layerloom.training.monitor import Watch

_OPTIMISERS = {"adamw": "AdamW", "adam": "Adam", "adagrad": "AdaGrad", "rmsprop": "RMSProp"}


def neurons(probed: ProbedNetwork, watch: Watch) -> NeuronByNeuron:
    """For a sample of the batch that training will take next, or of a fixed one once it is over."""
    structure, recipe, output = probed.structure, probed.recipe, probed.signature.outputs[0]
    batch = probed.upcoming or probed.trained_on
    index = watch.sample % probed.session.size_of(batch)
    given, target = (batch[each.name][[index]] for each in (probed.signature.inputs[0], output))
    pairs = [(linear.path, (bend or linear).path) for linear, bend in structure.neurons]
    with torch.enable_grad():
        values = probed.trace([given], {path: followed for path, _ in pairs})
        loss = loss_of(probed.module, probed.raw(values), [target])
        slopes = torch.autograd.grad(loss, [values[path] for pair in pairs for path in pair])
        gradients, updated = _rehearsed_step(probed, batch)
    layers = []
    for number, (place, bend) in enumerate(structure.neurons):
        linear = probed.submodule(place)
        sums, results = (array(values[path][0]) for path in pairs[number])
        layers.append(
            Neurons(
                name=place.name,
                activation=bend.step.layer.title if bend else "",
                has_bias=linear.bias is not None,
                weights=_with_bias(linear, {each: each for each in linear.parameters()}),
                sums=sums,
                values=results,
                value_gradients=array(slopes[2 * number + 1][0]),
                sum_gradients=array(slopes[2 * number][0]),
                batch_gradients=_with_bias(linear, gradients),
                updated=_with_bias(linear, updated),
            )
        )
    distribution = binding_of(structure.outputs[0]).distribution
    assert distribution
    extras = recipe.momentum, recipe.weight_decay, recipe.l1_penalty, recipe.clip_gradients
    walk = Walkthrough(
        sample=f"Sample {index + 1} of {'the next' if probed.upcoming else 'a training'} batch",
        input_names=feature_names(probed, probed.signature.inputs[0]),
        inputs=array(values[structure.inputs[0].path][0]),
        layers=layers,
        loss_name=distribution.loss_name,
        target=probed.session.targets[0].describe(array(target[0])),
        loss=loss.item(),
        rate=probed.rate,
        batch_size=probed.session.size_of(batch),
        optimiser=_OPTIMISERS.get(recipe.optimiser, "This recipe's SGD" if any(extras) else ""),
        **(_as_cross_entropy(layers[-1], int(target[0])) if output.classes else {}),
    )
    return NeuronByNeuron(walk)


def _rehearsed_step(
    probed: ProbedNetwork, batch: Batch
) -> tuple[dict[Tensor, Tensor], dict[Tensor, Tensor]]:
    """For each weight, its gradient and what the run's optimiser will make of it; on copies."""
    module = copy.deepcopy(probed.module)
    optimiser = make_optimiser(module.parameters(), dict(probed.recipe))
    for fresh, carried in zip(optimiser.state, probed.optimiser_state, strict=False):
        fresh.copy_(carried)
    optimiser.rate.fill_(probed.rate)
    loss = batch_loss(module, probed.signature, batch)
    slopes = torch.autograd.grad(loss, optimiser.parameters, retain_graph=True)
    optimiser.minimise(loss)
    originals: dict[Tensor, Tensor] = dict(
        zip(module.parameters(), probed.module.parameters(), strict=True)
    )
    gradients = {originals[e]: slope for e, slope in zip(optimiser.parameters, slopes, strict=True)}
    return gradients, {original: each for each, original in originals.items()}


def _with_bias(linear: Any, values: dict[Tensor, Tensor]) -> Array:
    """A row for each unit. What a frozen layer or an absent bias lacks is zero."""
    assert isinstance(linear, nn.Linear)
    weights = values.get(linear.weight, torch.zeros_like(linear.weight))
    return np.column_stack([array(weights), array(values.get(linear.bias, 0 * weights[:, 0]))])


def _as_cross_entropy(last: Neurons, label: int) -> dict[str, Any]:
    """Empty unless the slope of the loss really is p − y, which weights and smoothing change."""
    raw = torch.from_numpy(last.values)
    is_binary = len(raw) == 1
    probabilities = array(raw.sigmoid() if is_binary else raw.softmax(0))
    truth = np.array([label], float) if is_binary else np.eye(len(raw))[label]
    holds = np.allclose(probabilities - truth, last.value_gradients, atol=1e-5)
    return {"probabilities": probabilities, "truth": truth} if holds else {}

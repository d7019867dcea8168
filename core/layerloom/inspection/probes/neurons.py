"""The numbers for a walk through backpropagation."""

import torch

from layerloom.figures.backpropagation import Neurons, Walkthrough
from layerloom.inspection.probed_network import ProbedNetwork, array, followed
from layerloom.inspection.samples import feature_names
from layerloom.inspection.structure import binding_of
from layerloom.runtime.model.calling import batch_loss, loss_of
from layerloom.training.monitor import Watch


def neurons(probed: ProbedNetwork, watch: Watch) -> Walkthrough:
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
        whole = batch_loss(probed.module, probed.signature, batch)
        layers = []
        for number, (place, bend) in enumerate(structure.neurons):
            linear = probed.submodule(place)
            assert isinstance(linear, torch.nn.Linear)
            mean = torch.zeros_like(linear.weight)
            if linear.weight.requires_grad:
                (mean,) = torch.autograd.grad(whole, linear.weight, retain_graph=True)
            sums, results = (array(values[path][0]) for path in pairs[number])
            layers.append(
                Neurons(
                    name=place.name,
                    activation=bend.step.layer.title if bend else "",
                    weights=array(linear.weight),
                    biases=0 * sums if linear.bias is None else array(linear.bias),
                    sums=sums,
                    values=results,
                    value_gradients=array(slopes[2 * number + 1][0]),
                    sum_gradients=array(slopes[2 * number][0]),
                    batch_gradients=array(mean),
                )
            )
    distribution = binding_of(structure.outputs[0]).distribution
    assert distribution
    extras = recipe.momentum, recipe.weight_decay, recipe.l1_penalty, recipe.clip_gradients
    return Walkthrough(
        sample=f"Sample {index + 1} of {'the next' if probed.upcoming else 'a training'} batch",
        input_names=feature_names(probed, probed.signature.inputs[0]),
        inputs=array(values[structure.inputs[0].path][0]),
        layers=layers,
        loss_name=distribution.loss_name,
        target=probed.session.targets[0].describe(array(target[0])),
        loss=loss.item(),
        rate=probed.rate,
        batch_size=probed.session.size_of(batch),
        is_plain_descent=recipe.optimiser == "sgd" and not any(extras),
    )

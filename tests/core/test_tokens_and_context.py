"""Patches, learned tokens, constants, and attention from one sequence to another."""

import pytest
import torch
import torch.nn.functional as F

from layerloom.project.document import Project
from layerloom.project.schema import DataField, Schema
from layerloom.training.network import build_network
from tests.helpers import add, chain, linear, sketch


def two_texts():
    """Two padded texts, embedded in 4 and 6 features by embedding1 and embedding2."""
    texts = [
        DataField(name=name, role="input", shape=(size,), layout="steps", vocabulary=9, padded=True)
        for name, size in (("question", 5), ("passage", 7))
    ]
    project = Project(data_schema=Schema(fields=(*texts, sketch((1,)).data_schema.fields[1])))
    for text, features in zip(texts, (4, 6), strict=True):
        project, last = add(project, ("input", {"field": text.name}))
        project, _ = add(project, ("embedding", {"features": features}), last)
    return project


def assert_ignores_padding(model):
    pairs = [([3, 8, 2, 5], [1, 2]), ([7], [2, 2, 4, 6, 1, 3, 5])]
    pairs = [[torch.tensor(text) for text in pair] for pair in pairs]
    batch = [
        torch.stack([F.pad(text, (0, size - len(text))) for text in texts])
        for texts, size in zip(zip(*pairs, strict=True), (5, 7), strict=True)
    ]
    alone = torch.cat([model.predict(first[None], second[None]) for first, second in pairs])
    torch.testing.assert_close(model.predict(*batch), alone)


def ended(project, last, *layers):
    for layer in (*layers, linear(), "output"):
        project, last = add(project, layer, last)
    return project


@pytest.mark.parametrize(
    "query",
    ["tanh", "global_pool", ("tokens", {"count": 2}), ("tokens", {"gives": "tokens alone"})],
)
def test_cross_attention_respects_the_padding_of_both_texts(query):
    project, asking = add(two_texts(), query, "embedding1")
    project, context = add(project, "tokens", "embedding2")
    project, last = add(project, ("cross_attention", {"heads": 2}), asking, context)
    project = ended(project, last, *([] if query == "global_pool" else ["global_pool"]))
    assert_ignores_padding(build_network(project).module.eval())


@torch.no_grad()
def test_hard_attention_mixes_the_answers_of_the_contexts_own_steps():
    project, last = add(two_texts(), ("hard_attention", {"units": 5}), "embedding1", "embedding2")
    module = build_network(ended(project, last, "global_pool")).module.eval()
    assert_ignores_padding(module)
    (layer,) = (each for each in module.modules() if hasattr(each, "offsets"))
    layer.offsets.normal_()
    x, context = torch.randn(2, 3, 4), torch.randn(2, 4, layer.keys.in_features)
    alone = torch.stack([layer(x, context[:, [step]]).exp() for step in range(4)], dim=2)
    weights = layer.align(x, context).exp()
    torch.testing.assert_close(layer(x, context).exp(), (weights[..., None] * alone).sum(2))
    torch.testing.assert_close(layer(x, context).exp().sum(2), torch.ones(2, 3))


def test_patches_are_those_of_unfold_and_a_token_goes_before_them():
    layers = ("patches", {"size": 2}), "tokens", ("pick_step", {"step": "first"}), linear()
    network = build_network(chain(sketch((3, 4, 6)), *layers))
    image = torch.randn(2, 3, 4, 6)
    found = network.tap([image])
    assert torch.equal(found["tokens1"][:, 1:], F.unfold(image, 2, stride=2).mT)
    assert torch.equal(found["step1"], network.module.tokens1.weight.expand(2, -1))


@pytest.mark.parametrize(("features", "shape"), [("same", (5, 2, 3)), (4, (5, 4))])
def test_a_constant_fills_its_shape(features, shape):
    constant = "constant", {"value": -2.5, "features": features}
    network = build_network(chain(sketch((2, 3)), constant, "flatten", linear()))
    assert torch.equal(network.tap([torch.randn(5, 2, 3)])["constant1"], torch.full(shape, -2.5))

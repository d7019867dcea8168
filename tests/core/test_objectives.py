"""Losses, penalties and features, against torch.distributions and scikit-learn."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import PolynomialFeatures
from sklearn.utils.class_weight import compute_class_weight
from torch.distributions import Bernoulli, Categorical, MixtureSameFamily, Normal, kl_divergence

from layerloom.data.loading import load_dataset
from layerloom.project.document import Project
from layerloom.storage.project_file import save_project
from layerloom.training.network import build_network
from tests.helpers import (
    add,
    chain,
    data_at,
    linear,
    plants,
    read_csv,
    sketch,
    with_recipe,
    write_csv,
)

X = torch.randn(9, 4, generator=torch.Generator().manual_seed(0))
LABELS = torch.arange(9) % 3


def model_with(target, *layers, **output):
    return build_network(chain(sketch((4,), target), *layers, linear(), ("output", output))).module


def test_a_learned_variance_is_a_normal_likelihood():
    model, y = model_with((2,), distribution="learned variance"), X[:, :2]
    mean, deviation = model.predict(X).chunk(2, 1)
    torch.testing.assert_close(model.loss(model(X), y), -Normal(mean, deviation).log_prob(y).mean())


def test_a_mixture_has_the_likelihood_and_moments_of_one():
    model, y = model_with((1,), distribution="mixture", components=4), X[:, :1]
    scores, means, log_deviations = model(X).chunk(3, 1)
    expected = MixtureSameFamily(Categorical(logits=scores), Normal(means, log_deviations.exp()))
    torch.testing.assert_close(model.loss(model(X), y), -expected.log_prob(y[:, 0]).mean())
    torch.testing.assert_close(model.predict(X), torch.stack([expected.mean, expected.stddev], 1))


@pytest.mark.parametrize(("distribution", "margin"), [("hinge", 1), ("perceptron", 0)])
def test_margin_losses(distribution, margin):
    model = model_with(3, distribution=distribution)
    scores = model(X)
    shortfall = (margin + scores - scores[range(9), LABELS, None]).relu()
    torch.testing.assert_close(
        model.loss(scores, LABELS), (shortfall * (1 - F.one_hot(LABELS))).mean()
    )


def test_balanced_classes_and_label_smoothing(tmp_path):
    rows = [row for index, row in enumerate(plants()) if row[4] != "moss" or index < 20]
    data = data_at(write_csv(tmp_path / "t.csv", rows))
    dataset = load_dataset(data)
    project = chain(Project(data=data), linear(), ("output", {"balance": True, "smoothing": 0.3}))
    model, known = (
        build_network(project, dataset).module,
        dataset.fields["kind"][dataset.splits.train],
    )
    weights = torch.tensor(compute_class_weight("balanced", classes=np.arange(3), y=known)).float()
    scores, wanted = X[:, :3], F.one_hot(LABELS) * 0.7 + 0.1
    expected = -(weights[LABELS] * (wanted * scores.log_softmax(1)).sum(1)).mean()
    torch.testing.assert_close(model.loss(scores, LABELS), expected)


def test_penalties_add_up_in_the_loss_and_leave_predictions_alone():
    penalties = ("l1_penalty", {"weight": 2}), ("kl_penalty", {"weight": 3, "activity": 0.1})
    model = model_with(3, linear(5), penalties[0], "sigmoid", penalties[1], "relu")
    hidden = model.linear1(X)
    scores = model.linear2(hidden.sigmoid())
    divergence = kl_divergence(Bernoulli(0.1), Bernoulli(hidden.sigmoid().mean(0))).mean()
    expected = F.cross_entropy(scores, LABELS) + 2 * hidden.abs().mean() + 3 * divergence
    torch.testing.assert_close(model.loss(*model(X), LABELS), expected)
    torch.testing.assert_close(model.predict(X), scores.softmax(1))


def test_variational_sampling_draws_from_its_gaussian_and_adds_the_kl_term():
    project, first = add(sketch((4,)), "input")
    project, mean = add(project, linear(3), first)
    project, variance = add(project, linear(3), first)
    project, code = add(project, "sampling", mean, variance)
    model = build_network(add(project, "output", code)[0]).module
    expected = Normal(model.linear1(X), (model.linear2(X) / 2).exp())
    draws, penalty = model(X.repeat(4000, 1))
    torch.testing.assert_close(draws.view(4000, 9, 3).std(0), expected.stddev, rtol=0.1, atol=0)
    torch.testing.assert_close(penalty, kl_divergence(expected, Normal(0, 1)).sum(1).mean() / 4)
    torch.testing.assert_close(model.eval()(X)[0], expected.mean)


@pytest.mark.parametrize("key", ["masking_noise", "salt_and_pepper"])
def test_noise_hits_its_share_of_values_in_training_only(key):
    network = build_network(chain(sketch((5000,)), (key, {"rate": 0.25}), linear()))
    x = torch.rand(4, 5000)
    assert (network.tap([x])["noise1"] != x).float().mean() == pytest.approx(0.25, abs=0.02)
    network.module.eval()
    assert network.tap([x])["noise1"].equal(x)


def test_fixed_features_match_scikit_learn():
    polynomial = model_with(3, ("polynomial", {"degree": 3})).poly1(X)
    assert np.allclose(
        polynomial, PolynomialFeatures(3, include_bias=False).fit_transform(X), atol=1e-5
    )
    radial = model_with(3, ("rbf", {"width": 0.5})).rbf1.requires_grad_(False)
    assert np.allclose(
        radial(X), rbf_kernel(X, radial.centres, gamma=1 / (2 * 4 * 0.25)), atol=1e-5
    )


@pytest.mark.parametrize(
    ("start", "deviation"),
    [("xavier", (2 / 600) ** 0.5), ("he", 0.1), ("small normal", 0.01), ("zeros", 0)],
)
def test_first_weights(start, deviation):
    layer = "linear", {"units": 400, "weights_start": start, "bias_start": 0.5}
    weight, bias = build_network(chain(sketch((200,)), layer, linear())).module.linear1.parameters()
    assert weight.std().item() == pytest.approx(deviation, rel=0.02)
    assert (bias == 0.5).all()


@pytest.mark.parametrize("distribution", ["learned variance", "mixture"])
def test_a_predicted_deviation_follows_the_noise_in_original_units(cli, tmp_path, distribution):
    random = np.random.default_rng(0)
    rows = [[x, 1000 + 50 * x + random.normal(0, 5 + 35 * x)] for x in random.random(2000)]
    data = data_at(write_csv(tmp_path / "t.csv", [["x", "y"], *rows]))
    layers = [linear(16), "tanh", linear(), ("output", {"distribution": distribution})]
    save_project(
        with_recipe(chain(Project(data=data), *layers), epochs=20), tmp_path / "p.layerloom"
    )
    scores = cli("train", "p.layerloom", "--out", "run", "--json").json["metrics"]
    assert scores["baseline"]["loss"] == pytest.approx(1.419, abs=0.15)  # a unit normal's entropy
    cli(
        "predict", "run", write_csv(tmp_path / "new.csv", [["x"], [0.1], [0.9]]), "--out", "out.csv"
    )
    found = [{name: float(value) for name, value in row.items()} for row in read_csv("out.csv")]
    assert [row["prediction"] for row in found] == pytest.approx([1005, 1045], abs=5)
    assert [row["deviation"] for row in found] == pytest.approx([8.5, 36.5], rel=0.25)

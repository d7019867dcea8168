"""Every template trains, and every lesson shows what its note says."""

import numpy as np
import pytest
import torch

from layerloom.data.loading import load_dataset
from layerloom.inspection.weight_path import WeightPath
from layerloom.project import edits
from layerloom.project.data_settings import Split
from layerloom.results.trained import load_network
from layerloom.results.wording import headline
from layerloom.training.devices import plan_run
from layerloom.training.network import build_network
from layerloom.training.objective_scorer import scorer_for
from layerloom.training.session import Session
from layerloom.training.steps import make_step, optimiser_for
from layerloom.workflows.templates import TEMPLATES, load_template
from tests.helpers import train, with_recipe


@pytest.mark.parametrize("name", TEMPLATES)
def test_a_template_matches_its_data_has_a_note_and_takes_two_steps(name):
    project = load_template(name)
    dataset = load_dataset(project.data)
    assert dataset.schema == project.data_schema
    assert any(node.type == "note" for node in project.graph.nodes)
    network, rows = build_network(project, dataset), dataset.splits.train[:8]
    plan = plan_run(network.analysis, len(rows), "cpu")
    batch = (session := Session(network, dataset, plan)).batch(rows)
    optimiser = optimiser_for(network)
    optimiser.rate.fill_(1e-3)
    step = make_step(network, optimiser, plan)
    before = [each.clone() for each in optimiser.parameters]
    assert step(batch).isfinite() and step(batch).isfinite()
    assert not all(map(torch.equal, before, optimiser.parameters))
    scorer_for(session).evaluate(rows, detailed=False)
    assert not network.obstacle  # or a run would fall back on the plain step


@pytest.fixture
def lesson(tmp_path):
    def compare(name, score, when=-1, project=None):
        """Each variant's validation score, at the end or at this share of the epochs."""
        project, found = project or load_template(name), {}
        for variant in project.variants:
            run = train(
                edits.as_variant(project, variant.name), tmp_path / f"{variant.name} {score}"
            )
            scores = [each.scores[score] for each in run.history() if each.part == "validation"]
            found[variant.name] = scores[when if when < 0 else int(when * len(scores))]
        return found

    return compare


@pytest.mark.parametrize(
    ("name", "learn", "fail"),
    [
        ("vanishing-gradients", ["ReLU"], ["Sigmoid"]),
        ("optimisers", ["Momentum", "RMSProp", "Adam"], ["SGD"]),
        ("dying-relu", ["Leaky ReLU", "ELU"], ["ReLU"]),
        ("initialisation", ["Random"], ["Zeros"]),
        ("fixed-or-learned-features", ["Learned RBF"], ["Polynomial", "Fixed RBF"]),
        ("shifts", ["Convolution", "Global pooling"], ["Dense"]),
        ("long-memory", ["LSTM", "GRU"], ["RNN"]),
    ],
)
def test_which_variants_learn(lesson, name, learn, fail):
    accuracy = lesson(name, "accuracy")
    assert sorted(accuracy) == sorted(learn + fail)
    assert min(accuracy[each] for each in learn) > 0.92
    assert max(accuracy[each] for each in fail) < 0.87


def test_one_neuron_creeps_zigzags_or_arrives(tmp_path):
    project, paths, losses = load_template("one-neuron"), {}, {}
    for name in (each.name for each in project.variants):
        run = train(edits.as_variant(project, name), tmp_path / name)
        paths[name] = torch.stack(WeightPath.load(run.journey_path).points)
        losses[name] = [each.scores["loss"] for each in run.history() if each.part == "train"][-1]
    turns = {name: (path[:, 0].diff().sign().diff() != 0).sum() for name, path in paths.items()}
    assert turns["Small rate"] == 0 and turns["Large rate"] > max(10, turns["Momentum"])
    assert losses["Momentum"] < losses["Large rate"] < losses["Small rate"] / 3


def test_an_rnn_remembers_a_short_delay(lesson):
    project = load_template("long-memory")
    data = project.data.replace(origin=project.data.origin.replace(delay=5))
    assert lesson(None, "accuracy", project=project.replace(data=data))["RNN"] > 0.95


def test_each_remedy_holds_overfitting_down(lesson):
    loss = lesson("overfitting", "loss")
    assert loss.pop("No remedy") > 2 * max(loss.values())


def test_smoothing_helps_until_all_nodes_are_alike(lesson):
    accuracy = lesson("over-smoothing", "accuracy")
    assert accuracy["2 steps"] > 0.8 > 0.6 > accuracy["No steps"] > 0.35 > accuracy["32 steps"]


def test_depth_follows_the_spirals_sooner(lesson):
    accuracy = lesson("width-or-depth", "accuracy", when=0.25)
    assert accuracy["Deep"] > accuracy["Wide"] + 0.1


def test_cross_entropy_escapes_a_saturated_sigmoid(lesson):
    error = lesson("mse-or-cross-entropy", "rmse")
    assert error["Cross-entropy"] < 0.35 < 0.6 < error["Squared error"]


def test_the_mean_and_the_median_each_win_their_own_score(lesson):
    squared, absolute = (lesson("mean-median-mixture", score) for score in ("rmse", "mae"))
    assert squared["Mean"] < squared["Median"]
    assert absolute["Median"] < min(absolute["Mean"], absolute["Mixture"])


def test_only_an_overcomplete_code_copies(lesson):
    error = lesson("overcomplete-autoencoder", "rmse")
    assert error["Code of 8"] < 0.01 < 0.2 < error["Code of 1"]


def test_the_four_rows_of_xor_train_without_a_split_and_are_labelled_so(tmp_path):
    project = with_recipe(load_template("xor"), epochs=300, batch_size="all")
    origin = project.data.origin.replace(samples=4, noise=0)
    data = project.data.replace(origin=origin, split=Split(validation=0, test=0))
    report = train(project.replace(data=data), tmp_path / "run").report()
    assert headline(report).startswith("Train accuracy 100.0%")


def test_xor_needs_its_hidden_layer(tmp_path):
    def accuracy(name, seed):
        run = train(with_recipe(load_template(name), seed=seed), tmp_path / f"{name}{seed}")
        return run.report().metrics["test"]["accuracy"]

    assert load_template("xor").data == load_template("logistic-regression").data
    assert sum(accuracy("xor", seed) > 0.97 for seed in range(20)) >= 19
    assert accuracy("logistic-regression", 0) < 0.8


def test_the_sparse_autoencoder_meets_its_target_activity(tmp_path):
    project = load_template("sparse-autoencoder")
    network = load_network(train(project, tmp_path / "run"))
    dataset = load_dataset(project.data)
    code = network.tap([torch.from_numpy(dataset.fields["image"][dataset.splits.test])])["sigmoid1"]
    assert code.mean().item() == pytest.approx(0.05, abs=0.01)


def test_the_denoising_autoencoder_halves_the_error_of_its_input(tmp_path):
    project = with_recipe(load_template("denoising-autoencoder"), epochs=4)
    model = load_network(run := train(project, tmp_path / "run")).module
    dataset = load_dataset(project.data)
    clean = torch.from_numpy(dataset.fields["image"][dataset.splits.test]).float()
    noisy = clean + model.image_std * torch.randn_like(clean)
    errors = [
        np.sqrt((each - clean).square().mean().item()) for each in (model.predict(noisy), noisy)
    ]
    assert errors[0] < errors[1] / 2
    assert run.report().metrics["test"]["rmse"] == pytest.approx(errors[0], rel=0.01)

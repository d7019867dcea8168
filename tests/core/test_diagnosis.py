"""Each fault is built on purpose, named on the right node, and cured by its remedy."""

import numpy as np
import pytest
from safetensors.torch import load_file

from layerloom.inspection import nan_origin
from layerloom.project import edits
from layerloom.project.document import Project
from layerloom.runs.findings import Remedy
from layerloom.runs.folder import Run
from layerloom.runtime.base.errors import UserError
from layerloom.storage.project_file import save_project
from layerloom.workflows.templates import load_template
from tests.helpers import chain, data_at, linear, train, with_recipe, write_csv


def lesson(name, variant, **recipe):
    return with_recipe(edits.as_variant(load_template(name), variant), **recipe)


def on(template, *layers, **recipe):
    project = chain(Project(data=load_template(template).data), *layers)
    return with_recipe(project, **{"schedule": "constant", "batch_size": 32} | recipe)


def findings(project, folder):
    return {finding.kind: finding for finding in train(project, folder).report().findings}


def biased(units, bias):
    return "linear", {"units": units, "bias_start": bias}


ALONGSIDE = {"rate too high": "saturation", "dead units": "rate too high"}
FAULTS = [
    ("vanishing gradients", "linear1", lambda: lesson("vanishing-gradients", "Sigmoid")),
    ("vanishing gradients", "linear1", lambda: lesson("initialisation", "Zeros")),
    ("vanishing gradients", "memory", lambda: lesson("long-memory", "RNN")),
    ("dead units", "act2", lambda: lesson("dying-relu", "ReLU")),
    ("saturation", "tanh1", lambda: on("xor", biased(8, 20), "tanh", linear(), epochs=10)),
    ("saturation", "sigmoid1", lambda: lesson("mse-or-cross-entropy", "Squared error")),
    ("overfitting", "linear2", lambda: lesson("overfitting", "No remedy", epochs=120)),
    ("rate too low", "output1", lambda: on("xor", linear(8), "tanh", linear(), learning_rate=1e-6)),
    (
        "rate too high",
        "output1",
        lambda: on("regression", *[linear(32), "tanh"] * 2, linear(), learning_rate=1.5, epochs=10),
    ),
]


@pytest.mark.parametrize(("kind", "node", "build"), FAULTS, ids=[each[0] for each in FAULTS])
def test_a_fault_is_named_on_its_node_and_its_remedy_helps(tmp_path, kind, node, build):
    project = build()
    found = findings(project, tmp_path / "ill")
    assert found[kind].node == node
    assert found.keys() <= {kind, "no better than guessing", ALONGSIDE.get(kind)}
    cured = train(found[kind].remedy.apply(project), tmp_path / "cured")
    assert kind not in {finding.kind for finding in cured.report().findings}
    after, before = (
        [record.scores for record in run.history() if record.part == "validation"][-1]
        for run in (cured, Run(tmp_path / "ill"))
    )
    assert after["loss"] < before["loss"] or after["accuracy"] > before["accuracy"]


def test_exploding_gradients_are_named_beside_the_nan_they_cause_and_clipping_cures_both(tmp_path):
    project = on("regression", biased(64, 50), linear(), optimiser="sgd", epochs=3)
    with pytest.raises(UserError, match="finite number"):
        train(project, tmp_path / "ill")
    _, finding = Run(tmp_path / "ill").report().findings
    assert (finding.kind, finding.node) == ("exploding gradients", "linear2")
    assert finding.kind not in findings(finding.remedy.apply(project), tmp_path / "cured")


def test_a_target_of_pure_noise_is_no_better_than_guessing(cli, tmp_path):
    rows = [["a", "b", "c"], *np.random.default_rng(0).normal(size=(400, 3)).tolist()]
    project = chain(Project(data=data_at(write_csv(tmp_path / "t.csv", rows))), linear())
    save_project(project, tmp_path / "p.layerloom")
    assert "Diagnosis: The network is hardly better than" in cli("train", "p.layerloom").out


@pytest.mark.parametrize("name", ["xor", "regression", "tabular-mlp", "gcn"])
def test_a_healthy_network_is_left_in_peace(tmp_path, name):
    """tests/benchmarks/diagnoses.py tries every template."""
    assert findings(load_template(name), tmp_path / "run") == {}


@pytest.mark.parametrize(("batch_size", "rate"), [(4, 0.6), ("all", 1.0)])
def test_a_nan_is_traced_and_the_last_good_weights_are_kept(
    tmp_path, monkeypatch, batch_size, rate
):
    layers = linear(8), "dropout", linear(8), linear()
    project = on("regression", *layers, optimiser="sgd", learning_rate=rate, batch_size=batch_size)
    reports = []
    for seconds in (0, 1000):  # The replay starts at the same epoch, and then at the very first.
        monkeypatch.setattr(nan_origin, "_KEEP_SECONDS", seconds)
        with pytest.raises(UserError, match="last good weights are in"):
            train(with_recipe(project, epochs=50), tmp_path / str(seconds))
        run = Run(tmp_path / str(seconds))
        assert all(each.isfinite().all() for each in load_file(run.weights_path).values())
        reports.append(run.report())
    assert reports[0].findings[0] == reports[1].findings[0]
    assert (reports[0].status, reports[0].findings[0].kind) == ("failed", "not a number")
    assert reports[0].findings[0].remedy.recipe == {"learning_rate": rate / 10}


def test_the_first_node_to_overflow_is_the_one_named(tmp_path):
    powers = "polynomial", {"degree": 20}
    project = on("regression", biased(1, 100), powers, linear())
    with pytest.raises(UserError, match=r"step 1 \(epoch 1\): poly1 was the first node to give"):
        train(project, tmp_path / "run")
    (finding,) = Run(tmp_path / "run").report().findings
    assert (finding.node, finding.remedy) == ("poly1", None)


def test_a_remedy_reaches_into_a_block_and_refuses_a_node_that_has_gone():
    project = load_template("gin")
    (use,) = (node for node in project.graph.nodes if node.type.startswith("block:"))
    block = use.type.removeprefix("block:")
    (relu,) = (node for node in project.blocks[block].graph.nodes if node.type == "relu")
    remedy = Remedy(label="", types={f"{use.id}#2/{relu.id}": "elu"})
    assert remedy.apply(project).blocks[block].graph.by_id()[relu.id].type == "elu"
    with pytest.raises(UserError, match="no longer in the network"):
        remedy.apply(edits.remove(project, [use.id]))

"""The kinds of target, and several labels for each sample against scikit-learn."""

import json
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import torch
import torch.nn.functional as F
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from layerloom.analysis.analyse import analyse
from layerloom.data.loading import load_dataset
from layerloom.inspection.prober import read
from layerloom.inspection.views import VIEWS, suitable
from layerloom.project.document import Project
from layerloom.project.schema import DataField, Schema
from layerloom.runs.folder import Run
from layerloom.runtime.feeding import read_batches
from layerloom.runtime.model.signature import Signature
from layerloom.scoring.evaluation import Evaluation, intervals
from layerloom.scoring.kinds.labels import Labelled
from layerloom.storage.project_file import load_project, save_project
from layerloom.training.monitor import Watch
from layerloom.training.network import build_network
from layerloom.workflows.reviewing import reopen
from tests.core.test_export import assert_python_export_works
from tests.helpers import ROOT, chain, conv, linear, read_csv, write_csv

RELEASED = ROOT / "tests" / "fixtures" / "format-1"
NAMES = ("cold", "wet", "windy")


@pytest.mark.parametrize(
    ("name", "holds"),
    [
        ("plants", {"numbers", "category"}),
        ("text", {"text", "category"}),
        ("prose", {"text"}),
        ("forecast", {"series"}),
        ("recordings", {"series", "category"}),
        ("masks", {"image", "mask"}),
        ("graph", {"graph", "category"}),
    ],
)
def test_released_fields_hold_what_their_data_says(name, holds):
    project = load_project(RELEASED / f"{name}.layerloom")
    assert {each.holds for each in project.data_schema.fields} == holds
    assert project.data_schema.fields == load_dataset(project.data).schema.fields


def test_a_released_signature_says_what_it_holds():
    metadata = onnxruntime.InferenceSession(RELEASED / "onnx/images.onnx").get_modelmeta()
    signature = Signature.from_json(json.loads(metadata.custom_metadata_map["signature"]))
    assert [each.holds for each in signature.inputs + signature.outputs] == ["image", "category"]


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.integers(2, 6), st.sampled_from([0, 0.03, 0.5]))
def test_label_scores_match_scikit_learn_with_weights_and_absent_labels(seed, count, share):
    random = np.random.default_rng(seed)
    truth, chosen = random.random((2, 30, count)) < share
    weights = random.integers(1, 4, 30)
    f1 = {"sample_weight": weights, "zero_division": 0}
    assert Labelled(truth, chosen).scores(weights) == pytest.approx(
        {
            "f1": metrics.f1_score(truth, chosen, average="micro", **f1),
            "macro_f1": metrics.f1_score(truth, chosen, average="macro", **f1),
            "accuracy": metrics.accuracy_score(truth, chosen, sample_weight=weights),
        }
    )


def test_a_perfect_f1_on_few_samples_is_not_certain():
    truth = np.eye(3, dtype=bool).repeat(4, axis=0)
    found = intervals(Evaluation(np.arange(12), 0.0, {"y": Labelled(truth, truth)}))
    assert found["f1"] == pytest.approx(stats.binomtest(12, 12).proportion_ci(method="wilson"))


def test_a_class_at_each_step_of_a_signal_may_look_ahead():
    steps = DataField(name="y", role="target", shape=(8,), classes=NAMES)
    schema = Schema(fields=(DataField(name="x", role="input", shape=(2, 8)), steps))
    assert not analyse(chain(Project(data_schema=schema), conv(3))).errors


def drawn(*layers):
    labels = DataField(name="y", role="target", shape=(3,), holds="labels", label_names=NAMES)
    schema = Schema(fields=(DataField(name="x", role="input", shape=(4,)), labels))
    return chain(Project(data_schema=schema), *layers)


X = torch.randn(9, 4, generator=torch.Generator().manual_seed(0))
Y = (X[:, :3] > 0).float()


@pytest.mark.parametrize("ending", [(), ("sigmoid",)])
def test_each_label_is_a_yes_or_no_with_or_without_a_drawn_sigmoid(ending):
    model = build_network(drawn(linear(), *ending)).module
    weight, bias = model.parameters()
    expected = torch.distributions.Bernoulli(logits=F.linear(X, weight, bias))
    torch.testing.assert_close(model.predict(X), expected.probs)
    torch.testing.assert_close(model.loss(model(X), Y), -expected.log_prob(Y).mean())


def test_labels_refuse_a_loss_for_classes_and_a_wrong_width():
    (problem,) = analyse(drawn(linear(), ("output", {"distribution": "categorical"}))).errors
    assert "which holds 3 labels" in str(problem)
    (problem,) = analyse(drawn(linear(5))).errors
    assert "needs 3 for the 3 labels of 'y'" in str(problem)


def test_members_of_an_ensemble_learn_labels_alone_and_vote_with_probabilities():
    network = build_network(drawn(("ensemble", {"members": 5}), linear(), "vote"))
    model, members = network.module, network.tap([X])[network.analysis.network[-3].node.id]
    alone = F.binary_cross_entropy_with_logits(members, Y[:, None].expand_as(members))
    torch.testing.assert_close(model.loss(*model(X), Y), alone)
    torch.testing.assert_close(model.eval().predict(X), members.sigmoid().mean(1))


def trained_on_weather(cli, strength=4, count=600, epochs=8):
    """With a `strength` of 0, the labels have nothing to do with the inputs."""
    random = np.random.default_rng(0)
    x = random.normal(size=(count, 3)).round(4)
    y = strength * (x - [0.3, 0.6, 1]) + random.normal(size=x.shape) > (0 if strength else 0.5)
    cells = (";".join(np.array(NAMES)[each]) or NAMES[0] for each in y)
    write_csv(Path("t.csv"), [["a", "b", "c", "tags"], *zip(*x.T, cells, strict=True)])
    cli("new", "p.layerloom", "--data", "t.csv", "--target", "tags", "--role", "tags=labels")
    report = cli("train", "p.layerloom", "--out", "run", "--epochs", epochs, "--json").json
    return report, load_dataset(load_project(Path("p.layerloom")).data)


def predicted(cli):
    cli("predict", "run", "t.csv", "--out", "p.csv")
    return np.array([[float(row[f"p_{n}"]) for n in NAMES] for row in read_csv("p.csv")])


def test_results_for_labels_and_their_rivals_match_scikit_learn(cli):
    _, dataset = trained_on_weather(cli)
    (x, y), (known, _, test) = dataset.fields.values(), dataset.splits
    found, chosen = cli("results", "run", "--json").json, predicted(cli)[test] >= 0.5

    def f1(answers, rows=test):
        return metrics.f1_score(y[rows], np.broadcast_to(answers, y[rows].shape), average="micro")

    scores = found["metrics"]["test"]
    assert list(scores) == ["loss", "f1", "macro_f1", "accuracy"]
    assert scores["f1"] == pytest.approx(f1(chosen)) and scores["f1"] > 0.75
    assert scores["accuracy"] == pytest.approx(metrics.accuracy_score(y[test], chosen))
    for name, (low, high) in found["intervals"].items():
        assert low < scores[name] < high
    every_set = [[n >> bit & 1 for bit in range(3)] for n in range(1, 8)]
    best = max(every_set, key=lambda each: f1(each, known))
    assert found["metrics"]["baseline"]["f1"] == pytest.approx(f1(best))
    linear = make_pipeline(StandardScaler(), OneVsRestClassifier(LogisticRegression()))
    expected = f1(linear.fit(x[known], y[known]).predict(x[test]))
    assert found["metrics"]["classical"]["f1"] == pytest.approx(expected)

    assessment = reopen(Run(Path("run")))
    figures = assessment.figures()
    each = metrics.precision_recall_fscore_support(y[test], chosen)
    for row, name, *shares, count in zip(figures["classes"].rows, NAMES, *each, strict=True):
        assert row == [name, *(f"{share:.1%}" for share in shares), f"{count:.0f}"]
    assert sorted(figures["worst"].samples) == sorted(test[(chosen != y[test]).any(1)])
    answer, _ = assessment.try_input({"a": "-2", "b": "2.5", "c": "2.5"})
    assert answer.title == "tags: wet, windy"
    for name in suitable(assessment.probed.structure):
        assert VIEWS[name].recorded or read(assessment.probed, name, Watch())


def test_labels_that_are_noise_are_no_better_than_guessing(cli):
    report, _ = trained_on_weather(cli, strength=0)
    assert report["metrics"]["test"]["f1"] <= report["metrics"]["baseline"]["f1"] + 0.02
    assert "no better than guessing" in [each["kind"] for each in report["findings"]]


@pytest.mark.usefixtures("onnx_operators_read_once")
def test_labels_are_predicted_alike_by_exports(cli, tmp_path):
    trained_on_weather(cli, count=200, epochs=2)
    cli("export", "run", "--format", "onnx", "--out", "m.onnx")
    session = onnxruntime.InferenceSession("m.onnx")
    metadata = session.get_modelmeta().custom_metadata_map
    assert list(json.loads(metadata["labels"]).values()) == [list(NAMES)]
    given = [session.run(None, batch)[0] for batch in read_batches("t.csv", metadata)]
    np.testing.assert_allclose(np.concatenate(given), predicted(cli), atol=1e-5)
    assert_python_export_works(cli, tmp_path, tmp_path / "t.csv")


@pytest.mark.usefixtures("onnx_operators_read_once")
def test_an_exported_model_of_labels_is_one_when_imported(cli):
    save_project(drawn(linear(8), "relu", linear()), Path("p.layerloom"))
    cli("export", "p.layerloom", "--format", "onnx", "--out", "m.onnx")
    cli("import", "m.onnx", "again.layerloom")
    again = load_project(Path("again.layerloom"))
    assert again.data_schema.fields[-1].label_names == NAMES and not analyse(again).problems

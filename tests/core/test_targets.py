"""The kinds of target, and several labels for each sample against scikit-learn."""

import json

import numpy as np
import onnxruntime
import pytest
import torch
import torch.nn.functional as F
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from layerloom.analysis.analyse import analyse
from layerloom.data.loading import load_dataset
from layerloom.project.document import Project, load_project
from layerloom.project.schema import DataField, Schema
from layerloom.runtime.model.signature import Signature
from layerloom.scoring.kinds.labels import Labelled
from layerloom.training.network import build_network
from tests.helpers import ROOT, chain, linear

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

"""Rivals, intervals, calibration, effects and folds, held to scikit-learn and to predictions."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import torch
from scipy.optimize import minimize_scalar
from scipy.special import softmax
from sklearn import metrics
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.calibration import calibration_curve
from sklearn.inspection import partial_dependence

from layerloom.project.document import Project
from layerloom.results.methods import methods
from layerloom.results.trained import load_network
from layerloom.runs.folder import Run
from layerloom.scoring.evaluation import Evaluation, pooled
from layerloom.scoring.kinds.boxes import Detected
from layerloom.scoring.kinds.classes import Classified
from layerloom.scoring.kinds.transcripts import Transcribed
from layerloom.storage.project_file import save_project
from layerloom.workflows.reviewing import reopen
from layerloom.workflows.templates import load_template
from tests.helpers import chain, data_at, linear, read_csv, train, with_recipe, write_csv

ROWS = 3000
A, B, NOISE = np.random.default_rng(0).normal(size=(3, ROWS)).round(3)
SITE = np.resize(["north", "south", "west"], ROWS)


def line_through(folder, y, rows=ROWS, **recipe):
    """A linear model, which cannot follow a curve."""
    cells = [["a", "b", "site", "y"], *zip(A[:rows], B, SITE, y, strict=False)]
    data = data_at(write_csv(folder / "t.csv", cells))
    data = data.replace(split=data.split.changed(validation=0.3, test=0.35))
    project = chain(Project(data=data), linear())
    return with_recipe(project, **{"epochs": 3, "learning_rate": 0.1} | recipe)


@pytest.fixture(scope="module")
def curve(tmp_path_factory):
    folder = tmp_path_factory.mktemp("curve")
    y = 2 * A + B**2 + NOISE * np.where(SITE == "west", 2, 0.5)
    assessment = reopen(train(line_through(folder, y), folder / "run"))
    return assessment, y, assessment.probed.dataset.splits.test, folder / "t.csv"


def column(rows, name):
    return np.array([float(row[name]) for row in rows])


def test_a_line_is_said_to_be_worse_than_trees_on_a_curve(cli, curve):
    told = cli("results", curve[0].run.folder, "--json").json
    found = told["comparison"]
    assert (found["strongest"], found["verdict"]) == ("gradient boosting", "worse")
    lead = told["rivals"]["gradient boosting"]["rmse"] - told["metrics"]["test"]["rmse"]
    assert found["interval"][0] < found["lead"] == pytest.approx(lead) and found["interval"][1] < 0
    assert "worse than the strongest simple rival, gradient boosting" in told["answer"]
    assert "1,050 training, 900 validation and 1,050 test samples" in told["methods"]


def test_intervals_cover_nine_in_ten_and_r2_is_scikit_learns(cli, curve):
    assessment, y, test, table = curve
    cli("predict", assessment.run.folder, table, "--out", "p.csv")
    predicted, low, high = (
        column(read_csv("p.csv"), n)[test] for n in ("prediction", "lower", "upper")
    )
    scores = assessment.run.report().metrics["test"]
    assert scores["r2"] == pytest.approx(metrics.r2_score(y[test], predicted), abs=1e-5)
    covered = np.mean((low <= y[test]) & (y[test] <= high))
    assert scores["coverage"] == pytest.approx(covered, abs=2e-3) and 0.87 < covered < 0.93
    groups = {row[0]: row for row in assessment.scores_by("site").rows}
    is_west = SITE[test] == "west"
    expected = metrics.root_mean_squared_error(y[test][is_west], predicted[is_west])
    assert groups["west"][1:3] == [str(is_west.sum()), f"{expected:.4g}"]


def test_effects_are_partial_dependence_and_contributions_add_up(curve):
    assessment, _, test, _ = curve
    module = load_network(assessment.run).module

    class Fitted(RegressorMixin, BaseEstimator):
        def __sklearn_is_fitted__(self):
            return True

        def fit(self): ...

        def predict(self, x):
            return module.predict(torch.tensor(x).float()).detach().numpy()[:, 0]

    x = assessment.probed.dataset.fields["features"][test].astype(float)
    expected = partial_dependence(Fitted(), x, [0], grid_resolution=20)
    mean = assessment.effect("a").series[-1]
    np.testing.assert_allclose(mean.x, expected["grid_values"][0], atol=0.01)
    np.testing.assert_allclose(mean.y, expected["average"][0], atol=0.02)
    _, chart = assessment.try_input({"a": "2", "b": "0", "site": "west"})
    others = assessment.results().background["input1"]
    row = np.array([[2, 0, 0, 0, 1]])
    total = Fitted().predict(row)[0] - Fitted().predict(others).mean()
    assert sum(each.x.sum() for each in chart.series) == pytest.approx(total, abs=1e-4)
    assert chart.y.names[0] == "a"


def test_predictions_keep_the_inputs_columns_and_flag_what_training_never_saw(cli, curve):
    rows = [
        ["note", "lower", "a", "b", "site"],
        ["=x", 1, "0.50", 0, "west"],
        ["", 2, 9, 0, "east"],
    ]
    options = "--keep-columns", "--flag-outside"
    cli("predict", curve[0].run.folder, write_csv("new.csv", rows), "--out", "p.csv", *options)
    first, second = read_csv("p.csv")
    assert [first[n] for n in ("note", "input lower", "a", "outside_training")] == [
        "'=x",
        "1",
        "0.50",
        "",
    ]
    assert second["outside_training"] == "a; site" and float(second["lower"]) > 10


def test_the_temperature_is_the_best_on_validation_and_an_export_has_it(cli, tmp_path):
    y = np.where(A + NOISE > 0, "yes", "no")
    run = train(line_through(tmp_path, y, learning_rate=0.004), tmp_path / "run")
    assessment, (calibration,) = reopen(run), run.report().calibration.values()
    dataset = assessment.probed.dataset
    x, truth, (_, validation, test) = *dataset.fields.values(), dataset.splits
    scores = load_network(run).module(torch.tensor(x)).detach().numpy()

    def loss(temperature):
        return metrics.log_loss(truth[validation], softmax(scores[validation] / temperature, 1))

    best = minimize_scalar(loss, bounds=(0.2, 10)).x
    assert calibration.temperature == pytest.approx(best, 0.01) and abs(best - 1) > 0.2
    cli("predict", "run", "t.csv", "--out", "p.csv")
    cli("export", "run", "--format", "onnx", "--out", "m.onnx")
    expected = softmax(scores / calibration.temperature, 1)[:, 1]
    exported = onnxruntime.InferenceSession("m.onnx").run(None, {"input1": x})[0][:, 1]
    np.testing.assert_allclose(
        [column(read_csv("p.csv"), "p_yes"), exported], [expected] * 2, atol=1e-5
    )
    drawn = assessment.results(complete=False).figures["calibration"].series[1]
    reference = calibration_curve(truth[test], expected[test], n_bins=10)
    np.testing.assert_allclose([drawn.y, drawn.x], reference, atol=1e-5)


def test_the_auc_of_many_classes_is_scikit_learns():
    truth, random = np.arange(300) % 30, np.random.default_rng(0)
    shares = softmax(random.integers(0, 3, (300, 30)) + np.eye(30)[truth], 1)
    found = Classified(truth, shares.argmax(1), 30, shares).scores()["auc"]
    assert found == pytest.approx(metrics.roc_auc_score(truth, shares, multi_class="ovr"))


def test_folds_score_each_sample_once_and_noise_scores_at_chance(cli, tmp_path):
    y = np.where(NOISE > 0, "yes", "no")
    save_project(line_through(tmp_path, y, rows=240), Path("p.layerloom"))
    told = cli("cross-validate", "p.layerloom", "--folds", "3", "--out", "run", "--json").json
    rows = read_csv("run/out-of-fold.csv")
    assert [row["actual"] for row in rows] == y[:240].tolist()
    right = np.array([row["actual"] == row["prediction"] for row in rows])
    assert told["metrics"]["cross-validation"]["accuracy"] == pytest.approx(right.mean())
    by_fold = [right[column(rows, "fold") == n].mean() for n in (1, 2, 3)]
    assert [each["accuracy"] for each in told["folds"]] == pytest.approx(by_fold)
    low, high = told["intervals"]["accuracy"]
    assert low < 0.5 < high and told["comparison"]["verdict"] != "better"
    assert "3-fold cross-validation of the 240 samples" in told["methods"]
    cli("threshold", "run", "0.9")
    Path("t.csv").unlink()
    cli("view", "run", "confusion", "--out", "c.csv")
    assert column(read_csv("c.csv"), "value").sum() == 240
    Path("run/cross-validation.npz").unlink()
    told = cli("results", "run", "--json").json
    assert "on 240 samples" in told["answer"] and not told["intervals"]


def test_folds_of_transcripts_and_of_boxes_are_scored_as_one_set():
    said, heard = ["a", "a b", "b", "ab ba", "b a b", "a"], ["a", "a", "b", "b", "", "a a a a"]
    box = np.array([[0.1, 0.1, 0.5, 0.5, 1, 0]])
    true, found = [box] * 6, [box * [1, 1, 1, 1, 0.4, 1]] * 4 + [box[:0]] * 2
    thresholds = np.repeat([0.5, 0.3], 3)  # Only the second fold's lets a box through.

    def scored(rows):
        outcomes = {
            "text": Transcribed.of(said[rows], heard[rows]),
            "boxes": Detected(true[rows], found[rows], 1, thresholds[rows], True),
        }
        return Evaluation(np.arange(6)[rows], 1.0, outcomes)

    folds, whole = pooled([scored(slice(3)), scored(slice(3, 6))]), scored(slice(6))
    weights = np.array([2, 0, 1, 0, 1, 2])
    assert folds.scores(weights) == pytest.approx(whole.scores(weights))
    assert folds.outcomes["boxes"].scores()["f1"] == pytest.approx(2 / 7)


def test_mistakes_out_of_fold_are_spelled_with_their_own_folds_tokens(cli):
    project = with_recipe(load_template("translate-lstm"), epochs=1)
    data = project.data.replace(origin=project.data.origin.replace(samples=90))
    save_project(project.replace(data=data), Path("p.layerloom"))
    cli("cross-validate", "p.layerloom", "--folds", "2", "--out", "run")
    cli("view", "run", "worst", "--out", "worst.csv")
    target, rows = reopen(Run(Path("run"))).probed.session.targets[0], read_csv("worst.csv")
    expected = [target.describe(target.values[int(row["sample"]) - 1]) for row in rows]
    assert rows and [row["true"] for row in rows] == expected


def test_a_forecast_is_not_cut_into_folds(cli):
    cli("new", "p.layerloom", "--template", "forecast")
    assert "order of time" in cli("cross-validate", "p.layerloom", status=1).err


def test_one_test_sample_gives_no_interval_and_no_verdict(cli):
    rows = [[n, n % 7, 3 * n + n % 5, "test" if n == 9 else "train"] for n in range(60)]
    cli("new", "p.layerloom", "--data", write_csv("t.csv", [["a", "b", "y", "split"], *rows]))
    cli("train", "p.layerloom", "--out", "run", "--epochs", 1)
    found = cli("results", "run", "--json").json
    assert "rmse" not in found["intervals"] and found["comparison"]["verdict"] == "unclear"


def test_groups_of_close_numbers_hold_every_sample_under_distinct_titles(tmp_path):
    project = line_through(tmp_path, A, rows=200, epochs=1)
    cells = [["latitude", "b", "y"], *zip(51.5 + A[:200] / 1000, B, NOISE, strict=False)]
    write_csv(tmp_path / "t.csv", cells)
    rows = reopen(train(project, tmp_path / "run")).scores_by("latitude").rows
    assert sum(int(row[1]) for row in rows) == 70
    assert len({row[0] for row in rows}) == 4


def test_runs_on_changed_data_or_from_other_weights_are_not_called_the_same(cli, tmp_path):
    first = train(project := line_through(tmp_path, A, rows=60, epochs=1), tmp_path / "first")
    train(project.replace(start_from=str(first.folder)), tmp_path / "warm")
    train(line_through(tmp_path, B, rows=60, epochs=1), tmp_path / "changed")
    assert "Run: starts from" in cli("compare", "first", "warm").out
    assert "Data: fingerprint" in cli("compare", "first", "changed").out


def test_the_methods_name_a_split_by_scaffold(curve, monkeypatch):
    run = curve[0].run
    encoding = run.encoding()
    by_scaffold = replace(encoding, targets=replace(encoding.targets, method="scaffold"))
    monkeypatch.setattr(type(run), "encoding", lambda _: by_scaffold)
    assert "test samples, by scaffold, keeping" in methods(run, None)

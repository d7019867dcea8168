"""Scores, baselines and result plots against scikit-learn and SciPy, mostly by the command line."""

import json
import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from safetensors import safe_open
from scipy import stats
from sklearn import metrics
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from layerloom.data.loading import load_dataset
from layerloom.inspection.prober import read
from layerloom.project.document import Project
from layerloom.results.trained import load_network
from layerloom.results.without_data import to_try
from layerloom.runtime.fit.splits import epoch_order
from layerloom.scoring import charts
from layerloom.scoring.kinds import classes
from layerloom.training.monitor import Watch
from layerloom.workflows.reviewing import reopen, write_report
from layerloom.workflows.starting import new_project
from layerloom.workflows.templates import load_template
from tests.helpers import chain, conv, data_at, linear, read_csv, train, with_recipe, write_csv

HOSTILE = '=<b>&"yes"</b>'


class Case:
    def __init__(self, folder, target, *layers):
        random = np.random.default_rng(0)
        strong, weak, idle, noise = random.normal(size=(4, 900))
        amount = 3 * strong + weak + 2 * noise
        answer = amount if target == "amount" else np.where(amount > 3, HOSTILE, "0 no")
        rows = [["strong", "weak", "idle", target], *zip(strong, weak, idle, answer, strict=True)]
        self.table = write_csv(folder / "t.csv", rows)
        project = chain(Project(data=data_at(self.table), title=HOSTILE), *layers or [linear()])
        self.run = train(with_recipe(project, epochs=6, learning_rate=0.1), folder / "run")
        dataset = load_dataset(project.data)
        self.x, *_, self.y = [*dataset.fields.values()]
        self.known, self.validation, self.test = dataset.splits
        self.predicted = (
            load_network(self.run).module.predict(torch.tensor(self.x)).detach().numpy()
        )

    def numbers(self, cli, view, series):
        cli("view", self.run.folder, view, "--out", "n.csv", "--force")
        rows = [
            list(row.values())[1:] for row in read_csv("n.csv") if row["series"].endswith(series)
        ]
        return np.array(rows).T


@pytest.fixture(scope="module")
def yes_or_no(tmp_path_factory):
    return Case(tmp_path_factory.mktemp("classes"), "answer")


@pytest.fixture(scope="module")
def amounts(tmp_path_factory):
    return Case(tmp_path_factory.mktemp("amounts"), "amount")


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.integers(2, 5))
def test_class_scores_and_curves_match_scikit_learn_with_ties_and_weights(seed, count):
    random = np.random.default_rng(seed)
    truth, weights = np.arange(40) % count, random.integers(1, 4, 40)
    scores = random.integers(1, 5, (40, count)) + 2 * np.eye(count)[truth] * random.integers(0, 2)
    shares = scores / scores.sum(1, keepdims=True)
    outcome, names = (
        classes.Classified(truth, shares.argmax(1), count, shares),
        list("abcde"[:count]),
    )
    pair, options = (truth, outcome.chosen), {"sample_weight": weights}
    ranked = shares[:, 1] if count == 2 else shares
    assert outcome.scores(weights) == pytest.approx(
        {
            "accuracy": metrics.accuracy_score(*pair, **options),
            "balanced_accuracy": metrics.balanced_accuracy_score(*pair, **options),
            "auc": metrics.roc_auc_score(truth, ranked, multi_class="ovr", **options),
        }
    )
    assert (classes.confusion(outcome, names).heat.values == metrics.confusion_matrix(*pair)).all()
    expected = metrics.precision_recall_fscore_support(*pair, zero_division=np.nan)
    for row, *shown, support in zip(
        charts.per_class(outcome.tally, names).rows, *expected, strict=True
    ):
        assert row[1:] == [*(f"{v:.1%}".replace("nan%", "–") for v in shown), f"{support:.0f}"]
    last = truth == count - 1, shares[:, -1]
    roc, curve = (
        next(each for each in draw(outcome, names).series if each.name == names[-1])
        for draw in (classes.roc, classes.precision_recall)
    )
    np.testing.assert_allclose(
        [roc.x, roc.y], metrics.roc_curve(*last, drop_intermediate=False)[:2]
    )
    precision, recall, _ = metrics.precision_recall_curve(*last)
    np.testing.assert_allclose([curve.x[1:], curve.y[1:]], [recall[-2::-1], precision[-2::-1]])
    assert curve.legend.endswith(f"{metrics.average_precision_score(*last):.3f}")


def test_intervals_and_the_classical_baseline_for_classes(cli, yes_or_no):
    case, found = yes_or_no, cli("results", yes_or_no.run.folder, "--json").json
    truth, shares = case.y[case.test], case.predicted[case.test]
    hits = int((truth == shares.argmax(1)).sum())
    wilson = stats.binomtest(hits, len(truth)).proportion_ci(method="wilson")
    assert found["intervals"]["accuracy"] == pytest.approx(list(wilson))
    area = lambda t, p: stats.mannwhitneyu(p[t == 1], p[t == 0])[0] / t.sum() / (1 - t).sum()  # noqa: E731
    resampled = stats.bootstrap(
        (truth, shares[:, 1]),
        area,
        paired=True,
        n_resamples=500,
        method="percentile",
        random_state=0,
    )
    assert found["intervals"]["auc"] == pytest.approx(
        list(resampled.confidence_interval), abs=0.015
    )
    model = make_pipeline(StandardScaler(), LogisticRegression()).fit(
        case.x[case.known], case.y[case.known]
    )
    expected = model.predict_proba(case.x[case.test])
    area = metrics.roc_auc_score(truth, expected[:, 1])
    assert found["metrics"]["classical"]["auc"] == pytest.approx(area)
    assert found["classical"] == "logistic regression"
    assert found["metrics"]["classical"]["loss"] == pytest.approx(
        metrics.log_loss(truth, expected), 1e-3
    )
    text = cli("results", case.run.folder).out
    assert (
        re.search(r"test +95% interval +baseline +logistic regression", text)
        and "precision" in text
    )


def test_the_results_of_a_regression(cli, amounts):
    case, found = amounts, cli("results", amounts.run.folder, "--json").json
    truth, predicted = case.y[case.test, 0], case.predicted[case.test, 0]
    model = make_pipeline(StandardScaler(), Ridge()).fit(case.x[case.known], case.y[case.known])
    expected = metrics.root_mean_squared_error(truth, model.predict(case.x[case.test]))
    assert found["metrics"]["classical"]["rmse"] == pytest.approx(expected, 1e-4)
    resampled = stats.bootstrap(
        (np.abs(truth - predicted),), np.mean, method="percentile", random_state=0
    )
    assert found["intervals"]["mae"] == pytest.approx(list(resampled.confidence_interval), rel=0.03)
    pairs, residuals = (
        case.numbers(cli, view, "amount").astype(float) for view in ("predicted", "residuals")
    )
    np.testing.assert_allclose(
        [*pairs, residuals[1]], [truth, predicted, truth - predicted], atol=1e-4
    )
    worst = reopen(case.run).figures()["worst"]
    assert list(worst.samples) == case.test[np.argsort(-np.abs(truth - predicted))][:50].tolist()


def test_importance_is_the_rise_in_loss_when_a_column_is_shuffled(cli, amounts):
    rises, names = amounts.numbers(cli, "importance", "rise")
    assert names.tolist() == ["strong", "weak", "idle"]
    rows, predict = epoch_order(amounts.test, 0, 0), load_network(amounts.run).module.predict
    errors = []
    for order in [
        np.arange(len(rows)),
        *(epoch_order(np.arange(len(rows)), 0, n) for n in range(5)),
    ]:
        x = amounts.x[rows]
        x[:, 0] = x[order, 0]
        errors.append(
            metrics.mean_squared_error(amounts.y[rows], predict(torch.tensor(x)).detach())
        )
    expected = (np.mean(errors[1:]) - errors[0]) / amounts.y[amounts.known].var()
    assert float(rises[0]) == pytest.approx(expected, 1e-3)


def test_an_autoencoder_is_compared_with_pca_and_ranks_its_samples(tmp_path, pictures):
    layers = "flatten", linear(3), linear(784), "reshape", ("output", {"target": "image"})
    project = with_recipe(chain(Project(data=data_at(pictures)), *layers), epochs=1)
    assessment, dataset = reopen(train(project, tmp_path / "run")), load_dataset(project.data)
    images, (known, _, test) = np.array(dataset.fields["image"], float), dataset.splits
    flat = images.reshape(len(images), -1)
    pca = PCA(3).fit(flat[known])
    expected = metrics.mean_squared_error(
        flat[test], pca.inverse_transform(pca.transform(flat[test]))
    )
    assert assessment.rivals["PCA with 3 components"].scores()["rmse"] == pytest.approx(
        expected**0.5, 1e-2
    )
    rebuilt = (
        load_network(assessment.run).module.predict(torch.tensor(images[test]).float()).detach()
    )
    errors = np.square(rebuilt.numpy() - images[test]).sum((1, 2, 3))
    assert list(assessment.figures()["worst"].samples) == test[np.argsort(-errors)].tolist()


def test_scores_of_masks_match_scikit_learn(tmp_path):
    project = with_recipe(chain(Project(data=load_template("unet").data), conv("auto")), epochs=2)
    run, dataset = train(project, tmp_path / "run"), load_dataset(project.data)
    images, masks = (each[dataset.splits.test] for each in dataset.fields.values())
    chosen = (
        load_network(run).module.predict(torch.tensor(images).float()).argmax(1).numpy().ravel()
    )
    scores = run.report().metrics["test"]
    assert scores["accuracy"] == pytest.approx(metrics.accuracy_score(masks.ravel(), chosen))
    assert scores["balanced_accuracy"] == pytest.approx(
        metrics.balanced_accuracy_score(masks.ravel(), chosen)
    )


def test_a_threshold_is_chosen_on_validation_and_kept_by_predictions_and_exports(cli, tmp_path):
    case = Case(tmp_path, "answer")
    before, shares = case.run.report(), case.predicted[:, 1]
    cli("threshold", "run")
    chosen = case.run.report().threshold

    def balanced(threshold, rows):
        return metrics.balanced_accuracy_score(case.y[rows], shares[rows] >= threshold)

    best = max(balanced(each, case.validation) for each in shares[case.validation])
    assert balanced(chosen, case.validation) == pytest.approx(best) and chosen < 0.45
    scores = case.run.report().metrics
    assert scores["test"]["balanced_accuracy"] == pytest.approx(balanced(chosen, case.test))
    assert scores["baseline"] == before.metrics["baseline"]
    cli("predict", "run", case.table, "--out", "p.csv")
    assert [row["prediction"] != "0 no" for row in read_csv("p.csv")] == (shares >= chosen).tolist()
    cli("export", "run", "--format", "safetensors", "--out", "m.safetensors")
    with safe_open("m.safetensors", "np") as file:
        assert json.loads(file.metadata()["signature"])["outputs"][0]["threshold"] == chosen
    assert "from 0 to 1, not 7" in cli("threshold", "run", 7, status=1).err
    cli("threshold", "run", "off")
    assert case.run.report() == before
    case.run.write_report(before.replace(status="running"))  # as a kill leaves it
    assert "has not ended" in cli("threshold", "run", status=1).err


def test_trying_several_series_forecasts_past_the_end_of_each_as_predict_does(cli, tmp_path):
    rows = [
        [shop, np.datetime64("2024-01-01") + day, level + np.sin(day)]
        for shop, level in (("north", 10), ("south", 20))
        for day in range(60)
    ]
    table = write_csv(tmp_path / "t.csv", [["shop", "date", "sales"], *rows])
    project = new_project("forecast-lstm", table, ["sales"], "forecast")
    assessment = reopen(train(with_recipe(project, epochs=1), tmp_path / "run"))
    cli("predict", "run", table, "--out", "p.csv")
    expected = {row["id"]: float(row["prediction"]) for row in read_csv("p.csv")}
    (listing,) = assessment.try_input(table)
    assert {shop: float(value) for shop, value in listing.rows} == pytest.approx(expected, 1e-4)
    _, chart = assessment.try_input(write_csv(table, [["shop", "date", "sales"], *rows[:60]]))
    ends = [series.y[-1] for series in chart.series[:2]]
    assert ends == pytest.approx([rows[59][2], expected["north"]], 1e-5)
    assert np.ptp(read(assessment.probed, "forecast", Watch()).series[0].y) < 3  # of one shop


def test_a_view_that_does_not_exist_lists_those_that_do(cli, amounts):
    run = amounts.run.folder
    assert "residuals" in cli("view", run, "roc", status=1).err
    assert "'linear1'" in cli("view", run, "filters", "--node", "nothing", status=1).err
    assert ".png or .csv" in cli("view", run, "loss", "--out", "a.gif", status=1).err
    assert "two classes" in cli("threshold", run, status=1).err
    assert "w ← w − η·gradient" in cli("view", run, "neurons").out


def test_a_figure_is_saved_on_white_at_the_size_and_with_the_words_asked_for(cli, yes_or_no):
    size = "--width", "85", "--height", "60", "--dpi", "254"
    for name in ("a.png", "a.pdf", "a.svg"):
        cli("view", yes_or_no.run.folder, "roc", "--out", name, *size, "--x-label", "$1 or $2")
    image = np.array(Image.open("a.png").convert("RGB"))
    assert image.shape == (600, 850, 3) and (image[0] == 255).all() and image.min() < 60
    box = re.search(rb"/MediaBox \[ 0 0 ([\d.]+)", Path("a.pdf").read_bytes())
    assert float(box[1]) == pytest.approx(85 / 25.4 * 72)
    assert "$1 or $2" in "".join(ElementTree.parse("a.svg").getroot().itertext())
    assert (
        "from 30 to 500" in cli("view", yes_or_no.run.folder, "roc", "--width", "0", status=1).err
    )


def test_users_text_stays_text_in_svg_csv_and_the_report(cli, yes_or_no, tmp_path):
    cli("view", yes_or_no.run.folder, "roc", "--out", "roc.svg")
    assert HOSTILE in "".join(ElementTree.parse("roc.svg").getroot().itertext())
    assert f"'{HOSTILE}" in yes_or_no.numbers(cli, "confusion", "samples")[0]
    write_report(yes_or_no.run, tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert "<b>" not in page and "<script" not in page and str(yes_or_no.table.parent) not in page
    assert all(e.startswith(("data:", "#")) for e in re.findall(r'(?:src|href)="([^"]*)', page))
    drawings = [ElementTree.fromstring(each) for each in re.findall(r"(?s)<svg.*?</svg>", page)]
    titles = {"".join(each[0].itertext()) for each in drawings}
    assert titles >= {HOSTILE, "Loss", "Confusion matrix", "ROC", "Permutation importance"}
    assert "linear1" in "".join(drawings[0].itertext())
    auc = yes_or_no.run.report().metrics["test"]["auc"]
    for words in ("t.csv", "Learning rate", torch.__version__, f"{auc:.4g}", "logistic regression"):
        assert words in page


def test_results_outlast_their_data_and_changed_rows_are_not_scored(cli, tmp_path):
    case = Case(tmp_path, "amount")
    lines = case.table.read_text(encoding="utf-8").splitlines()
    lines[1 + case.test[0]] = "0.5," + lines[1 + case.test[0]].partition(",")[2]
    case.table.write_text("\n".join(lines), encoding="utf-8")
    told = cli("results", "run", "--json")
    assert "data has changed" in told.err and "rivals" not in told.json
    assert told.json["metrics"] == case.run.report().metrics and told.json["intervals"]["rmse"]
    case.table.unlink()
    assert len(case.numbers(cli, "predicted", "amount")[0]) == len(case.test)
    model = to_try(case.run)
    assert [each.name for each in model.prompt().blanks] == ["strong", "weak", "idle"]
    table, _ = model.try_input(
        dict(zip(["strong", "weak", "idle"], map(str, case.x[0]), strict=True))
    )
    assert float(table.rows[0][1].replace("−", "-")) == pytest.approx(case.predicted[0, 0], 1e-3)
    write_report(case.run, tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert "Some plots are left out" in page and "RMSE" in page and page.count("<svg") > 3

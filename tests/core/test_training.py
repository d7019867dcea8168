import copy
import time
from contextlib import closing
from functools import partial

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from safetensors.torch import load_file
from sklearn import metrics
from sklearn.dummy import DummyClassifier, DummyRegressor
from torch.optim import lr_scheduler

from layerloom.data.loading import load_dataset
from layerloom.inspection.prober import PROBES
from layerloom.project.data_settings import Split
from layerloom.project.document import Project
from layerloom.project.recipe import Recipe
from layerloom.results.trained import load_network
from layerloom.runs.folder import Run
from layerloom.runtime.base.errors import UserError
from layerloom.runtime.fit.optimisers import Optimiser
from layerloom.runtime.fit.schedules import Schedule
from layerloom.runtime.fit.splits import batch_sizes, epoch_order
from layerloom.runtime.model.calling import use_channels_last
from layerloom.storage.project_file import save_project
from layerloom.training.fast.fused import FusedOptimiser
from layerloom.training.monitor import Monitor, Watch
from layerloom.training.network import build_network
from layerloom.workflows.starting import new_project
from layerloom.workflows.templates import load_template
from layerloom.workflows.worker import Worker
from tests.helpers import chain, conv, data_at, linear, plants, train, with_recipe, write_csv

DEVICES = [
    "cpu",
    pytest.param(
        "cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA GPU")
    ),
    pytest.param(
        "mps", marks=pytest.mark.skipif(not torch.mps.is_available(), reason="no Apple GPU")
    ),
]


def random_cnn(pictures, **recipe):
    """Every part of it would show a probe that touched the random state or the statistics."""
    layers = [
        "gaussian_noise",
        conv(4),
        "batch_norm",
        "relu",
        "max_pool",
        "dropout",
        "flatten",
        linear(),
    ]
    return with_recipe(chain(Project(data=data_at(pictures)), *layers), batch_size=16, **recipe)


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(
    ("recipe", "reference"),
    [
        ({"optimiser": "adamw"}, torch.optim.AdamW),
        ({"optimiser": "adam"}, torch.optim.Adam),
        ({"optimiser": "adagrad"}, torch.optim.Adagrad),
        ({"optimiser": "rmsprop"}, torch.optim.RMSprop),
        ({"optimiser": "sgd", "momentum": 0}, torch.optim.SGD),
        ({"optimiser": "sgd"}, partial(torch.optim.SGD, momentum=0.9)),
        (
            {"optimiser": "sgd", "nesterov": True},
            partial(torch.optim.SGD, momentum=0.9, nesterov=True),
        ),
        ({"optimiser": "sgd", "momentum": 0, "l1_penalty": 0.5}, torch.optim.SGD),
        ({"optimiser": "sgd", "momentum": 0, "clip_gradients": 0.01}, torch.optim.SGD),
    ],
)
@pytest.mark.parametrize("kind", [FusedOptimiser, Optimiser])
def test_optimisers_match_torch_optim(device, kind, recipe, reference):
    recipe = Recipe(weight_decay=0.1, **recipe)
    torch.manual_seed(0)
    ours = torch.nn.Sequential(torch.nn.Conv2d(3, 4, 3), torch.nn.Conv2d(4, 2, 1)).to(device)
    theirs = copy.deepcopy(ours)
    use_channels_last(ours)
    optimiser = kind(ours.parameters(), dict(recipe))
    optimiser.rate.fill_(0.01)
    expected = reference(theirs.parameters(), lr=0.01, weight_decay=0.1)
    for batch in torch.randn(6, 5, 3, 8, 8, device=device):
        optimiser.minimise(ours(batch).square().mean())
        expected.zero_grad()
        penalty = recipe.l1_penalty * sum(layer.weight.abs().sum() for layer in theirs)
        (theirs(batch).square().mean() + penalty).backward()
        torch.nn.utils.clip_grad_norm_(theirs.parameters(), recipe.clip_gradients or 1e9)
        expected.step()
    torch.testing.assert_close(
        ours.state_dict(), theirs.state_dict(), atol=1e-5 if device == "cpu" else 2e-3, rtol=0
    )


@pytest.mark.parametrize(
    ("kind", "reference"),
    [
        ("cosine", partial(lr_scheduler.CosineAnnealingLR, T_max=1000)),
        ("step", partial(lr_scheduler.MultiStepLR, milestones=[500, 750])),
        ("one-cycle", partial(lr_scheduler.OneCycleLR, max_lr=1, total_steps=1000, pct_start=0.25)),
        ("plateau", partial(lr_scheduler.ReduceLROnPlateau, factor=0.5, patience=2, threshold=0)),
    ],
)
def test_schedules_match_torch(kind, reference):
    schedule = Schedule(dict(Recipe(schedule=kind, learning_rate=1)), 1000)
    optimiser = torch.optim.SGD([torch.zeros(1)], lr=1)
    expected = reference(optimiser)
    for step, loss in enumerate(np.random.default_rng(0).random(999)):
        assert schedule.rate(step) == pytest.approx(optimiser.param_groups[0]["lr"], abs=0.01)
        schedule.improves(loss)
        optimiser.step()
        expected.step(*[loss] * (kind == "plateau"))


def test_early_stopping_ends_a_run_unless_epochs_are_given(cli, tmp_path, plants_csv):
    project = with_recipe(
        new_project(None, plants_csv, ["soil"]), epochs=99, patience=4, batch_size="all"
    )
    save_project(project, tmp_path / "p.layerloom")
    result = cli("train", "p.layerloom", "--json").json
    assert result["status"] == "finished"
    assert result["epochs"] == result["best_epoch"] + 4 < 99
    assert Run(tmp_path / result["run"]).history()[-1].step == result["epochs"]
    assert cli("train", "p.layerloom", "--json", "--epochs", 99).json["epochs"] == 99


def test_frozen_layers_keep_their_weights_and_statistics(tmp_path, pictures):
    layers = [conv(4, frozen=True), ("batch_norm", {"frozen": True}), "flatten", linear()]
    project = with_recipe(chain(Project(data=data_at(pictures)), *layers), epochs=2)
    monitor = Monitor()
    monitor.watch = Watch(frozenset(PROBES))
    after = load_file(train(project, tmp_path / "run", monitor=monitor).weights_path)
    before = build_network(project, load_dataset(project.data)).module.state_dict()
    assert {name for name in after if not after[name].equal(before[name])} == {
        "linear1.weight",
        "linear1.bias",
    }
    assert monitor.readings["gradients"].y.names == ("linear1",)
    unwatched = load_file(train(project, tmp_path / "unwatched").weights_path)
    torch.testing.assert_close(after, unwatched, atol=0, rtol=0)


@pytest.mark.parametrize("device", DEVICES)
def test_the_loop_matches_one_written_by_hand(tmp_path, plants_csv, device):
    project = chain(Project(data=data_at(plants_csv)), linear(8), "tanh", linear())
    project = with_recipe(project, epochs=5, batch_size=16, schedule="constant", seed=3)
    run = train(project, tmp_path / "run", device)

    dataset = load_dataset(project.data)
    x, y = (torch.from_numpy(values) for values in dataset.fields.values())
    known = x[dataset.splits.train]
    is_number = torch.tensor([1, 1, 0, 0, 0, 1]).bool()
    x = torch.where(is_number, (x - known.mean(0)) / known.std(0, correction=0), x)
    torch.manual_seed(3)
    model = torch.nn.Sequential(torch.nn.Linear(6, 8), torch.nn.Tanh(), torch.nn.Linear(8, 3))
    optimiser = torch.optim.AdamW(model.parameters(), lr=0.005)
    losses = []
    for epoch in range(5):
        for rows in torch.from_numpy(epoch_order(dataset.splits.train, 3, epoch)).split(16):
            optimiser.zero_grad()
            (loss := F.cross_entropy(model(x[rows]), y[rows])).backward()
            optimiser.step()
            losses.append(loss.item())
    found = [record.scores["loss"] for record in run.history() if record.part == "steps"]
    assert found == pytest.approx(losses, abs=1e-4)


@pytest.mark.parametrize("device", DEVICES)
def test_watching_and_pausing_change_nothing(tmp_path, pictures, device):
    project = random_cnn(pictures, epochs=40)
    alone = load_file(train(project, tmp_path / "alone", device).weights_path)
    monitor = Monitor()
    monitor.watch = Watch(frozenset(PROBES))
    monitor.pause()
    paths = frozenset(project.graph.by_id())
    with closing(Worker()) as worker:
        job = worker.train(project, tmp_path / "watched", device, monitor)
        wait_until(lambda: len(monitor.readings) == len(PROBES))
        monitor.watch = Watch(frozenset(PROBES), "norm1", sample=3)
        wait_until(lambda: monitor.readings["feature-maps"].title.endswith("norm1"))
        assert monitor.progress.step == 0
        for step in (1, 2):
            monitor.step()
            wait_until(lambda step=step: monitor.progress.step == step)
        monitor.pace = 50
        monitor.resume()
        wait_until(lambda: monitor.progress.step > 5)
        monitor.pace = None
        while not job.done():
            monitor.watch = Watch(
                frozenset(PROBES), "dropout1", monitor.watch.sample + 1, None, paths
            )
            time.sleep(0.05)
    tolerance = 0 if device == "cpu" else 1e-5
    torch.testing.assert_close(load_file(job.result().weights_path), alone, atol=tolerance, rtol=0)


def test_another_seed_gives_other_weights(tmp_path, pictures):
    runs = [
        train(random_cnn(pictures, epochs=1, seed=seed), tmp_path / str(seed)) for seed in (0, 1)
    ]
    assert runs[0].weights_path.read_bytes() != runs[1].weights_path.read_bytes()


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("target", ["soil", "weight"])
def test_scores_and_baselines_match_scikit_learn(tmp_path, plants_csv, target, device):
    project = new_project("tabular-mlp", plants_csv, [target])
    run = train(project, tmp_path / "run", device)
    dataset = load_dataset(project.data)
    (x, y), (known, _, test) = dataset.fields.values(), dataset.splits
    result = load_network(run).module.predict(torch.from_numpy(x[test])).detach().numpy()
    scores = run.report().metrics
    if target == "soil":
        guess = DummyClassifier().fit(x[known], y[known]).predict_proba(x[test])
        for part, found in (("test", result), ("baseline", guess)):
            expected = {
                "loss": metrics.log_loss(y[test], found),
                "accuracy": metrics.accuracy_score(y[test], found.argmax(1)),
                "balanced_accuracy": metrics.balanced_accuracy_score(y[test], found.argmax(1)),
                "auc": metrics.roc_auc_score(y[test], found, multi_class="ovr"),
            }
            assert scores[part] == pytest.approx(expected, rel=1e-4)
    else:
        guess = DummyRegressor().fit(x[known], y[known]).predict(x[test])
        for part, found in (("test", result), ("baseline", guess)):
            assert scores[part]["rmse"] == pytest.approx(
                metrics.root_mean_squared_error(y[test], found), rel=1e-3
            )
            assert scores[part]["mae"] == pytest.approx(
                metrics.mean_absolute_error(y[test], found), rel=1e-3
            )
        assert scores["test"]["rmse"] < scores["baseline"]["rmse"] / 3


def test_the_run_keeps_the_best_epoch_and_not_the_last(tmp_path, plants_csv):
    run = train(
        with_recipe(new_project("tabular-mlp", plants_csv, ["soil"]), epochs=150), tmp_path / "run"
    )
    history = [record for record in run.history() if record.part == "validation"]
    best = min(history, key=lambda record: record.scores["loss"])
    assert len(history) == 150
    assert run.report().best_epoch == best.epoch < 100
    assert run.report().metrics["validation"].items() >= best.scores.items()


def test_imbalanced_labels_lead_with_balanced_accuracy(cli, tmp_path, plants_csv):
    rows = [[*row[:2], "rare" if index % 6 == 1 else "usual"] for index, row in enumerate(plants())]
    rows[0][2] = "kind"
    for path, lead in ((write_csv(tmp_path / "t.csv", rows), "balanced "), (plants_csv, "")):
        cli("new", "p.layerloom", "--data", path, "--target", "kind", "--force")
        assert f"\nTest {lead}accuracy " in cli("train", "p.layerloom", "--epochs", 1).out


def test_an_unexpected_error_marks_the_run_as_failed(tmp_path, monkeypatch):
    monkeypatch.setattr(Optimiser, "minimise", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        train(load_template("xor"), tmp_path / "run")
    report = Run.open(tmp_path / "run").report()
    assert report.status == "failed" and "ZeroDivisionError" in report.message


def test_stopping_keeps_usable_weights(tmp_path, pictures):
    monitor = Monitor()
    monitor.stop()
    run = train(random_cnn(pictures, epochs=1000), tmp_path / "run", monitor=monitor)
    assert (run.report().status, run.report().epochs) == ("stopped", 0)
    assert load_network(run).module.predict(
        torch.zeros(1, 1, 28, 28)
    ).sum().item() == pytest.approx(1)


def test_a_loss_that_blows_up_says_what_to_change(tmp_path, plants_csv):
    project = with_recipe(
        new_project("tabular-mlp", plants_csv, ["weight"]), optimiser="sgd", learning_rate=100
    )
    with pytest.raises(UserError, match="learning rate of 100 is probably too high"):
        train(project, tmp_path / "run")
    assert Run.open(tmp_path / "run").report().status == "failed"


def test_no_split_is_labelled_as_training_scores_with_a_lone_last_row_and_a_constant_column(
    tmp_path,
):
    rows = [[*row[:2], 7, row[4]] for row in plants(33)]
    data = data_at(write_csv(tmp_path / "t.csv", rows), split=Split(validation=0, test=0))
    project = chain(Project(data=data), linear(8), "batch_norm", "relu", linear())
    scores = (
        train(with_recipe(project, batch_size=32, epochs=300), tmp_path / "run").report().metrics
    )
    assert list(scores) == ["train", "baseline"]
    assert scores["train"]["accuracy"] > 0.9


@pytest.mark.parametrize(("count", "sizes"), [(1, [1]), (8, [4, 4]), (9, [4, 5]), (10, [4, 4, 2])])
def test_every_sample_is_in_one_batch(count, sizes):
    assert batch_sizes(count, 4) == sizes


def test_a_history_cut_by_a_crash_still_reads(tmp_path):
    run = train(with_recipe(load_template("xor"), epochs=2), tmp_path / "run")
    whole = run.history()
    run.history_path.write_bytes(run.history_path.read_bytes()[:-9])
    assert run.history() == whole[:-1]

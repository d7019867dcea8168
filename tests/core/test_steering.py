"""Changing a run as it goes, going on with it, and looking back over several."""

import math
import time
from contextlib import closing
from itertools import pairwise

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from safetensors.torch import load_file

from layerloom.data.loading import load_dataset
from layerloom.project import edits
from layerloom.project.document import Project
from layerloom.results.history_charts import Look, history_chart
from layerloom.runs.curves import Curves
from layerloom.runs.folder import Run
from layerloom.runs.history import Record
from layerloom.runtime.base.errors import UserError
from layerloom.runtime.fit.schedules import Schedule
from layerloom.runtime.fit.splits import epoch_order
from layerloom.storage.project_file import save_project
from layerloom.training.monitor import Monitor, Watch
from layerloom.training.network import build_network
from layerloom.workflows.templates import load_template
from layerloom.workflows.worker import Worker
from tests.core.test_training import wait_until
from tests.helpers import chain, linear, train, with_recipe

PLAIN = {"optimiser": "sgd", "momentum": 0, "weight_decay": 0, "schedule": "constant"}


def xor(**recipe):
    return with_recipe(load_template("xor"), **recipe)


@pytest.mark.parametrize("recipe", [PLAIN, {"schedule": "constant", "clip_gradients": 0.1}])
def test_a_step_makes_exactly_the_update_that_was_shown_at_the_rate_that_was_set(tmp_path, recipe):
    monitor, seen = Monitor(), []
    monitor.watch = Watch(frozenset(["neurons"]))
    monitor.pause()
    with closing(Worker()) as worker:
        job = worker.train(
            xor(epochs=2, learning_rate=0.5, **recipe), tmp_path / "run", "cpu", monitor
        )
        for step, rate in enumerate([0.5, 0.125, 0.125]):
            wait_until(lambda step=step: monitor.progress and monitor.progress.step == step)
            monitor.learning_rate = rate

            def is_shown(step=step, rate=rate):
                walk = getattr(monitor.readings.get("neurons"), "walk", None)
                is_new = walk and not (seen and np.array_equal(walk.inputs, seen[-1].inputs))
                return is_new and walk.rate == rate and monitor.progress.step == step

            wait_until(is_shown)
            seen.append(monitor.readings["neurons"].walk)
            monitor.step()
        monitor.resume()
        run = job.result()
    for before, after in pairwise(seen):
        for index, layer in enumerate(after.layers):
            np.testing.assert_allclose(layer.weights, before.layers[index].updated, atol=1e-6)
    ((epoch, rate),) = run.report().rate_changes
    assert (round(epoch * 14), rate) == (1, 0.125)
    assert [r.scores["rate"] for r in run.history() if r.part == "steps"] == [0.5] + [0.125] * 27
    assert (epoch, "rate changed", 3) in history_chart(
        "loss", Curves(run.records()), 2, Look()
    ).marks


def test_slowing_down_holds_the_pace_and_is_not_counted_as_training_time(tmp_path):
    monitor, started = Monitor(), time.monotonic()
    monitor.pace = 25
    run = train(xor(epochs=1), tmp_path / "run", monitor=monitor)
    assert time.monotonic() - started - run.report().seconds >= 0.3


def test_more_epochs_go_on_from_the_last_weights_and_keep_the_best(cli, tmp_path):
    project = xor(learning_rate=3, **PLAIN)
    save_project(project, tmp_path / "p.layerloom")
    whole, first = (cli("train", "p.layerloom", "--epochs", n, "--json").json for n in (12, 9))
    kept = (tmp_path / first["run"] / "weights.safetensors").read_bytes()
    more = cli("continue", first["run"], "--epochs", 3, "--json").json
    assert (more["epochs"], more["continues"]) == (12, "run-2")
    assert (tmp_path / first["run"] / "weights.safetensors").read_bytes() == kept
    runs = [Run(tmp_path / each["run"]) for each in (whole, more)]
    assert runs[0].weights_path.read_bytes() == runs[1].weights_path.read_bytes()
    assert more["best_epoch"] == whole["best_epoch"]
    expected, found = ([r for r in run.history() if r.part == "validation"] for run in runs)
    assert found == expected
    worse = cli("continue", more["run"], "--epochs", 1, "--learning-rate", 90, "--json").json
    assert worse["metrics"] == more["metrics"]
    last = load_file(Run(tmp_path / worse["run"]).last_path)
    assert not last["weights/linear1.weight"].equal(
        load_file(runs[1].weights_path)["linear1.weight"]
    )


def test_more_epochs_keep_the_optimisers_moments_and_the_random_state(cli, tmp_path):
    project = chain(Project(data=xor().data), linear(8), "tanh", "dropout", linear())
    save_project(with_recipe(project, schedule="constant"), tmp_path / "p.layerloom")
    whole, first = (cli("train", "p.layerloom", "--epochs", n, "--json").json for n in (6, 4))
    more = cli("continue", first["run"], "--epochs", 2, "--json").json
    expected, found = (Run(tmp_path / each["run"]) for each in (whole, more))
    assert found.last_path.read_bytes() == expected.last_path.read_bytes()


def test_the_rate_finder_matches_a_loop_by_hand_and_suggests_a_rate_that_learns(cli, tmp_path):
    project = xor(**PLAIN)
    save_project(project, tmp_path / "p.layerloom")
    found, dataset = (
        cli("find-rate", "p.layerloom", "--json", "--out", "c.svg").json,
        load_dataset(project.data),
    )
    module, (x, y) = (
        build_network(project, dataset).module,
        map(torch.tensor, dataset.fields.values()),
    )
    batches = (
        b for n in range(9) for b in torch.tensor(epoch_order(dataset.splits.train, 0, n)).split(32)
    )
    losses = []
    for rate, rows in zip(found["rates"][:90], batches, strict=False):
        module.zero_grad()
        (loss := F.cross_entropy(module(x[rows]), y[rows])).backward()
        torch.optim.SGD(module.parameters(), rate).step()
        losses.append(loss.item())
    assert found["losses"][89] == pytest.approx(
        np.average(losses, weights=0.8 ** -np.arange(90)), 1e-4
    )
    result = cli(
        "train", "p.layerloom", "--learning-rate", found["suggested"], "--epochs", 20, "--json"
    )
    assert result.json["metrics"]["test"]["accuracy"] > 0.95


def test_the_best_epoch_can_follow_the_score_with_ties_going_to_the_loss(tmp_path):
    project = with_recipe(edits.as_variant(load_template("overfitting"), "No remedy"), epochs=30)
    run = train(with_recipe(project, best_by="accuracy"), tmp_path / "run")
    history = [record for record in run.history() if record.part == "validation"]
    best = max(history, key=lambda record: (record.scores["accuracy"], -record.scores["loss"]))
    assert run.report().best_epoch == best.epoch == Curves(run.records()).best_epoch
    assert best != min(history, key=lambda record: record.scores["loss"])
    assert not Schedule(dict(run.project().recipe), 1).improves(math.nan, 1.0)


def test_runs_are_listed_renamed_and_compared(cli, tmp_path):
    first = xor(epochs=1)
    second = edits.dissolve(
        edits.set_settings(with_recipe(first, seed=4), "linear1", {"units": 3}), "tanh1"
    )
    save_project(first, tmp_path / "p.layerloom")
    runs = [train(each, tmp_path / "p.runs" / name) for name, each in (("a", first), ("b", second))]
    rows = [
        line.split("  ")[0] for line in cli("compare", *(r.folder for r in runs)).out.splitlines()
    ]
    assert rows[1:] == ["linear1: units", "tanh1", "linear2: fed by", "Training: seed"]
    for name, cause in (
        ("b", "already"),
        ("../c", "cannot name"),
        ("", "cannot name"),
        ("c.", "cannot"),
    ):
        with pytest.raises(UserError, match=cause):
            runs[0].renamed(name)
    runs[0].renamed("wide é")
    listed = cli("runs", "p.layerloom", "--json").json
    assert [each["name"] for each in listed] == ["b", "wide é"]
    assert listed[0]["score"] == runs[1].report().metrics["test"]["accuracy"]


def test_a_long_history_keeps_its_means_and_its_spikes_in_bounded_room():
    losses = np.random.default_rng(0).random(2**15)
    losses[12345] = 99
    curves = Curves(Record("steps", n, n, {"loss": loss}) for n, loss in enumerate(losses.tolist()))
    trace = curves.parts["steps"]["loss"]
    np.testing.assert_allclose(trace.values, losses.reshape(512, -1).mean(axis=1))
    assert trace.extremes()[1].max() == 99 and trace.last == losses[-1]

"""Folds and trials on several cores."""

import os
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

import psutil
import pytest

from layerloom.experiments.folder import Sweep
from layerloom.runs.folder import Run
from layerloom.storage.project_file import save_project
from layerloom.training import devices
from layerloom.training.monitor import Monitor
from layerloom.workflows import cross_validating, training
from layerloom.workflows.side_processes import side_processes
from layerloom.workflows.starting import new_project
from tests.helpers import train, with_recipe
from tests.processes import start, wait_for


@pytest.fixture
def project(tmp_path, plants_csv):
    made = with_recipe(new_project("tabular-mlp", plants_csv, ["kind"]), epochs=3)
    save_project(made, tmp_path / "p.layerloom")
    return made


@pytest.mark.parametrize("options", [["--trials", 8], ["--trials", 6, "--prune"]])
def test_a_sweep_gives_the_same_on_any_number_of_cores(cli, project, monkeypatch, options):
    found = []
    for cores in (1, 3):
        monkeypatch.setattr(devices, "CORES", cores)
        words = "--set", "learning_rate=0.0001..0.1", "--out", cores, "--json", *options
        told = cli("sweep", "p.layerloom", *words)
        trials, sweep = told.json["trials"], Sweep(Path(str(cores)))
        assert told.err.count("Trial ") == len(trials)
        found.append([trials, [sweep.run(t["number"]).weights_path.read_bytes() for t in trials]])
    assert found[0] == found[1]


@pytest.mark.skipif(not psutil.LINUX, reason="Only a fork inherits the patches.")
@pytest.mark.parametrize("others_die", [False, True])
def test_folds_are_the_same_whoever_scores_them(cli, project, monkeypatch, tmp_path, others_die):
    monkeypatch.setattr(devices, "CORES", 1)
    alone = cli("cross-validate", "p.layerloom", "--folds", 3, "--out", "alone", "--json").json
    monkeypatch.setattr(devices, "CORES", 2)
    first, original = os.getpid(), cross_validating.train

    def noting(*arguments):
        (tmp_path / f"{os.getpid()}.trainer").touch()
        return os._exit(1) if others_die and os.getpid() != first else original(*arguments)

    monkeypatch.setattr(cross_validating, "train", noting)
    shared = cli("cross-validate", "p.layerloom", "--folds", 3, "--out", "shared", "--json").json
    assert len(list(tmp_path.glob("*.trainer"))) == 2
    assert all(alone[key] == shared[key] for key in ("metrics", "folds", "intervals", "answer"))
    for name in ("out-of-fold.csv", Run(Path()).weights_path.name):
        assert Path("alone", name).read_bytes() == Path("shared", name).read_bytes()


def test_a_process_that_starts_afresh_trains_the_same_weights(project, tmp_path):
    job = partial(training.train, project, tmp_path / "there", "cpu")
    with side_processes(job, 1, Monitor(), may_fork=False) as others:
        here = train(project, tmp_path / "here")
        others.wait_while(lambda: True)
    assert Run(tmp_path / "there").weights_path.read_bytes() == here.weights_path.read_bytes()


@pytest.mark.skipif((psutil.cpu_count(logical=False) or 1) < 2, reason="It needs two cores.")
@pytest.mark.parametrize("ending", ["terminate", "kill"])
def test_nothing_is_left_running(project, tmp_path, monkeypatch, ending):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    sweep = Sweep(tmp_path / "s")
    words = "--seeds", 4, "--epochs", 100_000, "--device", "cpu", "--out", sweep.folder
    process = start("sweep", tmp_path / "p.layerloom", *words)
    try:
        wait_for(lambda: sweep.run(2).checkpoint_paths(), process)
        (other,) = psutil.Process(process.pid).children()
    finally:
        getattr(process, ending)()
        process.wait()
    with suppress(psutil.NoSuchProcess):
        deadline = time.monotonic() + 20
        while other.status() != psutil.STATUS_ZOMBIE:
            assert time.monotonic() < deadline
            time.sleep(0.01)
    assert all(sweep.run(number).report().can_resume for number in (1, 2))

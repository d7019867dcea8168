"""Runs that are stopped, killed or damaged go on to the very same weights."""

import errno
import json
import os
import random
import shutil
import signal
import sys
from pathlib import Path

import psutil
import pytest
import torch
from safetensors.torch import load_file

from layerloom.project.locks import LOCK, try_lock
from layerloom.runs.claims import reserved
from layerloom.runs.folder import Run
from layerloom.runtime.base import progress
from layerloom.runtime.base.errors import UserError
from layerloom.runtime.fit.optimisers import Optimiser
from layerloom.storage.project_file import load_project, save_project
from layerloom.training.checkpoints import Checkpoint
from layerloom.workflows import memory, sessions
from layerloom.workflows.starting import new_project
from layerloom.workflows.templates import load_template
from tests.helpers import ROOT, chain, linear, plants, train, with_recipe, write_csv
from tests.processes import (
    Stopper,
    fragile_project,
    kill_a_rank,
    outcome,
    resume_and_kill,
    torchrun,
)

posix = pytest.mark.skipif(sys.platform == "win32", reason="it needs POSIX signals")
linux = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has such limits")


@pytest.fixture
def project(tmp_path, plants_csv):
    made = new_project("tabular-mlp", plants_csv, ["soil"])
    made = chain(
        made.replace(graph=type(made.graph)()), linear(8), "batch_norm", "dropout", linear()
    )
    made = with_recipe(made, epochs=12, batch_size=16, schedule="plateau", learning_rate=0.05)
    save_project(made, tmp_path / "p.layerloom")
    return made


@pytest.mark.parametrize("steps", [0, 4, 22])
def test_a_stopped_run_resumes_to_the_same_weights_and_history(cli, tmp_path, project, steps):
    whole = train(project, tmp_path / "whole")
    part = train(project, tmp_path / "p.runs" / "run-1", monitor=Stopper(steps))
    assert part.report().status == "stopped"
    for other in (["--seed", 5], ["--start-from", "whole"]):
        assert "keeps its settings" in cli("train", "p.layerloom", "--resume", *other, status=1).err
    assert cli("train", "p.layerloom", "--resume", "--json").json["epochs"] == 12
    assert outcome(part) == outcome(whole)
    assert part.checkpoint_paths() == []
    assert "already finished" in cli("train", "p.layerloom", "--resume").err


def test_a_damaged_checkpoint_gives_way_to_the_one_before(cli, tmp_path, project, monkeypatch):
    monkeypatch.setenv("LAYERLOOM_CHECKPOINT_SECONDS", "0")
    run = train(project, tmp_path / "run", monitor=Stopper(22))
    monkeypatch.delenv("LAYERLOOM_CHECKPOINT_SECONDS")
    newest, before = run.checkpoint_paths()
    sound, content = before.read_bytes(), bytearray(newest.read_bytes())
    assert "optimiser/1" in load_file(newest)
    content[len(content) * 2 // 3] ^= 1
    newest.write_bytes(content)
    before.write_bytes(sound[:100])
    resume = ("train", "p.layerloom", "--out", "run", "--resume")
    assert "Every checkpoint" in cli(*resume, status=1).err
    before.write_bytes(sound)
    assert "resumes from the one before" in cli(*resume).err
    assert outcome(run) == outcome(train(project, tmp_path / "whole"))


def test_resuming_notices_changed_data_and_follows_moved_data(cli, tmp_path, project, plants_csv):
    run, rows = train(project, tmp_path / "run", monitor=Stopper(6)), plants()
    rows[5][1] += 0.01
    write_csv(plants_csv, rows)
    resume = ("train", "p.layerloom", "--out", "run", "--resume")
    assert "The data has changed" in cli(*resume, status=1).err
    plants_csv.unlink()
    origin = project.data.origin.replace(path=str(write_csv(tmp_path / "moved.csv", plants())))
    save_project(project.replace(data=project.data.replace(origin=origin)), Path("p.layerloom"))
    cli(*resume)
    assert run.report().status == "finished"
    rows = plants()
    write_csv(tmp_path / "moved.csv", [rows[0], *rows[:0:-1]])  # Test rows would now train.
    assert "The data has changed" in cli("continue", "run", "--epochs", 1, status=1).err


def test_a_full_disk_is_named_and_the_run_resumes(cli, tmp_path, project, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(UserError, match=r"checkpoint.*No space"):
        patch.setattr(Checkpoint, "to_bytes", full)
        train(project, tmp_path / "run", monitor=Stopper(6))
    cli("train", "p.layerloom", "--out", "run", "--resume")
    assert outcome(Run(tmp_path / "run")) == outcome(train(project, tmp_path / "whole"))


def test_the_copy_of_a_read_only_run_can_be_written(tmp_path):
    shutil.copytree(ROOT / "tests/fixtures/format-1/plants.runs/finished", tmp_path / "run")
    for each in (*(tmp_path / "run").iterdir(), tmp_path / "run"):
        each.chmod(0o555)
    copy = Run(tmp_path / "run").copied_into(tmp_path / "mine.runs")
    assert all(each.stat().st_mode & 0o200 for each in (copy.folder, *copy.folder.iterdir()))


def test_checkpoints_that_cannot_be_removed_do_not_fail_the_run(tmp_path, project, monkeypatch):
    def unlink(path, missing_ok=False, unlink=Path.unlink):
        if path.name.startswith("checkpoint"):  # as on Windows, while a scanner has it open
            raise PermissionError(13, "It is being used by another process", str(path))
        unlink(path, missing_ok)

    monkeypatch.setattr(Path, "unlink", unlink)
    monkeypatch.setenv("LAYERLOOM_CHECKPOINT_SECONDS", "0")
    run = train(project, tmp_path / "run")
    assert run.report().status == "finished" and len(run.checkpoint_paths()) > 2


def test_a_run_has_one_writer(cli, tmp_path, project):
    run = train(project, tmp_path / "run", monitor=Stopper(6))
    run.write_report(run.report().replace(status="running"))
    lock = try_lock(run.folder / LOCK)
    assert run.report().status == "running"
    assert (
        "Another process" in cli("train", "p.layerloom", "--out", "run", "--resume", status=1).err
    )
    with pytest.raises(UserError, match="Another process"):
        run.delete()
    assert "Another process" in cli("pack", "p.layerloom", "--run", "run", status=1).err
    lock.release()
    assert run.report().status == "interrupted"


def test_a_network_too_large_for_memory_is_refused_by_name(cli, tmp_path, project):
    layers = linear(1_000_000), *[linear(900), linear(1_000_000)] * 400, linear()
    save_project(chain(project.replace(graph=type(project.graph)()), *layers), Path("p.layerloom"))
    assert "The largest part is linear3" in cli("train", "p.layerloom", status=1).err
    assert not (tmp_path / "p.runs").exists()
    export = "export", "p.layerloom", "--format", "safetensors", "--out", "m"
    assert "The largest part is linear3" in cli(*export, status=1).err


@pytest.fixture
def needs_3_gb(project):
    layers = linear(14_000), linear(14_000), linear()
    save_project(chain(project.replace(graph=type(project.graph)()), *layers), Path("p.layerloom"))


@linux
@pytest.mark.parametrize(
    ("line", "limit"),
    [("0::/job/step", "job/memory.max"), ("4:memory:/hidden", "memory/memory.limit_in_bytes")],
)
def test_the_memory_limit_of_a_container_counts(cli, monkeypatch, needs_3_gb, line, limit):
    for name, text in {
        "own": f"1:cpu:/\n{line}",
        "job/step/memory.max": "max",
        limit: 10**9,
    }.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(f"{text}\n")
    monkeypatch.setattr(memory, "_OWN_GROUPS", Path("own"))
    monkeypatch.setattr(memory, "_GROUPS", Path())
    assert "job has 1.0 GB" in cli("train", "p.layerloom", "--device=cpu", status=1).err


@linux
def test_a_limit_on_address_space_counts(cli, needs_3_gb):
    before = (process := psutil.Process()).rlimit(psutil.RLIMIT_AS)
    process.rlimit(psutil.RLIMIT_AS, (process.memory_info().vms + 10**9, before[1]))
    try:
        assert "ulimit -v" in cli("train", "p.layerloom", "--device=cpu", status=1).err
    finally:
        process.rlimit(psutil.RLIMIT_AS, before)


def test_commands_that_start_together_get_a_run_each(cli, project):
    with reserved(Path("p.runs")) as taken:
        assert Path(cli("train", "p.layerloom", "--epochs=1", "--json").json["run"]).name == "run-2"
    assert taken.name == "run-1" and not taken.exists()


def test_resuming_one_variant_does_not_report_another(cli):
    cli("new", "p.layerloom", "--template", "optimisers")
    first, second, *_ = cli("check", "p.layerloom", "--json").json["variants"]
    command = "train", "p.layerloom", "--epochs", 1, "--resume", "--variant"
    cli(*command, first)
    assert "already finished" in cli(*command, first).err
    assert "keeps its settings" in cli(*command, second, status=1).err


@pytest.mark.parametrize(
    ("change", "words"),
    [({"format": 2}, "newer Layerloom"), ({"epochs": "x"}, "damaged at epochs")],
)
def test_a_newer_or_damaged_run_is_named(cli, tmp_path, project, change, words):
    path = train(project, tmp_path / "run", monitor=Stopper(1)).report_path
    path.write_text(json.dumps(json.loads(path.read_bytes()) | change))
    assert words in cli("train", "p.layerloom", "--out", "run", "--resume", status=1).err


@posix
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_checkpoints_and_stops(cli, project, monkeypatch, stop):
    minimise = Optimiser.minimise

    def signalling(optimiser, loss):
        monkeypatch.setattr(Optimiser, "minimise", minimise)
        os.kill(os.getpid(), stop)
        minimise(optimiser, loss)

    monkeypatch.setattr(Optimiser, "minimise", signalling)
    stopped = cli("train", "p.layerloom", "--epochs", 100_000, "--json", status=1)
    assert "--resume" in stopped.err and stopped.json["status"] == "stopped"
    cli("export", "p.runs/run-1", "--format", "safetensors", "--out", "best.safetensors")
    assert Run(Path("p.runs/run-1")).checkpoint_paths()


@posix
def test_ctrl_c_also_stops_a_long_read(cli, project, monkeypatch):
    def endless(*_):
        os.kill(os.getpid(), signal.SIGINT)
        while True:
            progress.report("Reading")

    monkeypatch.setattr(sessions, "load_dataset", endless)
    assert "Stopped while the data" in cli("train", "p.layerloom", status=1).err
    assert not Path("p.runs").exists()


@posix
def test_a_killed_run_resumes_to_the_same_weights(cli, tmp_path, pictures):
    path = fragile_project(tmp_path, pictures, epochs=12)
    whole, run = train(load_project(path), tmp_path / "whole"), Run(tmp_path / "run")
    assert resume_and_kill(path, run, random.Random(0), kills=2, longest=0.3) > 0
    cli("train", path, "--out", run.folder, "--resume")
    assert outcome(run) == outcome(whole)


@pytest.mark.skipif(sys.platform != "linux", reason="it names Linux's loopback interface")
def test_two_processes_match_one_and_survive_a_kill(cli, tmp_path):
    project = with_recipe(load_template("xor"), epochs=30, batch_size=51)
    save_project(project, path := tmp_path / "p.layerloom")
    alone = train(project, tmp_path / "alone")
    run = train(project, tmp_path / "run", monitor=Stopper(4))
    with torchrun("train", path, "--out", run.folder, "--resume") as launcher:
        kill_a_rank(launcher, run, epoch=8)
    assert run.report().can_resume and run.report().epochs >= 8
    cli("train", path, "--out", run.folder, "--resume")
    torch.testing.assert_close(
        load_file(run.weights_path), load_file(alone.weights_path), atol=1e-4, rtol=1e-4
    )

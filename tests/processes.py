"""Starting, stopping and killing runs, for the tests and the stress scripts."""

import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import psutil

from layerloom.project.data_settings import Augmentation
from layerloom.project.document import Project
from layerloom.storage.project_file import save_project
from layerloom.training.monitor import Monitor
from tests.helpers import chain, conv, data_at, linear, with_recipe

_ALWAYS_WRITING = {"LAYERLOOM_CHECKPOINT_SECONDS": "0"}


class Stopper(Monitor):
    """Asks to stop after exactly this many steps."""

    def __init__(self, steps):
        self._steps = steps
        super().__init__()
        self.pace = 1e9  # so that the trainer looks before every step

    @property
    def stopping(self):
        return bool(self.progress) and self.progress.step >= self._steps

    @stopping.setter
    def stopping(self, _):
        pass


def fragile_project(folder, pictures, epochs):
    """It has every kind of state: moments, batch statistics, dropout, augmentation, a plateau."""
    data = data_at(pictures, augmentation=Augmentation(flip="horizontal", rotate=10))
    layers = conv(4), "batch_norm", "relu", "flatten", "dropout", linear()
    project = chain(Project(data=data), *layers)
    project = with_recipe(project, epochs=epochs, batch_size=8, schedule="plateau")
    save_project(project, folder / "fragile.layerloom")
    return folder / "fragile.layerloom"


def outcome(run):
    """The best and the last weights, each epoch's scores and the final ones."""
    last = run.last_path.exists() and run.last_path.read_bytes()
    epochs = [each for each in run.history() if each.part in ("train", "validation", "best")]
    return run.weights_path.read_bytes(), last, epochs, run.report().metrics


def start(*arguments):
    command = [sys.executable, "-m", "layerloom", *map(str, arguments)]
    return subprocess.Popen(command, env=os.environ | _ALWAYS_WRITING, stdout=subprocess.DEVNULL)


def wait_for(condition, process):
    while not condition() and process.poll() is None:
        time.sleep(0.002)


def resume_and_kill(path, run, random, kills, longest, report=lambda moment: None):
    """Resume it and kill it, so many times. Gives how many kills found it unfinished."""
    command, landed = ("train", path, "--out", run.folder, "--resume"), 0
    for number in range(kills):
        before, process = set(run.folder.glob(".draft-*")), start(*command)
        # A draft is a file that is being written.
        wait_for(lambda before=before: set(run.folder.glob(".draft-*")) - before, process)
        time.sleep(random.uniform(0, longest))
        if number % 2:
            wait_for(lambda: any(run.folder.glob(".draft-*")), process)
        process.kill()
        assert process.wait() in (0, -9)
        status = run.report().status if run.exists else "not begun"
        landed += status != "finished"
        report(status + ", in a write" * any(run.folder.glob(".draft-*")))
    return landed


@contextmanager
def torchrun(*arguments):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    command = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    command += ["--master-addr=127.0.0.1", f"--master-port={port}", "-m", "layerloom"]
    environment = os.environ | _ALWAYS_WRITING | {"GLOO_SOCKET_IFNAME": "lo"}
    with subprocess.Popen(
        [*command, *map(str, arguments)], env=environment, stdout=subprocess.PIPE
    ) as launcher:
        try:
            yield launcher
        finally:
            with suppress(psutil.NoSuchProcess):
                for each in ranks_of(launcher) if launcher.poll() is None else ():
                    each.kill()
            launcher.kill()


def ranks_of(launcher):
    children = psutil.Process(launcher.pid).children()
    return sorted((c for c in children if "RANK" in c.environ()), key=lambda c: c.environ()["RANK"])


def kill_a_rank(launcher, run, epoch):
    """Gives the seconds that the other took to end."""
    wait_for(lambda: run.exists and run.report().epochs >= epoch, launcher)
    first, second = ranks_of(launcher)
    second.kill()
    killed = time.perf_counter()
    assert not psutil.wait_procs([first], 20)[1]
    seconds = time.perf_counter() - killed
    assert launcher.wait(20) != 0
    return seconds

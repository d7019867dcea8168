"""Further processes that take on folds or trials, where one network leaves cores idle.

They only help. Work is claimed through locks, and the first process does whatever they leave
undone, so a failure among them costs time and nothing else.
"""

import gc
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import NoReturn

import psutil

from layerloom.project.document import Project
from layerloom.project.user_code import CONSENT
from layerloom.runtime.base.errors import UserError
from layerloom.training.monitor import Monitor
from layerloom.workflows.torch_loading import load_torch

Job = Callable[[Monitor], object]

_START = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve; serve()"
_POLL_SECONDS, _PATIENCE_SECONDS = 0.02, 5
_MEMORY_SPARE = 2  # times what this process holds


class SideProcesses:
    def __init__(self, monitor: Monitor) -> None:
        self._monitor = monitor
        self.all: list[psutil.Process] = []

    @property
    def alive(self) -> int:
        return sum(map(_is_alive, self.all))

    def wait_while(self, is_busy: Callable[[], bool]) -> None:
        while self.alive and not self._monitor.stopping and is_busy():
            time.sleep(_POLL_SECONDS)


def room_for(project: Project, device: str) -> int:
    """How many more runs like this the cores and the memory can take."""
    from layerloom.training.devices import CORES
    from layerloom.workflows.sessions import open_session

    if CORES == 1:
        return 0
    try:
        plan = open_session(project, device, blank=True).plan
    except UserError:  # Training will name it.
        return 0
    each = _MEMORY_SPARE * psutil.Process().memory_info().rss
    fitting: int = psutil.virtual_memory().available // each
    return min(CORES // plan.threads - 1, fitting) if plan.device == "cpu" else 0


@contextmanager
def side_processes(
    job: Job, count: int, monitor: Monitor, *, may_fork: bool
) -> Iterator[SideProcesses]:
    """Each runs `job`, and is stopped when the block ends or this process dies.

    A fork needs no start-up, but is safe only on Linux, and in a process that has no window and
    has not trained.
    """
    group, (reader, writer) = SideProcesses(monitor), os.pipe()
    try:
        with suppress(OSError):  # The system may allow no more processes.
            for _ in range(count):
                forks = may_fork and sys.platform == "linux"
                group.all.append(_forked(job, reader, writer) if forks else _started(job))
        yield group
    finally:
        os.close(reader)
        os.close(writer)
        for each in group.all:
            if isinstance(each, psutil.Popen):
                with suppress(OSError):
                    each.stdin.close()
        for each in psutil.wait_procs(group.all, _PATIENCE_SECONDS)[1]:
            each.kill()
            each.wait()


def serve() -> NoReturn:
    """Where a process that was not forked begins."""
    # On Windows, libraries cannot load while a thread waits on the standard input itself.
    given = os.fdopen(os.dup(0), "rb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    consent, job = pickle.load(given)
    vars(CONSENT).update(consent)
    _work(lambda monitor: pickle.loads(job)(monitor), given.fileno())


def _started(job: Job) -> psutil.Popen:
    command, nowhere = [sys.executable, "-P", "-c", _START, *sys.path], subprocess.DEVNULL
    process = psutil.Popen(command, stdin=subprocess.PIPE, stdout=nowhere, stderr=nowhere)
    with suppress(OSError):  # It has died.
        pickle.dump((vars(CONSENT), pickle.dumps(job)), process.stdin)
        process.stdin.flush()
    return process


def _forked(job: Job, reader: int, writer: int) -> psutil.Process:
    assert sys.platform == "linux"
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # about threads
        if number := os.fork():
            return psutil.Process(number)
    try:
        gc.freeze()  # What it has inherited is for the first process to close.
        os.close(writer)
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        sys.stdout = sys.stderr = open(os.devnull, "w", encoding="utf-8")  # noqa: SIM115
        _work(job, reader)
    finally:
        os._exit(1)


def _work(job: Job, pipe: int) -> NoReturn:
    """Until the job is done, or the pipe closes. A run in progress then keeps a checkpoint."""
    monitor = Monitor()

    def listen() -> None:
        os.read(pipe, 1)
        monitor.stop()
        time.sleep(_PATIENCE_SECONDS if monitor.progress else 0)
        os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is for the first process to pass on.
    threading.Thread(target=listen, daemon=True).start()
    # On a new thread, since the threads that torch has tied to this one did not survive a fork.
    ThreadPoolExecutor(1, initializer=load_torch).submit(job, monitor).exception()
    os._exit(0)


def _is_alive(process: psutil.Process) -> bool:
    try:
        return bool(process.status() != psutil.STATUS_ZOMBIE)
    except psutil.NoSuchProcess:
        return False

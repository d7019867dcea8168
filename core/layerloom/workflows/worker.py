"""The one thread that does torch's work, for the window and the command line alike.

There is only one because torch's random generator is shared by the process. Importing this module
does not import torch.
"""

import ctypes
import importlib.util
import os
import sys
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING

from layerloom.project.document import Project
from layerloom.runs.folder import Run
from layerloom.training.monitor import Monitor

if TYPE_CHECKING:
    from layerloom.training.probes import Prober


class Worker:
    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1, "layerloom-worker")
        self._prober: Prober | None = None

    def devices(self) -> Future[dict[str, str]]:
        def job() -> dict[str, str]:
            _load_torch()
            from layerloom.training.devices import available_devices

            return available_devices()

        return self._thread.submit(job)

    def train(self, project: Project, folder: Path, device: str, monitor: Monitor) -> Future[Run]:
        def job() -> Run:
            _load_torch()
            from layerloom.workflows.training import train

            self._prober = None  # frees the last run's memory first
            run, self._prober = train(project, folder, device, monitor)
            return run

        return self._thread.submit(job)

    def reopen(self, run: Run, monitor: Monitor) -> Future[None]:
        def job() -> None:
            _load_torch()
            from layerloom.workflows.training import reopen

            self._prober = None
            self._prober = reopen(run, monitor)
            self._prober.serve_afresh()

        return self._thread.submit(job)

    def look(self, monitor: Monitor) -> Future[None]:
        """Serve the watch of a run that has ended, if it is still the latest."""

        def job() -> None:
            if self._prober and self._prober.monitor is monitor:
                self._prober.serve(weights_changed=False)

        return self._thread.submit(job)

    def close(self) -> None:
        self._thread.shutdown(cancel_futures=True)


def _preload_libraries() -> None:
    """`import` holds the interpreter lock while torch's libraries load, which freezes a window."""
    spec = importlib.util.find_spec("torch")
    if sys.platform != "linux" or "torch" in sys.modules or not (spec and spec.origin):
        return
    dlopen, folder = ctypes.CDLL(None).dlopen, Path(spec.origin).parent / "lib"
    dlopen.restype = ctypes.c_void_p
    if dlopen(bytes(folder / "libtorch_global_deps.so"), os.RTLD_NOW | os.RTLD_GLOBAL):
        dlopen(bytes(folder / "libtorch.so"), os.RTLD_NOW)


def _load_torch() -> None:
    _preload_libraries()
    import torch

    # Tiny values slow a CPU badly. The setting is per thread, and torch's own threads inherit it.
    torch.set_flush_denormal(True)

"""Call a library in another process, since a damaged file can crash one that is written in C."""

import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import IO, Any, TypeVar, cast

from ....base.errors import UserError
from ....base.progress import report

Loaded = TypeVar("Loaded")

_START = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve; serve()"
_POLL_SECONDS = 0.1
_LEAST_SECONDS, _BYTES_A_SECOND = 60, 50_000  # Slower than this, it is going round in circles.
_one_at_a_time = threading.Lock()


def load_isolated(load: Callable[..., Loaded], path: Path, kind: str, *more: object) -> Loaded:
    """`kind` is what the file should be, as in "a MATLAB file"."""
    polls = (_LEAST_SECONDS + path.stat().st_size / _BYTES_A_SECOND) / _POLL_SECONDS
    with _one_at_a_time, ThreadPoolExecutor(1) as thread:
        if _child().poll() is not None:
            _child.cache_clear()
        child = _child()
        job = thread.submit(_ask, child, (load, path.absolute(), *more))
        try:
            while not wait([job], _POLL_SECONDS).done and (polls := polls - 1) > 0:
                report(f"Reading {path.name}", 0)
        finally:
            if not job.done() or job.exception():
                child.kill()
                child.wait()
        outcome = RuntimeError("its reader crashed or hung") if job.exception() else job.result()
    if isinstance(outcome, UserError):
        raise outcome
    if isinstance(outcome, Exception):
        raise UserError(f"{path} is damaged, or is not {kind}: {str(outcome).rstrip('.')}.")
    return cast(Loaded, outcome)


def serve() -> None:
    """The other process. It ends when this one does, which closes its input."""
    with suppress(EOFError):
        while True:
            _send(_outcome(*pickle.load(sys.stdin.buffer)), sys.stdout.buffer)


@cache
def _child() -> "subprocess.Popen[bytes]":
    """It is kept, as a folder may hold thousands of files."""
    command, pipe = [sys.executable, "-P", "-c", _START, *sys.path], subprocess.PIPE
    return subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL)


def _ask(child: "subprocess.Popen[bytes]", call: tuple[Any, ...]) -> object:
    assert child.stdin and child.stdout
    _send(call, child.stdin)
    return pickle.load(child.stdout)


def _outcome(load: Callable[..., object], *arguments: object) -> object:
    try:
        return load(*arguments)
    except UserError as error:
        return error
    except MemoryError:
        return RuntimeError("it claims to hold more than fits in this computer's memory")
    except Exception as error:  # These libraries raise every kind there is.
        return RuntimeError(str(error) or type(error).__name__)


def _send(message: object, pipe: IO[bytes]) -> None:
    pickle.dump(message, pipe, pickle.HIGHEST_PROTOCOL)
    pipe.flush()

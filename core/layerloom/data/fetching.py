"""What every download shares: its progress, cancelling it, giving up, and why it failed."""

import errno
import ssl
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from typing import Self, TypeVar
from urllib.parse import urlsplit

from layerloom.runtime.base.errors import UserError
from layerloom.runtime.base.progress import Cancelled, report

PATIENCE_SECONDS = 25  # without receiving anything
CHUNK_BYTES = 2**16
_POLL_SECONDS = 0.1
_REFUSALS = {
    401: "{host} asks for a password (401). A proxy or a login page may be in the way.",
    403: "{host} refused the request (403). A firewall or a proxy may forbid it.",
    404: "{host} does not have it (404).",
    429: "{host} has had too many requests from this network (429). Try again in a while.",
}

Result = TypeVar("Result")


class Downloading(str):
    """Progress that is shown even where there is no bar, since it uses the network."""


class Meter:
    """The part of tqdm's interface that pooch and huggingface_hub call."""

    def __init__(self) -> None:
        self.received = self.total = 0
        self.heard_at = time.monotonic()
        self.is_abandoned = self._is_ending = False

    def update(self, count: int) -> None:
        if self.is_abandoned:
            raise Cancelled
        self.received += 0 if self._is_ending else count
        self.heard_at = time.monotonic()

    def reset(self) -> None:
        self._is_ending = True  # pooch now counts the whole file again.

    def close(self) -> None:
        self._is_ending = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def fetch(title: str, megabytes: int, address: str, job: Callable[[Meter], Result]) -> Result:
    """The job has a thread of its own, so that a silent server cannot hold up a cancel."""
    meter, outcome, host = Meter(), Future[Result](), urlsplit(address).hostname or address
    doing = Downloading(f"Downloading {title} ({megabytes} MB) from {host}")

    def work() -> None:
        try:
            outcome.set_result(job(meter))
        except Exception as error:
            outcome.set_exception(error)

    report(doing, 0)
    (thread := threading.Thread(target=work, name="download", daemon=True)).start()
    try:
        while thread.is_alive():
            thread.join(_POLL_SECONDS)
            report(doing, min(1, meter.received / (megabytes * 1e6)))
            if thread.is_alive() and time.monotonic() - meter.heard_at > PATIENCE_SECONDS:
                raise UserError(
                    f"Could not download {title}: {host} sent nothing for {PATIENCE_SECONDS} "
                    "seconds. Try again later."
                )
    finally:
        meter.is_abandoned = True
        thread.join(5 * _POLL_SECONDS)  # If data is still arriving, it now tidies up.
    if (error := outcome.exception()) and not isinstance(error, UserError):
        raise UserError(f"Could not download {title}: {_cause(error, host, meter)}") from error
    return outcome.result()


def _cause(error: BaseException, host: str, meter: Meter) -> str:
    """The errors of the HTTP clients share no base, but wrap the same few causes."""
    for each in _chain(error):
        status = getattr(getattr(each, "response", None), "status_code", 0)
        if status >= 400:
            usual = "{host} answered with the error {status}. Try again later."
            return _REFUSALS.get(status, usual).format(host=host, status=status)
        if isinstance(each, ssl.SSLCertVerificationError):
            return f"the certificate of {host} is not trusted. A proxy may be in the way."
        if isinstance(each, TimeoutError):
            return f"{host} stopped answering. Try again later."
        if isinstance(each, OSError) and (each.filename or each.errno == errno.ENOSPC):
            return f"it cannot be saved. {each.strerror}."
    if meter.received:
        return f"the connection to {host} broke. Try again."
    return f"{host} cannot be reached, so this computer may be offline. Check its connection."


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__ or error.__context__

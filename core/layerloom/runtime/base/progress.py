"""How a long read tells whoever is waiting how far it is, and hears that it should stop."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

# It is given what is being done and the share that is finished, and may raise Cancelled.
Listener = Callable[[str, float | None], None]

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


class Cancelled(Exception):
    pass


@contextmanager
def reporting_to(listener: Listener) -> Iterator[None]:
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def report(doing: str, share: float | None = None) -> None:
    if listener := _listener.get():
        listener(doing, share)

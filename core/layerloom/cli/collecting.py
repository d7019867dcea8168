"""For commands whose time goes mostly into loading libraries."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_OBJECTS_BETWEEN_COLLECTIONS = 1_000_000


@contextmanager
def rare_collections() -> Iterator[None]:
    """Looking for garbage among torch's objects takes a third of the time of loading it."""
    usual = gc.get_threshold()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    try:
        yield
    finally:
        gc.set_threshold(*usual)

"""The caller's program uses torch too."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch


@contextmanager
def left_as_it_was() -> Iterator[None]:
    """Building a network seeds the random generator, and a run chooses its own threads."""
    threads, is_deterministic = torch.get_num_threads(), torch.backends.cudnn.deterministic
    in_use = range(torch.cuda.device_count() if torch.cuda.is_initialized() else 0)
    try:
        with torch.random.fork_rng(in_use):
            yield
    finally:
        torch.set_num_threads(threads)
        torch.backends.cudnn.deterministic = is_deterministic

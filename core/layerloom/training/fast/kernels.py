"""Which library multiplies a run's matrices."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cache

import torch

from layerloom.runs.folder import Products
from layerloom.training.fast.processor import multiplies_slowly

_LARGE = 50_000_000


def best_products(device: str) -> Products:
    return "onednn" if device == "cpu" and multiplies_slowly() and _has_onednn() else "torch"


def for_predicting(multiply_adds: int) -> AbstractContextManager[None]:
    """On the CPU, for a network that does so many for one sample."""
    return multiplying_with(best_products("cpu") if multiply_adds >= _LARGE else "torch")


@contextmanager
def multiplying_with(products: Products) -> Iterator[None]:
    """Meanwhile, each operator costs some microseconds more, unless it is being recorded."""
    if products == "torch" or not _has_onednn():
        yield
        return
    from layerloom.training.fast.products import OneDnnProducts

    was_fused = torch.backends.mha.get_fastpath_enabled()
    torch.backends.mha.set_fastpath_enabled(False)  # As one operator, attention hides its products.
    try:
        with OneDnnProducts():  # type: ignore[no-untyped-call]
            yield
    finally:
        torch.backends.mha.set_fastpath_enabled(was_fused)


@cache
def _has_onednn() -> bool:
    """Any release may change the private interfaces, so they are first tried on ones."""
    try:
        from layerloom.training.fast.products import OneDnnProducts

        ones = torch.ones(200, 100)
        with OneDnnProducts():  # type: ignore[no-untyped-call]
            return bool((ones @ ones.T).eq(100).all() and (ones.T @ ones).eq(200).all())
    except Exception:
        return False

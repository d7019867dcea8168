"""Collects garbage on the GUI thread. On the worker, that could destroy Qt objects and crash."""

import gc
import sys

from PySide6.QtCore import QObject, QTimer

_COLLECT_MILLISECONDS = 500

_is_torch_set_aside = False  # gc.get_freeze_count would tell, but it takes 30 ms.


def collect_here(parent: QObject) -> None:
    gc.disable()
    timer = QTimer(parent)
    timer.timeout.connect(_collect)
    timer.start(_COLLECT_MILLISECONDS)


def set_torch_aside() -> None:
    """Once it has loaded: walking its objects would stall every later collection."""
    global _is_torch_set_aside
    gc.freeze()
    _is_torch_set_aside = True


def _collect() -> None:
    if "torch" in sys.modules and not _is_torch_set_aside:
        return
    due = [count > limit for count, limit in zip(gc.get_count(), gc.get_threshold(), strict=True)]
    if due[0]:
        gc.collect(max(generation for generation, is_due in enumerate(due) if is_due))

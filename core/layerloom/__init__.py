"""Layerloom's core: everything the window can compute, without Qt; and its Python API."""

import os
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from layerloom.api import Project, Run, UserError, allow_python, load, new, open, train

__all__ = ["Project", "Run", "UserError", "allow_python", "load", "new", "open", "train"]

# An Apple GPU lacks some kernels, such as those of hinge losses. torch reads this as it loads.
os.environ.setdefault("PYTORCH_ENABLE_MPS_FALLBACK", "1")
# Both read these as they are imported, and would otherwise report their use over the network.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

__version__ = "0.1.0"


def __getattr__(name: str) -> object:
    """The API loads torch, which the window and most commands start without."""
    if name not in __all__:
        raise AttributeError(f"module 'layerloom' has no attribute {name!r}")
    return getattr(import_module("layerloom.api"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]

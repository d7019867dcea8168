"""Importing torch without holding up other threads."""

import ctypes
import importlib.util
import os
import sys
from pathlib import Path


def _preload_libraries() -> None:
    """`import` holds the interpreter lock while torch's libraries load, which freezes a window."""
    spec = importlib.util.find_spec("torch")
    if sys.platform != "linux" or "torch" in sys.modules or not (spec and spec.origin):
        return
    dlopen, folder = ctypes.CDLL(None).dlopen, Path(spec.origin).parent / "lib"
    dlopen.restype = ctypes.c_void_p
    if dlopen(bytes(folder / "libtorch_global_deps.so"), os.RTLD_NOW | os.RTLD_GLOBAL):
        dlopen(bytes(folder / "libtorch.so"), os.RTLD_NOW)


def load_torch() -> None:
    _preload_libraries()
    import torch

    # Tiny values slow a CPU badly. The setting is per thread, and torch's own threads inherit it.
    torch.set_flush_denormal(True)

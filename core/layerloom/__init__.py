"""Layerloom's core: everything the window can compute, without Qt."""

import os

# An Apple GPU lacks some kernels, such as those of hinge losses. torch reads this as it loads.
os.environ.setdefault("PYTORCH_ENABLE_MPS_FALLBACK", "1")

__version__ = "0.1.0"

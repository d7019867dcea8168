"""Layerloom's core: everything the window can compute, without Qt."""

import os

# An Apple GPU lacks some kernels, such as those of hinge losses. torch reads this as it loads.
os.environ.setdefault("PYTORCH_ENABLE_MPS_FALLBACK", "1")
# Both read these as they are imported, and would otherwise report their use over the network.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

__version__ = "0.1.0"

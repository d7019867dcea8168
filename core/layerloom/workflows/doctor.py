"""What is installed and which devices work."""

import platform
from importlib.metadata import PackageNotFoundError, version
from typing import Any

import layerloom
from layerloom.plugins import OUTCOMES
from layerloom.workflows.system_libraries import missing_packages

_PACKAGES = ("torch", "numpy", "PySide6-Essentials", "pyqtgraph", "duckdb", "onnx", "onnxruntime")


def diagnose() -> dict[str, Any]:
    versions = {"layerloom": layerloom.__version__, "python": platform.python_version()}
    for name in _PACKAGES:
        try:
            versions[name] = version(name)
        except PackageNotFoundError:
            versions[name] = "not installed"
    try:
        from layerloom.training.devices import available_devices, why_no_gpu

        devices, reason = available_devices(), why_no_gpu()
    except (ImportError, OSError) as error:
        devices, reason = {}, f"torch does not load: {error}"
    return {
        "system": platform.platform(),
        "versions": versions,
        "devices": devices,
        "why_no_gpu": reason,
        "missing_packages": missing_packages(),
        "plugins": _plugins(),
    }


def _plugins() -> list[dict[str, str]]:
    import layerloom.workflows.templates  # noqa: F401
    from layerloom.data.kinds.base import all_kinds

    all_kinds()
    return [
        {"package": package, "adds": adds, "failure": failure}
        for (package, adds), failure in OUTCOMES.items()
    ]

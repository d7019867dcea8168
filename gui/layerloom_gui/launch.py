"""Open the window, or hand over to the command line without importing Qt."""

import importlib
import os
import sys
from pathlib import Path

from layerloom.workflows.system_libraries import install_advice, missing_packages


def main() -> None:
    if sys.stderr is None:  # Started from the Start menu, it has none, and libraries expect them.
        sys.stdout = sys.stderr = open(os.devnull, "w", encoding="utf-8")  # noqa: SIM115
    arguments = sys.argv[1:]
    if not arguments or (len(arguments) == 1 and _is_project(arguments[0])):
        _prepare_for_qt()
        from layerloom_gui.application import run

        sys.exit(run(Path(arguments[0]) if arguments else None))
    from layerloom.cli import app

    app.main()


def _is_project(argument: str) -> bool:
    # A command has no suffix, even if a file of that name happens to be here.
    return not argument.startswith("-") and bool(Path(argument).suffix)


def _prepare_for_qt() -> None:
    """Qt aborts without a word of advice in each of these cases."""
    if sys.platform == "win32":
        importlib.import_module("torch")  # Its DLLs can fail to load after Qt's.
    platform = os.environ.get("QT_QPA_PLATFORM", "")
    has_wayland = bool(os.environ.get("WAYLAND_DISPLAY"))
    if packages := missing_packages(x11=platform == "xcb" or not (platform or has_wayland)):
        sys.exit(install_advice(packages))
    if sys.platform == "linux" and not (platform or has_wayland or os.environ.get("DISPLAY")):
        sys.exit(
            "There is no display to open the window on. `layerloom --help` lists the commands."
        )

"""The wheel, installed away from the checkout."""

import os
import subprocess
import sys
import sysconfig

import pytest

from layerloom.workflows import system_libraries
from layerloom_gui import launch
from tests.helpers import ROOT

# Goes through the installed command's own entry point, then clicks as a user would.
OPEN_AND_TRAIN = """
import sys
from importlib.metadata import entry_points
from PySide6.QtCore import QTimer
from layerloom_gui.window import Window

def show(window, show=Window.show):
    show(window)
    print("torch loaded" if "torch" in sys.modules else "opened without torch")
    window.welcome.cards["mlp"].click()
    window.commands["train"].trigger()

    def finish():
        if not window.training.active:
            print(window.run_status.text.text(), sys.modules["layerloom_resources"].FOLDER)
            window.training.discard_unsaved_runs()
            window.close()

    window.training.changed.connect(lambda: QTimer.singleShot(0, finish))

Window.show = show
entry_points(group="console_scripts")["layerloom"].load()()
"""


def run(*command, **options):
    result = subprocess.run(
        [sys.executable, *map(str, command)], capture_output=True, text=True, **options
    )
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.mark.skipif(sys.platform != "linux", reason="keeps its settings apart with XDG variables")
def test_the_installed_wheel_opens_and_trains_a_template(tmp_path):
    run("-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path, cwd=ROOT)
    (wheel,) = tmp_path.glob("*.whl")
    options = "--no-deps", "--no-index", "--no-compile", "--target", tmp_path / "site"
    run("-m", "pip", "install", *options, wheel)
    environment = {
        **os.environ,
        "PYTHONPATH": os.pathsep.join([str(tmp_path / "site"), sysconfig.get_path("purelib")]),
        "XDG_CONFIG_HOME": str(tmp_path),
        "XDG_DATA_HOME": str(tmp_path),
    }
    # -S leaves out the path file that points at the checkout.
    output = run("-S", "-c", OPEN_AND_TRAIN, cwd=tmp_path, env=environment)
    assert "opened without torch" in output
    assert "Test accuracy 8" in output
    assert str(tmp_path / "site") in output


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux lacks Qt's libraries")
def test_a_missing_system_library_is_named_by_its_package(monkeypatch):
    monkeypatch.setitem(system_libraries._PACKAGES, "libabsent.so.1", "libabsent1")
    monkeypatch.setattr(sys, "argv", ["layerloom"])
    with pytest.raises(SystemExit, match=r"apt-get install.* libabsent1"):
        launch.main()

"""The installer's steps, and the menu entry on each system."""

import configparser
import os
import plistlib
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

from layerloom_gui import desktop
from tests.helpers import ROOT

# It stands in for the downloads: the environment is the one that runs the tests.
UV = """#!/bin/sh
echo "$@" >>"$HOME/uv calls"
[ "$1" = venv ] || exit 0
for folder; do :; done
mkdir -p "$folder/bin"
printf '#!/bin/sh\\nexec "{python}" "$@"\\n' >"$folder/bin/python"
printf '#!/bin/sh\\n' >"$folder/bin/layerloom"
chmod +x "$folder"/bin/*
"""


@pytest.mark.skipif(sys.platform != "linux", reason="it is Linux's menu")
def test_the_installer_adds_a_menu_entry_and_removes_all_that_it_made(tmp_path):
    (home := tmp_path / "my home").mkdir()
    (uv := tmp_path / "uv").write_text(UV.format(python=sys.executable), encoding="utf-8")
    uv.chmod(0o755)
    data = home / ".local/share"
    variables = {"HOME": home, "XDG_DATA_HOME": data, "PATH": f"{tmp_path}:{os.environ['PATH']}"}
    environment = os.environ | {name: str(each) for name, each in variables.items()}
    subprocess.run(["sh", ROOT / "scripts/install"], env=environment, check=True)
    assert "--torch-backend auto" in (home / "uv calls").read_text(encoding="utf-8")
    assert (home / ".local/bin/layerloom").is_file()
    entry = configparser.ConfigParser(interpolation=None)
    entry.read(data / "applications/layerloom.desktop", encoding="utf-8")
    command = entry["Desktop Entry"]["Exec"].replace("%f", "templates")
    assert "lenet5" in subprocess.check_output(command, shell=True, text=True)
    if shutil.which("update-mime-database"):
        assert "x-layerloom:*.layerloom" in (data / "mime/globs2").read_text(encoding="utf-8")
    remover = data / "layerloom-program/install"
    subprocess.run(["sh", remover, "--remove"], env=environment, check=True)
    assert not [each for each in home.rglob("*") if "layerloom" in each.name.lower()]


def test_a_mac_gets_a_bundle_that_opens_projects(tmp_path, monkeypatch):
    monkeypatch.setattr(Path, "home", lambda: tmp_path)
    desktop.MacOS().add()
    contents = tmp_path / "Applications/Layerloom.app/Contents"
    described = plistlib.loads((contents / "Info.plist").read_bytes())
    assert described["CFBundleDocumentTypes"][0]["CFBundleTypeExtensions"] == ["layerloom"]
    launcher = contents / "MacOS" / described["CFBundleExecutable"]
    assert sys.executable in launcher.read_text(encoding="utf-8")
    with Image.open(contents / "Resources" / f"{described['CFBundleIconFile']}.icns") as icon:
        assert icon.convert("RGBA").getbbox()
    desktop.MacOS().remove()
    assert not contents.parent.exists()

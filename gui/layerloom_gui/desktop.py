"""Layerloom among the system's applications, as the program that opens projects.

The installers run this as `python -m layerloom_gui.desktop add`, and again with `remove`.
"""

import platform
import plistlib
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import platformdirs
from PySide6.QtCore import QFile, QSettings, QSize, QStandardPaths

import layerloom
import layerloom_resources
from layerloom.project.document import SUFFIX

_ICON = layerloom_resources.FOLDER / "icon.svg"
_MEDIA_TYPE, _PROJECT = "application/x-layerloom", "Layerloom project"
_LAUNCH = "-P", "-m", "layerloom_gui"  # -P: no file beside a project is imported


class Linux:
    def __init__(self) -> None:
        self._data = platformdirs.user_data_path()
        self._entry = self._data / "applications" / "layerloom.desktop"
        self._media_type = self._data / "mime" / "packages" / "layerloom.xml"
        self._icon = self._data / "icons" / "hicolor" / "scalable" / "apps" / "layerloom.svg"

    def add(self) -> None:
        # An argument is escaped once for its quotation marks, and again as a value of the file.
        python = re.sub(r'(["`$\\])', r"\\\1", sys.executable).replace("\\", "\\\\")
        entry = {
            "Type": "Application",
            "Name": "Layerloom",
            "Comment": "Build and train neural networks",
            "Exec": f'"{python.replace("%", "%%")}" {" ".join(_LAUNCH)} %f',
            "Icon": "layerloom",
            "Categories": "Science;ArtificialIntelligence;",
            "MimeType": f"{_MEDIA_TYPE};",
            "StartupWMClass": "Layerloom",
        }
        _write(self._entry, "[Desktop Entry]", *(f"{key}={each}" for key, each in entry.items()))
        _write(
            self._media_type,
            '<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">',
            f'  <mime-type type="{_MEDIA_TYPE}">',
            f'    <comment>{_PROJECT}</comment><icon name="layerloom"/><glob pattern="*{SUFFIX}"/>',
            "  </mime-type>",
            "</mime-info>",
        )
        _write(self._icon, _ICON.read_text(encoding="utf-8"))
        self._refresh()

    def remove(self) -> None:
        for file in (self._entry, self._media_type, self._icon):
            file.unlink(missing_ok=True)
        self._refresh()

    def _refresh(self) -> None:
        for program, folder in (
            ("update-desktop-database", "applications"),
            ("update-mime-database", "mime"),
        ):
            if shutil.which(program):
                subprocess.run([program, self._data / folder], capture_output=True)


class MacOS:
    def __init__(self) -> None:
        self._bundle = Path.home() / "Applications" / "Layerloom.app"

    def add(self) -> None:
        contents = self._bundle / "Contents"
        launcher = contents / "MacOS" / "Layerloom"
        _write(launcher, "#!/bin/sh", f"exec {shlex.join([sys.executable, *_LAUNCH])}")
        launcher.chmod(0o755)
        _draw_icon(contents / "Resources" / "Layerloom.icns", 512)
        projects = {
            "CFBundleTypeName": _PROJECT,
            "CFBundleTypeExtensions": [SUFFIX.removeprefix(".")],
            "CFBundleTypeRole": "Editor",
        }
        facts = dict.fromkeys(
            ("CFBundleName", "CFBundleExecutable", "CFBundleIconFile"), "Layerloom"
        )
        description = facts | {
            "CFBundleIdentifier": "layerloom",
            "CFBundlePackageType": "APPL",
            "CFBundleShortVersionString": layerloom.__version__,
            "CFBundleDocumentTypes": [projects],
            "LSArchitecturePriority": ["arm64"],  # or a script would start under Rosetta
            "NSHighResolutionCapable": True,
        }
        (contents / "Info.plist").write_bytes(plistlib.dumps(description))

    def remove(self) -> None:
        shutil.rmtree(self._bundle, ignore_errors=True)


class Windows:
    _CLASS, _SUFFIX = "Classes/Layerloom.Project", f"Classes/{SUFFIX}"
    _LISTING = "Microsoft/Windows/CurrentVersion/Uninstall/Layerloom"

    def __init__(self, installer: str) -> None:
        menu = QStandardPaths.writableLocation(QStandardPaths.StandardLocation.ApplicationsLocation)
        self._installer, self._shortcut = installer, Path(menu) / "Layerloom.lnk"
        self._registry = QSettings(r"HKEY_CURRENT_USER\Software", QSettings.Format.NativeFormat)

    def add(self) -> None:
        window = Path(sys.executable).with_name("layerloom-window.exe")  # It has no console.
        _draw_icon(icon := window.with_name("layerloom.ico"), 256)
        self._shortcut.parent.mkdir(parents=True, exist_ok=True)
        self._shortcut.unlink(missing_ok=True)
        if not QFile.link(str(window), str(self._shortcut)):
            sys.exit(f"{self._shortcut} could not be made.")
        for key, value in {
            f"{self._SUFFIX}/Default": "Layerloom.Project",
            f"{self._CLASS}/Default": _PROJECT,
            f"{self._CLASS}/DefaultIcon/Default": str(icon),
            f"{self._CLASS}/shell/open/command/Default": f'"{window}" "%1"',
            f"{self._LISTING}/DisplayName": "Layerloom",
            f"{self._LISTING}/DisplayIcon": str(icon),
            f"{self._LISTING}/DisplayVersion": layerloom.__version__,
            f"{self._LISTING}/UninstallString": f'"{self._installer}" --remove',
        }.items():
            self._registry.setValue(key, value)

    def remove(self) -> None:
        self._shortcut.unlink(missing_ok=True)
        for key in (self._CLASS, self._SUFFIX, self._LISTING):
            self._registry.remove(key)


def _write(path: Path, *lines: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join([*lines, ""]), encoding="utf-8")


def _draw_icon(path: Path, side: int) -> None:
    from PySide6.QtGui import QImageReader  # On Linux it may lack its system libraries.

    path.parent.mkdir(parents=True, exist_ok=True)
    reader = QImageReader(str(_ICON))
    reader.setScaledSize(QSize(side, side))
    reader.read().save(str(path))


def main(action: str, installer: str = "") -> None:
    name = platform.system()
    system = Windows(installer) if name == "Windows" else MacOS() if name == "Darwin" else Linux()
    if action == "add":
        system.add()
        return
    system.remove()
    print(
        f"Its cache, if any, is in {platformdirs.user_cache_dir('layerloom')}, and your block "
        f"library and unsaved work are in {platformdirs.user_data_dir('Layerloom', False)}."
    )


if __name__ == "__main__":
    main(*sys.argv[1:])

"""What belongs to this user and not to a project: switches, and the recent files."""

from pathlib import Path
from typing import Literal

from PySide6.QtCore import QSettings

Switch = Literal["snap", "minimap"]
_MOST_RECENT = 8


def is_on(name: Switch) -> bool:
    return bool(QSettings().value(name, True, bool))


def toggle(name: Switch) -> None:
    QSettings().setValue(name, not is_on(name))


def recent_files() -> list[Path]:
    return [Path(each) for each in QSettings().value("recent", [], list)]  # type: ignore[attr-defined]


def remember_file(path: Path) -> None:
    paths = dict.fromkeys([path, *recent_files()])
    QSettings().setValue("recent", [str(each) for each in paths][:_MOST_RECENT])

"""The user's on-or-off choices, which belong to this machine and not to a project."""

from typing import Literal

from PySide6.QtCore import QSettings

Switch = Literal["snap", "minimap"]


def is_on(name: Switch) -> bool:
    return bool(QSettings().value(name, True, bool))


def toggle(name: Switch) -> None:
    QSettings().setValue(name, not is_on(name))

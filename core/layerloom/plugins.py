"""Installed packages that add layers, templates or kinds of data, through entry points."""

import logging
from collections.abc import Callable
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import Literal

Group = Literal["layers", "templates", "kinds"]

# Of those that have been tried, by the package and what it adds: why it is skipped, or else "".
OUTCOMES: dict[tuple[str, str], str] = {}


def load_plugins(group: Group, add: Callable[[EntryPoint], None]) -> None:
    """One that raises anything is named and skipped, so `add` must leave nothing half done."""
    for entry in (each for each in _installed() if each.group == f"layerloom.{group}"):
        key = package_of(entry), f"{group}: {entry.name}"
        try:
            add(entry)
            OUTCOMES[key] = ""
        except (Exception, SystemExit) as error:
            OUTCOMES[key] = f"{type(error).__name__}: {error}"
            logging.getLogger("layerloom").warning(_skipped(key))


def failures() -> list[str]:
    return [_skipped(key) for key, failure in OUTCOMES.items() if failure]


def package_of(entry: EntryPoint) -> str:
    return entry.dist.name if entry.dist else entry.module


def provider_of(defined: type) -> str:
    """The name of the plug-in that a class is from; empty if it is Layerloom's own."""
    top = defined.__module__.partition(".")[0]
    return next((package_of(e) for e in _installed() if e.module.partition(".")[0] == top), "")


def _skipped(key: tuple[str, str]) -> str:
    return f"The plug-in {key[0]} is broken, so this is skipped: {key[1]} ({OUTCOMES[key]})"


@cache
def _installed() -> list[EntryPoint]:
    found = entry_points()
    groups = sorted(each for each in found.groups if each.startswith("layerloom."))
    return [e for group in groups for e in sorted(found.select(group=group), key=package_of)]

"""What a layer says when it cannot work where it stands, and the remedies it can propose."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Insert:
    """Put a layer on one of the incoming wires."""

    layer: str
    settings: dict[str, Any] = field(default_factory=dict)
    wire: int = 0


@dataclass(frozen=True)
class Change:
    """Change this node's own settings."""

    label: str
    settings: dict[str, Any]


@dataclass(frozen=True)
class Dissolve:
    """Remove this node, or the one that feeds it, and close the gap."""

    feeder: bool = False


@dataclass(frozen=True)
class MatchTarget:
    """Let the nearest layer upstream that sets a width take it from the target."""

    width: int


Remedy = Insert | Change | Dissolve | MatchTarget


class Fault(Exception):
    """`message` continues a sentence that starts with the node's name."""

    def __init__(self, message: str, remedy: Remedy | None = None) -> None:
        super().__init__(message)
        self.remedy = remedy


class SpatialMismatch(Fault):
    """Sizes that should agree do not, which rounding upstream often explains."""


class NoTarget(Fault):
    """A size is "auto" but no Output says what it should be."""


class Unwired(Fault):
    """A port that needs a wire has none."""

    def __init__(self, message: str, port: str) -> None:
        super().__init__(message)
        self.port = port

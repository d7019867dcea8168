"""What could not be converted, with each reason said once."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

NO_LAYER = "has no layer here"
ODD_ARGUMENTS = "is called with arguments that no layer takes"

_MOST_PLACES = 3


@dataclass(frozen=True)
class Gap:
    operation: str
    reason: str  # continues "it ..."
    place: str = ""


def explained(gaps: Iterable[Gap]) -> list[str]:
    """A phrase for each reason, with the operations that it holds for and some of their places."""
    found: dict[str, dict[str, dict[str, None]]] = defaultdict(lambda: defaultdict(dict))
    for gap in gaps:
        found[gap.reason][gap.operation][gap.place] = None
    phrases = []
    for reason, operations in found.items():
        named = [_with_places(name, list(filter(None, at))) for name, at in operations.items()]
        phrases.append(f"{' and '.join(named)}: {'each' if named[1:] else 'it'} {reason}")
    return phrases


def _with_places(operation: str, places: list[str]) -> str:
    shown, others = ", ".join(places[:_MOST_PLACES]), len(places) - _MOST_PLACES
    return f"{operation} {shown}".strip() + (f" (+{others} more)" if others > 0 else "")

"""The table of operations that can be converted. Each conversion has torch's own signature."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from layerloom.exchange.importing.drafts import Unsupported

Conversion = TypeVar("Conversion", bound=Callable[..., Any])
Sizes = int | Sequence[int]

CONVERSIONS: dict[str, Callable[..., Any]] = {}


def converts(names: str) -> Callable[[Conversion], Conversion]:
    """A function, a tensor's method and an in-place variant all go by one name."""

    def register(conversion: Conversion) -> Conversion:
        CONVERSIONS.update(dict.fromkeys(names.split(), conversion))
        return conversion

    return register


def require(condition: object, otherwise: str) -> None:
    if not condition:
        raise Unsupported(otherwise)


def per_side(sizes: Sizes, count: int) -> tuple[int, ...]:
    given = (sizes,) if isinstance(sizes, int) else tuple(sizes)
    return given * count if len(given) == 1 else given


def uniform(sizes: Sizes, what: str) -> int:
    first, *others = per_side(sizes, 1)
    require(all(each == first for each in others), f"has a {what} that differs between its sides")
    return first

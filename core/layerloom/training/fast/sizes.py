"""One replay for batches of any size, from a few recordings that differ only in their sizes.

A number that equalled a size of an argument in each recording is read from that argument. Any
other number that differed cannot be explained, and there is then no replay.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from torch import Tensor

from layerloom.training.fast.tape import Size, Slot, Tape, Untraceable

RECORDINGS = 3  # In so many, a number does not follow a size by chance.

Shapes = tuple[tuple[int | None, ...], ...]  # of each argument, with None where any size will do


@dataclass(frozen=True)
class Outline:
    """What is compared of a recording, without the memory that it holds."""

    shapes: list[tuple[int, ...]]
    operators: tuple[Any, ...]
    settings: list[Any]  # of all its calls in turn, with None for each tensor

    @classmethod
    def of(cls, tape: Tape, arguments: Sequence[Slot]) -> "Outline":
        given = (values[n] for call in tape.calls for values, n in _places(call.arguments))
        return cls(
            [tuple(each.tensor.shape) for each in arguments],
            tuple(call.operator for call in tape.calls),
            [None if isinstance(each, Slot) else each for each in given],
        )


def free_sizes(tape: Tape, arguments: Sequence[Slot], outlines: Sequence[Outline]) -> Shapes:
    """Change the tape of one of the outlines, and give the shapes that it then takes."""
    if len({(each.operators, len(each.settings)) for each in outlines}) > 1:
        raise Untraceable("its operators depend on the sizes")
    sizes, shapes = dict[tuple[int, ...], Size](), []
    for slot, *seen in zip(arguments, *(each.shapes for each in outlines), strict=True):
        by_axis = list(zip(*seen, strict=True))
        sizes |= {each: Size(slot, axis) for axis, each in enumerate(by_axis) if _differ(each)}
        shapes.append(tuple(None if _differ(each) else each[0] for each in by_axis))
    if min(map(min, sizes), default=2) < 2:
        raise Untraceable("an axis of one value takes other operators than a longer one")
    places = [place for call in tape.calls for place in _places(call.arguments)]
    for (values, index), *seen in zip(places, *(e.settings for e in outlines), strict=True):
        if _differ(seen):
            if tuple(seen) not in sizes or not isinstance(seen[0], int):
                raise Untraceable("a number in it depends on several sizes")
            values[index] = sizes[tuple(seen)]
    return tuple(shapes)


def fits(shapes: Shapes, arguments: Sequence[Tensor]) -> bool:
    return all(
        size > 1 if wanted is None else size == wanted
        for shape, each in zip(shapes, arguments, strict=True)
        for wanted, size in zip(shape, each.shape, strict=True)
    )


def _differ(values: Sequence[Any]) -> bool:
    return any(each != values[0] for each in values)


def _places(values: list[Any]) -> Iterator[tuple[list[Any], int]]:
    for index, each in enumerate(values):
        yield from _places(each) if isinstance(each, list) else [(values, index)]

"""The arithmetic of a window that slides over positions, shared by convolution and pooling."""

import math
from collections.abc import Iterable, Sequence

from layerloom.layers.base import Site, Spans
from layerloom.layers.faults import Change, Fault, Remedy
from layerloom.project.schema import format_shape


def slide(
    site: Site,
    windows: Sequence[int],
    strides: Sequence[int],
    paddings: Sequence[int],
    remedy: Remedy,
) -> tuple[tuple[int, ...], str | None]:
    """The sizes that come out, and a phrase on any rounding. A padding counts both edges."""
    given = site.spatial_input()
    rounding, sizes = None, []
    sides = zip(given.axes[1:], given.spatial, windows, strides, paddings, strict=True)
    for axis, size, window, stride, total_padding in sides:
        if size + total_padding < window:
            padded = f"{size} + {total_padding} of padding" if total_padding else size
            raise Fault(
                f"cannot fit its window of {window} into {site.inputs[0]}: the {axis} is "
                f"{padded}, less than {window}.",
                remedy,
            )
        sizes.append(result := (size + total_padding - window) // stride + 1)
        if stride > 1 and size % stride:
            rounding = (
                f"rounded {size} ÷ {stride} to {result}, and {result} × {stride} = "
                f"{result * stride}"
            )
    return tuple(sizes), rounding


def each_side(site: Site, size: int, sides: tuple[int, ...] | str) -> tuple[int, ...]:
    """A window's size along each side: the setting `sides`, unless that is "equal"."""
    given = site.spatial_input()
    if isinstance(sides, str):
        return (size,) * len(given.spatial)
    if len(sides) != len(given.spatial):
        raise Fault(
            f"needs a size for {' × '.join(given.axes[1:])} of {site.inputs[0]}, not "
            f"{format_shape(sides)}.",
            Change("Make the sides equal", {"sides": None}),
        )
    return sides


def compact(sizes: Sequence[int]) -> int | tuple[int, ...]:
    """As a person would pass them to torch."""
    return sizes[0] if len(set(sizes)) == 1 else tuple(sizes)


def window_summary(window: Sequence[int], stride: int, usual_stride: int) -> str:
    return format_shape(window) + (f" /{stride}" if stride != usual_stride else "")


def spans(windows: Iterable[int], strides: Iterable[float]) -> Spans:
    return tuple(zip(windows, strides, strict=True))


def even_spans(site: Site, window: int = 1, stride: float = 1) -> Spans:
    return ((window, stride),) * len(site.input.spatial)


def resampling(site: Site, sizes: tuple[int, ...], least: int) -> Spans:
    """The windows that give these sizes, each reading at least `least` positions."""
    strides = [a / b for a, b in zip(site.input.spatial, sizes, strict=True)]
    return spans((max(least, math.ceil(stride)) for stride in strides), strides)

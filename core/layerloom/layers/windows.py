"""The arithmetic of a window that slides over positions, shared by convolution and pooling."""

from layerloom.layers.base import Site
from layerloom.layers.faults import Fault, Remedy
from layerloom.project.schema import format_shape


def slide(
    site: Site, window: int, stride: int, total_padding: int, remedy: Remedy
) -> tuple[tuple[int, ...], str | None]:
    """The sizes that come out, and a phrase on any rounding."""
    given = site.spatial_input()
    rounding = None
    for axis, size in zip(given.axes[1:], given.spatial, strict=True):
        if size + total_padding < window:
            padded = f"{size} + {total_padding} of padding" if total_padding else size
            raise Fault(
                f"cannot fit its window of {window} into {site.inputs[0]}: the {axis} is "
                f"{padded}, less than {window}.",
                remedy,
            )
    sizes = tuple((size + total_padding - window) // stride + 1 for size in given.spatial)
    for size, result in zip(given.spatial, sizes, strict=True):
        if stride > 1 and size % stride:
            rounding = (
                f"rounded {size} ÷ {stride} to {result}, and {result} × {stride} = "
                f"{result * stride}"
            )
    return sizes, rounding


def window_summary(window: int, dimensions: int, stride: int, usual_stride: int) -> str:
    steps = f" /{stride}" if stride != usual_stride else ""
    return format_shape([window] * dimensions) + steps

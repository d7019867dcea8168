"""What a wire carries."""

import math
from dataclasses import dataclass

from layerloom.project.schema import format_shape

_AXES = {
    1: ("features",),
    2: ("channels", "length"),
    3: ("channels", "height", "width"),
    4: ("channels", "depth", "height", "width"),
}


@dataclass(frozen=True)
class TensorType:
    """One sample's float32 values. The batch axis comes before these and is never shown."""

    shape: tuple[int, ...]

    @property
    def axes(self) -> tuple[str, ...]:
        return _AXES[len(self.shape)]

    @property
    def width(self) -> int:
        """The number of features or channels."""
        return self.shape[0]

    @property
    def spatial(self) -> tuple[int, ...]:
        return self.shape[1:]

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def with_width(self, width: int) -> "TensorType":
        return TensorType((width, *self.spatial))

    def with_spatial(self, spatial: tuple[int, ...]) -> "TensorType":
        return TensorType((self.width, *spatial))

    def __str__(self) -> str:
        return format_shape(self.shape)

"""What every image is made into."""

from dataclasses import dataclass

COLOUR_FLAG = 1 << 24


@dataclass(frozen=True)
class ImageForm:
    channels: int
    height: int
    width: int
    fit: str = "stretch"
    intensity: str = "as stored"
    depth: int = 8  # bits, of the training images; 32 stands for floats and signed numbers

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.channels, self.height, self.width


@dataclass(frozen=True)
class MaskStyle:
    """How the pixels of a mask become whole numbers. Runs of format 1 have no style."""

    steps: int = 1  # to a unit, where masks hold fractions
    by_index: bool = False  # whether a palette's colours mean nothing
    by_opacity: bool = False  # whether what is transparent is 0
    solid: tuple[int, ...] = ()  # the values of classes, if edges blend them

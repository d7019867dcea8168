"""What every image is made into."""

from dataclasses import dataclass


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

"""An image's boxes as rows of four edges and a 1 under the box's class. Spare rows hold zeros."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ...base.errors import UserError
from ...model.encoding import Encoder
from ...model.signature import Terminal
from ...model.source import Array, Source
from .opening import BoxedImages

if TYPE_CHECKING:
    from ...model.job import Job


@dataclass(frozen=True)
class BoxEncoder(Encoder, key="boxes.boxes"):
    holds, draws = "boxes", True

    values: list[str]  # the classes

    def encode(self, source: Source) -> Array:
        assert isinstance(source, BoxedImages)
        of_images = [
            [box for box in source.annotations.boxes[name] if box.has_area]
            for name in source.files[""]
        ]
        index = {name: 4 + number for number, name in enumerate(self.values)}
        rows = np.zeros((source.count, max(1, *map(len, of_images)), 4 + len(index)), np.float32)
        for boxes, of_image in zip(of_images, rows, strict=True):
            for box, row in zip(boxes, of_image, strict=False):
                if box.name not in index:
                    raise UserError(f"{source.path} has boxes of {box.name!r}, unlike in training.")
                row[:4], row[index[box.name]] = box[1:], 1
        return rows

    def feature_names(self) -> list[str]:
        return self.values

    def explained(self, terminal: Terminal) -> str:
        return (
            "N×boxes×6: left, top, right and bottom as shares of the image, the confidence, and "
            f"the class's place in `features`. Keep those from {terminal.threshold or 0.5:g} up"
        )

    def own_rows(self, job: "Job") -> Iterator[dict[str, list[str]]]:
        from .answers import box_rows

        return box_rows(self.values, job)

"""Generated images as a folder of PNG files."""

import re
from collections.abc import Iterable
from itertools import chain
from pathlib import Path

from ...base.errors import UserError, counted
from ...base.files import is_occupied, replacing
from ...model.encoding import Encoder, Encoding
from ...model.source import Array

_LONGEST_NAME = 60


def write_samples(
    encoding: Encoding,
    encoder: Encoder,
    batches: Iterable[Array],
    classes: tuple[str, list[str]] | None,
    out: Path,
) -> str:
    """An image that was made for a class has that in its name."""
    if is_occupied(out):
        raise UserError(f"{out} is not an empty folder. Choose a new folder for the images.")
    count = 0
    with replacing(out) as draft:
        draft.mkdir()
        for count, values in enumerate(chain.from_iterable(batches), 1):
            label = re.sub(r"[^\w-]+", "-", classes[1][count - 1]) if classes else ""
            name = f"{count:06d}_{label[:_LONGEST_NAME]}" if label else f"{count:06d}"
            encoder.draw(values, draft / f"{name}.png")
    return counted(count, "image")

"""Boxes drawn on their image, each with its class and confidence."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw

from ...model.source import Array
from ..image.sources import to_image

# Okabe and Ito's, which colour blindness does not confuse.
_COLOURS = "#56b4e9", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#0072b2", "#d9c820"
_LEAST_SIDE = 384  # of the longer one, so that the names can be read
_MOST_NAMED = 40  # boxes


def with_boxes(pixels: Array, found: Array, classes: Sequence[str]) -> Array:
    """Height × width × 3 bytes, from channels × height × width and boxes as a model gives them."""
    image = to_image(pixels).convert("RGB")
    if (zoom := _LEAST_SIDE / max(image.size)) > 1:
        size = round(zoom * image.width), round(zoom * image.height)
        image = image.resize(size, Image.Resampling.BILINEAR)
    pen, thickness = ImageDraw.Draw(image), max(2, max(image.size) // 400)
    for *shares, confidence, number in found[::-1].tolist():
        edges = (np.array(shares) * np.tile(image.size, 2)).tolist()
        colour, name = _COLOURS[int(number) % len(_COLOURS)], classes[int(number)]
        pen.rectangle(edges, outline=colour, width=thickness)
        if len(found) <= _MOST_NAMED:
            text = name if confidence == 1 else f"{name} {confidence:.0%}"
            corner, size_of_text = (edges[0] + 1, edges[1]), 5 * thickness
            pen.rectangle(pen.textbbox(corner, text, font_size=size_of_text), fill=colour)
            pen.text(corner, text, "black", font_size=size_of_text)
    return np.asarray(image)

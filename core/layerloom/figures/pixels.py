"""Pictures as RGBA bytes, in colours that colour blindness does not confuse."""

import math
from collections.abc import Sequence
from functools import cache

import numpy as np

from layerloom.figures.kinds import Picture, Tiles
from layerloom.runtime.model.source import Array

# Okabe and Ito's palette, and three more so that ten classes differ.
CLASS_COLOURS = (
    "#56b4e9", "#e69f00", "#009e73", "#cc79a7", "#d55e00",
    "#0072b2", "#d9c820", "#9467e0", "#999999", "#8c5a3c",
)  # fmt: skip
_RAMPS = {
    "sequential": ("#440154", "#3b528b", "#21918c", "#5ec962", "#fde725"),
    "diverging": ("#0b5fa5", "#74add1", "#f2f0eb", "#f4b15c", "#c2500a"),
    "contours": ("#0e121b", "#4a5468", "#c9cfdb"),
    "image": ("#000000", "#ffffff"),
}
_MIXTURE_OPACITY = 130
_HEADING_LETTERS = 1.4  # A long heading is lower, so that it fits above its tile.
_CONTOURS, _CONTOURED_SIDE = 14, 720
_HEADING_SHARE, _INPUT_SHARE = 0.24, 0.3  # of a tile's width, and of the sheet's


def colour_limits(picture: Picture) -> tuple[float, float]:
    if picture.limits or picture.palette == "image":
        return picture.limits or (0, 1)
    values = picture.values[np.isfinite(picture.values)]
    values = values[values > 0] if picture.log else values
    low, high = (float(values.min()), float(values.max())) if values.size else (1, 1)
    reach = max(-low, high)
    return (-reach, reach) if picture.palette == "diverging" else (low, high)


def paint(picture: Picture) -> Array:
    """Height × width × 4 bytes. Contours have more pixels than values."""
    if picture.palette == "contours":
        return _contours(picture)
    values = picture.values
    pixels = np.full((*values.shape[:2], 4), 255, np.uint8)
    if picture.palette == "labels":
        pixels[..., :3] = np.where(values[..., None] < 0, 128, _class_colours(values))  # no class
    elif picture.palette == "mixture":
        values = np.nan_to_num(values)
        lead = np.diff(np.sort(values, axis=-1)[..., -2:])[..., 0]
        pixels[..., :3] = _class_colours(values.argmax(axis=-1))
        pixels[..., 3] = _MIXTURE_OPACITY * np.sqrt(lead)
    else:
        levels = (255 * _shares(picture)).astype(np.uint8)
        pixels[..., :3] = levels if levels.ndim == 3 else _ramp(picture.palette)[levels]
    if picture.under:
        # In grey, or its own colours would be read as values.
        grey = paint(picture.under)[..., :3].mean(axis=-1, keepdims=True)
        pixels[..., :3] = (pixels[..., :3] + grey) / 2
        if picture.clear is not None:
            pixels[..., :3] = np.where(values[..., None] == picture.clear, grey, pixels[..., :3])
    return pixels


def colour_bar(picture: Picture, count: int = 5) -> list[str]:
    """Colours from the low end of its scale to the high end."""
    levels = np.linspace(0, 255, count).astype(int)
    return ["#{:02x}{:02x}{:02x}".format(*each) for each in _ramp(picture.palette)[levels]]


def is_dark(pixel: Array) -> bool:
    return bool(np.dot(pixel[:3], (0.3, 0.59, 0.11)) < 140)


class Sheet:
    """Tiles in the rows and columns that best fill some room."""

    def __init__(self, tiles: Tiles, room_width: float, room_height: float) -> None:
        self.tiles = tiles
        height, width = tiles.pictures[0].values.shape[:2]
        count, group = len(tiles.pictures), tiles.group
        self._zoom = math.ceil(16 / max(height, width))  # or a gap would be as wide as a value
        self._size: tuple[int, int] = height * self._zoom, width * self._zoom
        gap = max(1, self._size[1] // 24, self._zoom // 2, 2 if tiles.headings else 0)
        letters = max(map(len, tiles.headings), default=0)
        heading_share = min(_HEADING_SHARE, _HEADING_LETTERS / letters) if letters else 0
        self.heading_height = math.ceil(heading_share * self._size[1])
        self._pitch = self._size[0] + gap + self.heading_height, self._size[1] + gap
        self._spacing = 4 * gap if group > 1 else 0
        share = _INPUT_SHARE if tiles.fields else 0

        def fit(columns: int) -> float:
            return min(
                room_width * (1 - share) / self._left(columns),
                room_height / (math.ceil(count / columns) * self._pitch[0]),
            )

        self._columns = tiles.columns or max(range(group, count + 1, group), key=fit)
        self.height = math.ceil(count / self._columns) * self._pitch[0] - gap
        tiled = self._left(min(count, self._columns) - 1) + self._size[1]
        self.input_width = round(min(tiled * share / (1 - share), 1.1 * self.height))
        self.width = self.input_width + tiled
        self.scale: float = min(room_width / self.width, room_height / self.height)

    def paint(self) -> Array:
        """The pictures alone; `tile_marks` has what stands around them."""
        sheet = np.zeros((self.height, self.width, 4), np.uint8)
        for index, picture in enumerate(self.tiles.pictures):
            left, top, width, height = self.area(index)
            pixels = paint(picture)
            if self._zoom > 1:
                pixels = pixels.repeat(self._zoom, 0).repeat(self._zoom, 1)
            sheet[top : top + height, left : left + width] = pixels
        return sheet

    def area(self, index: int) -> tuple[int, int, int, int]:
        """A picture's left, top, width and height."""
        row, column = divmod(index, self._columns)
        top = row * self._pitch[0] + self.heading_height
        return self.input_width + self._left(column), top, self._size[1], self._size[0]

    def at(self, x: float, y: float) -> tuple[int, int, int] | None:
        """Which picture is at this pixel of the sheet, and the row and column within it."""
        for index in range(len(self.tiles.pictures)):
            left, top, width, height = self.area(index)
            if 0 <= y - top < height and 0 <= x - left < width:
                return index, int(y - top) // self._zoom, int(x - left) // self._zoom
        return None

    def _left(self, column: int) -> int:
        return column * self._pitch[1] + column // self.tiles.group * self._spacing


def _contours(picture: Picture) -> Array:
    from PIL import Image

    shares = np.where(np.isnan(picture.values), 1, _shares(picture)).astype(np.float32)
    smooth = Image.fromarray(shares).resize((_CONTOURED_SIDE,) * 2, Image.Resampling.BICUBIC)
    levels = (np.asarray(smooth).clip(0, 1) * _CONTOURS).astype(np.uint8) * (255 // _CONTOURS)
    pixels: Array = np.pad(_ramp("contours"), [(0, 0), (0, 1)], constant_values=255)[levels]
    return pixels


def _shares(picture: Picture) -> Array:
    values, (low, high) = picture.values, colour_limits(picture)
    if picture.log:
        values, low, high = np.log(np.maximum(values, low)), math.log(low), math.log(high)
    if high <= low:
        return np.full(values.shape, 0.5 if picture.palette == "diverging" else 0.0)
    shares: Array = np.fmin(np.fmax((values - low) / (high - low), 0), 1)  # NaN becomes 0
    return shares


def _rgb(colours: Sequence[str]) -> Array:
    return np.array([list(bytes.fromhex(each[1:])) for each in colours], np.uint8)


def _class_colours(classes: Array) -> Array:
    colours: Array = _rgb(CLASS_COLOURS)[classes.astype(int) % len(CLASS_COLOURS)]
    return colours


@cache
def _ramp(palette: str) -> Array:
    stops = _rgb(_RAMPS[palette])
    places = np.linspace(0, len(stops) - 1, 256)
    ramp = [np.interp(places, range(len(stops)), channel) for channel in stops.T]
    return np.stack(ramp, axis=1).round().astype(np.uint8)

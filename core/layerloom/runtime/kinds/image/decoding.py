"""One picture: decoded at its full depth, and brought to the form that a model takes."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
from PIL import Image, ImageFile, ImageFilter, ImageOps

from ...model.source import Array
from .blends import crisp, has_peak
from .deep_formats import Layers, check_size, decode_deep, read_tiff
from .form import COLOUR_FLAG, ImageForm, MaskStyle
from .stacks import is_slice, read_slice

IMAGE_SUFFIXES = frozenset((
    ".png", ".jpg", ".jpeg", ".jfif", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".pgm", ".ppm",
    ".jp2", ".j2k", ".jpf", ".jpx",
))  # fmt: skip
STEPS_PER_BYTE = 257  # of 16 bits
DAMAGE = (OSError, ValueError)  # all that reading a damaged file raises

_DEEP_MODES = ("I;16", "I;16L", "I;16B", "I", "F")
_GREY_MODES = ("1", "L", "LA", *_DEEP_MODES)
_LUMINANCE = np.array([0.299, 0.587, 0.114], np.float32)
_JPEG_NOISE, _MOST_CRISP_VALUES = 24, 32
_MOST_MEASURED = 2**23  # pixels
_ORIENTATION = 0x0112
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}

Picture = Image.Image | Array  # an array is channels × height × width


@contextmanager
def _opened(path: Path) -> Iterator[ImageFile.ImageFile | Layers]:
    """Decoders raise errors of every type for a damaged file. Here they all become `DAMAGE`."""
    try:
        if layers := Layers(read_slice(path)) if is_slice(path) else read_tiff(path):
            yield layers
            return
        # Given a path, Pillow maps the file, and scrambles a grey TIFF that lies on its side.
        with path.open("rb") as file, Image.open(file) as image:
            check_size(image.width * image.height, 1)
            # Pillow would cut deep colour to 8 bits.
            if _is_deep_png(image) or (image.format == "JPEG2000" and image.mode != "CMYK"):
                yield decode_deep(path, image.format == "PNG", _stated_orientation(image))
            else:
                yield image
    except DAMAGE:
        raise
    except Exception as error:
        raise ValueError(f"it is damaged ({error or type(error).__name__})") from error


def stored_form(path: Path) -> ImageForm:
    with _opened(path) as image:
        if isinstance(image, Layers):
            return form_of(image.on_white() if image.is_surely_opacity else image.values)
        width, height = image.size[:: -1 if _stated_orientation(image) > 4 else 1]
        depth = 16 if image.mode.startswith("I;16") else 32 if image.mode in _DEEP_MODES else 8
        return ImageForm(1 if image.mode in _GREY_MODES else 3, height, width, depth=depth)


def form_of(layers: Array) -> ImageForm:
    channels, height, width = layers.shape
    depth = {"u1": 8, "b1": 8, "u2": 16}.get(layers.dtype.str[1:], 32)
    return ImageForm(channels, height, width, depth=depth)


def read_picture(path: Path, form: ImageForm) -> Array:
    with _opened(path) as image:
        if isinstance(image, Layers):
            takes_all = form.channels == len(image.values)
            return fit_picture(image.values if takes_all else image.on_white(), form)
        # A JPEG decodes several times faster at a fraction of its size.
        side = 2 * max(form.height, form.width)
        image.draft(None, (side, side))
        return fit_picture(_upright(image), form)


@contextmanager
def opened_upright(path: Path, channels: int) -> Iterator[Picture]:
    with _opened(path) as image:
        if isinstance(image, Layers):
            yield image.values if channels == len(image.values) else image.on_white()
        else:
            yield _upright(image)


def read_mask(path: Path, form: ImageForm, style: MaskStyle | None = None) -> Array:
    """Height × width, holding each pixel's grey value or COLOUR_FLAG + 0xRRGGBB."""
    with _opened(path) as stored:
        mask = _as_mask(stored) if isinstance(stored, Layers) else _upright(stored)
        mask = _in_style(mask, style) if style else mask
        mask = mask if mask.mode in ("L", *_DEEP_MODES) else mask.convert("RGB")
        is_jpeg = not isinstance(stored, Layers) and stored.format == "JPEG"
        mask = _sharpened(mask, is_jpeg, is_careful=style is not None)
        if style and style.solid:
            values = _as_values(np.atleast_3d(np.asarray(mask)).transpose(2, 0, 1))
            mask = Image.fromarray(crisp(values, style.solid))
        values = _as_values(_resized(mask, form, Image.Resampling.NEAREST))
    return _padded(values[None], form, "edge")[0]  # type: ignore[no-any-return]


def fit_picture(picture: Picture, form: ImageForm) -> Array:
    """Channels × height × width; uint8, or float32 for more than 8 bits."""
    if isinstance(picture, Image.Image) and picture.mode not in _DEEP_MODES:
        if picture.has_transparency_data:
            white = Image.new("RGBA", picture.size, "white")
            picture = Image.alpha_composite(white, picture.convert("RGBA"))
        mode = "L" if form.channels == 1 or picture.mode in _GREY_MODES else "RGB"
        pixels = _resized(picture if picture.mode == mode else picture.convert(mode), form)
    else:
        # Pillow's own conversion to 8 bits would clip at 255.
        layers = np.asarray(picture)[None] if isinstance(picture, Image.Image) else picture
        layers = on_one_scale(layers, form.depth)
        pixels = np.concatenate([_resized(Image.fromarray(e), form) for e in layers])
    if (len(pixels), form.channels) == (3, 1):
        pixels = np.tensordot(_LUMINANCE, pixels, 1)[None].astype(pixels.dtype)
    if len(pixels) != form.channels and (len(pixels), form.channels) != (1, 3):
        raise ValueError(f"it has {len(pixels)} channels where {form.channels} are needed")
    pixels = rescaling(pixels, form.intensity)(pixels)
    return np.broadcast_to(_padded(pixels, form, "constant"), form.shape)


def on_one_scale(pixels: Array, depth: int) -> Array:
    """Equal values stay equal in every deep number type, given the `depth` of the training images.

    Bytes span the same range as 16 bits, so a picture may be saved with either.
    """
    if pixels.dtype == np.uint8:
        return pixels
    is_16 = depth == 16 or (depth == 8 and pixels.dtype.str[1:] == "u2")
    scaled = pixels.astype(np.float32) / (STEPS_PER_BYTE if is_16 else 1)
    return np.nan_to_num(scaled, nan=0, posinf=0, neginf=0)


def _is_deep_png(image: ImageFile.ImageFile) -> bool:
    return image.format == "PNG" and image.mode[0] != "I" and ";16" in str(image.tile[0].args)


def _orientation(image: Image.Image) -> int:
    """Damaged EXIF data costs no more than this tag."""
    with suppress(Exception):
        if (value := image.getexif()[_ORIENTATION]) in _TURNS:
            return int(value)
    return 1


def _stated_orientation(image: Image.Image) -> int:
    # Asking a PNG for EXIF data that its header lacks would decode it.
    return _orientation(image) if "exif" in image.info else 1


def _upright(image: Image.Image) -> Image.Image:
    """Pillow's own function also writes the other tags anew, and fails on a mistyped one."""
    image.load()  # This turns a TIFF, and removes its tag.
    turn = _TURNS.get(_orientation(image))
    return image if turn is None else image.transpose(turn)


def _as_values(pixels: Array) -> Array:
    pixels = pixels.astype(np.int32)
    colours = COLOUR_FLAG + (pixels[0] << 16) + (pixels[len(pixels) // 2] << 8) + pixels[-1]
    return np.asarray(np.where(np.ptp(pixels, axis=0) == 0, pixels[0], colours))


def _as_mask(stored: Layers) -> Image.Image:
    mask = _as_image(stored.colours)
    if stored.has_opacity and mask.mode in ("L", "RGB"):
        mask.putalpha(Image.fromarray(stored.values[-1] > stored.values[-1].max() / 2))
    return mask


def _as_image(layers: Array) -> Image.Image:
    if len(layers) == 1 or (layers == layers[0]).all():
        deep = np.float32 if layers.dtype.kind == "f" else np.int32
        return Image.fromarray(layers[0].astype(np.uint8 if layers.itemsize == 1 else deep))
    if len(layers) != 3:
        raise ValueError(f"it has {len(layers)} channels, and a mask has one or three")
    colours = layers // STEPS_PER_BYTE if layers.max() > 255 else layers
    return Image.fromarray(colours.astype(np.uint8).transpose(1, 2, 0))


def _in_style(mask: Image.Image, style: MaskStyle) -> Image.Image:
    if style.by_opacity and mask.has_transparency_data:
        pixels = np.asarray(mask.convert("RGBA"))
        colours = np.where(pixels[..., :3].any(axis=2, keepdims=True), pixels[..., :3], 255)
        return Image.fromarray((colours * (pixels[..., 3:] > 127)).astype(np.uint8))
    if style.by_index and mask.mode == "P":
        return Image.fromarray(np.asarray(mask).astype(np.int32))
    if mask.mode != "F" and (style.steps == 1 or mask.mode not in ("L", *_DEEP_MODES)):
        return mask
    values = np.asarray(mask, float) * style.steps
    if not (np.abs(values) < np.where(values < 0, 2**31, COLOUR_FLAG)).all():
        raise ValueError("it holds NaN or huge values; give pixels without a class one such as -1")
    if style.steps == 1 and np.abs(values - values.round()).max() > 0.01:
        raise ValueError("it holds fractions, and the other masks hold whole numbers")
    return Image.fromarray(values.round().astype(np.int32))


def _sharpened(mask: Image.Image, is_jpeg: bool, *, is_careful: bool) -> Image.Image:
    """Black and white again, where compression or smoothing has blurred the edges."""
    if not is_jpeg and (mask.mode in _DEEP_MODES or mask.getcolors(_MOST_CRISP_VALUES)):
        return mask
    pixels, noise = np.atleast_3d(np.asarray(mask)), _JPEG_NOISE if is_jpeg else 0
    is_between = (pixels.max(axis=2) > noise) & (pixels.min(axis=2) < 255 - noise)
    # An edge is thin, and a further class fills an area.
    areas = Image.fromarray(is_between.astype(np.uint8)).filter(ImageFilter.MinFilter(5))
    is_plain = not areas.getbbox() and (is_jpeg or pixels.max() == 255)
    if is_plain and is_careful:  # A thin class shows as a colour, or as one grey that is common.
        has_colour = np.ptp(pixels, axis=2).max() > 2 * noise
        is_plain = not (has_colour or has_peak(np.asarray(mask.convert("L"))))
    if is_plain:
        return mask.convert("L").point(lambda value: 255 * (value > 127))
    if is_jpeg:
        raise ValueError("JPEG has blurred this mask's classes; save masks as PNG")
    return mask


def _resized(
    image: Image.Image, form: ImageForm, method: Image.Resampling = Image.Resampling.BILINEAR
) -> Array:
    size = form.width, form.height
    if image.size != size:
        resize = {"crop": ImageOps.fit, "pad": ImageOps.contain}.get(form.fit)
        image = resize(image, size, method) if resize else image.resize(size, method)
    return np.atleast_3d(np.asarray(image)).transpose(2, 0, 1)


def _padded(pixels: Array, form: ImageForm, mode: str) -> Array:
    if pixels.shape[1:] == form.shape[1:]:
        return pixels
    gaps = [(gap // 2, gap - gap // 2) for gap in np.subtract(form.shape[1:], pixels.shape[1:])]
    return np.pad(pixels, [(0, 0), *gaps], mode)  # type: ignore[call-overload,no-any-return]


def rescaling(picture: Array, intensity: str) -> Callable[[Array], Array]:
    """What the setting does to any part of this picture."""
    if intensity == "as stored":
        return lambda pixels: pixels
    share = 0.01 if intensity == "clip 1%" else 0.0
    every = 1 + math.isqrt(picture[0].size // _MOST_MEASURED)
    measured = picture[:, ::every, ::every].astype(np.float32)
    low, high = np.quantile(measured, [share, 1 - share], axis=(1, 2), keepdims=True)

    def rescaled(pixels: Array) -> Array:
        values = pixels.astype(np.float32)
        if intensity == "logarithm":
            steps = np.log1p(STEPS_PER_BYTE * np.abs(values))
            values = np.sign(values) * steps * (255 / math.log(65536))
        else:
            values = (255 * (values - low) / np.where(high > low, high - low, 1)).clip(0, 255)
        return np.asarray(values.round() if pixels.dtype == np.uint8 else values, pixels.dtype)

    return rescaled

"""One picture: decoded at its full depth, and brought to the form that a model takes."""

import math
from pathlib import Path

import numpy as np
from PIL import Image, ImageFile, ImageFilter, ImageOps

from ...model.source import Array, ImageForm

IMAGE_SUFFIXES = frozenset(
    (".png", ".jpg", ".jpeg", ".jfif", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".pgm", ".ppm")
)
MAX_PIXELS, MAX_CHANNELS = 170_000_000, 512
COLOUR_FLAG = 1 << 24
STEPS_PER_BYTE = 257  # of 16 bits
# What decoders raise for a damaged file.
DAMAGE = (OSError, ValueError, SyntaxError, RuntimeError, LookupError, Image.DecompressionBombError)

_DEEP_MODES = ("I;16", "I;16L", "I;16B", "I", "F")
_GREY_MODES = ("1", "L", "LA", *_DEEP_MODES)
_LUMINANCE = np.array([0.299, 0.587, 0.114], np.float32)
_JPEG_NOISE, _MOST_CRISP_VALUES = 24, 32
_ORIENTATION = 0x0112

Picture = Image.Image | Array  # an array is channels × height × width


def stored_form(path: Path) -> ImageForm:
    if (layers := _read_tiff(path)) is not None:
        return form_of(layers)
    with Image.open(path) as image:
        # Asking a PNG for its EXIF data would decode it.
        turned = "exif" in image.info and image.getexif().get(_ORIENTATION, 1) > 4
        width, height = image.size[:: -1 if turned else 1]
        is_16 = image.mode.startswith("I;16") or _is_deep_png(image)
        depth = 16 if is_16 else 32 if image.mode in _DEEP_MODES else 8
        return ImageForm(1 if image.mode in _GREY_MODES else 3, height, width, depth=depth)


def form_of(layers: Array) -> ImageForm:
    channels, height, width = layers.shape
    depth = {"u1": 8, "b1": 8, "u2": 16}.get(layers.dtype.str[1:], 32)
    return ImageForm(channels, height, width, depth=depth)


def read_picture(path: Path, form: ImageForm) -> Array:
    if (layers := _read_tiff(path)) is not None:
        return fit_picture(layers, form)
    with Image.open(path) as image:
        _check_size(image.width * image.height, 1)
        if _is_deep_png(image):
            return fit_picture(_read_deep_png(path), form)
        # A JPEG decodes several times faster at a fraction of its size.
        side = 2 * max(form.height, form.width)
        image.draft(None, (side, side))
        ImageOps.exif_transpose(image, in_place=True)
        return fit_picture(image, form)


def read_mask(path: Path, form: ImageForm) -> Array:
    """Height × width, holding each pixel's grey value or COLOUR_FLAG + 0xRRGGBB."""
    with Image.open(path) as mask:
        upright = ImageOps.exif_transpose(mask)
        plain = upright if upright.mode in ("L", *_DEEP_MODES) else upright.convert("RGB")
        plain = _sharpened(plain, mask.format == "JPEG")
        pixels = _resized(plain, form, Image.Resampling.NEAREST).astype(np.int32)
    is_grey = np.ptp(pixels, axis=0) == 0
    colours = COLOUR_FLAG + (pixels[0] << 16) + (pixels[len(pixels) // 2] << 8) + pixels[-1]
    return _padded(np.where(is_grey, pixels[0], colours)[None], form, "edge")[0]  # type: ignore[no-any-return]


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
    return np.broadcast_to(_padded(_rescaled(pixels, form.intensity), form, "constant"), form.shape)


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


def _sharpened(mask: Image.Image, is_jpeg: bool) -> Image.Image:
    """Black and white again, where compression or smoothing has blurred the edges."""
    if not is_jpeg and (mask.mode in _DEEP_MODES or mask.getcolors(_MOST_CRISP_VALUES)):
        return mask
    pixels, noise = np.atleast_3d(np.asarray(mask)), _JPEG_NOISE * is_jpeg
    is_between = (pixels.max(axis=2) > noise) & (pixels.min(axis=2) < 255 - noise)
    # An edge is thin, and a further class fills an area.
    areas = Image.fromarray(is_between.astype(np.uint8)).filter(ImageFilter.MinFilter(5))
    if not areas.getbbox() and (is_jpeg or pixels.max() == 255):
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


def _rescaled(pixels: Array, intensity: str) -> Array:
    if intensity == "as stored":
        return pixels
    values = pixels.astype(np.float32)
    if intensity == "logarithm":
        values = (
            np.sign(values) * np.log1p(STEPS_PER_BYTE * np.abs(values)) * (255 / math.log(65536))
        )
    else:
        share = 0.01 if intensity == "clip 1%" else 0
        low, high = np.quantile(values, [share, 1 - share], axis=(1, 2), keepdims=True)
        values = (255 * (values - low) / np.where(high > low, high - low, 1)).clip(0, 255)
    return np.asarray(values.round() if pixels.dtype == np.uint8 else values, pixels.dtype)


def _check_size(pixels: int, channels: int) -> None:
    if pixels > MAX_PIXELS:
        raise ValueError(f"it has {pixels:,} pixels, and the limit is {MAX_PIXELS:,}")
    if channels > MAX_CHANNELS or pixels * channels > 4 * MAX_PIXELS:
        raise ValueError(f"it has {channels:,} channels or pages of {pixels:,} pixels, too many")


def _read_tiff(path: Path) -> Array | None:
    """None for what Pillow reads whole. It cuts deep colour to 8 bits and drops channels."""
    if path.suffix.lower() not in (".tif", ".tiff"):
        return None
    import tifffile

    with tifffile.TiffFile(path) as file:
        series, page = file.series[0], file.pages.first
        pixels = page.imagelength * page.imagewidth
        channels = series.size // pixels
        _check_size(pixels, channels)
        is_shallow = page.bitspersample <= 8 and channels == page.samplesperpixel
        if is_shallow and (channels == 1 or page.photometric > 1) and not page.extrasamples:
            return None
        plane = [series.axes.index(axis) for axis in "YX"]
        layers = np.moveaxis(series.asarray(), plane, [-2, -1]).reshape(channels, *page.shaped[2:4])
    is_opaque = layers.dtype.kind == "u" and layers[-1].min() == np.iinfo(layers.dtype).max
    return layers[:-1] if page.extrasamples and is_opaque else layers


def _read_deep_png(path: Path) -> Array:
    import imagecodecs

    layers: Array = imagecodecs.png_decode(path.read_bytes()).transpose(2, 0, 1)
    if len(layers) % 2:
        return layers
    opacity = layers[-1] / 65535
    return (layers[:-1] * opacity + 65535 * (1 - opacity)).round().astype(np.uint16)  # type: ignore[no-any-return]

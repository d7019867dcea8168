"""However a picture is stored, it gives the pixels that a viewer shows."""

import io
import struct

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps

from layerloom.data.loading import load_dataset
from layerloom.runtime.kinds.image.decoding import DAMAGE, read_mask, read_picture, stored_form
from layerloom.runtime.kinds.image.form import ImageForm
from tests.helpers import data_at

RGB = np.random.default_rng(0).integers(0, 256, (12, 20, 3), np.uint8)
GREY = RGB[..., 0]
OPACITY = np.tile(np.array([0, 0, 255, 128, 255], np.uint8), (12, 4))
ORIENTATION = 274


def deep(pixels):
    return pixels.astype(np.uint16) * 257


def read(path):
    """Height × width × channels, from 0 to 255."""
    return read_picture(path, stored_form(path)).transpose(1, 2, 0).astype(float)


def shows(path, expected, tolerance=1e-3):
    found, expected = read(path), np.atleast_3d(np.asarray(expected))
    return found.shape == expected.shape and np.abs(found - expected).max() <= tolerance


def exif(*tags):
    """From each tag's number, type, count and four bytes of value."""
    entries = b"".join(struct.pack("<HHI4s", *tag) for tag in tags)
    return b"Exif\0\0II*\0" + struct.pack("<IH", 8, len(tags)) + entries + bytes(4)


TURNED = (ORIENTATION, 3, 1, b"\6")


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("suffix", ["jpg", "png", "webp"])
@pytest.mark.parametrize(
    ("tags", "turns"),
    [
        (exif(TURNED, (282, 2, 3, b"72")), -1),  # a resolution as text
        (exif((271, 11, 1, struct.pack("<f", 1.5)), TURNED), -1),  # a maker as a number
        (exif(TURNED, (34665, 2, 2, b"x")), -1),  # an offset as text
        (exif((ORIENTATION, 2, 3, b"up")), 0),
        (b"Exif\0\0not a header", 0),
    ],
)
def test_a_mistyped_exif_tag_costs_nothing(tmp_path, suffix, tags, turns):
    plain, tagged = tmp_path / f"plain.{suffix}", tmp_path / f"tagged.{suffix}"
    Image.fromarray(RGB).save(plain)
    Image.fromarray(RGB).save(tagged, exif=tags)
    assert shows(tagged, np.rot90(np.asarray(Image.open(plain)), turns))
    block = np.pad(np.full((8, 8), 255, np.uint8), ((0, 8), (0, 16)))
    Image.fromarray(block).save(tagged, exif=tags, quality=100, lossless=True)
    assert (read_mask(tagged, stored_form(tagged)) == np.rot90(block, turns)).all()


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("pixels", [GREY, RGB, deep(GREY), deep(RGB)])
def test_a_tiff_is_turned_as_a_photo_is(tmp_path, orientation, pixels):
    photo = Image.fromarray(RGB if pixels.ndim == 3 else GREY)
    photo.getexif()[ORIENTATION] = orientation
    expected = np.asarray(ImageOps.exif_transpose(photo))
    tifffile.imwrite(
        path := tmp_path / "a.tif", pixels, extratags=[(ORIENTATION, 3, 1, orientation)]
    )
    assert shows(path, expected)
    if pixels.dtype == np.uint16 and pixels.ndim == 2:
        assert (read_mask(path, stored_form(path)) == deep(expected)).all()
    photo.save(path := tmp_path / "a.png", exif=photo.getexif())
    assert shows(path, expected)


@pytest.mark.parametrize(
    ("pixels", "photometric"), [(GREY, "miniswhite"), (np.dstack([RGB, OPACITY]), "separated")]
)
def test_deep_darkness_and_inks_look_as_they_do_in_8_bits(tmp_path, pixels, photometric):
    for name, stored in (("8.tif", pixels), ("16.tif", deep(pixels))):
        tifffile.imwrite(tmp_path / name, stored, photometric=photometric)
    expected = Image.open(tmp_path / "8.tif").convert("L" if pixels.ndim == 2 else "RGB")
    assert shows(tmp_path / "16.tif", expected, 1)


@pytest.mark.parametrize("colours", [GREY, RGB])
def test_transparent_parts_are_white(tmp_path, colours):
    pixels = np.dstack([colours, OPACITY])
    picture = Image.fromarray(pixels)
    expected = Image.alpha_composite(Image.new("RGBA", (20, 12), "white"), picture.convert("RGBA"))
    picture.save(tmp_path / "pillow.tif")
    picture.save(tmp_path / "pillow.jp2")
    (tmp_path / "deep.png").write_bytes(imagecodecs.png_encode(deep(pixels)))
    multiplied = np.asarray(picture.convert(picture.mode[:-1] + "a"))
    photometric = "rgb" if colours.ndim == 3 else "minisblack"
    for kind, stored in (("unassalpha", deep(pixels)), ("assocalpha", multiplied)):
        path = tmp_path / f"{kind}.tif"
        tifffile.imwrite(path, stored, photometric=photometric, extrasamples=[kind])
    for path in tmp_path.iterdir():
        assert shows(path, expected.convert(picture.mode[:-1]), 1), path


def test_a_fourth_band_is_not_taken_for_opacity(tmp_path):
    bands = np.dstack([RGB, GREY[::-1]])
    tifffile.imwrite(path := tmp_path / "a.tif", deep(bands), photometric="rgb")
    assert shows(path, bands)
    # A model with four channels gets them all, whatever the fourth looks like.
    Image.fromarray(np.dstack([RGB, OPACITY])).save(path)
    assert (read_picture(path, ImageForm(4, 12, 20))[3] == OPACITY).all()


@pytest.mark.parametrize("pixels", [GREY, RGB])
@pytest.mark.parametrize("stored", [np.asarray, deep])
@pytest.mark.parametrize("name", ["a.tif", "a.jp2", "a.j2k"])
def test_jpeg_2000_is_read(tmp_path, pixels, stored, name):
    path = tmp_path / name
    if name == "a.tif":
        tifffile.imwrite(path, stored(pixels), compression="jpeg2000")
    else:
        path.write_bytes(imagecodecs.jpeg2k_encode(stored(pixels), codecformat=name[2:]))
    assert shows(path, pixels)
    if pixels.ndim == 2:
        assert (read_mask(path, stored_form(path)) == stored(pixels)).all()


@pytest.mark.parametrize("channels", [2, 5, 11])
@pytest.mark.parametrize("axis", [0, 2])
def test_channels_may_come_first_or_last(tmp_path, channels, axis):
    bands = np.random.default_rng(1).integers(0, 256, (600, 20, channels), np.uint8)
    tifffile.imwrite(path := tmp_path / "a.tif", np.moveaxis(deep(bands), 2, axis))
    assert shows(path, bands)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", ["tiff", "png", "jpeg", "gif", "bmp", "webp"])
def test_whatever_is_damaged_in_a_file_raises_only_what_callers_expect(tmp_path, kind):
    Image.fromarray(RGB).save(whole := io.BytesIO(), kind, exif=exif(TURNED))
    random, path, refused = np.random.default_rng(2), tmp_path / f"a.{kind}", 0
    for _ in range(60):
        content = np.frombuffer(whole.getvalue(), np.uint8).copy()
        content[random.integers(0, 150, 3)] = random.integers(0, 4, 3)
        path.write_bytes(content.tobytes())
        for reader in (read_picture, read_mask):
            try:
                reader(path, ImageForm(3, 12, 20))
            except DAMAGE:
                refused += 1
    assert refused


def test_a_damaged_file_costs_only_itself(tmp_path):
    for number in range(12):
        (folder := tmp_path / "ab"[number % 2]).mkdir(exist_ok=True)
        Image.fromarray(GREY + number).save(folder / f"{number}.jp2")
    tifffile.imwrite(path := tmp_path / "a/empty.tif", deep(GREY), metadata=None)
    with tifffile.TiffFile(path, mode="r+b") as file:
        file.pages.first.tags["ImageWidth"].overwrite(0)
    dataset = load_dataset(data_at(tmp_path))
    assert sum(map(len, dataset.splits)) == 12
    assert any("empty.tif" in note for note in dataset.notes)

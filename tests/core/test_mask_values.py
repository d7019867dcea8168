"""Masks and target images whose values are easy to misread, against the shapes that were drawn."""

import json

import numpy as np
import pytest
import tifffile
from PIL import Image, ImageFilter
from scipy import ndimage

from layerloom.data.loading import load_dataset
from layerloom.exchange.disclosure import for_export
from layerloom.runtime.base.errors import UserError
from layerloom.runtime.kinds.image import patches
from layerloom.runtime.kinds.image.encoders import MaskEncoder
from layerloom.runtime.model.encoding import Encoding
from tests.helpers import answered, data_at, run_without_layerloom, with_typed

COUNT, SIDE = 10, 64
RED_BLUE = [(0, 0, 0), (255, 0, 0), (0, 0, 255)]
CLEAN = "images.target_folder=clean"


def discs(n, values=(1, 2, 1), zoom=1):
    """Up to four, which do not touch."""
    y, x = (np.indices((SIDE * zoom,) * 2) + 0.5) / zoom
    mask = np.zeros(y.shape, np.uint8)
    for at, value in enumerate(values):
        centre = 15 + 32 * (at // 2) + n * 0.31, 15 + 32 * (at % 2) + n * 0.17
        mask[np.hypot(y - centre[0], x - centre[1]) < 8.3 + (n + at) % 3] = value
    return mask


def photo(n):
    noise = np.random.default_rng(n).normal(size=(SIDE, SIDE))
    return (128 + 400 * ndimage.gaussian_filter(noise, 3)).clip(0, 255).astype("u1")


def save(path, picture, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".tif":
        tifffile.imwrite(path, picture)
    else:
        is_array = isinstance(picture, np.ndarray)
        (Image.fromarray(picture) if is_array else picture).save(path, **options)


def write(folder, mask_of, suffix="png", into="masks", **options):
    for n in range(COUNT):
        save(folder / f"images/{n}.png", photo(n))
        save(folder / f"{into}/{n}.{suffix}", mask_of(n), **options)
    return folder


def read(path, *typed, settings=None):
    """Also holds that an export's stored reading gives the same targets and split."""
    settings = settings or with_typed(data_at(path), typed)
    dataset = load_dataset(settings)
    stored = Encoding.from_json(json.loads(json.dumps(for_export(dataset.encoding).to_json())))
    again = load_dataset(settings.replace(reading_for="anew"), stored)
    np.testing.assert_equal((targets(again), again.splits), (targets(dataset), dataset.splits))
    return dataset


def targets(dataset):
    return list(dataset.fields.values())[-1][np.sort(np.concatenate(dataset.splits))]


def classes(dataset):
    return dataset.encoding.fields["mask"].classes


def smoothed(colours, method, values=(1, 2, 1)):
    def mask_of(n):
        large = Image.fromarray(np.array(colours, "u1")[discs(n, values, zoom=4)])
        if method is None:
            return large.resize((SIDE, SIDE), Image.NEAREST).filter(ImageFilter.GaussianBlur(0.8))
        return large.resize((SIDE, SIDE), method)

    return mask_of


@pytest.mark.parametrize(
    ("colours", "method", "options"),
    [
        ([0, 255, 255], Image.BOX, ()),
        ([0, 128, 255], Image.BOX, ()),
        ([0, 128, 255], Image.BILINEAR, ("images.patch=32",)),
        ([RED_BLUE[0], RED_BLUE[1], RED_BLUE[1]], Image.LANCZOS, ()),
        (RED_BLUE, Image.LANCZOS, ()),
        (RED_BLUE, None, ()),
    ],
)
def test_smoothed_edges_are_no_classes(tmp_path, colours, method, options):
    dataset = read(write(tmp_path, smoothed(colours, method)), *options)
    assert len(classes(dataset)) == len(set(colours)) and not dataset.questions
    assert any("smoothed edges" in each for each in dataset.notes)
    found, encoder = targets(dataset), dataset.encoding.fields["mask"]
    middle = slice((SIDE - found.shape[1]) // 2, (SIDE + found.shape[1]) // 2)
    for n in range(COUNT):
        drawn = np.atleast_3d(np.array(colours)[discs(n)[middle, middle]])
        assert (encoder.painted(found[n]).transpose(1, 2, 0) != drawn).any(2).mean() < 0.01


def test_smoothing_can_be_kept_and_spares_a_rare_class(tmp_path):
    write(tmp_path, smoothed([0, 255, 255], Image.BOX))
    assert len(classes(read(tmp_path, "images.masks=classes"))) > 10
    save(tmp_path / "masks/3.png", smoothed([0, 255, 90], Image.BOX)(3))
    assert classes(read(tmp_path)) == ["0", "90", "255"]


def lined(n, *colours, background=None):
    mask = np.array(RED_BLUE[:1] + [(255,) * 3] * 2, "u1")[discs(n)]
    mask = mask if background is None else np.array(background)
    for at, colour in enumerate(colours):
        mask[36 + 9 * at : 38 + 9 * at, 36:] = colour
    return mask


def test_thin_classes_are_no_smoothing(tmp_path):
    assert len(classes(read(write(tmp_path / "a", lambda n: lined(n, 70, 128, 190))))) == 5
    blurred = smoothed(RED_BLUE, Image.LANCZOS)
    write(tmp_path / "b", lambda n: lined(n, *[(0, 255, 0)][: n == 4], background=blurred(n)))
    assert any("'masks/4.png'" in e and "thin class" in e for e in read(tmp_path / "b").notes)


@pytest.mark.parametrize("quality", [50, 95])
@pytest.mark.parametrize("colour", [128, 90, (255, 0, 0)])
def test_a_jpeg_mask_with_a_thin_class_is_listed(tmp_path, colour, quality):
    soft = smoothed([0, 255, 255], Image.BILINEAR)
    write(tmp_path, lambda n: lined(n) if n % 2 else soft(n), "jpg", quality=quality)
    save(tmp_path / "masks/4.jpg", lined(4, colour, colour), quality=quality)
    dataset = read(tmp_path)
    assert len(targets(dataset)) == COUNT - 1
    assert any("'masks/4.jpg': JPEG" in each for each in dataset.notes)


@pytest.mark.parametrize("first", [1, 7])
def test_values_that_may_number_objects_are_a_question(tmp_path, first):
    write(tmp_path, lambda n: discs(n, range(first, first + 1 + n % 4)))
    (question,) = (dataset := read(tmp_path)).questions
    assert question.blocks and len(classes(dataset)) == 5
    for label, count in (("one class", 2), ("is a class", 5)):
        again = load_dataset(answered(data_at(tmp_path), question, label))
        assert len(classes(again)) == count and not again.questions


@pytest.mark.parametrize("values", [lambda n: (1, 2, 3), lambda n: (1, 1, 2)[: 2 + n % 2]])
def test_classes_that_repeat_or_always_occur_raise_no_question(tmp_path, values):
    assert not read(write(tmp_path, lambda n: discs(n, values(n)))).questions


def test_fractions_are_classes_and_come_back(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(patches, "_FEWEST_VISITS", 16)
    folder = write(tmp_path / "set", lambda n: (discs(n) / 2).astype("f4"), "tif")
    dataset = read(folder)
    assert classes(dataset) == ["0", "0.5", "1"]
    assert np.array_equal(targets(dataset), [discs(n) for n in range(COUNT)])
    assert dataset.encoding.fields["mask"].painted(np.arange(3)).tolist() == [[0, 0.5, 1]]
    cli("new", "p.layerloom", "--data", folder)
    cli("train", "p.layerloom", "--out", "run", "--epochs", 1)
    cli("export", "run", "--format", "python", "--out", "export")
    predict = "predict.py", folder / "images/3.png", "--out", "o.csv", "--images", "drawn"
    run_without_layerloom(tmp_path / "export", *predict)
    drawn = tifffile.imread(tmp_path / "export/drawn/3.tif")
    assert drawn.dtype == np.float32 and set(np.unique(drawn)) <= {0, 0.5, 1}


def test_a_run_of_format_1_reads_its_masks_as_it_did(tmp_path):
    dataset = read(write(tmp_path, lambda n: (discs(n) / 2).astype("f4"), "tif"))
    found = MaskEncoder(SIDE, SIDE, [0, 1]).encode(dataset.encoding.open(tmp_path))
    assert np.array_equal(found[0], discs(0) // 2)


def paletted(indices, colours):
    (mask := Image.fromarray(indices)).putpalette(np.ravel(colours).tolist())
    return mask


def test_two_palettes_are_a_question_unless_colours_change_places(tmp_path):
    other = [(0, 0, 0), (128, 0, 0), (0, 128, 0)]
    write(tmp_path, lambda n: paletted(discs(n), other if n % 2 else RED_BLUE))
    (question,) = read(tmp_path).questions
    dataset = read(tmp_path, settings=answered(data_at(tmp_path), question, "index"))
    assert question.blocks and not dataset.questions
    assert np.array_equal(targets(dataset), [discs(n) for n in range(COUNT)])
    assert dataset.encoding.fields["mask"].palette == np.ravel(RED_BLUE).tolist()
    assert len(classes(load_dataset(answered(data_at(tmp_path), question, "colour")))) == 5
    write(tmp_path, lambda n: paletted(discs(n), np.array(RED_BLUE)[[0, 1 + n % 2, 2 - n % 2]]))
    assert len(classes(dataset := read(tmp_path))) == 3 and not dataset.questions


@pytest.mark.parametrize("grey", [0, 255])
def test_a_shape_may_lie_in_the_opacity(tmp_path, grey):
    shapes = [discs(n, (1, 1)[: n % 3]) for n in range(COUNT)]
    write(tmp_path, lambda n: np.dstack([*[np.full_like(shapes[n], grey)] * 3, 255 * shapes[n]]))
    assert np.array_equal(targets(read(tmp_path)), shapes)


def test_png_masks_get_no_advice_on_jpeg(tmp_path):
    with pytest.raises(UserError, match="only one value") as raised:
        read(write(tmp_path, lambda n: discs(n, ())))
    assert "JPEG" not in str(raised.value)


def test_lists_give_the_split(tmp_path):
    write(tmp_path, discs)
    lists = {
        "Segmentation/train": "0\n1\n2\n3\n",
        "Segmentation/val": "4\r\n5\r\n",
        "Segmentation/test": "images/8.png masks/8.png\n",
        "Main/val": "0\n1\n",
    }
    for name, text in lists.items():
        (path := tmp_path / f"ImageSets/{name}.txt").parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())
    dataset = read(tmp_path)
    assert [each.tolist() for each in dataset.splits] == [[0, 1, 2, 3, 6, 7, 9], [4, 5], [8]]
    assert str(tmp_path / "ImageSets/Segmentation/val.txt") in dataset.file_names


@pytest.mark.parametrize("patch", ["off", "32"])
def test_a_part_without_objects_is_named(tmp_path, patch):
    write(tmp_path, lambda n: discs(n, (1,) * (n != 5)))
    (tmp_path / "val.txt").write_text("5", encoding="utf-8")
    dataset = read(tmp_path, f"images.patch={patch}")
    assert any(each.startswith("No validation mask has an object") for each in dataset.notes)


@pytest.mark.parametrize(
    ("mark", "dtype"), [(-9999, "f4"), (-3.4e38, "f4"), (np.nan, "f4"), (-32768, "i2")]
)
def test_a_pixel_without_data_is_neither_learned_nor_the_peak(tmp_path, mark, dtype):
    clean = np.array([photo(n) for n in range(COUNT)], dtype) + 1000
    marked = clean.copy()
    marked[:, 5, 5] = mark
    dataset = read(write(tmp_path, marked.__getitem__, "tif", "clean"), CLEAN)
    assert np.abs(targets(dataset)[:, 0] - clean).max() < 5
    train, encoder = clean[dataset.splits.train], dataset.encoding.fields["target"]
    assert encoder.limits == [train.min(), train.max()]
    assert any("no data" in each and "10 pixels" in each for each in dataset.notes)
    stored = encoder.as_stored(np.float32([-7.2, 1e9]))
    assert stored.dtype == dtype and (dtype == "f4" or stored.tolist() == [-7, 32767])
    if not np.isnan(mark):
        assert targets(read(tmp_path, CLEAN, "images.ignore_value=none")).min() == marked.min()


def test_a_target_with_much_missing_is_listed(tmp_path):
    clean = np.array([photo(n) for n in range(COUNT)], "f4")
    clean[2, :16] = np.nan
    dataset = read(write(tmp_path, clean.__getitem__, "tif", "clean"), CLEAN)
    assert len(targets(dataset)) == COUNT - 1
    assert any("'clean/2.tif': 25.0% of its pixels hold no data" in e for e in dataset.notes)


@pytest.mark.parametrize("parts", [["train"], ["train", "valid"]])
def test_div2k_is_pairs_whose_sides_may_be_odd(tmp_path, parts):
    for n in range(COUNT):
        start, large = f"DIV2K_{parts[-1 if n > 6 else 0]}", Image.fromarray(photo(n))
        save(tmp_path / f"{start}_HR/{n:04}.png", large.resize((SIDE + n % 2, SIDE)))
        save(tmp_path / f"{start}_LR_bicubic/X2/{n:04}x2.png", large.reduce(2))
    (question,) = load_dataset(data_at(tmp_path)).questions
    dataset = read(tmp_path, settings=answered(data_at(tmp_path), question, "HR"))
    assert question.blocks and dataset.encoding.fields["target"].zoom == 2
    assert len(targets(dataset)) == COUNT and np.array_equal(targets(dataset)[0, 0], photo(0))
    assert len(dataset.splits.validation) == 3 or not parts[1:]

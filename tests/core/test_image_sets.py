"""Deep images, the cache, sheets of labels and augmentation."""

import os

import imagecodecs
import numpy as np
import pytest
import tifffile
import torch
from PIL import Image

from layerloom.data import caches
from layerloom.data.loading import load_dataset
from layerloom.project.data_settings import Augmentation, FileOptions, ImageOptions
from layerloom.runtime.base.errors import UserError
from layerloom.runtime.base.progress import Cancelled, reporting_to
from layerloom.runtime.files import cache as image_store
from layerloom.runtime.kinds.image import sources as images
from layerloom.runtime.kinds.image.augmentation import Changes
from tests.helpers import data_at, said, write_csv, write_pngs

LEVELS = np.array([0, 300, 30000, 65535], np.uint16)
PIXELS = np.random.default_rng(0).integers(0, 256, (24, 6, 8), np.uint8)


def deep(channels):
    return np.stack([np.roll(LEVELS, n).reshape(2, 2) for n in range(channels)])


def pixels_in(folder, **options):
    return load_dataset(data_at(folder, images=ImageOptions(**options))).fields["image"]


def png(path, layers):
    path.with_suffix(".png").write_bytes(imagecodecs.png_encode(layers.transpose(1, 2, 0).copy()))


@pytest.mark.parametrize(
    ("channels", "write"),
    [
        (1, png),
        (3, png),
        (1, lambda path, layers: tifffile.imwrite(path, layers[0], byteorder=">")),
        (
            3,
            lambda path, layers: tifffile.imwrite(
                path, layers.transpose(1, 2, 0), photometric="rgb", compression="lzw"
            ),
        ),
        (
            3,
            lambda path, layers: tifffile.imwrite(
                path, layers, photometric="rgb", planarconfig="separate"
            ),
        ),
        (5, lambda path, layers: tifffile.imwrite(path, layers, imagej=True)),
        (2, lambda path, layers: tifffile.imwrite(path, layers, photometric="minisblack")),
        (
            6,
            lambda path, layers: tifffile.imwrite(
                path, layers.transpose(1, 2, 0), planarconfig="contig", photometric="minisblack"
            ),
        ),
    ],
)
def test_sixteen_bits_and_every_channel_are_kept(tmp_path, channels, write):
    write(tmp_path / "a.tif", deep(channels))
    np.testing.assert_allclose(pixels_in(tmp_path)[0] * 257, deep(channels), rtol=1e-6)


def test_floats_are_kept_beside_bytes_and_can_be_rescaled(tmp_path):
    Image.new("L", (2, 2), 9).save(tmp_path / "a.png")
    tifffile.imwrite(tmp_path / "b.tif", np.array([[-1.5, 0.25], [np.nan, 2.5]], np.float32))
    assert pixels_in(tmp_path).reshape(2, 4).tolist() == [[9] * 4, [-1.5, 0.25, 0, 2.5]]
    stretched = pixels_in(tmp_path, intensity="full range")[1].ravel()
    assert stretched.tolist() == pytest.approx([0, 255 * 1.75 / 4, 255 * 1.5 / 4, 255])


@pytest.mark.parametrize(("fit", "row"), [("crop", [200] * 4), ("pad", [0] * 4)])
def test_a_wide_image_is_cropped_or_padded(tmp_path, fit, row):
    Image.fromarray(np.repeat([[50] * 2 + [200] * 12 + [50] * 2], 8, 0).astype(np.uint8)).save(
        tmp_path / "a.png"
    )
    assert pixels_in(tmp_path, size=(4,), fit=fit)[0, 0, 0].tolist() == row


def test_an_enormous_image_is_refused_from_its_header(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", shape=(20_000, 10_000), dtype=np.uint8)
    with pytest.raises(UserError, match="200,000,000 pixels, and the limit is 170,000,000"):
        load_dataset(data_at(tmp_path))


@pytest.fixture
def decoded(monkeypatch):
    """The names of the files as they are decoded."""
    names, read = [], images.read_picture
    monkeypatch.setattr(
        images, "read_picture", lambda path, form: names.append(path.name) or read(path, form)
    )
    return names


def test_only_new_and_changed_files_are_decoded_again(tmp_path, decoded):
    write_pngs(tmp_path, PIXELS[:20])
    pixels_in(tmp_path)
    assert np.array_equal(pixels_in(tmp_path)[:, 0], PIXELS[:20]) and len(decoded) == 20
    Image.fromarray(PIXELS[21]).save(tmp_path / "00003.png")
    os.utime(tmp_path / "00003.png", (1, 1))
    Image.fromarray(PIXELS[22]).save(tmp_path / "new.png")
    (tmp_path / "00000.png").unlink()
    assert np.array_equal(pixels_in(tmp_path)[:, 0], PIXELS[[1, 2, 21, *range(4, 20), 22]])
    assert sorted(decoded[20:]) == ["00003.png", "new.png"]


def test_a_damaged_cache_is_made_again_and_an_old_one_makes_room(tmp_path, monkeypatch):
    monkeypatch.setenv("LAYERLOOM_CACHE", str(tmp_path / "cache"))
    folder = write_pngs(tmp_path / "set", PIXELS)
    pixels_in(folder)
    for pattern in ("*.values", "index.npz"):
        (file,) = (tmp_path / "cache").rglob(pattern)
        file.write_bytes(file.read_bytes()[:100])
        assert np.array_equal(pixels_in(folder)[:, 0], PIXELS)
    monkeypatch.setattr(caches, "CACHE_BYTES", 100)
    pixels_in(folder, size=(4,))
    assert [file.stat().st_size for file in (tmp_path / "cache").rglob("*.values")] == [24 * 16]


def test_a_mapped_set_trains_to_the_same_scores(cli, pictures, monkeypatch):
    cli("new", "p.layerloom", "--data", pictures)
    scores = cli("train", "p.layerloom", "--epochs", 1, "--json").json["metrics"]
    monkeypatch.setattr(image_store, "_IN_MEMORY_BYTES", 0)
    assert not load_dataset(data_at(pictures)).fields["image"].flags.writeable
    assert cli("train", "p.layerloom", "--epochs", 1, "--json").json["metrics"] == scores


def test_a_cancelled_load_leaves_no_half_cache(tmp_path, monkeypatch):
    def cancel(doing, share):
        if share:
            raise Cancelled

    monkeypatch.setenv("LAYERLOOM_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(image_store, "_ROUND_FILES", 1)
    monkeypatch.setattr(os, "cpu_count", lambda: 2)
    with pytest.raises(Cancelled), reporting_to(cancel):
        pixels_in(write_pngs(tmp_path / "set", PIXELS))
    assert not [each for each in (tmp_path / "cache").rglob("*") if each.is_file()]


def sheet(folder, cell, name="scan_2024_{n:03d}_t1.png", given="labels.csv"):
    """Rows in another order than the files, one row without a file, and one file without a row."""
    (folder / "images").mkdir(parents=True)
    for n in range(23):
        Image.fromarray(PIXELS[n]).save(folder / "images" / name.format(n=n + 1))
    rows = [[cell.format(n=n + 1), n + 0.5, "ab"[n % 2]] for n in range(23, 0, -1)]
    write_csv(folder / "labels.csv", [["scan", "age", "finding"], *rows])
    return folder / given


@pytest.mark.parametrize("given", ["labels.csv", ""])
@pytest.mark.parametrize(
    "cell",
    ["images/scan_2024_{n:03d}_t1.png", "C:\\data\\images\\SCAN_2024_{n:03d}_t1.PNG",
     "scan_2024_{n:03d}_t1.png", "scan_2024_{n:03d}_t1", "{n}", "2024-{n:02d}"],
)  # fmt: skip
def test_a_sheet_is_joined_by_path_name_or_id_and_the_unmatched_are_listed(tmp_path, cell, given):
    dataset = load_dataset(data_at(sheet(tmp_path, cell, given=given)))
    rows = np.concatenate(dataset.splits)
    numbers = dataset.fields["features"][rows, 0].astype(int)
    assert sorted(numbers) == list(range(1, 23))
    assert np.array_equal(dataset.fields["image"][rows, 0], PIXELS[numbers])
    assert np.array_equal(dataset.fields["finding"][rows], numbers % 2)
    rowless, fileless = (
        next(n for n in said(dataset) if f"1 {noun}" in n) for noun in ("file", "row")
    )
    assert "scan_2024_001_t1.png" in rowless and repr(cell.format(n=24)) in fileless


def test_images_of_one_id_are_each_a_sample_and_stay_together(tmp_path):
    for n, pixels in enumerate(PIXELS):
        Image.fromarray(pixels).save(tmp_path / f"slide{n // 2 + 1}_tile{n % 2 + 1}.png")
    write_csv(
        tmp_path / "grades.csv", [["slide", "grade"], *([n + 1, "ab"[n % 2]] for n in range(12))]
    )
    dataset = load_dataset(data_at(tmp_path))
    slides = np.array([int(name[5:].split("_")[0]) for name in dataset.sample_names])
    assert np.array_equal(dataset.fields["grade"], (slides - 1) % 2) and len(slides) == 24
    assert sum(len(set(slides[part])) for part in dataset.splits) == 12


def test_figures_beside_a_table_are_not_its_images(tmp_path, plants_csv):
    write_csv(plants_csv, [["n", "x", "y"], *([n, n % 7, "ab"[n % 2]] for n in range(60))])
    write_pngs(tmp_path / "images", PIXELS[:5])
    assert (
        load_dataset(data_at(plants_csv)).kind.name
        == load_dataset(data_at(tmp_path)).kind.name
        == "table"
    )


def test_images_elsewhere_are_asked_for(tmp_path):
    write_pngs(tmp_path / "far", PIXELS)
    (tmp_path / "near").mkdir()
    path = write_csv(
        tmp_path / "near/t.csv", [["file", "y"], *([f"{n:05d}.png", n % 2] for n in range(24))]
    )
    with pytest.raises(UserError, match=r"'file' names no image within .*Choose the folder"):
        load_dataset(data_at(path))
    dataset = load_dataset(data_at(path, file=FileOptions(image_folder="../far")))
    assert np.array_equal(dataset.fields["image"][:, 0], PIXELS)


def test_an_image_and_columns_are_both_needed_and_both_used(cli, fit, predicted, tmp_path):
    random = np.random.default_rng(0)
    shades, doses = random.uniform(0, 200, (2, 200))
    write_pngs(
        tmp_path / "set",
        (shades[:, None, None] + random.uniform(0, 9, (200, 8, 8))).astype(np.uint8),
    )
    rows = [[f"{n:05d}.png", doses[n], round(shades[n] + doses[n], 1)] for n in range(200)]
    path = write_csv(tmp_path / "set/t.csv", [["photo", "dose", "effect"], *rows])
    scores = fit(path, epochs=40)
    assert scores["test"]["rmse"] < scores["baseline"]["rmse"] / 4
    (tmp_path / "set/00002.png").write_text("damaged")
    answers = predicted(
        write_csv(
            tmp_path / "set/new.csv",
            [["photo", "dose"], ["gone.png", 1], *(r[:2] for r in rows[1:4])],
        )
    )
    assert [(row["file"], bool(row["prediction"])) for row in answers] == [
        ("gone.png", False), ("00001.png", True), ("00002.png", False), ("00003.png", True),
    ]  # fmt: skip
    assert "'dose'" in cli("predict", "run", "set/00001.png", "--out", "out.csv", status=1).err


def test_a_model_of_images_from_a_sheet_predicts_a_plain_folder(fit, predicted, tmp_path):
    fit(sheet(tmp_path / "set", "{n}"), "--role", "age=ignore", epochs=1)
    Image.new("RGB", (40, 9)).save(tmp_path / "set/images/wide.jpg")
    assert len(predicted(tmp_path / "set")) == 24


@pytest.mark.parametrize(
    ("image", "mask"),
    [
        ("{}.png", "{}_mask.png"),
        ("train/img/{}.png", "train/labels/{}.png"),
        ("images/a{}.png", "annotations/trimaps/a{}.bmp"),
    ],
)
def test_masks_are_found_however_they_are_named(tmp_path, image, mask):
    for n, pixels in enumerate(PIXELS[:9]):
        for name, values in ((image, pixels), (mask, (pixels > 99).astype(np.uint8))):
            (path := tmp_path / name.format(n)).parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(values).save(path)
    fields = load_dataset(data_at(tmp_path)).fields
    assert np.array_equal(fields["mask"], PIXELS[:9] > 99) and np.array_equal(
        fields["image"][:, 0], PIXELS[:9]
    )


def test_a_class_called_mask_is_a_class(tmp_path):
    for name in ("mask", "no_mask"):
        write_pngs(tmp_path / name, PIXELS)
    assert load_dataset(data_at(tmp_path)).schema.fields[1].classes == ("mask", "no_mask")


def changed(images, **settings):
    changes = Changes(dict(Augmentation(**settings)), len(images), [0])
    return changes.of_images(torch.from_numpy(images)).numpy()


def test_flips_are_exact_and_a_mask_moves_with_its_image():
    grey = PIXELS[:, None]
    flipped = changed(grey, flip="both")
    ways = [grey, grey[..., ::-1], grey[:, :, ::-1], grey[:, :, ::-1, ::-1]]
    matches = np.array([(flipped == each).all(axis=(1, 2, 3)) for each in ways])
    assert matches.any(axis=0).all() and matches.any(axis=1).all()
    masks = torch.zeros(24, 30, 50, dtype=torch.long)
    masks[:, 5:18, 8:30] = 1
    changes = Changes(dict(Augmentation(flip="both", crop=0.4, rotate=60)), 24, [0])
    moved = changes.of_masks(masks)
    assert ((changes.of_images(masks[:, None])[:, 0] > 0.5) == moved).float().mean() > 0.99
    assert (moved == masks).float().mean() < 0.8


def test_a_turn_keeps_a_circle_round_and_a_crop_enlarges_it():
    rows, columns = np.ogrid[-19.5:20, -39.5:40]
    discs = np.tile((np.hypot(rows, columns) < 9).astype(np.float32), (16, 1, 1, 1))
    assert np.abs(changed(discs, rotate=90) - discs)[..., 20:60].mean() < 0.01
    growth = changed(discs, crop=0.3).sum(axis=(1, 2, 3)) / discs[0].sum()
    assert growth.min() > 0.99 and 1.5 < growth.max() < 1.01 / 0.7**2


def test_recolouring_and_erasing():
    colour = np.random.default_rng(0).uniform(50, 150, (200, 3, 10, 10)).astype(np.float32)
    ratios = changed(colour, colour=0.2).mean(axis=(1, 2, 3)) / colour.mean(axis=(1, 2, 3))
    assert 0.8 <= ratios.min() < 0.82 and 1.18 < ratios.max() <= 1.2
    erased = (changed(colour, erase=0.5) != colour).mean(axis=(1, 2, 3))
    assert 0.4 < (erased > 0).mean() < 0.6 and erased.max() <= 0.25


def test_augmentation_changes_training_repeatably(cli, pictures):
    def loss(*options):
        cli("new", "p.layerloom", "--data", pictures, "--force", *options)
        return cli("train", "p.layerloom", "--epochs", 1, "--json").json["metrics"]["test"]["loss"]

    turned = ("--set", "augmentation.rotate=30")
    assert loss(*turned) == loss(*turned) != loss()

"""Masks and target images at their own size: patches, tiles, objects, stacks and scores."""

import numpy as np
import pytest
import tifffile
import torch
from PIL import Image
from scipy import ndimage
from skimage import measure, metrics
from sklearn.metrics import f1_score, jaccard_score

from layerloom.data.loading import load_dataset
from layerloom.project.document import Project
from layerloom.runs.folder import Run
from layerloom.runtime.kinds.image import patches, tiling
from layerloom.runtime.model.batching import batching_for
from layerloom.storage.project_file import load_project, save_project
from layerloom.training.network import build_network
from tests.helpers import chain, conv, data_at, read_csv, run_without_layerloom, with_recipe


@pytest.fixture(autouse=True)
def _short_epochs(monkeypatch):
    for name in ("_FEWEST_VISITS", "_MOST_VISITS", "_MOST_SCORED"):
        monkeypatch.setattr(patches, name, 32)


def spots(seed, size):
    """A noisy image, and which of its pixels are in bright spots."""
    random = np.random.default_rng(seed)
    is_inside = ndimage.gaussian_filter(random.normal(size=size), 2) > 0.12
    return (60 + 120 * is_inside + random.normal(0, 15, size)).clip(0, 255).astype("u1"), is_inside


def write_set(folder, mask_of=lambda inside: Image.fromarray(inside * np.uint8(7)), suffix="png"):
    """Eight images, each of another size."""
    for part in ("images", "masks"):
        (folder / part).mkdir(parents=True)
    for n in range(8):
        image, is_inside = spots(n, (131 + 9 * n, 150 - 5 * n))
        Image.fromarray(image).save(folder / f"images/{n}.png")
        mask_of(is_inside).save(folder / f"masks/{n}.{suffix}")
    return folder


def train_small(cli, tmp_path, *options, layers=(), epochs=10):
    """A network of two convolutions, in place of the suggested one."""
    cli("new", "p.layerloom", "--data", "set", *options)
    made = load_project(tmp_path / "p.layerloom")
    project = Project(data=made.data, data_schema=made.data_schema)
    project = chain(project, conv(4), "relu", *layers, conv("auto"))
    save_project(with_recipe(project, batch_size=8, learning_rate=0.05), tmp_path / "p.layerloom")
    return cli("train", "p.layerloom", "--out", "run", "--epochs", epochs, "--json").json["metrics"]


def rows_of_test(tmp_path):
    return load_dataset(load_project(tmp_path / "p.layerloom").data).splits.test


def test_masks_come_back_at_full_size_and_score_as_they_are_written(cli, tmp_path):
    folder = write_set(tmp_path / "set")
    scores = train_small(cli, tmp_path, "--set", "images.class_names=7=spot")["test"]
    cli("predict", "run", folder / "images", "--out", "out.csv", "--images", "drawn")
    drawn, true = (
        [np.asarray(Image.open(each / f"{n}.png")) for n in range(8)]
        for each in (tmp_path / "drawn", folder / "masks")
    )
    assert [each.shape for each in drawn] == [each.shape for each in true]
    assert set(np.unique(drawn[0])) == {0, 7}
    chosen, truth = (
        np.concatenate([each[row].ravel() for row in rows_of_test(tmp_path)]) > 0
        for each in (drawn, true)
    )
    assert list(scores)[1:3] == ["dice", "iou"] and scores["dice"] > 0.9
    assert scores["dice"] == pytest.approx(f1_score(truth, chosen), abs=1e-3)
    assert scores["iou"] == pytest.approx(jaccard_score(truth, chosen), abs=1e-3)

    regions, row = measure.regionprops(measure.label(drawn[3])), read_csv("out.csv")[3]
    assert int(row["count_spot"]) == len(regions) and "count_0" not in row
    assert float(row["mean_area_spot"]) == pytest.approx(np.mean([e.area for e in regions]))
    listed = [each for each in read_csv("drawn/objects.csv") if each["file"] == "3.png"]
    names = "area", "y", "x", "top", "left", "bottom", "right"
    np.testing.assert_allclose(
        [[float(each[name]) for name in names] for each in listed],
        [[each.area, *each.centroid, *each.bbox] for each in regions],
        rtol=1e-6,
    )

    tifffile.imwrite("stack.tif", np.stack([Image.open(folder / "images/3.png")] * 5))
    cli("predict", "run", "stack.tif", "--out", "stack.csv", "--images", "slices")
    assert np.array_equal(tifffile.imread("slices/stack.tif"), [drawn[3]] * 5)

    assert "overlays" in cli("results", "run").out
    cli("export", "run", "--format", "python", "--out", "export")
    predict = "predict.py", folder / "images/3.png", "--out", "o.csv", "--images", "drawn"
    retrain = "train.py", folder, "--epochs", 1
    run_without_layerloom(tmp_path / "export", *predict, then=retrain)
    assert np.array_equal(Image.open(tmp_path / "export/drawn/3.png"), drawn[3])


@pytest.mark.parametrize("size", [(300, 333), (5, 700), (64, 64)])
def test_tiles_give_what_the_whole_image_gives(cli, tmp_path, monkeypatch, size):
    monkeypatch.setattr(tiling, "_STEP", 64)
    cli("new", "p.layerloom", "--data", write_set(tmp_path / "set"))
    project = load_project(tmp_path / "p.layerloom")
    dataset = load_dataset(project.data)
    module = build_network(project, dataset).module.eval()
    Image.fromarray(image := spots(0, size)[0]).save(tmp_path / "new.png")
    source = dataset.encoding.open(tmp_path / "new.png", to_predict=True)
    field = dataset.encoding.inputs[0].encode(source)

    @torch.no_grad()
    def run(inputs):
        return module(torch.from_numpy(inputs[0])).numpy()

    stitched = np.full((2, *size), np.nan)
    for tile in (tiles := tiling.Tiling.of(run, [field])).tiles(size):
        stitched[:, *tile.kept] = run(tile.inputs([field], 0))[tile.middle()][0]
    padded = np.pad(image, [(0, -each % 64) for each in size], "symmetric")
    whole = run([padded[None, None].astype(np.float32)])[0, :, : size[0], : size[1]]
    assert tiles.side == 128
    np.testing.assert_allclose(stitched, whole, atol=1e-5)


def paletted(is_inside):
    mask = Image.fromarray(is_inside * np.uint8(2))
    mask.putpalette([0, 0, 0, 9, 9, 200, 200, 30, 0])
    return mask


def deep(is_inside):
    return Image.fromarray(is_inside * np.uint16(3000))


@pytest.mark.parametrize(
    ("mask_of", "suffix", "options", "layers"),
    [
        (paletted, "png", (), [("group_norm", {"groups": 2})]),
        (deep, "tif", ("--set", "images.size=96", "--set", "images.fit=pad"), []),
    ],
)
def test_masks_keep_their_format(cli, tmp_path, mask_of, suffix, options, layers):
    folder = write_set(tmp_path / "set", mask_of, suffix)
    train_small(cli, tmp_path, *options, layers=layers, epochs=40 if options else 10)
    (folder / "images/broken.png").write_bytes(b"no picture")
    said = cli("predict", "run", folder / "images", "--out", "out.csv", "--images", "drawn")
    assert "broken.png" in said.err and set(read_csv("out.csv")[-1].values()) == {"broken.png", ""}
    drawn, true = (Image.open(e / f"7.{suffix}") for e in (tmp_path / "drawn", folder / "masks"))
    assert (drawn.mode, drawn.getpalette()) == (true.mode, true.getpalette())
    assert (np.asarray(drawn) == np.asarray(true)).mean() > 0.9


def test_patches_line_up_and_often_hold_a_rare_class(tmp_path):
    for part in ("images", "masks"):
        (tmp_path / part).mkdir()
        for n in range(4):
            pixels = np.zeros((500, 600), np.uint8)
            pixels[100 * n : 100 * n + 3, 77:80] = 200
            Image.fromarray(pixels).save(tmp_path / f"{part}/{n}.png")
    dataset = load_dataset(data := data_at(tmp_path, copies="apart"))
    network = build_network(chain(Project(data=data), conv("auto")), dataset)
    batching = batching_for(network.signature, dataset.fields)
    epochs = [batching.visits(dataset.splits.train, 0, epoch) for epoch in range(10)]
    images, masks = batching.batch(np.concatenate(epochs)).values()
    assert np.array_equal(images[:, 0] > 0, masks > 0) and not np.array_equal(*epochs[:2])
    assert masks.any(axis=(1, 2)).mean() > 0.1, "at random, one in seventy would"


def test_a_stack_is_slices_that_split_as_blocks_and_come_back_as_a_stack(cli, tmp_path):
    images, masks = map(np.array, zip(*(spots(n, (40, 140)) for n in range(12)), strict=True))
    (folder := tmp_path / "set").mkdir()
    tifffile.imwrite(folder / "train-volume.tif", images * np.uint16(200))
    tifffile.imwrite(folder / "train-labels.tif", masks * np.uint8(255))
    train_small(cli, tmp_path)
    (question,) = cli("check", "p.layerloom", "--json").json["questions"]
    assert "12 pages" in question["text"] and not question["blocks"]
    assert rows_of_test(tmp_path).tolist() == [10, 11]
    cli("predict", "run", folder / "train-volume.tif", "--out", "out.csv", "--images", "drawn")
    assert ((tifffile.imread("drawn/train-volume.tif") > 0) == masks).mean() > 0.95
    assert len(read_csv("out.csv")) == 12
    assert cli("pack", "p.layerloom", "--list").out.count(".tif") == 2


def test_masks_of_noise_are_no_better_than_guessing(cli, tmp_path):
    random = np.random.default_rng(1)
    write_set(tmp_path / "set", lambda e: Image.fromarray(random.integers(0, 2, e.shape, "u1")))
    scores = train_small(cli, tmp_path, epochs=3)
    assert scores["test"]["dice"] <= scores["baseline"]["dice"] + 0.01
    assert "no better than guessing" in [e.kind for e in Run(tmp_path / "run").report().findings]


def write_pairs(folder, shrink=1):
    for part in ("noisy", "clean"):
        (folder / part).mkdir(parents=True)
    for n in range(8):
        image, is_inside = spots(n, (140, 90 + 2 * n))
        Image.fromarray(image[::shrink, ::shrink]).save(folder / f"noisy/{n}.png")
        smooth = ndimage.gaussian_filter(60.0 + 120 * is_inside, 1)
        Image.fromarray(smooth.round().astype("u1")).save(folder / f"clean/{n}.png")
    return folder


def test_an_image_as_the_target_is_scored_beside_the_unchanged_input(cli, tmp_path):
    folder = write_pairs(tmp_path / "set")
    (question,) = load_dataset(data_at(folder)).questions
    assert question.blocks and question.answers[0].changes == ("images.target_folder=clean",)
    scores = train_small(cli, tmp_path, "--set", "images.target_folder=clean", epochs=20)
    cli("predict", "run", folder / "noisy", "--out", "out.csv", "--images", "drawn")
    (row,) = rows_of_test(tmp_path)
    clean = np.asarray(Image.open(folder / f"clean/{row}.png"))
    for part, place in (("test", tmp_path / "drawn"), ("baseline", folder / "noisy")):
        pixels = np.asarray(Image.open(place / f"{row}.png"))
        psnr = metrics.peak_signal_noise_ratio(clean, pixels)
        assert scores[part]["psnr"] == pytest.approx(psnr, abs=0.05)
        ssim = metrics.structural_similarity(clean, pixels)
        assert scores[part]["ssim"] == pytest.approx(ssim, abs=2e-3)
    assert scores["test"]["psnr"] > scores["baseline"]["psnr"] + 3
    assert "5×5 filter" in cli("results", "run").out


def test_larger_targets_are_super_resolution(cli, tmp_path):
    folder = write_pairs(tmp_path / "set", shrink=2)
    cli("new", "p.layerloom", "--data", folder, "--set", "images.target_folder=clean")
    cli("train", "p.layerloom", "--out", "run", "--epochs", 1)
    cli("predict", "run", folder / "noisy/0.png", "--out", "out.csv", "--images", "drawn")
    assert Image.open("drawn/0.png").size == (90, 140)

"""Sets of images that are easy to label, scale or split wrongly without any sign of it."""

from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image

from layerloom.data.files.path_columns import with_paths
from layerloom.data.loading import load_dataset
from layerloom.project.data_settings import ImageOptions, SplitRule
from layerloom.runtime.base.errors import UserError
from layerloom.runtime.kinds.table.paths import FileRules
from layerloom.workflows.previewing import thumbnails
from tests.helpers import answered, data_at, write_csv

SHUFFLED = np.random.default_rng(0).permutation(24) + 1
BLOCK = np.pad(np.ones((10, 13), np.uint8), ((5, 17), (3, 16)))


def save(path, pixels):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path)


def columns_of(names):
    columns = with_paths(FileRules(), names).columns(Path(), names, to_predict=False)
    return {name: cells.text for name, cells in columns.items()}


def with_masks(folder, pictures, suffix="png", **options):
    for number, mask in enumerate(pictures):
        save(folder / f"images/{number}.png", BLOCK + number)
        save(folder / f"masks/{number}.{suffix}", mask)
    return load_dataset(data_at(folder, images=ImageOptions(**options)))


@pytest.mark.parametrize("name", ["{}.png", "{:02}.png", "2024_t1_{:03}.png"])
@pytest.mark.parametrize("counter", ["", "No"])
def test_a_row_counter_does_not_choose_the_images(tmp_path, name, counter):
    for number in SHUFFLED:
        save(tmp_path / "images" / name.format(number), np.full((4, 4), number, np.uint8))
    rows = [[row, number, number + 0.5] for row, number in enumerate(SHUFFLED, 1)]
    rows[3][1] = 999  # The counter now matches one more.
    write_csv(tmp_path / "labels.csv", [[counter, "code", "grade"], *rows])
    dataset = load_dataset(data_at(tmp_path))
    used = np.concatenate(dataset.splits)
    assert (dataset.fields["image"][used, 0, 0, 0] + 0.5 == dataset.fields["grade"][used, 0]).all()
    assert "matched to files by 'code'" in dataset.notes[0]


@pytest.mark.parametrize("trained", ["u2", "f4", "i4"])
def test_equal_counts_are_equal_in_every_number_type(tmp_path, trained):
    counts = np.array([[100, 300], [1000, 2100]])
    for kind in ("u2", "f4", "i4"):
        (tmp_path / kind).mkdir()
        tifffile.imwrite(tmp_path / kind / "a.tif", counts.astype(kind))
    dataset = load_dataset(data_at(tmp_path / trained))
    source = dataset.encoding.open(tmp_path, to_predict=True)
    assert (dataset.encoding.inputs[0].encode(source) == dataset.fields["image"]).all()
    assert "from 100 to 2100" in thumbnails(dataset)[1]


@pytest.mark.parametrize(
    "path",
    [
        "{kind}/P{who}/{n}.png",
        "{kind}/P{who}/slide{n}.png",
        "patient{who}/{kind}/{n}.png",
        "{kind}/patient_{who}_{n}.png",
        "{kind}/{who}x_tile{n}.png",
    ],
)
def test_a_patients_images_stay_together(tmp_path, path):
    for who, n in np.ndindex(8, 3):
        name = path.format(kind="ab"[who % 2], who=who, n=n)
        save(tmp_path / name, np.array([[who, n]], np.uint8))
    for method, together in (("auto", True), ("group", True), ("stratified", False)):
        dataset = load_dataset(data_at(tmp_path, split_by=SplitRule(method=method)))
        patients = dataset.fields["image"][:, 0, 0, 0]
        assert (dataset.fields["label"] == patients % 2).all()
        assert (sum(len(set(patients[part])) for part in dataset.splits) == 8) == together


def test_people_who_are_the_classes_are_not_held_out(tmp_path):
    for who, n in np.ndindex(4, 6):
        save(tmp_path / f"person{who}/images/{n}.png", np.array([[who, n]], np.uint8))
    assert load_dataset(data_at(tmp_path)).encoding.targets.method == "stratified"


def numbered(count):
    return (BLOCK * (1 + np.arange(32) % count)).astype(np.uint16)


@pytest.mark.parametrize(
    ("masks", "suffix"),
    [
        ([BLOCK * 255] * 4, "jpg"),
        ([BLOCK, BLOCK * 255] * 2, "png"),
        ([numbered(count) for count in (2, 3, 5, 8)], "tif"),
    ],
)
def test_masks_of_one_kind_of_object_have_two_classes(tmp_path, masks, suffix):
    assert (with_masks(tmp_path, masks, suffix).fields["mask"] == BLOCK).all()


def test_masks_of_several_classes_keep_them(tmp_path):
    masks = [numbered(count) for count in (2, 3, 5, 8)]
    assert with_masks(tmp_path / "a", masks, masks="classes").fields["mask"].max() == 8
    assert with_masks(tmp_path / "b", [numbered(6)] * 4).fields["mask"].max() == 6
    with pytest.raises(UserError, match="save masks as PNG"):
        with_masks(tmp_path / "c", [BLOCK * 128] * 4, "jpg")


def test_a_mask_may_be_smaller_than_its_image_but_not_of_another_shape(tmp_path):
    dataset = with_masks(tmp_path, [BLOCK, BLOCK[::2, ::2], BLOCK[:16], BLOCK])
    assert sorted(np.concatenate(dataset.splits)) == [0, 1, 3]
    assert "this mask is 16×32 and its image 32×32" in dataset.notes[0]


@pytest.mark.parametrize(
    ("pattern", "parts", "expected"),
    [
        ("{part}/{kind}", ["training_set", "test_set"], [0, 2]),
        ("all/{part}/{part}/{kind}", ["seg_train", "seg_test", "seg_pred"], [0, 2, -1]),
        ("{part}/images/{kind}", ["train", "dev", "test"], [0, 1, 2]),
        ("{kind}/{part}", ["Train", "Test"], [0, 2]),
        ("{part}_{kind}", ["train", "val"], [0, 1]),
        ("{part}/{kind}", ["batch1", "batch2"], None),
    ],
)
def test_folders_that_are_parts_or_batches_are_not_classes(pattern, parts, expected):
    places = [(part, kind) for part in parts for kind in ("cat", "dog")]
    found = columns_of([pattern.format(part=p, kind=k) + "/1.png" for p, k in places])
    assert found["label"].values == ["cat", "dog"]
    titles = [["train", "validation", "test", ""][each] for each in expected or ()]
    assert titles == (found["split"].texts()[::2] if "split" in found else [])


def test_a_train_may_be_a_class():
    for names in (["bus", "car", "train"], ["freight_train", "passenger_train"]):
        found = columns_of([f"{name}/1.png" for name in names])
        assert "split" not in found and found["label"].values == names


@pytest.mark.parametrize(
    ("name", "words", "has_classes"),
    [
        ("{}.{}.png", ("cat", "dog"), True),
        ("train/{} ({}).png", ("great_dane", "pug"), True),
        ("{}_{}.png", ("DSC", "IMG"), False),
        ("{}_tile{}.png", ("left", "right"), False),
    ],
)
def test_file_names_may_give_the_classes(tmp_path, name, words, has_classes):
    for number in range(12):
        save(tmp_path / name.format(words[number % 2], number), BLOCK * 0 + number)
    if "/" in name:
        save(tmp_path / "test1/1.png", BLOCK)
    dataset = load_dataset(data_at(tmp_path))
    assert ("label" in dataset.fields) == has_classes
    if has_classes:
        used = np.concatenate(dataset.splits)
        assert dataset.encoding.fields["label"].classes == list(words) and len(used) == 12
        assert (dataset.fields["label"][used] == dataset.fields["image"][used, 0, 0, 0] % 2).all()


def write_greys(folder, greys):
    for name, grey in greys.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("L", (8, 8), grey).save(folder / name)


@pytest.mark.parametrize("numbers", [range(-20, 20), np.arange(40) / 4 - 2])
def test_a_number_in_a_name_keeps_its_sign_and_decimals(tmp_path, numbers):
    write_greys(tmp_path, {f"cell{n}_{each}_b-2.png": n for n, each in enumerate(numbers)})
    fields = load_dataset(data_at(tmp_path, targets=("name 2",))).fields
    assert fields["name 2"].ravel().tolist() == [numbers[n] for n in fields["image"][:, 0, 0, 0]]


def test_a_column_names_the_files_in_the_folder_of_its_own_name(tmp_path):
    sides = {"left": 0, "right": 100}
    write_greys(
        tmp_path, {f"{s}/{n}.png": start + n for s, start in sides.items() for n in range(20)}
    )
    rows = [[f"{n}.png", f"{n}.png", "ab"[n % 2]] for n in range(20)]
    write_csv(tmp_path / "labels.csv", [["left", "right", "label"], *rows])
    dataset = load_dataset(data_at(tmp_path, targets=("label",)))
    assert dataset.schema.fields[-1].classes == ("a", "b")
    for side, start in sides.items():
        assert dataset.fields[side][:, 0, 0, 0].tolist() == [start + n for n in range(20)]


def test_numbered_patients_around_the_classes_are_groups(tmp_path):
    names = [f"{10253 + patient}/{kind}/{n}.png" for patient, kind, n in np.ndindex(10, 2, 3)]
    write_greys(tmp_path, dict(zip(names, range(60), strict=True)))
    dataset = load_dataset(data_at(tmp_path))
    train, _, test = ({dataset.sample_names[row][:5] for row in part} for part in dataset.splits)
    assert dataset.schema.fields[-1].classes == ("0", "1") and test and not train & test


def test_inner_folders_that_recur_may_be_the_classes(tmp_path):
    states = "blight", "healthy", "rust"
    names = [f"{a}/{b}/{n}.png" for a in ("apple", "pear") for b in states for n in range(8)]
    write_greys(tmp_path, dict(zip(names, range(48), strict=True)))
    (question,) = load_dataset(settings := data_at(tmp_path)).questions
    dataset = load_dataset(answered(settings, question, "blight"))
    assert dataset.schema.fields[-1].classes == states and not dataset.questions
    assert dataset.class_counts(dataset.schema.fields[-1].name).all()
    assert not load_dataset(answered(settings, question, "apple")).questions

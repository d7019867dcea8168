"""Boxes: which image an annotation belongs to, and which part the image is in."""

import json
import zlib

import numpy as np
import pytest
from PIL import Image

from layerloom.data.loading import load_dataset
from layerloom.runtime.kinds.boxes.found import as_found
from layerloom.storage.project_file import load_project
from tests.helpers import data_at

SIDE = 64


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, "utf-8")


def draw(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        random = np.random.default_rng(zlib.crc32(name.encode()))
        Image.fromarray(random.integers(0, 256, (SIDE, SIDE, 3), np.uint8)).save(root / name)


def annotate(path, left):
    """One box, which its left edge identifies."""
    edges = f"<xmin>{left}</xmin><ymin>8</ymin><xmax>{left + 8}</xmax><ymax>24</ymax>"
    voc = f"<annotation><object><name>a</name><bndbox>{edges}</bndbox></object></annotation>"
    write(path, voc if path.suffix == ".xml" else f"0 {(left + 4) / SIDE} 0.25 0.125 0.25")


def write_coco(path, lefts):
    stored = {
        "images": [{"id": n, "file_name": name} for n, (name, _) in enumerate(lefts)],
        "categories": [{"id": 1, "name": "a"}],
        "annotations": [
            {"image_id": n, "category_id": 1, "bbox": [left, 8, 8, 16]}
            for n, (_, left) in enumerate(lefts)
        ],
    }
    write(path, json.dumps(stored))


def write_yolo(root, **counts):
    """Images with numbers that run on from folder to folder."""
    folders = [folder for folder, count in counts.items() for _ in range(count)]
    for n, folder in enumerate(folders):
        draw(root, f"images/{folder}/{n}.png")
        annotate(root / f"labels/{folder}/{n}.txt", n)


def lefts_of(dataset):
    lefts = ([round(e * SIDE) for e in as_found(rows)[:, 0]] for rows in dataset.fields["boxes"])
    return dict(zip(dataset.sample_names, lefts, strict=True))


def numbers_in(dataset, part):
    names = (dataset.sample_names[row] for row in getattr(dataset.splits, part))
    return sorted(int(name.rpartition("/")[2].removesuffix(".png")) for name in names)


def told(dataset, *words):
    return any(all(word in note for word in words) for note in dataset.notes)


@pytest.mark.parametrize(
    "folders",
    [
        ["video_1", "video_2", "video_3"],
        ["2023-05-06", "2023-06-05", "2023-06-06"],
        ["cam_1/day_2", "cam_2/day_1", "cam_1/day_1"],
        ["north", "south", "north/east"],
    ],
)
@pytest.mark.parametrize("where", ["coco", "labels/{}.txt", "images/{}.xml", "boxes/{}.xml"])
def test_images_of_one_name_keep_their_own_boxes_though_one_is_missing(tmp_path, folders, where):
    lefts = {f"{e}/{n}": 10 * k + n for k, e in enumerate(folders) for n in (1, 2, 3)}
    draw(tmp_path, *(f"images/{name}.png" for name in lefts))
    unannotated, missing = f"{folders[0]}/3", f"{folders[1]}/3"
    (tmp_path / f"images/{missing}.png").unlink()
    del lefts[unannotated]
    if where == "coco":
        write_coco(tmp_path / "all.json", [(f"{name}.png", left) for name, left in lefts.items()])
    for name, left in lefts.items() if where != "coco" else ():
        annotate(tmp_path / where.format(name), left)
    dataset = load_dataset(data_at(tmp_path))
    expected = {f"images/{name}.png": [left] for name, left in lefts.items() if name != missing}
    background = {f"images/{unannotated}.png": []} if where.endswith("txt") else {}
    assert lefts_of(dataset) == expected | background and not dataset.questions
    assert told(dataset, "1 annotation whose image is missing", missing)


@pytest.mark.parametrize("there", [[1, 2, 3], [3], []])
def test_a_missing_validation_image_hands_nothing_to_a_training_image(tmp_path, there):
    draw(tmp_path, *(f"train/{n}.png" for n in range(8)), *(f"valid/{n}.png" for n in there))
    write_coco(tmp_path / "annotations/instances_train.json", [(f"{n}.png", n) for n in range(8)])
    write_coco(tmp_path / "annotations/instances_val.json", [(f"{n}.png", 20) for n in range(4)])
    dataset = load_dataset(data_at(tmp_path))
    expected = {f"train/{n}.png": [n] for n in range(8)} | {f"valid/{n}.png": [20] for n in there}
    assert lefts_of(dataset) == expected
    assert told(dataset, f"Left out {4 - len(there)} annotation", "instances_val.json")
    assert dataset.given_parts == (["validation"] if there else [])


def test_one_folder_of_labels_serves_several_of_images_but_not_the_masks(tmp_path):
    expected = {f"images/{'ab'[n % 2]}/{n}.png": [n] for n in range(8)}
    draw(tmp_path, *expected, *(f"masks/{'ab'[n % 2]}/{n}.png" for n in range(8)))
    for n in range(8):
        annotate(tmp_path / f"labels/{n}.txt", n)
    dataset = load_dataset(data_at(tmp_path, task="detect"))
    assert lefts_of(dataset) == expected and not dataset.questions


def test_coco_files_that_repeat_each_other_give_the_split(tmp_path):
    draw(tmp_path, *(f"images/{n}.png" for n in range(10)))
    write_coco(
        tmp_path / "all.json", [(f"images/{n}.png", n) for n in range(10)] + [("images/9.png", 30)]
    )
    write_coco(tmp_path / "train.json", [(f"{n}.png", n) for n in range(6)])
    write_coco(tmp_path / "val.json", [(f"{n}.png", n) for n in (6, 7, 8)])
    dataset = load_dataset(data_at(tmp_path))
    assert lefts_of(dataset) == {f"images/{n}.png": [n] for n in range(9)}
    assert numbers_in(dataset, "validation") == [6, 7, 8] and not dataset.questions
    assert told(dataset, "images/9.png a second, different set")


def test_equally_likely_files_are_asked_about_and_the_answers_are_replayed(cli, tmp_path):
    for n in range(8):
        draw(tmp_path / "set", f"day/{n}.png", f"night/{n}.png")
        annotate(tmp_path / f"set/anna/{n}.txt", n)
        annotate(tmp_path / f"set/bert/{n}.txt", 20 + n)
    cli("new", "p.layerloom", "--data", "set")
    refused = cli("check", "p.layerloom", status=1)
    assert "--sheet bert/" in (said := refused.out + refused.err) and "--sheet night/" in said
    cli("new", "p.layerloom", "--data", "set", "--force", "--sheet", "bert/|night/")
    cli("check", "p.layerloom")
    data = load_project(tmp_path / "p.layerloom").data
    dataset = load_dataset(data)
    replayed = load_dataset(data_at(tmp_path / "set"), dataset.encoding)
    assert lefts_of(dataset) == lefts_of(replayed) == {f"night/{n}.png": [20 + n] for n in range(8)}


def test_each_yolo_file_takes_the_nearest_list_of_classes(tmp_path):
    for task, classes in (("a", "red\nblue"), ("b", "blue\nred")):
        write_yolo(tmp_path / task, data=4)
        write(tmp_path / task / "obj.names", classes)
        draw(tmp_path, *(f"{task}/images/data/{n}.png" for n in range(4)))
    dataset = load_dataset(data_at(tmp_path))
    names = dataset.encoding.fields["boxes"].feature_names()
    read = [names[int(as_found(rows)[0, 5])] for rows in dataset.fields["boxes"]]
    assert read == ["red"] * 4 + ["blue"] * 4 and not dataset.questions
    write(tmp_path / "b/data.yaml", "names: [red, blue]")
    (asked,) = load_dataset(data_at(tmp_path)).questions
    assert [each.label for each in asked.answers] == ["b/data.yaml", "b/obj.names"]


@pytest.mark.parametrize(
    ("shape", "points"), [("[2, 2]", " .5 .5" * 2), ("[3, 3]", " .5 .5 2" * 3)]
)
def test_key_points_are_no_outline(tmp_path, shape, points):
    write_yolo(tmp_path, all=6)
    before = load_dataset(data_at(tmp_path)).fields["boxes"]
    for path in tmp_path.glob("labels/all/*"):
        write(path, path.read_text("utf-8") + points)
    write(tmp_path / "data.yaml", f"kpt_shape: {shape}\nnames: [a]")
    np.testing.assert_array_equal(load_dataset(data_at(tmp_path)).fields["boxes"], before)


@pytest.mark.parametrize(
    ("counts", "given"),
    [
        ({"train2017": 8, "val2017": 3}, ["validation"]),
        ({"train2014": 4, "train2017": 4, "val2017": 3}, ["validation"]),
        ({"a/b/train": 8, "c/d/valid": 3, "extra": 1}, ["validation"]),
        ({"test1": 4, "test2": 4, "test3": 4}, []),
        ({"train": 8, "test1": 2, "test2": 2, "test3": 2}, []),
        ({"test2019": 6, "control": 6}, []),
        ({"train": 3, "bus": 3, "car": 3, "test tube": 3}, []),
    ],
)
def test_folders_that_are_parts_and_folders_that_are_not(tmp_path, counts, given):
    write_yolo(tmp_path, **counts)
    dataset = load_dataset(data_at(tmp_path))
    assert dataset.given_parts == given and sum(map(len, dataset.splits)) == sum(counts.values())
    assert not given or numbers_in(dataset, "validation") == [8, 9, 10]


def test_years_do_not_hide_the_parts_of_classified_images(tmp_path):
    parts = {"train2017": range(6), "val2017": (6, 7)}
    draw(tmp_path, *(f"{p}/{'ab'[n % 2]}/{n}.png" for p, each in parts.items() for n in each))
    assert numbers_in(load_dataset(data_at(tmp_path)), "validation") == [6, 7]


@pytest.mark.parametrize("listed", [6, 10])
def test_a_list_of_training_images_does_not_hide_the_folders(tmp_path, listed):
    write_yolo(tmp_path, train=6, valid=2, test=2)
    folders = ["train"] * 6 + ["valid"] * 2 + ["test"] * 2
    write(
        tmp_path / "train.txt", "".join(f"./images/{folders[n]}/{n}.png\n" for n in range(listed))
    )
    dataset = load_dataset(data_at(tmp_path))
    assert [numbers_in(dataset, each) for each in ("validation", "test")] == [[6, 7], [8, 9]]


@pytest.mark.parametrize(
    ("lists", "test", "notes"),
    [
        (
            {"train": range(6), "val": (6, 7), "test": (4, 5, 77)},
            [4, 5],
            ["2 images in two parts", "2 images in no part", "1 image on its lists"],
        ),
        ({"trainval": range(8), "val": (6, 7), "test": (8, 9)}, [8, 9], []),
        ({"test2017": (8, 9)}, [8, 9], ["8 images in no part"]),
        ({"train": range(8), "val": range(8), "test": (8, 9)}, [8, 9], ["8 images in two parts"]),
    ],
)
def test_lists_that_overlap_or_leave_images_out_are_told(tmp_path, lists, test, notes):
    write_yolo(tmp_path, all=10)
    for name, numbers in lists.items():
        write(tmp_path / f"ImageSets/Main/{name}.txt", "\n".join(map(str, numbers)))
    dataset = load_dataset(data_at(tmp_path))
    assert numbers_in(dataset, "test") == test
    said = [each for each in dataset.notes if "own split" in each]
    assert all(words in each for words, each in zip(notes, said, strict=True))


def test_rare_objects_are_offered_to_every_part(cli, tmp_path):
    draw(tmp_path / "set", *(f"{n:02}.png" for n in range(24)))
    for n in range(3):
        annotate(tmp_path / f"set/{n:02}.txt", n)
    (asked,) = load_dataset(data_at(tmp_path / "set")).questions
    assert "No validation image has an object" in asked and asked.blocks
    cli("new", "p.layerloom", "--data", "set", *asked.answers[0].options)
    dataset = load_dataset(load_project(tmp_path / "p.layerloom").data)
    assert all(dataset.fields["boxes"][rows].any() for rows in dataset.splits)
    assert not dataset.questions
    (tmp_path / "set/02.txt").unlink()
    assert told(load_dataset(data_at(tmp_path / "set")), "has an object", "2 images of 24")

"""Boxes: their three layouts, augmentation, scores, predictions and exports."""

import json

import numpy as np
import onnxruntime
import pytest
import torch
from PIL import Image
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from layerloom.data.loading import load_dataset
from layerloom.project.data_settings import Augmentation
from layerloom.project.document import Project
from layerloom.runs.folder import Run
from layerloom.runtime.kinds.boxes.found import as_found
from layerloom.scoring.kinds.boxes import Detected
from layerloom.storage.project_file import load_project, save_project
from layerloom.training.network import build_network
from tests.helpers import (
    chain,
    conv,
    data_at,
    read_csv,
    run_without_layerloom,
    shared,
    with_recipe,
    write_csv,
)

CLASSES, HEIGHT, WIDTH = ["red", "green", "unused"], 64, 96


def scenes(count):
    """For each image, its boxes as class, left, top, width and height. The first has none."""
    random = np.random.default_rng(0)
    return [
        [
            [
                int(e)
                for e in (random.integers(2), *random.integers([x, 0, 12, 12], [x + 8, 40, 22, 22]))
            ]
            for x in (0, 32, 64)
            if n and random.random() < 0.7
        ]
        for n in range(count)
    ]


def as_coco(of_images):
    boxes = [(n, box) for n, each in enumerate(of_images) for box in each]
    return {
        "images": [{"id": n, "file_name": f"{n:02}.png"} for n in range(len(of_images))],
        "categories": [{"id": n + 5, "name": name} for n, name in enumerate(CLASSES)],
        "annotations": [
            {"id": i, "image_id": n, "category_id": kind + 5, "bbox": box, "area": 1, "iscrowd": 0}
            for i, (n, (kind, *box)) in enumerate(boxes, 1)
        ],
    }


def write_set(folder, layout, of_images):
    for part in ("images", "labels"):
        (folder / part).mkdir(parents=True)
    for n, boxes in enumerate(of_images):
        pixels = np.random.default_rng(n).integers(0, 40, (HEIGHT, WIDTH, 3), np.uint8)
        for kind, x, y, w, h in boxes:
            pixels[y : y + h, x : x + w, kind] = 255
        Image.fromarray(pixels).save(folder / f"images/{n:02}.png")
        if layout == "voc":
            objects = "".join(
                f"<object><name>{CLASSES[kind]}</name><bndbox><xmin>{x}</xmin><ymin>{y}</ymin>"
                f"<xmax>{x + w}</xmax><ymax>{y + h}</ymax></bndbox></object>"
                for kind, x, y, w, h in boxes
            )
            (folder / f"labels/{n:02}.xml").write_text(
                f"<annotation>{objects}</annotation>", "utf-8"
            )
        elif layout == "yolo" and boxes:
            lines = (
                f"{kind} {(x + w / 2) / WIDTH} {(y + h / 2) / HEIGHT} {w / WIDTH} {h / HEIGHT}\r\n"
                for kind, x, y, w, h in boxes
            )
            (folder / f"labels/{n:02}.txt").write_text("".join(lines), "utf-8-sig", newline="")
    if layout == "coco":
        (folder / "labels/all.json").write_text(json.dumps(as_coco(of_images)), "utf-8")
    elif layout == "yolo":
        (folder / "data.yaml").write_text(f"nc: 3\nnames: {CLASSES}", "utf-8")
    return folder


@pytest.mark.parametrize("layout", ["voc", "coco", "yolo"])
def test_each_layout_gives_the_same_boxes_and_lists_what_is_odd(tmp_path, layout):
    of_images = scenes(12)
    flat = [*of_images[:-1], [*of_images[-1], [0, 5, 5, 0, 9]]]
    dataset = load_dataset(data_at(write_set(tmp_path, layout, flat)))
    names = dataset.encoding.fields["boxes"].feature_names()
    for expected, rows in zip(of_images, dataset.fields["boxes"], strict=True):
        found = as_found(rows)
        edges = [[x, y, x + w, y + h] for _, x, y, w, h in expected]
        np.testing.assert_allclose(
            found[:, :4] * ([WIDTH, HEIGHT] * 2), np.reshape(edges, (-1, 4)), atol=1e-4
        )
        assert [names[int(each)] for each in found[:, 5]] == [CLASSES[e[0]] for e in expected]
    said = " ".join(dataset.notes)
    assert "1 box with no area, in 'images/11.png'" in said and "Not used" not in said
    assert "no object" in said and "images/00.png" in said
    assert ("no box has: 'unused'" in said) == (layout != "voc")


def test_a_damaged_annotation_costs_only_its_image(cli, tmp_path):
    folder = write_set(tmp_path / "set", "yolo", scenes(12))
    (folder / "labels/03.txt").write_text("0 10 20 30 40", "utf-8")
    dataset = load_dataset(data_at(folder))
    assert "images/03.png" not in dataset.sample_names and len(dataset.sample_names) == 11
    assert any("labels/03.txt" in each and "from 0 to 1" in each for each in dataset.notes)
    refused = cli("new", "p.layerloom", "--data", folder / "images", "--task", "detect", status=1)
    assert "COCO" in refused.err


def test_boxes_move_with_their_images(tmp_path):
    folder = write_set(tmp_path, "coco", [[[0, 20 + n, 12, 30, 20]] for n in range(16)])
    data = data_at(folder, augmentation=Augmentation(flip="flips and turns", crop=0.4))
    data = data.replace(images=data.images.replace(size=(64, 64)))
    dataset = load_dataset(data)
    signature = build_network(chain(Project(data=data), conv("auto")), dataset).signature
    ends = *signature.inputs, *signature.outputs
    batch = {each.name: torch.tensor(dataset.fields[each.field]) for each in ends}
    for image, rows in zip(*dataset.encoding.augmented(batch, signature, 0).values(), strict=True):
        y, x = np.nonzero(image[0].numpy() > 140)
        seen = x.min(), y.min(), x.max() + 1, y.max() + 1
        np.testing.assert_allclose(64 * rows[0, :4], seen, atol=1.1)


def test_a_resample_scores_as_repeating_its_images_does():
    random = np.random.default_rng(0)
    truth = [
        np.array([[x, y, x + w, y + h, 1, k] for k, x, y, w, h in each], float).reshape(-1, 6)
        for each in scenes(9)
    ]
    found = [each.repeat(2, axis=0) for each in truth]
    for each in found:
        each[:, :5] += random.uniform(-1, 1, (len(each), 5)) * [4, 4, 4, 4, 0.5]
    weights = np.array([1, 0, 2, 1, 3, 0, 0, 1, 1])
    repeated = (
        [e for e, n in zip(s, weights, strict=True) for _ in range(n)] for s in (truth, found)
    )
    expected = Detected(*repeated, 3, np.ones(9), True).scores()
    assert Detected(truth, found, 3, np.ones(9), True).scores(weights) == pytest.approx(expected)
    assert 0.1 < expected["map50"] < 0.95


def train_small(cli, tmp_path, epochs):
    """A network of four convolutions, in place of the suggested one."""
    cli("new", "p.layerloom", "--data", "set", "--task", "detect")
    assert "No problems" in cli("check", "p.layerloom").out
    made = load_project(tmp_path / "p.layerloom")
    stage = "batch_norm", "relu"
    layers = (
        conv(8, stride=2),
        *stage,
        conv(12, stride=2),
        *stage,
        conv(12, 5),
        *stage,
        conv("auto"),
    )
    small = chain(Project(data=made.data, data_schema=made.data_schema), *layers)
    save_project(with_recipe(small, batch_size=4, learning_rate=0.03), tmp_path / "p.layerloom")
    return cli("train", "p.layerloom", "--out", "run", "--epochs", epochs, "--json").json["metrics"]


def test_a_detector_learns_predicts_and_exports(cli, tmp_path, onnx_operators_read_once):
    folder = write_set(tmp_path / "set", "voc", of_images := scenes(48))
    scores = train_small(cli, tmp_path, epochs=20)
    assert scores["test"]["map50"] > 0.9 and scores["baseline"]["map50"] < 0.05
    assert "overlays" in cli("results", "run").out

    threshold = Run(tmp_path / "run").report().threshold
    cli("predict", "run", folder / "images", "--out", "out.csv", "--images", "drawn")
    rows = read_csv("out.csv")
    assert (rows[0]["file"], rows[0]["prediction"], rows[0]["count"]) == ("00.png", "", "0")
    assert min(float(each["confidence"] or 1) for each in rows) >= threshold - 1e-4
    counts = {each["file"]: int(each["count"]) for each in rows}
    assert np.mean(np.equal(list(counts.values()), list(map(len, of_images)))) > 0.8
    assert len(list((tmp_path / "drawn").iterdir())) == 48

    cli("export", "run", "--format", "python", "--out", "export")
    predict, retrain = ("predict.py", folder / "images", "--out", "o.csv"), ("train.py", folder)
    run_without_layerloom(tmp_path / "export", *predict, then=(*retrain, "--epochs", 1))
    assert read_csv("export/o.csv") == rows
    cli("export", "run", "--format", "onnx", "--out", "model.onnx")
    session = onnxruntime.InferenceSession("model.onnx")
    first = next(each for each in rows if each["prediction"])
    pixels = np.asarray(Image.open(folder / "images" / first["file"]), np.float32).transpose(
        2, 0, 1
    )
    (found,) = session.run(None, {session.get_inputs()[0].name: pixels[None]})
    assert found[0, 0, 0] * WIDTH == pytest.approx(float(first["xmin"]), abs=0.1)

    cli("threshold", "run", 0)
    cli("predict", "run", folder / "images", "--out", "out.csv")
    (truth := COCO()).dataset = as_coco(of_images) | {"info": {}}
    truth.createIndex()
    results = []
    for each in (each for each in read_csv("out.csv") if each["prediction"]):
        left, top, right, bottom = (float(each[e]) for e in ("xmin", "ymin", "xmax", "ymax"))
        results.append(
            {
                "image_id": int(each["file"][:2]),
                "category_id": 5 + CLASSES.index(each["prediction"]),
                "bbox": [left, top, right - left, bottom - top],
                "score": float(each["confidence"]),
            }
        )
    judge = COCOeval(truth, truth.loadRes(results), "bbox")
    judge.params.imgIds = load_dataset(Run(tmp_path / "run").project().data).splits.test.tolist()
    judge.evaluate(), judge.accumulate(), judge.summarize()
    assert [scores["test"]["map"], scores["test"]["map50"]] == pytest.approx(
        judge.stats[:2], abs=0.02
    )


def test_boxes_that_have_nothing_to_do_with_the_images_are_no_better_than_guessing(cli, tmp_path):
    folder = write_set(tmp_path / "set", "coco", scenes(48))
    for n in range(48):
        noise = np.random.default_rng(n).integers(0, 256, (HEIGHT, WIDTH, 3), np.uint8)
        Image.fromarray(noise).save(folder / f"images/{n:02}.png")
    assert train_small(cli, tmp_path, epochs=5)["test"]["map50"] < 0.2
    assert "no better than guessing" in [e.kind for e in Run(tmp_path / "run").report().findings]


def test_real_boxes_keep_their_own_split():
    dataset = load_dataset(data_at(shared("detection/BCCD")))
    assert list(map(len, dataset.splits)) == [205, 87, 72] and not dataset.questions
    assert dataset.fields["boxes"][..., 4:].sum(axis=(0, 1)).tolist() == [361, 4153, 372]


def boxes_by_image(dataset):
    counts = (len(as_found(rows)) for rows in dataset.fields["boxes"])
    return dict(zip(dataset.sample_names, counts, strict=True))


def test_a_faulty_coco_box_costs_only_its_image_and_ids_may_be_text(tmp_path):
    of_images = scenes(12)
    stored = as_coco(of_images)
    first, *others = stored["annotations"]
    first["category_id"] = 99
    for each in others:
        each["image_id"] = str(each["image_id"])
    stored["annotations"].append(others[0] | {"image_id": 77})
    (write_set(tmp_path, "coco", of_images) / "labels/all.json").write_text(json.dumps(stored))
    dataset = load_dataset(data_at(tmp_path))
    expected = {f"images/{n:02}.png": len(each) for n, each in enumerate(of_images)}
    del expected[f"images/{first['image_id']:02}.png"]
    assert boxes_by_image(dataset) == expected
    assert "category 99" in (said := " ".join(dataset.notes)) and "image 77" in said


@pytest.mark.parametrize(("layout", "suffix"), [("voc", "xml"), ("yolo", "txt")])
def test_a_second_annotation_of_an_image_is_listed_and_replaces_nothing(tmp_path, layout, suffix):
    before = boxes_by_image(load_dataset(data_at(write_set(tmp_path, layout, scenes(12)))))
    (tmp_path / "labels_old").mkdir()
    (tmp_path / f"labels_old/01.{suffix}").write_text("<annotation/>" if layout == "voc" else "")
    dataset = load_dataset(data_at(tmp_path))
    assert boxes_by_image(dataset) == before and before["images/01.png"]
    assert any("Not used" in each and "labels_old" in each for each in dataset.notes)


@pytest.mark.parametrize(
    ("names", "classes", "told"),
    [
        ("[no, 007]", ["no", "007"], "YOLO"),
        ("{0: red}", ["red", "1"], "no name for '1'"),
        ("[Red, red]", ["Red", "red"], "separate classes"),
    ],
)
def test_class_names_stand_as_written_and_odd_ones_are_told(tmp_path, names, classes, told):
    (write_set(tmp_path, "yolo", scenes(12)) / "data.yaml").write_text(f"names: {names}")
    dataset = load_dataset(data_at(tmp_path))
    assert dataset.encoding.fields["boxes"].feature_names() == classes
    assert any(told in each for each in dataset.notes)


def test_a_sheet_of_boxes_is_not_silently_a_sheet_of_classes(tmp_path):
    rows = [[f"{n % 12:02}.png", CLASSES[n % 5 % 2], n, n + 9] for n in range(30)]
    write_csv(tmp_path / "boxes.csv", [["file", "class", "xmin", "xmax"], *rows])
    dataset = load_dataset(data_at(write_set(tmp_path, "none", scenes(12))))
    assert any("seems to hold boxes" in each for each in dataset.notes)


@pytest.mark.parametrize(
    ("box", "size", "told"),
    [
        ([60, 30, 90, 60], {}, "far beyond"),
        ([0.5, 0.3, 0.2, 0.2], {}, "smaller than a pixel"),
        ([5, 5, 20, 20], {"width": HEIGHT, "height": WIDTH}, "turned"),
        ([5, 5, 20, 20], {"width": 2 * WIDTH, "height": 2 * HEIGHT}, ""),
    ],
)
def test_boxes_in_another_convention_are_told(tmp_path, box, size, told):
    stored = as_coco([[[0, *box]]] * 12)
    stored["images"] = [each | size for each in stored["images"]]
    (write_set(tmp_path, "coco", scenes(12)) / "labels/all.json").write_text(json.dumps(stored))
    notes = [each for each in load_dataset(data_at(tmp_path)).notes if "Check the boxes" in each]
    assert [told in each for each in notes] == ([True] if told else [])

"""Which files are what: parts of paths, sheets, further images, masks, and files that go unused."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

from layerloom.data.loading import load_dataset
from layerloom.exchange.disclosure import for_export
from layerloom.project.typed_settings import with_typed
from layerloom.runtime.model.encoding import Encoding
from tests.helpers import (
    ROOT,
    answered,
    data_at,
    read_csv,
    run_without_layerloom,
    said,
    write_csv,
)

RANDOM = np.random.default_rng(0)
PHOTOS = RANDOM.integers(0, 256, (48, 16, 16), np.uint8)
PHOTOS[:, 0, 0] = np.arange(48)  # so that each can be told in a field
MASKS = (PHOTOS // 86).astype(np.uint8)
COINS = RANDOM.permutation(48) % 2
PALETTE = [part for n in range(255) for part in (n, 255 - n, 7)] + [224, 224, 192]


def save(path, pixels, palette=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    image = Image.fromarray(pixels)
    if palette:
        image.putpalette(palette)
    image.save(path)


def read(path, *typed):
    """Also holds that the stored rules, as an export has them, give the same samples and split."""
    settings = with_typed(data_at(path), typed)
    dataset = load_dataset(settings)
    stored = Encoding.from_json(json.loads(json.dumps(for_export(dataset.encoding).to_json())))
    again = load_dataset(settings.replace(reading_for="anew"), stored)
    assert again is not dataset
    np.testing.assert_equal((again.fields, again.splits), (dataset.fields, dataset.splits))
    return dataset


def numbers(dataset, field="image"):
    """The rows in use, and which photo each has."""
    rows = np.sort(np.concatenate(dataset.splits))
    return rows, dataset.fields[field][rows, 0, 0, 0]


def names_of(dataset, field, rows):
    return [dataset.encoding.fields[field].classes[each] for each in dataset.fields[field][rows]]


def write_sample(path, number):
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".png":
        save(path, PHOTOS[number])
    elif path.suffix == ".csv":
        write_csv(path, [["x", "y"], *(PHOTOS[number].reshape(-1, 2)[:20] / 8)])
    else:
        path.write_text(" ".join(f"word{each}" for each in PHOTOS[number, 0] // 8))


def spoken(folder, suffix):
    for n in range(48):
        write_sample(folder / f"site {'ab'[COINS[n]]}/{n % 4}_{'uvwxyz'[n // 8]}_{n}{suffix}", n)
    return folder


@pytest.mark.parametrize("suffix", [".png", ".csv", ".txt"])
def test_parts_of_a_name_are_the_target_and_the_group(tmp_path, suffix):
    dataset = read(spoken(tmp_path, suffix), "target=name 1", "split_by=group:name 2")
    parts = [Path(name).stem.split("_") for name in dataset.sample_names]
    assert names_of(dataset, "name 1", np.arange(48)) == [each[0] for each in parts]
    assert sum(len({parts[row][1] for row in part}) for part in dataset.splits) == 6
    assert len(dataset.encoding.inputs) == 1 and "'label'" not in str(dataset.encoding.inputs)


@pytest.mark.parametrize("suffix", [".png", ".csv"])
def test_a_file_is_answered_alike_alone_and_in_its_folder(fit, predicted, tmp_path, suffix):
    roles = "--role", "name 2=category", "--role", "label=category"
    folder = spoken(tmp_path / "set", suffix)
    fit(folder, "--target", "name 1", *roles, epochs=1)
    answers = predicted(folder)
    assert len(answers) == 48
    (alone,) = predicted(folder / answers[30]["file"])
    assert float(alone["p_0"]) == pytest.approx(float(answers[30]["p_0"]), abs=1e-5)


@pytest.mark.parametrize("suffix", [".png", ".csv", ".txt"])
@pytest.mark.parametrize("name", ["walk_{who}_{n}", "{who}/{n}"])
def test_a_sheet_of_any_name_is_joined_by_a_part_of_the_path(tmp_path, name, suffix):
    for n in range(48):
        write_sample(tmp_path / (name.format(who=101 + n // 4, n=n % 4) + suffix), n)
    rows = [[101 + who, "ab"[COINS[who]]] for who in range(11, -1, -1)]
    write_csv(tmp_path / "walk_outcome.csv", [["person", "label"], *rows])
    dataset = read(tmp_path)
    if "/" in name:  # The folders might be the classes.
        assert dataset.questions[0].blocks
        assert len(read(tmp_path, "file.name_column=none").encoding.fields["label"].classes) == 12
        dataset = read(tmp_path, *dataset.questions[0].answers[0].changes)
    assert not dataset.questions
    people = [int(each.removeprefix("walk_")[:3]) - 101 for each in dataset.sample_names]
    assert len(people) == 48 and dataset.fields["label"].tolist() == COINS[people].tolist()
    assert sum(len({people[row] for row in part}) for part in dataset.splits) == 12


def test_a_table_that_only_describes_the_classes_is_listed(tmp_path):
    for n in range(24):
        save(tmp_path / f"{n % 4}/x{n + 10}.png", PHOTOS[n])
    rows = [[n, name, 16] for n, name in enumerate(("ant", "bee", "fly", "moth"))]
    write_csv(tmp_path / "class_dict.csv", [["index", "class", "height"], *rows])
    dataset = read(tmp_path)
    assert not dataset.questions and "Not used: 'class_dict.csv'." in dataset.notes
    assert dataset.encoding.fields["label"].classes == list("0123")


def test_recordings_without_a_row_are_predicted_too(fit, predicted, tmp_path):
    for n in range(24):
        write_sample(tmp_path / f"set/walk_{n}.csv", n)
    write_csv(tmp_path / "set/walk_target.csv", [["id", "label"], *enumerate(COINS[:20])])
    fit(tmp_path / "set", epochs=1)
    assert len(predicted(tmp_path / "set")) == 24


@pytest.mark.parametrize("suffix", [".png", ".csv"])
def test_a_rival_column_is_a_question(tmp_path, suffix):
    for n in range(24):
        write_sample(tmp_path / f"{n + 10}{suffix}", n)
    rows = [[n + 10, 33 - n, "ab"[n < 12]] for n in range(24)]
    write_csv(tmp_path / "sheet.csv", [["code", "number", "label"], *rows])
    (question,) = read(tmp_path).questions
    assert question.blocks
    dataset = load_dataset(answered(data_at(tmp_path), question, "number"))
    assert not dataset.questions
    assert dataset.fields["label"].tolist() == [int(n[:2]) > 21 for n in dataset.sample_names]


@pytest.mark.parametrize(
    ("image", "sheet"),
    [
        ("{part}/{n}.png", "{part}/_classes.csv"),
        ("{part}/{n}.png", "{part}.csv"),
        ("{part}_images/{n}.png", "{part}_labels.csv"),
        ("images/{part[0]}{part[1]}{n}.png", "{part}.csv"),
    ],
)
def test_each_part_may_have_its_own_sheet(tmp_path, image, sheet):
    for start, part in ((0, "train"), (16, "valid"), (32, "test")):
        rows = [["filename", "cat", "dog"]]
        for n in range(16):
            save(path := tmp_path / image.format(part=part, n=n), PHOTOS[start + n])
            rows.append([path.name, 1 - COINS[start + n], COINS[start + n]])
        write_csv(tmp_path / sheet.format(part=part), rows)
    dataset = read(tmp_path)
    rows, photos = numbers(dataset)
    assert [sorted(set(photos[part] // 16)) for part in dataset.splits] == [[0], [1], [2]]
    assert names_of(dataset, "label", rows) == [("cat", "dog")[each] for each in COINS[photos]]
    assert len(rows) == 48 and len(dataset.encoding.inputs) == 1 and not dataset.questions


def test_an_image_is_answered_alike_alone_in_its_folder_and_in_a_sheet(fit, predicted, tmp_path):
    for n in range(48):
        save(tmp_path / f"set/{('train', 'test')[n // 24]}/{n % 24}.png", PHOTOS[n])
    write_csv(tmp_path / "set/train.csv", [["id", "label"], *enumerate(COINS[:24])])
    write_csv(tmp_path / "set/test.csv", [["id"], [5], [99], [5], [0]])
    fit(tmp_path / "set", epochs=1)
    (alone,), listed = predicted("set/test/5.png"), predicted("set/test.csv")
    assert [row["file"] for row in listed] == ["test/5.png", "99", "test/5.png", "test/0.png"]
    (among,) = (row for row in predicted("set") if row["file"] == "test/5.png")
    for row in (among, listed[0]):
        assert float(row["p_1"]) == pytest.approx(float(alone["p_1"]), abs=1e-5)


def test_each_column_of_images_is_an_input(cli, fit, predicted, tmp_path):
    shades = np.random.default_rng(0).integers(0, 200, (160, 2))
    for (n, side), shade in np.ndenumerate(shades):
        size = 8 + 4 * side
        save(tmp_path / f"set/{'lr'[side]}/{n}.png", PHOTOS[n % 48, :size, :size] // 8 + int(shade))
    rows = [[f"l/{n}.png", f"r/{n}.png", a - b + 0.5] for n, (a, b) in enumerate(shades)]
    table = write_csv(tmp_path / "set/t.csv", [["left", "right", "target"], *rows])
    assert [each.shape for each in read(table).schema.fields[:2]] == [(1, 8, 8), (1, 12, 12)]
    scores = fit(table, epochs=40)
    assert scores["test"]["rmse"] < scores["baseline"]["rmse"] / 2.5
    new = [["right", "left"], rows[3][1::-1], ["gone.png", rows[0][0]]]
    first, second = predicted(write_csv(tmp_path / "set/new.csv", new))
    assert not second["prediction"]
    assert float(first["prediction"]) == pytest.approx(
        float(predicted(table)[3]["prediction"]), 1e-4
    )
    cli("export", "run", "--format", "python", "--out", "python")
    run_without_layerloom(
        tmp_path / "python", "predict.py", tmp_path / "set/new.csv", "--out", "o.csv"
    )
    assert read_csv(tmp_path / "python/o.csv")[0] == first


def test_a_column_may_name_the_masks(tmp_path):
    for n in range(12):
        save(tmp_path / f"a/{n}.png", PHOTOS[n])
        save(tmp_path / f"b/{50 - n}.png", MASKS[n])
    rows = [[f"b/{50 - n}.png", f"a/{n}.png"] for n in range(12)]
    table = write_csv(tmp_path / "t.csv", [["drawn", "scan"], *rows])
    for typed in ((), ("roles.drawn=mask",)):
        fields = read(table, *typed).fields
        np.testing.assert_equal((fields["image"][:, 0], fields["mask"]), (PHOTOS[:12], MASKS[:12]))


@pytest.mark.parametrize(
    ("image", "mask"),
    [
        ("JPEGImages/s{n}.png", "SegmentationClass/s{n}.png"),
        ("raw/{n}.png", "drawn/{n}.png"),
        ("raw/cell{n:03}.tif", "drawn/outline{n}.png"),
        ("{n}.png", "{n}_L.png"),
        ("case{n}/scan.png", "case{n}/tumour.png"),
        ("{part}/{n}.png", "{part}annot/{n}.png"),
        ("leftImg8bit/{part}/ulm_{n}_leftImg8bit.png", "gtFine/{part}/ulm_{n}_gtFine_labelIds.png"),
        ("imagesTr/liver_{n:03}_0000.png", "labelsTr/liver_{n:03}.png"),
    ],
)
def test_masks_are_recognised_by_their_values_and_numbers(tmp_path, image, mask):
    for n, (pattern, pixels) in (
        (n, e) for n in range(20) for e in ((image, PHOTOS), (mask, MASKS))
    ):
        save(tmp_path / pattern.format(n=n, part="train" if n < 15 else "val"), pixels[n])
    dataset = read(tmp_path)
    rows, photos = numbers(dataset)
    assert len(rows) == 20 and np.array_equal(dataset.fields["mask"][rows], MASKS[photos])


def test_tiny_masks_of_noise_are_no_class(tmp_path):
    for n in range(12):
        save(tmp_path / f"raw/{n}.png", PHOTOS[n, :6, :6])
        save(tmp_path / f"drawn/{n}.png", MASKS[-n, :6, :6])
    assert list(read(tmp_path).fields) == ["image", "mask"]


@pytest.mark.parametrize(
    "classes", [(PHOTOS, PHOTOS[::-1]), (MASKS, MASKS[::-1]), (PHOTOS, PHOTOS[::-1], MASKS)]
)
def test_class_folders_whose_files_share_names_stay_classes(tmp_path, classes):
    for name, pixels in zip(("bare", "cap", "hat"), classes, strict=False):
        for n in range(12):
            save(tmp_path / name / f"{n}.png", pixels[n])
    assert len(read(tmp_path).encoding.fields["label"].classes) == len(classes)


def test_masks_that_fit_two_images_are_a_question_unless_a_table_names_both(cli, tmp_path):
    for n in range(12):
        for name, pixels in (("before", PHOTOS[n]), ("after", PHOTOS[-n]), ("label", MASKS[n])):
            save(tmp_path / f"set/{name}/{n}.png", pixels)
    assert read(tmp_path / "set").questions[0].blocks
    rows = [[f"set/{name}/{n}.png" for name in ("before", "after", "label")] for n in range(12)]
    cli("new", "p.layerloom", "--data", write_csv(tmp_path / "t.csv", [["a", "b", "m"], *rows]))
    assert not cli("check", "p.layerloom", "--json").json["problems"]
    cli("train", "p.layerloom", "--epochs", 1)


def test_masks_may_lie_among_the_images_of_each_class(tmp_path):
    for n in range(40):
        save(tmp_path / f"{'uvwxyzabcd'[n % 10]}/scan ({n}).png", PHOTOS[n])
        save(tmp_path / f"{'uvwxyzabcd'[n % 10]}/scan ({n})_mask.png", MASKS[n])
    assert len(numbers(read(tmp_path))[0]) == 40


def test_several_folders_of_masks_are_a_question(cli, fit, predicted, tmp_path):
    disc = np.pad(np.full((12, 12), 255, np.uint8), 2)
    for n in range(1, 21):
        part = "test" if n <= 10 else "training"
        save(tmp_path / f"set/{part}/images/{n:02}_{part}.tif", PHOTOS[n])
        save(tmp_path / f"set/{part}/1st_manual/{n:02}_manual1.gif", (MASKS[n] // 2) * 255)
        save(tmp_path / f"set/{part}/mask/{n:02}_{part}_mask.gif", disc)
    cli("new", "open.layerloom", "--data", "set")
    (question,) = cli("check", "open.layerloom", "--json", status=1).json["questions"]
    assert (
        question["blocks"] and "'1st_manual'" in question["text"] and "'mask'" in question["text"]
    )
    dataset = read(tmp_path / "set", "images.mask_folder=1st_manual")
    rows, photos = numbers(dataset)
    assert np.array_equal(dataset.fields["mask"][rows], MASKS[photos] // 2)
    assert sorted(photos[dataset.splits.test]) == list(range(1, 11)) and not dataset.questions
    assert any("10 .gif files in test/mask/" in each for each in dataset.notes)
    fit("set", "--set", "images.mask_folder=1st_manual", epochs=1)
    assert [len(predicted(each)) for each in ("set", "set/test", "set/test/images")] == [20, 10, 10]


def voc(folder):
    """Only some of its images have masks. Objects have a border of 255."""
    for n in range(30):
        save(folder / f"JPEGImages/2007_{n:06}.png", PHOTOS[n])
        objects = np.pad(np.kron([[1, 2]], np.ones((8, 4), int)), 1, constant_values=255)
        objects = np.pad(objects, 3)
        classes = np.select([objects == 1, objects == 2], [15, 3 + n % 2], objects)
        for name, mask in (("Class", classes), ("Object", objects)) if n < 20 else ():
            save(folder / f"Segmentation{name}/2007_{n:06}.png", mask.astype(np.uint8), PALETTE)
    return folder


def test_voc_gives_classes_without_their_borders(tmp_path):
    dataset = read(voc(tmp_path))
    rows, _ = numbers(dataset)
    assert len(rows) == 20 and not dataset.questions
    assert dataset.encoding.fields["mask"].classes == ["#00ff07", "#03fc07", "#04fb07", "#0ff007"]
    assert (dataset.fields["mask"][rows] < 0).sum() == 20 * 36
    for typed, count in (("255", 4), ("#e0e0c0", 4), ("none", 5)):
        assert len(read(tmp_path, f"images.ignore_value={typed}").schema.fields[1].classes) == count


@pytest.mark.parametrize("balance", ["false", "true"])
def test_ignored_pixels_count_in_neither_loss_nor_scores(cli, tmp_path, balance):
    masks = np.where(PHOTOS[::-1] < 99, 255, MASKS).astype(np.uint8)
    masks[3] = 255
    for n in range(24):
        save(tmp_path / f"set/images/{n:02}.png", PHOTOS[n])
        save(tmp_path / f"set/masks/{n:02}.png", masks[n])
    cli("new", "p.layerloom", "--data", "set", "--set", "augmentation.rotate=20")
    project = json.loads(Path("p.layerloom").read_bytes())
    (output,) = (each for each in project["graph"]["nodes"] if each["type"] == "output")
    output["settings"]["balance"] = balance == "true"
    Path("p.layerloom").write_text(json.dumps(project))
    scores = cli("train", "p.layerloom", "--out", "run", "--epochs", 2, "--json").json["metrics"]
    cli("export", "run", "--format", "pt2", "--out", "m.pt2")
    train, _, test = load_dataset(data_at(tmp_path / "set")).splits
    (shares,) = torch.export.load("m.pt2").module()(torch.tensor(PHOTOS[test, None]).float())
    shares, known = shares.detach().numpy().transpose(0, 2, 3, 1), masks[test] != 255
    truth, counts = masks[test][known], np.bincount(masks[train].ravel())[:3]
    weights = (counts.mean() / counts)[truth] if balance == "true" else 1
    losses = -weights * np.log(shares[known][np.arange(len(truth)), truth])
    assert scores["test"]["accuracy"] == pytest.approx((shares[known].argmax(1) == truth).mean())
    assert scores["test"]["loss"] == pytest.approx(losses.mean(), 1e-3)
    cli("view", "run", "masks", "--out", "masks.svg")
    cli("export", "run", "--format", "python", "--out", "python")
    run_without_layerloom(tmp_path / "python", "train.py", "../set", "--epochs", "1")


def test_images_without_labels_are_a_question(cli, tmp_path):
    for n in range(12):
        save(tmp_path / f"set/photos/{n}.png", PHOTOS[n])
    (question,) = read(tmp_path / "set").questions
    assert not question.blocks and question.answers[0].options == ["--task", "reconstruct"]
    (tmp_path / "set/boxes").mkdir()
    for n in range(12):
        (tmp_path / f"set/boxes/{n}.txt").write_text("a cat on a mat")
    (tmp_path / "set/train.txt").write_text("photos/0.png")
    (question,) = read(tmp_path / "set").questions
    assert question.blocks and "12 .txt files in boxes/" in question
    answered = read(tmp_path / "set", "task=reconstruct")
    assert not answered.questions and "Not used: 12 .txt files in boxes/; 'train.txt'." in said(
        answered
    )


@pytest.mark.parametrize("name", ["images", "recording-files"])
def test_the_export_of_a_released_run_trains(cli, tmp_path, name):
    shutil.copytree(ROOT / "tests/fixtures/format-1", tmp_path, dirs_exist_ok=True)
    cli("export", f"{name}.runs/finished", "--format", "python", "--out", "python")
    run_without_layerloom(tmp_path / "python", "train.py", f"../data/{name}", "--epochs", "1")


def test_a_released_run_finds_the_inputs_of_its_recordings_in_their_sheet(tmp_path):
    for n in range(24):
        write_sample(tmp_path / f"r_{n}.csv", n)
    rows = [[n * 7 % 31 + 0.5, n, COINS[n]] for n in range(24)]
    write_csv(tmp_path / "labels.csv", [["age", "id", "label"], *rows])
    dataset = read(tmp_path)
    released = ROOT / "tests/fixtures/format-1/recording-files.runs/finished/encoding.json"
    files = Encoding.from_json(json.loads(released.read_bytes())).reading.files
    encoding = replace(dataset.encoding, reading=replace(dataset.encoding.reading, files=files))
    signals = encoding.inputs[0].encode(encoding.open(tmp_path, to_predict=True))
    assert signals.shape[2] == 3 and np.array_equal(signals, dataset.fields["signal"])


def noise_at(folder, names):
    for number, name in enumerate(names):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        pixels = np.random.default_rng(number).integers(0, 255, (12, 12, 3), dtype=np.uint8)
        Image.fromarray(pixels).save(folder / name)
    return load_dataset(data_at(folder))


def test_class_folders_that_differ_in_case_between_the_parts_are_one_class(tmp_path):
    folders = "train/cat", "train/dog", "train/cat", "train/dog", "test/Cat", "test/Dog"
    dataset = noise_at(tmp_path, [f"{folders[n % 6]}/{n}.png" for n in range(60)])
    assert dataset.schema.fields[1].classes == ("cat", "dog")
    assert any("'cat' = 'Cat'" in each for each in dataset.notes)


@pytest.mark.parametrize(
    "ends", [("", "_flip", "_rot90_flipped"), [f"_jpg.rf.{each * 32}" for each in "a3f"]]
)
def test_altered_copies_of_a_picture_stay_in_one_part(tmp_path, ends):
    names = [f"{'ab'[n % 2]}/leaf{n:02}{end}.png" for n in range(30) for end in ends]
    dataset = noise_at(tmp_path, names)
    train, *held_out = ({dataset.sample_names[n][:8] for n in part} for part in dataset.splits)
    assert all(each and not each & train for each in held_out)

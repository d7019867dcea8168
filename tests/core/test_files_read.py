"""A data set knows the files that it was read from, and no others."""

import shutil

import numpy as np
import pytest

from layerloom.data.file_changes import stamp_of
from layerloom.data.loading import load_dataset
from layerloom.project.document import Project
from layerloom.runs.fingerprint import fingerprint
from layerloom.storage.project_file import load_project, save_project
from tests.helpers import data_at, plants, write_csv, write_idx, write_pngs

PIXELS = np.random.default_rng(0).integers(0, 255, (24, 8, 8), np.uint8)
LABELS = np.arange(24, dtype=np.uint8) % 2


def table(folder):
    return write_csv(folder / "plants.csv", plants())


def arrays(folder):
    np.savez(folder / "set.npz", image=PIXELS, label=LABELS)
    return folder / "set.npz"


def class_folders(folder):
    return write_pngs(folder, PIXELS, LABELS)


def label_sheet(folder):
    write_pngs(folder / "images", PIXELS)
    rows = [[f"{row:05d}.png", "ab"[row % 2]] for row in range(24)]
    write_csv(folder / "labels.csv", [["file", "kind"], *rows])
    return folder


def table_of_images(folder):
    return label_sheet(folder) / "labels.csv"


def masks(folder):
    write_pngs(folder / "images", PIXELS)
    write_pngs(folder / "masks", PIXELS // 128)
    return folder


def idx(folder):
    for part in ("train", "t10k"):
        write_idx(folder, part, PIXELS, LABELS)
    (folder / "classes.txt").write_text("one\ntwo\n", encoding="utf-8")
    return folder


def recordings(folder):
    for row, values in enumerate(PIXELS):
        (folder / "ab"[row % 2]).mkdir(exist_ok=True)
        write_csv(folder / "ab"[row % 2] / f"{row}.csv", [["x", "y"], *values.reshape(-1, 2) / 7])
    return folder


def graph(folder):
    nodes = [[row, row / 7, "ab"[row % 2]] for row in range(24)]
    write_csv(folder / "nodes.csv", [["id", "size", "label"], *nodes])
    write_csv(folder / "edges.csv", [["source", "target"], *([n, n + 1] for n in range(23))])
    return folder


KINDS = [table, arrays, class_folders, label_sheet, table_of_images, masks, idx, graph]


@pytest.mark.parametrize("make", [*KINDS, recordings])
def test_a_pack_of_those_files_gives_the_same_data(cli, tmp_path, make):
    (tmp_path / "own").mkdir()
    data = data_at(make(tmp_path / "own"))
    expected = fingerprint(load_dataset(data))
    save_project(Project(data=data), tmp_path / "p.layerloom")
    cli("pack", "p.layerloom")
    shutil.rmtree(tmp_path / "own")
    cli("unpack", "p.zip")
    assert fingerprint(load_dataset(load_project(tmp_path / "p/p.layerloom").data)) == expected


@pytest.mark.parametrize("make", KINDS)
def test_the_files_are_those_in_use(tmp_path, make):
    path = make(tmp_path)
    used = {each for each in tmp_path.rglob("*") if each.is_file()}
    write_csv(tmp_path / "key.csv", [["code", "name"], ["x7", "Anna"], ["x9", "Ben"]])
    (tmp_path / "consent.pdf").write_bytes(b"%PDF")
    for _ in ("decoded", "from the cache"):
        assert set(load_dataset(data_at(path)).files) == used


def test_a_change_of_a_file_that_a_table_names_is_noticed(tmp_path):
    folder = write_pngs(tmp_path / "photos", np.zeros((12, 4, 4), np.uint8))
    names = sorted(each.relative_to(tmp_path).as_posix() for each in folder.rglob("*.png"))
    path = write_csv(tmp_path / "t.csv", [["file", "y"], *zip(names, range(12), strict=True)])
    files = load_dataset(data_at(path)).files
    before = stamp_of(path, files)
    (tmp_path / "p.layerloom").write_text("saved beside the table")
    assert stamp_of(path, files) == before
    (tmp_path / names[3]).write_text("no picture")
    assert stamp_of(path, files) != before

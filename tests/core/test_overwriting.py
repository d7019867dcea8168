"""No command replaces what it, its project or a run reads, and a failed write leaves nothing."""

import codecs
import os
import shutil
import stat
import subprocess
import sys
from pathlib import Path

import pytest

from layerloom.experiments.folder import all_sweeps
from layerloom.runs.folder import Run
from layerloom.runtime.base.files import is_writable, write_json
from layerloom.storage.project_file import load_project, save_project
from tests.helpers import data_at, plants, read_csv, write_csv

RUN = "p.runs/run-1"
WRITERS = {
    "new": ("new", "--template", "xor"),
    "import": ("import", "resnet18"),
    "pack": ("pack", "p.layerloom", "--out"),
    "export a run": ("export", RUN, "--format", "safetensors", "--out"),
    "export a project": ("export", "p.layerloom", "--format", "onnx", "--out"),
    "report": ("export", RUN, "--format", "report", "--out"),
    "view": ("view", RUN, "loss", "--out"),
    "find-rate": ("find-rate", "p.layerloom", "--out"),
    "predict": ("predict", RUN, "more.csv", "--out"),
}


def contents(folder):
    return {each: each.read_bytes() for each in folder.rglob("*") if each.is_file()}


def trained_on(cli, data, template="logistic-regression"):
    cli("new", "p.layerloom", "--template", template, "--data", data)
    cli("train", "p.layerloom", "--epochs", 1)


def point_at(data):
    project = load_project(Path("p.layerloom"))
    save_project(project.replace(data=data_at(data)), Path("p.layerloom"))


def test_force_replaces_neither_data_nor_a_run(cli, tmp_path, plants_csv):
    trained_on(cli, plants_csv)
    point_at(write_csv(tmp_path / "newer.csv", plants(60)))
    write_csv(tmp_path / "more.csv", plants(5))
    os.link(plants_csv, "linked.csv")
    before = contents(tmp_path)
    for name, words in WRITERS.items():
        for out in ("plants.csv", "newer.csv", "linked.csv", "p.runs/../plants.csv"):
            assert "never replaced" in cli(*words, out, "--force", status=1).err, (name, out)
        for out in ("weights.safetensors", "project.layerloom", "inner/new.csv"):
            assert "into the run" in cli(*words, f"{RUN}/{out}", "--force", status=1).err, name
        if name not in ("new", "import"):
            assert "is a project" in cli(*words, "p.layerloom", "--force", status=1).err
    for words in (
        ("export", "p.layerloom", "--format", "python", "--force", "--out", RUN),
        ("train", "p.layerloom", "--out", f"{RUN}/again"),
        ("continue", RUN, "--epochs", 1, "--out", f"{RUN}/again"),
        ("sweep", "p.layerloom", "--seeds", 2, "--out", f"{RUN}/sweep"),
        ("unpack", "any.zip", "--out", f"{RUN}/unpacked"),
    ):
        assert "into the run" in cli(*words, status=1).err
    assert contents(tmp_path) == before


def test_images_are_guarded_even_while_the_data_cannot_be_read(cli, tmp_path, pictures):
    images = sorted(pictures.rglob("*.png"))
    rows = [[each.relative_to(tmp_path).as_posix(), each.parent.name] for each in images]
    trained_on(cli, write_csv(tmp_path / "labels.csv", [["file", "kind"], *rows]))
    pack = "pack", "p.layerloom", "--force", "--out"
    assert "project's data" in cli(*pack, images[0], status=1).err
    (pictures / "loss.csv").write_text("an earlier plot")
    cli("view", RUN, "loss", "--out", pictures / "loss.csv", "--force")
    shutil.rmtree("p.runs")
    project = load_project(tmp_path / "p.layerloom")
    unreadable = data_at(pictures, task="transcribe")
    save_project(project.replace(data=unreadable), tmp_path / "p.layerloom")
    cli("check", "p.layerloom", status=1)
    assert "project's data" in cli(*pack, images[0], status=1).err


def test_an_export_to_a_folder_names_what_it_would_replace(cli, tmp_path, plants_csv):
    trained_on(cli, plants_csv)
    (tmp_path / "m").mkdir()
    for name in ("train.py", "README.md", "notes.txt"):
        (tmp_path / "m" / name).write_text("mine")
    export = "export", RUN, "--format", "python", "--out", "m"
    before = contents(tmp_path)
    assert "would replace README.md, train.py." in cli(*export, status=1).err
    assert contents(tmp_path) == before
    point_at(shutil.copy(plants_csv, tmp_path / "m" / "requirements.txt"))
    assert "project's data" in cli(*export, "--force", status=1).err
    point_at(plants_csv)
    assert "README.md, requirements.txt, train.py" in cli(*export, "--force").err


def test_predict_replaces_only_its_own_columns_and_excel_can_read_them(cli, tmp_path):
    rows = [[*row[:-1], row[-1].replace("moss", "Käse")] for row in plants()]
    trained_on(cli, data := write_csv(tmp_path / "cheese.csv", rows))
    predict = "predict", RUN, data, "--out", "out.csv"
    for header in (["id", "p_value", "p_adjusted"], ["prediction"], ["prediction", "p_fern"]):
        before = write_csv(tmp_path / "out.csv", [header]).read_bytes()
        assert "--force" in cli(*predict, status=1).err
        assert (tmp_path / "out.csv").read_bytes() == before
    cli(*predict, "--force")
    cli(*predict)
    cli("view", RUN, "confusion", "--out", "confusion.csv")
    for name in ("out.csv", "confusion.csv"):
        content = (tmp_path / name).read_bytes()
        assert content.startswith(codecs.BOM_UTF8) and "Käse".encode() in content
    assert "p_Käse" in read_csv("out.csv")[0]
    cli("view", RUN, "loss", "--out", "loss.csv")
    assert (tmp_path / "loss.csv").read_bytes().startswith(b"series,")


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such modes")
def test_a_replaced_file_keeps_its_mode_and_a_new_one_gets_the_usual(cli, tmp_path):
    cli("new", "p.layerloom", "--template", "xor")
    (tmp_path / "m").mkdir()
    (tmp_path / "usual").touch()
    assert os.stat("p.layerloom").st_mode == os.stat("usual").st_mode
    (tmp_path / "m" / "model.py").touch()
    for name in ("p.layerloom", "m/model.py"):
        os.chmod(name, 0o600)
    cli("new", "p.layerloom", "--template", "spirals", "--force")
    cli("export", "p.layerloom", "--format", "python", "--out", "m", "--force")
    assert {stat.S_IMODE(os.stat(n).st_mode) for n in ("p.layerloom", "m/model.py")} == {0o600}


def test_a_folder_that_an_acl_forbids_is_tried_once(tmp_path, monkeypatch):
    tried = []

    def deny(path, *_):
        if os.path.exists(path):
            raise FileExistsError
        tried.append(path)
        raise PermissionError(13, "Access is denied", str(path))

    assert is_writable(tmp_path / "not there yet") and not os.listdir(tmp_path)
    monkeypatch.setattr(os, "mkdir", deny)
    with pytest.raises(PermissionError, match=r"out\.json"):
        write_json(tmp_path / "out.json", {})
    assert len(tried) == 1 and not is_writable(tmp_path)


def test_the_latest_run_and_sweep_do_not_depend_on_the_times_of_files(cli, tmp_path):
    cli("new", "p.layerloom", "--template", "xor")
    for name in ("b", "a"):
        cli("train", "p.layerloom", "--epochs", 1, "--out", f"p.runs/{name}")
        cli("sweep", "p.layerloom", "--seeds", 2, "--epochs", 1, "--out", f"p.runs/sweep-{name}")
    for file in tmp_path.glob("p.runs/*b/*"):
        os.utime(file, (2**31 - 1,) * 2)
    assert (
        Run(Path(cli("train", "p.layerloom", "--resume", "--json").json["run"])).folder.name == "a"
    )
    assert [each.folder.name for each in all_sweeps(tmp_path / "p.runs")] == ["sweep-a", "sweep-b"]


_ON_A_FULL_DISK = """
import resource, sys
from layerloom.cli.app import main
resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000))
for format in sys.argv[1:]:
    sys.argv = ["layerloom", "export", "p.layerloom", "--format", format, "--out", "m"]
    try:
        main()
    except SystemExit as end:
        print(end.code)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot limit the size of files")
def test_an_export_to_a_full_disk_says_so_and_leaves_nothing(cli, tmp_path, plants_csv):
    cli("new", "p.layerloom", "--template", "tabular-mlp", "--data", plants_csv)
    plants_csv = write_csv(plants_csv, plants(30))  # Its scratch copy must still fit.
    formats = ["pt2", "onnx", "safetensors", "python"]
    command = [sys.executable, "-B", "-c", _ON_A_FULL_DISK, *formats]
    ended = subprocess.run(command, capture_output=True, text=True)
    assert (ended.returncode, ended.stdout.split()) == (0, ["1"] * 4), ended.stderr
    assert ended.stderr.count(f"{tmp_path / 'm'}: File too large.") == 4, ended.stderr
    assert sorted(os.listdir(tmp_path)) == ["p.layerloom", "plants.csv"]

"""What is handed on holds only what it needs and says what that is; nothing goes online unseen."""

import json
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
import torch

import layerloom
from layerloom.exchange.formats import Format
from layerloom.runs.folder import Run
from layerloom.storage.project_file import load_project, save_project
from tests.helpers import data_at, plants, write_csv


def names_in(archive):
    with zipfile.ZipFile(archive) as opened:
        return set(opened.namelist())


def bytes_in(path):
    """All that a file, folder or zip holds, with the names."""
    if path.is_dir():
        return b"".join(each.name.encode() + bytes_in(each) for each in path.iterdir())
    if not zipfile.is_zipfile(path):
        return path.read_bytes()
    with zipfile.ZipFile(path) as opened:
        return b"".join(name.encode() + opened.read(name) for name in opened.namelist())


def assert_no_paths(path, tmp_path):
    content = bytes_in(path)
    for folder in (tmp_path, Path(torch.__file__).parent, Path(layerloom.__file__).parent):
        for spelling in (str(folder), folder.as_posix(), json.dumps(str(folder))[1:-1]):
            assert spelling.encode() not in content, path.name
    assert tmp_path.name.encode() not in content


@pytest.fixture
def patients(tmp_path):
    header, *rows = plants()
    named = [[f"Patient-{n:03}", *row] for n, row in enumerate(rows)]
    return write_csv(tmp_path / "patients.csv", [["name", *header], *named])


def test_a_pack_holds_only_what_the_project_reads_and_lists_it_first(cli, tmp_path, pictures):
    used = {f"data/{each.relative_to(tmp_path).as_posix()}" for each in pictures.rglob("*.png")}
    write_csv(pictures / "key.csv", [["code", "name"], ["x7", "Anna"], ["x9", "Ben"]])
    (pictures / "boot" / "consent.pdf").write_bytes(b"%PDF")
    cli("new", "p.layerloom", "--template", "logistic-regression", "--data", pictures)
    run = Run(Path(cli("train", "p.layerloom", "--epochs", 1, "--json").json["run"]))
    own = {each.as_posix() for each in run.folder.iterdir() if not each.name.startswith(".")}
    own.remove((run.folder / "results.npz").as_posix())  # It shows samples.
    (run.folder / "predictions.csv").write_text("left here by the user")
    pack = "pack", "p.layerloom", "--run", run.folder
    listed = {line.rpartition(" (")[0] for line in cli(*pack, "--list").out.splitlines()}
    assert not Path("p.zip").exists()
    assert "data/pictures/boot/*.png (" in cli(*pack).err
    assert names_in("p.zip") == {"p.layerloom", *own, *used} <= listed
    assert_no_paths(Path("p.zip"), tmp_path)


@pytest.mark.skipif(sys.platform == "win32", reason="Making links needs a privilege there")
def test_a_link_is_followed_only_to_files_in_use_and_the_list_says_so(cli, tmp_path, pictures):
    (tmp_path / "private").mkdir()
    (tmp_path / "private" / "diary.txt").write_text("not data")
    (pictures / "more").symlink_to(tmp_path / "private")
    (pictures / "boot").symlink_to((pictures / "boot").rename(tmp_path / "elsewhere"))
    cli("new", "p.layerloom", "--template", "logistic-regression", "--data", pictures)
    (line,) = (each for each in cli("pack", "p.layerloom").err.splitlines() if "link" in each)
    assert "boot" in line and str(tmp_path / "elsewhere") in line
    assert b"not data" not in bytes_in(Path("p.zip"))


def test_an_earlier_runs_table_stays_out_of_an_anonymised_pack(cli, tmp_path, patients):
    cli("new", "p.layerloom", "--template", "logistic-regression", "--data", patients)
    assert "does not use: 'name'" in cli("pack", "p.layerloom", "--list").out
    cli("train", "p.layerloom", "--epochs", 1, "--out", "run")
    anonymous = write_csv(tmp_path / "anonymous.csv", plants())
    project = load_project(tmp_path / "p.layerloom")
    project = project.replace(data=data_at(anonymous), start_from=str(tmp_path / "run"))
    save_project(project, tmp_path / "p.layerloom")
    said = cli("pack", "p.layerloom", "--run", "run").err
    assert "patients.csv, which is left out" in said and "the categories of 'soil'" in said
    assert b"Patient-0" not in bytes_in(Path("p.zip"))
    assert_no_paths(Path("p.zip"), tmp_path)
    cli("unpack", "p.zip")
    cli("predict", "p/p.runs/run", anonymous, "--out", "out.csv")
    cli("train", "p/p.layerloom", "--epochs", 1)


@pytest.mark.parametrize("named", ["../plants.csv", "{}/plants.csv"])
def test_a_received_pack_cannot_name_the_receivers_files(cli, tmp_path, plants_csv, named):
    cli("new", "p.layerloom", "--template", "logistic-regression", "--data", plants_csv)
    stored = json.loads(Path("p.layerloom").read_text(encoding="utf-8"))
    stored["data"]["origin"]["path"] = stored["start_from"] = named.format(tmp_path)
    with zipfile.ZipFile("received.zip", "w") as made:
        for name in ("p.layerloom", "p.runs/run-1/project.layerloom"):
            made.writestr(name, json.dumps(stored))
    cli("unpack", "received.zip")
    assert "missing" in cli("check", "received/p.layerloom", status=1).err
    for path in Path("received").rglob("*.layerloom"):
        project = load_project(path)
        assert Path(project.start_from).is_relative_to(tmp_path / "received")
    project = load_project(path := tmp_path / "received" / "p.layerloom")
    save_project(project.replace(data=data_at(plants_csv), start_from=""), path)
    cli("check", path)


def test_nor_can_a_table_in_it_until_the_user_chooses_that_folder(cli, tmp_path, pictures):
    rows = [[each, each.parent.name] for each in pictures.rglob("*.png")]
    sheet = write_csv(tmp_path / "labels.csv", [["file", "kind"], *rows])
    new = "--template", "logistic-regression", "--set", f"file.image_folder={pictures}"
    cli("new", "p.layerloom", "--data", sheet, *new)
    with zipfile.ZipFile("received.zip", "w") as made:
        made.write("p.layerloom")
        made.write("labels.csv")
    cli("unpack", "received.zip")
    assert "names no image" in cli("check", "received/p.layerloom", status=1).err
    cli("new", "received/p.layerloom", "--data", "received/labels.csv", *new, "--force")

    cli("pack", "p.layerloom")
    cli("export", "p.layerloom", "--format", "safetensors", "--out", "m.safetensors")
    assert_no_paths(Path("m.safetensors"), tmp_path)
    cli("unpack", "p.zip")
    assert sum(cli("check", "p/p.layerloom", "--json").json["samples"].values()) == len(rows)


def test_exports_hold_no_path_or_sample_and_say_what_they_carry(cli, tmp_path, patients):
    cli("new", "p.layerloom", "--template", "tabular-mlp", "--data", patients)
    cli("train", "p.layerloom", "--epochs", 1, "--out", "run")
    for format in Format:
        out = tmp_path / f"m{format.suffix}"
        said = cli("export", "run", "--format", format, "--out", out).out
        assert_no_paths(out, tmp_path)
        content = bytes_in(out)
        assert b"Patient-0" not in content
        assert np.array(plants()[1][:2], np.float32).tobytes() not in content, "the first sample"
        carried = ["no samples"]
        if format is not Format.REPORT:
            carried += ["3 classes of 'kind'", "categories of 'soil'", "greatest value of 'height'"]
        assert all(words in said and words.encode() in content for words in carried)
    assert torch.export.load(tmp_path / "m.pt2").example_inputs is None


def test_a_report_shows_samples_only_if_asked(cli, tmp_path, pictures):
    cli("new", "p.layerloom", "--template", "small-cnn", "--data", pictures)
    cli("train", "p.layerloom", "--epochs", 1, "--out", "run")
    report = "export", "run", "--format", "report", "--force", "--out", "r.html"
    for options, shows in ((["--samples"], True), ([], False)):
        cli(*report, *options)
        page = Path("r.html").read_text(encoding="utf-8")
        assert "Confusion matrix" in page
        assert [each in page for each in (".png<", "Grad-CAM", "<img")] == [shows] * 3
    shutil.rmtree(pictures)
    cli(*report)  # from the results that the run stored
    assert "Confusion matrix" in Path("r.html").read_text(encoding="utf-8")
    Path("run/results.npz").unlink()
    assert str(pictures) in cli(*report).out
    assert_no_paths(Path("r.html"), tmp_path)


_EVERY_COMMAND = """
import json, sys
from layerloom.cli.app import main
tried = []

def block(event, details):
    if event in ("socket.connect", "socket.sendto", "socket.getaddrinfo", "socket.gethostbyname"):
        tried.append(repr(details))
        raise OSError("Sockets are blocked.")

sys.addaudithook(block)
for words in json.loads(sys.argv[1]):
    sys.argv = ["layerloom", *words.split()]
    try:
        main()
    except SystemExit as end:
        assert not end.code, words
assert not tried, tried
"""
# In a namespace without a network, native code's attempts fail too, and the kernel counts them.
_COUNTING = '"$@" && cat /proc/net/snmp'


def test_no_command_but_a_download_opens_a_connection(tmp_path, plants_csv):
    isolated = ["unshare", "--map-root-user", "--net"]
    can_isolate = shutil.which("unshare") and not subprocess.run([*isolated, "true"]).returncode
    if not can_isolate:
        pytest.skip("this system gives no empty network namespace")
    commands = [
        "new p.layerloom --template logistic-regression --data plants.csv",
        "train p.layerloom --epochs 1 --out run",
        *(f"export run --format {each} --out m{each.suffix}" for each in Format),
        "import m.onnx imported.layerloom",
        "continue run --epochs 1",
        "sweep p.layerloom --set learning_rate=0.01,0.1 --trials 2 --epochs 1",
        "predict run plants.csv --out out.csv",
        *(f"{each} p.layerloom" for each in ("check", "find-rate", "runs", "pack")),
        *("results run", "view run loss", "compare run run", "unpack p.zip"),
        *("templates", "download", "doctor"),
    ]
    script = [sys.executable, "-c", _EVERY_COMMAND, json.dumps(commands)]
    unset = ["env", "-u", "ORT_DISABLE_TELEMETRY", "-u", "HF_HUB_DISABLE_TELEMETRY"]
    home = [f"{name}={tmp_path / 'home'}" for name in ("HOME", "XDG_CACHE_HOME")]
    command = [*isolated, *unset, *home, "sh", "-c", _COUNTING, "sh", *script]
    ended = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert ended.returncode == 0, ended.stderr
    # onnxruntime's telemetry waits ten seconds before it connects, but makes its queue at once.
    assert not list(tmp_path.rglob("*onnxruntime*"))
    names, counts = (line.split() for line in ended.stdout.splitlines() if line.startswith("Ip:"))
    assert counts[names.index("OutNoRoutes")] == counts[names.index("OutRequests")] == "0"

"""The manual's plug-in and a broken one, each built into a wheel and installed."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from layerloom.project import edits
from layerloom.project.graph import Node
from layerloom.storage.project_file import load_project, save_project
from layerloom.workflows.templates import load_template
from tests.helpers import ROOT, plants, read_csv

BROKEN = """
[project]
name = "bad-parts"
version = "1.0"
entry-points."layerloom.layers" = { twice = "bad_parts.twice", absent = "bad_parts.absent" }
entry-points."layerloom.templates" = { xor = "bad_parts", lost = "bad_parts" }
entry-points."layerloom.kinds" = { table = "bad_parts", none = "bad_parts" }
"""
TWICE = """
from layerloom.layers import LAYERS
class Fine(LAYERS["tanh"]):
    key = "fine"
class Relu(LAYERS["tanh"]):
    key = "relu"
"""
# Starting Python is the slow part, so one process runs several commands.
COMMANDS = """
import json, sys
from layerloom.cli.app import app
for words in json.loads(sys.argv[1]):
    app(words.split(), standalone_mode=False)
"""


def installed(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel"]
    subprocess.run(build, cwd=folder, check=True)
    # That is all there is to installing a pure wheel, and not every environment has pip.
    shutil.unpack_archive(*folder.glob("dist/*"), folder / "site", "zip")
    return folder / "site"


def with_plugin(site, *commands):
    paths = os.pathsep.join(filter(None, [str(site), os.environ.get("PYTHONPATH")]))
    environment = os.environ | {"PYTHONPATH": paths, "PYTHONIOENCODING": "utf-8"}
    command = [sys.executable, "-c", COMMANDS, json.dumps(commands)]
    done = subprocess.run(command, env=environment, capture_output=True, encoding="utf-8")
    assert not done.returncode, done.stderr
    return done


@pytest.fixture
def lab_parts(tmp_path):
    page = (ROOT / "docs/plugins.md").read_text(encoding="utf-8")
    files = dict(re.findall(r"(?s)```\w+\n# (\S+)\n(.*?)```", page))
    template = load_template("tabular-mlp")
    clamp = Node(id="relu1", type="lab_clamp", name="clamp1", settings={"limit": 2.0})
    nodes = tuple(clamp if each.id == "relu1" else each for each in template.graph.nodes)
    template = template.replace(graph=template.graph.replace(nodes=nodes))
    save_project(template, tmp_path / "source/lab_parts/clamped.layerloom")
    empty = dict.fromkeys(["lab_parts/__init__.py", "lab_parts/pairs/__init__.py"], "")
    return installed(tmp_path / "source", files | empty)


def test_a_package_adds_a_layer_a_template_and_a_kind_of_data(cli, lab_parts):
    header, *rows = plants()
    lines = (" ".join(f"{n}={v}" for n, v in zip(header, row, strict=True)) for row in rows)
    Path("plants.pairs").write_text("\n".join(lines), encoding="utf-8")
    said = with_plugin(
        lab_parts,
        f"new p.layerloom --template clamped --data plants.pairs --target {header[-1]}",
        "train p.layerloom --out run --epochs 20",
        "predict run plants.pairs --out answers.csv",
        "export run --format safetensors --out weights.safetensors",
        "doctor",
    )
    assert "broken" not in said.stderr and len(re.findall("plug-in lab-parts", said.stdout)) == 3
    right = [a["prediction"] == r[-1] for a, r in zip(read_csv("answers.csv"), rows, strict=True)]
    assert sum(right) > 0.8 * len(rows)

    # This process has no such plug-in.
    problems = cli("check", "p.layerloom", "--json", status=1).json["problems"]
    assert len([each for each in problems if "needs the plug-in lab-parts" in each["message"]]) == 2
    assert "plug-in lab-parts" in cli("train", "p.layerloom", status=1).err
    words = "predict", "run", "plants.pairs", "--out", "more.csv"
    assert "plug-in lab-parts" in cli(*words, status=1).err
    project = load_project(Path("p.layerloom"))
    save_project(project, Path("again.layerloom"))
    assert Path("again.layerloom").read_bytes() == Path("p.layerloom").read_bytes()
    save_project(edits.dissolve(project, "relu1"), Path("without.layerloom"))
    assert not load_project(Path("without.layerloom")).plugins


def test_a_broken_plugin_is_named_and_changes_nothing(cli, tmp_path):
    files = {"pyproject.toml": BROKEN, "bad_parts/__init__.py": "", "bad_parts/twice.py": TWICE}
    site = installed(tmp_path / "source", files)
    project = load_template("xor")
    fine = Node(id="fine", type="fine", name="fine")
    save_project(edits.add_node(project, fine), Path("p.layerloom"))
    said = with_plugin(site, "doctor --json")
    found = {each["adds"]: each["failure"] for each in json.loads(said.stdout)["plugins"]}
    assert len(found) == 6 and all(found.values())
    assert "'relu' is already" in found["layers: twice"]
    assert "already" in found["templates: xor"] and "already" in found["kinds: table"]
    assert said.stderr.count("The plug-in bad-parts is broken") == 6
    checked = with_plugin(site, "check p.layerloom")
    assert "'fine' layer, which this Layerloom does not have" in checked.stdout

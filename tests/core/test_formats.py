"""Files that come from elsewhere: packed, old, new, too large or mangled."""

import copy
import json
import random
import shutil
import tracemalloc
import zipfile
from contextlib import suppress
from pathlib import Path

import pytest

from layerloom.analysis.analyse import analyse
from layerloom.codegen.generate import generate
from layerloom.project.fragments import copied, pasted
from layerloom.project.graph import ENTRY, EXIT, Block, Graph, Node, Wire
from layerloom.project.limits import MAX_NODES, MAX_PROJECT_BYTES
from layerloom.runs.folder import Run
from layerloom.runtime.base.errors import UserError
from layerloom.storage.copied_nodes import read_fragment
from layerloom.storage.project_file import load_project, save_project
from layerloom.workflows.templates import load_template
from tests.helpers import chain, linear, sketch, write_csv

ODD_VALUES = [None, True, -1, 0, 255, 10**6, 10**30, 1e308, float("nan"), "", "$x", "auto", "\0"]
ODD_VALUES += ["\ud800", "block:Residual", [], {}, [10**6] * 4, [[[]]], {"a": {}}, "x" * 5000]


def test_a_packed_project_opens_without_the_originals(cli, tmp_path, pictures):
    rows = [
        [path.relative_to(tmp_path).as_posix(), path.parent.name]
        for path in pictures.rglob("*.png")
    ]
    sheet = write_csv(tmp_path / "labels.csv", [["file", "kind"], *rows])
    (tmp_path / "private.txt").write_text("not data")
    cli("new", "lesson/p.layerloom", "--template", "logistic-regression", "--data", sheet)
    scores = cli("train", "lesson/p.layerloom", "--epochs", 1, "--json").json["metrics"]
    cli("pack", "lesson/p.layerloom", "--run", "lesson/p.runs/run-1", "--out", "handout.zip")
    for gone in (pictures, tmp_path / "lesson"):
        shutil.rmtree(gone)
    sheet.unlink()
    cli("unpack", "handout.zip")
    assert not list(Path("handout").rglob("private.txt"))
    assert cli("train", "handout/p.layerloom", "--epochs", 1, "--json").json["metrics"] == scores
    assert Path(Run(Path("handout/p.runs/run-1")).project().data.origin.path).exists()
    assert "already exists" in cli("unpack", "handout.zip", status=1).err


@pytest.mark.parametrize("name", ["../out.txt", "a/../../out.txt", "..\\out.txt", "{}/out.txt"])
def test_a_zip_cannot_write_outside_its_folder(cli, tmp_path, name):
    save_project(load_template("xor"), Path("p.layerloom"))
    with zipfile.ZipFile("bad.zip", "w") as made:
        made.write("p.layerloom")
        made.writestr(name.format(tmp_path), "x")
    assert "outside its folder" in cli("unpack", "bad.zip", status=1).err
    Path("bad.zip").write_bytes(Path("bad.zip").read_bytes()[:200])
    assert "damaged" in cli("unpack", "bad.zip", status=1).err
    assert {each.name for each in tmp_path.iterdir()} == {"p.layerloom", "bad.zip"}


def test_the_limits_are_stated(cli, tmp_path):
    nodes = [{"id": str(n), "type": "relu", "name": ""} for n in range(MAX_NODES + 1)]
    Path("p.layerloom").write_text(json.dumps({"format": 1, "graph": {"nodes": nodes}}))
    assert "20,000 nodes" in cli("check", "p.layerloom", status=1).err
    with open("p.layerloom", "wb") as file:
        file.truncate(MAX_PROJECT_BYTES + 1)
    assert "32 MB" in cli("check", "p.layerloom", status=1).err


@pytest.mark.timeout(30)
def test_repeats_within_repeats_are_refused_and_not_written_out():
    def around(type, **settings):
        nodes = (("a", ENTRY, {}), ("b", type, settings), ("c", EXIT, {}))
        made = tuple(Node(id=i, type=t, name=i, settings=s) for i, t, s in nodes)
        wires = Wire(source="a", target="b"), Wire(source="b", target="c")
        return Block(graph=Graph(nodes=made, wires=wires))

    blocks = {f"B{n}": around(f"block:B{n + 1}", repeat=256) for n in range(12)}
    project = chain(sketch((4,)), "relu", linear()).replace(blocks=blocks | {"B12": around("relu")})
    nodes = (n.replace(type="block:B0") if n.type == "relu" else n for n in project.graph.nodes)
    project = project.replace(graph=project.graph.replace(nodes=tuple(nodes)))
    assert "over 100,000 layers" in str(analyse(project).errors[0])


def mangled(document, chance):
    document, places = copy.deepcopy(document), []
    pending = [document]
    for each in pending:
        for key in each if isinstance(each, dict) else range(len(each)):
            places.append((each, key))
            pending += [each[key]] * isinstance(each[key], dict | list)
    # Most changes are of single values, and for the like, so that they get past the first checks.
    leaves = [(each, key) for each, key in places if not isinstance(each[key], dict | list)]
    for holder, key in chance.sample(
        chance.choice([places, leaves, leaves]), chance.choice([1, 1, 2])
    ):
        alike = [(each, name) for each, name in places if name == key]
        other, its_key = chance.choice(chance.choice([places, alike, alike]))
        holder[key] = copy.deepcopy(chance.choice([*ODD_VALUES, *[other[its_key]] * 20]))
    text = json.dumps(document)
    cut = chance.randrange(len(text))
    return chance.choice([text] * 18 + [text[:cut], text[:cut] + "[" * 5000 + text[cut:]])


def fuzz(template, path, rounds, seed=0):
    """Anything but a UserError fails. Gives how many of the mangled texts were still read."""
    project, chance, read = load_template(template), random.Random(seed), 0
    save_project(project, path)
    file = json.loads(path.read_text(encoding="utf-8"))
    clipboard = copied(project, project.graph.by_id()).model_dump(mode="json")
    for _ in range(rounds):
        path.write_text(mangled(file, chance))
        with suppress(UserError):
            analysis = analyse(loaded := load_project(path))
            read += 1
            save_project(loaded, path)
            assert load_project(path) == loaded
            generate(analysis, loaded.title)
        with suppress(UserError):
            analyse(pasted(project, read_fragment(mangled(clipboard, chance)), 0, 0)[0])
            read += 1
    return read


@pytest.mark.timeout(60)
@pytest.mark.parametrize("template", ["xor", "transformer"])
def test_mangled_projects_and_clipboards_are_read_or_refused(tmp_path, template):
    tracemalloc.start()
    try:
        assert fuzz(template, tmp_path / "p.layerloom", 40) > 5
        assert tracemalloc.get_traced_memory()[1] < 100_000_000
    finally:
        tracemalloc.stop()

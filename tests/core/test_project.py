import json
import os
import shutil

import pytest

import layerloom_resources
from layerloom.project.document import Project
from layerloom.project.edits import as_variant
from layerloom.project.graph import Node
from layerloom.project.lessons import keep_variant
from layerloom.project.schema import parse_shape
from layerloom.runtime.base.errors import UserError
from layerloom.runtime.base.files import replacing
from layerloom.storage.project_file import load_project, save_project
from layerloom.workflows.templates import TEMPLATES, load_template
from tests.helpers import chain, data_at, sketch


def test_every_template_file_is_listed_and_saves_as_the_same_bytes(tmp_path):
    paths = list((layerloom_resources.FOLDER / "templates").iterdir())
    assert {path.stem for path in paths} == set(TEMPLATES)
    for path in paths:
        save_project(load_project(path), tmp_path / "copy")
        assert (tmp_path / "copy").read_bytes() == path.read_bytes()


def test_unknown_layers_and_missing_data_survive_opening_and_saving(tmp_path):
    node = Node(id="a", type="from the future", name="größe", settings={"deep": [1, {"x": None}]})
    project = Project(data=data_at(tmp_path / "gone.csv"))
    project = project.replace(graph=project.graph.replace(nodes=(node,)))
    path = tmp_path / "p.layerloom"
    save_project(project, path)
    first = path.read_bytes()
    assert load_project(path) == project
    save_project(load_project(path), path)
    assert path.read_bytes() == first


def test_a_project_moves_with_its_data(tmp_path):
    save_project(Project(data=data_at(tmp_path / "a/data/t.csv")), tmp_path / "a/p.layerloom")
    shutil.move(tmp_path / "a", tmp_path / "b")
    assert load_project(tmp_path / "b/p.layerloom").data.origin.path == str(
        tmp_path / "b/data/t.csv"
    )


def test_a_file_cut_anywhere_is_refused_with_its_place(tmp_path):
    path = tmp_path / "p.layerloom"
    save_project(load_template("xor"), path)
    whole = path.read_bytes()
    for length in range(0, len(whole) - 2, 23):
        path.write_bytes(whole[:length])
        with pytest.raises(UserError, match=r"p\.layerloom is damaged at line \d+, column \d+"):
            load_project(path)
        assert path.read_bytes() == whole[:length]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_again_by_a_windows_editor_opens(tmp_path, encoding):
    path = tmp_path / "p.layerloom"
    save_project(load_template("xor"), path)
    path.write_text(path.read_text(encoding="utf-8"), encoding=encoding, newline="\r\n")
    assert load_project(path) == load_template("xor")


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ([], "not a Layerloom project"),
        ({"format": 3}, "newer Layerloom"),
        ({"format": 1, "recipe": {"epochs": 0}}, "recipe: epochs must be a whole number from 1"),
        ({"format": 1, "graph": {"nodes": [{"id": "a"}]}}, "graph.nodes.0.type"),
        ({"format": 1, "graph": {"wires": [{"source": "a", "target": "b"}]}}, "wire 1 joins 'a'"),
    ],
)
def test_a_wrong_file_says_what_is_wrong(tmp_path, content, words):
    (tmp_path / "p").write_text(json.dumps(content))
    with pytest.raises(UserError, match=words):
        load_project(tmp_path / "p")


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "file"
    path.write_text("old")
    with pytest.raises(OSError, match="full") as raised, replacing(path) as draft:
        draft.write_text("half")
        raise OSError(28, "The disk is full")
    assert raised.value.filename == str(path)
    assert (path.read_text(), list(tmp_path.iterdir())) == ("old", [path])


@pytest.mark.parametrize("text", ["3x32x32", "3×32×32", "(3, 32, 32)", " 3 32 32 ", "3 X 32 * 32"])
def test_shapes_are_read_as_people_type_them(text):
    assert parse_shape(text) == (3, 32, 32)


@pytest.mark.parametrize("text", ["", "0", "-1", "a", "1.5", "1x2x3x4x5"])
def test_what_is_no_shape_is_refused(text):
    with pytest.raises(UserError, match="is not a shape"):
        parse_shape(text)


def test_a_save_waits_for_a_reader_that_blocks_it(tmp_path, monkeypatch):
    refusals, rename = [PermissionError] * 2, os.replace

    def as_on_windows(*paths):
        if refusals:
            raise refusals.pop()
        rename(*paths)

    monkeypatch.setattr(os, "replace", as_on_windows)
    save_project(Project(title="Kept"), tmp_path / "p.layerloom")
    assert load_project(tmp_path / "p.layerloom").title == "Kept"


def test_a_variant_moves_with_the_python_of_its_custom_node(tmp_path):
    project = chain(sketch((4,)), ("custom", {"file": str(tmp_path / "a" / "mine.py")}))
    (tmp_path / "a").mkdir()
    save_project(keep_variant(project, "Kept"), tmp_path / "a" / "p.layerloom")
    shutil.move(tmp_path / "a", tmp_path / "b")
    kept = as_variant(load_project(tmp_path / "b" / "p.layerloom"), "Kept")
    assert kept.graph.by_id()["custom1"].settings["file"] == str(tmp_path / "b" / "mine.py")

"""Exercises: what a teacher sets, and what each kind of hand-in gets."""

import pytest

from layerloom.project import edits
from layerloom.project.document import Project
from layerloom.project.teaching import Exercise
from layerloom.runs.folder import Report
from layerloom.storage.project_file import load_project, save_project
from layerloom.workflows.exercises import score_in
from layerloom.workflows.templates import load_template
from tests.helpers import chain, linear, read_csv, with_recipe


@pytest.fixture
def teacher(cli, tmp_path):
    save_project(with_recipe(load_template("xor"), epochs=30), path := tmp_path / "task.layerloom")
    rules = "--parameters", 60, "--epochs", 30, "--layers", "Linear, tanh,custom"
    cli("exercise", path, "--goal", 0.95, *rules, "--lock", "Batch size")
    return path


def test_each_hand_in_gets_its_own_row(cli, teacher, tmp_path):
    given, folder = load_project(teacher), tmp_path / "in"
    blank = Project(data=given.data, data_schema=given.data_schema, recipe=given.recipe)
    (script := tmp_path / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')", "utf-8")
    easy = given.data.replace(origin=given.data.origin.replace(pattern="blobs"))
    handed = {
        "good": given,
        "=line on easier data": chain(blank.replace(data=easy), linear()),
        "too large without the rules": edits.set_settings(given, "linear1", {"units": 99}).replace(
            exercise=None
        ),
        "too long": with_recipe(given, epochs=31),
        "unlocked": with_recipe(given, batch_size=8),
        "relu": chain(blank, linear(4), "relu", linear()),
        "python": chain(blank, ("custom", {"file": str(script), "name": "Own"}), linear()),
        "copies its input": chain(blank, linear(), ("output", {"target": "features"})),
        "unwired": edits.remove(given, ["linear2"]),
    }
    for name, project in handed.items():
        save_project(project, folder / f"{name}.layerloom")
    cli("pack", folder / "good.layerloom", "--out", folder / "anna" / "good.zip")
    (folder / "good.layerloom").write_text("{", "utf-8")
    (folder / "cut.zip").write_bytes((folder / "anna" / "good.zip").read_bytes()[:200])
    cli("mark", folder, "--exercise", teacher, "--out", tmp_path / "marks.csv")
    rows = {row["file"].removesuffix(".layerloom"): row for row in read_csv(tmp_path / "marks.csv")}
    assert {name: row["outcome"] for name, row in rows.items()} == {
        "anna/good.zip": "passed",
        "'=line on easier data": "goal missed",
        **dict.fromkeys(["too large without the rules", "too long", "unlocked"], "rule broken"),
        **dict.fromkeys(["relu", "python", "copies its input"], "rule broken"),
        **dict.fromkeys(["unwired", "good", "cut.zip"], "failed"),
    }
    assert float(rows["anna/good.zip"]["accuracy"]) >= 0.95
    assert "not ReLU" in rows["relu"]["reason"] and "is 8" in rows["unlocked"]["reason"]
    assert not (tmp_path / "ran").exists()


def test_a_hand_in_that_takes_too_long_is_stopped(cli, teacher, tmp_path):
    save_project(load_project(teacher), tmp_path / "late.layerloom")
    cli("mark", tmp_path, "--exercise", teacher, "--out", tmp_path / "m.csv", "--minutes", 0.001)
    assert [row["outcome"] for row in read_csv(tmp_path / "m.csv")] == ["too slow"]


@pytest.mark.parametrize(
    ("option", "value"), [("--metric", "rmse"), ("--layers", "Lineer"), ("--lock", "linear9.units")]
)
def test_a_rule_that_names_nothing_is_refused(cli, teacher, option, value):
    before = teacher.read_bytes()
    assert value in cli("exercise", teacher, "--goal", 1, option, value, status=1).err
    assert teacher.read_bytes() == before


def test_python_beside_the_hand_ins_is_not_imported(cli, teacher, tmp_path):
    save_project(load_project(teacher), tmp_path / "anna.layerloom")
    (tmp_path / "typer.py").write_text("raise SystemExit('a script of a student')", "utf-8")
    cli("mark", ".", "--exercise", teacher)
    assert [row["reason"] for row in read_csv(tmp_path / "marks.csv")] == [""]


def test_a_goal_is_found_among_the_scores_of_several_outputs():
    scores = {"loss": 1.0, "kind.accuracy": 0.9, "size.accuracy": 0.5}
    report = Report.model_construct(metrics={"test": scores})
    assert score_in(Exercise(metric="accuracy", goal=1), report) == 0.9
    assert score_in(Exercise(metric="size.accuracy", goal=1), report) == 0.5

"""What version 0.1.0 saved, through the commands and the function that its manual shows."""

import csv
import json
import shutil
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from safetensors.numpy import load_file

from layerloom.runtime.feeding import read_batches
from tests.helpers import ROOT

FIXTURES = ROOT / "tests" / "fixtures" / "format-1"
# What each project's finished run was asked to predict.
INPUTS = {
    "plants": "plants.csv",
    "table": "data/table/table.csv",
    "messy": "data/messy/survey.csv",
    "text": "data/text/reviews.csv",
    "prose": "data/prose/prompts.txt",
    "forecast": "data/forecast/sales.csv",
    "series": "data/series/series.csv",
    "recordings": "data/recordings/long.csv",
    "recording-files": "data/recording-files",
    "matrix-product": "data/matrix-product/long.csv",
    "images": "data/images",
    "label-sheet": "data/label-sheet/labels.csv",
    "masks": "data/masks/images",
    "graph": "data/graph",
    "graphs": "data/graphs",
}
each_project = pytest.mark.parametrize("name", INPUTS)


@pytest.fixture(autouse=True)
def _copy(tmp_path, name):
    for each in FIXTURES.glob(f"{name}.*"):
        (shutil.copytree if each.is_dir() else shutil.copy)(each, tmp_path / each.name)
    if (data := FIXTURES / "data" / name).exists():
        shutil.copytree(data, tmp_path / "data" / name)


def without_training_data(name):
    """Move it, so that nothing can be fitted or split again. Gives the input's new place."""
    Path("moved").mkdir()
    top = Path(INPUTS[name]).parts[0]
    Path(top).rename(Path("moved", top))
    return Path("moved", INPUTS[name])


def read_columns(path):
    with open(path, encoding="utf-8-sig", newline="") as file:
        header, *rows = csv.reader(file)
    return {
        name: list(map(number_or_text, cells)) for name, *cells in zip(header, *rows, strict=True)
    }


def number_or_text(cell):
    try:
        return float(cell)
    except ValueError:
        return cell


def assert_predicts_as_released(cli, run, path, name, tolerance=1e-4):
    cli("predict", run, path, "--out", "now.csv")
    now = read_columns("now.csv")
    for column, then in read_columns(FIXTURES / "predictions" / f"{name}.csv").items():
        assert now[column] == pytest.approx(then, abs=tolerance), column


@each_project
def test_a_project_checks_and_its_runs_show_their_scores(cli, name):
    checked = cli("check", f"{name}.layerloom", "--json").json
    assert checked["parameters"] and not checked["problems"]
    listed = cli("runs", f"{name}.layerloom", "--json").json
    assert sorted(each["status"] for each in listed) == ["finished", "stopped"]
    run = Path(f"{name}.runs", "finished")
    stored = json.loads((run / "run.json").read_bytes())["metrics"]["test"]
    assert stored.items() <= cli("results", run, "--json").json["metrics"]["test"].items()


@each_project
def test_a_run_predicts_the_same_without_its_training_data(cli, name):
    assert_predicts_as_released(cli, f"{name}.runs/finished", without_training_data(name), name)


@each_project
def test_a_stopped_run_resumes_to_the_same_end(cli, name):
    run = f"{name}.runs/stopped"
    report = cli("train", f"{name}.layerloom", "--out", run, "--resume", "--json").json
    assert report["status"] == "finished"
    # In plants, a bias before batch norm has only rounding for a gradient, and Adam magnifies it.
    assert_predicts_as_released(cli, run, INPUTS[name], name, 0.02 if name == "plants" else 2e-3)


@each_project
def test_a_run_exports_its_weights_source_and_report(cli, name):
    run = Path(f"{name}.runs", "finished")
    cli("export", run, "--format", "python", "--out", "python")
    cli("export", run, "--format", "report", "--out", "report.html")
    assert "Test" in Path("report.html").read_text(encoding="utf-8")
    without_training_data(name)
    cli("export", run, "--format", "safetensors", "--out", "model.safetensors")
    for exported in "model.safetensors", "python/weights.safetensors":
        np.testing.assert_equal(load_file(exported), load_file(run / "weights.safetensors"))


@pytest.mark.usefixtures("onnx_operators_read_once")
@pytest.mark.parametrize("name", ["messy", "text", "forecast", "images", "graphs"])
def test_an_onnx_file_is_fed_as_before_and_exported_again(cli, name):
    cli("export", f"{name}.runs/finished", "--format", "onnx", "--out", "now.onnx")
    columns = read_columns(FIXTURES / "predictions" / f"{name}.csv")
    answers = [each for each in columns if each.startswith(("p_", "prediction_"))]
    expected = np.array([columns[each] for each in answers]).T
    for model in FIXTURES / "onnx" / f"{name}.onnx", "now.onnx":
        session = onnxruntime.InferenceSession(model)
        batches = read_batches(INPUTS[name], session.get_modelmeta().custom_metadata_map)
        given = np.concatenate([session.run(None, batch)[0] for batch in batches])
        np.testing.assert_allclose(given.reshape(expected.shape), expected, atol=1e-4)


@pytest.mark.parametrize("name", ["table"])
def test_a_sweep_keeps_its_trials_and_goes_on(cli):
    before = json.loads(Path("table.runs/sweep-1/trials.json").read_bytes())["trials"]
    after = cli("sweep", "table.layerloom", "--resume", "--trials", 3, "--json").json["trials"]
    assert [each["status"] for each in after] == ["finished"] * 3
    for now, then in zip(after, before, strict=False):
        assert (now["values"], now["score"]) == (then["values"], then["score"])


@pytest.mark.parametrize("name", ["label-sheet"])
def test_a_pack_opens_predicts_and_trains_without_the_originals(cli):
    new = without_training_data("label-sheet")
    cli("unpack", FIXTURES / "pack.zip", "--out", "pack")
    assert_predicts_as_released(cli, "pack/label-sheet.runs/finished", new, "label-sheet")
    cli("train", "pack/label-sheet.layerloom", "--out", "again")
    assert_predicts_as_released(cli, "again", new, "label-sheet", tolerance=2e-3)


@pytest.mark.parametrize("name", ["plants"])
def test_saving_a_project_again_keeps_its_blocks_variants_and_search(cli):
    before = json.loads(Path("plants.layerloom").read_bytes())
    cli("sweep", "plants.layerloom", "--trials", 1, "--epochs", 1, "--apply")
    after = json.loads(Path("plants.layerloom").read_bytes())
    for part in "blocks", "variants", "search":
        assert before[part] and after[part] == before[part]

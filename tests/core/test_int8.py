"""An int8 export is smaller, answers nearly the same, and says how it compares."""

import re

import numpy as np
import onnx
import onnxruntime
import pytest

from layerloom.data.loading import load_dataset
from layerloom.runs.folder import Run
from layerloom.storage.project_file import save_project
from tests.helpers import chain, data_at, linear, sketch

pytestmark = pytest.mark.usefixtures("onnx_operators_read_once")


def test_it_reports_the_size_and_score_that_its_file_has(cli, tmp_path, plants_csv):
    project = chain(sketch((6,)), linear(256), "relu", linear(256), "relu", linear())
    save_project(project.replace(data=data_at(plants_csv)), tmp_path / "p.layerloom")
    metrics = cli("train", "p.layerloom", "--out", "run", "--epochs", 5, "--json").json["metrics"]
    said = cli("export", "run", "--format=onnx", "--int8", "--out=out/m.onnx").out
    (file,) = (tmp_path / "out").iterdir()
    weights = onnx.load(file).graph.initializer
    assert max(weights, key=lambda each: np.prod(each.dims)).data_type == onnx.TensorProto.INT8
    before, after = map(int, re.search(r"size +(\d+) kB +(\d+) kB", said).groups())
    assert after == round(file.stat().st_size / 1000) < before / 2

    run, session = Run.open(tmp_path / "run"), onnxruntime.InferenceSession(file)
    dataset = load_dataset(run.project().data)
    features, classes = (dataset.fields[e.name][dataset.splits.test] for e in dataset.schema.fields)
    (shares,) = session.run(None, {session.get_inputs()[0].name: features})
    accuracy = (shares.argmax(1) == classes).mean()
    assert f"test accuracy is {accuracy:.1%} against {metrics['test']['accuracy']:.1%}" in said
    assert abs(accuracy - metrics["test"]["accuracy"]) < 0.05
    assert "encoding" in session.get_modelmeta().custom_metadata_map
    assert str(tmp_path).encode() not in file.read_bytes()


def test_it_needs_data_and_onnx(cli, tmp_path):
    save_project(chain(sketch((6,)), linear()), tmp_path / "p.layerloom")
    words = "export", "p.layerloom", "--int8", "--out=m"
    assert "calibrated on training samples" in cli(*words, "--format=onnx", status=1).err
    assert "for onnx only" in cli(*words, "--format=pt2", status=2).err
    assert not (tmp_path / "m").exists()

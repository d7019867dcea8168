import json
from random import Random

import numpy as np
import onnxruntime
import pytest
import torch
from safetensors.torch import load_file

from layerloom.exchange import python_folder
from layerloom.exchange.exporting import export
from layerloom.exchange.formats import Format
from layerloom.layers import LAYERS
from layerloom.layers.base import Family
from layerloom.project.document import save_project
from layerloom.runtime.errors import UserError
from layerloom.training.network import build_network
from layerloom.workflows.starting import load_template
from tests.core.random_graphs import INNER_LAYERS, random_network
from tests.helpers import ROOT, chain, conv, linear, plants, read_csv, run_without_layerloom, sketch


@pytest.mark.parametrize("data", ["plants_csv", "pictures"])
def test_the_python_export_predicts_and_retrains_alike_on_its_own(cli, tmp_path, request, data):
    path = request.getfixturevalue(data)
    cli("new", "p.layerloom", "--data", path)
    cli("train", "p.layerloom", "--out", "run", "--epochs", 2, "--device", "cpu")
    cli("predict", "run", path, "--out", "ours.csv")
    cli("export", "run", "--format", "python", "--out", "model")
    folder = tmp_path / "model"
    assert not list(folder.glob("data*")), "the user's data must not travel with an export"
    run_without_layerloom(folder, "predict.py", path, "--out", "theirs.csv")
    assert read_csv(folder / "theirs.csv") == read_csv("ours.csv")
    run_without_layerloom(folder, "train.py", "--device", "cpu")
    retrained = load_file(folder / "retrained.safetensors")
    torch.testing.assert_close(retrained, load_file("run/weights.safetensors"), atol=2e-3, rtol=0)


@pytest.mark.parametrize("name", ["forecast-lstm", "transformer", "char-rnn", "unet", "gcn", "gin"])
def test_each_kind_of_data_predicts_and_retrains_alike_from_an_export(cli, tmp_path, name):
    project = load_template(name)
    project = project.replace(
        data=project.data.replace(origin=project.data.origin.replace(samples=100))
    )
    save_project(project, tmp_path / "p.layerloom")
    cli("train", "p.layerloom", "--out", "run", "--epochs", 1, "--device", "cpu")
    cli("export", "run", "--format", "python", "--out", "model")
    folder = tmp_path / "model"
    (data,) = folder.glob("data*")
    cli("predict", "run", data, "--out", "ours.csv")
    run_without_layerloom(folder, "predict.py", data, "--out", "theirs.csv")
    ours, theirs = read_csv("ours.csv"), read_csv(folder / "theirs.csv")
    assert len(ours) == (71 if name == "forecast-lstm" else 100)
    assert ours == theirs
    run_without_layerloom(folder, "train.py", "--device", "cpu")
    retrained = load_file(folder / "retrained.safetensors")
    torch.testing.assert_close(retrained, load_file("run/weights.safetensors"), atol=0.02, rtol=0)


def test_built_in_data_travels_with_the_export(cli, tmp_path):
    cli("new", "p.layerloom", "--template", "xor")
    cli("export", "p.layerloom", "--format", "python", "--out", "model")
    assert "Epoch 2/2" in run_without_layerloom(tmp_path / "model", "train.py", "--epochs", 2)


def test_onnx_takes_raw_values_and_names_its_classes(cli, tmp_path, plants_csv):
    cli("new", "p.layerloom", "--data", plants_csv)
    cli("train", "p.layerloom", "--out", "run", "--epochs", 3)
    cli("predict", "run", plants_csv, "--out", "ours.csv")
    cli("export", "run", "--format", "onnx", "--out", "out/m.onnx")
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["m.onnx"]
    assert str(ROOT).encode() not in (tmp_path / "out/m.onnx").read_bytes()
    session = onnxruntime.InferenceSession(tmp_path / "out/m.onnx")
    classes = json.loads(session.get_modelmeta().custom_metadata_map["signature"])["outputs"][0][
        "classes"
    ]
    raw = [[r[0], r[1], *(r[2] == s for s in ("clay", "löss", "sand")), r[3]] for r in plants()[1:]]
    (found,) = session.run(["output"], {"features": np.array(raw, np.float32)})
    expected = [[float(row[f"p_{name}"]) for name in classes] for row in read_csv("ours.csv")]
    assert np.allclose(found, expected, atol=1e-5)


def test_every_layer_goes_into_onnx(tmp_path):
    remaining = {key for key in INNER_LAYERS if LAYERS[key].family is not Family.GRAPH}
    random = Random(0)
    projects = [random_network(random, size=24) for _ in range(60)]
    projects = [each for each in projects if not each.data_schema.graph_task]
    while remaining:
        project = max(projects, key=lambda p: len(remaining & {n.type for n in p.graph.nodes}))
        assert remaining & {node.type for node in project.graph.nodes}, remaining
        remaining -= {node.type for node in project.graph.nodes}
        assert export(build_network(project), Format.ONNX, tmp_path / "m.onnx") < 1e-4


def test_a_sketch_exports_before_there_is_any_data(cli, tmp_path):
    save_project(
        chain(sketch((3, 10, 12), 7), conv(4), "global_pool", linear()), tmp_path / "p.layerloom"
    )
    assert cli("check", "p.layerloom", "--json").json["parameters"] == 4 * 27 + 4 + 7 * 4 + 7
    assert "no data" in cli("train", "p.layerloom", status=1).err
    for format in Format:
        cli("export", "p.layerloom", "--format", format, "--out", f"m{format.suffix}")
    assert load_file("m.safetensors")["conv1.weight"].shape == (4, 3, 3, 3)
    example = (
        (tmp_path / "m/README.md")
        .read_text(encoding="utf-8")
        .split("```")[1]
        .removeprefix("python")
    )
    (tmp_path / "m/example.py").write_text(example, encoding="utf-8")
    assert run_without_layerloom(tmp_path / "m", "example.py").count("0.") == 7


def test_an_export_that_disagrees_leaves_nothing_behind(tmp_path, monkeypatch):
    monkeypatch.setattr(python_folder, "load_weights", lambda *_: None)
    with pytest.raises(UserError, match="differs from the network at output1"):
        export(build_network(chain(sketch((4,)), linear())), Format.PYTHON, tmp_path / "m")
    assert list(tmp_path.iterdir()) == []


def test_replacing_a_folder_keeps_the_users_own_files(cli, tmp_path):
    cli("new", "p.layerloom", "--template", "xor")
    (tmp_path / "m").mkdir()
    (tmp_path / "m/notes.txt").write_text("mine")
    cli("export", "p.layerloom", "--format", "python", "--out", "m", "--force")
    assert (tmp_path / "m/notes.txt").exists() and (tmp_path / "m/model.py").exists()

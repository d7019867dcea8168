"""Exports, run as their users would run them and held to the trained model."""

import json
import subprocess
import sys
from random import Random

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from safetensors.torch import load_file

from layerloom.analysis.analyse import analyse
from layerloom.exchange import python_folder
from layerloom.exchange.exporting import export
from layerloom.exchange.formats import Format
from layerloom.layers import LAYERS
from layerloom.layers.base import Family
from layerloom.project import edits
from layerloom.project.schema import DataField
from layerloom.runtime.base.errors import UserError
from layerloom.runtime.feeding import read_batches
from layerloom.storage.project_file import save_project
from layerloom.training.network import build_network
from layerloom.workflows.templates import load_template
from tests.core.random_graphs import INNER_LAYERS, add_random, finish, start
from tests.helpers import ROOT, chain, conv, linear, plants, read_csv, run_without_layerloom, sketch

pytestmark = pytest.mark.usefixtures("onnx_operators_read_once")

MODELS = [each for each in Format if each is not Format.REPORT]
NOT_INNER = (Family.TERMINAL, Family.BLOCK, Family.GRAPH)  # Graphs have a test of their own.


def with_input(project, **field):
    schema = project.data_schema.with_field(DataField(name="x", role="input", **field))
    return project.replace(data_schema=schema)


def run_onnx(path, *inputs):
    session = onnxruntime.InferenceSession(path)
    names = (each.name for each in session.get_inputs())
    return session.run(None, {name: x.numpy() for name, x in zip(names, inputs, strict=True)})[0]


def run_pt2(path, *inputs):
    return torch.export.load(path).module()(*inputs)[0].detach().numpy()


def assert_agrees(network, run, path, *inputs):
    expected = network.module.eval().predict(*inputs).detach().numpy()
    np.testing.assert_allclose(run(path, *inputs), expected, atol=1e-5)


def assert_python_export_works(cli, tmp_path, data=None):
    """Of the run in `run`: the same predictions, and the same training."""
    cli("export", "run", "--format", "python", "--out", "model")
    folder = tmp_path / "model"
    assert bool(data) != bool(list(folder.glob("data*"))), "only built-in data travels"
    retrain = "train.py", *filter(None, [data]), "--device", "cpu"
    data = data or next(folder.glob("data*"))
    cli("predict", "run", data, "--out", "ours.csv")
    run_without_layerloom(folder, "predict.py", data, "--out", "theirs.csv", then=retrain)
    assert read_csv(folder / "theirs.csv") == read_csv("ours.csv") != []
    retrained = load_file(folder / "retrained.safetensors")
    torch.testing.assert_close(retrained, load_file("run/weights.safetensors"), atol=0.02, rtol=0)


@pytest.mark.parametrize("data", ["plants_csv", "pictures"])
def test_the_python_export_predicts_and_retrains_alike_on_its_own(cli, tmp_path, request, data):
    path = request.getfixturevalue(data)
    cli("new", "p.layerloom", "--data", path)
    cli("train", "p.layerloom", "--out", "run", "--epochs", 2, "--device", "cpu")
    assert_python_export_works(cli, tmp_path, path)


def test_recordings_with_dates_for_a_clock_predict_from_an_export(cli, tmp_path):
    rows = [
        f"r{n},2026-01-{n + 1:02} 10:{step:02}:00,{np.sin(step / (n + 1)):.3f},{'ab'[n % 2]}"
        for n in range(20)
        for step in range(40)
    ]
    (path := tmp_path / "d.csv").write_text("\n".join(["recording,time,x,label", *rows]))
    cli("new", "p.layerloom", "--data", path)
    cli("export", "p.layerloom", "--format", "python", "--out", "model")
    run_without_layerloom(tmp_path / "model", "predict.py", path, "--out", "out.csv")
    assert len(read_csv(tmp_path / "model/out.csv")) == 20


def test_train_py_says_so_if_it_saved_no_weights(cli, tmp_path, plants_csv):
    cli("new", "p.layerloom", "--data", plants_csv)
    cli("export", "p.layerloom", "--format", "python", "--out", "model")
    stored = json.loads((path := tmp_path / "model/model.json").read_bytes())
    stored["recipe"] |= {"learning_rate": 1e30, "optimiser": "sgd", "keep": "best epoch"}
    path.write_text(json.dumps(stored))
    with pytest.raises(AssertionError, match="no weights were saved"):
        run_without_layerloom(path.parent, "train.py", plants_csv, "--epochs", 1)


# The benchmark `exports` does this for every kind of data.
@pytest.mark.parametrize("name", ["forecast-lstm", "gcn"])
def test_series_and_graphs_predict_and_retrain_alike_from_an_export(cli, tmp_path, name):
    project = load_template(name)
    project = project.replace(
        data=project.data.replace(origin=project.data.origin.replace(samples=100))
    )
    save_project(project, tmp_path / "p.layerloom")
    cli("train", "p.layerloom", "--out", "run", "--epochs", 1, "--device", "cpu")
    assert_python_export_works(cli, tmp_path)
    assert (tmp_path / "model/runtime/fit/gpu_recurrence.py").exists() == ("lstm" in name)


def test_onnx_takes_raw_values_and_says_how_to_read_the_files(cli, tmp_path, plants_csv):
    cli("new", "p.layerloom", "--data", plants_csv)
    cli("train", "p.layerloom", "--out", "run", "--epochs", 3)
    cli("predict", "run", plants_csv, "--out", "ours.csv")
    said = cli("export", "run", "--format", "onnx", "--out", "out/m.onnx").out
    assert "real samples in batches of 1 and 7" in said and "the scaling of features" in said
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["m.onnx"]
    assert str(ROOT).encode() not in (tmp_path / "out/m.onnx").read_bytes()
    session = onnxruntime.InferenceSession(tmp_path / "out/m.onnx")
    metadata = session.get_modelmeta().custom_metadata_map
    assert session.get_inputs()[0].shape == ["batch", 6]
    assert json.loads(metadata["features"])["features"][:3] == ["height", "width", "soil=clay"]
    classes = json.loads(metadata["classes"])["output"]
    expected = [[float(row[f"p_{name}"]) for name in classes] for row in read_csv("ours.csv")]
    raw = [[r[0], r[1], *(r[2] == s for s in ("clay", "löss", "sand")), r[3]] for r in plants()[1:]]
    (found,) = session.run(["output"], {"features": np.array(raw, np.float32)})
    assert np.allclose(found, expected, atol=1e-5)
    code = "\n".join(line[4:] for line in said.splitlines() if line.startswith("    "))
    printed = []
    exec(code.replace("m.onnx", "out/m.onnx"), {"INPUT": plants_csv, "print": printed.extend})
    assert np.allclose(np.concatenate(printed), expected, atol=1e-5)

    cli("export", "run", "--format", "onnx", "--out", "f.onnx", "--opset", 20, "--fixed-batch", 4)
    assert onnx.load("f.onnx").opset_import[0].version == 20
    assert onnxruntime.InferenceSession("f.onnx").get_inputs()[0].shape == [4, 6]
    assert (
        "for onnx only"
        in cli("export", "run", "--format=pt2", "--out=x", "--opset=20", status=2).err
    )

    cli("export", "run", "--format", "pt2", "--out", "m.pt2")
    stored = dict.fromkeys(["signature", "encoding"], "")
    program = torch.export.load("m.pt2", extra_files=stored).module()
    batch = torch.from_numpy(next(read_batches(plants_csv, stored, 90))["features"])
    assert np.allclose(program(batch)[0].detach(), expected, atol=1e-5)

    cli("export", "run", "--format", "report", "--out", "r.html")
    assert "<svg" in (tmp_path / "r.html").read_text(encoding="utf-8")
    plants_csv.unlink()
    said = cli("export", "run", "--format", "safetensors", "--out", "m.safetensors").out
    assert "random samples" in said and "The data is missing" in said


def networks_with(keys):
    """A few tiny networks that between them have each of these layers, with random settings."""
    random, remaining = Random(0), dict.fromkeys(keys)
    for _ in range(200):
        project, before = start(random), len(remaining)
        for key in [] if project.data_schema.graph_task else [*remaining] * 6:
            if key in remaining:
                grown, node_id = add_random(random, project, key)
                step = analyse(grown).steps.get(node_id)
                is_shallow = step and step.node.settings.get("layers", 1) <= 2
                if is_shallow and step.plan.output.size < 500:
                    project = grown
                    del remaining[key]
        if len(remaining) < before:
            yield finish(project)
    assert not remaining


@pytest.mark.parametrize("family", [each for each in Family if each not in NOT_INNER])
def test_each_family_of_layers_is_exported(tmp_path, family):
    keys = [key for key in INNER_LAYERS if LAYERS[key].family is family and key != "embedding"]
    for number, project in enumerate(networks_with(keys)):
        network = build_network(project)
        for format in [Format.ONNX] if number else MODELS:
            assert export(network, format, tmp_path / format).difference < 1e-4


@pytest.mark.parametrize(("format", "run"), [(Format.ONNX, run_onnx), (Format.PT2, run_pt2)])
def test_graph_layers_take_graphs_of_any_size(tmp_path, format, run):
    project = with_input(sketch((1,)), shape=(3,), layout="nodes")
    layers = "gcn", ("gat", {"heads": 2}), "sage", "gin", ("graph_pool", {"summary": "max"})
    network = build_network(chain(project, *layers, "batch_norm", linear()))
    export(network, format, path := tmp_path / f"m{format.suffix}")
    edges = torch.tensor([[0, 1, 1, 2, 3, 4], [1, 0, 2, 1, 4, 3]])
    assert_agrees(network, run, path, torch.randn(6, 3), edges, torch.tensor([0, 0, 0, 1, 1, 2]))


@pytest.mark.parametrize("is_text", [False, True])
def test_recurrent_layers_exported_at_length_5_run_at_7(tmp_path, is_text):
    field = {"shape": (5,), "vocabulary": 9, "padded": True} if is_text else {"shape": (5, 2)}
    every = {"units": 4, "gives": "every step"}
    layers = ("rnn", every), ("gru", every), "transformer", ("lstm", {"bidirectional": True})
    project = with_input(sketch((1,)), layout="steps", **field)
    network = build_network(chain(project, *["embedding"] * is_text, *layers, linear()))
    assert "4, 5 and 7 steps" in export(network, Format.ONNX, tmp_path / "m.onnx").checked_on
    longer = torch.tensor([[3, 2, 8, 1, 4, 4, 5], [7, 2, 0, 0, 0, 0, 0]])
    assert_agrees(
        network, run_onnx, tmp_path / "m.onnx", longer if is_text else torch.randn(2, 7, 2)
    )


@pytest.mark.parametrize(("format", "run"), [(Format.ONNX, run_onnx), (Format.PT2, run_pt2)])
def test_convolutions_over_a_signal_take_any_length(tmp_path, format, run):
    network = build_network(chain(sketch((2, 12)), conv(3), "max_pool", "global_pool", linear()))
    export(network, format, path := tmp_path / f"m{format.suffix}")
    assert_agrees(network, run, path, torch.randn(1, 2, 31))


def test_pt2_says_that_a_recurrent_length_is_fixed(tmp_path):
    project = with_input(sketch((1,)), shape=(5, 2), layout="steps")
    exported = export(build_network(chain(project, "gru", linear())), Format.PT2, tmp_path / "m")
    assert any("The length is fixed at 5" in note for note in exported.notes)


@pytest.mark.parametrize(("format", "run"), [(Format.ONNX, run_onnx), (Format.PT2, run_pt2)])
def test_odd_pooling_odd_names_and_randomness_left_on(tmp_path, format, run):
    layers = "gaussian_noise", conv(2, sides=[1, 5], padding=0), ("adaptive_pool", {"size": 7})
    project = chain(sketch((3, 10, 14)), *layers, "dropout", "flatten", linear())
    names = ["größe", "class", "2nd layer", "a\"b'\nimport os", "index", "view", "", "linear"]
    for node, name in zip(project.graph.nodes, names, strict=True):
        project = edits.rename(project, node.id, name)
    network = build_network(project)
    assert network.analysis.steps["conv1"].plan.output.shape == (2, 10, 10)
    network.module.train()
    export(network, format, path := tmp_path / f"m{format.suffix}")
    assert_agrees(network, run, path, torch.randn(5, 3, 10, 14))


def test_an_onnx_export_ends_without_a_word_from_the_libraries(cli):
    cli("new", "p.layerloom", "--template", "xor")
    command = "-m", "layerloom", "export", "p.layerloom", "--format", "onnx", "--out", "m.onnx"
    ended = subprocess.run([sys.executable, *command], capture_output=True, check=True)
    assert b"leaked" not in ended.stderr and b"Warning" not in ended.stderr


def test_a_sketch_exports_before_there_is_any_data(cli, tmp_path):
    project = chain(sketch((3, 10, 12), 7), conv(4), "global_pool", linear())
    save_project(edits.rename(project, "input1", '2nd "größe"\n'), tmp_path / "p.layerloom")
    assert cli("check", "p.layerloom", "--json").json["parameters"] == 4 * 27 + 4 + 7 * 4 + 7
    assert "no data" in cli("train", "p.layerloom", status=1).err
    for format in MODELS:
        words = "export", "p.layerloom", "--format", format, "--out", f"m{format.suffix}"
        assert "untrained" in cli(*words).out
        assert "already exists" in cli(*words, status=1).err
    assert load_file("m.safetensors")["conv1.weight"].shape == (4, 3, 3, 3)
    readme = (tmp_path / "m/README.md").read_text(encoding="utf-8")
    example = readme.split("```")[1].removeprefix("python")
    (tmp_path / "m/example.py").write_text(example, encoding="utf-8")
    assert run_without_layerloom(tmp_path / "m", "example.py").count("0.") == 7


def test_an_export_that_disagrees_names_the_node_and_leaves_nothing(tmp_path, monkeypatch):
    def load_one_wrongly(model, path):
        model.load_state_dict(load_file(path))
        model.linear2.bias.data += 1

    monkeypatch.setattr(python_folder, "load_weights", load_one_wrongly)
    network = build_network(chain(sketch((4,)), linear(3), "relu", linear(3), "tanh", linear()))
    with pytest.raises(UserError, match=r"differs from the network by .*, first at linear2,"):
        export(network, Format.PYTHON, tmp_path / "m")
    assert list(tmp_path.iterdir()) == []


def test_replacing_a_folder_keeps_the_users_own_files(cli, tmp_path):
    cli("new", "p.layerloom", "--template", "xor")
    (tmp_path / "m").mkdir()
    (tmp_path / "m/notes.txt").write_text("mine")
    cli("export", "p.layerloom", "--format", "python", "--out", "m", "--force")
    assert (tmp_path / "m/notes.txt").exists() and (tmp_path / "m/model.py").exists()

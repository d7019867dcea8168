"""Imported models give what the originals give, and are ordinary projects."""

import textwrap
import warnings
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from onnx import helper
from safetensors.torch import load_file, save_file

from layerloom.analysis.analyse import analyse
from layerloom.project import edits
from layerloom.storage.project_file import load_project
from layerloom.training.network import build_network
from tests.core import tutorial_models
from tests.core.tutorial_models import SHAPES

MODELS = tutorial_models.__file__
# How the last tensor that each returns is laid out like the imported network's raw output.
AS_RAW = {
    "Perceptron": lambda shares: shares.log(),
    "Sentiment": torch.logit,
    "Characters": lambda scores: scores.view(-1, 8, 12).mT,
    "Forecaster": lambda values: values[:, None],
    "Variational": lambda values: values.view(-1, 1, 28, 28),
}


def trained(name):
    """With weights and batch-norm statistics unlike those that it starts with."""
    torch.manual_seed(1)
    model = getattr(tutorial_models, name)().eval()
    for key, tensor in model.state_dict().items():
        if tensor.is_floating_point() and key != "pe":
            tensor += torch.rand_like(tensor) / 10 - 0.04
    return model


def imported():
    return build_network(load_project(Path("p.layerloom"))).module.eval()


def shape_options(name):
    return [f"--input-shape={','.join(map(str, shape))}" for shape in SHAPES[name]]


@pytest.mark.parametrize("name", SHAPES)
def test_a_tutorials_model_imports_with_the_same_outputs(cli, monkeypatch, name):
    model = trained(name)
    save_file(model.state_dict(), "w.safetensors")
    cli(
        "import", f"{MODELS}:{name}", "p.layerloom", "--weights=w.safetensors", *shape_options(name)
    )
    cli("check", "p.layerloom")
    inputs = [torch.randn(5, *shape) for shape in SHAPES[name]]
    if tables := [each for each in model.modules() if isinstance(each, torch.nn.Embedding)]:
        inputs = [torch.randint(tables[0].num_embeddings, (5, *SHAPES[name][0]))]
    arguments = [*inputs, None] if name == "Characters" else inputs
    if name in ("Packing", "Encoder"):
        lengths = torch.tensor([6, 2, 5, 1, 3]) if name == "Packing" else torch.full((5,), 6)
        inputs = [inputs[0].clamp(1) * (torch.arange(inputs[0].shape[1]) < lengths[:, None])]
        arguments = [inputs[0].T, lengths] if name == "Packing" else inputs
    monkeypatch.setattr(torch, "randn_like", torch.zeros_like)
    expected, found = model(*arguments), imported()(*inputs)
    expected = expected[name == "Autoencoder"] if isinstance(expected, tuple) else expected
    found = found[0] if isinstance(found, tuple) else found
    found = found.log_softmax(1) if name == "Perceptron" else found
    torch.testing.assert_close(found, AS_RAW.get(name, lambda x: x)(expected), atol=1e-4, rtol=1e-4)


def test_submodules_are_blocks_and_calls_are_nodes(cli, tmp_path):
    cli("import", f"{MODELS}:Residual", "p.layerloom")
    project = load_project(tmp_path / "p.layerloom")
    assert [node.name for node in project.graph.nodes][1:-1] == [
        "conv1",
        "layer1",
        "layer2",
        "pool",
        "fc",
    ]
    block = project.blocks["BasicBlock"]
    assert block.settings == {"channels": 4}
    assert [node.type for node in block.graph.nodes][-3:-1] == ["add", "relu"]
    for graph in (project.graph, block.graph):
        assert len({(node.x, node.y) for node in graph.nodes}) == len(graph.nodes)
    count = sum(each.numel() for each in tutorial_models.Residual().parameters())
    assert analyse(project).parameters == count
    edited = edits.set_settings(edits.rename(project, "conv1", "first"), "fc", {"bias": False})
    assert torch.equal(build_network(edited).module.first.weight, imported().conv1.weight)


def test_a_submodule_with_several_tensors_in_or_out_is_one_block(cli, tmp_path):
    cli("import", f"{MODELS}:UNet", "p.layerloom", *shape_options("UNet"))
    project = load_project(tmp_path / "p.layerloom")
    assert list(project.blocks) == ["Down", "Up"]
    into_up = {(w.source, w.target_port) for w in project.graph.wires if w.target == "up1"}
    assert into_up == {("up2", "x"), ("down1", "skip")}


def test_shared_weights_stay_shared(cli):
    cli("import", f"{MODELS}:Siamese", "p.layerloom", *shape_options("Siamese"))
    count = sum(each.numel() for each in tutorial_models.Siamese().parameters())
    assert cli("check", "p.layerloom", "--json").json["parameters"] == count


def test_an_imported_model_trains_on_other_classes(cli, pictures):
    torch.save({"epoch": 3, "model": (state := trained("Digits").state_dict())}, "w.pt")
    cli("import", f"{MODELS}:Digits", "p.layerloom", "--weights", "w.pt", "--data", pictures)
    options = "--epochs", 1, "--learning-rate", 1e-7, "--json"
    assert (
        "'fc2' from random" in cli("train", "p.layerloom", "--out", "run", *options).json["start"]
    )
    weights = load_file("run/weights.safetensors")
    assert weights["fc2.weight"].shape == (3, 16)
    torch.testing.assert_close(weights["fc1.weight"], state["fc1.weight"], atol=1e-5, rtol=0)


def test_it_trains_even_if_none_of_its_weights_fit_the_data(cli, plants_csv):
    Path("m.py").write_text("from torch import nn\nmodel = nn.Sequential(nn.Linear(2, 5))")
    cli("import", "m.py:model", "p.layerloom", "--data", plants_csv)
    assert cli("train", "p.layerloom", "--epochs", 1, "--json").json["start"].startswith("0 layers")


def write_script(path, text):
    path.write_text("import torch\nfrom torch import nn\n" + textwrap.dedent(text), "utf-8")


def test_a_training_script_is_not_run_for_its_class(cli, tmp_path):
    (tmp_path / "sizes.py").write_text("HIDDEN = 7")
    write_script(
        tmp_path / "script.py",
        """
        import os, not_installed
        from sizes import HIDDEN
        sizes = {}
        sizes["in"] = 4
        data = not_installed.download()

        class Net(nn.Module):
            def __init__(self, given, classes):
                super().__init__()
                self.a, self.b = nn.Linear(given, HIDDEN), nn.Linear(HIDDEN, classes)

            def forward(self, data):
                return self.b(torch.relu(self.a(data)))

        model = Net(sizes["in"], classes=3).to("cpu")
        for x in data:
            open("trained", "w")
        """,
    )
    assert "Net(sizes['in'], classes=3)" in cli("import", "script.py:Net", "p.layerloom").err
    assert imported()(torch.ones(2, 4)).shape == (2, 3)
    cli("import", "script.py:Net(5, 2)", "p.layerloom", "--force")
    assert imported()(torch.ones(2, 5)).shape == (2, 2)
    assert sorted(each.name for each in tmp_path.iterdir() if "imported" not in each.name) == [
        "p.layerloom", "script.py", "sizes.py",
    ]  # fmt: skip


def test_a_model_for_one_sample_at_a_time_then_takes_batches(cli):
    save_file((model := trained("Tagger")).state_dict(), "w.safetensors")
    cli("import", f"{MODELS}:Tagger", "p.layerloom", "--weights=w.safetensors", "--input-shape=5")
    sentences = torch.randint(9, (4, 5))
    expected = torch.stack([model(each).T for each in sentences])
    torch.testing.assert_close(imported()(sentences), expected)


def test_noise_that_is_drawn_only_in_training_is_kept(cli, tmp_path):
    cli("import", f"{MODELS}:Denoising", "p.layerloom")
    nodes = {node.type: node for node in load_project(tmp_path / "p.layerloom").graph.nodes}
    assert nodes["gaussian_noise"].settings == {"deviation": 0.3} and "sampling" in nodes


ODD = """
class Odd(nn.Module):
    def __init__(self):
        super().__init__()
        self.a, self.shrink, self.b = nn.Linear(4, 6), nn.Softshrink(), nn.Linear(6, 2)

    def forward(self, x):
        return self.b(self.shrink(self.a(x)).cumsum(1))

class Deciding(Odd):
    def forward(self, x):
        return self.a(x) if x.sum() > 0 else -self.a(x)

class Counting(Odd):
    calls = 0
    def forward(self, x):
        self.calls += 1
        return self.a(x) * self.calls
"""


def test_what_cannot_be_converted_is_listed_and_never_dropped(cli, tmp_path):
    write_script(tmp_path / "m.py", ODD)
    said = cli("import", "m.py:Odd", "p.layerloom", status=1).err
    assert "softshrink in shrink (Softshrink)" in said and "cumsum" in said
    assert [each.name for each in tmp_path.iterdir()] == ["m.py"]
    cli("import", "m.py:Odd", "p.layerloom", "--partial")
    nodes = load_project(tmp_path / "p.layerloom").graph.nodes
    assert [node.name for node in nodes if node.type == "custom"] == ["softshrink", "cumsum"]
    assert "softshrink needs a Python file" in cli("check", "p.layerloom", status=1).err


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["m.py:Deciding"], "m.py, line 14: what it does depends on the values"),
        (["m.py:Counting"], "differs by"),
        (["m.py:Other"], "has no 'Other'. Its classes are 'Odd', 'Deciding', 'Counting'"),
        (["m.py"], "needs a class after it"),
        (["m.py:Odd", "--input-shape", "5"], "fails on an input of 5"),
        (["m.py:Odd", "--input-shape", "five"], "is not a shape"),
        (["m.py:Odd", "--weights", "other.safetensors"], "does not fit the model"),
        (["m.py:Odd", "--weights", "whole.pt"], "other than plain tensors"),
        (["broken.py:Net"], "broken.py, line 1: SyntaxError"),
        (["gone.py:Net"], "gone.py: "),  # The system words the cause.
        (["broken.onnx"], "is not an ONNX model"),
        (["whole.pt"], "Give file.py:ClassName"),
    ],
)
def test_bad_input_is_explained(cli, tmp_path, words, cause):
    write_script(tmp_path / "m.py", ODD)
    for name in ("broken.py", "broken.onnx"):
        (tmp_path / name).write_text("class Net(")
    save_file({"c.weight": torch.ones(1)}, "other.safetensors")
    torch.save(torch.nn.Linear(2, 2), "whole.pt")
    assert cause in cli("import", words[0], "p.layerloom", *words[1:], status=1).err
    assert not list(tmp_path.glob("p*"))


@pytest.mark.usefixtures("onnx_operators_read_once")
@pytest.mark.parametrize(
    "name", ["mlp", "logistic-regression", "small-cnn", "autoencoder", "conv-autoencoder"]
)
def test_export_then_import_gives_the_same_outputs(cli, tmp_path, name):
    cli("new", "first.layerloom", "--template", name)
    cli("export", "first.layerloom", "--format", "onnx", "--out", "m.onnx")
    cli("import", "m.onnx", "p.layerloom")
    first, second = (load_project(tmp_path / f"{each}.layerloom") for each in ("first", "p"))
    session = onnxruntime.InferenceSession("m.onnx")
    raw = torch.rand(5, *first.data_schema.fields[0].shape) * 255
    (expected,) = session.run(None, {session.get_inputs()[0].name: raw.numpy()})
    np.testing.assert_allclose(imported().predict(raw).detach(), expected, rtol=1e-4, atol=1e-4)
    assert len(second.graph.nodes) <= len(first.graph.nodes)
    assert analyse(second).reconstructs == analyse(first).reconstructs
    if not analyse(first).reconstructs:
        assert second.data_schema.fields[1].classes == first.data_schema.fields[1].classes


@pytest.mark.parametrize("name", ["Digits", "Residual", "Branches", "Autoencoder", "Segmenter"])
def test_another_exporters_onnx_with_a_fixed_batch(cli, name):
    model, x = trained(name), torch.randn(2, *SHAPES[name][0])
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(model, (x,), "m.onnx", dynamo=False, opset_version=14)
    cli("import", "m.onnx", "p.layerloom")
    expected = model(x)[1] if name == "Autoencoder" else model(x)
    torch.testing.assert_close(imported()(x), expected, atol=1e-4, rtol=1e-4)


def test_unknown_onnx_operators_are_listed(cli):
    nodes = [
        helper.make_node("Floor", ["x"], ["a"], name="rounding"),
        helper.make_node("Relu", ["a"], ["b"]),
        helper.make_node("Hardmax", ["b"], ["y"], name="choice"),
    ]
    x, y = (helper.make_tensor_value_info(n, onnx.TensorProto.FLOAT, ["N", 4]) for n in "xy")
    graph, opsets = helper.make_graph(nodes, "g", [x], [y]), [helper.make_opsetid("", 18)]
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=9), "m.onnx")
    said = cli("import", "m.onnx", "p.layerloom", status=1).err
    assert "Floor 'rounding'" in said and "Hardmax 'choice'" in said and "Relu" not in said


@pytest.mark.parametrize("convolves", [True, False])
def test_a_channels_last_model_reads_pictures_as_it_did(cli, tmp_path, convolves):
    from PIL import Image

    random = np.random.default_rng(0)
    pictures = random.integers(0, 256, (12, 9, 7, 3), np.uint8)
    for number, pixels in enumerate(pictures):
        (folder := tmp_path / "d" / "ab"[number % 2]).mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(folder / f"{number}.png")
    weights = {"k": random.normal(size=(3, 3, 1, 1)), "w": random.normal(size=(189, 2))}
    nodes = [
        helper.make_node("Transpose", ["x"], ["first"], perm=[0, 3, 1, 2]),
        helper.make_node("Conv", ["first", "k"], ["maps"]),
    ][: 2 * convolves]
    nodes.append(helper.make_node("Flatten", ["maps" if convolves else "x"], ["flat"]))
    nodes.append(helper.make_node("MatMul", ["flat", "w"], ["y"]))
    ends = [
        [helper.make_tensor_value_info(n, 1, s)]
        for n, s in {"x": ["N", 9, 7, 3], "y": ["N", 2]}.items()
    ]
    stored = [onnx.numpy_helper.from_array(e.astype("f4"), n) for n, e in weights.items()]
    graph = helper.make_graph(nodes, "m", *ends, stored)
    onnx.save(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8),
        "m.onnx",
    )
    cli("import", "m.onnx", "p.layerloom", "--data", "d")
    given = pictures.astype("f4")
    (expected,) = onnxruntime.InferenceSession("m.onnx").run(None, {"x": given})
    found = imported()(torch.from_numpy(given).permute(0, 3, 1, 2))
    np.testing.assert_allclose(found.detach(), expected, rtol=1e-3, atol=0.01)

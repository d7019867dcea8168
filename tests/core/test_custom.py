"""The Custom node: measured apart, run only with consent, and exported with its file."""

import shutil

import platformdirs
import pytest
import torch
import torch.nn.functional as F
from safetensors.torch import load_file

from layerloom.analysis.analyse import analyse
from layerloom.analysis.grouping import group
from layerloom.analysis.wiring import with_settings
from layerloom.exchange.measuring import measure
from layerloom.layers.custom import Measurement, plain_arguments
from layerloom.project import edits
from layerloom.project.graph import Wire
from layerloom.project.user_code import CONSENT, UserCode
from layerloom.runtime.base.errors import UserError
from layerloom.storage.project_file import load_project, save_project
from layerloom.training.network import build_network
from layerloom.workflows.custom_nodes import measured, python_of
from tests.helpers import add, chain, data_at, linear, read_csv, run_without_layerloom, sketch

LAYERS = """
import torch
from torch import nn
from bends import bend

open(RAN, "w").close()

class Gated(nn.Module):
    def __init__(self, features, hidden):
        super().__init__()
        self.linear, self.norm = nn.Linear(features, 2 * hidden), nn.BatchNorm1d(2 * hidden)

    def forward(self, x):
        value, gate = self.norm(self.linear(x)).chunk(2, 1)
        return value * bend(gate)

class Noisy(nn.Module):
    def forward(self, x):
        return x + torch.rand_like(x)

class Pair(nn.Module):
    def forward(self, x):
        return x, x

class Keyed(nn.Module):
    def forward(self, x):
        return {"x": x}

class Mixer(nn.Module):
    def __init__(self):
        super().__init__()
        self.mix = nn.Bilinear(6, 4, 5)

    def forward(self, x, other):
        return self.mix(x, other), x[:, :2] - other[:, :2]

class Summed(nn.Module):
    def forward(self, x):
        return x.sum(0)

class Outside(nn.Module):
    def forward(self, x):
        return torch.from_numpy(x.detach().numpy() * 2) + x
"""


@pytest.fixture
def file(tmp_path, monkeypatch):
    """Called model.py, as the export's own source is."""
    monkeypatch.setattr(platformdirs, "user_data_path", lambda *_: tmp_path / "app-data")
    monkeypatch.setattr(CONSENT, "to_everything", False)
    (folder := tmp_path / "mine").mkdir()
    (folder / "bends.py").write_text("import torch\nbend = torch.sigmoid\n")
    (folder / "model.py").write_text(LAYERS.replace("RAN", repr(str(tmp_path / "ran"))))
    return folder / "model.py"


def custom(file, name="Gated", arguments="width, hidden=5", **settings):
    return "custom", {"file": str(file), "class_name": name, "arguments": arguments, **settings}


def test_it_runs_only_with_the_flag_and_then_trains_and_exports(cli, tmp_path, plants_csv, file):
    project = chain(sketch((6,)), custom(file), linear()).replace(data=data_at(plants_csv))
    save_project(project, tmp_path / "p.layerloom")
    assert '"mine/model.py"' in (tmp_path / "p.layerloom").read_text(encoding="utf-8")
    for command in ("check", "train"):
        assert "--allow-python" in cli(command, "p.layerloom", status=1).err
    problems = cli("check", "p.layerloom", "--json", status=1).json["problems"]
    assert "--allow-python" in problems[0]["message"]
    assert not (tmp_path / "ran").exists()

    cli("train", "p.layerloom", "--out", "run", "--epochs", 2, "--allow-python")
    assert load_file("run/weights.safetensors")["custom1.linear.weight"].shape == (10, 6)
    (tmp_path / "ran").unlink()
    assert cli("check", "p.layerloom", "--json").json["parameters"] == 70 + 20 + 18
    assert "--allow-python" in cli("predict", "run", plants_csv, "--out", "a.csv", status=1).err
    assert not (tmp_path / "ran").exists()
    cli("predict", "run", plants_csv, "--out", "a.csv", "--allow-python")

    # The run keeps the code that it was trained with, even that of a file beside the named one.
    (file.parent / "bends.py").write_text("import torch\nbend = torch.tanh\n")
    assert "--allow-python" in cli("check", "p.layerloom", status=1).err
    cli("export", "run", "--format", "onnx", "--out", "m.onnx", "--allow-python")
    cli("export", "run", "--format", "python", "--out", "out", "--allow-python")
    shutil.rmtree(file.parent)
    run_without_layerloom(tmp_path / "out", "predict.py", plants_csv, "--out", "b.csv")
    assert read_csv("out/b.csv") == read_csv("a.csv")
    assert "There is no Python file" in cli("check", "p.layerloom", status=1).err


def test_it_takes_and_gives_several_tensors(cli, tmp_path, plants_csv, file):
    project, first = add(sketch((6,)), ("input", {"scaling": "none"}))
    project, other = add(project, linear(4), first)
    project, mixer = add(project, custom(file, "Mixer", "", input_count=2, output_count=2), first)
    project = edits.connect(project, Wire(source=other, target=mixer, target_port="in 2"))
    project, joined = add(project, "concatenate", (mixer, "out 2"), (mixer, "out"))
    project, last = add(project, linear(), joined)
    project = add(project, "output", last)[0].replace(data=data_at(plants_csv))
    save_project(project, tmp_path / "p.layerloom")
    cli("train", "p.layerloom", "--out", "run", "--epochs", 1, "--allow-python")
    cli("export", "run", "--format", "pt2", "--out", "m.pt2", "--allow-python")

    weights, x = load_file("run/weights.safetensors"), torch.randn(5, 6)
    of = lambda name: (weights[f"{name}.weight"], weights[f"{name}.bias"])  # noqa: E731
    hidden = F.linear(x, *of("linear1"))
    both = torch.cat([x[:, :2] - hidden[:, :2], F.bilinear(x, hidden, *of("custom1.mix"))], 1)
    (found,) = torch.export.load("m.pt2").module()(x)
    assert torch.equal(found.argsort(1), F.linear(both, *of("linear2")).argsort(1))
    fewer = with_settings(project, mixer, {"input_count": None})
    assert set(project.graph.wires) - set(fewer.graph.wires) == {
        Wire(source=other, target=mixer, target_port="in 2")
    }


def test_each_repeat_of_a_block_is_measured_at_its_own_width(file, monkeypatch):
    monkeypatch.setattr(CONSENT, "to_everything", True)
    project = chain(sketch((6,)), custom(file), "relu", linear())
    project, use = group(project, analyse(project), ["custom1", "relu1"])
    network = build_network(measured(edits.set_settings(project, use, {"repeat": 3})))
    assert [each.custom1.linear.in_features for each in network.module.block1] == [6, 5, 5]
    assert network.analysis.parameters == sum(p.numel() for p in network.module.parameters())


@pytest.mark.parametrize("line", ["from bends import bend", "from parts.bends import bend"])
def test_an_edit_to_a_file_beside_it_counts_in_the_same_process(file, monkeypatch, line):
    monkeypatch.setattr(CONSENT, "to_everything", True)
    (file.parent / "parts").mkdir()
    file.write_text(f"import torch\n{line}\nclass Bent(torch.nn.Module):\n    forward = bend\n")
    for factor in (2, 3):
        for name in ("bends.py", "parts/bends.py"):
            (file.parent / name).write_text(f"bend = lambda self, x: x * {factor}")
        network = build_network(chain(sketch((6,)), with_measurement(file, "Bent"), linear()))
        assert network.module.custom1(torch.ones(1)) == factor


def test_a_pack_holds_the_python_of_both_the_project_and_its_run(cli, tmp_path, plants_csv, file):
    project = chain(sketch((6,)), with_measurement(file, "Gated", "6, 4"), linear())
    save_project(project.replace(data=data_at(plants_csv)), tmp_path / "p.layerloom")
    cli("train", "p.layerloom", "--out", "run", "--epochs", 1, "--allow-python")
    cli("predict", "run", plants_csv, "--out", "a.csv", "--allow-python")
    (file.parent / "bends.py").write_text("import torch\nbend = torch.tanh\n")
    now = UserCode.read(file).files
    cli("pack", "p.layerloom", "--run", "run", "--out", "handout.zip")
    for gone in (file.parent, tmp_path / "app-data", tmp_path / "run"):
        shutil.rmtree(gone)
    cli("unpack", "handout.zip")
    assert [c.files for c in python_of(load_project(tmp_path / "handout/p.layerloom"))] == [now]
    predict = "predict", "handout/p.runs/run", plants_csv, "--out", "b.csv"
    assert "--allow-python" in cli(*predict, status=1).err
    cli(*predict, "--allow-python")
    assert read_csv("b.csv") == read_csv("a.csv")


def test_a_sweep_goes_on_with_the_python_that_it_began_with(cli, tmp_path, plants_csv, file):
    project = chain(sketch((6,)), with_measurement(file, "Gated", "6, 4"), linear())
    save_project(project.replace(data=data_at(plants_csv)), tmp_path / "p.layerloom")
    command = "sweep", "p.layerloom", "--set=seed=0..9", "--epochs=1", "--resume", "--allow-python"
    cli(*command, "--trials", 1)
    file.write_text("raise SystemExit")
    assert cli(*command, "--trials", 2, "--json").json["trials"][1]["status"] == "finished"


def with_measurement(file, name, arguments="", **settings):
    """Measured in this process, which is quicker."""
    code = UserCode.read(file)
    wanted = Measurement(digest=code.digest, call=f"{name}({arguments})", given=(6,))
    stored = [measure(code, wanted).model_dump(mode="json")]
    return custom(file, name, arguments, measured=stored, **settings)


@pytest.mark.parametrize(
    ("name", "arguments", "cause"),
    [
        ("Pair", "", "has 1 output, but Pair returns 2 tensors"),
        ("Keyed", "", "must return a float32 tensor, or a tuple"),
        ("Summed", "", "it must keep the batch first"),
        ("Gated", "4, 2", "model.py, line 14: RuntimeError: "),
        ("Gated", "", "missing 2 required positional arguments"),
        ("bend", "", "is not a subclass of nn.Module"),
        ("Absent", "", "cannot import name 'Absent'"),
    ],
)
def test_a_module_that_does_not_fit_is_a_problem_of_its_node(file, name, arguments, cause):
    (problem,) = analyse(
        chain(sketch((6,)), with_measurement(file, name, arguments), linear())
    ).errors
    assert problem.node == "custom1" and cause in problem.message


@pytest.mark.parametrize(
    ("name", "format", "cause"),
    [
        ("Noisy", "safetensors", "first at custom1,"),
        ("Outside", "pt2", "custom1 cannot be exported"),
    ],
)
def test_an_export_names_the_custom_node_that_spoils_it(cli, tmp_path, file, name, format, cause):
    project = chain(sketch((6,)), linear(6), with_measurement(file, name), "relu", linear())
    save_project(project, tmp_path / "p.layerloom")
    words = "export", "p.layerloom", "--format", format, "--out", "out/m", "--allow-python"
    assert cause in cli(*words, status=1).err
    assert not list(tmp_path.glob("out/*"))


def test_a_frozen_module_keeps_its_batch_norm_statistics(cli, tmp_path, plants_csv, file):
    layer = with_measurement(file, "Gated", "6, 4", frozen=True)
    project = chain(sketch((6,)), "dropout", layer, linear()).replace(data=data_at(plants_csv))
    save_project(project, tmp_path / "p.layerloom")
    cli("train", "p.layerloom", "--out", "run", "--epochs", 1, "--allow-python")
    assert torch.equal(
        load_file("run/weights.safetensors")["custom1.norm.running_var"], torch.ones(8)
    )


def test_a_measured_project_opens_and_checks_without_running_anything(tmp_path, file):
    project = chain(sketch((6,)), with_measurement(file, "Gated", "6, 4"), linear())
    (tmp_path / "ran").unlink()
    save_project(project, tmp_path / "p.layerloom")
    opened = load_project(tmp_path / "p.layerloom")
    assert measured(opened) == project
    assert analyse(opened).steps["custom1"].plan.output.shape == (4,)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("text", ["print(1)", "1); print(2", "1)(2", "*[1]", "**{}", "1e999", "x"])
def test_arguments_are_plain_values(text):
    assert plain_arguments("width,(1,2), a = 'b'", width=3) == "3, (1, 2), a='b'"
    with pytest.raises(UserError, match="plain values"):
        plain_arguments(text, width=3)

"""Training where torch or a device lacks something."""

import copy
import json
import os
import re
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest
import torch
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from safetensors.torch import load_file
from torch import nn

from layerloom.analysis.analyse import analyse
from layerloom.project.document import Project
from layerloom.runtime.fit.apple_pooling import pool_unevenly_on_cpu
from layerloom.runtime.fit.gpu_recurrence import unstack_recurrent_layers
from layerloom.storage.project_file import load_project
from layerloom.training import devices
from layerloom.workflows.templates import load_template
from tests.helpers import chain, conv, data_at, linear, train, with_recipe
from tests.processes import Stopper

GPUS = [
    pytest.param(name, marks=pytest.mark.skipif(not module.is_available(), reason=f"no {name} GPU"))
    for name, module in (("cuda", torch.cuda), ("mps", torch.mps))
]
TRAINING = "train", "p.layerloom", "--device", "cpu", "--json", "--out"


@pytest.fixture
def usual(cli, plants_csv):
    cli("new", "p.layerloom", "--data", plants_csv, "--template", "tabular-mlp")
    assert cli(*TRAINING, "usual").json["plan"]["step"] == "traced"
    return load_file("usual/weights.safetensors")


@pytest.mark.parametrize(
    "name", ["_create_function_from_graph", "_set_graph_executor_optimize", "parse_schema"]
)
def test_a_torch_without_torchscript_takes_the_plain_step(cli, usual, monkeypatch, name):
    monkeypatch.delattr(torch._C, name)
    assert cli(*TRAINING, "plain").json["plan"]["step"] == "plain"
    torch.testing.assert_close(load_file("plain/weights.safetensors"), usual, atol=0, rtol=0)


@pytest.mark.parametrize("is_native", [False, True])
@pytest.mark.parametrize(
    ("template", "gains"),
    [("small-cnn", True), ("lstm", True), ("tabular-mlp", False), ("conv-autoencoder", False)],
)
def test_auto_precision_is_mixed_where_it_is_native_and_gains(
    monkeypatch, template, gains, is_native
):
    monkeypatch.setattr(devices, "has_bfloat16", lambda: is_native)
    monkeypatch.setattr(devices, "precision_on", lambda device, wish: wish)
    project = load_template(template)
    plan = devices.plan_run(analyse(project), 10_000, "cpu", project.recipe.precision)
    assert plan.precision == ("mixed" if gains and is_native else "float32")


@pytest.mark.parametrize("limit", ["ONEDNN_MAX_CPU_ISA=AVX2", "ATEN_CPU_CAPABILITY=default"])
def test_a_processor_without_avx512_keeps_torchs_kernels_and_float32(cli, pictures, limit):
    cli("new", "p.layerloom", "--data", pictures, "--template", "lenet5")
    command = [sys.executable, "-m", "layerloom", *TRAINING, "run", "--epochs", "2"]
    said = subprocess.check_output(command, env=os.environ | dict([limit.split("=")]))
    plan = json.loads(said)["plan"]
    assert (plan["precision"], plan["products"], plan["step"]) == ("float32", "torch", "traced")


def test_a_private_module_that_has_gone_stops_no_import(usual):
    script = (
        "import sys, torch; del torch.utils._python_dispatch.TorchDispatchMode;"
        "from layerloom.cli.app import main; main()"
    )
    subprocess.run([sys.executable, "-c", script, *TRAINING, "plain"], check=True)
    torch.testing.assert_close(load_file("plain/weights.safetensors"), usual, atol=1e-6, rtol=0)


def test_a_run_resumes_on_torch_optim_when_the_fused_kernels_have_gone(cli, usual, monkeypatch):
    train(load_project(Path("p.layerloom")), Path("run").resolve(), monitor=Stopper(3))
    monkeypatch.delattr(torch, "_fused_adamw_")
    assert cli(*TRAINING, "run", "--resume").json["plan"]["step"] == "plain"
    torch.testing.assert_close(load_file("run/weights.safetensors"), usual, atol=1e-4, rtol=0)


def test_a_python_export_names_nothing_private_in_torch(cli):
    cli("new", "p.layerloom", "--template", "gin")
    cli("export", "p.layerloom", "--format", "python", "--out", "model")
    source = "".join(each.read_text(encoding="utf-8") for each in Path("model").rglob("*.py"))
    assert "torch.optim" in source
    assert not re.findall(r"torch(?:\.\w+)*\.(?:_[A-Za-z]\w*|ops\b|jit\b)", source)


@pytest.mark.parametrize("template", ["xor", "gin"])
def test_an_exports_requirements_admit_what_works(cli, template):
    def ranges(lines):
        return {canonicalize_name(e.name): e.specifier for e in map(Requirement, lines)}

    cli("new", "p.layerloom", "--template", template)
    cli("export", "p.layerloom", "--format", "python", "--out", "model")
    theirs = ranges(Path("model/requirements.txt").read_text(encoding="utf-8").splitlines())
    assert all(version(name) in allowed for name, allowed in theirs.items())
    assert "torch-geometric" not in theirs and "2.16.0" in theirs["torch"]


def test_a_listed_gpu_that_cannot_compute_is_not_offered(cli, monkeypatch):
    def ones(*size, device=None, ones=torch.ones, **options):
        if str(device).startswith("cuda"):
            raise RuntimeError("CUDA error: no kernel image is available for execution\nMore.")
        return ones(*size, device=device, **options)

    monkeypatch.setattr(torch, "ones", ones)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda _: "GTX 1080")
    found = cli("doctor", "--json").json
    assert list(found["devices"]) == ["cpu"] and "GTX 1080: CUDA error" in found["why_no_gpu"]
    cli("new", "p.layerloom", "--template", "xor")
    assert "Install a build" in cli("train", "p.layerloom", "--device", "cuda", status=1).err
    assert cli("train", "p.layerloom", "--epochs", 1, "--json").json["plan"]["device"] == "cpu"


@pytest.mark.parametrize("kind", [nn.RNN, nn.LSTM, nn.GRU])
@pytest.mark.parametrize("bidirectional", [False, True])
@pytest.mark.parametrize("has_state", [False, True])
@pytest.mark.parametrize("training", [False, True])
def test_an_unstacked_layer_matches_torchs_stack(kind, bidirectional, has_state, training):
    torch.manual_seed(0)
    options = {"nonlinearity": "relu"} if kind is nn.RNN else {}
    stack = kind(4, 5, 3, dropout=0.4, bidirectional=bidirectional, **options).train(training)
    unstacked, state = copy.deepcopy(stack), torch.get_rng_state()
    unstack_recurrent_layers(unstacked)
    assert torch.equal(torch.get_rng_state(), state)
    x, hidden = torch.randn(6, 2, 4), torch.randn(2, 6 if bidirectional else 3, 2, 5)
    first = None if not has_state else tuple(hidden) if kind is nn.LSTM else hidden[0]
    results = []
    for layer in stack, unstacked:
        torch.manual_seed(1)
        outputs = layer(x, first)
        outputs[0].sum().backward()
        results.append((outputs, layer.state_dict(), [each.grad for each in layer.parameters()]))
    torch.testing.assert_close(*results)


def test_an_unstacked_layer_stays_in_float32_under_autocast():
    layer, x = nn.GRU(4, 5, 2, batch_first=True), torch.randn(2, 6, 4).bfloat16()
    expected = layer(x.float())
    unstack_recurrent_layers(layer)
    with torch.autocast("cpu", torch.bfloat16):
        torch.testing.assert_close(layer(x), expected)


@pytest.mark.parametrize("size", [2, 3, (2, None)])
def test_pooling_aside_gives_the_same(size):
    layer, x = nn.AdaptiveAvgPool2d(size), torch.randn(2, 3, 8, 8)
    expected = layer(x)
    pool_unevenly_on_cpu(layer)
    assert torch.equal(layer(x), expected)


@pytest.mark.parametrize("device", GPUS)
def test_uneven_pooling_and_a_hinge_loss_train_on_a_gpu(tmp_path, pictures, device):
    layers = conv(4), ("adaptive_pool", {"size": 3}), "flatten", linear()
    project = chain(Project(data=data_at(pictures)), *layers, ("output", {"distribution": "hinge"}))
    assert train(project, tmp_path / "run", device).report().metrics["test"]["accuracy"] > 0.6


@pytest.mark.parametrize("device", GPUS)
def test_a_stack_with_dropout_resumes_to_the_same_weights_on_a_gpu(cli, tmp_path, pictures, device):
    stack = "lstm", {"units": 8, "layers": 2, "dropout": 0.5}
    project = chain(Project(data=data_at(pictures)), stack, linear())
    project = with_recipe(project, epochs=4, batch_size=12)
    whole = train(project, tmp_path / "whole", device)
    run = train(project, tmp_path / "run", device, Stopper(10))
    cli("train", run.project_path, "--out", "run", "--resume")
    torch.testing.assert_close(load_file(run.weights_path), load_file(whole.weights_path))

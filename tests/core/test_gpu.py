"""What only a CUDA GPU can show. The tests in test_training.py also run on one."""

from random import Random

import pytest
import torch
from safetensors.torch import load_file

from layerloom.exchange.description import example_inputs
from layerloom.project.document import Project
from layerloom.project.recipe import Recipe
from layerloom.runs.folder import RunPlan
from layerloom.runtime.base.errors import UserError
from layerloom.runtime.fit.placing import place
from layerloom.runtime.model.calling import has_bfloat16
from layerloom.training import batches
from layerloom.training.devices import adopt
from layerloom.training.fast.fused import make_optimiser
from layerloom.training.network import build_network
from layerloom.training.steps import make_step
from layerloom.workflows.templates import TEMPLATE_GROUPS, TEMPLATES, load_template
from tests.core.random_graphs import random_network
from tests.helpers import chain, conv, data_at, linear, named, train, with_recipe

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA GPU")


@pytest.mark.parametrize("name", TEMPLATES)
def test_templates_choose_the_gpu_and_learn(tmp_path, name):
    report = train(load_template(name), tmp_path / "run", "auto").report()
    step = "plain" if name in TEMPLATE_GROUPS["Graphs"] else "cuda-graph"
    assert (report.plan.device, report.plan.step) == ("cuda:0", step)
    if "loss" not in report.metrics["baseline"]:  # It is scored by its samples or its codes.
        assert (
            report.metrics["test"].keys() > report.metrics["baseline"].keys()
            and not report.findings
        )
    elif name not in (
        "logistic-regression",
        *TEMPLATE_GROUPS["Lessons"],
    ):  # Those may fail by design.
        assert report.metrics["test"]["loss"] < 0.7 * report.metrics["baseline"]["loss"]


@pytest.mark.parametrize("name", ["lenet5", "lstm", "text-lstm", "gcn"])
def test_mixed_precision_learns(tmp_path, name):
    project = with_recipe(load_template(name), precision="mixed")
    report = train(project, tmp_path / "run", "cuda").report()
    assert report.plan.precision == ("mixed" if has_bfloat16(torch.device("cuda")) else "float32")
    assert report.metrics["test"]["loss"] < 0.7 * report.metrics["baseline"]["loss"]


@pytest.mark.parametrize("seed", range(60))
def test_the_graphed_step_matches_the_plain_one(seed):
    project = random_network(Random(seed), size=12)
    if project.data_schema.graph_task:
        pytest.skip("graph networks take the plain step")
    losses = {}
    for kind in ("plain", "cuda-graph"):
        plan = RunPlan(device="cuda:0", threads=1, step=kind)
        network = build_network(project)
        inputs = [torch.from_numpy(example_inputs(network, 8 + n)[0]).cuda() for n in range(15)]
        place(network.module, adopt(plan))
        optimiser = make_optimiser(network.module.parameters(), dict(Recipe(optimiser="sgd")))
        step = make_step(network, optimiser, plan)
        losses[kind] = []
        for index, size in enumerate([8, 8, 5] * 5):
            optimiser.rate.fill_(0.001 / (1 + index))
            batch = inputs[index][:size], torch.arange(size) % 3
            losses[kind].append(step(named(network, *(each.cuda() for each in batch))))
    torch.testing.assert_close(losses["cuda-graph"], losses["plain"], atol=1e-4, rtol=1e-3)


def test_steps_never_wait_for_the_device():
    network = build_network(load_template("lenet5"))
    plan = RunPlan(device="cuda:0", threads=1, step="plain")
    optimiser = make_optimiser(network.module.to(adopt(plan)).parameters(), dict(Recipe()))
    step = make_step(network, optimiser, plan)
    batch = named(network, torch.zeros(8, 1, 28, 28).cuda(), torch.arange(8).cuda())
    step(batch)
    torch.cuda.set_sync_debug_mode("error")
    try:
        optimiser.rate.fill_(0.01)
        loss = step(batch)
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert loss.isfinite()


def test_data_too_large_for_the_gpu_trains_to_the_same_weights(tmp_path, monkeypatch):
    project = with_recipe(load_template("lenet5"), epochs=2)
    resident = load_file(train(project, tmp_path / "resident", "cuda").weights_path)
    monkeypatch.setattr(batches, "_RESIDENT_SHARE", 0)
    streamed = load_file(train(project, tmp_path / "streamed", "cuda").weights_path)
    torch.testing.assert_close(streamed, resident)


def test_running_out_of_memory_suggests_a_batch_size_and_the_gpu_stays_usable(tmp_path, pictures):
    layers = [conv(256, 1), ("upsample", {"factor": 32}), "relu", "tanh", "global_pool", linear()]
    project = with_recipe(chain(Project(data=data_at(pictures)), *layers), batch_size=80)
    with pytest.raises(UserError, match=r"ran out of memory\. Try a batch size of 20"):
        train(project, tmp_path / "large", "cuda")
    assert train(load_template("xor"), tmp_path / "small", "cuda").report().status == "finished"


def test_a_gpu_run_predicts_and_exports_on_the_cpu(cli, pictures):
    cli("new", "p.layerloom", "--data", pictures)
    assert cli("train", "p.layerloom", "--out", "run", "--json").json["plan"]["device"] == "cuda:0"
    assert "120 predictions" in cli("predict", "run", pictures, "--out", "p.csv").out
    assert "agrees" in cli("export", "run", "--format", "onnx", "--out", "m.onnx").out

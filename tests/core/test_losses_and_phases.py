"""Drawn losses against plain torch, and phases through every way of training."""

import copy
import re
import sys
from random import Random
from unittest.mock import patch

import pytest
import torch
import torch.nn.functional as F
from safetensors.torch import load_file

from layerloom.analysis.analyse import analyse
from layerloom.data.loading import load_dataset
from layerloom.exchange.description import example_inputs
from layerloom.project import edits
from layerloom.project.graph import Wire
from layerloom.runs.folder import Run, RunPlan
from layerloom.runtime.model.calling import batch_loss, has_bfloat16, phase_loss
from layerloom.storage.project_file import save_project
from layerloom.training.monitor import Monitor
from layerloom.training.network import build_network
from layerloom.training.pace import Pace
from layerloom.training.session import Session
from layerloom.training.steps import make_step, optimiser_for
from layerloom.workflows.templates import load_template
from tests.core.drawing import drawn, drawn_block, entry, exit_from
from tests.core.random_graphs import random_network
from tests.helpers import (
    add,
    chain,
    linear,
    named,
    read_csv,
    run_without_layerloom,
    sketch,
    train,
    with_recipe,
)
from tests.processes import Stopper, outcome, torchrun


def branches(count):
    """An Input of 4 numbers, and so many Linear layers side by side."""
    project, first = add(sketch((4,)), ("input", {"scaling": "none"}))
    for _ in range(count):
        project, _ = add(project, linear(3), first)
    return project, [f"linear{n + 1}" for n in range(count)]


def nt_xent(first, second, temperature):
    views, total = torch.cat([first, second]), 0
    for n, view in enumerate(views):
        odds = (F.cosine_similarity(view[None], views) / temperature).exp()
        total -= (odds[(n + len(first)) % len(views)] / (odds.sum() - odds[n])).log()
    return total / len(views)


def apart(a, b):
    return (a - b).norm(dim=1)


@pytest.mark.parametrize(
    ("layer", "expected"),
    [
        ("distance_loss", lambda a, b: (a - b).square().mean()),
        (("distance_loss", {"distance": "absolute error"}), lambda a, b: (a - b).abs().mean()),
        (
            ("distance_loss", {"distance": "cosine", "weight": 2}),
            lambda a, b: 2 - 2 * ((a * b).sum(1) / a.norm(dim=1) / b.norm(dim=1)).mean(),
        ),
        (
            ("adversarial_loss", {"weight": 3}),
            lambda a, b: -3 * (a.sigmoid().log().mean() + (1 - b.sigmoid()).log().mean()),
        ),
        ("adversarial_loss", lambda a: -a.sigmoid().log().mean()),
        (("contrastive_loss", {"temperature": 0.5}), lambda a, b: nt_xent(a, b, 0.5)),
        ("triplet_loss", lambda a, b, c: (apart(a, b) - apart(a, c) + 1).relu().mean()),
        ("minimise", lambda a: a.mean()),
        ("output", lambda a, b: (a - b.detach()).square().mean()),
    ],
)
def test_a_drawn_loss_has_the_values_and_gradients_of_its_formula(layer, expected):
    project, ids = branches(expected.__code__.co_argcount)
    network = build_network(add(project, layer, *ids)[0])
    model, x = network.module, torch.randn(6, 4)
    losses = (
        phase_loss(model, network.signature.phases[0], {"input1": x}),
        expected(*(model.get_submodule(each)(x) for each in ids)),
    )
    weights = list(model.parameters())
    ours, theirs = ([e, *torch.autograd.grad(e, weights, materialize_grads=True)] for e in losses)
    torch.testing.assert_close(ours, theirs, atol=1e-5, rtol=1e-4)
    assert torch.equal(model(x), model.linear1(x))


def test_a_loss_beside_an_output_adds_to_it_and_leaves_predictions_alone():
    project = chain(sketch((4,)), linear(3), "tanh", linear())
    project, label = add(project, "target")
    network = build_network(add(project, "distance_loss", "tanh1", label)[0])
    model, x, y = network.module, torch.randn(6, 4), torch.arange(6) % 3
    hidden = model.linear1(x).tanh()
    expected = F.cross_entropy(model.linear2(hidden), y) + F.mse_loss(hidden, F.one_hot(y).float())
    batch = {"input1": x, "output1": y, label: y}
    torch.testing.assert_close(phase_loss(model, network.signature.phases[0], batch), expected)
    torch.testing.assert_close(model.predict(x), model.linear2(hidden).softmax(1))


def test_partners_have_the_same_class_and_another():
    project, first = add(sketch((1,)), ("input", {"scaling": "none"}))
    project, partners = add(add(project, "target")[0], "partners", first, "target1")
    project, code = add(project, linear(1), first)
    project, _ = add(project, "triplet_loss", code, (partners, "same"), (partners, "other"))
    classes = torch.tensor([0, 1, 0, 1, 0, 2])
    layer = build_network(project).module.partners1
    for _ in range(20):
        same, other = layer(torch.arange(6), F.one_hot(classes).float())
        assert torch.equal(classes[same], classes) and (classes[other] != classes).all()
        assert (same != torch.arange(6)).tolist() == [True] * 5 + [False]


@pytest.mark.parametrize("seed", range(15))
def test_a_phase_in_a_random_graph_reaches_only_the_weights_that_it_names(seed):
    project = random_network(random := Random(seed), size=10)
    owner = random.choice([each for each in analyse(project).network if each.learns][:-1] or [None])
    if owner is None:
        project, last = add(project, linear(2), analyse(project).network[-1].wires[0].source)
        owner = analyse(project).steps[last]
    last = owner.node.id
    if owner.plan.output.padding:
        project, last = add(project, "global_pool", last)
    project, _ = add(project, ("minimise", {"trains": owner.node.id}), last)
    network = build_network(project)
    model, signature = network.module, network.signature
    batch = named(network, *map(torch.from_numpy, example_inputs(network, 2)), torch.tensor([0, 1]))
    optimiser_for(network).optimisers[0].minimise(phase_loss(model, signature.phases[0], batch))
    reached = {n.partition(".")[0] for n, each in model.named_parameters() if each.grad is not None}
    assert reached == {network.source.attributes[owner.node.id]}
    model.eval()
    rest = phase_loss(model, signature.phases[1], batch)
    assert torch.equal(rest, batch_loss(model, signature, batch))


def small_gan(**recipe):
    project = load_template("gan")
    data = project.data.replace(origin=project.data.origin.replace(samples=120))
    return with_recipe(project.replace(data=data), **{"epochs": 4, "batch_size": 32} | recipe)


def without(project, *ids):
    return edits.remove(project, ids)


def changed(project, node_id, **settings):
    return edits.set_settings(project, node_id, settings)


def leaking():
    project, label = add(add(sketch((4,)), "input")[0], "target")
    project, last = add(add(project, "concatenate", "input1", label)[0], linear(), "concat1")
    return add(project, "output", last)[0]


def generating_from_data():
    wire = Wire(source="features", target="generator")
    return edits.connect(without(small_gan(), "noise"), wire)


@pytest.mark.parametrize(
    ("project", "words"),
    [
        (leaking, "told its own answer"),
        (lambda: chain(sketch((4,)), linear(), "stop_gradient"), "nothing to learn"),
        (lambda: changed(small_gan(), "g_loss", trains="gone"), "should train 'gone'"),
        (lambda: changed(small_gan(), "g_loss", trains="judge_fake"), "need one rate"),
        (lambda: without(small_gan(), "g_loss"), "generator is trained by no loss"),
        (lambda: without(small_gan(), "g_loss", "d_loss"), "No Input leads to a loss"),
        (generating_from_data, "needs Random values"),
    ],
)
def test_a_drawing_that_cannot_mean_what_it_shows_is_told(project, words):
    assert words in analyse(project()).problems[0].message


@pytest.mark.parametrize("kind", ["plain", "traced"])
def test_the_phases_of_a_gan_equal_a_loop_written_by_hand(kind):
    project = changed(small_gan(), "d_loss", rate=3)
    network = build_network(project, load_dataset(project.data))
    model, batches = copy.deepcopy(network.module), torch.randn(4, 16, 2)
    optimiser = optimiser_for(network)
    optimiser.rate.fill_(0.001)
    step = make_step(network, optimiser, RunPlan(device="cpu", threads=1, step=kind))
    torch.manual_seed(1)
    ours = [step({"features": each}) for each in batches]
    assert not network.obstacle

    judge, make, size = model.discriminator, model.generator, network.signature.sampler["noise"][0]
    betas = project.recipe.adam_momentum, 0.999
    judging = torch.optim.Adam(judge.parameters(), 0.003, betas)
    making = torch.optim.Adam(make.parameters(), 0.001, betas)

    def descend(optimiser, loss):
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        return loss.detach()

    def misjudged(points, truth):
        scores = judge(points)
        return F.binary_cross_entropy_with_logits(scores, torch.full_like(scores, truth))

    torch.manual_seed(1)
    for found, real in zip(ours, (batches - model.features_mean) / model.features_std, strict=True):
        first = descend(judging, misjudged(real, 1) + misjudged(make(torch.randn(16, *size)), 0))
        second = descend(making, misjudged(make(torch.randn(16, *size)), 1))
        torch.testing.assert_close(found, first + second, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("keep", ["average", "best epoch"])
def test_a_gan_resumes_exactly_and_says_which_weights_it_kept(cli, tmp_path, keep):
    save_project(project := small_gan(keep=keep), tmp_path / "p.layerloom")
    whole = train(project, tmp_path / "whole")
    part = train(project, tmp_path / "p.runs" / "run-1", monitor=Stopper(7))
    printed = cli("train", "p.layerloom", "--resume").out
    assert outcome(part) == outcome(whole)
    assert ("Kept an average" if keep == "average" else "Kept the last weights") in printed
    assert cli("continue", "whole", "--epochs", 1, "--json").json["epochs"] == 5


def test_the_average_is_of_the_weights_after_each_step(tmp_path):
    project = with_recipe(load_template("xor"), batch_size="all", schedule="constant")
    runs = [
        train(with_recipe(project, epochs=epochs, keep=keep), tmp_path / f"{keep}{epochs}")
        for epochs, keep in ((1, "last epoch"), (2, "last epoch"), (2, "average"))
    ]
    first, second, mean = (load_file(each.weights_path) for each in runs)
    torch.testing.assert_close(mean, {n: (first[n] + 11 * second[n]) / 12 for n in first})


def test_the_exported_scripts_train_in_phases_and_sample(cli, tmp_path):
    run = train(small_gan(), tmp_path / "run")
    cli("export", "run", "--format", "python", "--out", "model")
    cli("sample", "run", "--count", 9, "--seed", 3, "--out", "ours.csv")
    sampling = "sample.py", "--count", 9, "--seed", 3, "--out", "theirs.csv"
    printed = run_without_layerloom(
        tmp_path / "model", "train.py", "--device", "cpu", then=sampling
    )
    assert read_csv(tmp_path / "model" / "theirs.csv") == read_csv("ours.csv")
    again = load_file(tmp_path / "model" / "retrained.safetensors")
    torch.testing.assert_close(again, load_file(run.weights_path), atol=1e-3, rtol=0)
    loss = float(re.findall(r"validation loss (\S+)", printed)[-1])
    assert loss == pytest.approx(run.report().metrics["validation"]["loss"], abs=1e-3)


def test_a_sweep_of_a_gan_goes_by_the_distance_to_the_data(cli, tmp_path):
    save_project(small_gan(epochs=2), tmp_path / "p.layerloom")
    cli("sweep", "p.layerloom", "--set", "d_loss.rate=0.5,4", "--method", "grid", "--out", "sweep")
    runs = [Run(each.parent) for each in (tmp_path / "sweep").glob("*/run.json")]
    distances = {each.report().metrics["validation"]["distance"] for each in runs}
    assert len(distances) == 2


@pytest.mark.skipif(sys.platform != "linux", reason="it names Linux's loopback interface")
def test_two_processes_train_phases_to_the_weights_of_one(tmp_path):
    data = load_template("xor").data
    project = chain(
        load_template("xor").replace(graph=sketch((2,)).graph), linear(4), "tanh", linear()
    )
    project, copied = add(project, linear(2), "tanh1")
    project, _ = add(project, ("distance_loss", {"trains": copied, "rate": 2}), copied, "input1")
    project = with_recipe(project.replace(data=data), epochs=3, keep="average")
    save_project(project, tmp_path / "p.layerloom")
    with torchrun("train", tmp_path / "p.layerloom", "--out", tmp_path / "two") as launcher:
        assert launcher.wait(300) == 0
    runs = Run(tmp_path / "two"), train(project, tmp_path / "one")
    torch.testing.assert_close(
        *(load_file(each.weights_path) for each in runs), atol=1e-4, rtol=1e-4
    )


@pytest.mark.skipif(not has_bfloat16(torch.device("cpu")), reason="this CPU has no bfloat16")
@pytest.mark.parametrize("name", ["gan", "dcgan", "diffusion", "siamese", "contrastive", "vae"])
def test_drawn_objectives_in_mixed_precision_stay_near_float32(name):
    project = load_template(name)
    dataset = load_dataset(project.data)

    def losses(kind, precision):
        network = build_network(project, dataset)
        plan = RunPlan(device="cpu", threads=1, step=kind, precision=precision)
        batch = Session(network, dataset, plan).batch(dataset.splits.train[:16])
        optimiser = optimiser_for(network)
        optimiser.rate.fill_(0.0001)
        step = make_step(network, optimiser, plan)
        torch.manual_seed(1)
        found = torch.stack([step(batch).clone() for _ in range(4)])
        assert not network.obstacle
        assert all(each.dtype == torch.float32 for each in network.module.parameters())
        return found

    exact, mixed = losses("plain", "float32"), losses("plain", "mixed")
    assert not torch.equal(mixed, exact)
    torch.testing.assert_close(mixed, exact, rtol=0.05, atol=0.01)
    torch.testing.assert_close(losses("traced", "mixed"), mixed, rtol=0.02, atol=0.005)


def with_penalised_block(**rows):
    """The model of an Input x and these rows, which may use a block with an L1 penalty inside."""
    block = drawn_block(
        start=entry(),
        linear=("linear", {"units": 4}, "start"),
        sparse=("l1_penalty", {"weight": 1}, "linear"),
        end=exit_from("sparse"),
    )
    graph = drawn(x=("input", {"scaling": "none"}), **rows)
    return build_network(sketch((4,)).replace(graph=graph, blocks={"Sparse": block})).module


def test_a_penalty_inside_a_block_counts_in_a_drawn_loss_and_not_in_the_answer():
    model = with_penalised_block(block=("block:Sparse", {}, "x"), loss=("minimise", {}, "block"))
    x = torch.randn(5, 4)
    code = model.block.linear(x)
    torch.testing.assert_close(model.training_loss(x), code.mean() + model.block(x)[1])
    torch.testing.assert_close(model(x), code)


def test_a_generator_may_hold_a_block_with_a_penalty():
    model = with_penalised_block(
        noise=("random", {}),
        block=("block:Sparse", {}, "noise"),
        samples=("samples", {}, "block"),
        loss=("distance_loss", {}, "block", "target=x"),
    )
    noise = torch.randn(5, 4)
    torch.testing.assert_close(model.generate(noise), model.block.linear(noise))


def test_a_run_that_stops_after_an_unscored_epoch_keeps_that_epochs_weights(tmp_path):
    monitor, validated = Monitor(), []
    monitor.is_hopeless = lambda epoch, scores: validated.append(epoch)
    end_epoch = Pace.end_epoch
    with patch.object(Pace, "end_epoch", lambda pace: (end_epoch(pace), monitor.stop())):
        run = train(
            with_recipe(load_template("gan"), epochs=1000), tmp_path / "run", monitor=monitor
        )
    assert not validated and (run.report().status, run.report().best_epoch) == ("stopped", 1)


def test_a_softmax_that_ends_a_block_before_an_output_is_pointed_out():
    head = drawn_block(
        x=entry(), scores=("linear", {"units": 3}, "x"), shares=("softmax", {}, "scores"),
        y=exit_from("shares"),
    )  # fmt: skip
    graph = drawn(x=("input", {}), head=("block:Head", {}, "x"), out=("output", {}, "head"))
    project = sketch((4,)).replace(graph=graph, blocks={"Head": head})
    (problem,) = analyse(project).problems
    assert "makes two" in problem.message and problem.severity == "warning"

"""Each probe's numbers, against the same thing computed with plain torch from the weights file."""

from itertools import cycle
from xml.etree import ElementTree

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from safetensors.torch import load_file
from sklearn.decomposition import PCA
from torch import nn

from layerloom.data.loading import load_dataset
from layerloom.figures.drawing import drawn
from layerloom.inspection.probed_network import ProbedNetwork
from layerloom.inspection.prober import PROBES, Prober, read
from layerloom.inspection.views import OVERVIEW, PROBED
from layerloom.project.document import Project
from layerloom.results.trained import use_threshold
from layerloom.runs.folder import RunPlan
from layerloom.runtime.base.errors import UserError
from layerloom.runtime.fit.splits import epoch_order
from layerloom.runtime.model.batching import batching_for
from layerloom.runtime.model.calling import raw_outputs
from layerloom.training.monitor import Monitor, Unavailable, Watch
from layerloom.training.network import build_network
from layerloom.training.session import Session
from layerloom.workflows.reviewing import reopen
from layerloom.workflows.templates import load_template
from tests.helpers import chain, conv, data_at, linear, train, with_recipe

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


class Trained:
    """A short run, its probes, and its weights and data for the reference."""

    def __init__(self, project, folder, **recipe):
        self.project = with_recipe(project, **{"epochs": 1} | recipe)
        self.run = train(self.project, folder / "run")
        self.probed = reopen(self.run).probed
        self.weights = load_file(self.run.weights_path)
        self.dataset = load_dataset(project.data)
        self.x, *_, self.y = (
            torch.tensor(np.array(self.dataset.fields[each.name]))
            for each in self.dataset.schema.fields * 2
        )
        self.batch = epoch_order(self.dataset.splits.train, 0, 0)[:64]

    def read(self, name, **watch):
        return read(self.probed, name, Watch(**watch))

    def scaled(self, values):
        shift, scale = (self.weights[name] for name in self.probed.signature.inputs[0].buffers)
        return (values - shift) / scale

    def layer(self, name):
        return [self.weights[f"{name}.{part}"].requires_grad_() for part in ("weight", "bias")]

    def load(self, module, name):
        own = {
            k.removeprefix(f"{name}."): v
            for k, v in self.weights.items()
            if k.startswith(f"{name}.")
        }
        module.load_state_dict(own)
        return module


def same_data(template, *layers):
    return chain(Project(data=load_template(template).data), *layers)


def close(found, expected, tolerance=1e-4):
    expected = expected.detach().numpy() if isinstance(expected, torch.Tensor) else expected
    np.testing.assert_allclose(found, expected, rtol=1e-3, atol=tolerance)


def values(tiles):
    return np.stack([picture.values for picture in tiles.pictures])


def size(*tensors):
    return torch.cat([each.flatten() for each in tensors]).square().mean().sqrt().item()


@pytest.fixture(scope="module")
def plane(tmp_path_factory):
    project = same_data("xor", linear(6), "relu", linear(4), "tanh", linear())
    made = Trained(project, tmp_path_factory.mktemp("plane"), epochs=8, learning_rate=0.2)

    def forward(points, weights=None):
        first, second, third = weights or map(made.layer, ("linear1", "linear2", "linear3"))
        hidden = F.linear(made.scaled(points), *first).relu()
        bent = F.linear(hidden, *second).tanh()
        return hidden, bent, F.linear(bent, *third)

    made.forward = forward
    return made


@pytest.fixture(scope="module")
def cnn(tmp_path_factory):
    made = Trained(
        same_data("shifts", conv(3), "relu", "flatten", linear()), tmp_path_factory.mktemp("cnn")
    )

    def forward(rows):
        maps = F.conv2d(made.scaled(made.x[rows]), *made.layer("conv1"), padding=1).relu()
        return maps, F.linear(maps.flatten(1), *made.layer("linear1"))

    made.forward = forward
    return made


def cell_grid(chart, side):
    x, y = (np.linspace(*axis.limits, 2 * side + 1)[1::2] for axis in (chart.x, chart.y))
    return torch.tensor([[a, b] for b in y for a in x], dtype=torch.float32)


def test_every_view_has_a_probe():
    assert PROBES.keys() == PROBED.keys()


def test_gradients_histograms_and_idle_units(plane):
    hidden, bent, raw = plane.forward(plane.x[plane.batch])
    layers = [plane.layer(name) for name in ("linear1", "linear2", "linear3")]
    loss = F.cross_entropy(raw, plane.y[plane.batch])
    gradients = [torch.autograd.grad(loss, each, retain_graph=True) for each in layers]
    chart = plane.read("gradients")
    assert chart.y.names == ("linear1", "linear2", "linear3")
    close(chart.series[0].x, [size(*each) for each in gradients], 0)
    for name, node, tensors in (
        ("weight-histogram", "tanh1", layers[1]),
        ("gradient-histogram", "linear2", gradients[1]),
        ("activation-histogram", "tanh1", [bent]),
    ):
        flat = torch.cat([each.detach().flatten() for each in tensors])
        counts, edges = torch.histogram(flat, 40)
        (columns,) = plane.read(name, node=node).series
        close(columns.x, edges[:-1] + edges.diff() / 2)
        close(columns.y, counts / len(flat), 1.01 / len(flat))
    dead, saturated = plane.read("units").series
    close(dead.x, [(hidden.amax(0) == 0).float().mean()])
    close(saturated.x, [(bent.abs() > 0.98).float().mean()])
    assert saturated.x[0] > 0


def test_the_boundary_and_each_units_response(plane):
    chart = plane.read("boundary")
    close(chart.heat.values.reshape(-1, 2), plane.forward(cell_grid(chart, 64))[2].softmax(1))
    rows = epoch_order(plane.dataset.splits.train, 0, 0)[:300]
    close(chart.series[1].y, plane.x[rows][plane.y[rows] == 1, 1])
    expected = plane.forward(cell_grid(chart, 32))[1].T.reshape(4, 32, 32).flip(1)
    close(values(plane.read("responses", node="tanh1")), expected)


def test_the_latent_space_is_the_principal_components(plane):
    rows = epoch_order(plane.dataset.splits.validation, 0, 0)
    expected = PCA(2).fit_transform(plane.forward(plane.x[rows])[1].detach())
    for label, series in enumerate(plane.read("latent").series):
        close(np.abs([series.x, series.y]).T, np.abs(expected[plane.y[rows] == label]), 1e-3)


def test_the_loss_surface_lies_in_the_plane_of_the_path(plane):
    chart, points = plane.read("surface"), torch.stack(plane.probed.path.points)
    layers = [each for name in ("linear1", "linear2", "linear3") for each in plane.layer(name)]
    start = build_network(plane.project, plane.dataset).module.parameters()
    close(points[0], nn.utils.parameters_to_vector(start))
    here = nn.utils.parameters_to_vector(layers).detach()
    directions = torch.linalg.svd(points - here, full_matrices=False).Vh[:2]
    path = torch.tensor(np.array([chart.series[0].x, chart.series[0].y])).T
    directions *= ((points - here) @ directions.T * path).sum(0).sign()[:, None]
    close(path, (points - here) @ directions.T, 1e-3)
    for cell, place in list(enumerate(cell_grid(chart, len(chart.heat.values))))[::37]:
        parts = (here + place @ directions).split([each.numel() for each in layers])
        moved = [part.view_as(each) for part, each in zip(parts, layers, strict=True)]
        raw = plane.forward(plane.x[plane.batch], [moved[:2], moved[2:4], moved[4:]])[2]
        close(chart.heat.values.flat[cell], F.cross_entropy(raw, plane.y[plane.batch]), 1e-2)


def test_backpropagation_follows_the_chain_rule(plane):
    walk, row = plane.read("neurons", sample=5).walk, plane.batch[5:6]
    hidden, bent, raw = plane.forward(plane.x[row])
    loss = F.cross_entropy(raw, plane.y[row])
    close(walk.loss, loss)
    for layer, value in zip(walk.layers, (hidden, bent, raw), strict=True):
        slope, bias = torch.autograd.grad(
            loss, [value, plane.layer(layer.name)[1]], retain_graph=True
        )
        close(layer.values, value[0])
        close(layer.value_gradients, slope[0], 1e-6)
        close(layer.sum_gradients, bias, 1e-6)
    lines = {(stage, unit): text for stage, unit, text in walk.transcript.rows}
    assert lines["Forward through linear2", "3"] == f"a = Tanh(z) = {bent[0, 2]:.3g}".replace(
        "-", "−"
    )


def test_wire_tints_follow_the_gradient_of_each_nodes_output(plane):
    outputs = plane.forward(plane.x[plane.batch])
    lengths = torch.autograd.grad(F.cross_entropy(outputs[2], plane.y[plane.batch]), outputs)
    tints = plane.read(OVERVIEW, paths=frozenset(["relu1"])).gradients
    decades = torch.stack([each.norm() for each in lengths]).log10()
    close(np.diff([tints[path] for path in ("relu1", "tanh1", "linear3")]), decades.diff() / 4)


def test_grad_cam_explains_the_answer_that_the_threshold_gives(tmp_path):
    images = np.random.default_rng(0).integers(256, size=(40, 8, 8), dtype=np.uint8)
    np.savez(tmp_path / "d.npz", x=images, y=np.arange(40) % 2)
    layers = conv(2), "flatten", linear(1)
    probed = Trained(chain(Project(data=data_at(tmp_path / "d.npz")), *layers), tmp_path).probed
    rows = probed.rows(0, 8)
    shares = probed.predict(probed.inputs(rows))[0][:, 1].detach()
    for threshold in shares.sort().values.unfold(0, 2, 1).mean(1).tolist():
        use_threshold(probed.session.network, threshold)
        labels = [each.label for each in read(probed, "grad-cam", Watch()).pictures]
        assert labels == ["1" if each >= threshold else "0" for each in shares]


def test_feature_maps_filters_thumbnails_and_grad_cam(cnn):
    maps, raw = cnn.forward([7])
    close(values(cnn.read("feature-maps", node="relu1", sample=7)), maps[0])
    close(cnn.read("feature-maps", node="linear1", sample=7).series[0].y, raw[0])
    close(values(cnn.read("filters", node="relu1")), cnn.layer("conv1")[0][:, 0])
    (slopes,) = torch.autograd.grad(raw.max(), maps)
    heat = torch.einsum("c,chw->hw", slopes[0].mean((1, 2)), maps[0]).relu()
    close(values(cnn.read("grad-cam", sample=7))[0], heat, 1e-6)
    thumbnails = cnn.read(OVERVIEW, sample=7, paths=frozenset(["input1", "relu1"])).thumbnails
    assert thumbnails.keys() == {"input1", "relu1"}
    close(thumbnails["input1"][..., 0], cnn.x[7, 0], 1)


def test_a_view_that_cannot_be_given_says_why(cnn, monkeypatch):
    with pytest.raises(UserError, match="does not suit"):
        cnn.read("attention")
    monitor = Monitor()
    monitor.watch = Watch(frozenset(["filters", "gradients"]), "added later")
    monkeypatch.setitem(PROBES, "gradients", lambda *_: 1 / 0)
    Prober(cnn.probed, monitor).serve()
    assert "was not part of this run" in monitor.readings["filters"].reason
    assert isinstance(monitor.readings["gradients"], Unavailable)


def test_each_member_of_an_ensemble_has_its_own_units_and_weights(tmp_path):
    first = "linear", {"units": 8, "bias_start": -1}
    project = same_data("xor", ("ensemble", {"members": 3}), first, "relu", linear(), "vote")
    made = Trained(project, tmp_path)
    hidden = F.linear(made.scaled(made.x[made.batch]), *made.layer("linear1")).relu()
    (dead,) = made.read("units").series
    close(dead.x, [(hidden.amax(0) == 0).float().mean()])
    assert 0 < dead.x[0] < 1 and made.read("feature-maps").x.label == "member"
    close(made.read("filters").heat.values, made.layer("linear1")[0][:8])


def test_the_fitted_curve(tmp_path):
    made = Trained(same_data("regression", linear(4), "tanh", linear()), tmp_path)
    curve = made.read("fit").series[1]
    hidden = F.linear(made.scaled(torch.tensor(curve.x)[:, None]), *made.layer("linear1")).tanh()
    raw = F.linear(hidden, *made.layer("linear2"))[:, 0]
    close(curve.y, raw * made.weights["output1_std"] + made.weights["output1_mean"])


@pytest.mark.parametrize(
    ("kind", "cell"), [("rnn", nn.RNNCell), ("lstm", nn.LSTMCell), ("gru", nn.GRUCell)]
)
def test_states_gates_gradients_by_step_and_the_forecast(tmp_path, kind, cell):
    made = Trained(same_data("forecast-lstm", (kind, {"units": 5}), linear()), tmp_path)
    cell = cell(1, 5)
    cell.load_state_dict({name: made.weights[f"{kind}1.{name}_l0"] for name in cell.state_dict()})

    def unroll(steps):
        states = [None]
        for step in steps.unbind(1):
            states.append(cell(step, states[-1]))
        states = torch.stack(
            [torch.stack(s) if kind == "lstm" else s[None] for s in states[1:]], -1
        )
        return states, F.linear(states[0, ..., -1], *made.layer("linear1"))

    chart, steps = made.read("states", sample=9), made.scaled(made.x[9:10])
    bands = dict(zip(chart.y.names, np.split(chart.heat.values, len(chart.y.names)), strict=True))
    states = unroll(steps)[0][:, 0].detach()
    close(bands["hidden"], states[0])
    before = F.pad(states[0], (1, -1)).T
    gates = F.linear(steps[0], cell.weight_ih, cell.bias_ih) + F.linear(
        before, cell.weight_hh, cell.bias_hh
    )
    order = {"lstm": ["input", "forget", "", "output"], "gru": ["reset", "update", ""], "rnn": [""]}
    for name, gate in zip(order[kind], gates.sigmoid().T.split(5), strict=True):
        close(bands[f"{name} gate"] if name else gate.detach(), gate)
    if kind == "lstm":
        close(bands["cell"], states[1])

    mean, deviation = made.weights["output1_mean"], made.weights["output1_std"]
    steps = made.scaled(made.x[made.batch]).requires_grad_()
    F.mse_loss(unroll(steps)[1], (made.y[made.batch] - mean) / deviation).backward()
    close(
        made.read("time-gradients").series[0].y, steps.grad.double().square().mean((0, 2)).sqrt(), 0
    )

    rows, (actual, ahead) = made.dataset.splits.validation[-150:], made.read("forecast").series
    close(actual.y, made.y[rows, 0])
    close(ahead.y, (unroll(made.scaled(made.x[rows]))[1] * deviation + mean)[:, 0])


def test_attention_inside_a_block(tmp_path):
    made = Trained(load_template("transformer"), tmp_path, batch_size=700)
    place = made.probed.structure.of_kind("transformer")[0]
    tokens = made.x[3][made.x[3] > 0]
    given = made.read("feature-maps", node=place.beside(place.step.wires[0].source), sample=3)
    steps = torch.tensor(given.heat.values.T)
    assert len(steps) == len(tokens)
    prefix = next(name for name in made.weights if name.endswith(".0.transformer1.norm1.bias"))[
        :-11
    ]
    normed = F.layer_norm(steps, steps.shape[1:], *made.layer(f"{prefix}.norm1"))
    packed = (made.weights[f"{prefix}.self_attn.in_proj_{part}"] for part in ("weight", "bias"))
    query, key, _ = (
        F.linear(normed, *packed).view(len(steps), 3, place.step.layer.heads, -1).unbind(1)
    )
    expected = (torch.einsum("qhd,khd->qhk", query, key) / key.shape[2] ** 0.5).softmax(2)
    chart = made.read("attention", node=place.path, sample=3)
    close(chart.heat.values, expected.flatten(1))
    words = made.dataset.encoding.fields["review"].vocabulary
    assert chart.y.names == tuple(words[token - 2] for token in tokens)


def test_generated_text_is_drawn_from_the_networks_own_probabilities(tmp_path):
    made = Trained(same_data("char-rnn", ("embedding", {"features": 4}), linear()), tmp_path)
    passage, classes = made.read("generated", sample=2), made.probed.signature.outputs[0].classes
    table = F.linear(made.weights["embedding1.weight"], *made.layer("linear1")).detach().double()
    random, expected = np.random.default_rng(made.x[2].tolist()), [int(made.x[2, -1])]
    for _ in passage.text:
        expected.append(
            random.choice(len(classes), p=(table[expected[-1]] / 0.8).softmax(0).numpy())
        )
    assert passage.given[-1] + passage.text == "".join(classes[each] for each in expected)


def test_reconstructions_and_the_decoder_for_images(tmp_path, pictures):
    layers = [("masking_noise", {"rate": 0.5}), "flatten", linear(2), linear(784), "reshape"]
    project = chain(Project(data=data_at(pictures)), *layers, ("output", {"target": "image"}))
    made = Trained(project, tmp_path)

    def decode(code):
        raw = F.linear(code, *made.layer("linear2")).view(28, 28)
        return raw * made.weights["output1_range"][0] + made.weights["output1_min"][0]

    given, corrupted, result, error = values(made.read("reconstructions", sample=4))[:4]
    close(given, made.x[4, 0])
    masked = np.isclose(corrupted, made.weights["input1_mean"].item(), atol=1e-3)
    assert 0.4 < masked.mean() < 0.6 and np.allclose(corrupted[~masked], given[~masked], atol=1e-2)
    code = F.linear(made.scaled(torch.tensor(corrupted)).flatten(), *made.layer("linear1"))
    close(result, decode(code), 1e-2)
    close(error, np.abs(result - given))
    close(values(made.read("decoder", point=(0.5, -2.0)))[0], decode(torch.tensor([0.5, -2])), 1e-2)
    assert [series.name for series in made.read("latent").series] == ["boot", "shirt", "trousers"]


def test_a_tables_reconstruction_and_each_term_of_the_loss(tmp_path):
    layers = [
        linear(1),
        ("l1_penalty", {"weight": 0.3}),
        linear(),
        ("output", {"target": "features"}),
    ]
    made = Trained(same_data("overcomplete-autoencoder", *layers), tmp_path)
    given = made.scaled(made.x)
    code = F.linear(given, *made.layer("linear1"))
    result = F.linear(code, *made.layer("linear2"))
    error, shown, rebuilt = made.read("reconstructions", sample=3).series
    close(
        [shown.y, rebuilt.y, error.y], torch.stack([given[3], result[3], (result - given)[3].abs()])
    )
    terms = [record.scores for record in made.run.history() if record.part == "terms"][-1]
    expected = (
        F.mse_loss(result[made.batch], given[made.batch]),
        0.3 * code[made.batch].abs().mean(),
    )
    close([terms["output1"], terms["penalty1"]], torch.stack(expected))


def test_masks(tmp_path):
    made = Trained(same_data("unet", conv("auto")), tmp_path)
    _, truth, predicted = made.read("masks", sample=6).pictures[:3]
    close(truth.values, made.y[6])
    close(
        predicted.values,
        F.conv2d(made.scaled(made.x[6]), *made.layer("conv1"), padding=1).argmax(0),
    )
    close(predicted.under.values, made.x[6, 0])


def test_the_graph_is_coloured_by_prediction(tmp_path):
    made = Trained(same_data("gcn", linear()), tmp_path, epochs=5, batch_size="all")
    chart = made.read("graph", sample=11)
    _, nodes, places, _ = made.probed.memory[PROBES["graph"]]
    chosen = F.linear(made.scaled(made.x[nodes]), *made.layer("linear1")).argmax(1).numpy()
    links, *coloured, wrong = chart.series
    for label, series in enumerate(coloured):
        close(series.x, places[chosen == label, 0])
    close(wrong.x, places[chosen != made.dataset.fields["topic"][nodes], 0])
    edges = made.dataset.fields["nodes.edges"]
    assert nodes[0] == 11 and set(edges[1, edges[0] == 11]) <= set(nodes)
    assert len(links.x) == 2 * len(set(map(frozenset, edges.T[np.isin(edges, nodes).all(axis=0)])))


def test_recorded_gradients_and_updates_are_those_of_a_step_by_hand(tmp_path):
    recipe = {"optimiser": "sgd", "schedule": "constant", "weight_decay": 0, "batch_size": "all"}
    made = Trained(
        same_data("xor", linear(3), "tanh", linear()), tmp_path, learning_rate=0.5, **recipe
    )
    module = build_network(made.project, made.dataset).module
    F.cross_entropy(module(made.x[made.batch]), made.y[made.batch]).backward()
    first = {record.part: record.scores for record in reversed(made.run.history())}
    for name in ("linear1", "linear2"):
        before = list(module.get_submodule(name).parameters())
        moves = [new - old for new, old in zip(made.layer(name), before, strict=True)]
        close(first["gradients"][name], size(*(each.grad for each in before)), 0)
        close(first["updates"][name], size(*moves) / size(*before), 0)


@pytest.mark.parametrize("name", ["char-rnn", "unet", "gcn", "gin", "vae", "transformer"])
def test_every_view_can_be_pointed_at_every_node(name):
    project = load_template(name)
    dataset, plan = load_dataset(project.data), RunPlan(device="cpu", threads=1, step="plain")
    probed = ProbedNetwork(Session(build_network(project, dataset), dataset, plan))
    paths = list(probed.structure.places)
    for path, view in zip(paths, cycle(["filters", "activation-histogram", "latent"])):
        for each in {"feature-maps", view} - {
            "latent" * (name == "gin")
        }:  # It has codes per graph.
            figure = read(probed, each, Watch(node=path))
            if path == paths[1]:
                ElementTree.fromstring(drawn(figure, "svg"))
    assert read(probed, OVERVIEW, Watch(paths=frozenset(paths))).thumbnails.keys() == set(paths)


@pytest.mark.parametrize("name", ["unet", "gin", "transformer", "googlenet"])
def test_taps_inside_blocks_give_what_hooks_see(name):
    project = load_template(name)
    dataset = load_dataset(project.data)
    network, seen = build_network(project, dataset), {}
    taps = network.source.taps()
    for path, submodule in taps.submodules.items():
        hook = lambda *call, path=path: seen.update({path: call[2]})  # noqa: E731
        network.module.get_submodule(submodule).register_forward_hook(hook)
    arrays = batching_for(network.signature, dataset.fields).inputs(np.arange(2))
    inputs = list(map(torch.tensor, arrays.values()))
    raw_outputs(network.module.eval(), inputs)
    expected, found = dict(seen), network.tap(inputs)
    assert any("/" in path for path in expected)
    for path, value in expected.items():
        close(found[path].detach(), value[0] if isinstance(value, tuple) else value)
    lines = network.source.text.splitlines()
    for path in (each for each in expected if "/" in each and "#" not in each):
        attribute = "self." + taps.submodules[path].rpartition(".")[2]
        assert [attribute in lines[n] for n in network.source.lines[path]] == [True, True]

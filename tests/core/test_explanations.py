"""The numbers of the views that explain, against plain torch, on networks of no lesson."""

from xml.etree import ElementTree

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from PIL import Image
from torch import nn

from layerloom.analysis.analyse import analyse
from layerloom.analysis.grouping import group
from layerloom.figures.drawing import drawn
from layerloom.figures.explanations.backpropagation import BIAS, Stage
from layerloom.figures.schematic import HEIGHT, WIDTH, Text
from layerloom.workflows.templates import load_template
from tests.core.test_probes import Trained, close, same_data
from tests.helpers import conv, linear, read_csv

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def words(schematic):
    texts = [each for each in schematic.shapes if isinstance(each, Text)]
    assert all(0 <= each.at[0] <= WIDTH and 0 <= each.at[1] <= HEIGHT for each in texts)
    return " ".join(each.text for each in texts)


@pytest.fixture(scope="module")
def cnn(tmp_path_factory):
    project = same_data(
        "shifts",
        conv(4, 4),
        "tanh",
        conv(6, stride=2, dilation=2, groups=2, padding=1),
        ("max_pool", {"size": 3, "stride": 2, "padding": 1}),
        ("average_pool", {"padding": 1}),
        "flatten",
        linear(),
    )
    made = Trained(
        group(project, analyse(project), ["tanh1", "conv2"])[0], tmp_path_factory.mktemp("cnn")
    )
    inner = next(name for name in made.weights if "conv2" in name).rpartition(".")[0]

    def forward(images):
        first = F.conv2d(F.pad(made.scaled(images), (1, 2, 1, 2)), *made.layer("conv1"))
        second = F.conv2d(first.tanh(), *made.layer(inner), 2, 1, 2, 2)
        largest = F.max_pool2d(second, 3, 2, 1)
        return [first, second, largest, F.avg_pool2d(largest, 2, padding=1)]

    made.forward = forward
    places = made.probed.structure.of_kind("conv", "max_pool", "average_pool")
    made.paths = [each.path for each in places]
    return made


@pytest.mark.parametrize("layer", range(4))
def test_each_patch_gives_the_pixel_that_torch_gives(cnn, layer):
    shown = cnn.read("convolution", node=cnn.paths[layer], sample=3)
    expected = cnn.forward(cnn.x[3:4])[layer][0]
    close(shown.result, expected)
    for step in (0, shown.steps - 1, *np.random.default_rng(0).integers(shown.steps, size=12)):
        at, rows = shown.position(step), shown.draw(step).numbers.rows
        cells = [
            (float(r[4]), float(r[5] or 1)) for r in rows if r[0] == "patch" and r[4] != "padding"
        ]
        products = [value * weight for value, weight in cells]
        bias = sum(float(row[4]) for row in rows if row[0] == "bias")
        by_hand = [sum(products) + bias] * 2 + [max(products), sum(products) / 4]
        close(by_hand[layer], expected[at.map, at.row, at.column])
    assert "stride" in words(shown.draw(shown.first_step))


def test_a_mean_is_divided_by_as_many_values_as_torch_counts(tmp_path):
    pools = (
        ("average_pool", settings)
        for settings in (
            {"size": 3, "stride": 1, "padding": 1, "counts_padding": False},
            {"size": 3, "stride": 2, "padding": 1, "round_up": True},
            {"size": 2, "dilation": 2},
        )
    )
    made = Trained(same_data("shifts", *pools, "flatten", linear()), tmp_path)
    for place in made.probed.structure.of_kind("average_pool"):
        shown = made.read("convolution", node=place.path)
        for step in (0, shown.steps // 2, shown.steps - 1):
            at, divisor = shown.position(step), words(shown.draw(step)).split("÷")[1].split()[0]
            close(np.nansum(shown.patches(at)) / int(divisor), shown.result[0, at.row, at.column])


@pytest.mark.parametrize("view", ["convolution", "feature-maps"])
def test_a_receptive_field_is_what_has_a_gradient(cnn, view):
    shown, image = cnn.read(view, node=cnn.paths[1]), cnn.x[:1].float().requires_grad_()
    maps = cnn.forward(image)[1][0]
    for row, column in ((0, 0), (2, 3), (maps.shape[1] - 1, 1)):
        (slopes,) = torch.autograd.grad(maps[:, row, column].sum(), image, retain_graph=True)
        rows, columns = slopes[0, 0].nonzero().T
        assert shown.fields.rows[row].tolist() == [rows.min(), rows.max() + 1]
        assert shown.fields.columns[column].tolist() == [columns.min(), columns.max() + 1]


def test_maps_have_numbers_one_scale_and_the_kernels_that_made_them(cnn):
    pooled = cnn.probed.structure.of_kind("max_pool")[0].path
    assert not cnn.read("feature-maps", node=pooled).kernels  # A block lies between.
    maps = cnn.read("feature-maps", node=cnn.paths[1])
    weights = next(value for name, value in cnn.weights.items() if "conv2.weight" in name)
    close([[each.values for each in kernels] for kernels in maps.kernels], weights)
    assert len({each.limits for each in maps.pictures}) == 1
    written = set(ElementTree.fromstring(drawn(maps, "svg")).itertext())
    assert {"Input", *"123456"} <= written


def test_shifting_the_input_shifts_the_maps(cnn):
    still, moved = (cnn.read("convolution", shift=by).result for by in (0, 3))
    close(moved[..., 5:-3], still[..., 2:-6])


def test_top_patches_are_the_strongest_and_the_optimised_one_is_stronger_than_most(cnn):
    tiles = cnn.read("top-patches")
    weights, biases = cnn.layer("conv1")
    strongest = cnn.forward(cnn.x[cnn.dataset.splits.train])[0].amax((2, 3))
    assert len(strongest) <= 512  # or only some would have been searched
    for index in range(4):
        ideal, *found = tiles.pictures[8 * index : 8 * index + 8]
        said = [float(each.label.split()[3].replace("−", "-")) for each in found]
        close(said, strongest[:, index].topk(7).values)
        patch = cnn.scaled(torch.tensor(ideal.values)[None])
        assert (patch * weights[index]).sum() + biases[index] > strongest[:, index].median()


@pytest.mark.parametrize(
    ("kind", "activation"), [("rnn", "tanh"), ("rnn", "relu"), ("lstm", "tanh"), ("gru", "tanh")]
)
def test_a_cell_shows_the_values_of_torchs_own(kind, activation, tmp_path):
    settings = {"units": 5, "layers": 2} | ({"activation": activation} if kind == "rnn" else {})
    project = same_data("forecast-lstm", (kind, settings), linear())
    made = Trained(project, tmp_path)
    steps = made.scaled(made.x[4])
    cell = getattr(nn, f"{kind.upper()}Cell")(steps.shape[1], 5)
    cell.nonlinearity = activation
    stored = {key.split(".")[1]: value for key, value in made.weights.items() if "_l0" in key}
    cell.load_state_dict({key.removesuffix("_l0"): value for key, value in stored.items()})
    shown, state = made.read("cell", sample=4), None
    for time, now in enumerate(steps[:6]):
        state = cell(now, state)
        said = {
            name: float(value) for name, value in shown.draw(3 * len(steps) + time).numbers.rows
        }
        close(said["hidden"], (state[0] if kind == "lstm" else state)[3])
        if kind == "lstm":
            kept = said["forget gate"] * said["previous cell"]
            close(kept + said["input gate"] * said["candidate"], state[1][3])
            close(said["output gate"] * np.tanh(said["cell"]), said["hidden"])
        if kind == "gru":
            new = np.tanh(said["from the input"] + said["reset gate"] * said["from the state"])
            update = said["update gate"]
            close(update * said["previous hidden"] + (1 - update) * new, state[3])
    assert activation in words(shown.draw(0))


@pytest.mark.parametrize("kind", ["gcn", "sage", "gat"])
def test_messages_agree_with_torch_geometric(kind, tmp_path):
    geometric = pytest.importorskip("torch_geometric.nn")
    made = Trained(
        same_data("gcn", (kind, {"units": 4}), "relu", (kind, {"units": "auto"})), tmp_path
    )
    x, edges, _ = made.probed.inputs([0])
    x = made.scaled(x) if made.probed.signature.inputs[0].scaling != "none" else x
    layer = {"gcn": geometric.GCNConv, "sage": geometric.SAGEConv, "gat": geometric.GATConv}[kind]
    layer = made.load(layer(x.shape[1], 4), made.probed.structure.of_kind(kind)[0].name).eval()
    shown = made.read("messages", sample=9)
    node, neighbours = shown.nodes[9], edges[0, edges[1] == 9]
    close(node.result, layer(x, edges)[9])
    assert set(node.senders) - {9} == set(neighbours.tolist()) == set(node.reach[0])
    if kind == "gcn":
        degrees = edges[1].bincount() + 1
        close(node.shares[:, 2], (degrees[neighbours] * degrees[9]) ** -0.5)
        close(node.messages, node.shares * layer.lin(x)[neighbours].detach().numpy())
        said = {name: float(value) for name, _, value in shown.draw(0).numbers.rows}
        close(said["its own share"], layer.lin(x)[9, 0] / degrees[9])
        close(said["bias"], layer.bias[0])
    if kind == "gat":
        looked, attention = layer(x, edges, return_attention_weights=True)[1]
        close(node.shares[:, 0], attention[looked[1] == 9, 0])
    deeper = made.read("messages", node=made.probed.structure.of_kind(kind)[1].path, sample=9)
    further = edges[0, torch.isin(edges[1], neighbours)]
    assert set(deeper.nodes[9].reach[1]) == {*further.tolist(), *neighbours.tolist()} - {9}
    assert "predicted" in words(shown.draw(0))


@pytest.fixture(scope="module")
def by_hand(tmp_path_factory):
    return Trained(load_template("xor-by-hand"), tmp_path_factory.mktemp("xor"), epochs=300)


def test_weights_that_are_tried_change_the_views_and_not_the_network(by_hand):
    rows = {"linear1": [[1, 1, 0], [1, 1, -1]], "linear2": [[2, -4, -1]]}
    tried = {
        (name, unit, (0, 1, BIAS)[given]): value
        for name, units in rows.items()
        for unit, values in enumerate(units)
        for given, value in enumerate(values)
    }
    assert by_hand.run.report().metrics["train"]["rmse"] < 0.05
    for sample in range(4):
        assert by_hand.read("neurons", sample=sample, weights=tried).walk.loss == 0
    points = [(e.x, e.y) for e in by_hand.read("latent", node="relu1", weights=tried).series]
    assert len({(x, y) for xs, ys in points for x, y in zip(xs, ys, strict=True)}) == 3
    for name, value in by_hand.probed.module.state_dict().items():
        assert torch.equal(value, by_hand.weights[name])


def test_the_loss_stage_spells_out_softmax_and_the_slope_is_p_minus_y(tmp_path):
    made = Trained(same_data("xor", linear(3), "tanh", linear()), tmp_path)
    shown = made.read("neurons")
    walk = shown.walk
    close(walk.probabilities, torch.tensor(walk.layers[-1].values).softmax(0))
    assert "softmax" in words(shown.draw(shown.step_of(Stage("loss"), 0)))
    back = words(shown.draw(shown.step_of(Stage("backward", 1), 1)))
    assert "p − y" in back and "∂L/∂b" in back


def test_two_weights_have_an_exact_surface_with_every_variants_path(tmp_path):
    project = load_template("one-neuron")
    slow, fast = (
        Trained(project, tmp_path / str(r), epochs=20, learning_rate=r) for r in (0.01, 0.05)
    )
    chart = fast.read("surface", variant="fast", others={"slow": slow.run.journey_path})
    assert [each.name for each in chart.series] == ["slow", "fast", "now"]
    close(
        np.column_stack([chart.series[0].x, chart.series[0].y]),
        torch.stack(slow.probed.path.points),
    )
    side, rows = len(chart.heat.values), fast.dataset.splits.train
    weight, bias = (np.linspace(*axis.limits, 2 * side + 1)[5] for axis in (chart.x, chart.y))
    shift, scale = (fast.weights[name] for name in fast.probed.signature.outputs[0].buffers)
    errors = weight * fast.x[rows] + bias - (fast.y[rows] - shift) / scale
    close(chart.heat.values[2, 2], errors.square().mean())
    assert b"mathdefault" not in drawn(chart, "svg")


@pytest.mark.parametrize("suffix", [".svg", ".png", ".pdf", ".csv"])
def test_an_explanation_is_saved_from_the_command_line(cli, cnn, tmp_path, suffix):
    out = tmp_path / f"view{suffix}"
    cli("view", cnn.run.folder, "convolution", "--node", "conv1", "--step", 5, "--out", out)
    if suffix == ".svg":
        assert "row 1, column 5" in "".join(ElementTree.parse(out).getroot().itertext())
    elif suffix == ".png":
        assert len(np.unique(Image.open(out))) > 100
    elif suffix == ".pdf":
        assert out.read_bytes().startswith(b"%PDF")
    else:
        close(float(read_csv(out)[-1]["value"]), cnn.forward(cnn.x[:1])[0][0, 0, 0, 4])

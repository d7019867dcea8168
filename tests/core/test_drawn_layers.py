"""The templates that draw a layer from its parts compute what torch's own layer does."""

import pytest
import torch
from torch import nn
from torch.func import functional_call

from layerloom.project import layout
from layerloom.training.network import build_network
from layerloom.workflows.templates import load_template


def assert_same(ours, theirs, inputs, model):
    """In value, and in the gradients of the inputs and of every weight that has one."""
    direction, wrt = torch.randn_like(ours), [inputs, *model.parameters()]
    found, expected = (
        [each, *torch.autograd.grad(each, wrt, direction, materialize_grads=True)]
        for each in (ours, theirs)
    )
    torch.testing.assert_close(found, expected)


def stacked(name, *layers):
    return torch.cat([getattr(each, name) for each in layers])


def recurrent(kind, rows, weights, biases, hidden_bias=None):
    state = {
        "weight_ih_l0": weights[:, :28],
        "weight_hh_l0": weights[:, 28:],
        "bias_ih_l0": biases,
        "bias_hh_l0": torch.zeros_like(biases) if hidden_bias is None else hidden_bias,
    }
    return functional_call(kind(28, 128, batch_first=True).double(), state, rows)[1]


@pytest.fixture
def rows():
    return torch.randn(3, 28, 28, dtype=torch.float64, requires_grad=True)


def test_the_drawn_lstm(rows):
    cell = build_network(load_template("lstm-from-gates")).module.double().cell
    gates = cell.to_write, cell.to_forget, cell.to_candidate, cell.to_show
    h, c = recurrent(nn.LSTM, rows, stacked("weight", *gates), stacked("bias", *gates))
    assert_same(torch.stack(cell(rows)), torch.cat([h, c]), rows, cell)


def test_the_drawn_gru(rows):
    cell = build_network(load_template("gru-from-gates")).module.double().cell
    candidate = torch.cat([cell.from_input.weight, cell.from_state.weight], 1)
    weights = torch.cat([cell.to_reset.weight, cell.to_keep.weight, candidate])
    biases = stacked("bias", cell.to_reset, cell.to_keep, cell.from_input)
    hidden_bias = torch.cat([torch.zeros(256), cell.from_state.bias])
    assert_same(cell(rows), recurrent(nn.GRU, rows, weights, biases, hidden_bias)[0], rows, cell)


def test_the_drawn_attention(rows):
    network = build_network(load_template("attention-from-parts"))
    model = network.module.double()
    heads = model.head1, model.head2
    parts = [getattr(head, name) for name in ("query", "key", "value") for head in heads]
    state = {
        "in_proj_weight": stacked("weight", *parts),
        "in_proj_bias": stacked("bias", *parts),
        "out_proj.weight": model.mix.weight,
        "out_proj.bias": model.mix.bias,
    }
    ours = network.tap([rows[:, None]])["mix"]
    x = network.tap([rows[:, None]])["positions"]
    theirs = functional_call(nn.MultiheadAttention(32, 2, batch_first=True), state, (x, x, x))[0]
    assert_same(ours, theirs, rows, model)


def test_a_u_net_is_tidied_into_a_u():
    nodes = layout.tidy(load_template("unet").graph).by_id()
    way = [nodes[each] for each in ("image", "down1", "down2", "bottom", "up2", "up1", "output")]
    assert [node.y // 112 for node in way] == [0, 0, 1, 2, 1, 0, 0]
    assert sorted(way, key=lambda node: node.x) == way

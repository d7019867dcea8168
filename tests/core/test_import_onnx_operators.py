"""Single ONNX operators, in each of their modes, against ONNX Runtime."""

import warnings

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from onnx import helper

from tests.core.test_import import imported, trained
from tests.core.tutorial_models import SHAPES

RANDOM = np.random.default_rng(0)


def save(operator, shape, constants=(), opset=19, **attributes):
    """The operator, with these constants after its input. None leaves one out."""
    names = ["" if each is None else f"c{n}" for n, each in enumerate(constants)]
    pairs = zip(constants, names, strict=True)
    stored = [onnx.numpy_helper.from_array(np.array(c), name) for c, name in pairs if name]
    source, nodes = "x", []
    if len(shape) == 4:  # A network needs something to learn.
        source, nodes = "a", [helper.make_node("Conv", ["x", "k"], ["a"])]
        kernel = RANDOM.normal(0, 0.4, (shape[1], shape[1], 1, 1)).astype("f4")
        stored.append(onnx.numpy_helper.from_array(kernel, "k"))
    nodes.append(helper.make_node(operator, [source, *names], ["y"], name="it", **attributes))
    x, y = (helper.make_tensor_value_info(n, 1, s) for n, s in (("x", shape), ("y", None)))
    graph, opsets = (
        helper.make_graph(nodes, "g", [x], [y], stored),
        [helper.make_opsetid("", opset)],
    )
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=9), "m.onnx")


def assert_same(cli, shape, batch_axis=0):
    cli("import", "m.onnx", "p.layerloom", "--task=regress")
    x = torch.randn(4, *shape)
    session = onnxruntime.InferenceSession("m.onnx")
    (expected,) = session.run(None, {"x": x.movedim(0, batch_axis).contiguous().numpy()})
    expected = np.moveaxis(expected, 2 * batch_axis, 0)
    found = imported().predict(x).detach().reshape(expected.shape)
    np.testing.assert_allclose(found, expected, atol=2e-5)


def to_size(**attributes):
    return "Resize", [None, None, [11, 5]], {"axes": [2, 3], **attributes}


def places(mode):
    return {"coordinate_transformation_mode": mode}


WINDOW = {"kernel_shape": [3, 3], "strides": [2, 2]}
ON_IMAGES = [
    ("AveragePool", [], WINDOW | {"ceil_mode": 1}),
    ("AveragePool", [], WINDOW | {"auto_pad": "SAME_UPPER"}),
    ("AveragePool", [], WINDOW | {"auto_pad": "SAME_LOWER"}),
    ("AveragePool", [], WINDOW | {"pads": [0, 1, 2, 1], "count_include_pad": 1}),
    ("AveragePool", [], WINDOW | {"pads": [1, 1, 1, 1]}),
    ("AveragePool", [], WINDOW | {"dilations": [2, 2]}),
    ("AveragePool", [], WINDOW | {"dilations": [2, 2], "pads": [1, 0, 1, 1], "ceil_mode": 1}),
    ("Selu", [], {}),
    ("Selu", [], {"alpha": 2.0, "gamma": 3.0}),
    ("DepthToSpace", [], {"blocksize": 2}),
    ("DepthToSpace", [], {"blocksize": 2, "mode": "CRD"}),
    ("SpaceToDepth", [], {"blocksize": 2}),
    ("Resize", [None, np.float32([1, 1, 2, 2])], {}),
    ("Resize", [None, np.float32([1, 1, 2, 2])], {"mode": "linear", **places("asymmetric")}),
    ("Resize", [None, np.float32([1, 1, 0.5, 0.5])], {}),
    to_size(nearest_mode="floor", **places("asymmetric")),
    to_size(nearest_mode="round_prefer_ceil"),
    to_size(nearest_mode="round_prefer_ceil", **places("align_corners")),
    to_size(mode="linear", **places("pytorch_half_pixel")),
    to_size(mode="linear", **places("align_corners")),
    to_size(mode="linear", **places("asymmetric")),
    to_size(mode="cubic"),
    to_size(mode="cubic", **places("align_corners")),
]


@pytest.mark.parametrize(("operator", "constants", "attributes"), ON_IMAGES)
def test_an_operator_on_images(cli, operator, constants, attributes):
    save(operator, ["N", 8, 8, 6], constants, **attributes)
    assert_same(cli, (8, 8, 6))


def weights(operator, directions=1):
    rows = 4 * {"LSTM": 4, "GRU": 3, "RNN": 1}[operator]
    shapes = (rows, 3), (rows, 4), (2 * rows,)
    return [RANDOM.normal(0, 0.4, (directions, *each)).astype("f4") for each in shapes]


@pytest.mark.parametrize(
    ("operator", "attributes"),
    [
        ("LSTM", {}),
        ("LSTM", {"direction": "bidirectional"}),
        ("GRU", {"linear_before_reset": 1}),
        ("RNN", {"activations": ["Relu"]}),
    ],
)
def test_a_recurrent_operator_with_its_steps_first(cli, operator, attributes):
    directions = 1 + ("direction" in attributes)
    save(operator, [5, "N", 3], weights(operator, directions), hidden_size=4, **attributes)
    assert_same(cli, (5, 3), batch_axis=1)


@pytest.mark.parametrize("name", ["RowReader", "Sentiment", "Forecaster"])
def test_a_recurrent_model_from_another_exporter(cli, name):
    model, shape = trained(name), SHAPES[name][0]
    x = torch.randint(5, (4, *shape)) if name == "Sentiment" else torch.randn(4, *shape)
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(model, (x[:1],), "m.onnx", dynamo=False)
    cli("import", "m.onnx", "p.layerloom", "--task=regress")
    torch.testing.assert_close(imported()(x).flatten(), model(x).flatten(), atol=1e-5, rtol=1e-4)


@pytest.mark.parametrize(
    ("operator", "shape", "constants", "attributes", "cause"),
    [
        ("GRU", [5, "N", 3], weights("GRU"), {"hidden_size": 4}, "resets its state before"),
        (
            "RNN",
            [5, "N", 3],
            weights("RNN"),
            {"hidden_size": 4, "direction": "reverse"},
            "backwards",
        ),
        ("Resize", ["N", 2, 8, 6], *to_size(mode="cubic", cubic_coeff_a=-0.5)[1:], "cubic curve"),
    ],
)
def test_a_mode_that_no_layer_has_is_named(cli, operator, shape, constants, attributes, cause):
    save(operator, shape, constants, **attributes)
    said = cli("import", "m.onnx", "p.layerloom", status=1).err
    assert f"{operator} 'it': it " in said and cause in said and "has no layer" not in said

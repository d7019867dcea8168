"""Attention, loops and shuffles in plain code come in as the layers that they are."""

import warnings
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file, save_file
from torch import nn

from layerloom.analysis.analyse import analyse
from layerloom.analysis.places import every_place
from layerloom.storage.project_file import load_project
from tests.core import written_models
from tests.core.test_import import imported, write_script

MODELS = written_models.__file__


def samples(model, shape):
    tables = [each for each in model.modules() if isinstance(each, nn.Embedding)]
    return torch.randint(11, (5, *shape)) if tables else torch.randn(5, *shape)


def assert_same(model, x):
    expected = model(x)
    expected = expected[0] if isinstance(expected, tuple) else expected
    expected = expected if x.is_floating_point() else expected.mT
    torch.testing.assert_close(
        imported()(x).reshape(expected.shape), expected, atol=1e-5, rtol=1e-4
    )


def bring_in(cli, call, shape, *options):
    torch.manual_seed(1)
    model = eval(call, vars(written_models)).eval()
    save_file(model.state_dict(), "w.safetensors")
    size = ",".join(map(str, shape))
    words = f"{MODELS}:{call}", "p.layerloom", "--weights=w.safetensors", f"--input-shape={size}"
    cli("import", *words, *options)
    return model


def analysis():
    return analyse(load_project(Path("p.layerloom"))).require_clean()


def layer_types():
    return [place.step.node.type for place in every_place(analysis())]


def count(model):
    return sum(each.numel() for each in model.parameters())


@pytest.mark.parametrize(
    ("call", "shape", "layers"),
    [
        ("Writer()", (7,), {"attention": 2, "learned_positions": 1}),
        ("Writer(bias=False, fused=True)", (7,), {"attention": 2}),
        ("Writer(Heads)", (7,), {"dot_product_attention": 4}),
        ("Interleaved()", (5, 6), {"attention": 1, "output": 1}),
    ],
)
def test_written_attention_is_attention_of_any_length(cli, call, shape, layers):
    model = bring_in(cli, call, shape)
    assert {key: layer_types().count(key) for key in layers} == layers
    assert analysis().parameters == count(model)
    for steps in (shape[0], 12):
        assert_same(model, samples(model, (steps, *shape[1:])))


def test_a_written_padding_mask_is_followed(cli):
    model = bring_in(cli, "Padded()", (7,))
    assert layer_types().count("attention") == 1
    tokens = torch.tensor([[3, 1, 4, 1, 5], [9, 2, 0, 0, 0]])
    torch.testing.assert_close(imported()(tokens), model(tokens))


def test_a_random_choice_in_training_does_not_become_a_constant(cli):
    said = cli("import", f"{MODELS}:Skipping", "p.layerloom").err
    assert "random choices" in said and layer_types().count("scale") == 1


def test_attention_is_also_recognised_in_an_onnx_file(cli):
    model = written_models.Writer().eval()
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(model, (samples(model, (7,))[:1],), "m.onnx", dynamo=False)
    cli("import", "m.onnx", "p.layerloom")
    assert layer_types().count("attention") == 2
    assert_same(model, samples(model, (7,)))


@pytest.mark.parametrize("call", ["Writer(last=True)", "Writer(Heads)"])
def test_a_written_language_model_learns_to_continue_a_text(cli, tmp_path, call):
    (tmp_path / "text.txt").write_text("the cat sat on the mat. " * 200, encoding="utf-8")
    bring_in(cli, call, (7,), "--data", "text.txt")
    assert cli("check", "p.layerloom", "--json").json["problems"] == []
    trained = cli("train", "p.layerloom", "--epochs", 40, "--learning-rate", 0.02, "--json")
    assert trained.json["metrics"]["test"]["accuracy"] > 0.5  # The commonest character is 25%.


def test_a_buffer_stays_a_constant_through_training(cli):
    model = bring_in(cli, "Windowed()", (5, 6))
    assert_same(model, samples(model, (5, 6)))
    assert analysis().parameters == count(model) and "fixed_offset" in layer_types()
    module, stored = imported(), load_file("p-imported.safetensors")
    assert count(module) == count(model)
    assert torch.equal(module.fixed_offset1.values, stored["fixed_offset1.values"])


@pytest.mark.parametrize(
    ("call", "shape", "loops"),
    [
        ("Stepped('LSTM')", (5, 6), 1),
        ("Stepped('GRU')", (5, 6), 1),
        ("Stepped('RNN')", (5, 6), 1),
        ("OwnCell()", (5, 6), 1),
        ("Speller()", (7,), 1),
        ("Unrolling()", (5, 6), 2),
        ("Stacked()", (7,), 1),
        ("Stepped('GRU', backwards=True)", (5, 6), 0),
    ],
)
def test_a_cell_that_is_stepped_becomes_a_loop(cli, call, shape, loops):
    model = bring_in(cli, call, shape)
    assert sum(each.is_loop for each in load_project(Path("p.layerloom")).blocks.values()) == loops
    assert analysis().parameters == count(model)
    assert_same(model, samples(model, shape))
    if loops and call != "Stacked()":  # Its input is a flat list, whose length is fixed.
        assert_same(model, samples(model, (9, *shape[1:])))


def test_shuffles_are_layers_however_they_are_written(cli):
    model = bring_in(cli, "Shuffled()", (3, 6, 8))
    assert_same(model, samples(model, (3, 6, 8)))
    assert [layer_types().count(each) for each in ("pixel_shuffle", "channel_shuffle")] == [2, 3]


@pytest.mark.parametrize(
    "layer",
    [
        "nn.AvgPool2d(3, 2, ceil_mode=True)",
        "nn.AvgPool2d(3, 2, 1, ceil_mode=True, count_include_pad=False)",
        "nn.AvgPool2d(3, 2, (0, 1), ceil_mode=True)",
        "nn.AvgPool2d((1, 3), 1, (0, 1), count_include_pad=False)",
        "nn.MaxPool2d(2, 1, 1, dilation=2)",
        "nn.MaxPool2d(3, 2, (1, 0))",
        "nn.Conv2d(2, 2, 3, padding=(2, 0))",
        "nn.ZeroPad2d((0, 1, 2, 3))",
        "nn.Upsample((11, 5))",
        "nn.Upsample((11, 5), mode='nearest-exact')",
        "nn.Upsample((11, 5), mode='bilinear', align_corners=True)",
        "nn.Upsample(scale_factor=2, mode='bicubic')",
        "nn.ELU(0.3)",
        "nn.CELU(2)",
    ],
)
def test_a_layer_with_unusual_settings(cli, tmp_path, layer):
    write_script(tmp_path / "m.py", f"model = nn.Sequential(nn.Conv2d(2, 2, 1), {layer})")
    model = nn.Sequential(nn.Conv2d(2, 2, 1), eval(layer))
    save_file(model.state_dict(), "w.safetensors")
    words = "--weights=w.safetensors", "--input-shape=2,8,6", "--task=regress"
    cli("import", "m.py:model", "p.layerloom", *words)
    x = torch.randn(4, 2, 8, 6)
    torch.testing.assert_close(imported().predict(x), model(x), atol=1e-5, rtol=1e-4)


@pytest.mark.parametrize("with_init", [True, False])
def test_a_file_in_a_package_imports_the_rest_of_it(cli, tmp_path, with_init):
    files = {
        "code/sizes.py": "WIDTH = 5",
        "code/nets/parts.py": "from ..sizes import WIDTH\nclass Body(nn.Linear): pass",
        "code/nets/net.py": """
            from . import parts
            from .. import sizes
            from .parts import WIDTH
            model = nn.Sequential(parts.Body(4, WIDTH), nn.Tanh(), nn.Linear(sizes.WIDTH, 2))
            """,
    }
    files |= {"code/__init__.py": "", "code/nets/__init__.py": "import absent"} if with_init else {}
    (tmp_path / "code/nets").mkdir(parents=True)
    for name, text in files.items():
        write_script(tmp_path / name, text)
    cli("import", "code/nets/net.py:model", "p.layerloom")
    assert analysis().parameters == 5 * 5 + 6 * 2


def test_a_package_is_also_found_by_its_own_name(cli, tmp_path):
    (tmp_path / "zoo/nets").mkdir(parents=True)
    write_script(tmp_path / "zoo/__init__.py", "from .parts import make")
    write_script(tmp_path / "zoo/parts.py", "make = lambda: nn.Linear(4, 3)")
    script = "import zoo.parts\nfrom zoo import make\nmodel = nn.Sequential(make())"
    write_script(tmp_path / "zoo/nets/net.py", script)
    cli("import", "zoo/nets/net.py:model", "p.layerloom")
    assert analysis().parameters == 15


REFUSED = """
class Often(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(4, 4), *(nn.Softshrink() for _ in range(9)))

    def forward(self, x):
        return self.layers(x).cumsum(1)

class Filling(Often):
    def forward(self, x):
        result = torch.zeros(len(x), 2, 4)
        result[:, 0] = self.layers[0](x)
        return result

class Halving(Often):
    def forward(self, x):
        x = self.layers[0](x)
        x[:, :2].mul_(2)
        return x + 1

class Drifting(Often):
    def forward(self, x):
        return self.layers[0](x) + torch.rand(4)

class Mistyped(Often):
    def forward(self, x):
        return self.layer(x)
"""


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("Often", "has no layer here"),
        ("Filling", "line 15: it writes results into a part of a tensor"),
        ("Halving", "changes a part of a tensor in place"),
        ("Drifting", "change from call to call"),
        ("Mistyped", "no attribute 'layer'"),
    ],
)
def test_a_refusal_gives_the_true_reason_once(cli, tmp_path, name, cause):
    write_script(tmp_path / "m.py", REFUSED)
    said = cli("import", f"m.py:{name}", "p.layerloom", status=1).err
    assert said.count(cause) == 1 and len(said) < 400

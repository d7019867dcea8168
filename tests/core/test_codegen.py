import ast
import subprocess
import sys
from random import Random

import torch
from hypothesis import example, given, settings
from hypothesis import strategies as st

from layerloom.analysis.analyse import analyse
from layerloom.codegen.generate import generate
from layerloom.codegen.names import RESERVED
from layerloom.project import edits
from layerloom.project.schema import DataField
from layerloom.training.network import build_network
from layerloom.workflows.templates import TEMPLATES, load_template
from tests.core.random_graphs import random_network
from tests.helpers import chain, linear, sketch

HOSTILE = [
    "class",
    "2nd layer",
    "größe",
    'a"\nimport os',
    "forward",
    "training",
    "x",
    "F",
    "",
    "ﬁ",
    "__x",
    "{0}",
]


def source_of(project):
    return generate(analyse(project), project.title)


def test_lenet_reads_as_a_person_would_write_it():
    text = source_of(load_template("lenet5")).text
    assert "class LeNet5(nn.Module):" in text
    assert "self.conv1 = nn.Conv2d(1, 6, kernel_size=5, padding=2)\n" in text
    assert "x = self.pool1(F.relu(self.conv1(x)))  # 6 x 14 x 14\n" in text


def test_generated_code_is_clean_under_ruff(tmp_path):
    projects = [*map(load_template, TEMPLATES), *(random_network(Random(n)) for n in range(30))]
    for index, project in enumerate(projects):
        (tmp_path / f"model{index}.py").write_text(source_of(project).text, encoding="utf-8")
    command = [sys.executable, "-m", "ruff", "check", "--isolated", "--select", "E4,E7,F,I,B,UP,W"]
    result = subprocess.run([*command, tmp_path], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout


def test_each_node_knows_its_lines():
    source = source_of(load_template("lenet5"))
    lines = source.text.splitlines()
    assert [("self.conv2" in lines[number]) for number in source.lines["conv2"]] == [True, True]


def test_no_attribute_of_a_module_can_be_taken_as_a_name():
    assert {
        name for name in dir(torch.nn.Module()) if name.islower() and name[0] != "_"
    } <= RESERVED


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from(HOSTILE) | st.text(max_size=8), min_size=7, max_size=7))
@example(["class"] * 7)
@example(["a", "a_mean", "a_std", "A", "a", "tensor", "a"])
def test_names_never_change_what_the_model_computes(names):
    plain = chain(sketch((4,)), linear(5), "relu", linear())
    target = DataField(name=names[6] or "y", role="target", classes=("a", "b", "c"))
    schema = plain.data_schema.replace(fields=(plain.data_schema.fields[0], target))
    renamed = plain.replace(title=names[5], data_schema=schema)
    for node, name in zip(plain.graph.nodes, names, strict=False):
        renamed = edits.rename(renamed, node.id, name)
    network = build_network(renamed)
    x = torch.randn(2, 4)
    assert torch.equal(network.module.predict(x), build_network(plain).module.predict(x))
    assert network.module.loss(network.module(x), torch.tensor([0, 1])).isfinite()
    assert len(ast.parse(network.source.text).body) == 4  # three imports and the class


def test_classes_and_values_are_named_by_their_role():
    googlenet, vae = (
        build_network(load_template(name)).source.text for name in ("googlenet", "vae")
    )
    assert "class ConvUnitKernel1(" in googlenet and "ConvUnit2" not in googlenet
    assert "return output, auxiliary1, auxiliary2" in googlenet
    assert "self.sample1(mean, log_var)" in vae


def test_auxiliary_heads_share_a_target_and_are_skipped_when_predicting():
    model = build_network(load_template("googlenet")).module.eval()
    images, labels = torch.rand(2, 1, 28, 28), torch.tensor([3, 7])
    main, *others = raw = model(images)
    losses = [torch.nn.functional.cross_entropy(each, labels) for each in (main, *others)]
    torch.testing.assert_close(model.loss(*raw, labels), losses[0] + 0.3 * sum(losses[1:]))
    model.side1 = model.side2 = None
    torch.testing.assert_close(model.predict(images), main.softmax(1))

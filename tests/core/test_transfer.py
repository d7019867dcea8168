"""Pretrained networks, frozen parts, and starting from another run."""

import shutil

import pytest
import torch
import torch.nn.functional as F
from safetensors.torch import load_file, save_file

from layerloom.analysis.analyse import analyse
from layerloom.analysis.grouping import group
from layerloom.data.pretrained import locate_weights
from layerloom.project import edits
from layerloom.project.document import Project
from layerloom.runtime.base.errors import UserError
from layerloom.runtime.model.calling import read_weights
from layerloom.storage.project_file import load_project, save_project
from layerloom.training import frozen_layers
from layerloom.training.network import Network, build_network
from layerloom.workflows.pretrained import pretrained_network
from tests.helpers import (
    chain,
    conv,
    data_at,
    linear,
    run_without_layerloom,
    sketch,
    train,
    with_recipe,
)  # fmt: skip


def resnet_features(weights, pixels):
    """A ResNet up to its pooling, written out over the names in timm's and torchvision's files."""

    def normed(x, conv, norm, stride=1):
        kernel = weights[f"{conv}.weight"]
        parts = (weights[f"{norm}.{n}"] for n in ("running_mean", "running_var", "weight", "bias"))
        return F.batch_norm(F.conv2d(x, kernel, None, stride, kernel.shape[-1] // 2), *parts)

    mean, deviation = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]
    x = F.max_pool2d(normed((pixels / 255 - mean) / deviation, "conv1", "bn1", 2).relu(), 3, 2, 1)
    for unit in sorted({name[:8] for name in weights if name.startswith("layer")}):
        stride = 2 if unit.endswith(".0") and unit != "layer1.0" else 1
        strides, y = (1, stride, 1) if f"{unit}.conv3.weight" in weights else (stride, 1), x
        for n, each in enumerate(strides, 1):
            y = normed(y.relu() if n > 1 else y, f"{unit}.conv{n}", f"{unit}.bn{n}", each)
        if f"{unit}.downsample.0.weight" in weights:
            x = normed(x, f"{unit}.downsample.0", f"{unit}.downsample.1", stride)
        x = (x + y).relu()
    return x.mean((2, 3))


def hub_weights(name):
    try:
        return locate_weights(pretrained_network(name).start_from)
    except UserError as error:
        pytest.skip(str(error))


@pytest.mark.parametrize(("name", "count"), [("resnet18", 11_176_512), ("resnet50", 23_508_032)])
def test_a_pretrained_resnet_gives_the_originals_features(name, count):
    weights = load_file(hub_weights(name))
    network = build_network(pretrained_network(name))
    assert network.start.fresh == ["head"]
    assert network.analysis.parameters - network.analysis.steps["head"].plan.parameters == count
    pixels = torch.rand(2, 3, 64, 48) * 255
    network.module.train()
    found = network.tap([pixels])
    torch.testing.assert_close(
        found["pool"], resnet_features(weights, pixels), atol=1e-4, rtol=1e-3
    )
    assert found["layer2/1/conv1"].shape == (2, 128, 8, 6), "maps inside the blocks can be watched"


def test_a_small_photo_folder_gets_a_pretrained_network(cli, tmp_path, photos):
    hub_weights("dinov2")
    assert "Pretrained DINOv2" in cli("new", "p.layerloom", "--data", photos).out
    project = load_project(tmp_path / "p.layerloom")
    assert project.data_schema.fields[0].shape == (3, 224, 224)
    assert [step.node.name for step in analyse(project).network if step.learns] == ["head"]


def test_a_local_file_serves_in_place_of_the_hub(cli, photos, request):
    weights = load_file(hub_weights("resnet18"))
    request.getfixturevalue("hub").status = 403
    torch.save(weights, "mine.pth")
    words = "p.layerloom", "--weights", "mine.pth", "--input-shape", "3,32,32"
    assert "is not a resnet50" in cli("import", "resnet50", *words, status=1).err
    cli("import", "timm/resnet18.a1_in1k", *words, "--data", photos)
    cli("train", "p.layerloom", "--out", "run", "--epochs", 2)
    kept = load_file("run/weights.safetensors")
    for ours, theirs in (
        ("stem.bn1", "bn1"),
        ("stage4.unit1.shortcut_bn", "layer4.0.downsample.1"),
    ):
        for part in ("weight", "running_mean", "running_var"):
            assert torch.equal(kept[f"{ours}.{part}"], weights[f"{theirs}.{part}"])


def on_pictures(pictures, *layers):
    project = chain(sketch((1, 28, 28)), *layers, "flatten", "dropout", linear())
    return with_recipe(project.replace(data=data_at(pictures)), epochs=3, batch_size=16)


FRONT = conv(3, stride=2, frozen=True), ("batch_norm", {"frozen": True}), "relu", "max_pool"


def test_a_frozen_front_runs_once_for_each_sample_and_changes_nothing(
    tmp_path, pictures, monkeypatch
):
    seen, tap = [], Network.tap
    monkeypatch.setattr(Network, "tap", lambda self, x: seen.append(len(x[0])) or tap(self, x))
    project = on_pictures(pictures, *FRONT, conv(2), "batch_norm")
    once = load_file(train(project, tmp_path / "once").weights_path)
    assert sum(seen) == 120
    monkeypatch.setattr(frozen_layers, "_MOST_VALUES", 0)
    always = load_file(train(project, tmp_path / "always").weights_path)
    # A bias before batch norm has no gradient but rounding, which Adam blows up.
    del (
        once["conv2.bias"],
        always["conv2.bias"],
        once["norm2.running_mean"],
        always["norm2.running_mean"],
    )
    torch.testing.assert_close(once, always, atol=1e-3, rtol=0)
    assert torch.equal(once["norm1.running_mean"], torch.zeros(3))
    assert torch.equal(once["conv1.weight"], build_network(project).module.conv1.weight)


def test_frozen_features_are_kept_on_disk_until_what_they_come_from_changes(
    tmp_path, pictures, monkeypatch
):
    seen, tap = [], Network.tap
    monkeypatch.setattr(Network, "tap", lambda self, x: seen.append(len(x[0])) or tap(self, x))
    monkeypatch.setattr(frozen_layers, "_LEAST_CACHED_WORK", 0)
    monkeypatch.setenv("LAYERLOOM_CACHE", str(tmp_path / "cache"))

    def trained(project):
        seen.clear()
        run = train(project, tmp_path / f"run{len(list(tmp_path.iterdir()))}")
        return sum(seen), load_file(run.weights_path)

    project = on_pictures(pictures, *FRONT, conv(2))
    (first, weights), (again, same) = trained(project), trained(project)
    assert (first, again) == (120, 0)
    torch.testing.assert_close(same, weights, atol=0, rtol=0)
    assert trained(on_pictures(pictures, *FRONT, conv(4)))[0] == 0, "another head"
    assert trained(with_recipe(project, seed=1))[0] == 120, "other weights"
    assert trained(on_pictures(pictures, *FRONT[:2], "tanh", FRONT[3], conv(2)))[0] == 120
    inverted = project.data.replace(images=project.data.images.changed(intensity="logarithm"))
    assert trained(project.replace(data=inverted))[0] == 120
    for file in (tmp_path / "cache").rglob("*.sqlite"):
        file.write_bytes(b"damaged")
    torch.testing.assert_close(trained(project)[1], weights, atol=0, rtol=0)


@pytest.mark.parametrize("noise", ["dropout", "gaussian_noise", "augmentation"])
def test_nothing_is_kept_after_something_random(tmp_path, pictures, monkeypatch, noise):
    project = on_pictures(pictures, *[noise] * (noise != "augmentation"), *FRONT)
    if noise == "augmentation":
        flips = project.data.augmentation.changed(flip="both")
        project = project.replace(data=project.data.replace(augmentation=flips))
    usual = load_file(train(project, tmp_path / "usual").weights_path)
    monkeypatch.setattr(frozen_layers, "_MOST_VALUES", 0)
    torch.testing.assert_close(usual, load_file(train(project, tmp_path / "plain").weights_path))


def test_a_classifier_starts_from_an_autoencoders_encoder(cli, tmp_path, pictures):
    encoder = "flatten", linear(12), "relu", linear(6), "tanh"
    copying = chain(
        sketch((1, 28, 28)), *encoder, linear(), "reshape", ("output", {"target": "image"})
    )
    save_project(copying.replace(data=data_at(pictures)), tmp_path / "a.layerloom")
    cli("train", "a.layerloom", "--out", "a", "--epochs", 1)
    project = chain(sketch((1, 28, 28)), *encoder, linear()).replace(data=data_at(pictures))
    project = edits.rename(
        edits.set_settings(project, "linear1", {"frozen": True}), "linear1", "first"
    )
    project = edits.set_settings(project, "linear2", {"frozen": True})
    project = group(project, analyse(project), ["linear2", "tanh1"])[0]
    save_project(project, tmp_path / "c.layerloom")
    said = cli("train", "c.layerloom", "--out", "c", "--epochs", 2, "--start-from", "a").out
    assert "2 layers started from the given weights, and 'linear3' from random ones" in said
    before, after = load_file("a/weights.safetensors"), load_file("c/weights.safetensors")
    assert torch.equal(after["first.weight"], before["linear1.weight"])
    assert torch.equal(after["block1.linear2.weight"], before["linear2.weight"])

    cli("export", "c", "--format", "python", "--out", "out")
    run_without_layerloom(tmp_path / "out", "train.py", pictures, "--device", "cpu")
    torch.testing.assert_close(load_file("out/retrained.safetensors"), after, atol=1e-3, rtol=0)

    save_project(on_pictures(pictures, conv(2)), tmp_path / "other.layerloom")
    assert "No layer" in cli("train", "other.layerloom", "--start-from", "a", status=1).err
    (tmp_path / "a").rename(tmp_path / "moved")
    assert "are missing" in cli("train", "c.layerloom", "--start-from", "a", status=1).err
    cli("predict", "c", pictures, "--out", "still.csv")


@pytest.mark.parametrize("start", ["first", "first/weights.safetensors", "loose.safetensors"])
def test_a_pack_holds_the_first_weights(cli, tmp_path, plants_csv, start):
    project = chain(sketch((6,)), linear(4), "relu", linear()).replace(data=data_at(plants_csv))
    project = with_recipe(edits.rename(project, "linear1", "renamed"), epochs=1)
    weights = read_weights(train(project, tmp_path / "first").weights_path)  # not left mapped
    save_file({k.replace("renamed", "linear1"): v for k, v in weights.items()}, "loose.safetensors")
    save_project(project.replace(start_from=str(tmp_path / start)), tmp_path / "p.layerloom")
    cli("pack", "p.layerloom", "--out", "handout.zip")
    shutil.rmtree("first")
    (tmp_path / "loose.safetensors").unlink()
    for command in ("check", "pack"):
        assert "first weights are missing" in cli(command, "p.layerloom", status=1).err
    cli("unpack", "handout.zip")
    network = build_network(load_project(tmp_path / "handout/p.layerloom"))
    assert torch.equal(network.module.renamed.weight, weights["renamed.weight"])


@pytest.mark.parametrize("size", [(56, 56), (70, 45)])
def test_dinov2_gives_the_features_that_transformers_does(tmp_path, size):
    from transformers import Dinov2Config, Dinov2Model

    Dinov2Config(hidden_size=384, num_attention_heads=6, image_size=518).save_pretrained(tmp_path)
    shutil.copyfile(hub_weights("dinov2"), tmp_path / "model.safetensors")
    original = Dinov2Model.from_pretrained(tmp_path).eval()
    project = pretrained_network("facebook/dinov2-small")
    image = project.data_schema.fields[0].replace(shape=(3, *size))
    network = build_network(project.replace(data_schema=project.data_schema.with_field(image)))
    pixels = torch.rand(2, 3, *size) * 255
    mean, deviation = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]
    with torch.no_grad():
        expected = original((pixels / 255 - mean) / deviation).last_hidden_state
        torch.testing.assert_close(network.tap([pixels])["norm"], expected, atol=1e-4, rtol=0)
    assert network.start.fresh == ["head"]


def test_fine_tuning_moves_pretrained_layers_at_a_lower_rate(cli, tmp_path, pictures):
    layers = conv(4), "relu", "flatten", linear()
    first = with_recipe(chain(Project(data=data_at(pictures)), *layers), epochs=1)
    save_project(first, tmp_path / "first.layerloom")
    cli("train", "first.layerloom", "--out", "pretrained")
    assert "frozen" in cli("fine-tune", "pretrained", status=1).err
    frozen = edits.set_settings(first, first.graph.nodes[1].id, {"frozen": True})
    save_project(frozen.replace(start_from=str(tmp_path / "pretrained")), tmp_path / "p.layerloom")
    cli("train", "p.layerloom", "--out", "head")
    cli("fine-tune", "head", "--out", "tuned", "--epochs", 1)
    before, after = (load_file(f"{each}/weights.safetensors") for each in ("head", "tuned"))
    front, head = (
        (after[name] - before[name]).abs().max() for name in ("conv1.weight", "linear1.weight")
    )
    assert 0 < front < head / 20

"""Pretrained ResNets as ordinary projects. Their nodes' ids are the names in the weights file."""

from typing import Any

from layerloom.data.pretrained import PRETRAINED
from layerloom.project.document import Project
from layerloom.project.graph import BLOCK_PREFIX, Block, Graph, Node
from layerloom.project.layout import tidy
from layerloom.project.recipe import Recipe
from layerloom.project.schema import DataField, Schema
from layerloom.workflows.drawing import chain, node, wires_along, with_ends

SIDE = 224
_DEPTHS = {"resnet18": (2, 2, 2, 2), "resnet50": (3, 4, 6, 3)}
_RECIPE = Recipe(epochs=30, batch_size=32, learning_rate=0.02)


def resnet(name: str) -> Project:
    unit = "Bottleneck" if name == "resnet50" else "Residual"
    first = f"Resizing {unit.lower()}"
    blocks = {"Stem": _stem(), unit: _unit(unit, resizes=False), first: _unit(unit, resizes=True)}
    stages = []
    for number, depth in enumerate(_DEPTHS[name], 1):
        sizes: dict[str, Any] = {"channels": 32 * 2**number}
        sizes |= {"wide": 128 * 2**number} if unit == "Bottleneck" else {}
        units = [node(str(n), BLOCK_PREFIX + unit, f"unit{n + 1}", **sizes) for n in range(depth)]
        if number > 1 or unit == "Bottleneck":
            units[0] = node("0", BLOCK_PREFIX + first, "unit1", **sizes, stride=min(number, 2))
        blocks[f"Stage {number}"] = Block(graph=chain(*with_ends(units)))
        stages.append(
            node(f"layer{number}", f"{BLOCK_PREFIX}Stage {number}", f"stage{number}", frozen=True)
        )
    graph = chain(
        node("image", "input", scaling="imagenet"),
        node("stem", f"{BLOCK_PREFIX}Stem", frozen=True),
        *stages,
        node("pool", "global_pool"),
        node("dropout", "dropout"),
        node("head", "linear", units="auto"),
        node("output", "output"),
    )
    image = DataField(name="image", role="input", shape=(3, SIDE, SIDE))
    return Project(
        title=PRETRAINED[name].title,
        description="Trained on ImageNet and frozen, with a new head that learns your classes.",
        data_schema=Schema().with_field(image),
        recipe=_RECIPE,
        start_from=PRETRAINED[name].start_from,
        graph=graph,
        blocks=blocks,
    )


def _stem() -> Block:
    nodes = [
        *_convolution("conv1", "bn1", channels=64, kernel=7, stride=2),
        node("relu1", "relu"),
        node("pool1", "max_pool", size=3, stride=2, padding=1),
    ]
    return Block(description="Quarters the image and finds edges.", graph=chain(*with_ends(nodes)))


def _unit(kind: str, *, resizes: bool) -> Block:
    stride: dict[str, Any] = {"stride": "$stride"} if resizes else {}
    settings, usual = {"channels": 64}, {"channels": "$channels"}
    convolutions: list[dict[str, Any]] = [usual | stride, usual]
    if kind == "Bottleneck":
        settings["wide"] = 256
        convolutions = [{**usual, "kernel": 1}, usual | stride, {"channels": "$wide", "kernel": 1}]
    nodes = []
    for n, each in enumerate(convolutions, 1):
        nodes += [*_convolution(f"conv{n}", f"bn{n}", **each), node(f"relu{n}", "relu")]
    nodes.insert(-1, add := node("add1", "add"))
    entry, *nodes = with_ends(nodes)
    shortcut = []
    if resizes:
        settings["stride"] = 2
        size = {"channels": convolutions[-1]["channels"], "kernel": 1}
        found = _convolution("downsample.0", "downsample.1", **size, **stride)
        shortcut = [found[0].replace(name="shortcut"), found[1].replace(name="shortcut_bn")]
    wires = (*wires_along(entry, *nodes), *wires_along(entry, *shortcut, add))
    graph = tidy(Graph(nodes=(entry, *nodes, *shortcut), wires=wires))
    return Block(description="Adds a learned change to its input.", settings=settings, graph=graph)


def _convolution(id: str, norm: str, **settings: Any) -> list[Node]:
    return [node(id, "conv", bias=False, **settings), node(norm, "batch_norm")]

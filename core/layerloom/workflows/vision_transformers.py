"""DINOv2, a pretrained vision transformer, as ordinary blocks."""

from layerloom.data.pretrained import PRETRAINED
from layerloom.project.document import Project
from layerloom.project.graph import BLOCK_PREFIX, Block, Graph
from layerloom.project.layout import tidy
from layerloom.project.recipe import Recipe
from layerloom.project.schema import DataField, Schema
from layerloom.workflows.drawing import chain, node, wires_along, with_ends

PATCH, SIDE = 14, 224
_WIDTH, _HEADS, _STAGES, _LAYERS_IN_STAGE, _EPSILON = 384, 6, 4, 3, 1e-6
_EMBEDDING, _STAGE, _LAYER = "Patch embedding", "Stage", "Transformer layer"


def dinov2(name: str) -> Project:
    """The head reads the class token and the mean of all tokens."""
    stages = (node(f"stage{n + 1}", BLOCK_PREFIX + _STAGE, frozen=True) for n in range(_STAGES))
    nodes = [
        node("image", "input", scaling="imagenet"),
        node("embedding", BLOCK_PREFIX + _EMBEDDING, frozen=True),
        *stages,
        norm := node("norm", "layer_norm", epsilon=_EPSILON, frozen=True),
        node("class_token", "pick_step", step="first"),
        features := node("features", "concatenate"),
        node("dropout", "dropout"),
        node("head", "linear", units="auto", weights_start="zeros"),
        node("output", "output"),
    ]
    pool = node("pool", "global_pool")
    wires = wires_along(*nodes) + wires_along(norm, pool, features)
    layers = [node(f"layer{n + 1}", BLOCK_PREFIX + _LAYER) for n in range(_LAYERS_IN_STAGE)]
    image = DataField(name="image", role="input", shape=(3, SIDE, SIDE))
    return Project(
        title=PRETRAINED[name].title,
        description="Trained on many photos and frozen, with a new head that learns your classes.",
        data_schema=Schema().with_field(image),
        recipe=Recipe(epochs=30, batch_size=32, learning_rate=0.002),
        start_from=PRETRAINED[name].start_from,
        graph=tidy(Graph(nodes=(*nodes, pool), wires=wires)),
        blocks={
            _EMBEDDING: _embedding(),
            _STAGE: Block(graph=chain(*with_ends(layers))),
            _LAYER: _layer(),
        },
    )


def _embedding() -> Block:
    nodes = [
        node("project", "conv", channels=_WIDTH, kernel=PATCH, stride=PATCH, padding=0),
        node("grid_places", "offset", "places", each="value"),
        node("patches", "patches", size=1),
        node("class_token", "tokens"),
    ]
    description = "Makes each square of 14 pixels a step that knows its place, after a class token."
    return Block(description=description, graph=chain(*with_ends(nodes)))


def _layer() -> Block:
    nodes = with_ends(
        [
            node("norm1", "layer_norm", epsilon=_EPSILON),
            node("attention", "attention", heads=_HEADS),
            node("gain1", "gain"),
            first_sum := node("add1", "add"),
            node("norm2", "layer_norm", epsilon=_EPSILON),
            node("widen", "linear", units=4 * _WIDTH),
            node("gelu", "gelu"),
            node("narrow", "linear", units=_WIDTH),
            node("gain2", "gain"),
            second_sum := node("add2", "add"),
        ]
    )
    wires = wires_along(*nodes) + wires_along(nodes[0], first_sum, second_sum)
    description = "Each patch gathers from the others, and a small network then works on each."
    return Block(description=description, graph=tidy(Graph(nodes=tuple(nodes), wires=wires)))

"""A pretrained text encoder as ordinary blocks."""

import math
from collections.abc import Sequence
from pathlib import Path

from layerloom.data.kinds.text.networks import HEAD, HEAD_RECIPE
from layerloom.data.kinds.text.pretrained import EncoderFolder, Sizes
from layerloom.data.pretrained import PRETRAINED, WEIGHTS, locate_weights, short_name
from layerloom.data.suggestions import Part
from layerloom.project import edits
from layerloom.project.document import HUB, Project
from layerloom.project.graph import BLOCK_PREFIX, Block, Graph, Wire
from layerloom.project.layout import tidy
from layerloom.project.recipe import Recipe
from layerloom.project.schema import DataField, Schema
from layerloom.runtime.base.errors import UserError
from layerloom.runtime.kinds.pieces.encoders import SHIFT
from layerloom.workflows.branches import add_chain
from layerloom.workflows.drawing import chain, node, wires_along, with_ends

ENCODER, _LAYER = "Text encoder", "Encoder layer"
ENCODER_ID = "encoder"  # which the names of its weights begin with


def encoder_named(name: str) -> str:
    """As a project stores it: its name on the hub, or the whole path of its folder."""
    encoders = [short for short, each in PRETRAINED.items() if each.family == "bert"]
    if (short := short_name(name)) in encoders:
        return PRETRAINED[short].start_from
    if not Path(name).is_dir():
        raise UserError(f"The text encoder {name!r} is no folder, nor {' or '.join(encoders)}.")
    return str(Path(name).resolve())


def weights_of(encoder: str) -> str:
    """What a project starts from."""
    return encoder if encoder.startswith(HUB) else str(locate_weights(f"{Path(encoder, WEIGHTS)}"))


def text_classifier(name: str) -> Project:
    return encoder_network(name, HEAD, HEAD_RECIPE)


def encoder_network(
    name: str, head: Sequence[Part], recipe: Recipe, layers_kept: float = 1
) -> Project:
    """Frozen but for the head."""
    encoder = encoder_named(name)
    sizes, short = EncoderFolder.of(encoder).sizes(), short_name(encoder)
    text = DataField(
        name="text",
        role="input",
        shape=(min(64, sizes.max_position_embeddings),),
        layout="steps",
        vocabulary=sizes.vocab_size + SHIFT,
        padded=True,
    )
    project = Project(
        title=PRETRAINED[short].title if short else f"Pretrained {Path(encoder).name}",
        description="Trained on a great many texts and frozen, with a new head for your target.",
        data_schema=Schema(fields=(text, Schema().fields[1])),
        recipe=recipe,
        start_from=weights_of(encoder),
        graph=chain(node("text", "input"), node(ENCODER_ID, BLOCK_PREFIX + ENCODER, frozen=True)),
        blocks={
            ENCODER: _encoder(sizes, math.ceil(layers_kept * sizes.num_hidden_layers)),
            _LAYER: _layer(sizes),
        },
    )
    project, added = add_chain(project, head, 0, 0)
    project = edits.rename(project, added[-1].id, "output")
    project = edits.connect(project, Wire(source=ENCODER_ID, target=added[0].id))
    return project.replace(graph=tidy(project.graph))


def _encoder(sizes: Sizes, layers: int) -> Block:
    nodes = [
        # Most of the weights are here, and fine-tuning would meet few of them but pay for all.
        node("pieces", "embedding", features=sizes.hidden_size, frozen=True),
        node("places", "learned_positions", most=sizes.max_position_embeddings),
        node("norm", "layer_norm", epsilon=sizes.layer_norm_eps),
        *(node(f"layer{n + 1}", BLOCK_PREFIX + _LAYER) for n in range(layers)),
    ]
    description = "Gives each piece of a text features that say what it means there."
    return Block(description=description, graph=chain(*with_ends(nodes)))


def _layer(sizes: Sizes) -> Block:
    nodes = with_ends(
        [
            node("attention", "attention", heads=sizes.num_attention_heads),
            first_sum := node("add1", "add"),
            between := node("norm1", "layer_norm", epsilon=sizes.layer_norm_eps),
            node("widen", "linear", units=sizes.intermediate_size),
            node("gelu", "gelu"),
            node("narrow", "linear", units=sizes.hidden_size),
            second_sum := node("add2", "add"),
            node("norm2", "layer_norm", epsilon=sizes.layer_norm_eps),
        ]
    )
    wires = (
        wires_along(*nodes) + wires_along(nodes[0], first_sum) + wires_along(between, second_sum)
    )
    description = "Each piece gathers from the others, and a small network then works on each."
    return Block(description=description, graph=tidy(Graph(nodes=tuple(nodes), wires=wires)))

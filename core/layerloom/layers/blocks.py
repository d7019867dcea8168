"""A project's blocks as layers, and the two nodes that stand for a block's ends inside it."""

from collections import ChainMap
from collections.abc import Mapping
from functools import cache
from typing import Any, ClassVar

from pydantic import create_model

from layerloom.layers import LAYERS
from layerloom.layers.base import Family, Layer, Plan, Site
from layerloom.layers.weights import Learned
from layerloom.project.document import Project
from layerloom.project.settings import setting

PREFIX = "block:"
ENTRY, EXIT = "block_input", "block_output"
MAX_REPEAT = 256


class Entry(Layer):
    """Analysis gives it the type that arrives at the block."""

    title = "Block input"
    stem = "x"
    inputs = ()


class Exit(Layer):
    title = "Block output"
    stem = "result"
    outputs = ()
    arrangement = "any"
    skips_padding = True

    def plan(self, site: Site) -> Plan:
        return Plan(site.input)


class BlockUse(Learned):
    """Analysis plans it, from the block's own graph."""

    family = Family.BLOCK
    formula = "y = block(… block(x))"
    arrangement = "any"
    skips_padding = True
    takes_tokens = True
    block_name: ClassVar[str]
    exposed: ClassVar[tuple[str, ...]]

    repeat: int = setting(
        1, "How many follow each other, each with its own weights.", high=MAX_REPEAT
    )
    shares: str = setting(
        "", "Use the weights of another use of this block.", label="Weights", kind="twin"
    )

    def values(self) -> dict[str, int]:
        return {name: getattr(self, name) for name in self.exposed}


def layers_of(project: Project) -> Mapping[str, type[Layer]]:
    """The registry, and the project's own blocks."""
    blocks: dict[str, type[Layer]] = {
        PREFIX + name: _block_layer(name, block.description, tuple(block.settings.items()))
        for name, block in project.blocks.items()
    }
    return ChainMap(blocks, LAYERS)


@cache
def _block_layer(
    name: str, description: str, exposed: tuple[tuple[str, int], ...]
) -> type[BlockUse]:
    usable = {key: value for key, value in exposed if not _is_taken(key)}
    fields: dict[str, Any] = {
        key: (int, setting(default, "A setting that this block exposes.", low=0))
        for key, default in usable.items()
    }
    layer = create_model("Block", __base__=BlockUse, __doc__=description or name, **fields)
    layer.key, layer.title, layer.block_name = PREFIX + name, name, name
    layer.stem, layer.exposed = name.lower().replace(" ", "_"), tuple(usable)
    return layer


def _is_taken(name: str) -> bool:
    own = (*BlockUse.model_fields, *BlockUse.__class_vars__)
    return name in own or hasattr(BlockUse, name) or name.startswith("model_")

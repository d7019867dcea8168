"""A project's blocks as layers, and the two nodes that stand for a block's ends inside it."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, ClassVar

from pydantic import create_model

from layerloom.layers import LAYERS
from layerloom.layers.base import Family, Layer, Plan, Site
from layerloom.layers.weights import Learned
from layerloom.project.document import Project
from layerloom.project.graph import BLOCK_PREFIX, ENTRY, EXIT
from layerloom.project.settings import setting

MAX_REPEAT = 256
_UNDESCRIBED = "Several layers that act as one."
_MOST = 1_000_000


class Entry(Layer):
    """What arrives at a use of this block starts here."""

    title = "Block input"
    family = Family.TERMINAL
    formula = ""
    stem = "x"
    inputs = ()


class Exit(Layer):
    """What is wired into this is what a use of the block gives."""

    title = "Block output"
    family = Family.TERMINAL
    formula = ""
    keeps_width = True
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

    def values(self) -> dict[str, float]:
        return {name: getattr(self, name) for name in self.exposed}


def layers_of(project: Project) -> Mapping[str, type[Layer]]:
    """The registry, and the project's own blocks."""
    blocks: dict[str, type[Layer]] = {
        BLOCK_PREFIX + name: _block_layer(name, block.description, **block.settings)
        for name, block in project.blocks.items()
    }
    return LAYERS | blocks


def specs_of(project: Project, *, inside: bool) -> Mapping[str, type[Layer]]:
    """Every type that a node can have, at the top or inside a block."""
    return {**layers_of(project), ENTRY: Entry, EXIT: Exit} if inside else layers_of(project)


@lru_cache(maxsize=None, typed=True)
def _block_layer(name: str, description: str, /, **exposed: float) -> type[BlockUse]:
    usable = {key: value for key, value in exposed.items() if not is_taken(key)}
    fields: dict[str, Any] = {
        key: (
            type(default),
            setting(
                default,
                "A setting that this block exposes.",
                low=-_MOST * isinstance(default, float),
                high=_MOST,
            ),
        )
        for key, default in usable.items()
    }
    layer = create_model("Block", __base__=BlockUse, __doc__=description or _UNDESCRIBED, **fields)
    layer.key, layer.title, layer.block_name = BLOCK_PREFIX + name, name, name
    layer.stem, layer.exposed = (
        re.sub(r"\W+", "_", name.lower()).rstrip("_0123456789") or "block",
        tuple(usable),
    )
    return layer


def is_taken(name: str) -> bool:
    own = (*BlockUse.model_fields, *BlockUse.__class_vars__)
    return name in own or hasattr(BlockUse, name) or name.startswith("model_")

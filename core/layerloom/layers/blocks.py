"""A project's blocks as layers."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, ClassVar, Literal, NamedTuple, cast

from pydantic import create_model

from layerloom.layers import LAYERS
from layerloom.layers.base import Family, Layer, Port
from layerloom.layers.block_ends import Entry, Exit
from layerloom.layers.faults import Change, Remedy
from layerloom.layers.weights import Learned
from layerloom.project.document import Project
from layerloom.project.graph import BLOCK_PREFIX, ENTRY, EXIT, Block
from layerloom.project.settings import setting

MAX_REPEAT = 256
INNER_PENALTY = "inner_penalty"  # the variable for what a block gives after its outputs
_UNDESCRIBED = "Several layers that act as one."
_UNDESCRIBED_LOOP = "Layers that run once for each step, with the same weights."
_MOST = 1_000_000


class BlockUse(Learned):
    """Analysis plans it, from the block's own graph."""

    family = Family.BLOCK
    formula = "y = block(… block(x))"
    skips_padding = True
    takes_tokens = True
    block_name: ClassVar[str]
    exposed: ClassVar[tuple[str, ...]]
    entry_ids: ClassVar[dict[str, str]]  # by port, the node inside that stands for it
    exit_ids: ClassVar[dict[str, str]]

    repeat: int = setting(
        1,
        "How many follow each other, each with its own weights. The output feeds the next one's "
        "first input.",
        high=MAX_REPEAT,
    )
    shares: str = setting(
        "", "Use the weights of another use of this block.", label="Weights", kind="twin"
    )

    @property
    def handed_down(self) -> dict[str, Any]:
        """The settings that it gives to every layer with weights inside it."""
        slowed = {"rate_share": self.rate_share} if self.rate_share != 1 else {}
        return {"frozen": True} if self.frozen else slowed

    def values(self) -> dict[str, float]:
        return {name: getattr(self, name) for name in self.exposed}


class LoopUse(BlockUse):
    formula = "for each step: state = block(x[t], state)"
    walked: ClassVar[tuple[str, ...]]  # the ids of its inputs that read each step
    states: ClassVar[tuple[str, ...]]

    steps: int = setting(10, "How many times it runs, with the same weights.", high=10_000)
    gives: Literal["last step", "every step"] = setting(
        "last step", "The outputs of its last step, or a sequence of them all."
    )

    def against_looking_ahead(self) -> Remedy | None:
        sums_up = self.walked and self.gives == "last step"
        return Change("Give every step", {"gives": "every step"}) if sums_up else None


class _Ends(NamedTuple):
    """What a block's layer must know of its graph."""

    inputs: tuple[tuple[str, str], ...]  # each node's id and the name of its port
    outputs: tuple[tuple[str, str], ...]
    walked: tuple[str, ...]
    states: tuple[str, ...]
    is_loop: bool

    @classmethod
    def of(cls, block: Block) -> "_Ends":
        inputs, outputs = (tuple(block.ports(end).items()) for end in (ENTRY, EXIT))
        if not block.is_loop:
            return cls(inputs, outputs, (), (), is_loop=False)
        return cls(inputs, outputs, block.reading("each step"), block.reading("a state"), True)


def layers_of(project: Project) -> Mapping[str, type[Layer]]:
    """The registry, and the project's own blocks."""
    blocks: dict[str, type[Layer]] = {
        BLOCK_PREFIX + name: _block_layer(
            name, block.description, _Ends.of(block), **block.settings
        )
        for name, block in project.blocks.items()
    }
    return LAYERS | blocks


def specs_of(project: Project, *, inside: bool) -> Mapping[str, type[Layer]]:
    """Every type that a node can have, at the top or inside a block."""
    return {**layers_of(project), ENTRY: Entry, EXIT: Exit} if inside else layers_of(project)


@lru_cache(maxsize=None, typed=True)
def _block_layer(name: str, description: str, ends: _Ends, /, **exposed: float) -> type[BlockUse]:
    usable = {key: value for key, value in exposed.items() if not is_taken(key)}
    if ends.is_loop:  # A whole number exposed as `steps` takes the place of the Loop's own.
        usable = {k: v for k, v in usable.items() if not _clashes_with_loop(k, v)}
    fields: dict[str, Any] = {
        key: (
            type(default),
            setting(
                default,
                "A setting that this block exposes.",
                low=-_MOST if isinstance(default, float) else 0,
                high=_MOST,
            ),
        )
        for key, default in usable.items()
    }
    base, usual = (LoopUse, _UNDESCRIBED_LOOP) if ends.is_loop else (BlockUse, _UNDESCRIBED)
    doc = description or usual
    layer = cast(type[BlockUse], create_model("Block", __base__=base, __doc__=doc, **fields))
    layer.inputs = tuple(Port(port, optional=i in ends.states) for i, port in ends.inputs)
    layer.outputs = tuple(Port(port) for _, port in ends.outputs)
    layer.entry_ids = {port: node_id for node_id, port in ends.inputs}
    layer.exit_ids = {port: node_id for node_id, port in ends.outputs}
    if issubclass(layer, LoopUse):
        layer.walked, layer.states = ends.walked, ends.states
    layer.key, layer.title, layer.block_name = BLOCK_PREFIX + name, name, name
    layer.stem, layer.exposed = (
        re.sub(r"\W+", "_", name.lower()).rstrip("_0123456789") or "block",
        tuple(usable),
    )
    return layer


def _clashes_with_loop(name: str, default: float) -> bool:
    return name in ("gives", "walked", "states") or (name == "steps" and isinstance(default, float))


def is_taken(name: str) -> bool:
    own = (*BlockUse.model_fields, *BlockUse.__class_vars__)
    return name in own or hasattr(BlockUse, name) or name.startswith("model_")

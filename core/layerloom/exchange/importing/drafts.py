"""Nodes in the making, and how a traced tensor relates to the wire that carries its values."""

import builtins
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor

from layerloom.analysis.ports import arrange
from layerloom.exchange.importing.recording import BATCH, Call
from layerloom.layers import LAYERS
from layerloom.layers.base import Incoming, Layer, Site
from layerloom.layers.block_ends import Entry, Exit
from layerloom.layers.faults import Fault
from layerloom.layers.tensor_type import TensorType
from layerloom.project.graph import ENTRY, EXIT
from layerloom.project.schema import Schema
from layerloom.runtime.base.errors import UserError

ACROSS_SAMPLES = "works across the samples of a batch"
_ENDS: dict[str, type[Layer]] = {ENTRY: Entry, EXIT: Exit}


class Unsupported(Exception):
    """Its message continues "it ..."."""


@dataclass(eq=False)
class Draft:
    type: str
    settings: dict[str, Any]
    sources: list["Draft"]
    gives: TensorType
    calls: tuple[Call, ...] = ()
    tensors: dict[str, Tensor] = field(default_factory=dict)
    name: str = ""
    batch: int = BATCH  # the number of samples that were traced
    inside: list["Draft"] = field(default_factory=list)  # of a block, from its entries to its exits
    shares: "Draft | None" = None
    exits: dict[int, "Draft"] = field(default_factory=dict)  # by the number of a source block
    passed_as: dict[Call, str] = field(default_factory=dict)  # the argument that it is to each call
    next_from: "Draft | None" = None  # of a Loop's state, the exit that becomes it

    @property
    def layer(self) -> builtins.type[Layer]:
        return _ENDS.get(self.type) or LAYERS[self.type]

    @property
    def sockets(self) -> list["Socket"]:
        return [(source, self.exits.get(number)) for number, source in enumerate(self.sources)]

    def take_from(self, sockets: list["Socket"]) -> None:
        self.sources = [source for source, _ in sockets]
        self.exits = {number: exit for number, (_, exit) in enumerate(sockets) if exit}


Socket = tuple[Draft, Draft | None]  # a source and, if it is a block, the exit that is meant


@dataclass(frozen=True, eq=False)
class Value:
    """A traced tensor. `index` has its shape, and says where on the wire each element is.

    Views only rearrange the index. Nodes for them are added once a layer needs a certain layout,
    and often none is needed. An element that no wire carries is -1.
    """

    draft: Draft
    index: Tensor

    @classmethod
    def of(cls, draft: Draft) -> "Value":
        shape = draft.batch, *draft.gives.shape
        return cls(draft, torch.arange(draft.batch * draft.gives.size).view(shape))

    def viewed(self, index: Tensor) -> "Value":
        return Value(self.draft, index)


class Builder:
    def __init__(self, batch: int) -> None:
        self.batch = batch
        self.drafts: list[Draft] = []
        self.calls: tuple[Call, ...] = ()
        self.shape: tuple[int, ...] = ()  # of the result of the operation in hand
        self.masks_padding = False

    def add(
        self, type: str, *sources: Draft, tensors: dict[str, Any] | None = None, **settings: Any
    ) -> Draft:
        weights = {name: each for name, each in (tensors or {}).items() if each is not None}
        if not all(isinstance(each, Tensor) for each in weights.values()):
            raise Unsupported("takes its weights from another layer's result")
        if weights and not any(each.requires_grad for each in weights.values()):
            settings["frozen"] = True
        try:
            layer = LAYERS[type].checked(settings)
            given = [Incoming(each.gives, each.name or each.type, layer) for each in sources]
            inputs, _ = arrange(layer, given, Schema())
            gives = layer.planned(Site(inputs, None, Schema(), BATCH)).output
        except Fault as fault:
            raise Unsupported(str(fault).rstrip(".")) from fault
        except UserError as error:
            raise Unsupported(f"has a setting out of range: {error}") from error
        return self.place(Draft(type, settings, list(sources), gives, self.calls, weights))

    def place(self, draft: Draft) -> Draft:
        draft.batch = self.batch
        self.drafts.append(draft)
        return draft

    def adapter(self, type: str, source: Draft, **settings: Any) -> Draft:
        """A node that only rearranges. It belongs to no layer, and serves any that needs it."""
        calls = tuple(each for each in self.calls if not each.is_layer)
        for draft in self.drafts[self.drafts.index(source) :]:
            if (draft.type, draft.sources, draft.settings, draft.calls) == (
                (type, [source], settings, calls)
            ):
                return draft
        draft = self.add(type, source, **settings)
        draft.calls = calls
        return draft


def upstream(drafts: list[Draft]) -> set[Draft]:
    found, pending = set(), list(drafts)
    while pending:
        if (draft := pending.pop()) not in found:
            found.add(draft)
            pending += filter(None, [*draft.sources, draft.next_from])
    return found

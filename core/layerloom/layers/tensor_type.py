"""What a wire carries, and how it is laid out for the layer that receives it."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

from layerloom.project.schema import DataField, format_shape

# A grid has its channels first. A wire always shows a sequence as steps × features; as a signal,
# its tensor is stored the other way round, as a convolution left it.
Layout = Literal["grid", "steps", "signal"]
# Channels or features first; steps first; as the wire shows it; as it happens to be stored.
Arrangement = Literal["channels", "steps", "shown", "any"]

_GRID_AXES = {
    1: ("features",),
    2: ("channels", "length"),
    3: ("channels", "height", "width"),
    4: ("channels", "depth", "height", "width"),
}


@dataclass(frozen=True)
class TensorType:
    """One sample's values, or one node's. The batch axis comes before these and is not shown."""

    shape: tuple[int, ...]  # of the tensor
    layout: Layout = "grid"
    vocabulary: int = 0  # if any, the values are token numbers and not float32
    padding: str | None = None  # the field whose mask travels with it; the length is then a limit
    per_node: bool = False  # the graph's edges travel with it
    members: bool = False  # its steps are the members of an ensemble
    raw_kind: str = "numbers"  # in what an Output needs: or the logits of "classes" or "labels"
    leading: int = 0  # steps put in front of a padded field's own, which its mask lacks
    per_edge: bool = False  # it is `per_node`, but has a row for each edge

    @classmethod
    def of(cls, field: DataField) -> "TensorType":
        return cls(
            field.shape,
            "steps" if field.layout == "steps" else "grid",
            field.vocabulary,
            (field.steps_of or field.name) if field.padded else None,
            field.layout in ("nodes", "edges"),
            per_edge=field.layout == "edges",
        )

    @property
    def is_sequence(self) -> bool:
        return self.layout != "grid"

    @property
    def shown(self) -> tuple[int, ...]:
        """The shape on the wire."""
        return self.shape[::-1] if self.layout == "signal" else self.shape

    @property
    def axes(self) -> tuple[str, ...]:
        """The name of the width, then of each spatial size."""
        return ("features", "length") if self.is_sequence else _GRID_AXES[len(self.shape)]

    @property
    def width(self) -> int:
        """The number of features or channels."""
        return self.shape[-1 if self.layout == "steps" else 0]

    @property
    def width_axis(self) -> int:
        """Which axis of a batch has the features or channels."""
        return 2 if self.layout == "steps" and len(self.shape) == 2 else 1

    @property
    def spatial(self) -> tuple[int, ...]:
        return self.shape[:1] if self.layout == "steps" else self.shape[1:]

    @property
    def copies(self) -> int:
        """How many sets of weights a layer needs for it: one for each member."""
        return self.spatial[0] if self.members else 1

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def with_width(self, width: int) -> "TensorType":
        return self._resized(width, self.spatial)

    def over_same_rows(self, *shape: int) -> "TensorType":
        """Plain values for each of its samples, nodes or edges."""
        return TensorType(shape, per_node=self.per_node, per_edge=self.per_edge)

    def with_spatial(self, spatial: tuple[int, ...]) -> "TensorType":
        return self._resized(self.width, spatial)

    def arranged(self, arrangement: Arrangement) -> tuple["TensorType", str]:
        """This as a layer needs it, and the source to append to its variable for that."""
        if arrangement == "shown":
            arrangement = "steps" if self.is_sequence else "channels"
        is_steps = self.layout == "steps"
        if arrangement == "any" or is_steps == (arrangement == "steps") or self.vocabulary:
            return self, ""
        if len(self.shape) == 2:
            layout: Layout = "signal" if is_steps else "steps"
            return replace(self, shape=self.shape[::-1], layout=layout), ".transpose(1, 2)"
        if len(self.shape) == 3:  # An image's rows are its steps.
            channels, height, width = self.shape
            rows = replace(self, shape=(height, channels * width), layout="steps")
            return rows, ".transpose(1, 2).flatten(2)"
        return self, ""

    def adapter_to(self, other: "TensorType") -> str | None:
        """If one is steps × features and one channels × length, the layer that turns this one."""
        if self.is_sequence == other.is_sequence or not len(self.shape) == len(other.shape) == 2:
            return None
        return "as_sequence" if other.is_sequence else "as_channels"

    def _resized(self, width: int, spatial: tuple[int, ...]) -> "TensorType":
        shape = (*spatial, width) if self.layout == "steps" else (width, *spatial)
        companions = self.vocabulary, self.padding, self.per_node, self.members
        return TensorType(
            shape, self.layout, *companions, leading=self.leading, per_edge=self.per_edge
        )

    def __str__(self) -> str:
        sizes = list(map(str, self.shown))
        if self.padding:
            sizes[0] = f"≤{sizes[0]}"
        rows = ["edges" if self.per_edge else "nodes"] if self.per_node else []
        return format_shape(rows + sizes) + (" tokens" if self.vocabulary else "")


def companions(types: Iterable[TensorType]) -> tuple[list[str], bool]:
    """The fields whose masks travel with these wires, and whether a graph's edges do."""
    types = list(types)
    texts = dict.fromkeys(each.padding for each in types if each.padding)
    return list(texts), any(each.per_node for each in types)

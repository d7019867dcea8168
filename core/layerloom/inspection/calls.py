"""What a node's own module is called with, which may differ from what its wire carries."""

from collections.abc import Sequence
from typing import Any

from torch import Tensor, nn

from layerloom.analysis.places import Place
from layerloom.inspection.probed_network import ProbedNetwork


def call_of(
    probed: ProbedNetwork, place: Place, kind: type[nn.Module], inputs: Sequence[Tensor]
) -> tuple[nn.Module, tuple[Any, ...], dict[str, Any]]:
    """The node's first module of this kind, and its arguments. Other nodes may share it."""
    layer = next(each for each in probed.submodule(place).modules() if isinstance(each, kind))
    calls: list[Any] = []
    own = []

    def keep(value: Tensor) -> Tensor:
        own.append(calls[-1])
        return value

    with layer.register_forward_pre_hook(lambda *call: calls.append(call), with_kwargs=True):
        probed.trace(inputs, {place.path: keep})
    return layer, own[0][1], dict(own[0][2])

"""Save what any node gives for a whole file, such as an encoder's embeddings."""

from dataclasses import replace
from pathlib import Path

from torch import Tensor, nn

from layerloom.analysis.objectives import depends_on_target
from layerloom.analysis.places import Place
from layerloom.inspection.structure import Structure
from layerloom.runtime.base.errors import UserError, listed
from layerloom.runtime.model.predicting import predict_file
from layerloom.training.network import Network


class _UpToNode(nn.Module):
    """The network, answering with one node's values as its wire shows them."""

    def __init__(self, network: Network, place: Place) -> None:
        super().__init__()
        self.model, self._network, self._place = network.module, network, place

    def forward(self, *inputs: Tensor) -> Tensor:
        given = self._place.step.plan.output
        values = self._network.tap(list(inputs))[self._place.path]
        values = values[inputs[-1]] if given.per_node else values
        return values.mT if given.layout == "signal" else values


def save_values(
    network: Network, node: str | None, path: Path, out: Path, force: bool
) -> tuple[str, int, list[str]]:
    """The node's name, the number of rows, and notes on how the input was read."""
    assert network.encoding
    place = _chosen(network, node)
    signature = replace(network.signature, outputs=[], sampler=None)
    model = _UpToNode(network, place)
    return place.name, *predict_file(model, signature, network.encoding, path, out, force=force)


def _chosen(network: Network, name: str | None) -> Place:
    structure = Structure(network.project, network.analysis)
    places = {each.name: each for each in structure.places.values() if each.step.layer.outputs}
    place = structure.code if name is None else places.get(name)
    if place is None:
        start = "Name a node with --node" if name is None else f"There is no node {name!r}"
        raise UserError(f"{start}. The run has {listed(list(places), 30)}.")
    given, outermost = place.step.plan.output, place.path.partition("/")[0].partition("#")[0]
    if depends_on_target(network.analysis.steps, outermost):
        raise UserError(f"{place.name} depends on a Target, which a new file need not have.")
    is_pooled = network.signature.graph == "graphs"
    if given.padding or given.per_edge or (given.per_node and is_pooled):
        raise UserError(
            f"{place.name} gives {given}, which differs in size from one sample to the next. "
            "Choose a node after the pooling."
        )
    return place

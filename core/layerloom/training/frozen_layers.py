"""A frozen front part gives the same values in every epoch, so it runs once for each sample."""

import numpy as np
import torch
from torch import Tensor

from layerloom.analysis.analyse import analyse
from layerloom.analysis.result import Analysis, Step
from layerloom.data.dataset import Dataset
from layerloom.layers.base import Family
from layerloom.layers.terminals import Input
from layerloom.project.document import Project
from layerloom.project.graph import CUSTOM, Node
from layerloom.project.schema import DataField
from layerloom.runtime.kinds.text.tokens import without_padding
from layerloom.runtime.model.calling import Batch, raw_outputs
from layerloom.runtime.model.source import Array
from layerloom.training.network import Network, build_network
from layerloom.training.starting_weights import terminals_by_node

_MOST_VALUES = 2**29
# Multiply-adds in one pass of the front part.
_WORK = {"cpu": 2 * 10**9, "cuda": 10**11, "mps": 2 * 10**10}
_MOST_TOGETHER = 256
_TINY = 1e-30
_KEPT = "\nkept "  # begins a field's name, as no column's can


class FrozenFront:
    def __init__(self, network: Network, dataset: Dataset, ends: list[str], rest: Project) -> None:
        """`rest` has an Input in place of each of the front's `ends`."""
        self._network, self._fields = network, dataset.fields
        self._device = next(network.module.parameters()).device
        with torch.random.fork_rng([]):
            self._rest = build_network(rest, blank=True)
        self._share_weights()
        names = {each.field: each.name for each in network.signature.inputs}
        self._names = [names.get(each.field, each.field) for each in self._rest.signature.inputs]
        count, steps = (
            len(dataset.fields[network.signature.inputs[0].field]),
            network.analysis.steps,
        )
        self._texts = [each.name for each in dataset.schema.fields if each.padded]
        self._groups = self._grouped(count)
        self._group_of = np.empty(count, np.int64)
        for number, rows in enumerate(self._groups):
            self._group_of[rows] = number
        self._known = np.zeros(len(self._groups), bool)
        self._values = {
            end: torch.zeros(count, *steps[end].plan.output.shape, device=self._device)
            for end in ends
        }

    @classmethod
    def of(cls, network: Network, dataset: Dataset) -> "FrozenFront | None":
        analysis, inputs = network.analysis, network.signature.inputs
        if network.signature.phases:
            return None
        front, ends = _front(analysis)
        size = sum(analysis.steps[end].plan.output.size for end in ends)
        has_weights = any(analysis.steps[each].plan.parameters for each in front)
        if not has_weights or size * len(dataset.fields[inputs[0].field]) > _MOST_VALUES:
            return None
        rest = _without(network.project, analysis, front, ends)
        return None if analyse(rest).errors else cls(network, dataset, ends, rest)

    def arguments(self, rows: Array, batch: Batch) -> Batch:
        """The batch for the rest of the network: kept values in place of what led to them."""
        # Always the same samples together, so that rounding cannot depend on who asks first.
        for group in np.unique((groups := self._group_of[rows])[~self._known[groups]]):
            self._compute(self._groups[group])
            self._known[group] = True
        index, signature = torch.from_numpy(rows).to(self._device), self._network.signature
        kept = {_KEPT + end: values[index] for end, values in self._values.items()}
        unread = {each.name for each in signature.inputs} - set(self._names)
        return kept | {name: each for name, each in batch.items() if name not in unread}

    def rest(self, arguments: Batch) -> tuple[Tensor, ...]:
        """The network's raw outputs."""
        self._rest.module.training = self._network.module.training
        return raw_outputs(self._rest.module, [arguments[name] for name in self._names])

    def _grouped(self, count: int) -> list[Array]:
        """Samples to run together. Texts go with those of like length, and need no more padding."""
        shares = np.ones(count)
        if self._texts:
            shares = np.mean([(self._fields[name] != 0).mean(1) for name in self._texts], axis=0)
        order, groups = np.argsort(-shares, kind="stable"), []
        while len(order):
            work = max(1, self._network.analysis.multiply_adds * shares[order[0]])
            size = min(_MOST_TOGETHER, max(1, int(_WORK[self._device.type] // work)))
            groups.append(order[:size])
            order = order[size:]
        return groups

    def _given(self, field: str, rows: Array) -> Tensor:
        values = np.array(self._fields[field][rows])
        values = without_padding(values) if field in self._texts else values
        return torch.from_numpy(values).to(self._device)

    @torch.no_grad()
    def _compute(self, rows: Array) -> None:
        network, was_training = self._network, self._network.module.training
        network.module.eval()
        found = network.tap([self._given(each.field, rows) for each in network.signature.inputs])
        network.module.train(was_training)
        for end, values in self._values.items():
            kept = found[end]
            if padding := network.analysis.steps[end].plan.output.padding:
                # The rest takes a step that is all zeros for padding, so no other may be.
                is_real = self._given(padding, rows)[..., None] != 0
                kept = torch.where(is_real, torch.where(kept == 0, _TINY, kept), 0)
            values[torch.from_numpy(rows).to(self._device), : kept.shape[1]] = kept

    def _share_weights(self) -> None:
        whole, rest = self._network, self._rest
        names, terminals = whole.source.taps().submodules, terminals_by_node(whole.source)
        for node_id, name in rest.source.taps().submodules.items():
            if node_id in rest.analysis.steps:
                setattr(rest.module, name, whole.module.get_submodule(names[node_id]))
        for node_id, terminal in terminals_by_node(rest.source).items():
            for number, name in enumerate(terminal.buffers):
                setattr(
                    rest.module, name, whole.module.get_buffer(terminals[node_id].buffers[number])
                )


class KnownRows(Batch):
    """A batch that is just as the data has it, so that a frozen front need not see it again."""

    def __init__(self, batch: Batch, rows: Array, front: FrozenFront) -> None:
        super().__init__(batch)
        self.rows, self.front = rows, front


def outputs_for(network: Network, batch: Batch) -> tuple[Tensor, ...]:
    if isinstance(batch, KnownRows):
        return batch.front.rest(batch.front.arguments(batch.rows, batch))
    return raw_outputs(network.module, network.signature.inputs_in(batch))


def _front(analysis: Analysis) -> tuple[set[str], list[str]]:
    """The nodes that nothing random or learning precedes, and those of them that feed others."""
    excluded: set[str] = set()
    while True:
        front: set[str] = set()
        for step in analysis.network:
            is_fed = all(wire.source in front for wire in step.wires)
            if (
                is_fed
                and step.layer.outputs
                and _is_constant(step)
                and step.node.id not in excluded
            ):
                front.add(step.node.id)
        others = (step for step in analysis.network if step.node.id not in front)
        ends = dict.fromkeys(w.source for step in others for w in step.wires if w.source in front)
        inputs = {each for each in ends if not analysis.steps[each].wires}
        awkward = {each for each in ends.keys() - inputs if not _can_be_kept(analysis.steps[each])}
        if not awkward:
            return front - inputs, [each for each in ends if each not in inputs]
        excluded |= awkward


def _is_constant(step: Step) -> bool:
    if step.repeats:
        return all(_is_constant(each) for inside in step.repeats for each in inside.network)
    if step.node.type == CUSTOM:
        return step.plan.frozen
    is_regulariser = getattr(step.layer, "family", None) is Family.REGULARISATION
    return not (
        step.learns or is_regulariser or step.layer.is_random or dict(step.layer).get("dropout")
    )


def _can_be_kept(step: Step) -> bool:
    given = step.plan.output
    return not (
        given.leading or given.vocabulary or given.layout == "signal" or step.plan.further_outputs
    )


def _without(project: Project, analysis: Analysis, front: set[str], ends: list[str]) -> Project:
    graph, schema = project.graph, project.data_schema
    gone = front | (graph.by_id().keys() - analysis.used)
    nodes = [node for node in graph.nodes if node.id not in gone]
    for end in ends:
        given, name = analysis.steps[end].plan.output, _KEPT + end
        field = DataField(name=name, role="input", shape=given.shape)
        field = field.replace(padded=bool(given.padding), steps_of=given.padding or "")
        schema = schema.with_field(field.replace(layout=given.layout))
        nodes.append(
            Node(id=end, type=Input.key, name=end, settings={"field": name, "scaling": "none"})
        )
    wires = (wire for step in analysis.network if step.node.id not in front for wire in step.wires)
    return project.replace(
        data_schema=schema, graph=graph.replace(nodes=tuple(nodes), wires=tuple(wires))
    )

"""A frozen front part gives the same values in every epoch, so it runs once for each sample."""

from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from layerloom.analysis.analyse import analyse
from layerloom.analysis.result import Analysis, Step
from layerloom.codegen.blocks import every_step
from layerloom.data.dataset import Dataset
from layerloom.layers.base import Family
from layerloom.layers.terminals import Input
from layerloom.project.document import Project
from layerloom.project.graph import CUSTOM, Node
from layerloom.project.schema import DataField
from layerloom.runs.folder import RunPlan
from layerloom.runtime.kinds.text.tokens import without_padding
from layerloom.runtime.model.batching import batching_for
from layerloom.runtime.model.calling import Batch, raw_outputs
from layerloom.runtime.model.source import Array
from layerloom.training.fast.kernels import multiplying_with
from layerloom.training.feature_cache import FeatureCache, Features
from layerloom.training.network import Network, build_network
from layerloom.training.starting_weights import terminals_by_node

_MOST_VALUES = 2**29
# Multiply-adds in one pass of the front part.
_WORK = {"cpu": 15 * 10**9, "cuda": 10**11, "mps": 2 * 10**10}
_LEAST_CACHED_WORK = 10**7  # for one sample
_MOST_TOGETHER = 256
_TINY = 1e-30
_KEPT = "\nkept "  # begins a field's name, as no column's can


class Cut(NamedTuple):
    """A network in two parts."""

    front: list[Step]
    ends: list[str]  # the nodes of the front that feed the rest
    rest: Project  # with an Input in place of each of those


def cut_at_front(network: Network, dataset: Dataset) -> Cut | None:
    """If it has frozen layers whose values can be kept."""
    analysis, signature = network.analysis, network.signature
    batching = batching_for(signature, dataset.fields)
    if signature.phases or batching.in_patches or not batching.by_rows:
        return None
    front, ends = _front(analysis)
    size = sum(analysis.steps[end].plan.output.size for end in ends)
    has_weights = any(analysis.steps[each].plan.parameters for each in front)
    if not has_weights or size * batching.count > _MOST_VALUES:
        return None
    rest = _without(network.project, analysis, front, ends)
    steps = [step for step in analysis.network if step.node.id in front]
    return None if analyse(rest).errors else Cut(steps, ends, rest)


class FrozenFront:
    def __init__(self, network: Network, dataset: Dataset, cut: Cut, plan: RunPlan) -> None:
        self._network, self._fields, self._cut, self._plan = network, dataset.fields, cut, plan
        self._device, (_, ends, rest) = torch.device(plan.device), cut
        self._work = sum(step.plan.multiply_adds for step in cut.front)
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
        padded = (each for each in dataset.schema.fields if each.padded and each.name in names)
        inputs = {each.steps_of or each.name: names[each.name] for each in padded}
        self._text_of = {end: inputs.get(steps[end].plan.output.padding or "") for end in ends}
        self._groups = self._grouped(count)
        self._group_of = np.empty(count, np.int64)
        for number, rows in enumerate(self._groups):
            self._group_of[rows] = number
        self._known = np.zeros(len(self._groups), bool)
        self._values = {
            end: torch.zeros(count, *steps[end].plan.output.shape, device=self._device)
            for end in ends
        }

    def arguments(self, rows: Array, batch: Batch) -> Batch:
        """The batch for the rest of the network: kept values in place of what led to them."""
        # Always the same samples together, so that rounding cannot depend on who asks first.
        for group in np.unique((groups := self._group_of[rows])[~self._known[groups]]):
            self._compute(self._groups[group])
            self._known[group] = True
        index, signature = torch.from_numpy(rows).to(self._device), self._network.signature
        kept = {}
        for end, values in self._values.items():
            text = self._text_of.get(end)  # whose padding the batch may have lost
            kept[_KEPT + end] = values[index, : batch[text].shape[1]] if text else values[index]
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
            work = max(1, self._work * shares[order[0]])
            size = min(_MOST_TOGETHER, max(1, int(_WORK[self._device.type] // work)))
            groups.append(order[:size])
            order = order[size:]
        return groups

    def _given(self, field: str, rows: Array) -> Tensor:
        values = np.array(self._fields[field][rows])
        values = without_padding(values) if field in self._texts else values
        return torch.from_numpy(values).to(self._device)

    @cached_property
    def _cache(self) -> FeatureCache | None:
        """Not made before it is needed, since a run's weights may be loaded late."""
        network, steps = self._network, list(every_step(self._cut.front))
        if self._work < _LEAST_CACHED_WORK or any(step.node.type == CUSTOM for step in steps):
            return None
        names, module = network.source.taps().submodules, network.module
        owners = (names[step.node.id] for step in self._cut.front if step.node.id in names)
        weights = [e for name in owners for e in module.get_submodule(name).state_dict().values()]
        scaling = [module.get_buffer(n) for each in network.signature.inputs for n in each.buffers]
        steps += [each for each in network.analysis.network if not each.wires]
        drawing = [
            (e.node.id, e.node.settings, e.wires, e.plan.module, e.plan.call, e.plan.definition)
            for e in steps
        ]
        kernels = self._plan.device, self._plan.threads, self._plan.products
        return FeatureCache(repr((drawing, self._cut.ends, kernels)), [*weights, *scaling])

    @torch.no_grad()
    def _tapped(self, inputs: list[Tensor]) -> Features:
        module, was_training = self._network.module, self._network.module.training
        module.eval()
        with multiplying_with(self._plan.products):
            found = self._network.tap(inputs)
        module.train(was_training)
        return {end: found[end] for end in self._cut.ends}

    def _compute(self, rows: Array) -> None:
        network = self._network
        inputs = [self._given(each.field, rows) for each in network.signature.inputs]
        tapped = partial(self._tapped, inputs)
        found = self._cache.of(inputs, tapped) if self._cache else tapped()
        for end, values in self._values.items():
            kept = found[end].to(self._device)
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
            owners = (analysis.steps[owner] for owner, _ in step.sharers)
            if (
                is_fed
                and step.layer.outputs
                and all(map(_is_constant, (step, *owners)))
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

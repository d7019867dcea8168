"""The network under inspection, the samples that probes use, and safe ways to run it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from layerloom.analysis.places import Place
from layerloom.inspection.structure import Structure
from layerloom.inspection.weight_path import WeightPath
from layerloom.layers.tensor_type import TensorType
from layerloom.runtime.base.errors import UserError
from layerloom.runtime.fit.splits import epoch_order
from layerloom.runtime.model.calling import Batch, as_arguments, decoded, raw_outputs
from layerloom.runtime.model.signature import Signature
from layerloom.runtime.model.source import Array
from layerloom.training.session import Session

Change = Callable[[Tensor], Tensor]

# In multiply-adds. Gradients are measured several times a second, and so on fewer samples.
_MEASURING_WORK, _GRADIENT_WORK, _MOST_WORK = 64_000_000, 5_000_000, 4_000_000_000
_VALUE_WORK = 16
_MOST_MEASURED = 64


class ProbedNetwork:
    def __init__(self, session: Session, path: WeightPath | None = None) -> None:
        self.session, self.module, self.dataset = session, session.module, session.dataset
        network = session.network
        self.recipe = network.project.recipe
        self.structure = Structure(network.project, network.analysis)
        self._taps = network.source.taps()
        self.path = path or WeightPath()
        # While training waits, these describe the step that it will take next.
        self.upcoming: Batch | None = None
        self.rate = self.recipe.learning_rate
        self.optimiser_state: list[Tensor] = []
        self.memory: dict[object, Any] = {}  # for what a probe can keep between readings
        self.loop_step: int | None = None  # what `trace` gives of a Loop, if not its last step
        self._latest: Batch = {}  # that `inputs` gave, whose targets `trace` then knows
        self.version = 0  # rises whenever the weights may have changed

    @property
    def signature(self) -> Signature:
        return self.session.network.signature

    @cached_property
    def held_out(self) -> Array:
        """Rows to show, in a fixed shuffled order."""
        splits = self.dataset.splits
        return epoch_order(splits.validation if len(splits.validation) else splits.train, 0, 0)

    @cached_property
    def trained_on(self) -> Batch:
        """A fixed training batch, as large as is cheap."""
        return self._training_batch(_MEASURING_WORK, 8)

    @cached_property
    def for_gradients(self) -> Batch:
        # A drawn loss may compare the samples of a batch with each other.
        return self._training_batch(_GRADIENT_WORK, 16 if self.signature.phases else 3)

    def _training_batch(self, work: int, usual_fewest: int) -> Batch:
        fewest = self.affordable(_MOST_WORK, 2, max(2, self.recipe.batch_for(usual_fewest)))
        count = self.affordable(work, fewest, _MOST_MEASURED)
        return self.session.batch(epoch_order(self.dataset.splits.train, 0, 0)[:count])

    @cached_property
    def _buffers(self) -> list[Tensor]:
        return list(self.module.buffers())

    @cached_property
    def layers(self) -> dict[Place, list[Tensor]]:
        """The weights that each layer learns. Shared ones are listed once."""
        owners = {self._taps.submodules[p.path]: p for p in reversed(self.structure.learning)}
        found = {
            place: [each for each in self.submodule(place).parameters() if each.requires_grad]
            for place in self.structure.learning
            if place in owners.values()
        }
        return {place: list(weights) for place, weights in found.items() if weights}

    def affordable(self, work: int, fewest: int, most: int, until: Place | None = None) -> int:
        """How many samples go through, or as far as a node, in about this many multiply-adds."""
        analysis, places = self.structure.analysis, list(self.structure.places.values())
        cost = analysis.multiply_adds
        if until:
            passed = places[: places.index(until) + 1]
            cost = sum(each.step.plan.multiply_adds for each in passed if each.is_layer)
        # Large images cost memory even where little is multiplied.
        widest = max(step.plan.output.size for step in analysis.network)
        return min(max(work // max(cost, _VALUE_WORK * widest), fewest), most)

    def submodule(self, place: Place) -> nn.Module:
        return self.module.get_submodule(self._taps.submodules[place.path])

    def row(self, sample: int) -> int:
        return sample % len(
            self.dataset.fields[(self.signature.outputs or self.signature.inputs)[0].field]
        )

    def rows(self, sample: int, count: int) -> Array:
        """That sample, then held-out ones that change with it."""
        others = np.roll(self.held_out, -self.row(sample) * count)
        return np.append(self.row(sample), others[others != self.row(sample)][: count - 1])

    def describe(self, sample: int) -> str:
        name = self.dataset.class_name(self.row(sample))
        return f"sample {self.row(sample) + 1:,}" + (f" ({name})" if name else "")

    def length(self, given: TensorType | None, sample: int) -> int:
        """How many of a sequence's steps come before any padding."""
        assert given
        if not given.padding:
            return given.spatial[0]
        return int(np.count_nonzero(self.dataset.fields[given.padding][self.row(sample)]))

    def inputs(self, rows: Sequence[int] | Array) -> list[Tensor]:
        self._latest = self.session.batch(np.asarray(rows))
        return self.signature.inputs_in(self._latest)

    def selected(
        self, path: str | None, among: Sequence[Place], usual: Place | None = None
    ) -> Place:
        """The node at `path` if it is among these, or else the last of them before it."""
        if not among:
            raise UserError("This network has no layer of that kind.")
        if path is None:
            return usual or among[0]
        order = {each: index for index, each in enumerate(self.structure.places)}
        if path not in order:
            raise UserError("The selected node was not part of this run. Train again to see it.")
        earlier = [place for place in among if order[place.path] <= order[path]]
        return earlier[-1] if earlier else among[0]

    def trace(
        self,
        inputs: Sequence[Tensor],
        changes: Mapping[str, Change] | None = None,
        penalties: dict[str, Tensor] | None = None,
        targets: Batch | None = None,
    ) -> dict[str, Tensor]:
        """What each node gives, and what each Output takes. `changes` alters values on the way."""
        values, places = {}, self._taps.places
        if targets is None and self._latest.get(self.signature.arguments[0]) is inputs[0]:
            targets = self._latest

        def tap(index: int, value: Tensor) -> Tensor:
            path = places[index].path
            values[path] = changes[path](value) if changes and path in changes else value
            return values[path]

        def penalty(index: int, value: Tensor) -> None:
            if penalties is not None:  # A Loop gives a term at each step.
                path = places[index].path
                penalties[path] = penalties[path] + value if path in penalties else value

        taps = self.session.network.namespace["taps"]
        hooks = {"_tap": tap, "_penalty": penalty, "_targets": targets or {}, "_at": self.loop_step}
        taps(self.module, *as_arguments(inputs), **hooks)
        return values

    def raw(self, values: Mapping[str, Tensor]) -> list[Tensor]:
        return [values[output.path] for output in self.structure.outputs]

    def predict(self, inputs: Sequence[Tensor]) -> tuple[Tensor, ...]:
        return decoded(self.module, raw_outputs(self.module, inputs))

    def predict_from(self, values: Array) -> Array:
        """The first Output's answer, for a network with one input."""
        return array(self.predict([torch.tensor(values, device=self.session.device)])[0])

    @contextmanager
    def rehearsal(self, *, seeded: bool = True) -> Iterator[None]:
        """Training mode, with the random state and batch-norm statistics put back afterwards."""
        buffers, was_training = self._buffers, self.module.training
        saved = [buffer.clone() for buffer in buffers]
        state = random_state(self.session.device)
        try:
            if seeded:  # so that a reading changes only when the weights do
                _seed(self.session.device)
            self.module.train()
            with torch.enable_grad():
                yield
        finally:
            self.module.train(was_training)
            set_random_state(self.session.device, state)
            for buffer, value in zip(buffers, saved, strict=True):
                buffer.copy_(value)


def random_state(device: torch.device) -> list[Tensor]:
    states = [torch.get_rng_state()]
    if device.type != "cpu":
        states.append(torch.get_device_module(device).get_rng_state(device))
    return states


def set_random_state(device: torch.device, states: list[Tensor]) -> None:
    torch.set_rng_state(states[0])
    if device.type != "cpu":
        torch.get_device_module(device).set_rng_state(states[1], device)


def _seed(device: torch.device) -> None:
    """`torch.manual_seed` would also seed devices whose state is not put back."""
    generator = torch.default_generator if device.type == "cpu" else torch.get_device_module(device)
    generator.manual_seed(0)


def array(values: Tensor) -> Array:
    """A copy, since training goes on changing the weights."""
    return values.detach().to("cpu", copy=True).numpy()


def followed(value: Tensor) -> Tensor:
    """The same value, with its gradient to be had even if nothing before it learns."""
    needs_help = value.is_floating_point() and not value.requires_grad
    return value.detach().requires_grad_() if needs_help else value

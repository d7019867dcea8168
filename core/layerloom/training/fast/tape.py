"""A recording of tensor operations, and which of them a replay needs."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from torch import Tensor

Replay = Callable[[Sequence[Tensor]], tuple[Tensor, ...]]


class Untraceable(Exception):
    """What happens depends on the values, so one call says nothing about the next."""


@dataclass(eq=False)
class Slot:
    """One tensor at one point of the recording. Holding it keeps its memory from being reused."""

    tensor: Tensor
    is_fixed: bool = False  # whether it is the same in every call

    @property
    def memory(self) -> int:
        return self.tensor.untyped_storage().data_ptr()

    @property
    def form(self) -> object:
        return self.tensor.shape, self.tensor.stride(), self.tensor.dtype


@dataclass(frozen=True)
class Size:
    """In place of a number: the length that an argument of the replay has along an axis."""

    slot: Slot
    axis: int


@dataclass(eq=False)
class Call:
    operator: Any
    arguments: list[Any]  # in the operator's own order, with slots in place of tensors
    results: list[Any]
    written: list[Slot]
    is_random: bool
    copied: Slot | None  # what its result is a plain copy of
    reads_values: bool  # whether Python or a shape learns something from its inputs' values
    told: object = None  # the number that Python learnt, if that is all it did

    @property
    def read(self) -> list[Slot]:
        return list(slots_in(self.arguments))

    @property
    def is_fixed(self) -> bool:
        return not self.is_random and all(each.is_fixed for each in self.read)


@dataclass
class Tape:
    calls: list[Call] = field(default_factory=list)
    outside: list[Slot] = field(default_factory=list)  # tensors that it did not make

    def needed(self, results: Sequence[Slot]) -> list[Call]:
        """Without what is the same in every call, and what nothing goes on to use."""
        self._skip_copies(results)
        self._settle_fixed()
        if blocker := next((c for c in self.calls if c.reads_values and not c.is_fixed), None):
            raise Untraceable(f"{blocker.operator} depends on the values")
        wanted, kept = set(results), []
        memories = {each.memory for each in (*results, *self.outside)}
        for call in reversed(self.calls):
            made = list(slots_in(call.results))
            has_effect = call.is_random or any(each.memory in memories for each in call.written)
            varies = not all(each.is_fixed for each in (*made, *call.written))
            if varies and (has_effect or wanted.intersection(made)):
                kept.append(call)
                wanted.update(call.read)
                memories.update(each.memory for each in call.read)
        return kept[::-1]

    def take_conditions(self, arguments: Sequence[Slot]) -> tuple["Tape", dict[Slot, object]]:
        """Take out each number that Python read from the arguments alone.

        A replay holds for arguments that give the same ones. The new tape works those out.
        """
        changed = {each.memory for call in self.calls for each in call.written}
        known, calls, told = set(arguments), [], {}
        for call in list(self.calls):
            read = call.read
            is_known = read and all(e in known and e.memory not in changed for e in read)
            if is_known and call.told is not None:
                told[read[0]] = call.told
                self.calls.remove(call)
            elif is_known and not (call.is_random or call.reads_values):
                known.update(slots_in(call.results))
                calls.append(replace(call))
        return Tape(calls), told

    def _skip_copies(self, results: Sequence[Slot]) -> None:
        """Autograd copies each gradient that something else holds, as a recording does."""
        last_write = {s.memory: n for n, call in enumerate(self.calls) for s in call.written}
        exposed, originals = {each.memory for each in (*results, *self.outside)}, dict[Slot, Slot]()
        for number, call in enumerate(self.calls):
            call.arguments = _substituted(call.arguments, originals)
            if source := call.copied:
                copy, source = call.results[0], originals.get(source, source)
                is_left_alone = all(last_write.get(s.memory, 0) <= number for s in (copy, source))
                if is_left_alone and copy.memory not in exposed and copy.form == source.form:
                    originals[copy] = source

    def _settle_fixed(self) -> None:
        """Memory is not fixed if varying work writes to it, or reads it before a write."""
        varying: set[int] = set()
        while True:
            before, seen = len(varying), set[int]()
            for slot in self.outside:
                slot.is_fixed &= slot.memory not in varying
            for call in self.calls:
                is_fixed = call.is_fixed
                for slot in slots_in(call.results):
                    slot.is_fixed = is_fixed and slot.memory not in varying
                is_fixed &= all(each.is_fixed for each in slots_in(call.results))
                varying.update(s.memory for s in call.written if not is_fixed or s.memory in seen)
                if not is_fixed:
                    seen.update(each.memory for each in call.read)
                    varying.update(each.memory for each in slots_in(call.results) if not call.read)
            if len(varying) == before:
                return


def _substituted(values: list[Any], originals: dict[Slot, Slot]) -> list[Any]:
    return [
        _substituted(each, originals)
        if isinstance(each, list)
        else originals.get(each, each)
        if isinstance(each, Slot)
        else each
        for each in values
    ]


def slots_in(values: Collection[Any]) -> Iterator[Slot]:
    for value in values:
        if isinstance(value, Slot):
            yield value
        elif isinstance(value, Size):
            yield value.slot
        elif isinstance(value, list):
            yield from slots_in(value)

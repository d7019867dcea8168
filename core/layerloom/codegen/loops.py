"""The `for` loop that runs one step of a Loop block again and again."""

from collections.abc import Callable, Mapping, Sequence

from layerloom.analysis.result import Step
from layerloom.codegen.body import INNER, PENALTY
from layerloom.codegen.module import mask_of
from layerloom.codegen.names import Namer
from layerloom.layers.block_ends import Entry, Exit
from layerloom.layers.blocks import LoopUse
from layerloom.project.graph import ENTRY, EXIT

LOOP_NAMES = ("t", "real", "step", "steps", "range", "zip", "enumerate")


class LoopWriter:
    def __init__(self, use: Step, namer: Namer, names: Mapping[str, str]) -> None:
        """`names` has the variable of each Block input and output, by id."""
        assert isinstance(use.layer, LoopUse)
        self._use, self._layer, self._names = use, use.layer, names
        self._claim, analysis = namer.claim, use.repeats[0]
        self._entries = {
            s.node.id: s.layer for s in analysis.ends(ENTRY) if isinstance(s.layer, Entry)
        }
        self._exits = analysis.ends(EXIT)
        self._wired = dict(zip(use.entries, use.inputs, strict=True))
        self._batch = names[use.entries[0]]
        walked = [each for each in use.entries if each in use.layer.walked]
        self._items = {each: self._claim(f"{names[each]}_t", "item") for each in walked}
        self._sequence = self._wired[walked[0]] if walked else None
        self._new = {s.node.id: self._claim(f"new_{self._kept(s)}", "new") for s in self._exits}
        self._lists = {s.node.id: self._claim(f"every_{self._kept(s)}", "all") for s in self._exits}

    def lines(
        self,
        call: Callable[[Sequence[str]], str],
        masks: Mapping[str, str],
        fixed_count: str,
        *,
        tapped: bool = False,
    ) -> list[str]:
        """A function's body. `call` gives the source of a step from that of its inputs, and if
        `tapped` it uses the step's number `t` and gives no penalty."""
        sequence, is_penalised = self._sequence, bool(self._use.plan.penalty) and not tapped
        count = f"{self._names[next(iter(self._items))]}.shape[1]" if sequence else fixed_count
        mask = mask_of(sequence, masks) if sequence and sequence.padding else ""
        before, after, results = self._first_values(), [], []
        targets = []
        for step in self._exits:
            kept, new, every = self._kept(step), self._new[step.node.id], self._lists[step.node.id]
            is_state = isinstance(step.layer, Exit) and bool(step.layer.becomes)
            gives_all = self._layer.gives == "every step"
            shown, turn = step.plan.output.arranged("shown")
            holds = bool(mask) and (is_state or not gives_all)  # through the padding
            targets.append(new if holds or turn else kept)
            if holds:
                before += [] if is_state else [f"{kept} = 0.0"]
                real = f"real[:{', None' * len(shown.shape)}]"
                after.append(f"{kept} = torch.where({real}, {new}{turn}, {kept})")
            elif turn:
                after.append(f"{kept} = {new}{turn}")
            if gives_all:
                before.append(f"{every} = []")
                after.append(f"{every}.append({kept})")
            results.append(f"torch.stack({every}, dim=1)" if gives_all else kept)
        if is_penalised:
            before.append(f"{PENALTY} = 0")
            targets.append(INNER)
            after.append(f"{PENALTY} = {PENALTY} + {INNER}")
            results.append(f"{PENALTY} / {count}")
        counting = self._step_numbers(count)
        numbered = tapped or any("t" in value.split() for value in self._counted(count).values())
        values = [self._items.get(each, self._names[each]) for each in self._entries]
        body = [*counting, f"{', '.join(targets)} = {call(values)}", *after]
        header = self._header(
            count, mask if any("real[" in line for line in after) else "", numbered
        )
        return [*before, header, *(f"    {line}" for line in body), f"return {', '.join(results)}"]

    def _kept(self, exit: Step) -> str:
        """The variable that holds a Block output's latest value."""
        assert isinstance(exit.layer, Exit)
        return self._names[exit.layer.becomes or exit.node.id]

    def _first_values(self) -> list[str]:
        batch = self._batch
        return [
            f"{self._names[each]} = {batch}.new_zeros({batch}.shape[0], {entry.features})"
            for each, entry in self._entries.items()
            if entry.reads == "a state" and each not in self._wired
        ]

    def _counted(self, count: str) -> dict[str, str]:
        values = {"from 0": "t", "share done": f"t / {count}", "share of one step": f"1 / {count}"}
        counters = (e for e in self._entries.items() if e[1].reads == "the step number")
        return {self._names[each]: values[entry.counts] for each, entry in counters}

    def _step_numbers(self, count: str) -> list[str]:
        return [
            f"{name} = {self._batch}.new_full(({self._batch}.shape[0], 1), {value})"
            for name, value in self._counted(count).items()
        ]

    def _header(self, count: str, mask: str, numbered: bool) -> str:
        if not self._items:
            return f"for {'t' if numbered else '_'} in range({count}):"
        # Indexing each step would fill a whole sequence with zeros for its gradient.
        sources = {item: self._names[each] for each, item in self._items.items()}
        sources |= {"real": mask} if mask else {}
        items, steps = ", ".join(sources), ", ".join(f"{s}.unbind(1)" for s in sources.values())
        if len(sources) > 1:
            items, steps = f"({items})" if numbered else items, f"zip({steps}, strict=True)"
        return f"for t, {items} in enumerate({steps}):" if numbered else f"for {items} in {steps}:"

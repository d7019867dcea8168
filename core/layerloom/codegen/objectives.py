"""The methods that Loss and Samples nodes add to the class: one for each phase, and `sample`."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from layerloom.analysis.objectives import (
    Generator,
    Phase,
    answer_of,
    field_of,
    generator_of,
    is_loss,
    phases_of,
)
from layerloom.analysis.result import Step
from layerloom.codegen.body import PENALTY, Operation, Socket, Statement, write_body
from layerloom.codegen.listing import Listing
from layerloom.codegen.module import Module
from layerloom.codegen.terminals import Terminals, scaled, unscaled
from layerloom.layers.generative import DenoisedSamples, RandomValues, TargetValues
from layerloom.runtime.model.signature import PhaseCall, Sampler, Terminal

Result = tuple[Socket, str]  # what an end takes, and the source that lays it out

_GENERATE = "The samples that this noise leads to, in the data's own units."


def leading_to(
    results: Collection[Socket], operations: Sequence[Operation], given: Collection[Socket] = ()
) -> list[Operation]:
    """The operations that the results need, when the values of `given` are already there."""
    wanted, needed = set(results) - set(given), []
    for operation in reversed(operations):
        if not wanted.isdisjoint(operation.names):
            needed.append(operation)
            wanted |= set(operation.inputs) - set(given)
    return needed[::-1]


def own_names(steps: Sequence[Step]) -> list[str]:
    """Those that sampling needs for itself, and so no node may take."""
    if not generator_of({step.node.id: step for step in steps}):
        return []
    return ["generate", "sample", "encode", "velocity", "count", "device", "next", "range"]


class Objectives:
    def __init__(
        self, module: Module, terminals: Terminals, result_of: Callable[[str], Result]
    ) -> None:
        """`result_of` gives what an end takes first, by its id."""
        self._module, self._terminals, self._result_of = module, terminals, result_of
        steps = module.steps
        self._phases, self._generator = phases_of(steps), generator_of(steps)
        self._targets = {
            node_id: self._target(step)
            for node_id, step in steps.items()
            if isinstance(step.layer, TargetValues)
        }
        terminals.read_by_wires(self._targets)
        self._calls: list[PhaseCall] = []
        self._sampler: Sampler | None = None

    @cached_property
    def sources(self) -> dict[str, str]:
        """By id, the source of each node that takes no wire and is no Input."""
        first, names = next(iter(self._terminals.inputs.values())).name, self._module.names
        found = {
            node_id: f"self.{names[node_id]}({first})"
            for node_id, step in self._module.steps.items()
            if isinstance(step.layer, RandomValues)
        }
        for node_id, each in self._targets.items():
            value = f"one_hot({each.name}, {len(each.classes)})" if each.classes else each.name
            found[node_id] = scaled(value, each) if each.buffers else value
        return found

    @property
    def targets_in_taps(self) -> list[str]:
        """Where the caller has no targets, zeros stand in."""
        first = next(iter(self._terminals.inputs.values())).name
        return [
            f"{each.name} = _targets.get({each.name!r}, torch.zeros({first}.shape[0], "
            f"*{each.shape}, device={first}.device))"
            for each in self._targets.values()
        ]

    def write(self, listing: Listing, operations: Sequence[Operation], masks: list[str]) -> None:
        """`masks` are the statements that work out the masks of padded inputs."""
        self._listing, self._operations, self._masks = listing, operations, masks
        terminals = self._terminals
        if not (terminals.outputs or self._generator):
            self._write_forward()
        for phase in self._phases:
            self._write_phase(phase)
        if self._generator:
            self._write_sampling(self._generator)
        if self._generator and not terminals.outputs:
            listing.lines += ["", "    forward = generate"]
        terminals.signature = replace(
            terminals.signature, phases=self._calls, sampler=self._sampler
        )

    def _target(self, step: Step) -> Terminal:
        field, name, claim = (
            field_of(step),
            self._module.names[step.node.id],
            self._module.namer.claim,
        )
        is_plain = bool(field.classes or field.label_names)
        is_drawn = self._generator and any(each is step for each in self._generator.classes)
        return Terminal(
            name=name,
            field=field.name,
            shape=list(field.shape),
            scaling="none" if is_plain else "standard",
            buffers=[] if is_plain else [claim(f"{name}_{e}", e) for e in ("mean", "std")],
            classes=list(field.classes),
            holds=field.holds,
            class_weights=claim(f"{name}_rarity", "rarity") if is_drawn else None,
        )

    def _body(
        self, results: Sequence[Socket], given: Mapping[Socket, str], *, phase: Phase | None = None
    ) -> tuple[list[Statement], list[str]]:
        """`given` names the values that are arguments, beside the Inputs."""
        inputs = {(i, "out"): each.name for i, each in self._terminals.inputs.items()}
        needed = leading_to(results, self._operations, given)
        if phase:
            needed = self._named_for_loss(needed, phase)
        return write_body(needed, {**inputs, **given}, results, with_penalties=bool(phase))

    def _named_for_loss(self, operations: list[Operation], phase: Phase) -> list[Operation]:
        """What a phase's only loss compares goes by its ports' names, such as real and fake."""
        loss, *others = phase.ends
        ports = {(wire.source, wire.source_port): wire.target_port for wire in loss.wires}
        is_free = all(map(self._module.namer.is_free, ports.values()))
        if (
            others
            or not is_loss(loss)
            or len(set(ports.values())) < max(2, len(ports))
            or not is_free
        ):
            return operations
        return [
            replace(
                each, names={s: ports.get(s, n) for s, n in each.names.items()}, keeps_name=True
            )
            if ports.keys() & each.names.keys()
            else each
            for each in operations
        ]

    def _add(self, statements: Sequence[Statement]) -> None:
        text = " ".join(each.expression for each in statements)
        for line in self._masks:
            if _mentions(text, line.partition(" ")[0]):
                self._listing.add(line)
        for statement in statements:
            self._listing.add(str(statement), (each.step.node.id for each in statement.operations))

    def _write_forward(self) -> None:
        if wire := answer_of(self._module.steps):
            statements, (result,) = self._body([(wire.source, wire.source_port)], {})
            self._listing.method("forward", self._terminals.signature.arguments, 1)
            self._add(statements)
            self._listing.add(f"return {result}")

    def _write_phase(self, phase: Phase) -> None:
        module, terminals, signature = self._module, self._terminals, self._terminals.signature
        losses = [module.operation(each, {}) for each in phase.ends if is_loss(each)]
        outputs = [self._result_of(each.node.id) for each in phase.ends if not is_loss(each)]
        sockets = [socket for socket, _ in outputs] + [s for loss in losses for s in loss.inputs]
        statements, variables = self._body(sockets, {}, phase=phase)
        values = iter(variables)
        is_penalised = any(each.penalty for line in statements for each in line.operations)
        # The name of each argument in a batch, by its name in the method.
        arguments = {name: name for name in signature.arguments}
        arguments |= {each.name: each.name for each in self._targets.values()}
        terms: list[tuple[str, list[str]]] = []
        if outputs:
            reported = signature.reported.values()
            targets = terminals.loss_arguments[-len(reported) :]
            arguments |= {n: each.name for n, each in zip(targets, reported, strict=True)}
            raw = [next(values) + view for _, view in outputs]
            raw += [PENALTY] if signature.penalised else []
            terms.append((f"self.loss({', '.join([*raw, *targets])})", list(terminals.outputs)))
        if is_penalised and not (outputs and signature.penalised):
            terms.append((PENALTY, []))
        for loss in losses:
            term = loss.penalty.format(*[next(values) for _ in loss.inputs])
            terms.append((term, [loss.step.node.id]))
        text = " ".join([*map(str, statements), *self._masks, *(term for term, _ in terms)])
        arguments = {name: key for name, key in arguments.items() if _mentions(text, name)}
        weights = module.names[phase.trains] if phase.trains else ""
        name = module.namer.claim(f"{weights or self._rest_name()}_loss", "loss")
        others = "the other weights" if self._phases[1:] else "every weight"
        self._listing.method(name, list(arguments), 1, f"Trains {weights or others}.")
        self._add(statements)
        for number, (term, nodes) in enumerate(terms, 1):
            start = "return" if number == len(terms) else "loss ="
            self._listing.add(f"{start} {'loss + ' if number > 1 else ''}{term}", nodes)
        self._calls.append(
            PhaseCall(method=name, batch=list(arguments.values()), trains=weights, rate=phase.rate)
        )

    def _rest_name(self) -> str:
        """That of the one node which no phase names, if there is just one."""
        named = {each.trains for each in self._phases}
        rest = [i for i, step in self._module.steps.items() if step.learns and i not in named]
        return self._module.names[rest[0]] if len(rest) == 1 and named != {""} else "training"

    def _write_sampling(self, generator: Generator) -> None:
        listing, end = self._listing, generator.end
        classes = [self._targets[each.node.id] for each in generator.classes]
        labels = [each.name for each in classes]
        if isinstance(end.layer, DenoisedSamples):
            noises = [self._write_denoising(generator, end.layer, labels)]
            result = "x"
        else:
            noises = [self._noise_name(each) for each in generator.noise]
            given = {(s.node.id, "out"): n for s, n in zip(generator.noise, noises, strict=True)}
            socket, view = self._result_of(end.node.id)
            statements, (result,) = self._body([socket], given)
            listing.method("generate", [*noises, *labels], 1, _GENERATE)
            self._add(statements)
            result += view
        listing.add(f"return {self._in_own_units(generator, result)}", [end.node.id])
        uniform = [dict(each.layer).get("distribution") == "uniform" for each in generator.noise]
        shapes = [list(each.plan.output.shape) for each in generator.noise]
        self._sampler = Sampler(
            field=generator.field.name,
            shape=list(generator.field.shape),
            noise=shapes,
            is_uniform=uniform,
            steps=end.layer.steps if isinstance(end.layer, DenoisedSamples) else 1,
            by_class=labels[0] if labels else "",
        )
        self._write_sample(
            dict(zip(noises, zip(shapes, uniform, strict=True), strict=True)), classes
        )
        if end.plan.binding:
            self._write_encode(generator.noise[0])

    def _noise_name(self, step: Step) -> str:
        is_random = isinstance(step.layer, RandomValues)
        module = self._module
        return module.names[step.node.id] if is_random else module.namer.claim("code", "code")

    def _write_denoising(
        self, generator: Generator, end: DenoisedSamples, labels: list[str]
    ) -> str:
        """`velocity`, and `generate` up to its last line. Gives the name of the noise."""
        listing, claim, start = self._listing, self._module.namer.claim, generator.noise[0].node.id
        noising = next(each for each in self._operations if each.step.node.id == start)
        noisy, time, _ = noising.names.values()
        socket, view = self._result_of(generator.end.node.id)
        statements, (result,) = self._body([socket], noising.names)
        doc = "How a noisy sample moves as its time rises from 0, the data, to 1, pure noise."
        listing.method("velocity", [noisy, time, *labels], 1, doc)
        self._add(statements)
        result += view
        if end.given == "clean data":
            axes = ", 1" * len(generator.field.shape)
            result = f"({noisy} - {result}) / {time}.view(-1{axes})"
        listing.add(f"return {result}")
        noise, step = claim("noise", "noise"), claim("step", "step")
        listing.method("generate", [noise, *labels], 1, _GENERATE)
        listing.add(f"x = {noise}")
        listing.add(f"for {step} in range({end.steps}, 0, -1):")
        listing.add(f"    {time} = x.new_full((x.shape[0], 1), {step} / {end.steps})")
        listing.add(f"    x = x - self.velocity({', '.join(['x', time, *labels])}) / {end.steps}")
        return noise

    def _in_own_units(self, generator: Generator, value: str) -> str:
        terminals, end = self._terminals, generator.end.node.id
        if end in terminals.outputs:
            return terminals.decoded_mean(end, value)
        given = next(e for e in terminals.inputs.values() if e.field == generator.field.name)
        return unscaled(value, given) if given.buffers else value

    def _write_sample(
        self, noises: Mapping[str, tuple[list[int], bool]], classes: list[Terminal]
    ) -> None:
        listing = self._listing
        listing.lines += ["", "    @torch.no_grad()", "    def sample(self, count: int) -> Tensor:"]
        listing.add('"""New data. Call `eval` first."""')
        listing.add("device = next(self.parameters()).device")
        for name, (shape, is_uniform) in noises.items():
            sizes = ", ".join(["count", *map(str, shape)])
            listing.add(
                f"{name} = torch.{'rand' if is_uniform else 'randn'}({sizes}, device=device)"
            )
        for each in classes:
            shares = f"1 / self.{each.class_weights}"
            listing.add(f"{each.name} = torch.multinomial({shares}, count, replacement=True)")
        listing.add(f"return self.generate({', '.join([*noises, *(e.name for e in classes)])})")

    def _write_encode(self, sampling: Step) -> None:
        mean = sampling.wires[0]
        statements, (result,) = self._body([(mean.source, mean.source_port)], {})
        arguments = self._terminals.signature.arguments
        self._listing.method("encode", arguments, 1, "The mean of each sample's code.")
        self._add(statements)
        self._listing.add(f"return {result}{sampling.views[0]}")


def _mentions(source: str, name: str) -> bool:
    return bool(re.search(rf"(?<![\w.]){re.escape(name)}\b", source))

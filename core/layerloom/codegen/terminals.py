"""What Inputs and Outputs add to the class: fitted buffers, `loss`, `decode` and `predict`."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from layerloom.analysis.objectives import feeding, outputs_of
from layerloom.codegen.body import PENALTY
from layerloom.codegen.listing import Listing
from layerloom.codegen.module import Module
from layerloom.layers.terminals import scales_as_imagenet
from layerloom.runtime.model.signature import GraphTask, Signature, Terminal
from layerloom.scoring.distributions import Distribution
from layerloom.scoring.kinds import kind_for

_BUFFERS = {"standard": ("mean", "std"), "range": ("min", "range"), "none": ()}
_IMAGENET = [123.675, 116.28, 103.53], [58.395, 57.12, 57.375]


class Terminals:
    def __init__(self, module: Module, graph: GraphTask) -> None:
        plans = {node_id: step.plan for node_id, step in module.steps.items()}
        self._bindings = {i: plan.binding for i, plan in plans.items() if plan.binding}
        answering = feeding(module.steps, (each.node.id for each in outputs_of(module.steps)))
        self._namer, penalised = module.namer, any(each.plan.penalty for each in answering)
        self._extras = [PENALTY] if penalised else []
        self._imagenet = [i for i, s in module.steps.items() if scales_as_imagenet(s.layer)]
        self._all = {i: self._terminal(module.names[i], i) for i in self._bindings}
        self.inputs = {i: each for i, each in self._all.items() if not each.distribution}
        self.outputs = {i: each for i, each in self._all.items() if each.distribution}
        self.loss_arguments: list[str] = []
        self.loss_setup: list[str] = []
        self.loss_terms: dict[str, str] = {}  # each Output's weighted term, by node id
        self.signature = Signature(
            [*self.inputs.values()], [*self.outputs.values()], penalised, graph
        )

    @cached_property
    def auxiliary_switch(self) -> str:
        """The argument of `forward` that skips the Outputs which only help in training, if any."""
        has_others = len(self.signature.reported) < len(self.outputs)
        return self._namer.claim("auxiliary", "auxiliary") if has_others else ""

    def read_by_wires(self, targets: Mapping[str, Terminal]) -> None:
        """Add the Target nodes, by id."""
        self._all |= targets
        self.signature = replace(self.signature, wired=[*targets.values()])

    def decoded_mean(self, node_id: str, raw: str) -> str:
        """The source of an Output's values in the data's own units."""
        terminal, value = self.outputs[node_id], self._distribution(node_id).decode
        value = value.format(output=raw) + ("[0]" if terminal.has_deviation else "")
        return unscaled(value, terminal)

    def write_buffers(self, listing: Listing) -> None:
        for node_id in self._imagenet:
            listing.add("# Those of ImageNet's photographs, for pixels from 0 to 255.", [node_id])
            for buffer, rgb in zip(self._all[node_id].buffers, _IMAGENET, strict=True):
                value = f"torch.tensor({rgb}).view(3, 1, 1)"
                listing.add(f'self.register_buffer("{buffer}", {value})', [node_id])
        measured = {i: each for i, each in self._all.items() if i not in self._imagenet}
        if any(each.buffers or each.class_weights for each in measured.values()):
            listing.add("# Measured on the training data and saved with the weights.")
        for node_id, terminal in measured.items():
            shape = ", ".join(map(str, terminal.buffer_shape))
            values = dict(
                zip(terminal.buffers, (f"zeros({shape})", f"ones({shape})"), strict=False)
            )
            if terminal.class_weights:
                values[terminal.class_weights] = f"ones({len(terminal.classes)})"
            for buffer, value in values.items():
                listing.add(f'self.register_buffer("{buffer}", torch.{value})', [node_id])

    def write_methods(self, listing: Listing) -> None:
        raw = [terminal.name for terminal in self.outputs.values()]
        self._write_loss(listing, raw)
        kinds = " and ".join(dict.fromkeys(map(self._meaning, self.outputs)))
        listing.method("decode", raw, len(raw), f"Turn what `forward` returns into {kinds}.")
        self._write_decoding(listing, self.outputs)
        inputs, reported = self.signature.arguments, [*self.signature.reported.values()]
        if self.auxiliary_switch:
            doc = "The auxiliary heads only help in training, and are skipped."
            listing.method("predict", inputs, len(reported), doc)
            names = (
                ", ".join(each.name for each in reported)
                if reported[1:]
                else f"({reported[0].name},)"
            )
            listing.add(f"{names} = self({', '.join(inputs)}, {self.auxiliary_switch}=False)")
            self._write_decoding(listing, {i: e for i, e in self.outputs.items() if e in reported})
            return
        listing.method("predict", inputs, len(raw))
        forward = f"self({', '.join(inputs)})"
        if self._extras:
            listing.add(f"{', '.join(raw)}, _ = {forward}")
            listing.add(f"return self.decode({', '.join(raw)})")
        else:
            listing.add(f"return self.decode({'*' if len(raw) > 1 else ''}{forward})")

    def _terminal(self, name: str, node_id: str) -> Terminal:
        binding = self._bindings[node_id]
        claim, distribution = self._namer.claim, binding.distribution
        parts = _BUFFERS["standard" if node_id in self._imagenet else binding.scaling]
        return Terminal(
            name=name,
            field=binding.field.name,
            shape=list(binding.field.shape),
            scaling=binding.scaling,
            buffers=[claim(f"{name}_{part}", part) for part in parts],
            classes=list(binding.field.classes),
            holds=binding.field.holds,
            label_names=list(binding.field.label_names),
            layout=binding.field.layout,
            vocabulary=binding.field.vocabulary,
            distribution=distribution.name if distribution else None,
            outputs_per_value=distribution.outputs_per_value if distribution else 1,
            class_weights=claim(f"{name}_weights", "weights") if binding.balanced else None,
        )

    def _distribution(self, node_id: str) -> Distribution:
        distribution = self._bindings[node_id].distribution
        assert distribution
        return distribution

    def _meaning(self, node_id: str) -> str:
        meaning = kind_for(self._bindings[node_id].field).meaning
        has_deviation = self.outputs[node_id].has_deviation
        return meaning.replace("values", "means, then deviations,") if has_deviation else meaning

    def _write_loss(self, listing: Listing, raw: Sequence[str]) -> None:
        users = Counter(each.field for each in self.outputs.values())
        targets = {
            each.field: self._namer.claim("target" if each.buffers else each.field, "target")
            for each in self.signature.reported.values()
        }
        self.loss_arguments = [*raw, *self._extras, *targets.values()]
        listing.method("loss", self.loss_arguments, 1)
        terms, masks = self.loss_terms, dict[str, str]()
        for node_id, terminal in self.outputs.items():
            binding, target = self._bindings[node_id], targets[terminal.field]
            if terminal.buffers:
                given = target
                if users[terminal.field] > 1:  # Each Output has a scaling of its own.
                    target = self._namer.claim(f"{terminal.name}_target", "target")
                self.loss_setup.append(f"{target} = {scaled(given, terminal)}")
                listing.add(self.loss_setup[-1], [node_id])
            options = f", label_smoothing={binding.smoothing}" if binding.smoothing else ""
            weights = [f"self.{terminal.class_weights}[{target}]"] if binding.balanced else []
            if binding.field.has_ignored and target not in masks:
                masks[target] = self._namer.claim("known", "known")
                setup = f"{masks[target]}, {target} = {target} >= 0, {target}.clamp(min=0)"
                self.loss_setup.append(setup)
                listing.add("# A position without a class holds -1, and is left out.", [node_id])
                listing.add(setup, [node_id])
            if known := masks.get(target):
                weights.append(known)
            options += ', reduction="none"' if weights else ""
            loss = self._distribution(node_id).loss
            which = f", {known}" if known else ""
            term = loss.format(output=terminal.name, target=target, options=options, known=which)
            if weights:
                mean = f"sum() / {known}.sum().clamp(min=1)" if known else "mean()"
                term = f"({' * '.join([*weights, term])}).{mean}"
            terms[node_id] = term if binding.weight == 1 else f"{binding.weight} * {term}"
        earlier = "".join(f"{each} + " for each in self._extras)
        for index, (node_id, term) in enumerate(terms.items(), 1):
            listing.add(
                f"{'return' if index == len(terms) else 'loss ='} {earlier}{term}", [node_id]
            )
            earlier = "loss + "

    def _write_decoding(self, listing: Listing, outputs: Mapping[str, Terminal]) -> None:
        raw = [terminal.name for terminal in outputs.values()]
        for node_id, terminal in outputs.items():
            value = self._distribution(node_id).decode.format(output=terminal.name)
            if terminal.has_deviation:
                mean, deviation = (self._namer.claim(each, each) for each in ("mean", "deviation"))
                listing.add(f"{mean}, {deviation} = {value}", [node_id])
                deviation += f" * self.{terminal.buffers[1]}"
                value = f"torch.cat([{unscaled(mean, terminal)}, {deviation}], dim=1)"
            elif terminal.buffers:
                value = unscaled(value, terminal)
            listing.add(f"{terminal.name} = {value}" if raw[1:] else f"return {value}", [node_id])
        if raw[1:]:
            listing.add(f"return {', '.join(raw)}")


def scaled(variable: str, terminal: Terminal) -> str:
    shift, scale = terminal.buffers
    return f"({variable} - self.{shift}) / self.{scale}"


def unscaled(value: str, terminal: Terminal) -> str:
    shift, scale = terminal.buffers
    return f"{value} * self.{scale} + self.{shift}"

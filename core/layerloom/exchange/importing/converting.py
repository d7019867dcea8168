"""From a recording to a project with its weights, held to the original's results."""

import tempfile
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor

from layerloom.analysis.analyse import analyse
from layerloom.exchange.importing.building import build
from layerloom.exchange.importing.drafts import Draft, Unsupported
from layerloom.exchange.importing.ends import End, add_output, answers, input_fields
from layerloom.exchange.importing.nesting import as_graph, define_blocks, every_draft, nested
from layerloom.exchange.importing.recording import Recording
from layerloom.exchange.importing.simplifying import (
    follow_target,
    picking_early,
    simplified,
    unfreeze_if_all_frozen,
)
from layerloom.exchange.importing.written_attention import recognise_attention
from layerloom.exchange.proof import TOLERANCE, difference
from layerloom.project.document import Project
from layerloom.project.recipe import Recipe
from layerloom.project.schema import Schema
from layerloom.runtime.base.errors import UserError, listed
from layerloom.runtime.model.calling import decoded, raw_outputs, save_weights
from layerloom.training.network import build_network
from layerloom.training.starting_weights import scaling_keys

_GENTLE_RATE = 0.001


@dataclass(frozen=True)
class Imported:
    project: Project
    weights: dict[str, Tensor]
    notes: list[str]
    gaps: list[str]  # what could not be converted
    difference: float | None  # from the original; unknown while there are gaps


class Unconvertible(UserError):
    def __init__(self, title: str, gaps: list[str], advice: str = "") -> None:
        super().__init__(
            f"{title} was not imported. These cannot be converted: {'; '.join(gaps)}.{advice}"
        )


@dataclass(frozen=True)
class _Drawn:
    project: Project
    drafts: list[Draft]
    ends: list[End]
    gaps: list[str]


def convert(recording: Recording, task: str | None = None) -> Imported:
    task = task or recording.task
    recognise_attention(recording)
    # A guessed kind of target, or a width that follows it, may not suit the network.
    for each_task, follows in ((task, True), (task, False), (task or "regress", False)):
        drawn = _draw(recording, each_task, follows)
        if not (errors := [] if drawn.gaps else analyse(drawn.project).errors):
            break
    else:
        raise UserError(f"{recording.title} was not imported: {errors[0].message}")
    notes = [*recording.notes, *_notes(recording, drawn)]
    weights = _weights(drawn)
    found = None if drawn.gaps else _compare(recording, drawn, weights)
    return Imported(drawn.project, weights, notes, drawn.gaps, found)


def _draw(recording: Recording, task: str | None, follows_target: bool) -> _Drawn:
    built = build(recording)
    fields, ends = input_fields(built, recording), []
    results = {name: each for name, each in built.results.items() if each}
    if len(results) < len(built.results):
        raise Unconvertible(recording.title, built.gaps or ["its result, which is a mask or noise"])
    for name, value in (kept := answers(results)).items():
        label = name if len(kept) > 1 else "output"
        classes, labels = recording.classes.get(name, []), recording.labels.get(name, [])
        try:
            value = picking_early(built.builder, value) if len(kept) == 1 else value
            end = add_output(built.builder, name, value, fields[0], task, classes, labels)
        except (Unsupported, ValueError) as reason:
            cause = reason if isinstance(reason, Unsupported) else "has too many axes"
            raise Unconvertible(recording.title, [*built.gaps, f"{name}: it {cause}"]) from reason
        end.draft.name = label
        ends.append(end)
        if end.field.role == "target":
            end.draft.settings["target"] = name if len(kept) > 1 else ""
            fields.append(end.field)
    drafts = simplified(built.builder.drafts, [e.draft for e in ends if not e.field.classes])
    unfreeze_if_all_frozen(drafts)
    for end in ends if follows_target else ():
        if end.draft.gives.width > 1 or not end.field.classes:  # One score serves two classes.
            follow_target(end.draft)
    drafts = nested(drafts)
    blocks = define_blocks(drafts)
    project = Project(
        title=recording.title,
        data_schema=Schema(fields=tuple(fields)),
        recipe=Recipe(learning_rate=_GENTLE_RATE),
        graph=as_graph(drafts),
        blocks=blocks,
    )
    return _Drawn(project, drafts, ends, built.gaps)


def _weights(drawn: _Drawn) -> dict[str, Tensor]:
    weights: dict[str, Tensor] = {}
    steps = analyse(drawn.project).steps
    for key, draft in every_draft(drawn.drafts):
        tensors = {f"{key}.{name}": each for name, each in draft.tensors.items()}
        if tensors and "shift" in draft.tensors:
            binding = steps[key].plan.binding if key in steps else None
            keys = scaling_keys(key, binding.scaling if binding else "standard")
            tensors = dict(zip(keys, tensors.values(), strict=True))
        weights |= {name: each.detach().float().clone() for name, each in tensors.items()}
    return weights


def _notes(recording: Recording, drawn: _Drawn) -> list[str]:
    notes = []
    if left := [name for name in recording.results if all(name != e.result for e in drawn.ends)]:
        notes.append(
            f"No Output is needed for the inner values that it also returns: {listed(left)}."
        )
    users: dict[int, dict[str, None]] = defaultdict(dict)
    for key, draft in every_draft(drawn.drafts):
        for tensor in draft.tensors.values():
            if tensor.requires_grad:
                users[tensor.data_ptr()][key] = None
    for keys in {tuple(each) for each in users.values() if len(each) > 1}:
        notes.append(f"{listed(keys)} shared weights, and now each has a copy.")
    for end in drawn.ends:
        kind = "the input again" if end.field.role == "input" else end.field.describe()
        notes.append(f"{end.draft.name} is taken to predict {kind}.")
    if any(each.padded for each in drawn.project.data_schema.fields):
        notes.append("Token 0 marks the padding after each text, which the network ignores.")
    return notes


@torch.no_grad()
def _compare(recording: Recording, drawn: _Drawn, weights: dict[str, Tensor]) -> float:
    with tempfile.TemporaryDirectory() as scratch:
        save_weights(weights, path := Path(scratch) / "imported.safetensors")
        network = build_network(drawn.project.replace(start_from=str(path)))
    module, signature = network.module.eval(), network.signature
    fields = [each.name for each in drawn.project.data_schema.fields]
    examples = [each.example() for each in recording.arguments]
    expected = dict(zip(recording.results, recording.original(examples), strict=True))
    inputs = [examples[fields.index(each.field)] for each in signature.inputs]
    raw, taps = raw_outputs(module, inputs), network.tap(inputs)
    largest = 0.0
    for end, raw_value, found in zip(drawn.ends, raw, decoded(module, raw), strict=False):
        source, exit = end.draft.sockets[0]
        if end.field.classes and exit and source.calls[-1].loop is not None:
            found = raw_value.movedim(1, -1)  # A tap would see only one step.
        elif end.field.classes:
            found = taps[f"{source.name}/{exit.name}" if exit else source.name]
        wanted = end.expected(expected[end.result].float())
        # An untrained model may give values so small that any would be within the tolerance.
        unit = min(1, 10 * float(wanted.abs().max())) or 1
        pair = (each.flatten().numpy() / unit for each in (wanted, found))
        largest = max(difference(*pair), largest)
        if not largest <= TOLERANCE:
            raise UserError(
                f"{recording.title} was not imported: converted, its {end.result} differs by "
                f"{largest:.2g}. {_why_different(recording, examples)} A Custom node can run it "
                "as it is."
            )
    return largest


def _why_different(recording: Recording, examples: list[Tensor]) -> str:
    if not all(map(torch.equal, recording.original(examples), recording.original(examples))):
        return "Its own results change from call to call, so it keeps a state or draws numbers."
    if recording.recorder.changes_views:
        return "It changes a part of a tensor in place, and then reads the whole."
    return "The layers here do not compute exactly what it does."

"""A torch.export program: raw values in, probabilities or original units out."""

import io
from dataclasses import replace
from functools import partial
from pathlib import Path

import torch
from torch import fx, nn

from layerloom.exchange.description import explain_arguments, metadata
from layerloom.exchange.formats import Options
from layerloom.exchange.proof import Runner, Wrap, eagerly
from layerloom.exchange.samples import Samples
from layerloom.exchange.tracing import (
    Proven,
    Shapes,
    trace_and_prove,
    traceable,
    with_one_name_each,
)
from layerloom.training.network import Network


def write_pt2(samples: Samples, path: Path, options: Options) -> Proven:
    network = samples.network
    recurrent = any(isinstance(each, nn.RNNBase) for each in network.module.modules())
    reason = "torch.export cannot leave it open for a recurrent layer" if recurrent else ""
    convert = partial(_convert, network, path)
    proven = trace_and_prove(samples, convert, "pt2", options.fixed_batch, reason)
    signature = network.signature
    names = [each.name for each in signature.reported.values()]
    results = f"{names[0]}," if len(names) == 1 else ", ".join(names)
    arguments = ", ".join(signature.arguments)
    call = f"{results} = torch.export.load({path.name!r}).module()({arguments})"
    return replace(proven, notes=[*proven.notes, *explain_arguments(network), f"    {call}"])


def _convert(network: Network, path: Path, shapes: Shapes, wrap: Wrap) -> Runner:
    module = with_one_name_each(wrap(traceable(network.module)), shapes)
    program = torch.export.export(module, shapes.examples, dynamic_shapes=shapes.dynamic)
    program.example_inputs = None  # They are real samples.
    graphs = (each for each in program.graph_module.modules() if isinstance(each, fx.GraphModule))
    for node in (node for each in graphs for node in each.graph.nodes):
        node.meta.pop("stack_trace", None)  # It has the paths of this machine.
    # torch's own writer would abort the process on a full disk.
    torch.export.save(program, content := io.BytesIO(), extra_files=metadata(network))
    path.write_bytes(content.getbuffer())
    with path.open("rb") as file:
        return eagerly(torch.export.load(file).module())

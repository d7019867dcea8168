"""One ONNX file: raw values in, probabilities or original units out."""

import re
from dataclasses import replace
from functools import partial
from pathlib import Path

import onnxruntime
import torch
from onnxscript import ir

from layerloom.exchange.description import explain_arguments, metadata
from layerloom.exchange.entry_point import takes_noise
from layerloom.exchange.formats import Options
from layerloom.exchange.onnx_recurrent import with_onnx_recurrence
from layerloom.exchange.proof import Predictor, Runner, Wrap
from layerloom.exchange.samples import Samples
from layerloom.exchange.tracing import (
    Proven,
    Shapes,
    trace_and_prove,
    traceable,
    with_one_name_each,
)
from layerloom.runtime.base.errors import UserError
from layerloom.training.network import Network

SCOPES = "pkg.torch.onnx.name_scopes", "pkg.torch.onnx.class_hierarchy"

_READING = """Reading the files is not inside. This does it as in training, from the metadata:

    import os
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # or importing it contacts its maker
    import onnxruntime
    from layerloom.runtime.feeding import read_batches  # or runtime/ of a Python export

    session = onnxruntime.InferenceSession({name!r})
    for batch in read_batches(INPUT, session.get_modelmeta().custom_metadata_map{size}):
        print(session.run(None, batch))"""
_TRANSLATING = """That gives only the first token. This writes whole translations:

    from layerloom.runtime.kinds.translation.decoding import translations

    metadata = session.get_modelmeta().custom_metadata_map
    print(*translations(INPUT, metadata, lambda batch: session.run(None, batch)), sep="\\n")"""


def write_onnx(samples: Samples, path: Path, options: Options) -> Proven:
    network = samples.network
    scaled = [each.name for each in network.signature.inputs if each.buffers]
    inside = f"the scaling of {', '.join(scaled)}, " if scaled else ""
    manual = [
        *explain_arguments(network),
        f"Inside are {inside}the network, and the decoding of its answers.",
    ]
    if network.encoding and not takes_noise(network.signature):
        size = f", {options.fixed_batch}" if options.fixed_batch else ""
        manual.append(_READING.format(name=path.name, size=size))
        if not size and any(each.holds == "answer so far" for each in network.signature.inputs):
            manual.append(_TRANSLATING)
    convert = partial(_convert, network, path, options.opset, "\n".join(manual))
    proven = trace_and_prove(samples, convert, "ONNX", options.fixed_batch)
    return replace(proven, notes=proven.notes + manual)


def open_session(model: Path | bytes) -> onnxruntime.InferenceSession:
    settings = onnxruntime.SessionOptions()
    settings.log_severity_level = 4  # Its failures are raised as well.
    return onnxruntime.InferenceSession(model, settings, providers=["CPUExecutionProvider"])


def _name_ends(graph: ir.Graph, names: list[str]) -> None:
    """The exporter does not make way for them, though it too calls values index or linear."""
    for value in (each for node in graph.all_nodes() for each in node.outputs):
        if value.name in names:
            value.name = f"{value.name}.inner"
    for value, name in zip([*graph.inputs, *graph.outputs], names, strict=False):
        value.name = name


def _rename_axes(graph: ir.Graph, names: dict[str, str]) -> None:
    """The exporter calls them s0, s1, ..., and writes other sizes as formulas of those."""
    for value in (*graph.inputs, *(each for node in graph.all_nodes() for each in node.outputs)):
        if value.shape:
            value.shape = ir.Shape(
                re.sub(r"\w+", lambda word: names.get(word[0], word[0]), size.value)
                if isinstance(size, ir.SymbolicDim) and size.value
                else size
                for size in value.shape
            )


def _convert(
    network: Network, path: Path, opset: int, manual: str, shapes: Shapes, wrap: Wrap
) -> Runner:
    signature = network.signature
    program = torch.onnx.export(
        with_one_name_each(wrap(with_onnx_recurrence(traceable(network.module))), shapes),
        shapes.examples,
        dynamic_shapes=shapes.dynamic,
        opset_version=opset,
        verbose=False,
    )
    assert program
    model = program.model
    if model.opset_imports[""] != opset:
        raise UserError(f"This network cannot be written in opset {opset}. Choose another.")
    outputs = [each.name for each in signature.reported.values()] if wrap is Predictor else []
    _name_ends(model.graph, signature.arguments + outputs)
    inputs = zip(model.graph.inputs, shapes.free, strict=True)
    _rename_axes(
        model.graph,
        {
            symbol: name
            for value, free in inputs
            for axis, name in free.items()
            if value.shape and (symbol := str(value.shape[axis])).isidentifier()
        },
    )
    for node in model.graph.all_nodes():
        # The others include stack traces, with the paths of this machine.
        for key in node.metadata_props.keys() - set(SCOPES):
            del node.metadata_props[key]
    model.metadata_props.update(metadata(network))
    model.doc_string = manual
    program.save(path, external_data=False)
    if any(each != path for each in path.parent.iterdir()):
        raise UserError("The weights exceed the 2 GB that one ONNX file can hold.")
    loaded = open_session(path.read_bytes())
    return lambda batch: loaded.run(None, dict(zip(signature.arguments, batch, strict=True)))

"""What travels with the weights in every export, and how the export explains itself."""

import json
from typing import Any

import numpy as np

from layerloom.exchange.disclosure import carried_values, for_export
from layerloom.project.data_settings import FileOrigin
from layerloom.project.schema import format_shape
from layerloom.runtime.model.batching import batching_kind
from layerloom.runtime.model.signature import Terminal
from layerloom.runtime.model.source import Array
from layerloom.training.network import Network


def describe(network: Network) -> dict[str, Any]:
    signature, encoding = network.signature, network.encoding
    description: dict[str, Any] = {
        "signature": signature.to_json(),
        "classes": {each.name: each.classes for each in signature.terminals if each.classes},
        "labels": {each.name: each.label_names for each in signature.outputs if each.label_names},
    }
    if encoding:
        encoders = {t.name: encoding.fields[t.field] for t in signature.inputs + signature.outputs}
        description["encoding"] = for_export(encoding).to_json()
        description["carries"] = disclosure(network)
        description["features"] = {
            name: each.feature_names() for name, each in encoders.items() if each.feature_names()
        }
    return description


def disclosure(network: Network) -> str:
    """What whoever is given the export can learn of the data."""
    if not network.encoding:
        return "It carries no values from any data."
    values = carried_values(network.encoding, network.signature) or "none"
    weights = " Trained weights can also reveal something of their data." if network.trained else ""
    data = network.project.data
    is_own = not data or isinstance(data.origin, FileOrigin)
    held = "It holds its graph." if network.signature.graph == "links" else "It holds no samples."
    samples = held if is_own else "Its data is built in."
    return f"{samples} Values that it carries from the data: {values}.{weights}"


def metadata(network: Network) -> dict[str, str]:
    return {name: json.dumps(value) for name, value in describe(network).items()}


def row_name(terminal: Terminal) -> str:
    """What an input's first axis counts."""
    return terminal.layout if terminal.layout in ("nodes", "edges") else "batch"


def example_inputs(network: Network, count: int) -> list[Array]:
    """Random inputs on the scale of the training data."""
    random = np.random.default_rng(count)
    examples: list[Array] = []
    batching = batching_kind(network.signature.graph)
    for terminal in network.signature.inputs:
        rows = count if row_name(terminal) == "batch" else count * 3  # A graph is a triangle.
        if terminal.classes:
            examples.append(random.integers(len(terminal.classes), size=rows))
            continue
        if terminal.vocabulary:
            tokens = random.integers(1, max(2, terminal.vocabulary), (rows, *terminal.shape))
            lengths = random.integers(1, terminal.shape[0] + 1, (rows, 1))
            examples.append(tokens * (np.arange(terminal.shape[0]) < lengths))
            continue
        values = random.uniform(-1, 1, (rows, *terminal.shape)).astype(np.float32)
        if terminal.scaling != "none":
            shift, scale = (network.module.get_buffer(name).numpy() for name in terminal.buffers)
            values = values * scale + shift
        examples.append(values)
    return examples + batching.example_companions(count * 3)


def explain_arguments(network: Network) -> list[str]:
    signature = network.signature
    companions = batching_kind(signature.graph).companions
    return [
        *(_explain_input(network, each) for each in signature.inputs),
        *(f"`{name}` {meaning}." for name, (meaning, _) in companions.items()),
        *(_explain_output(network, each) for each in signature.reported.values()),
    ]


def _explain_input(network: Network, terminal: Terminal) -> str:
    encoder = network.encoding.fields[terminal.field] if network.encoding else None
    holds = "float32 values in the data's own units"
    if terminal.classes:
        return f"`{terminal.name}` is N int64 numbers of classes, in the order of `classes`."
    if terminal.holds.endswith("noise"):
        holds = f"float32 {terminal.holds}"
    elif encoder and (own := encoder.explained(terminal)):
        holds = own
    elif terminal.vocabulary:
        holds = "int64 numbers of tokens or categories"
    elif encoder and encoder.feature_names():
        holds += ", in the order of `features`, with missing values filled and categories as 0 or 1"
    rows = row_name(terminal).replace("batch", "N")
    return f"`{terminal.name}` is {rows}×{format_shape(terminal.shape)}: {holds}."


def _explain_output(network: Network, terminal: Terminal) -> str:
    holds = "means and then deviations" if terminal.has_deviation else "values"
    holds += " in the data's own units"
    if terminal.holds == "values":
        holds = "what the network's first loss takes"
    elif network.encoding and (own := network.encoding.fields[terminal.field].explained(terminal)):
        holds = f"means and then deviations of {own}" if terminal.has_deviation else own
    elif terminal.label_names:
        holds = "a probability for each of its `labels`. Answer those from 0.5 upwards"
    elif terminal.classes:
        holds = "probabilities, in the order of `classes`"
        if terminal.threshold is not None:
            holds += f". Answer the second class from {terminal.threshold:g} upwards"
    return f"`{terminal.name}` gives {holds}."

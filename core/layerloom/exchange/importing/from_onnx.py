"""Record an ONNX file, by running its operators one at a time."""

import ast
import json
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnx.inliner
import torch
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator
from torch import Tensor

from layerloom.exchange.importing.conversions import require
from layerloom.exchange.importing.converting import Imported, Unconvertible, convert
from layerloom.exchange.importing.drafts import Unsupported
from layerloom.exchange.importing.gaps import NO_LAYER, ODD_ARGUMENTS, Gap, explained
from layerloom.exchange.importing.onnx_operators import OPERATORS
from layerloom.exchange.importing.recording import Argument, Call, Recorder, Recording, Traced
from layerloom.exchange.onnx_file import SCOPES, open_session
from layerloom.exchange.proof import Predictor
from layerloom.runtime.base.errors import UserError

# Beside a constant, these are a fixed scaling rather than weights, unless the constant is a bias.
_FIXED = ("Add", "Sub", "Mul", "Div")
_MOST_COLOURS = 4
_RECURRENT = ("LSTM", "GRU", "RNN")
_WITH_GRAPHS = ("Loop", "Scan", "If")
_WEIGHTED = ("Conv", "ConvTranspose", "Gemm", "MatMul", "BatchNormalization", *_RECURRENT)


def import_onnx(path: Path, shapes: Sequence[tuple[int, ...]], task: str | None) -> Imported:
    try:
        model = onnx.inliner.inline_local_functions(onnx.load(path))
        session = open_session(model.SerializeToString())
    except OSError:
        raise
    except Exception as error:  # protobuf and ONNX Runtime each have their own.
        cause = " ".join(str(error).split())[:300]
        raise UserError(f"{path} is not an ONNX model that can be run: {cause}") from error
    if nesting := [node for node in model.graph.node if node.op_type in _WITH_GRAPHS]:
        gaps = explained(Gap(n.op_type, "runs a graph of its own", _place(n)) for n in nesting)
        raise Unconvertible(path.stem, gaps, " Import the PyTorch class instead, if there is one.")
    inputs, results = session.get_inputs(), [each.name for each in session.get_outputs()]
    arguments = [_argument(model, each, shapes[n : n + 1]) for n, each in enumerate(inputs)]
    declared = inputs[0].shape[arguments[0].batch_axis or 0]
    batch = declared if isinstance(declared, int) else None
    runner = _Runner(model, batch, path.name)
    examples = {each.name: each.as_taken(each.example()).contiguous() for each in arguments}
    values = runner.run({name: runner.recorder.input(name, x) for name, x in examples.items()})
    nodes = {name: values[name].node for name in results if isinstance(values[name], Traced)}
    if not nodes:
        raise UserError(f"{path} gives nothing that follows from its input.")

    def original(examples: Sequence[Tensor]) -> list[Tensor]:
        def run(rows: Any) -> list[Any]:
            taken = (e.as_taken(x[rows]) for e, x in zip(arguments, examples, strict=True))
            pairs = zip(inputs, taken, strict=True)
            feed = {each.name: x.numpy().astype(_dtype(each.type)) for each, x in pairs}
            return session.run(list(nodes), feed)  # type: ignore[no-any-return]

        if batch in (None, len(examples[0])):
            return list(map(torch.from_numpy, run(slice(None))))
        alone = zip(*(run([row] * (batch or 1)) for row in range(len(examples[0]))), strict=True)
        return [
            _batched(parts, n.meta["shape"]) for parts, n in zip(alone, nodes.values(), strict=True)
        ]

    recording = Recording(path.stem, arguments, runner.recorder, nodes, original, is_trained=True)
    with suppress(ValueError, LookupError, TypeError, AttributeError):
        _read_own_metadata(recording, session.get_modelmeta().custom_metadata_map)
    return convert(recording, task)


def _batched(results: Sequence[Any], shape: tuple[int, ...]) -> Tensor:
    """One sample of each, joined along the axis where their shape differs from a batch's."""
    axis = next((n for n, size in enumerate(shape) if size != results[0].shape[n]), 0)
    return torch.from_numpy(np.stack([each.take(0, axis) for each in results], axis))


def _place(node: onnx.NodeProto) -> str:
    return repr(node.name) if node.name else ""


def _read_own_metadata(recording: Recording, metadata: dict[str, str]) -> None:
    signature = json.loads(metadata["signature"])
    recording.classes = {n: list(map(str, c)) for n, c in json.loads(metadata["classes"]).items()}
    recording.labels = {
        n: list(map(str, c)) for n, c in json.loads(metadata.get("labels", "{}")).items()
    }
    copies = signature["outputs"][0]["field"] == signature["inputs"][0]["field"]
    recording.task = "reconstruct" if copies else None if recording.classes else "regress"


def _dtype(type: str) -> str:
    return {"float": "float32", "double": "float64"}.get(name := type[len("tensor(") : -1], name)


def _argument(model: onnx.ModelProto, declared: Any, given: Sequence[tuple[int, ...]]) -> Argument:
    axis = int(_has_steps_first(model, declared.name))
    shape = given[0] if given else (*declared.shape[:axis], *declared.shape[axis + 1 :])
    if not given:
        with suppress(ValueError, LookupError, TypeError):
            metadata = {each.key: each.value for each in model.metadata_props}
            ours = json.loads(metadata["signature"])["inputs"]
            shape = tuple({each["name"]: each["shape"] for each in ours}[declared.name])
    if not (shape and all(isinstance(size, int) and size > 0 for size in shape)):
        raise UserError(
            f"The input {declared.name!r} is declared as {declared.shape}. Give the shape of one "
            "sample, as in --input-shape 3,32,32."
        )
    if (
        len(shape) == 3
        and shape[2] <= _MOST_COLOURS < shape[0]
        and not _is_convolved(model, declared)
    ):
        return Argument(declared.name, (shape[2], *shape[:2]), channels_last=True)  # as in Keras
    tables = {each.name: each.dims for each in model.graph.initializer}
    gathered = (node.input[0] for node in model.graph.node if node.op_type == "Gather")
    sizes = [tables[name][0] for name in gathered if len(tables.get(name, ())) == 2]
    is_tokens = "int" in declared.type and len(shape) == 1 and sizes
    return Argument(declared.name, shape, sizes[0] if is_tokens else 0, axis)


def _has_steps_first(model: onnx.ModelProto, name: str) -> bool:
    """Whether it goes straight into a recurrent operator that has the batch second."""
    names = {name}
    for node in model.graph.node:
        if node.op_type == "Gather" and node.input[1] in names:
            names.add(node.output[0])
        elif node.op_type in _RECURRENT and node.input[0] in names:
            return not any(each.name == "layout" and each.i for each in node.attribute)
    return False


def _is_convolved(model: onnx.ModelProto, declared: Any) -> bool:
    """As it stands, which proves that its channels come first."""
    return any(
        node.op_type == "Conv" and node.input[0] == declared.name for node in model.graph.node
    )


class _Runner:
    def __init__(self, model: onnx.ModelProto, fixed_batch: int | None, title: str) -> None:
        self.recorder = Recorder()
        self._model, self._fixed_batch, self._title = model, fixed_batch, title
        self._opsets = {each.domain: each.version for each in model.opset_import}
        self._calls: dict[str, Call] = {}
        self._gaps: list[Gap] = []

    def run(self, inputs: dict[str, Any]) -> dict[str, Any]:
        graph = self._model.graph
        values: dict[str, Any] = {
            each.name: _tensor(numpy_helper.to_array(each)) for each in graph.initializer
        }
        values |= {"": None, **inputs}
        products = {name for node in graph.node if node.op_type == "MatMul" for name in node.output}
        for node in graph.node:
            given: list[Any] = [values[name] for name in node.input]
            if node.op_type not in _FIXED or (node.op_type == "Add" and products & {*node.input}):
                given = [_as_weight(each) for each in given]
            self.recorder.calls = self._scopes(node)
            result = self._apply(node, given)
            values |= zip(
                node.output, result if isinstance(result, tuple) else [result], strict=False
            )
        return values

    def _apply(self, node: onnx.NodeProto, given: list[Any]) -> Any:
        reference = partial(self._by_reference, node)
        if not any(isinstance(each, Traced) for each in given):
            return reference(*given)
        attributes = {each.name: helper.get_attribute_value(each) for each in node.attribute}
        attributes = {n: a.decode() if isinstance(a, bytes) else a for n, a in attributes.items()}
        attributes |= {
            "opset": self._opsets.get(""),
            "fixed batch": self._fixed_batch,
            "results": len(node.output),
        }
        try:
            require(node.op_type in OPERATORS and node.domain in ("", "ai.onnx"), NO_LAYER)
            return OPERATORS[node.op_type](attributes, *given)
        except Unsupported as reason:
            gap = Gap(node.op_type, str(reason), _place(node))
        except (TypeError, RuntimeError, ValueError, IndexError, AttributeError):
            gap = Gap(node.op_type, ODD_ARGUMENTS, _place(node))
        # It stays in the recording, to be listed with any others.
        self._gaps.append(gap)
        results = self.recorder.record(node.op_type, reference, *given)
        results[0].node.args[0].meta["gap"] = gap
        return results

    def _by_reference(self, node: onnx.NodeProto, *given: Tensor | None) -> tuple[Tensor, ...]:
        pairs = zip(node.input, given, strict=True)
        feed = {name: each.detach().numpy() for name, each in pairs if each is not None}
        inputs, outputs = (
            [helper.make_empty_tensor_value_info(name) for name in names if name]
            for names in (feed, node.output)
        )
        try:
            graph = helper.make_graph([node], "one", inputs, outputs)
            return tuple(
                map(_tensor, ReferenceEvaluator(graph, opsets=self._opsets).run(None, feed))
            )
        except Exception as error:
            is_listed = self._gaps and self._gaps[-1].operation == node.op_type
            gaps = (
                self._gaps
                if is_listed
                else [*self._gaps, Gap(node.op_type, NO_LAYER, _place(node))]
            )
            raise Unconvertible(self._title, explained(gaps)) from error

    def _scopes(self, node: onnx.NodeProto) -> list[Call]:
        """The modules that it came from, which torch's exporters note in one of two ways."""
        parts = node.name.split("/")[1:-1] if node.name.startswith("/") else []
        paths = list(accumulate(parts, _joined))
        kinds = [""] * len(paths)
        with suppress(KeyError, ValueError, SyntaxError, TypeError, AttributeError):
            noted = {each.key: each.value for each in node.metadata_props}
            names, classes = (ast.literal_eval(noted[key])[:-1] for key in SCOPES)
            is_ours = classes[0].endswith(f".{Predictor.__name__}")
            skipped, prefix = (2, "model.") if is_ours else (1, "")
            paths = [str(name).removeprefix(prefix) for name in names[skipped:]]
            kinds = list(map(str, classes[skipped:]))
        calls = []
        for path, kind in zip(paths, kinds, strict=False):
            if "BatchNorm" in kind and node.op_type != "BatchNormalization":
                break  # The exporter folded it into the layer before.
            is_torchs = kind.startswith("torch.nn") and not kind.endswith("Sequential")
            is_layer = is_torchs or (not kind and path == paths[-1] and node.op_type in _WEIGHTED)
            call = Call(path, kind.rpartition(".")[2], is_layer)
            calls.append(self._calls.get(path, call))
        self._calls = {each.path: each for each in calls} or self._calls
        return calls


def _joined(path: str, part: str) -> str:
    """The part for an item of a Sequential repeats its name, as in /layer1/layer1.0/conv1."""
    return f"{path}.{part.removeprefix(path.rpartition('.')[2] + '.')}"


def _tensor(array: Any) -> Tensor:
    tensor = torch.from_numpy(np.array(array))
    return tensor.float() if tensor.is_floating_point() else tensor


def _as_weight(value: Any) -> Any:
    return (
        value.detach().requires_grad_()
        if isinstance(value, Tensor) and value.is_floating_point() and value.dim()
        else value
    )

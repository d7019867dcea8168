"""An ONNX file with 8-bit weights and activations, and how it compares with the original."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
import onnx
import torch
from onnxruntime import quantization
from torch import Tensor, nn

from layerloom.data.dataset import Dataset
from layerloom.data.loading import load_dataset
from layerloom.exchange.entry_point import takes_noise
from layerloom.exchange.formats import Quantised, Version
from layerloom.exchange.onnx_file import SCOPES, open_session
from layerloom.exchange.proof import Runner, difference
from layerloom.exchange.samples import Batch, Samples
from layerloom.exchange.tracing import quietly
from layerloom.results.final_scores import scored_parts
from layerloom.runs.folder import RunPlan
from layerloom.runs.history import Scores
from layerloom.runtime.base.errors import UserError, counted
from layerloom.runtime.feeding import arguments_for
from layerloom.runtime.model.batching import batching_for
from layerloom.runtime.model.calling import as_arguments, predicted
from layerloom.runtime.model.source import Array
from layerloom.training.batches import batches_for
from layerloom.training.corruption import Corruption
from layerloom.training.network import Network
from layerloom.training.scorer import Scorer
from layerloom.training.session import Session

_CALIBRATION_SAMPLES, _CALIBRATION_BATCH = 256, 8
_TIMED_SECONDS, _FEWEST_TIMINGS = 0.3, 3
_PRODUCTS = ["Gemm", "MatMul"]
# The scaling of raw values stays in float32, since columns may differ widely in size.
_OPERATORS = [*_PRODUCTS, "Conv", "ConvTranspose", "Gather", "Relu", "Clip", "MaxPool"]


def calibration_data(samples: Samples) -> Dataset:
    network = samples.network
    if takes_noise(network.signature):
        raise UserError("An int8 export is calibrated on data, and a generator reads none.")
    if samples.fields is None or not network.project.data:
        raise UserError(f"An int8 export is calibrated on training samples. {samples.why_random}")
    return load_dataset(network.project.data, network.encoding)


def quantise(network: Network, dataset: Dataset, path: Path, fixed_batch: int | None) -> Quantised:
    """Replaces the float32 file at `path`."""
    batching = batching_for(network.signature, dataset.fields)
    visits, size = batching.visits(dataset.splits.train, 0), fixed_batch or _CALIBRATION_BATCH
    # One graph is one batch, whichever of its nodes are asked about.
    count = size if network.signature.shared else min(len(visits), _CALIBRATION_SAMPLES)
    rows = np.resize(
        np.random.default_rng(0).permutation(visits)[:count], (-(-count // size), size)
    )
    batches = batches_for(dataset, batching, torch.device("cpu")).each(
        rows.ravel(), [size] * len(rows)
    )
    if corruption := Corruption.of(network):  # A denoiser is given noisy inputs.
        batches = corruption.each(batches)
    original = path.read_bytes()
    _write_int8(network, path, (_as_fed(network, each) for each in batches))
    files = {"float32": original, "int8": path.read_bytes()}
    runners = [_runner(network, each, fixed_batch) for each in files.values()]
    timed, compared = (
        network.signature.inputs_in(arguments_for(batching, each))
        for each in (rows[0, : fixed_batch or 1], rows[0])
    )
    part, scores = _scores(network, dataset, runners)
    measures = zip(files.items(), _seconds(runners, timed), scores, strict=True)
    return Quantised(
        [Version(name, len(file), seconds, each) for (name, file), seconds, each in measures],
        calibrated_on="its graph"
        if network.signature.shared
        else counted(count, "training sample"),
        timed_on=counted(fixed_batch or 1, "sample"),
        scored_on=part,
        difference=max(map(difference, *(run(compared) for run in runners))),
    )


def _as_fed(network: Network, batch: dict[str, Tensor]) -> dict[str, Array]:
    inputs = as_arguments(network.signature.inputs_in(batch))
    return {n: each.numpy() for n, each in zip(network.signature.arguments, inputs, strict=True)}


class _Calibration(quantization.CalibrationDataReader):  # type: ignore[misc]
    def __init__(self, batches: Iterator[dict[str, Array]]) -> None:
        self._batches = batches

    def get_next(self) -> dict[str, Array] | None:
        return next(self._batches, None)


def _write_int8(network: Network, path: Path, batches: Iterator[dict[str, Array]]) -> None:
    model = onnx.load_from_string(path.read_bytes())
    try:
        with quietly():
            quantization.quantize_static(
                model,
                path,
                _Calibration(batches),
                op_types_to_quantize=_OPERATORS,
                nodes_to_exclude=_without_weights(network, model.graph),
                per_channel=True,
                activation_type=quantization.QuantType.QUInt8,
                # The last product's result would otherwise take only 256 values.
                extra_options={
                    "MatMulConstBOnly": True,
                    "OpTypesToExcludeOutputQuantization": _PRODUCTS,
                },
            )
        open_session(path.read_bytes())
    except OSError:
        raise
    except Exception as error:  # ONNX Runtime raises all kinds.
        cause = " ".join(str(error).split())[:300]
        raise UserError(f"ONNX Runtime cannot make this network int8: {cause}") from error


def _without_weights(network: Network, graph: onnx.GraphProto) -> list[str]:
    """The nodes of layers that compute with constants, as a spectrogram does over a wide range."""
    fixed = [
        repr(f"model.{path}")
        for path, layer in network.module.named_modules()
        if [*layer.buffers()] and not [*layer.parameters()]
    ]
    scopes = (
        (node, e.value) for node in graph.node for e in node.metadata_props if e.key == SCOPES[0]
    )
    return [node.name for node, scope in scopes if any(path in scope for path in fixed)]


def _runner(network: Network, file: bytes, fixed_batch: int | None) -> Runner:
    session, names = open_session(file), network.signature.arguments

    def run(batch: Batch) -> list[Array]:
        return list(session.run(None, dict(zip(names, batch, strict=True))))

    def run_in_parts(size: int, batch: Batch) -> list[Array]:
        count = len(batch[0])
        parts = np.resize(np.arange(count), (-(-count // size), size))
        results = zip(*(run([each[rows] for each in batch]) for rows in parts), strict=True)
        return [np.concatenate(each)[:count] for each in results]

    return partial(run_in_parts, fixed_batch) if fixed_batch else run


def _seconds(runners: Sequence[Runner], batch: Batch) -> list[float]:
    """They take turns, so that other work on the machine slows each alike."""
    times: list[list[float]] = [[] for _ in runners]
    end = time.perf_counter() + _TIMED_SECONDS
    while len(times[0]) < _FEWEST_TIMINGS or time.perf_counter() < end:
        for run, own in zip(runners, times, strict=True):
            start = time.perf_counter()
            run(batch)
            own.append(time.perf_counter() - start)
    return list(map(median, times))


class _StandIn(nn.Module):
    """Answers from an ONNX file wherever the scores would ask the network."""

    def __init__(self, network: Network, run: Runner) -> None:
        super().__init__()
        self._original, self._run = network.module, run
        fields = [each.field for each in network.signature.reported.values()]
        self._places = [fields.index(each.field) for each in network.signature.outputs]
        self.get_buffer: Callable[[str], Tensor] = network.module.get_buffer  # type: ignore[assignment]

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        if any(each.isnan().any() for each in inputs):
            results = predicted(self._original, inputs)  # Tiles are measured by how NaN spreads.
        else:
            results = tuple(map(torch.from_numpy, self._run([each.numpy() for each in inputs])))
        return tuple(results[place] for place in self._places)

    def loss(self, *_: Tensor) -> Tensor:
        return torch.zeros(())  # A file gives no raw outputs.


def _scores(
    network: Network, dataset: Dataset, runners: Sequence[Runner]
) -> tuple[str, list[Scores]]:
    """The part of the data that is scored, and the scores of each file on it."""
    if not hasattr(network.module, "decode"):
        return "", [{} for _ in runners]
    plan, found = RunPlan(device="cpu", threads=torch.get_num_threads(), step="plain"), []
    for run in runners:
        session = Session(network, dataset, plan)
        scorer, module = Scorer(session), _StandIn(network, run)  # Any noise is the network's own.
        session.network, session.module = replace(network, module=module), module
        # These run the whole network, also where its first layers are frozen.
        session.batches = batches_for(dataset, session.batching, session.device)
        *_, (part, rows) = scored_parts(session).items()
        scores = scorer.evaluate(rows).scores()
        found.append({name: value for name, value in scores.items() if name != "loss"})
    return part, found

"""Write an export in place of nothing, or of what the user agreed to replace."""

from collections.abc import Callable, Sequence
from pathlib import Path

from torch import nn

from layerloom.exchange.description import disclosure, metadata
from layerloom.exchange.entry_point import as_called
from layerloom.exchange.formats import Exported, Format, Options
from layerloom.exchange.proof import eagerly, prove
from layerloom.exchange.pt2_file import write_pt2
from layerloom.exchange.python_folder import write_python
from layerloom.exchange.samples import Samples, time_axes
from layerloom.exchange.tracing import BATCH_SIZES, Proven, other_lengths
from layerloom.runtime.base.files import replacing
from layerloom.runtime.model.calling import load_weights, save_weights
from layerloom.training.network import Network

_USUAL = Options()


def export(
    network: Network,
    format: Format,
    out: Path,
    options: Options = _USUAL,
    approve: Callable[[list[Path]], None] | None = None,
) -> Exported:
    """Before a folder is put in place, `approve` is given its files' paths and may raise."""
    samples = Samples.of(as_called(network))
    quantised = None
    if options.int8:
        from layerloom.exchange import int8

        dataset = int8.calibration_data(samples)
    with replacing(out) as draft:
        proven = _write(network, samples, format, draft, options)
        if options.int8:
            quantised = int8.quantise(samples.network, dataset, draft, options.fixed_batch)
        if approve and draft.is_dir():
            approve([out / f.relative_to(draft) for f in sorted(draft.rglob("*")) if f.is_file()])
    notes = [f"{samples.why_random} Random samples stood in."] if samples.why_random else []
    notes.append(disclosure(network))
    if quantised:
        notes.append(
            f"It also carries the range of each layer's values on {quantised.calibrated_on}."
        )
    return Exported(
        proven.difference, _checked_on(samples, proven), notes + proven.notes, quantised
    )


def _write(
    network: Network, samples: Samples, format: Format, path: Path, options: Options
) -> Proven:
    match format:
        case Format.ONNX:
            from layerloom.exchange.onnx_file import write_onnx

            return write_onnx(samples, path, options)
        case Format.PT2:
            return write_pt2(samples, path, options)
        case Format.PYTHON:
            return _prove_loaded(samples, format, *write_python(network, path))
    save_weights(network.module.state_dict(), path, metadata(network))
    loaded = network.namespace[network.source.class_name]()
    load_weights(loaded, path)
    return _prove_loaded(samples, format, loaded, [])


def _prove_loaded(samples: Samples, format: Format, loaded: nn.Module, notes: list[str]) -> Proven:
    batches = [samples.batch(size) for size in BATCH_SIZES]
    batches += other_lengths(samples.network, batches[-1])
    found = prove(samples.network, batches, lambda wrap: eagerly(wrap(loaded).eval()), format.label)
    return Proven(found, batches, notes)


def _checked_on(samples: Samples, proven: Proven) -> str:
    network, batches = samples.network, proven.batches
    sizes = BATCH_SIZES if batches[1:] else [len(batches[0][0])]
    text = f"{'random' if samples.why_random else 'real'} samples in batches of {_joined(sizes)}"
    for index, axis in list(time_axes(network).items())[:1]:
        lengths = sorted({batch[index].shape[axis] for batch in batches})
        text += f", at {_joined(lengths)} steps" if lengths != [1] else ""
    return text


def _joined(numbers: Sequence[int]) -> str:
    *first, last = map(str, numbers)
    return f"{', '.join(first)} and {last}" if first else last

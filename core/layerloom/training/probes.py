"""Looks inside the network between steps, on fixed samples, leaving no trace on the training."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import torch
from torch import Tensor

from layerloom.runtime.models import batch_loss, decoded, raw_outputs
from layerloom.runtime.sampling import epoch_order
from layerloom.runtime.source import Array
from layerloom.training.monitor import (
    FeatureMaps,
    Gradients,
    Monitor,
    Reading,
    Reconstructions,
    Unavailable,
    Watch,
)
from layerloom.training.session import Session

_SAMPLES = 32
_MOST_MAPS = 64
_MOST_UNITS = 256
_RECONSTRUCTIONS = 12
_TIME_SHARE = 0.03


class Prober:
    def __init__(self, session: Session, monitor: Monitor) -> None:
        self.session, self.monitor = session, monitor
        splits, recipe = session.dataset.splits, session.network.project.recipe
        shown = splits.validation if len(splits.validation) else splits.train
        self.shown_rows = epoch_order(shown, 0, 0)[:_SAMPLES]
        self.shown = session.batch(self.shown_rows)
        count = max(2, recipe.batch_for(_SAMPLES))
        self.trained_on = session.batch(epoch_order(splits.train, 0, 0)[:count])
        self._served: Watch | None = None
        self._due = dict.fromkeys(PROBES, 0.0)

    def serve(self, *, weights_changed: bool) -> None:
        """Take the readings that are watched: at once for a new request, else within budget."""
        watch = self.monitor.watch
        for name in watch.probes:
            probe, interval = PROBES[name]
            started = time.perf_counter()
            if watch != self._served or (weights_changed and started >= self._due[name]):
                self.monitor.readings = self.monitor.readings | {name: probe(self, watch)}
                cost = (time.perf_counter() - started) * len(watch.probes)
                self._due[name] = started + max(interval, cost / _TIME_SHARE)
        self._served = watch

    def serve_afresh(self) -> None:
        self._served = None
        self.serve(weights_changed=True)


@contextmanager
def _rehearsal(session: Session) -> Iterator[None]:
    """Training mode, with the random state and batch-norm statistics put back afterwards."""
    buffers = list(session.module.train().buffers())
    saved = [buffer.clone() for buffer in buffers]
    on_gpu = session.device.type != "cpu"
    devices, kind = ([session.device], session.device.type) if on_gpu else ([], "cuda")
    with torch.random.fork_rng(devices, device_type=kind):
        yield
    for buffer, value in zip(buffers, saved, strict=True):
        buffer.copy_(value)


def _gradients(prober: Prober, watch: Watch) -> Reading:
    """The root mean square of the loss's gradient over each layer's parameters."""
    session = prober.session
    steps = [step for step in session.network.analysis.network if step.learns]
    attributes = (session.network.source.attributes[step.node.id] for step in steps)
    layers = [list(session.module.get_submodule(name).parameters()) for name in attributes]
    with _rehearsal(session):
        loss = batch_loss(session.module, prober.trained_on, session.input_count)
        found = iter(torch.autograd.grad(loss, [p for layer in layers for p in layer]))
    # Squares of a vanishing gradient would underflow in float32.
    gradients = [torch.cat([next(found).flatten() for _ in layer]) for layer in layers]
    peaks = [each.abs().max().clamp_min(1e-30) for each in gradients]
    sizes = [
        (g / peak).square().mean().sqrt() * peak for g, peak in zip(gradients, peaks, strict=True)
    ]
    return Gradients([step.node.name for step in steps], torch.stack(sizes).cpu().numpy())


@torch.no_grad()
def _feature_maps(prober: Prober, watch: Watch) -> Reading:
    session = prober.session
    network, steps = session.network, session.network.analysis.steps
    node_id = watch.node or next(iter(network.source.attributes))
    if node_id not in network.analysis.used:
        return Unavailable("The selected node was not part of this run. Train again to see it.")
    step = steps[node_id]
    if not step.layer.outputs:
        node_id = step.wires[0].source
    session.module.eval()
    given, inputs = steps[node_id].plan.output, prober.shown[: session.input_count]
    if len(given.shape) == 1 or given.per_node:
        units = network.tap(inputs)[node_id][:_MOST_UNITS].flatten(1)[None, :, :_MOST_UNITS].float()
        rows = f"{units.shape[1]} {'nodes' if given.per_node else 'samples'}"
        return FeatureMaps(step.node.name, (given.size,), _array(units), rows)
    index = watch.sample % len(prober.shown_rows)
    if not network.signature.graph:
        inputs = [each[index : index + 1] for each in inputs]
    maps = network.tap(inputs)[node_id][index if network.signature.graph else 0]
    maps = (maps.T if given.layout == "steps" else maps)[:_MOST_MAPS]
    shape = (given.width, *given.spatial)
    if maps.dim() == 4:
        maps = maps[:, maps.shape[1] // 2]
    name = session.dataset.class_name(int(prober.shown_rows[index])) or f"sample {index + 1}"
    return FeatureMaps(step.node.name, shape, _array(maps if maps.dim() == 3 else maps[None]), name)


@torch.no_grad()
def _reconstructions(prober: Prober, watch: Watch) -> Reading:
    session = prober.session
    signature, module = session.network.signature, session.module.eval()
    batch = [each[:_RECONSTRUCTIONS] for each in prober.shown]
    for index, output in enumerate(signature.outputs):
        if signature.reconstructs(output):
            result = decoded(module, raw_outputs(module, batch[: session.input_count]))[index]
            pair = torch.stack(
                [batch[session.input_count + index].float(), result[:, : output.shape[0]]]
            )
            shift, scale = map(module.get_buffer, output.buffers)
            originals, results = _array((pair - shift) / scale)
            return Reconstructions(originals, results)
    return Unavailable("This run was not an autoencoder.")


def _array(values: Tensor) -> Array:
    return values.nan_to_num(0, 0, 0).cpu().numpy()


# Each probe, and the least number of seconds between its readings.
PROBES: dict[str, tuple[Callable[[Prober, Watch], Reading], float]] = {
    "gradients": (_gradients, 0.25),
    "feature_maps": (_feature_maps, 0.5),
    "reconstructions": (_reconstructions, 0.5),
}

"""Takes the readings that are watched, within a share of the training time."""

import time
import traceback
from collections.abc import Callable
from contextlib import nullcontext
from typing import NamedTuple

import torch

from layerloom.inspection.probed_network import ProbedNetwork
from layerloom.inspection.probes import (
    autoencoding,
    cells,
    generating,
    health,
    language,
    maps,
    overlays,
    planes,
    sequences,
    windows,
)
from layerloom.inspection.probes.messages import messages
from layerloom.inspection.probes.neurons import neurons
from layerloom.inspection.probes.overview import overview
from layerloom.inspection.probes.surface import surface
from layerloom.inspection.views import OVERVIEW, PROBED
from layerloom.inspection.what_if import with_typed_weights
from layerloom.runtime.base.errors import UserError
from layerloom.runtime.fit.phases import task_noise
from layerloom.training.monitor import Monitor, Reading, Unavailable, Watch

PROBES: dict[str, Callable[[ProbedNetwork, Watch], Reading]] = {
    "gradients": health.gradients,
    "units": health.units,
    "time-gradients": health.time_gradients,
    "weight-histogram": health.weight_histogram,
    "gradient-histogram": health.gradient_histogram,
    "activation-histogram": health.activation_histogram,
    "surface": surface,
    "boundary": planes.boundary,
    "fit": planes.fit,
    "responses": planes.responses,
    "forecast": sequences.forecast,
    "generated": sequences.generated,
    "next-character": generating.next_character,
    "samples": generating.samples,
    "denoising": generating.denoising,
    "alignment": language.alignment,
    "tags": language.tags,
    "states": cells.states,
    "cell": cells.cell,
    "convolution": windows.convolution,
    "top-patches": windows.top_patches,
    "messages": messages,
    "attention": sequences.attention,
    "graph": overlays.graph,
    "masks": overlays.masks,
    "reconstructions": autoencoding.reconstructions,
    "latent": autoencoding.latent,
    "decoder": autoencoding.decoder,
    "feature-maps": maps.feature_maps,
    "filters": maps.filters,
    "grad-cam": maps.grad_cam,
    "neurons": neurons,
    OVERVIEW: overview,
}
# Of the training time: for any one probe, and for all of them.
_SHARE_EACH, _SHARE_ALL = 0.05, 0.2
_SETTING_UP_SECONDS = 0.1


class _Served(NamedTuple):
    request: list[object]
    version: int  # of the weights
    frame: int | None
    cost: float  # in seconds
    due: float  # when the next may be taken


class Prober:
    def __init__(self, probed: ProbedNetwork, monitor: Monitor) -> None:
        self.probed, self.monitor = probed, monitor
        self._served: dict[str, _Served] = {}

    def serve(self, *, hurried: bool = False) -> None:
        """Answer a new request at once. In a hurry, newer weights wait for the budget."""
        watch, frame, version = self.monitor.watch, self.monitor.frames, self.probed.version
        share = min(_SHARE_EACH, _SHARE_ALL / (len(watch.probes) or 1))
        for name, kind in PROBED.items():
            if name not in watch.probes:
                continue
            started = time.perf_counter()
            request = [getattr(watch, each) for each in (*kind.follows, "weights")]
            request.append(_loop_step(name, watch))
            last = self._served.get(name)
            if last and last.request == request:
                is_early = started < last.due or (frame is not None and frame == last.frame)
                if last.version == version or (hurried and is_early):
                    continue
            self.monitor.readings = self.monitor.readings | {name: self._read(name, watch)}
            cost = time.perf_counter() - started
            # One slow reading, such as a first one, does not put the next one off.
            usual = min(cost, last.cost if last else cost - _SETTING_UP_SECONDS)
            due = started + max(kind.seconds, usual / share)
            self._served[name] = _Served(request, version, frame, cost, due)

    def _read(self, name: str, watch: Watch) -> Reading:
        """A view that fails must not end the run."""
        try:
            return read(self.probed, name, watch)
        except UserError as error:
            return Unavailable(str(error))
        except Exception as error:
            traceback.print_exception(error)
            return Unavailable(f"This view hit an unexpected error: {error!r}")


@torch.no_grad()
def read(probed: ProbedNetwork, name: str, watch: Watch) -> Reading:
    if not PROBED[name].suits(probed.structure):
        raise UserError(f"The view {name!r} does not suit this network and its data.")
    probed.module.eval()
    probed.loop_step = _loop_step(name, watch)
    # With its noise at the mean, a generator would show one point.
    is_generator = probed.signature.sampler and not probed.signature.outputs
    noise = task_noise(probed.module) if is_generator else nullcontext()
    try:
        with with_typed_weights(probed, watch), noise:
            return PROBES[name](probed, watch)
    finally:
        probed.loop_step = None  # Checkups must not depend on what is watched.


def _loop_step(name: str, watch: Watch) -> int | None:
    """Only the views of single nodes follow it."""
    return watch.loop_step if {"node", "paths"} & set(PROBED[name].follows) else None

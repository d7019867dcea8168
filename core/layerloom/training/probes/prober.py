"""Takes the readings that are watched, within a share of the training time."""

import time
import traceback
from collections.abc import Callable

import torch

from layerloom.runtime.errors import UserError
from layerloom.training.catalogue import OVERVIEW, PROBED
from layerloom.training.monitor import Monitor, Reading, Unavailable, Watch
from layerloom.training.probes import autoencoding, health, maps, overlays, planes, sequences
from layerloom.training.probes.neurons import neurons
from layerloom.training.probes.overview import overview
from layerloom.training.probes.subject import Subject
from layerloom.training.probes.surface import surface

PROBES: dict[str, Callable[[Subject, Watch], Reading]] = {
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
    "states": sequences.states,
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


class Prober:
    def __init__(self, subject: Subject, monitor: Monitor) -> None:
        self.subject, self.monitor = subject, monitor
        self._served: dict[str, tuple[list[object], int]] = {}  # what was asked, of which weights
        self._due: dict[str, float] = {}
        self._costs: dict[str, float] = {}  # of each latest reading, in seconds

    def serve(self, *, hurried: bool = False) -> None:
        """Answer a new request at once. In a hurry, newer weights wait for the budget."""
        watch = self.monitor.watch
        share = min(_SHARE_EACH, _SHARE_ALL / (len(watch.probes) or 1))
        for name, kind in PROBED.items():
            if name not in watch.probes:
                continue
            started, request = time.perf_counter(), [getattr(watch, each) for each in kind.follows]
            answered, version = self._served.get(name, (None, 0))
            is_stale = version != self.subject.version
            if request != answered or (is_stale and (not hurried or started >= self._due[name])):
                self.monitor.readings = self.monitor.readings | {name: self._read(name, watch)}
                self._served[name] = request, self.subject.version
                cost = time.perf_counter() - started
                # One slow reading, such as a first one, does not put the next one off.
                usual = min(cost, self._costs.get(name, cost - _SETTING_UP_SECONDS))
                self._due[name], self._costs[name] = (
                    started + max(kind.seconds, usual / share),
                    cost,
                )

    def _read(self, name: str, watch: Watch) -> Reading:
        """A view that fails must not end the run."""
        try:
            return read(self.subject, name, watch)
        except UserError as error:
            return Unavailable(str(error))
        except Exception as error:
            traceback.print_exception(error)
            return Unavailable(f"This view hit an unexpected error: {error!r}")


@torch.no_grad()
def read(subject: Subject, name: str, watch: Watch) -> Reading:
    if not PROBED[name].suits(subject.traits):
        raise UserError(f"The view {name!r} does not suit this network and its data.")
    subject.module.eval()
    return PROBES[name](subject, watch)

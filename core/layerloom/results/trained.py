"""The network of a run, rebuilt from its JSON and given its best weights."""

from dataclasses import replace

from layerloom.results.calibrating import use_calibration
from layerloom.runs.folder import Run
from layerloom.runtime.base.errors import UserError
from layerloom.runtime.model.calling import load_weights
from layerloom.scoring.kinds.classes import with_threshold
from layerloom.training.network import Network, build_network


def load_network(run: Run) -> Network:
    if not run.weights_path.exists():
        raise UserError(f"{run.folder} has no weights: it did not complete an epoch.")
    network = build_network(run.project(), blank=True)
    load_weights(network.module, run.weights_path)
    network.module.eval()
    network.encoding, network.trained = run.encoding(), True
    use_calibration(network, (report := run.report()).calibration or {})
    use_threshold(network, report.threshold)
    return network


def use_threshold(network: Network, threshold: float | None) -> None:
    network.source = replace(network.source, signature=with_threshold(network.signature, threshold))

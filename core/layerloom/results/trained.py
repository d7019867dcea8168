"""The network of a run, rebuilt from its JSON and given its best weights."""

from dataclasses import replace
from pathlib import Path

from layerloom.results.calibrating import use_calibration
from layerloom.results.input_columns import flag_outside, keep_columns
from layerloom.runs.folder import Run
from layerloom.runtime.base.errors import UserError
from layerloom.runtime.model.calling import load_weights
from layerloom.runtime.model.predicting import predict_file
from layerloom.runtime.model.source import Source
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


def predict(
    run: Run,
    path: Path,
    out: Path,
    images: Path | None,
    force: bool,
    over_time: bool = False,
    beam: int = 0,
    *,
    keeps_columns: bool = False,
    flags_outside: bool = False,
) -> tuple[int, list[str]]:
    network = load_network(run)
    module, signature, encoding = network.module, network.signature, network.encoding
    assert encoding

    def add_keys(source: Source) -> None:
        if keeps_columns:
            keep_columns(source)
        if flags_outside:
            flag_outside(source, encoding)

    return predict_file(
        module,
        signature,
        encoding,
        path,
        out,
        images,
        force=force,
        over_time=over_time,
        beam=beam,
        add_keys=add_keys,
    )

"""Predict a file with a run's best weights."""

from pathlib import Path
from typing import Any

import torch

from layerloom.analysis.analyse import analyse
from layerloom.codegen.generate import generate
from layerloom.results.input_columns import can_keep_columns, flag_outside, keep_columns
from layerloom.results.trained import load_network
from layerloom.runs.folder import Run
from layerloom.runtime.model.predicting import predict_file
from layerloom.runtime.model.signature import Signature
from layerloom.runtime.model.source import Source
from layerloom.training.allocator import keep_freed_memory
from layerloom.training.devices import plan_run
from layerloom.training.fast.kernels import for_predicting

_USUAL_BATCH = 256  # samples


def predict(
    run: Run,
    path: Path,
    out: Path,
    *,
    keeps_columns: bool = False,
    flags_outside: bool = False,
    **options: Any,
) -> tuple[int, list[str]]:
    """As `predict_file`, whose other `options` it takes."""
    network, encoding = load_network(run), run.encoding()
    module, signature = network.module, network.signature

    def add_keys(source: Source) -> None:
        if keeps_columns and can_keep_columns(encoding):
            keep_columns(source)
        if flags_outside and can_keep_columns(encoding):
            flag_outside(source, encoding)

    keep_freed_memory()
    threads = torch.get_num_threads()
    if not signature.graph:  # Threads that a small network cannot use stall on a busy machine.
        torch.set_num_threads(plan_run(network.analysis, _USUAL_BATCH, "cpu").threads)
    try:
        with for_predicting(network.analysis.multiply_adds):
            return predict_file(
                module, signature, encoding, path, out, add_keys=add_keys, **options
            )
    finally:
        torch.set_num_threads(threads)


def signature_of(run: Run) -> Signature:
    return generate(analyse(run.project()), "").signature

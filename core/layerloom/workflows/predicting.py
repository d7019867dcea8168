"""Predict a file with a run's best weights. The file is read while torch loads."""

import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from layerloom.analysis.analyse import analyse
from layerloom.codegen.generate import generate
from layerloom.results.input_columns import flag_outside, keep_columns
from layerloom.runs.folder import Run
from layerloom.runtime.base.files_read import record, recording_files
from layerloom.runtime.base.progress import Cancelled, reporting_to
from layerloom.runtime.feeding import read_inputs
from layerloom.runtime.model.batching import Fields
from layerloom.runtime.model.signature import Signature
from layerloom.runtime.model.source import Array, Source
from layerloom.workflows.torch_loading import preload_libraries

Inputs = tuple[Source, Fields, Array]

_SWITCH_SECONDS = 0.0001


def predict(
    run: Run,
    path: Path,
    out: Path,
    images: Path | None = None,
    *,
    force: bool = False,
    over_time: bool = False,
    beam: int = 0,
    keeps_columns: bool = False,
    flags_outside: bool = False,
) -> tuple[int, list[str]]:
    """The number of rows, and notes on how the input was read."""
    signature, encoding = signature_of(run), run.encoding()

    def read() -> Inputs:
        source, fields, samples = read_inputs(signature, encoding, path)
        if keeps_columns:
            keep_columns(source)
        if flags_outside:
            flag_outside(source, encoding)
        return source, fields, samples

    with _meanwhile(read) as inputs:
        preload_libraries()
        from layerloom.results.trained import load_network
        from layerloom.runtime.model.predicting import predict_file
        from layerloom.training.fast.kernels import for_predicting

        network = load_network(run)
        with for_predicting(network.analysis.multiply_adds):
            return predict_file(
                network.module, network.signature, encoding, path, out, images,
                force=force, over_time=over_time, beam=beam, read=inputs,
            )  # fmt: skip


def signature_of(run: Run) -> Signature:
    return generate(analyse(run.project()), "").signature


@contextmanager
def _meanwhile(read: Callable[[], Inputs]) -> Iterator[Callable[..., Inputs]]:
    """Read on another thread. What it yields waits for that, as if it were reading by itself."""
    has_ended = threading.Event()

    def heed(*_: object) -> None:
        if has_ended.is_set():
            raise Cancelled

    def job() -> tuple[Inputs, set[str]]:
        with reporting_to(heed), recording_files() as files:
            return read(), files

    def result(*_: object) -> Inputs:
        inputs, files = future.result()
        record(*files)
        return inputs

    # A reader takes the interpreter for each small piece, and would wait long behind an import.
    usual = sys.getswitchinterval()
    sys.setswitchinterval(_SWITCH_SECONDS)
    with ThreadPoolExecutor(1) as thread:
        future = thread.submit(job)
        try:
            yield result
        finally:
            has_ended.set()
            sys.setswitchinterval(usual)

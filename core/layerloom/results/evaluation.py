"""The final scores, beside those of an answer that needs no learning."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from layerloom.runs.history import Scores
from layerloom.runtime.encoders import FutureEncoder, WindowEncoder
from layerloom.runtime.scaling import chunks
from layerloom.runtime.signature import Terminal
from layerloom.training.scoring import Scorer
from layerloom.training.session import Session


def final_scores(session: Session) -> dict[str, Scores]:
    """Each held-out split, or the training rows if there is none; the baseline is on the last."""
    splits = session.dataset.splits
    held_out = {"validation": splits.validation, "test": splits.test}
    parts = {name: rows for name, rows in held_out.items() if len(rows)} or {"train": splits.train}
    signature = session.network.signature
    guesses = [_guesser(session, output) for output in signature.outputs]

    def baseline(batch: list[Tensor]) -> list[Tensor]:
        penalty = [torch.zeros((), device=session.device)] * signature.penalised
        return [guess(batch) for guess in guesses] + penalty

    scorer = Scorer(session)
    scores = {name: scorer.evaluate(rows).scores() for name, rows in parts.items()}
    return scores | {"baseline": scorer.evaluate(list(parts.values())[-1], baseline).scores()}


def baseline_name(session: Session) -> str:
    first = session.network.signature.outputs[0]
    if _last_values(session, first):
        return "the last value"
    return "the commonest class" if first.classes else "the mean"


def _last_values(session: Session, output: Terminal) -> list[int]:
    """For a forecast, where each value that it predicts is among a step's features."""
    encoders = session.dataset.encoding.fields
    past, future = encoders[session.network.signature.inputs[0].field], encoders[output.field]
    if not (isinstance(past, WindowEncoder) and isinstance(future, FutureEncoder)):
        return []
    places = [past.feature_names().index(column.name) for column in future.columns]
    return places * future.horizon * (not output.has_deviation)


def _guesser(session: Session, output: Terminal) -> Callable[[list[Tensor]], Tensor]:
    if places := _last_values(session, output):
        return lambda batch: _raw(session, output, batch[0][:, -1, places])
    constant = _constant(session, output)
    if output.classes:
        constant = constant.view(-1, *[1] * len(output.shape)).expand(-1, *output.shape)
    return lambda batch: constant.expand(len(batch[-1]), *constant.shape)


def _raw(session: Session, output: Terminal, values: Tensor) -> Tensor:
    shift, scale = map(session.module.get_buffer, output.buffers)
    scaled = (values - shift) / scale
    return scaled.logit(eps=1e-6) if output.distribution == "bernoulli" else scaled


def _constant(session: Session, output: Terminal) -> Tensor:
    """The raw output that predicts the training class shares, or the training mean."""
    values, rows = session.dataset.fields[output.field], session.dataset.splits.train
    if output.classes:
        shares = (
            np.bincount(values[rows].ravel(), minlength=len(output.classes)) / values[rows].size
        )
        raw = torch.tensor(shares, dtype=torch.float32, device=session.device).clamp_min(1e-9).log()
        return raw[1:] - raw[:1] if output.distribution == "bernoulli" else raw
    if output.has_deviation:
        # The target is standardised, so zeros stand for its mean and its deviation.
        return torch.zeros(output.shape[0] * output.outputs_per_value, device=session.device)
    mean = sum(chunk.sum(axis=0, dtype=np.float64) for chunk in chunks(values, rows)) / len(rows)
    return _raw(session, output, torch.tensor(mean, dtype=torch.float32, device=session.device))

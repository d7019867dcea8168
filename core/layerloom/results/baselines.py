"""The trivial baseline: an answer that needs no learning, scored as the network is."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor

from layerloom.runtime.model.calling import Batch
from layerloom.runtime.model.encoders import FutureEncoder, WindowEncoder
from layerloom.runtime.model.scaling import chunks
from layerloom.runtime.model.signature import Terminal
from layerloom.training.scorer import Answer
from layerloom.training.session import Session

Guesser = Callable[[Batch], Tensor]


def trivial_answer(session: Session) -> Answer:
    """The last value for a forecast, and otherwise the same answer for every sample."""
    outputs = session.network.signature.outputs
    return answering(session, [_repeating(session, o) or _constant(session, o) for o in outputs])


def constant_answer(session: Session) -> Answer:
    outputs = session.network.signature.outputs
    return answering(session, [_constant(session, output) for output in outputs])


def trivial_name(session: Session) -> str:
    first = session.network.signature.outputs[0]
    if _repeating(session, first):
        return "the last value"
    return "the commonest class" if first.classes else "the mean"


def answering(session: Session, guessers: Sequence[Guesser]) -> Answer:
    penalty = [torch.zeros((), device=session.device)] * session.network.signature.penalised
    return lambda batch: [guess(batch) for guess in guessers] + penalty


def raw_for_classes(output: Terminal, probabilities: Tensor) -> Tensor:
    """What a network would have to give for the Output to decode it as these."""
    raw = probabilities.clamp_min(1e-9).log()
    return raw[:, 1:] - raw[:, :1] if output.distribution == "bernoulli" else raw


def raw_for_values(
    session: Session, output: Terminal, values: Tensor, deviation: Tensor | None = None
) -> Tensor:
    """The same for numbers. Without a `deviation`, that of the training data stands in."""
    shift, scale = map(session.module.get_buffer, output.buffers)
    scaled = (values - shift) / scale
    if not output.has_deviation:
        return scaled.logit(eps=1e-6) if output.distribution == "bernoulli" else scaled
    spread = torch.zeros_like(scaled)
    spread += 0 if deviation is None else (deviation / scale).clamp_min(1e-6).log()
    if output.outputs_per_value == 2:
        return torch.cat([scaled, spread], dim=1)
    parts = (torch.zeros_like(scaled), scaled, spread)  # a mixture of equal components
    return torch.cat([each.repeat(1, output.outputs_per_value // 3) for each in parts], dim=1)


def _repeating(session: Session, output: Terminal) -> Guesser | None:
    encoders = session.dataset.encoding.fields
    past, future = encoders[session.network.signature.inputs[0].field], encoders[output.field]
    if not (isinstance(past, WindowEncoder) and isinstance(future, FutureEncoder)):
        return None
    places = [past.feature_names().index(column.name) for column in future.columns] * future.horizon
    name = session.network.signature.inputs[0].name
    return lambda batch: raw_for_values(session, output, batch[name][:, -1, places])


def _constant(session: Session, output: Terminal) -> Guesser:
    """It predicts the training class shares, or the training mean."""
    values, rows = session.dataset.fields[output.field], session.dataset.splits.train
    if output.classes:
        counts = np.bincount(values[rows].ravel(), minlength=len(output.classes))
        shares = torch.tensor(counts / counts.sum(), dtype=torch.float32, device=session.device)
        raw = raw_for_classes(output, shares.view(1, -1, *[1] * len(output.shape)))
        raw = raw.expand(-1, -1, *output.shape)
    else:
        total = sum(chunk.sum(axis=0, dtype=np.float64) for chunk in chunks(values, rows))
        mean = torch.tensor(total / len(rows), dtype=torch.float32, device=session.device)
        raw = raw_for_values(session, output, mean[None])
    return lambda batch: raw.expand(len(batch[output.name]), *raw.shape[1:])

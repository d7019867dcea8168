"""The final scores, beside those of an answer that ignores the input."""

import numpy as np
import torch
from torch import Tensor

from layerloom.runs.history import Scores
from layerloom.runtime.scaling import chunks
from layerloom.runtime.signature import Terminal
from layerloom.training.scoring import score
from layerloom.training.session import Session


def final_scores(session: Session) -> dict[str, Scores]:
    """Each held-out split, or the training rows if there is none; the baseline is on the last."""
    splits = session.dataset.splits
    held_out = {"validation": splits.validation, "test": splits.test}
    parts = {name: rows for name, rows in held_out.items() if len(rows)} or {"train": splits.train}
    constants = [_constant(session, output) for output in session.network.signature.outputs]

    def baseline(inputs: list[Tensor]) -> list[Tensor]:
        raw = [each.expand(len(inputs[0]), *each.shape) for each in constants]
        return raw + [torch.zeros((), device=session.device)] * session.network.signature.penalised

    scores = {name: score(session, rows) for name, rows in parts.items()}
    return scores | {"baseline": score(session, list(parts.values())[-1], baseline)}


def _constant(session: Session, output: Terminal) -> Tensor:
    """The raw output that predicts the training class shares, or the training mean."""
    values, rows = session.dataset.fields[output.field], session.dataset.splits.train
    if output.classes:
        shares = np.bincount(values[rows], minlength=len(output.classes)) / len(rows)
        raw = torch.tensor(shares, dtype=torch.float32, device=session.device).clamp_min(1e-9).log()
        return raw[1:] - raw[:1] if output.distribution == "bernoulli" else raw
    if output.has_deviation:
        # The target is standardised, so zeros stand for its mean and its deviation.
        return torch.zeros(output.shape[0] * output.outputs_per_value, device=session.device)
    mean = sum(chunk.sum(axis=0, dtype=np.float64) for chunk in chunks(values, rows)) / len(rows)
    shift, scale = map(session.module.get_buffer, output.buffers)
    scaled = (torch.tensor(mean, dtype=torch.float32, device=session.device) - shift) / scale
    return scaled.logit(eps=1e-6) if output.distribution == "bernoulli" else scaled

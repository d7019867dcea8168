"""The loss and metrics of a network on some rows."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from layerloom.runs.history import Scores
from layerloom.runtime.models import decoded, loss_of, raw_outputs
from layerloom.runtime.sampling import batch_sizes
from layerloom.runtime.source import Array
from layerloom.training.session import Session

# Values in the widest layer for one batch: within the cache on a CPU, enough to fill a GPU.
_BATCH_VALUES = {"cpu": 1_500_000, "cuda": 50_000_000, "mps": 10_000_000}
_MOST_GRAPHS = 512


@torch.no_grad()
def score(
    session: Session, rows: Array, answer: Callable[[list[Tensor]], Sequence[Tensor]] | None = None
) -> Scores:
    """`answer` gives raw outputs for a batch in place of the network, as a baseline does."""
    module, signature = session.module.eval(), session.network.signature
    reported = signature.reported
    widest = max(step.plan.output.size for step in session.network.analysis.network)
    size = max(1, _BATCH_VALUES[session.device.type] // widest)
    size = {"nodes": len(rows), "graphs": min(size, _MOST_GRAPHS), None: size}[signature.graph]
    sizes = batch_sizes(len(rows), size)
    means: dict[str, list[Tensor]] = defaultdict(list)
    for batch in session.batches.each(rows, sizes):
        inputs, targets = batch[: session.input_count], batch[session.input_count :]
        raw = answer(batch) if answer else raw_outputs(module, inputs)
        means["loss"].append(loss_of(module, raw, targets))
        results = decoded(module, raw)
        for index, output in reported.items():
            result, target = results[index], targets[index]
            prefix = f"{output.name}." if len(reported) > 1 else ""
            if output.classes:
                means[f"{prefix}accuracy"].append((result.argmax(1) == target).float().mean())
            else:
                error = result[:, : output.shape[0]] - target
                means[f"{prefix}rmse"].append(error.square().mean())
                means[f"{prefix}mae"].append(error.abs().mean())
    table = torch.stack([torch.stack(each) for each in means.values()]).cpu().double().numpy()
    scores = dict(zip(means, (table @ sizes / len(rows)).tolist(), strict=True))
    for name, value in scores.items():
        if name.endswith("rmse"):
            scores[name] = math.sqrt(value)
        elif name.endswith("accuracy"):
            scores[name] = round(value, 6)  # free of float32's rounding
    return scores

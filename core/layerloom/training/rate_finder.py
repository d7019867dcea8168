"""Leslie Smith's range test: a few steps at ever higher learning rates, from fresh weights."""

import math
from itertools import chain, count

import numpy as np

from layerloom.figures.kinds import STRONG, Axis, Chart, Series
from layerloom.runtime.base.errors import UserError
from layerloom.runtime.fit.splits import batch_sizes, epoch_order
from layerloom.training.monitor import Monitor, Progress
from layerloom.training.session import Session
from layerloom.training.steps import make_step, optimiser_for

_RATES = np.geomspace(1e-5, 10, 120)
_SMOOTHING = 0.8
_MARGIN = 5  # The lowest loss comes just before it all goes wrong, so this much less is safer.


def find_rate(session: Session, monitor: Monitor) -> tuple[float, Chart]:
    """A learning rate to try, and the losses that suggest it."""
    if not session.has_best_epoch:
        raise UserError("These losses oppose each other, so a falling loss shows no good rate.")
    recipe = session.network.project.recipe
    rows = session.batching.visits(session.dataset.splits.train, recipe.seed)
    sizes = batch_sizes(len(rows), recipe.batch_for(len(rows)))
    seeds = ((recipe.seed, epoch) for epoch in count())
    epochs = (session.batches.each(epoch_order(rows, *each), sizes, each) for each in seeds)
    session.module.train()
    optimiser = optimiser_for(session.network)
    step = make_step(session.network, optimiser, session.plan)
    losses: list[float] = []
    mean = 0.0
    for number, (rate, batch) in enumerate(zip(_RATES, chain.from_iterable(epochs), strict=False)):
        optimiser.rate.fill_(rate)
        mean = _SMOOTHING * mean + (1 - _SMOOTHING) * step(batch).item()
        loss = mean / (1 - _SMOOTHING ** (number + 1))
        monitor.progress = Progress(number + 1, len(_RATES), 1, 1, 0, None)
        has_diverged = number > 10 and loss > max(losses[:10]) + 0.5 * abs(losses[0])
        if monitor.stopping or has_diverged or not math.isfinite(loss):
            break
        losses.append(loss)
    if monitor.stopping:
        raise UserError("Stopped before every rate had been tried.")
    if len(losses) <= 10:
        raise UserError("The loss was not a finite number even at the lowest rates.")
    # The first means are of few batches, and so may be low by luck.
    best = float(f"{_RATES[10 + np.argmin(losses[10:])] / _MARGIN:.1g}")
    series = Series("loss", _RATES[: len(losses)], np.array(losses), legend="smoothed loss")
    marks = [(best, f"suggested {best:g}", STRONG)]
    x = Axis("learning rate", log=True)
    return best, Chart("Learning-rate finder", "", x, Axis(), [series], marks=marks)

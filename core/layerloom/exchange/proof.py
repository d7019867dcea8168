"""Run an export beside the network, and find the node at fault if they differ."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from layerloom.exchange.samples import Batch
from layerloom.runtime.base.errors import UserError
from layerloom.runtime.model.calling import predicted
from layerloom.runtime.model.source import Array
from layerloom.training.network import Network

TOLERANCE = 1e-4

Runner = Callable[[Batch], Sequence[Array]]
Wrap = Callable[[nn.Module], nn.Module]
# Exports the model within a wrapper, and loads the result back.
Convert = Callable[[Wrap], Runner]


class Predictor(nn.Module):
    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        return predicted(self.model, inputs)


class _FarEnough(Exception):
    pass


class _UpTo(nn.Module):
    """The values of the model's nodes, as far as the one numbered `last`."""

    def __init__(self, taps: Callable[..., object], last: int, model: nn.Module) -> None:
        super().__init__()
        self.model, self._taps, self._last = model, taps, last

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        values = []

        def keep(place: int, value: Tensor) -> Tensor:
            values.append(value * 1)
            if place >= self._last:
                raise _FarEnough
            return value

        with suppress(_FarEnough):
            self._taps(self.model, *inputs, _tap=keep)
        return tuple(values)


class Mismatch(Exception):
    pass


def eagerly(module: nn.Module) -> Runner:
    @torch.no_grad()
    def run(batch: Batch) -> list[Array]:
        return [each.numpy() for each in module(*map(torch.tensor, batch))]

    return run


def difference(expected: Array, found: Array) -> float:
    """Relative to the largest expected value, if that exceeds 1."""
    if expected.shape != found.shape:
        return np.inf
    return float(np.abs(expected - found).max() / max(1, np.abs(expected).max()))


def compare(
    network: Network, batches: Sequence[Batch], convert: Convert, wrap: Wrap = Predictor
) -> float:
    reference, exported = eagerly(wrap(network.module).eval()), convert(wrap)
    pairs = (pair for b in batches for pair in zip(reference(b), exported(b), strict=True))
    largest = float(np.max([difference(*pair) for pair in pairs]))
    if not largest <= TOLERANCE:
        raise Mismatch(f"{largest:.2g}")
    return largest


def prove(network: Network, batches: Sequence[Batch], convert: Convert, kind: str) -> float:
    """The largest difference. `kind` names the format."""
    try:
        return compare(network, batches, convert)
    except (UserError, OSError):
        raise
    except Mismatch as error:
        raise UserError(
            f"The export differs from the network by {error}, first at "
            f"{_first_at_fault(network, batches, convert)}, so it was not saved."
        ) from error
    except Exception as error:  # Exporters and runtimes raise all kinds.
        raise UserError(
            f"{_first_at_fault(network, batches, convert)} cannot be exported as {kind}, so "
            f"nothing was saved: {_cause(error)}"
        ) from error


def _first_at_fault(network: Network, batches: Sequence[Batch], convert: Convert) -> str:
    def fails(last: int) -> bool:
        try:
            compare(network, batches, convert, partial(_UpTo, network.namespace["taps"], last))
        except Exception:
            return True
        return False

    places = network.source.taps().places
    return places[bisect_left(range(len(places) - 1), True, key=fails)].name


def _cause(error: BaseException) -> str:
    while error.__cause__:
        error = error.__cause__
    return (str(error).strip() or type(error).__name__).splitlines()[0][:300]

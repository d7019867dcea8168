"""torch's recurrent cells, written out so that their gates can be drawn."""

from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import nn

Named = Callable[..., Any]  # calls a function on the other arguments, as a layer of that name


def _products(cell: Any, named: Named, x: Any, h: Any) -> tuple[Any, Any]:
    return (
        named("from_input", F.linear, x, cell.weight_ih, cell.bias_ih),
        named("from_state", F.linear, h, cell.weight_hh, cell.bias_hh),
    )


def _lstm(cell: Any, named: Named, x: Any, h: Any, c: Any) -> Any:
    sums = named("gates", torch.add, *_products(cell, named, x, h)).chunk(4, 1)
    write, forget, read = (
        named(name, torch.sigmoid, sums[n])
        for name, n in (("write", 0), ("forget", 1), ("read", 3))
    )
    c = named("memory", torch.add, forget * c, write * named("candidate", torch.tanh, sums[2]))
    return named("hidden", torch.mul, read, c.tanh()), c


def _gru(cell: Any, named: Named, x: Any, h: Any) -> Any:
    of_x, of_h = (each.chunk(3, 1) for each in _products(cell, named, x, h))
    reset = named("reset", torch.sigmoid, of_x[0] + of_h[0])
    keep = named("keep", torch.sigmoid, of_x[1] + of_h[1])
    candidate = named("candidate", torch.tanh, of_x[2] + reset * of_h[2])
    return keep * h + (keep * -1 + 1) * candidate


def _plain(cell: Any, named: Named, x: Any, h: Any) -> Any:
    return getattr(torch, cell.nonlinearity)(torch.add(*_products(cell, named, x, h)))


# Each with the names of its states.
CELLS: dict[type, tuple[Callable[..., Any], str]] = {
    nn.LSTMCell: (_lstm, "hc"),
    nn.GRUCell: (_gru, "h"),
    nn.RNNCell: (_plain, "h"),
}


def cell_arguments(cell: Any, input: Any, hx: Any = None) -> dict[str, Any]:
    """Its input and each of its states, by name."""
    names = CELLS[type(cell)][1]
    if hx is None:
        hx = [torch.zeros(*input.shape[:-1], cell.hidden_size)] * len(names)
    return {
        "x": input,
        **dict(zip(names, hx if isinstance(hx, tuple | list) else [hx], strict=True)),
    }

"""The nodes, if any, that lay a traced tensor out as a layer needs it."""

import itertools
from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from layerloom.exchange.importing.drafts import ACROSS_SAMPLES, Builder, Draft, Unsupported, Value


def presented(draft: Draft, *, steps: bool = False) -> Tensor:
    """The positions on its wire, as analysis lays them out for a layer."""
    given = draft.gives
    natural = torch.arange(given.size).view(given.shape)
    if given.vocabulary or (given.layout == "steps") == steps or natural.dim() not in (2, 3):
        return natural
    return natural.transpose(0, 1).flatten(1)


def _shown(draft: Draft) -> Tensor:
    return presented(draft, steps=draft.gives.is_sequence)


def wire_showing(builder: Builder, value: Value) -> Draft:
    """For a layer that takes the axes as its wire shows them."""
    if torch.equal(_shown(value.draft), _one_sample(value)):
        return value.draft
    draft = wire_for(builder, value)
    return _permuted(builder, draft, (1, 0)) if draft.gives.is_sequence else draft


def wire_for(builder: Builder, value: Value, *, steps: bool = False) -> Draft:
    """For a value with its batch first, and then its channels, or else its steps."""
    wanted = _one_sample(value)
    if torch.equal(presented(value.draft, steps=steps), wanted):
        return value.draft
    if steps:
        return wire_for(builder, value.viewed(value.index.transpose(1, 2)))
    value = covering(builder, value)
    draft, wanted = value.draft, _one_sample(value)
    if torch.equal(presented(draft), wanted):
        return draft
    if wanted.numel() > draft.gives.size:
        return _repeated(builder, value)
    draft = _in_order(builder, draft, wanted.flatten())
    if draft.gives.shape == wanted.shape and not draft.gives.is_sequence:
        return draft
    if wanted.dim() == 1:
        return builder.adapter("flatten", draft)
    return builder.adapter("reshape", draft, shape=tuple(wanted.shape))


def fronted(value: Value, axes: Sequence[int] = ()) -> tuple[Value, Callable[[Tensor], Tensor]]:
    """With the batch first and then these axes, and what puts a result's axes back."""
    _require_carried(value)
    axes, batch = [axis % value.index.dim() for axis in axes], value.draft.batch
    # Steps may be folded into the batch, and a lone sample may have no axis for it.
    options = [value.index] if batch > 1 or len(value.index) == 1 else []
    if len(value.index) % batch == 0 and (0 not in axes or batch == 1):
        options += [value.index.unflatten(0, sizes) for sizes in ((batch, -1), (-1, batch))]
    for index in options:
        split = index.dim() > value.index.dim()
        shifted = [axis + split for axis in axes]
        samples = index // value.draft.gives.size
        for axis in (a for a, size in enumerate(index.shape) if size == batch and a not in shifted):
            if (samples.movedim(axis, -1) == torch.arange(batch)).all():
                old, new = (axis, *shifted), tuple(range(len(axes) + 1))
                return value.viewed(index.movedim(old, new)), _restorer(new, old, split)
    raise Unsupported(ACROSS_SAMPLES)


def _restorer(
    old: tuple[int, ...], new: tuple[int, ...], split: bool
) -> Callable[[Tensor], Tensor]:
    return lambda index: index.movedim(old, new).flatten(0, int(split))


def along(
    builder: Builder,
    values: Sequence[Value],
    axis: int,
    add: Callable[..., Draft],
    *,
    steps: bool = False,
) -> Value:
    """Apply a layer that works on channels, or on each step's features, along any one axis."""
    wires = []
    for value in values:
        front, restore = fronted(value, [axis])
        index, others = front.index, front.index.shape[2:]
        is_flat = others.numel() == 1 and (steps or index.shape[1:] != presented(value.draft).shape)
        index = index.flatten(1) if is_flat else index.flatten(2).mT if steps else index
        by_step = steps and not is_flat
        wire = wire_for(builder, value.viewed(index), steps=by_step)
        needs_telling = by_step and wire.gives.layout == "grid"
        wires.append(builder.adapter("as_sequence", wire) if needs_telling else wire)
    result = Value.of(add(*(turned_like(builder, each, wires[0]) for each in wires)))
    index = result.index.flatten(1)[:, presented(result.draft)]
    return result.viewed(restore(index.reshape(builder.batch, -1, *others)))


def turned_like(builder: Builder, draft: Draft, guide: Draft) -> Draft:
    """So that their features or channels meet when they merge."""
    adapter = draft.gives.adapter_to(guide.gives)
    return builder.adapter(adapter, draft) if adapter else draft


def covering(builder: Builder, value: Value) -> Value:
    """The same value on a wire that carries nothing else."""
    _require_carried(value)
    while True:
        draft, size = value.draft, value.draft.gives.size
        used = torch.zeros(size, dtype=torch.bool)
        used[value.index % size] = True
        if used.all():
            return value
        narrower, kept = _narrowed(builder, draft, used)
        places = torch.zeros(size, dtype=torch.int64)
        places[kept.flatten()] = torch.arange(kept.numel())
        value = Value(narrower, value.index // size * kept.numel() + places[value.index % size])


def shuffled(builder: Builder, value: Value) -> Value:
    """The same value, after a node of its own if its view shuffles channels or pixels."""
    draft, index = value.draft, value.index
    plain = Value.of(draft).index if draft.gives.layout != "steps" else index[:0]
    if index.dim() != plain.dim() or index.numel() != plain.numel() or plain.dim() < 3:
        return value
    channels, factor = plain.shape[1], max(index.shape[2], plain.shape[2])
    factor //= min(index.shape[2], plain.shape[2])
    if index.shape == plain.shape and channels > 1:
        apart = int(index[0, 1].flatten()[0]) // plain[0, 0].numel()
        is_dealt = 1 < apart < channels and channels % apart == 0
        if is_dealt and torch.equal(torch.channel_shuffle(plain, channels // apart), index):
            return Value.of(builder.add("channel_shuffle", draft, groups=channels // apart))
    elif plain.dim() == 4 and factor > 1:
        shrinks = index.shape[2] < plain.shape[2]
        small, large = (index, plain) if shrinks else (plain, index)
        if small.shape[1] % factor**2 == 0 and torch.equal(
            torch.pixel_shuffle(small, factor), large
        ):
            return Value.of(builder.add("pixel_shuffle", draft, factor=factor, reversed=shrinks))
    return value


def both_ends(draft: Draft) -> Tensor:
    """Where a bidirectional layer's final states are, if the wire could be its sequence."""
    if draft.gives.layout != "steps" or draft.gives.width % 2:
        return torch.zeros(0, dtype=torch.int64)
    ahead, back = presented(draft, steps=True).chunk(2, 1)
    return torch.cat([ahead[-1], back[0]])


def _narrowed(builder: Builder, draft: Draft, used: Tensor) -> tuple[Draft, Tensor]:
    """One node that drops unused values, and the old positions of what it gives."""
    ends = both_ends(draft)
    if used.sum() == len(ends) and used[ends].all():
        return builder.adapter("pick_step", draft, step="both ends"), ends
    grid = presented(draft)
    places = used[grid].nonzero()
    starts, stops = places.amin(0).tolist(), (places.amax(0) + 1).tolist()
    cuts = [
        (start, size - stop) for start, stop, size in zip(starts, stops, grid.shape, strict=True)
    ]
    if grid.dim() == 2 and stops[1] - starts[1] == 1 and cuts[1].count(0) == 1:
        step = "last" if starts[1] else "first"
        return builder.adapter("pick_step", draft, step=step), grid[:, starts[1]]
    if any(cuts[0]):
        count = stops[0] - starts[0]
        return builder.adapter("slice", draft, start=starts[0], count=count), grid[
            starts[0] : stops[0]
        ]
    if not any(map(any, cuts)):
        raise Unsupported("takes scattered elements of a tensor")
    if len(set(cuts[1:])) == 1:
        start, end = cuts[1]
        edges = "both" if start == end else "start" if start else "end"
        kept = slice(start, -end if edges != "start" else None)
        cropped = builder.adapter("crop", draft, amount=start or end, edges=edges)
        return cropped, grid[(slice(None), *[kept] * (grid.dim() - 1))]
    axis = next(axis for axis, cut in enumerate(cuts) if any(cut))
    order = axis, *(other for other in range(grid.dim()) if other != axis)
    shown_order = order[::-1] if draft.gives.is_sequence else order
    return _permuted(builder, draft, shown_order), grid.permute(order)


def _in_order(builder: Builder, draft: Draft, wanted: Tensor) -> Draft:
    """A wire of any shape whose values lie in this order."""
    natural = _shown(draft)
    for order in itertools.permutations(range(natural.dim())):
        if torch.equal(natural.permute(order).flatten(), wanted):
            return draft if order == tuple(sorted(order)) else _permuted(builder, draft, order)
    # Below, positions count in the order of the wire's axes.
    wanted = natural.flatten().argsort()[wanted]
    runs, rest = [], wanted  # the stride and length of each axis, innermost first
    while len(rest) > 1 and (stride := int(rest[1] - rest[0])) > 0:
        count = int((rest == rest[0] + stride * torch.arange(len(rest))).cumprod(0).sum())
        runs.append((stride, count))
        rest = rest[::count]
    stored = sorted(runs, reverse=True)
    shape, order = tuple(count for _, count in stored), tuple(map(stored.index, runs[::-1]))
    if len(rest) > 1 or torch.Size(shape).numel() != len(wanted):
        raise Unsupported("puts values in an order that no Permute gives")
    return _permuted(builder, builder.adapter("reshape", draft, shape=shape), order)


def _permuted(builder: Builder, draft: Draft, order: Sequence[int]) -> Draft:
    return builder.adapter("permute", draft, order=tuple(axis + 1 for axis in order))


def _repeated(builder: Builder, value: Value) -> Draft:
    index = value.index
    if index.dim() != 3 or not (index == index[..., :1]).all():
        raise Unsupported("repeats values other than over the steps of a sequence")
    once = wire_for(builder, value.viewed(index[..., 0]))
    return builder.adapter("repeat", once, steps=index.shape[2])


def _one_sample(value: Value) -> Tensor:
    _require_carried(value)
    index = value.index
    starts = torch.arange(value.draft.batch) * value.draft.gives.size
    if (
        index.shape[:1] != starts.shape
        or not (index.movedim(0, -1) - index[0, ..., None] == starts).all()
    ):
        raise Unsupported(ACROSS_SAMPLES)
    return index[0] if index.dim() > 1 else index[:1]


def _require_carried(value: Value) -> None:
    if not isinstance(value, Value):
        raise Unsupported("combines the input with a constant or with noise in a way no layer does")
    if (value.index < 0).any():
        raise Unsupported("needs an LSTM's cell, or the state of a recurrent layer below the last")

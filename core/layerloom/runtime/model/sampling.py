"""New data from a generative model: the rows of a table, images or text."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import nn

from ..base.errors import UserError, listed
from .encoding import Encoding, of_kind
from .sample_request import Request, check_request, condition_of
from .signature import Signature, Terminal
from .source import Array

_BATCH_VALUES, _LARGEST_BATCH = 200_000, 4096


@dataclass(frozen=True)
class Draws:
    """What `generate` takes."""

    noise: list[Array]
    classes: Array | None

    def __len__(self) -> int:
        return len(self.noise[0])

    def arguments(self, rows: slice, device: torch.device) -> list[torch.Tensor]:
        arrays = [*self.noise, *([] if self.classes is None else [self.classes])]
        return [torch.tensor(each[rows], device=device) for each in arrays]


def draws_for(model: nn.Module, signature: Signature, request: Request) -> Draws:
    """A larger count gives the same first samples."""
    sampler, count = signature.sampler, request.count
    assert sampler
    temperature, noise = 1.0 if request.temperature is None else request.temperature, []
    for number, shape in enumerate(sampler["noise"], 1):
        random = np.random.default_rng([request.seed, number])
        size = (2 if request.walks else count, *shape)
        if sampler["is_uniform"][number - 1]:
            values: Array = 0.5 + temperature * (random.random(size, np.float32) - 0.5)
            noise.append(_line(values, count) if request.walks else values)
        else:
            values = temperature * random.standard_normal(size, np.float32)
            noise.append(_arc(values, count) if request.walks else values)
    classes = _classes(model, condition_of(signature), request)
    return Draws(
        noise, classes[:1].repeat(count) if request.walks and classes is not None else classes
    )


def generated(model: nn.Module, signature: Signature, draws: Draws) -> Iterator[Array]:
    """A batch at a time, in the data's own units."""
    assert signature.sampler
    size = min(_LARGEST_BATCH, max(1, _BATCH_VALUES // int(np.prod(signature.sampler["shape"]))))
    device = next(model.eval().parameters()).device
    for start in range(0, len(draws), size):
        with torch.no_grad():
            arguments = draws.arguments(slice(start, start + size), device)
            values = model.generate(*arguments)  # type: ignore[operator]
        yield values.float().cpu().numpy()


def samples_for(model: nn.Module, signature: Signature, request: Request) -> Array:
    return np.concatenate(list(generated(model, signature, draws_for(model, signature, request))))


def sample_file(
    model: nn.Module, signature: Signature, encoding: Encoding, request: Request, out: Path
) -> str:
    """Write the samples, and say what they are."""
    check_request(signature, request)
    if not signature.sampler:
        return str(of_kind("text", "sampling").write_text(model, signature, request, out))
    encoder, condition = encoding.fields[signature.sampler["field"]], condition_of(signature)
    draws, names = draws_for(model, signature, request), None
    if condition and draws.classes is not None:
        names = condition.field, [condition.classes[each] for each in draws.classes]
    writer = of_kind(encoder.key.partition(".")[0], "sampling")
    batches = map(_finite, generated(model, signature, draws))
    return str(writer.write_samples(encoding, encoder, batches, names, out))


def _line(ends: Array, count: int) -> Array:
    return np.linspace(ends[0], ends[1], count, dtype=np.float32)


def _arc(ends: Array, count: int) -> Array:
    """Halfway along a straight line, normal noise would be fainter than any in training."""
    angles = np.linspace(0, np.pi / 2, count, dtype=np.float32)
    return np.tensordot(np.stack([np.cos(angles), np.sin(angles)], axis=1), ends, 1)


def _finite(values: Array) -> Array:
    if not np.isfinite(values).all():
        raise UserError("The generator gives values that are not finite numbers.")
    return values


def _classes(model: nn.Module, condition: Terminal | None, request: Request) -> Array | None:
    """The one that is asked for, or each as often as in training."""
    if not (condition and condition.class_weights):
        return None
    if request.class_name is not None:
        return np.full(request.count, _place_of(request.class_name, condition.classes), np.int64)
    shares = 1 / model.get_buffer(condition.class_weights).cpu().double().numpy()
    random = np.random.default_rng([request.seed, 0])
    return random.choice(len(shares), request.count, p=shares / shares.sum()).astype(np.int64)


def _place_of(name: str, classes: Sequence[str]) -> int:
    alike = [each for each in classes if each.casefold() == name.casefold()]
    if name not in classes and len(alike) != 1:
        raise UserError(f"There is no class {name!r}. Choose from {listed(list(classes), 20)}.")
    return classes.index(name if name in classes else alike[0])

"""New data from a generative model: the rows of a table, images or text."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import nn

from ..base.errors import UserError, listed
from .encoding import Encoding, of_kind
from .signature import Signature, Terminal
from .source import Array

_BATCH_VALUES, _LARGEST_BATCH = 200_000, 4096


@dataclass(frozen=True)
class Request:
    count: int  # of rows, images or characters
    seed: int = 0
    temperature: float | None = None
    prompt: str = ""
    class_name: str | None = None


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


def writes_text(signature: Signature) -> bool:
    """Whether it predicts the next character of a text."""
    ends = [*signature.inputs, *signature.outputs]
    is_text = len(ends) == 2 and all(each.holds == "text" for each in ends)
    return is_text and ends[0].vocabulary == len(ends[1].classes) and ends[0].shape == ends[1].shape


def can_sample(signature: Signature) -> bool:
    return bool(signature.sampler) or writes_text(signature)


def condition_of(signature: Signature) -> Terminal | None:
    """The target whose class a sample is made for."""
    name = signature.sampler["by_class"] if signature.sampler else ""
    return next((each for each in signature.wired if each.name == name), None)


def draws_for(model: nn.Module, signature: Signature, request: Request) -> Draws:
    """A larger count gives the same first samples."""
    sampler, count = signature.sampler, request.count
    assert sampler
    temperature, noise = 1.0 if request.temperature is None else request.temperature, []
    for number, shape in enumerate(sampler["noise"], 1):
        random, size = np.random.default_rng([request.seed, number]), (count, *shape)
        if sampler["is_uniform"][number - 1]:
            noise.append(0.5 + temperature * (random.random(size, np.float32) - 0.5))
        else:
            noise.append(temperature * random.standard_normal(size, np.float32))
    return Draws(noise, _classes(model, condition_of(signature), request))


def generated(model: nn.Module, signature: Signature, draws: Draws) -> Iterator[Array]:
    """A batch at a time, in the data's own units."""
    assert signature.sampler
    size = min(_LARGEST_BATCH, max(1, _BATCH_VALUES // int(np.prod(signature.sampler["shape"]))))
    device, generate = next(model.eval().parameters()).device, getattr(model, "generate")  # noqa: B009
    for start in range(0, len(draws), size):
        with torch.no_grad():
            values = generate(*draws.arguments(slice(start, start + size), device))
        yield values.float().cpu().numpy()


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


def check_request(signature: Signature, request: Request) -> None:
    if not can_sample(signature):
        raise UserError(
            "This model makes no new data. One that does has a Samples node, is a variational "
            "autoencoder or continues a text; `new --task generate` suggests one."
        )
    if request.count < 1 or request.seed < 0:
        raise UserError("The count must be 1 or more, and the seed 0 or more.")
    if request.temperature is not None and not 0 <= request.temperature <= 100:
        raise UserError(f"The temperature must be from 0 to 100, not {request.temperature:g}.")
    if request.prompt and signature.sampler:
        raise UserError("Only a model that continues a text takes a prompt.")
    if request.class_name is not None and not condition_of(signature):
        raise UserError("This model does not make its samples by class.")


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

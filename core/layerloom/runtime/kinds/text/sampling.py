"""Writing on from a prompt, one character at a time."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ...base.errors import UserError, counted
from ...base.files import replacing
from ...model.signature import Signature
from ...model.source import Array
from .plain import PlainText

if TYPE_CHECKING:
    from torch import nn

    from ...model.sampling import Request

USUAL_TEMPERATURE = 0.8


def following(
    window: Array,
    predict: Callable[[Array], Array],
    random: np.random.Generator,
    temperature: float,
) -> Iterator[int]:
    """The number of each next character. At a temperature of 0, always the likeliest."""
    while True:
        shares = predict(window[None])[0, :, -1].astype(float)
        shares = shares / shares.max()
        shares = shares ** (1 / temperature) if temperature else (shares == 1).astype(float)
        yield (chosen := int(random.choice(len(shares), p=shares / shares.sum())))
        window = np.append(window[1:], chosen).astype(window.dtype)


def window_for(prompt: str, characters: Sequence[str], length: int) -> Array:
    """The prompt's end, after as many line breaks as fill the window."""
    filler = "\n" if "\n" in characters else characters[0]
    text = PlainText(
        Path("The prompt"), prompt[-length:].rjust(length, filler) + filler, prompts=False
    )
    return text.characters(list(characters), length, 0)[0].astype(np.int64)


def text_for(model: "nn.Module", signature: Signature, request: "Request") -> str:
    """What follows the prompt."""
    import torch

    from ...model.calling import decoded, raw_outputs

    @torch.no_grad()
    def predict(windows: Array) -> Array:
        tokens = torch.tensor(windows, device=next(model.parameters()).device)
        return decoded(model, raw_outputs(model.eval(), [tokens]))[0].cpu().numpy()

    characters, random = signature.outputs[0].classes, np.random.default_rng(request.seed)
    window = window_for(request.prompt, characters, signature.inputs[0].shape[0])
    temperature = USUAL_TEMPERATURE if request.temperature is None else request.temperature
    numbers = islice(following(window, predict, random, temperature), request.count)
    return "".join(characters[each] for each in numbers)


def write_text(model: "nn.Module", signature: Signature, request: "Request", out: Path) -> str:
    if out.is_dir():
        raise UserError(f"{out} is a folder. Give the name of a text file.")
    text = request.prompt + text_for(model, signature, request)
    with replacing(out) as draft:
        draft.write_text(text, encoding="utf-8", newline="")
    return counted(request.count, "character")

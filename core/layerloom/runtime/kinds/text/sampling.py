"""Text that a model writes on from a prompt."""

from collections.abc import Sequence
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from torch import nn

from ...base.errors import UserError, counted
from ...base.files import replacing
from ...model.calling import decoded, raw_outputs
from ...model.sample_request import Request
from ...model.signature import Signature
from ...model.source import Array
from .continuing import USUAL_TEMPERATURE, following
from .plain import PlainText


def _start(prompt: str, characters: Sequence[str], length: int) -> Array:
    """The prompt's end. Without a prompt, the text starts as if on a new line."""
    start = prompt[-length:] or ("\n" if "\n" in characters else characters[0])
    # One more character follows, as the target of the last.
    text = PlainText(Path("The prompt"), start + characters[0], prompts=False)
    return np.asarray(text.characters(list(characters), len(start), 0)[0], np.int64)


def text_for(model: nn.Module, signature: Signature, request: Request) -> str:
    """What follows the prompt."""

    @torch.no_grad()
    def predict(windows: Array) -> Array:
        tokens = torch.tensor(windows, device=next(model.parameters()).device)
        return decoded(model, raw_outputs(model.eval(), [tokens]))[0].cpu().numpy()

    characters, random = signature.outputs[0].classes, np.random.default_rng(request.seed)
    length = signature.inputs[0].shape[0]
    window = _start(request.prompt, characters, length)
    temperature = USUAL_TEMPERATURE if request.temperature is None else request.temperature
    numbers = islice(following(window, length, predict, random, temperature), request.count)
    return "".join(characters[each] for each in numbers)


def write_text(model: nn.Module, signature: Signature, request: Request, out: Path) -> str:
    if out.is_dir():
        raise UserError(f"{out} is a folder. Give the name of a text file.")
    text = request.prompt + text_for(model, signature, request)
    with replacing(out) as draft:
        draft.write_text(text, encoding="utf-8", newline="")
    return counted(request.count, "character")
